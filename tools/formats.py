"""Figures, dates and lists as a colleague would write them."""

from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from tools.evidence import Cell, is_number

PERCENT, DAYS = "%", "days"
VERBATIM = "verbatim"  # the unit of ids and years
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


def figure(value: Cell, unit: str = "", currency: str | None = None) -> str:
    """`unit` is "%", "days", "date", VERBATIM, a currency's code, "currency" for `currency`, or nothing."""
    if not is_number(value) or unit == VERBATIM:
        return day(str(value)) if unit == "date" and value else show(value, verbatim=True)
    if unit == PERCENT:
        return percent(value)
    if unit not in ("", DAYS, "date"):
        return money(value, currency if unit == "currency" else unit)
    text = show(value).removesuffix(".00")
    return f"{text} {'day' if text == '1' else DAYS}" if unit == DAYS else text


def day(when: date | str) -> str:
    """5 November 2026. Text is an ISO date or time."""
    when = date.fromisoformat(when[:10]) if isinstance(when, str) else when
    return f"{when.day} {MONTH_NAMES[when.month - 1]} {when.year}"


def change(now: float, before: float, unit: str = "") -> str:
    """ "up 30.8%", to be followed by "on November"."""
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
    return text if text.endswith((".", "…")) else f"{text}."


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
    """Unless the text starts with a name such as order_id, which is spelled as in the shop's files."""
    return text if "_" in text.partition(" ")[0] else text[:1].upper() + text[1:]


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
