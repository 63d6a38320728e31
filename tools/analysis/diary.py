"""Staff notes in the shop's documents that bear on an analysis: diary entries, and when to reorder."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import combinations, islice

from index.passages import SENTENCE_END, Passage
from tools.analysis.period import Period
from tools.evidence import Evidence
from tools.formats import MONTH_NAMES

MOST_NOTES, MOST_WORDS = 2, 35
_MONTH = rf"(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTH_NAMES)}|Sept)\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_TO = r" ?(?:-|–|to|until|till|through|thru) ?"
_DATE = (
    rf"(?:(?:In|On|From) )?(?:{_DAY}(?:{_TO}{_DAY})? (?:of )?{_MONTH}|{_MONTH} (?:the )?{_DAY}"
    rf"|{_MONTH}(?=,? \d{{4}}| ?[:–—-]))"
    rf"(?:{_TO}(?:{_DAY} )?{_MONTH})?|In {_MONTH}|\d{{4}}-\d\d-\d\d"
)
_ENTRY = re.compile(rf"(?i)(?:^|(?<=[.!?:] ))(?:[-•*] )?({_DATE})")
# A date further on in a sentence counts if it tells what happened, and is no rule or plan.
_INNER_DATE = re.compile(
    rf"(?i)\b(?:{_DATE}|(?:during|since|after|early|mid|late|of|from|throughout)[ -]{_MONTH})"
)
_PAST = re.compile(
    r"(?i)\b(was|were|had|did|sold|ran|went|broke|lost|shut|took|left|came|got|\w{2,}[^e\W]ed)\b"
)
_PLAN = re.compile(r"(?i)\b(is|are|due|next|expected)\b|\bby $")  # before the date
_RULE = re.compile(
    r"\b(can|may|will|must|should|every|each year)\b"
    r"|(?i:\b(orders?|items?|gifts?|purchases|anything) (placed|bought|purchased|ordered|made|received)\b)"
)
_DUE = re.compile(r"(?i)\b(due (back|in)|back in stock|next (delivery|shipment|batch))\b")
_SUPPLY = re.compile(r"(?i)\b(sold out|out of stock|due|batch|coming|back in|restock\w*|no (more|new))\b")
# Only words that name no product may stand between "reorder" and the level.
_REORDER_RULE = re.compile(
    r"(?i)\bre-?(?:order|stock)(?: (?:anything|everything|any|an?|the|or|item|product|line|size|colou?r"
    r"|variant|sku|stock|point|level|that|which|when|whenever|once|if|it|we|is|are|has|have|with"
    r"|(?:drop|fall|get)s?|goes))*"
    r" (?:(?P<below>below|under|(?:fewer|less) than)"
    r"|(?:down )?to|at(?: or below)?|reaches|hits|(?<=point )is) "
    r"(?P<level>\d{1,4})(?: (?:units|items|left|in stock))*(?: or (?:fewer|less))?(?:[.,;](?!\d)|$)"
)
_WORD = re.compile(r"\w+")
_YEAR = re.compile(r"\b20\d\d\b")


def notes_on(period: Period, passages: Iterable[Passage], latest: date) -> list[Evidence]:
    """Diary entries from a period. One with no year is taken to be from the year up to `latest`."""
    found = []
    for passage, written, year, entry in _entries(passages):
        names = [name[:3].lower() for name in re.findall(f"(?i){_MONTH}", written)]
        months = [n for n, name in enumerate(MONTH_NAMES, 1) if name[:3].lower() in names]
        starts = (
            date(year or latest.year - (month > latest.month), month, 1)
            for month in months or [int(written[5:7])]
            if 1 <= month <= 12
        )
        if any(Period.around(start, "month").within(period) for start in starts):
            note = _quoted(f"A note in {passage.file} may bear on it", entry, passage)
            found.append((not re.search(r"\d", written), note))
    return [note for _, note in sorted(found, key=lambda pair: pair[0])[:MOST_NOTES]]  # exact dates first


def supply_notes(products: Iterable[str], every: Sequence[str], passages: list[Passage]) -> list[Evidence]:
    """The last note on each product's supply. One that says when more is due needs no date of its own."""
    due = [(p, s.text.lstrip("-•* ")) for p in passages for s in p.sentences if _DUE.search(s.text)]
    dated = [(p, text) for p, _, _, text in _entries(passages) if _SUPPLY.search(text) or _DUE.search(text)]
    return _last_naming(products, every, due + dated)


