"""Checks requests against their message: what it says that they leave out, and what they make up."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files

from rapidfuzz import process
from rapidfuzz.distance import OSA
from text_to_num import alpha2digit

from data.schema import Column
from data.vocabulary import STAFF
from tools.formats import MONTH_NAMES
from workers.link.lexicon import Lexicon
from workers.link.options import in_own_column, option_named
from workers.link.words import KINDS, SYNONYMS, name_stems, other_forms, stems
from workers.requests import names
from workers.requests.request import Request, written

MANY_VALUES = 300  # in a column with more, almost any word is some row's name
SHORT_MESSAGE = 12  # words; a longer one has room for an aside
_NUMBER = re.compile(r"(?i)(?<![\w.:/-])(\d[\d,]*(?:\.\d+)?)( ?(?:k|m|grand|thousand|million))?(?![\w:/])")
_CODE = re.compile(r"\S+@\S+\.\w+|#\d+|\b(?=[\w-]*\d{3})[A-Za-z][\w-]{5,}")
_WORD = re.compile("[A-Za-z]{4,}")
_TIMES = {"k": 1e3, "grand": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6}
_IMPLIED = {0, 1, 2, 3, 6, 7, 12, 14, 17, 18}  # numbers that words imply: twice, a fortnight, the evening
_NAMING = ("product", "category", "vendor", "customer", "country", "region", "city")


@dataclass(frozen=True)
class Coverage:
    left_out: Sequence[str] = ()  # ids, numbers, months, values and figures that no request uses
    names_a_status: bool = False  # an unused status may be harmless: "not counting failed orders"
    strange: Sequence[str] = ()  # words that the reader skipped, though its examples never skip them


@cache
def _unquoted_stems() -> tuple[set[str], set[str]]:
    """The stems that the reader's examples nearly always leave unquoted, and those ever left unquoted."""
    text = files(__package__).joinpath("plain_words.txt").read_text(encoding="utf-8")
    return KINDS.union(text.partition("\n\n")[0].split()), KINDS.union(text.split())


def is_plain(words: str) -> bool:
    """Whether this is a word that the reader's examples do not quote, as it names nothing: "used"."""
    return len(stems(words)) == 1 and stems(words)[0] in _unquoted_stems()[0]


def coverage_of(message: str, requests: Sequence[Request], sql: str, lexicon: Lexicon) -> Coverage:
    """What the requests leave out of the message. `sql` is what they were linked to."""
    text, rest = written(requests), message
    # A word is not used just because it stands in a list of values: it may pick one of them.
    sql = re.sub(r" IN \('.*?'\)", "", sql.partition("\n")[2] or sql)
    for words in sorted(re.findall(r'"([^"]+)"', text), key=len, reverse=True):
        rest = re.sub(rf"(?i)(?<!\w){re.escape(words)}(?!\w)", " | ", rest)
    used = _numbers(text)
    steps = (-2000, -12, -1, 1) if re.search("[<>]|skip", text) else (-2000, -12)  # "over 2" may be >= 3
    used |= {n + step for n in used for step in steps} | {0, 1, 2}
    rest = re.sub(r"(?<![\w-])(\d\d?)-(\d\d?)(?![\w-])", r"\1 to \2", rest)
    numbers = [found[0].strip(", ") for found in _NUMBER.finditer(rest) if _value(found) not in used]
    values = list(_unused_values(rest, f"{text} {sql}", lexicon))
    telling = [words for column, words in values if "status" not in name_stems(column.name)]
    strange = _strange(rest, f"{text} {sql}", lexicon) if len(message.split()) <= SHORT_MESSAGE else []
    explained = _unquoted_stems()[1] | set(name_stems(f"{text} {sql}"))
    figures = lexicon.figure_words - explained
    columns = [word for word in _WORD.findall(rest) if stems(word)[0] in figures]
    options = _options(rest, lexicon) if re.search(r'where.*"', text) else []
    telling += [word for word in options if stems(word) not in map(stems, telling)]
    left_out = dict.fromkeys([*telling, *columns, *_CODE.findall(rest), *numbers, *_months(rest, text)])
    return Coverage(list(left_out), len(values) > len(telling), strange)


