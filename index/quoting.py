"""Chooses what to quote from ranked sentences, so that each quotation reads right on its own."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from index.passages import Hit, Passage

_LOOKS_BACK = re.compile(r"(It|Its|This|That|These|Those|They|Such|Then|Otherwise|However|But|Therefore)\b")
# Headings too general to quote. Any other may limit what is under it, as "Trade accounts" does.
_MISCELLANY = re.compile(r"(?i)\b(faqs?|questions|ask|asked|notes|general|miscellaneous)\b(?!.*\?)")
_QUALIFIES = re.compile(r"(However|But|Otherwise|Except|Unless|The only exception)\b")


@dataclass(frozen=True)
class Allowance:
    threshold: float  # the least score of the best sentence
    margin: float  # how far below the best another may score
    sentences: int  # the most that are chosen by score, before context is added
    passages: int
    words: int
    around: int  # a quotation runs on through related sentences, up to this many words


@dataclass(frozen=True)
class Quotation:
    passage: Passage
    text: str


Chosen = dict[Passage, set[int]]  # positions of sentences


def quote(hits: Sequence[Hit], allowance: Allowance) -> list[Quotation]:
    """One quotation for each passage used, best first; none if nothing answers."""
    if not hits or hits[0].score < allowance.threshold:
        return []
    chosen: Chosen = {}
    near = {(hit.passage, hit.position) for hit in hits if hit.score >= hits[0].score - 2 * allowance.margin}
    for hit in hits[: allowance.sentences]:
        if hit.score < hits[0].score - allowance.margin:
            break
        if hit.passage not in chosen and (len(chosen) == allowance.passages or _repeats(hit, chosen)):
            continue
        had = chosen.get(hit.passage, set())
        spans = list(_spans(hit.passage, hit.position, whole_procedure=not chosen))
        siblings = _siblings(hit.passage, hit.position)
        if siblings & had:  # two items of a list match, so a third may be the one meant
            spans.insert(0, spans[0] | {at for at in siblings if (hit.passage, at) in near})
        options = [{**chosen, hit.passage: had | span} for span in spans]
        fitting = (option for option in options if _words(option) <= allowance.words)
        chosen = next(fitting, chosen or options[-1])
    for passage, positions in chosen.items():
        for at in _rest_of_paragraph(passage, max(positions)):
            if (passage, at) not in near and not _LOOKS_BACK.match(passage.sentences[at].text):
                break
            wider = chosen[passage] | {at}
            if (
                _words({passage: wider}) > allowance.around
                or _words(chosen | {passage: wider}) > allowance.words
            ):
                break
            chosen[passage] = wider
    return [Quotation(passage, _worded(passage, positions)) for passage, positions in chosen.items()]


def _rest_of_paragraph(passage: Passage, position: int) -> Iterable[int]:
    """The sentences after this one in its paragraph, where a rule's price or exception often is."""
    sentences = passage.sentences
    following = range(position + 1, len(sentences))
    return takewhile(lambda at: not sentences[at].opens and not sentences[at].asks, following)


def _repeats(hit: Hit, chosen: Chosen) -> bool:
    """Whether the sentence is quoted already. A short one such as "Price: $5" may mean something else."""
    said = (passage.sentences[at] for passage, positions in chosen.items() for at in positions)
    return hit.sentence in said and len(hit.sentence.text.split()) > 5


def _spans(passage: Passage, position: int, whole_procedure: bool) -> Iterable[set[int]]:
    """What to quote with a sentence, from the most helpful down to the sentence alone."""
    sentences = passage.sentences
    sentence, after = sentences[position], position + 1
    needed = {position}
    if not sentence.opens and _LOOKS_BACK.match(sentence.text):
        needed.add(position - 1)
    if (asked := passage.question_before(position)) is not None and asked >= position - 2:
        needed.update(range(asked, position))  # an answer such as "Yes." needs its question
    if after < len(sentences) and (sentence.asks or _QUALIFIES.match(sentences[after].text)):
        needed.add(after)
    items = _items_under(passage, position)
    if whole_procedure and position == 0 and not sentence.depth and any(other.depth for other in sentences):
        items = list(range(1, len(sentences)))  # the sentence introduces the steps, which are the answer
    for count in range(len(items), -1, -1):
        yield needed | set(items[:count])
    yield {position}


def _siblings(passage: Passage, position: int) -> set[int]:
    """The items of the list that this sentence is in."""
    own = passage.sentences[position]
    places = enumerate(passage.sentences)
    return {at for at, other in places if own.depth and (other.depth, other.lead) == (own.depth, own.lead)}


def _items_under(passage: Passage, position: int) -> list[int]:
    """The list that this sentence introduces."""
    sentences = passage.sentences
    end = position + 1
    while end < len(sentences) and sentences[end].lead and sentences[end].depth > sentences[position].depth:
        end += 1
    return list(range(position + 1, end))


def _words(chosen: Chosen) -> int:
    return sum(len(_worded(passage, positions).split()) for passage, positions in chosen.items())


def _worded(passage: Passage, positions: set[int]) -> str:
    """The heading, then the sentences in order, each after its lead-in, with "…" for what is left out."""
    text = opening_of(passage.headings[-1]) if passage.headings else ""
    previous = None
    for at in sorted(positions):
        sentence = passage.sentences[at]
        if previous is not None and at > previous + 1:
            text += " …"
        elif previous is not None and text[-1] not in ".!?:;。！？：":
            text += ":" if sentence.depth > passage.sentences[previous].depth else ";"
        if sentence.lead not in text:
            text += " " + _introducing(sentence.lead)
        text += " " + sentence.text
        previous = at
    list_cut_short = any(max(_items_under(passage, at), default=0) > max(positions) for at in positions)
    return text.strip() + (" …" if list_cut_short else "")


def opening_of(heading: str) -> str:
    """What stands before a quotation: "Acme Ltd: returns" and "RETURNS" give "Returns:"."""
    if _MISCELLANY.search(heading):
        return ""
    if ": " in heading and heading.rpartition(": ")[2].islower():
        heading = heading.rpartition(": ")[2].capitalize()
    return _introducing(heading.capitalize() if heading.isupper() and len(heading) > 4 else heading)


def _introducing(line: str) -> str:
    return line if line[-1:] in ".!?:。！？：" else line + ":"
