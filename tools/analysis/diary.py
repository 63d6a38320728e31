"""Dated notes in the shop's documents, such as a staff diary, which may say what happened."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from index.passages import SENTENCE_END, Passage
from tools.analysis.period import Period
from tools.evidence import Evidence
from tools.formats import MONTH_NAMES

MOST_NOTES, MOST_WORDS = 2, 35
_MONTH = rf"(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTH_NAMES)}|Sept)\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_TO = r" ?(?:-|–|to|until) ?"
# An entry opens with its date. A month further on is a rule or a plan: "the next batch is due in March".
_DATE = (
    rf"(?:(?:In|On|From) )?(?:{_DAY}(?:{_TO}{_DAY})? {_MONTH}|{_MONTH} {_DAY}"
    rf"|{_MONTH}(?=,? \d{{4}}| ?[:–—-]))"
    rf"(?:{_TO}(?:{_DAY} )?{_MONTH})?|In {_MONTH}|\d{{4}}-\d\d-\d\d"
)
_ENTRY = re.compile(rf"(?i)(?:^|(?<=[.!?:] ))(?:[-•*] )?({_DATE})")
_YEAR = re.compile(r"\b20\d\d\b")


def notes_on(period: Period, passages: Iterable[Passage], latest: date) -> list[Evidence]:
    """An entry with no year, of its own or above it, is of the twelve months up to `latest`."""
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
            words = " ".join(SENTENCE_END.split(entry)[:2]).split()
            quote = " ".join(words[:MOST_WORDS]) + "…" * (len(words) > MOST_WORDS)
            text = f"A note in {passage.file} may bear on it: “{quote}”"
            found.append(Evidence(kind="passage", source=passage.source, text=text, context=passage.text))
    return found[:MOST_NOTES]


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