def product_notes(products: Iterable[str], every: Sequence[str], passages: list[Passage]) -> list[Evidence]:
    """The last dated note that names each product."""
    return _last_naming(products, every, [(passage, text) for passage, _, _, text in _entries(passages)])


def _last_naming(
    products: Iterable[str], every: Sequence[str], notes: list[tuple[Passage, str]]
) -> list[Evidence]:
    """The last note that names each product, by its first word or two of its words that no other has."""
    names = {product: _WORD.findall(product.lower()) for product in every}
    found: dict[str, Evidence] = {}
    for product in dict.fromkeys(products if notes else ()):
        own = _WORD.findall(product.lower())
        calls = [(word,) for word in own[:1] if len(word) > 3] + [*combinations(own[:6], 2)]
        naming = (
            (passage, text)
            for passage, text in reversed(notes)
            for call in calls
            if call[0] in text.lower()
            and re.search(rf"(?i)\b{' '.join(call)}(e?s)?\b", text)
            and not any({*call} <= {*words} for other, words in names.items() if other != product)
        )
        for passage, text in islice(naming, 1):
            found[text] = _quoted(f"A note in {passage.file} says", text, passage)
        if len(found) == MOST_NOTES:
            break
    return list(found.values())


def stated_reorder_level(passages: Iterable[Passage]) -> tuple[int, bool, list[Evidence]]:
    """The documents' one reorder level for all products, whether stock just at it is due, and the quote."""
    rules = [(m, s.text, p) for p in passages for s in p.sentences if (m := _REORDER_RULE.search(s.text))]
    if len({match["level"] for match, _, _ in rules}) != 1:
        return 0, False, []
    match, text, passage = rules[0]
    rule = _quoted(f"The reorder level is from {passage.file}", text[match.start() :], passage)
    return int(match["level"]), not match["below"], [rule]


def _quoted(lead: str, entry: str, passage: Passage) -> Evidence:
    words = " ".join(SENTENCE_END.split(entry)[:2]).split()
    quote = " ".join(words[:MOST_WORDS]) + "…" * (len(words) > MOST_WORDS)
    return Evidence(kind="passage", source=passage.source, text=f"{lead}: “{quote}”", context=passage.text)


def _entries(passages: Iterable[Passage]) -> Iterator[tuple[Passage, str, int, str]]:
    """Each entry's passage, its date as written, its year or 0, and its text."""
    years: dict[str, int] = {}  # by file: that of the last heading, such as "Diary 2026"
    for passage in passages:
        blocks = "".join(("\n" if s.opens else " ") + s.text for s in passage.sentences).split("\n")[1:]
        if passage.headings and blocks and _ENTRY.match(passage.headings[-1]):
            blocks[0] = f"{passage.headings[-1]}: {blocks[0]}"
        for block in (
            *passage.headings[:-1],
            *(h for h in passage.headings[-1:] if not _ENTRY.match(h)),
            *blocks,
        ):
            starts = list(_ENTRY.finditer(block))
            lead = block[: starts[0].start()] if starts else block
            if len(lead.split()) <= 6 and (heading := _YEAR.search(lead)):
                years[passage.file] = int(heading[0])
            for start, end in zip(starts, [*(s.start() for s in starts[1:]), len(block)], strict=False):
                own = _YEAR.search(block[start.start(1) : start.end() + 10])
                year = int(own[0]) if own else years.get(passage.file, 0)
                yield passage, start[1], year, block[start.start(1) : end].strip()
            for written, entry in _events(lead, is_a_diary=passage.file in years):
                own = _YEAR.search(entry[entry.index(written) :][: len(written) + 12])
                yield passage, written, int(own[0]) if own else years.get(passage.file, 0), entry


def _events(text: str, is_a_diary: bool) -> Iterator[tuple[str, str]]:
    """Each sentence with a date inside it, and the next if that has none. A diary may do without verbs."""
    sentences = SENTENCE_END.split(text.lstrip("-•* "))
    dates = []
    for sentence in sentences:
        found = _INNER_DATE.search(sentence)
        is_told = found and (_PAST.search(sentence) or (is_a_diary and re.search(r"\b\d\d?(?!\d)", found[0])))
        is_event = (
            found and is_told and not (_PLAN.search(sentence[: found.start()]) or _RULE.search(sentence))
        )
        dates.append(found[0] if found and is_event else "")
    for place, written in enumerate(dates):
        if written:
            yield written, " ".join(sentences[place : place + 1 + (dates[place + 1 : place + 2] == [""])])