def _options(rest: str, lexicon: Lexicon) -> list[str]:
    """The shop's sizes and colours, which are also everyday words: "the vest in large"."""
    words = re.findall(r"(?i)(?=(?:\b(?:in|size|sz) (?:an? )?|\| +)(\w+)|\b(\w+) +\|)", rest)
    forms = (word for pair in words for word in pair if word and other_forms(word))
    return [w for w in forms if option_named(w, lexicon.matches(w), lexicon) or in_own_column(w, lexicon)]


def _months(rest: str, steps: str) -> Iterator[str]:
    for short, name in zip(names.MONTHS, MONTH_NAMES, strict=True):
        found = re.search(rf"\b(?i:{short}|{name})\b", rest)
        if found and found[0] != "may" and not re.search(rf"\b({short}|q\d|h\d|to|minus|plus)\b", steps):
            yield found[0]


def _unused_values(rest: str, steps: str, lexicon: Lexicon) -> Iterator[tuple[Column, str]]:
    """The shop's values among the unused words: a whole one, or a word of a name that means nothing else."""
    plain, met = _unquoted_stems()
    explained = plain | set(name_stems(steps)) | lexicon.name_words
    for column, value in lexicon.values_in(stems(rest)):
        parts = stems(value)
        is_one_of_many = column.distinct > MANY_VALUES and lexicon.role_of(column) not in _NAMING
        is_clear = value in rest[1:] if is_one_of_many or len(value) <= 2 else not value.isdigit()
        is_a_heading = re.search(r"(?i)(option|attribute).*name", column.name)  # "Size", beside its values
        if is_clear and not is_a_heading and not set(parts) <= explained:
            yield column, value
            met = met.union(parts)
    for word in re.findall(r"[^\W\d_]{3,}", rest):
        part = "".join(stems(word))
        named = None if part in met or part in explained else lexicon.named_with(part)
        if named and (named.distinct <= MANY_VALUES or lexicon.role_of(named) in _NAMING):
            yield named, word
    # "Dave wants sales" only mentions him, but "Daves sales" are his, if the shop has a Dave.
    for word in re.findall(r"(?i)\b([a-z]{3,})['’]?s\b", rest):
        part = "".join(stems(word))
        named = lexicon.named_with(part) if part in plain and part not in name_stems(steps) else None
        is_staff = named and STAFF.within(f"{named.table} {named.name}")
        if named and is_staff and part not in lexicon.name_words:
            yield named, word


def _strange(rest: str, steps: str, lexicon: Lexicon) -> list[str]:
    known = _unquoted_stems()[1] | set(name_stems(steps)) | lexicon.name_words | set(SYNONYMS)
    words = [word for word in _WORD.findall(rest.replace("'", "")) if stems(word)[0] not in known]
    nearest = partial(process.extractOne, choices=known, scorer=OSA.distance, score_cutoff=1)
    return [word for word in words if len(word) <= 4 or not nearest(stems(word)[0])]  # a typo is not strange


def made_up(message: str, previous: str, requests: Sequence[Request]) -> bool:
    """Whether a request holds a number that neither the message nor the previous request gave."""
    text = f"{alpha2digit(message, 'en', threshold=0)} {previous}"
    given = _numbers(text) | {float(digits) for digits in re.findall(r"\d+", text)}
    amounts = re.findall(r"(?:order_total|sales|price) [<>=]+ (\d+)", written(requests))
    if any(float(amount) in _IMPLIED - given - {0} for amount in amounts):  # "twice" is no sum of money
        return True
    given |= {n + step for n in given for step in (-1, 1, 12, 1900, 2000)} | _IMPLIED
    return not _numbers(re.sub(r'"[^"]+"', "", written(requests))) <= given


def _numbers(text: str) -> set[float]:
    return {_value(found) for found in _NUMBER.finditer(text.replace(" -", " "))}


def _value(found: re.Match[str]) -> float:
    return float(found[1].replace(",", "")) * _TIMES.get((found[2] or "").strip().lower(), 1)
