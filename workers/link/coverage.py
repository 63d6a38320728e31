"""Checks requests against their message: what it says that they leave out, and what they make up."""

import re
from collections.abc import Sequence

from text_to_num import alpha2digit

from data.schema import Column
from tools.formats import MONTH_NAMES
from workers.link.lexicon import Lexicon
from workers.link.words import holds, name_stems, stems, vocabulary
from workers.requests import names
from workers.requests.request import Request, written

MANY_VALUES = 300  # among more, almost any word is some row's name
_NUMBER = re.compile(r"(?i)(?<![\w.:/-])(\d[\d,]*(?:\.\d+)?)( ?(?:k|m|grand|thousand|million))?(?![\w:/])")
_CODE = re.compile(r"\S+@\S+\.\w+|#\d+|\b(?=[\w-]*\d{3})(?=[\w-]*[A-Za-z])[A-Za-z][\w-]{3,}")
_TIMES = {"k": 1e3, "grand": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6}
_IMPLIED = {0, 1, 2, 3, 6, 7, 12, 14, 17, 18}  # none, twice, a fortnight, half a year, the evening
_OWN_WORDS = {word for name in (*names.MEASURES, *names.FIELDS, *names.STATES) for word in name_stems(name)}
_OWN_WORDS |= set(stems("all other unknown none true false"))


def left_out(message: str, requests: Sequence[Request], lexicon: Lexicon) -> list[str]:
    """The ids, numbers, months and values of the shop that stand in the message and in no request."""
    text = written(requests)
    quoted = re.findall(r'"([^"]+)"', text)
    rest = message
    for words in sorted(quoted, key=len, reverse=True):
        rest = re.sub(rf"(?i)(?<!\w){re.escape(words)}(?!\w)", " | ", rest)
    used = _numbers(text)
    used |= {n - 2000 for n in used} | {n + step for n in used for step in (-12, -1, 1)} | {0, 1, 2}
    numbers = [found[0].strip(", ") for found in _NUMBER.finditer(rest) if _value(found) not in used]
    months = [
        word
        for word in re.findall(r"[A-Za-z]+", rest)
        for short, name in zip(names.MONTHS, MONTH_NAMES, strict=True)
        if word.lower() in (short, name.lower())
        and word != "may"
        and not re.search(rf"\b({short}|q\d|h\d| to)\b", text)
    ]
    said = {word for words in quoted for word in stems(words)}
    values = [
        value for column, value in lexicon.values_in(stems(rest)) if _is_telling(column, value, rest, lexicon)
    ]
    return list(
        dict.fromkeys(
            [*_CODE.findall(rest), *numbers, *months, *(v for v in values if not said >= set(stems(v)))]
        )
    )


def made_up(message: str, previous: str, requests: Sequence[Request]) -> bool:
    """Whether a request holds a number that neither the message nor the previous request gave."""
    text = f"{alpha2digit(message, 'en', threshold=0)} {previous}"
    given = _numbers(text) | {float(digits) for digits in re.findall(r"\d+", text)}
    given |= {n + step for n in given for step in (-1, 1, 12, 1900, 2000)} | _IMPLIED
    return not _numbers(re.sub(r'"[^"]+"', "", written(requests))) <= given


def _numbers(text: str) -> set[float]:
    return {_value(found) for found in _NUMBER.finditer(text.replace(" -", " "))}


def _value(found: re.Match[str]) -> float:
    return float(found[1].replace(",", "")) * _TIMES.get((found[2] or "").strip().lower(), 1)


def _is_telling(column: Column, value: str, message: str, lexicon: Lexicon) -> bool:
    """Whether these words can hardly mean anything but the value. "Shipped" and "Sales" often do."""
    parts = stems(value)
    if "status" in name_stems(column.name) or set(parts) <= _OWN_WORDS | vocabulary().optional:
        return False
    if (
        len(value) <= 3
        or (len(value) <= 6 and value.lower() not in message.lower())
        or value.replace(".", "").isdigit()
    ):
        return False
    if any(holds(name_stems(other.name), parts) for other in lexicon.schema.columns):
        return False
    is_named = lexicon.role_of(column) in ("product", "category", "vendor", "customer", "country", "city")
    if column.distinct > MANY_VALUES or not is_named:
        return (
            value in message[1:]
            and not value.islower()
            and not message.istitle()
            and (is_named or len(parts) > 1 or column.distinct <= MANY_VALUES)
        )
    return True
