"""Splits, compares and quotes the names of tables and columns."""

import difflib
import json
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from data.errors import ShopError

CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_RUN_TOGETHER = re.compile(
    r"\b(order|invoice|customer|product|item|supplier|employee|category|unit|stock|ship|postal|contact|line)"
    r"(?=(?:id|no|number|code|date|(?:first|last)?name|price|detail|line)s?\b)"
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


def stems_of(words: Sequence[str]) -> list[str]:
    """For comparing English words. Unlike a singular, a stem is not fit to be shown."""
    import Stemmer

    return Stemmer.Stemmer("english", 0).stemWords(words)  # a stemmer cannot be shared between threads


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    return word[:-1] if len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us")) else word


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`UnitsInStock` and `units_in_stock` are both ("unit", "in", "stock")."""
    spaced = _RUN_TOGETHER.sub(r"\1 ", CASE_CHANGE.sub(" ", name).lower())
    return tuple(singular(word) for word in re.findall(r"[^\W_]+|#", spaced))


class Vocabulary:
    """Words to look for in names. `parts` match inside words, for Korean, Chinese and German compounds."""

    def __init__(self, whole: str, parts: str = "") -> None:
        self._whole = {singular(word) for word in whole.split()}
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
