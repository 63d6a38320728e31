"""Splits, compares and quotes the names of tables and columns."""

import difflib
import json
import re
import tomllib
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from data.errors import ShopError

TRADE = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))
CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_RUN_TOGETHER = re.compile(
    r"\b(order|invoice|customer|product|item|supplier|employee|category|unit|stock|ship|postal|contact|line"
    r"|total|net|gross|inventory)"
    r"(?=(?:id|no|number|code|date|(?:first|last)?name|price|detail|line|revenue|quantity|level)s?\b)"
)


def quote(name: str) -> str:
    """A SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def spelled(*names: str) -> str:
    """A table or a `table.Column` as a user would type it, quoted where it must be."""
    return ".".join(name if name.isidentifier() else quote(name) for name in names if name)


def literal(text: object) -> str:
    """A SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """The form in which words are compared: "leak" for "leaks" and "leaking". It is not fit to be shown."""
    import Stemmer

    word = re.sub(r"(scar|shel|cal|hal|loa|lea)ves$", r"\1f", word)  # but not valves
    return Stemmer.Stemmer("english", 0).stemWord(word)  # a stemmer cannot be shared between threads


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    return word[:-1] if len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us")) else word


def spaced(name: str) -> str:
    """A name in lower case, with a space wherever one was left out: `UnitPrice`, `ORDERDATE`."""
    return _RUN_TOGETHER.sub(r"\1 ", CASE_CHANGE.sub(" ", name).lower())


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """A heading's words, in the singular. Stems would confuse Rating with Rate, and Shipped with Shipping."""
    return tuple(singular(word) for word in re.findall(r"[^\W_]+|#", spaced(name)))


def with_terms(text: str) -> list[str]:
    """The words of a list, in which "@customer" stands for that term and all its other names."""
    listed = (f"{w[1:]} {TRADE['terms'].get(w[1:], '')}" if w[0] == "@" else w for w in text.split())
    return " ".join(listed).split()


class Vocabulary:
    """Words to look for in names. `parts` match inside words, for Korean, Chinese and German compounds."""

    def __init__(self, whole: str, parts: str = "") -> None:
        self._whole = set(map(singular, with_terms(whole)))
        self._parts = tuple(parts.split())

    def __contains__(self, word: str) -> bool:
        return word in self._whole

    def within(self, name: str) -> bool:
        return not self._whole.isdisjoint(words(name)) or any(part in name.lower() for part in self._parts)

    def ends(self, name: str) -> bool:
        last = "".join(words(name)[-1:])
        return last in self._whole or last.endswith(self._parts)


def suggestion(name: str, choices: Collection[str]) -> str:
    """A sentence that gives the nearest valid name, or else the valid ones."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    for nearest in difflib.get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0.5):
        return f'Did you mean "{by_lowercase[nearest]}"?'
    return f"The choices are: {', '.join(list(choices)[:30]) or 'none'}."


def resolve(name: str, choices: Iterable[str], what: str, key: str) -> str:
    """The choice that a name in shop.toml stands for, in any case."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    if name.lower() not in by_lowercase:
        hint = suggestion(name, by_lowercase.values())
        raise ShopError(f'shop.toml: {key}: there is no {what} "{name}". {hint}')
    return by_lowercase[name.lower()]


def numbered_apart(names: Iterable[str]) -> list[str]:
    """The names, with `_2`, `_3` added to repeats. SQL ignores case, so this does too."""
    taken: dict[str, str] = {}
    for name in names:
        candidate, count = name, 1
        while candidate.lower() in taken:
            count += 1
            candidate = f"{name}_{count}"
        taken[candidate.lower()] = candidate
    return list(taken.values())


def toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_string(name)
