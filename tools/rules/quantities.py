"""The lengths of time, days of the year and amounts in a clause."""

import calendar
import re
from datetime import date

from tools.formats import MONTH_NAMES, capitalised
from tools.rules.rule import Length, Yearly

_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: n for n, word in enumerate(f"{_ONES} seventeen eighteen nineteen".split(), 1)}
_NUMBERS |= {word: n * 10 for n, word in enumerate(_TENS.split(), 2)}
_WORD = "|".join(sorted(_NUMBERS, key=len, reverse=True))
_COUNT = rf"(?:{_WORD})(?:[- ](?:{_WORD}))?"
_UNITS = {"h": "hour", "hr": "hour", "night": "day", "yr": "year", "min": "minute"}
_IN_SMALLER_UNITS = {"year": (12, "month"), "month": (30, "day"), "week": (7, "day"), "hour": (60, "minute")}

LENGTH = re.compile(
    rf"""(?<![\d.,$£€])(?<!\d[-–])(?<!\d\ [-–]\ )(?<!\d\ to\ )(?<!\d\ )\b  # not a range, nor "$19 a year"
    (?: (?P<count>\d{{1,3}}(?:\.5)?|(?:an?|{_WORD})[- ]hundred(?:(?:\ and)?[- ]{_COUNT})?|{_COUNT}
          |(?<!\bin\ )(?:half\ )?an?) (?:\ \(\w+\))? (?:\ and\ a\ half)? [- ]?
        (?:(?:full|calendar|consecutive|(?P<business>business|working))[- ])?
        (?P<unit>minute|min|hour|hr|(?<=\d)h|day|night|week|fortnight|month|year|yr)s?\b['’]?
        (?:\ and\ a\ half)?
      | life[- ]?time\b | for\ (?:the\ )?life\b
      | as\ long\ as\ you\ own | unlimited(?=\ return) | no\ time\ limit )""",
    re.IGNORECASE | re.VERBOSE,
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTH_NAMES) + "|Sept"
_DAY = re.compile(
    rf"\b(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?)?({_MONTH})\b\.?(?: (\d\d?)(?:st|nd|rd|th)?\b)?(?:,? (20\d\d))?"
)
_CUTOFF = re.compile(
    r"(?i:(?: (?:placed|bought|purchased|ordered)|(?:(?<=orders)|(?<=purchases))(?: made)?)"
    r" (?P<side>(?:on or )?(?:before|after)|prior to|from|since)|^(?:from|since|as of|effective|starting))"
    rf"(?: the)? (?P<day>{_DAY.pattern})"
)
_MONTHS = [name[:3] for name in MONTH_NAMES]
_ORDERING_OR_RETURNING = re.compile(
    r"(?i)\b(?:(plac|purchas|bought|made|order(?=ed))|return|exten|back|refund|ha(?:ve|s)\b)"
)
_DEADLINE = re.compile(r"(?i)\b(until|till|by|through|to|before)( the)?( end of)?( \w+day,?)? $")
_MONEY = re.compile(
    r"(?:[$£€¥]|\b(?:USD|GBP|EUR) ?)(\d+(?:[.,]\d\d)?)\b(?!,\d)"
    r"|\b(\d+(?:[.,]\d\d)?) ?(?:€|USD|GBP|EUR|dollars|euros|pounds)"
)
_PERCENT = re.compile(r"\b(\d\d?(?:\.\d+)?) ?(?:%|per ?cent)")


def masked(text: str) -> str:
    """The text with @ for each length of time, as the patterns of wording.toml expect."""
    return LENGTH.sub("@", text)


def with_units(text: str) -> str:
    """Repeats a unit that was left out, as in "24 months for new parts, or 12 for used ones"."""
    first = LENGTH.search(text)
    if not (first and first["unit"]):
        return text
    bare = rf"(?i)(\b(?:for|get|gets|have|has|within|or|to) (?:\d+|{_WORD}))(?=[.,;]?$|, | if | for )"
    return text[: first.end()] + re.sub(bare, rf"\1 {first['unit']}s", text[first.end() :])


def length_of(match: re.Match[str]) -> Length:
    if not match["unit"]:
        return Length(0, "lifetime")
    said, unit = match["count"].lower(), _UNITS.get(match["unit"].lower(), match["unit"].lower())
    count = 0.0
    for word in re.split("[- ]", said.replace(" and", "")):
        number = float(word) if word[0].isdigit() else _NUMBERS.get(word, 1)
        count = count * 100 if word == "hundred" else count + number
    count = 0.5 if said.startswith("half") else count + 0.5 * ("and a half" in match[0].lower())
    if unit == "fortnight":
        count, unit = count * 14, "day"
    elif count % 1 and unit in _IN_SMALLER_UNITS:
        factor, unit = _IN_SMALLER_UNITS[unit]
        count *= factor
    return Length(int(count), "business day" if match["business"] and unit == "day" else unit)


def without_cutoff(text: str) -> tuple[str, str]:
    """Splits off a date that divides older orders from newer ones, and gives it as a scope."""
    if len(_DAY.findall(text)) != 1 or not (found := _CUTOFF.search(text)):
        return text, ""
    side = (found["side"] or "from").lower().replace("prior to", "before")
    return capitalised(text.replace(found[0], "").lstrip(", ")), f"orders placed {side} {found['day']}"


def meets_cutoff(scope: str, placed: date | None) -> bool | None:
    """Whether an order is on the side of the date that a scope names. None if that cannot be told."""
    found, day = _CUTOFF.search(scope), _DAY.search(scope)
    if not (placed and found and found["side"] and day and day[4] and (day[1] or day[3])):
        return None
    own, cutoff = placed.timetuple()[:3], (int(day[4]), _MONTHS.index(day[2][:3]) + 1, int(day[1] or day[3]))
    if own == cutoff:
        return found["side"] not in ("before", "after")
    return (own < cutoff) == found["side"].endswith("before")


def season_of(text: str) -> tuple[tuple[Yearly, Yearly] | None, Yearly | None]:
    """The days on which an order must have been placed, and the day until which it then has."""
    placed: list[tuple[Yearly, Yearly]] = []
    until = None
    for match in _DAY.finditer(text):
        month, said = _MONTHS.index(match[2][:3]) + 1, int(match[1] or match[3] or 0)
        year, most, before = int(match[4] or 0), calendar.monthrange(2001, month)[1], text[: match.start()]
        first, last = ((year, month, min(said or default, most)) for default in (1, most))
        verbs = _ORDERING_OR_RETURNING.findall(before)
        if _DEADLINE.search(before) and not until and not (verbs and verbs[-1] and len(placed) < 2):
            until = last
        elif said or match[2] != "May" or before.endswith(("in ", "and ")):
            placed.append((first, last))
    if len(placed) == 1 and until and re.search(r"(?i)\b(from|after|since) (the )?" + _DAY.pattern, text):
        return (placed[0][0], until), until
    return ((placed[0][0], placed[-1][1]) if placed else None), until


def money_in(text: str) -> float:
    return float((match[1] or match[2]).replace(",", ".")) if (match := _MONEY.search(text)) else 0


def percent_in(text: str) -> float:
    return float(match[1]) if (match := _PERCENT.search(text)) else 0
