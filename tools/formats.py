"""Figures, dates and lists as a colleague would write them."""

from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from tools.evidence import Cell, is_number

PERCENT, DAYS = "%", "days"
VERBATIM = "verbatim"  # the unit of ids and years
UNKNOWN = "unknown"  # the unit of what may be money, which therefore keeps its cents
MAX_CELL_CHARACTERS = 240

_SIGNS = {"USD": "$", "GBP": "£", "EUR": "€", "JPY": "¥", "KRW": "₩", "INR": "₹", "CAD": "CA$", "AUD": "A$"}
_WITHOUT_CENTS = ("JPY", "KRW")
# strftime would follow the machine's locale.
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def show(value: Cell, verbatim: bool = False) -> str:
    """One value as a reader expects it. `verbatim` is for ids and years."""
    if value is None:
        return "empty"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        text = " ".join(value.split())
        return (
            text if len(text) <= MAX_CELL_CHARACTERS else text[:MAX_CELL_CHARACTERS].rsplit(" ", 1)[0] + "…"
        )
    if verbatim:
        return str(value).removesuffix(".0")
    if isinstance(value, int):
        return f"{value:,}"
    if abs(value) < 1 and round(value, 2) != value:
        return f"{Decimal(f'{value:.3g}'):f}"  # a share or a rate, of which cents would keep too little
    if abs(value) >= 1e15:
        return f"{value:,.0f}"
    return f"{Decimal(repr(value)).quantize(Decimal('0.01'), ROUND_HALF_UP):,}"


def money(amount: float, currency: str | None) -> str:
    cents = (
        Decimal(repr(abs(amount))).quantize(Decimal("0.01"), ROUND_HALF_UP) if abs(amount) < 1e15 else None
    )
    digits = f"{abs(amount):,.0f}" if cents is None else f"{cents:,}"
    digits = digits.removesuffix(".00") if currency in _WITHOUT_CENTS else digits
    minus, sign = "-" * (amount < 0 and cents != 0), _SIGNS.get(currency or "")
    sign = currency if currency and not currency[-1].isalpha() else sign
    return f"{minus}{sign}{digits}" if sign else f"{minus}{digits} {currency or ''}".rstrip()


def percent(fraction: float) -> str:
    return f"{round(fraction * 100, 2) + 0:,.2f}".rstrip("0").rstrip(".") + PERCENT


def share(fraction: float) -> str:
    """A percentage with at most one decimal."""
    return percent(round(fraction, 3))


def figure(value: Cell, unit: str = "", currency: str | None = None) -> str:
    """`unit` is one named above, "date", a currency's code, "currency" for `currency`, or nothing."""
    if not is_number(value) or unit in (VERBATIM, UNKNOWN):
        return day(str(value)) if unit == "date" and value else show(value, unit == VERBATIM)
    if unit == PERCENT:
        return percent(value)
    if unit not in ("", DAYS, "date"):
        return money(value, currency if unit == "currency" else unit)
    text = show(value).removesuffix(".00")
    return f"{text} {'day' if text == '1' else DAYS}" if unit == DAYS else text


def day(when: date | str) -> str:
    """A date, or an ISO date or time, as in 5 November 2026."""
    when = date.fromisoformat(when[:10]) if isinstance(when, str) else when
    return f"{when.day} {MONTH_NAMES[when.month - 1]} {when.year}"


def change(now: float, before: float, unit: str = "") -> str:
    """The direction and relative size of a change, such as "up 30.8%"."""
    if now == before:
        return "level"
    direction = "up" if now > before else "down"
    if unit == PERCENT:
        return f"{direction} {percent(abs(now - before)).removesuffix(PERCENT)} points"
    size = abs(now - before) / before if before > 0 else 0
    return f"{direction} {percent(round(size, 3) or size)}" if size else direction


def listed(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def spaced(*parts: str) -> str:
    return " ".join(filter(None, parts))


def with_full_stop(text: str) -> str:
    return text if text.rstrip("”").endswith((".", "!", "?", "…")) else f"{text}."


def sentence(*parts: str) -> str:
    return with_full_stop(capitalised(spaced(*parts)))


def first_of(names: Sequence[str], most: int, total: int = 0) -> list[str]:
    """At most so many names, then "12 more". `total` counts any that are not among `names` too."""
    rest = (total or len(names)) - len(names[:most])
    return [*names[:most], *[f"{rest:,} more"] * (rest > 0)]


def counted(number: float, noun: str) -> str:
    return f"{figure(number)} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    head, of, rest = noun.partition(" of ")
    if of:
        return f"{plural(head)} of {rest}"
    if noun.endswith(("s", "staff", "people", ")")) and not noun.endswith(("ss", "us")):
        return noun
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def capitalised(text: str) -> str:
    """Leaves an opening name such as order_id as the shop's files spell it."""
    return text if "_" in text.partition(" ")[0] else text[:1].upper() + text[1:]


def lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def count_words(*texts: str) -> int:
    return sum(len(text.split()) for text in texts)


def fitting(lines: Sequence[str], words: int) -> list[str]:
    """The first lines that fit in so many words, and always one."""
    kept: list[str] = []
    for line in lines:
        if kept and count_words(*kept, line) > words:
            break
        kept.append(line)
    return kept
