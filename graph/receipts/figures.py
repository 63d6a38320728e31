"""Finds the numbers, dates, ids and links in a text, however they are written."""

import calendar
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal

from text_to_num import alpha2digit

MARK = re.compile(r"\[\s*(e\d+(?:\s*[,;]\s*e\d+)*)\s*\]", re.IGNORECASE)  # [e1] or [e1, e2]

SPELLED_LANGUAGES = {"de", "es", "fr", "it", "nl", "pt"}  # beside English, as text2num knows them
MONTHS = {name: n for n in range(1, 13) for name in (calendar.month_name[n], calendar.month_abbr[n])}
SCALES = {
    **dict.fromkeys(["hundred"], 2),
    **dict.fromkeys(["k", "K", "thousand", "천", "千"], 3),
    **dict.fromkeys(["만", "万", "萬"], 4),
    **dict.fromkeys(["Mio", "Millionen", "M", "mn", "million"], 6),
    **dict.fromkeys(["억", "亿", "億"], 8),
    **dict.fromkeys(["Mrd", "B", "bn", "billion"], 9),
}

_MONTH = rf"(?P<month>{'|'.join(MONTHS)})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?(?!\d|[.,]\d)"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d|[.,]\d)"
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"(?<![\w-]){_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d)T?)?(?![\d-]\d\d\d)(?:(?<=T)|(?!\d))",
        rf"(?:{_YEAR} ?[年년] ?|(?<![\d.,]))(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日일号])?",
        rf"(?<![\d.,])(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?<![\w.,]){_DAY}\.? (?:of )?{_MONTH}(?:,? {_YEAR})?",
        rf"\b{_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"\b{_MONTH},? (?:of )?{_YEAR}",
        rf"(?<=\w )(?P<month>{'|'.join(calendar.month_name[1:])})\b",
    )
]
# An ordinal is not an amount: Q3, "the third quarter", 3분기.
_ORDINAL = re.compile(
    r"(?<![A-Za-z\d])(?:Q[1-4]|H[12]|\d(?:st|nd|rd|th|\. Quartal|분기|위|季度))(?![A-Za-z\d])|第 ?\d"
)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_LINK = re.compile(
    r"\b(?:[a-z][a-z0-9+]{1,15}://|mailto:|javascript:)[^\s<>\"\])]+"
    r"|(?<![\w.@+-])[a-z0-9][a-z0-9_.@+-]*\.[a-z]{2,}\b(?:[/?#][^\s<>\"\])]*)?",
    re.IGNORECASE | re.ASCII,
)
_WORD = re.compile(r"[A-Za-z0-9]+(?:[-_/:][A-Za-z0-9]+)*")
_ID = re.compile(r"[A-Za-z]+\d|[A-Z]+[-_/]\w*\d|\d+[A-Za-z]+\d|\d+:\d|\d+/\d+/\d")
_NUMBER = re.compile(
    r"(?P<hedge>(?i:about|around|roughly|approximately|nearly|almost|some) |[~≈] ?)?"
    r"(?P<minus>(?<![\w%])[-−])?[$€£¥]?"
    r"(?P<digits>\d+(?:[.,]\d+|[\u00a0\u202f'’]\d{3}(?!\d))*|(?<![\w.])\.\d+)"
    rf"(?: ?(?P<scale>{'|'.join(SCALES)})(?![A-Za-z]))?(?P<percent> ?(?:%|per ?cent))?"
)
_IN_PARTS = re.compile(r"(?<![\d.,])(\d{1,4})[만万萬] ?(\d,\d{3}|\d{1,4})(?![\d.,]\d)([천千]?)")  # 481만 2천
_PLAIN = re.compile(r"(?:\d{0,40}|\d{1,3}(?:,\d{2,3}){0,12},\d{3})(?:\.\d{1,40})?")
_SCALED = re.compile(r"(\d[\d.,]* (?:hundred|thousand|million|billion)\b)")
_ONE_OF_A_UNIT = re.compile(
    r"\bone(?= (?:unit|item|order|product|customer|review|hour|day|week|month|year|star|percent)\b)", re.I
)


@dataclass(frozen=True)
class Number:
    value: Decimal  # its exponent shows how precisely it was written
    percent: bool = False
    hedged: bool = False  # written with a word such as "about"


Day = tuple[int | None, int, int | None]  # year, month, day


@dataclass
class Figures:
    numbers: list[tuple[Number, ...]] = field(default_factory=list)  # each with its possible readings
    dates: list[Day] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # ids, times and links: right only letter for letter


def marks_in(text: str) -> list[str]:
    return re.findall(r"e\d+", " ".join(MARK.findall(text)).lower())


def figures_in(text: str, language: str = "en", without_names: Callable[[str], str] = str) -> Figures:
    """`without_names` removes names that hold a number, such as "Model 3", from the text."""
    found = Figures()
    text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), MARK.sub(" ", text))
    text = _take(_LINK, text, lambda match: found.names.append(match[0].rstrip(".,;:!?").lower()))
    for pattern in _DATES:
        text = _take(pattern, text, lambda match: found.dates.append(_day(match)))
    text = _ORDINAL.sub(" ", without_names(text))
    found.names += [word.lower() for word in _WORD.findall(text) if _ID.match(word)]
    text = _WORD.sub(lambda match: " " if _ID.match(match[0]) else match[0], text)
    for match in _NUMBER.finditer(_ORDINAL.sub(" ", _in_digits(text, language))):
        if readings := _readings(match, language):
            found.numbers.append(readings)
        else:  # such as a version, 1.2.3
            found.names.append(match["digits"])
    return found


def _take(pattern: re.Pattern[str], text: str, keep: Callable[[re.Match[str]], None]) -> str:
    def taken(match: re.Match[str]) -> str:
        keep(match)
        return " ; "

    return pattern.sub(taken, text)


def _day(match: re.Match[str]) -> Day:
    year, month, day = (match.groupdict().get(part) for part in ("year", "month", "day"))
    return (
        int(year) if year else None,
        MONTHS.get(match["month"]) or int(month or 0),
        int(day) if day else None,
    )


def _in_digits(text: str, language: str) -> str:
    """A lone "one" or "first" is more often a word than a count, so it is left unless a unit follows."""
    text = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text)  # "thirty-day"
    text = _IN_PARTS.sub(_added_up, _ONE_OF_A_UNIT.sub("1", text))
    pieces = _SCALED.split(text)  # text2num would read "1.2 million" as two numbers
    for code in ["en", *({language} & SPELLED_LANGUAGES)]:
        pieces[::2] = [alpha2digit(piece, code, 1.5) for piece in pieces[::2]]
    return "".join(pieces)


def _added_up(parts: re.Match[str]) -> str:
    return str(int(parts[1]) * 10_000 + int(parts[2].replace(",", "")) * (1000 if parts[3] else 1))


def _readings(match: re.Match[str], language: str) -> tuple[Number, ...]:
    """Outside English, "1.234" may be read two ways."""
    digits = re.sub(r"[^\d.,]", "", match["digits"])
    spellings = [
        text for text in (digits, digits.translate(str.maketrans(".,", ",."))) if _PLAIN.fullmatch(text)
    ]
    is_hedged = bool(match["hedge"]) or language != "en"  # other languages' "about" is not known here
    sign, power = "-" if match["minus"] else "", SCALES.get(match["scale"], 0)
    return tuple(
        Number(Decimal(f"{sign}{text.replace(',', '')}E{power}"), bool(match["percent"]), is_hedged)
        for text in (spellings[:1] if language == "en" else spellings)
    )
