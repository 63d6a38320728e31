"""Passages, the unit that is cited, and their sentences, the unit that is searched and quoted."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

PASSAGE_CHARACTERS = 900
SENTENCE_CHARACTERS = 500
SHORT_ITEM_CHARACTERS = 120  # a list item this short is kept in one piece
LEAD_CHARACTERS = 160  # the limit for a list's lead-in and for a heading, which every sentence repeats
BULLET = re.compile(r"\s*(?:[•●○◦▪■‣·]\s*|[-–*]\s+|\(?\d{1,2}[.)]\s+)")
SENTENCE_END = re.compile(
    r"""(?<=[.!?])(?<!\b\w\.)(?<!\b[A-Z][a-z]\.)(?<!\b(?:inc|max|min|Inc|Ltd|Mrs)\.)(?<!\bvs\.)\s+(?![a-z\d\s])
    | (?<=[.!?]["”’)])\s+(?![a-z\d\s])
    | (?<=\s\d\.)\s+(?=[A-Z])
    | (?<=[.;])\s+(?=\d+\.\d+\.?\s[A-Z])  # a numbered clause
    | (?<=[。！？])""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Block:
    """What every format is read into: a heading, a paragraph, a list item or a table row."""

    text: str
    heading: int = 0  # the heading level, from 1; 0 for other blocks
    depth: int = 0  # the level of nesting in lists
    page: int | None = None
    row: bool = False  # a table row is never split into sentences


class Sentence(BaseModel, frozen=True):
    text: str
    lead: str = ""  # the line that introduces the list it is in
    depth: int = 0
    opens: bool = True  # whether it is the first sentence of its block

    @property
    def asks(self) -> bool:
        return self.text[-1] in "?？"


class Passage(BaseModel, frozen=True):
    source: str  # "returns.md > Return window" or "manual.pdf p. 3"
    text: str
    file: str  # relative to the shop folder
    headings: tuple[str, ...]  # outermost first
    page: int | None
    sentences: tuple[Sentence, ...]

    def __hash__(self) -> int:
        return hash((self.source, self.text))

    def in_context(self, position: int) -> str:
        """The sentence, after the headings, question and list lead-in that it stands under."""
        sentence, asked = self.sentences[position], self.question_before(position)
        question = "" if asked in (None, position) else self.sentences[asked or 0].text
        parts = (" > ".join(self.headings[-3:]), question, sentence.lead.rstrip(":"), sentence.text)
        return ": ".join(dict.fromkeys(part for part in parts if part))

    def question_before(self, position: int) -> int | None:
        """The position of the nearest question at or before this sentence."""
        return next((at for at in range(position, -1, -1) if self.sentences[at].asks), None)


@dataclass(frozen=True)
class Hit:
    passage: Passage
    position: int  # of the sentence in its passage
    score: float  # above 0, the sentence is taken to answer

    @property
    def sentence(self) -> Sentence:
        return self.passage.sentences[self.position]

    @property
    def strength(self) -> float:
        """The score on a scale from 0 to 1."""
        return 1 / (1 + math.exp(-self.score))


def best_first(hits: Iterable[Hit]) -> tuple[Hit, ...]:
    return tuple(sorted(hits, key=lambda hit: -hit.score))


def header_of(first_row: Sequence[str]) -> list[str]:
    """A table's header, or nothing for a table of names and values such as "Weight | 3 kg"."""
    names_and_values = len(first_row) == 2 and re.match(r"\W?\d", first_row[1])
    return [] if names_and_values else list(first_row)


def row_text(header: Sequence[str], cells: Sequence[str]) -> str:
    """A table row that reads alone: each cell after the name of its column."""
    if not any(header) and len(cells) == 2 and all(cells):
        return f"{cells[0].rstrip(':')}: {cells[1]}"
    names = [*header, *[""] * len(cells)]
    pairs = zip(names, cells, strict=False)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def split(file: str, blocks: Sequence[Block]) -> list[Passage]:
    """Splits a document into passages, none of which crosses a heading or a page."""
    passages = []
    for headings, section in _sections(blocks):
        for page, sentences in _packed(_sentences(section)):
            place = f" p. {page}" if page else f" > {headings[-1]}" if headings else ""
            passages.append(
                Passage(
                    source=file + place,
                    text=_layout(sentences),
                    file=file,
                    headings=headings,
                    page=page,
                    sentences=tuple(sentences),
                )
            )
    return passages


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    path: list[Block] = []
    body: list[Block] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if not block.heading:
            body.append(block)
            continue
        yield tuple(above.text for above in path), body
        path = [above for above in path if above.heading < block.heading]
        heads_nothing = following is None or 0 < following.heading <= block.heading
        if heads_nothing or len(block.text) > LEAD_CHARACTERS:
            body = [block]  # a statement set in large type
        else:
            path, body = [*path, block], []
    yield tuple(above.text for above in path), body


def _sentences(section: Sequence[Block]) -> Iterator[tuple[int | None, list[Sentence]]]:
    """Each block's page and sentences."""
    leads: list[tuple[int, str]] = []
    for block in section:
        one_thought = block.row or (block.depth and len(block.text) <= SHORT_ITEM_CHARACTERS)
        whole = [block.text] if one_thought else SENTENCE_END.split(block.text)
        texts = [text for sentence in whole for text in _pieces(sentence.strip(), SENTENCE_CHARACTERS)]
        if not texts:
            continue
        leads = [(depth, lead) for depth, lead in leads if depth < block.depth]
        lead = leads[-1][1] if leads else ""
        yield (
            block.page,
            [
                Sentence(text=text, lead=lead, depth=block.depth, opens=not at)
                for at, text in enumerate(texts)
            ],
        )
        if not texts[-1].endswith("."):
            leads.append((block.depth, _pieces(texts[-1], LEAD_CHARACTERS)[0]))
        elif block.depth:
            leads.append((block.depth, _pieces(texts[0], LEAD_CHARACTERS)[0]))


def _pieces(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text] if text else []
    step = 40 * width  # textwrap is quadratic in the length of a word
    return [piece for at in range(0, len(text), step) for piece in textwrap.wrap(text[at : at + step], width)]


def _packed(
    blocks: Iterable[tuple[int | None, list[Sentence]]],
) -> Iterator[tuple[int | None, list[Sentence]]]:
    """Sentences gathered into passages, which break between blocks unless one block overfills them."""
    gathered: list[Sentence] = []
    size, current = 0, None
    for page, sentences in blocks:
        block_size = sum(len(sentence.text) for sentence in sentences)
        for sentence in sentences:
            coming = block_size if sentence.opens else len(sentence.text)
            if gathered and (page != current or size + coming > PASSAGE_CHARACTERS):
                yield current, gathered
                gathered, size = [], 0
            gathered.append(sentence)
            size, current = size + len(sentence.text), page
    if gathered:
        yield current, gathered


def _layout(sentences: Sequence[Sentence]) -> str:
    parts = [sentences[0].lead]
    for sentence in sentences:
        bullet = "  " * (sentence.depth - 1) + "- " if sentence.depth else ""
        parts.append(f"\n{bullet}{sentence.text}" if sentence.opens else f" {sentence.text}")
    return "".join(parts).strip()
