"""The form in which words are compared, and the trade's vocabulary in that form."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

from rapidfuzz.distance import OSA

from data.names import CASE_CHANGE, TRADE, spaced, stem, with_terms
from data.vocabulary import TERM_OF

SHORTEST_TYPO = 5
Stems = tuple[str, ...]


def fold(text: str) -> str:
    """The text in lower case, without accents."""
    if text.isascii():
        return text.lower()
    bare = "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", bare).casefold()


def stems(text: str) -> Stems:
    return tuple(map(stem, re.findall(r"[^\W_]+", re.sub(r"['’]s\b|['’]", "", fold(text)))))


@lru_cache(maxsize=20_000)
def name_stems(name: str) -> Stems:
    """UnitsInStock, units_in_stock and "Units in stock" are the same."""
    return stems(spaced(name))


def spoken(name: str) -> str:
    """A column's or a table's name as it would be said: "units in stock"."""
    parts = re.split(r"[\s_]+|(?<!^sub)(?<!^Sub)-", CASE_CHANGE.sub(" ", name).strip("_ "))
    shouts = name.isupper() and len(name) > 4
    return " ".join(
        p if p.isupper() and len(p) > 1 and not shouts and p != "ID" else p.lower() for p in parts
    )


def is_typo(typed: str, word: str) -> bool:
    if min(len(typed), len(word)) < SHORTEST_TYPO - 1 or max(len(typed), len(word)) < SHORTEST_TYPO:
        return False
    most = 1 + (len(word) > 8)
    return typed.isalpha() and typed[0] == word[0] and OSA.distance(typed, word, score_cutoff=most) <= most


def holds(whole: Stems, part: Stems) -> bool:
    """Whether the words of `part` stand together in `whole`."""
    return bool(part) and f" {' '.join(part)} " in f" {' '.join(whole)} "


def _stems_of(words: Iterable[str]) -> Stems:
    return stems(" ".join(words))


def _spellings(word: str) -> list[str]:
    """A word of a list. For "@date", that is the term with all its other names and abbreviations."""
    return [*with_terms(word), *TRADE["abbreviations"].get(word[1:], "").split()] if "@" in word else [word]


OPTIONAL = set(_stems_of(f"{w} {TRADE['abbreviations'].get(w, '')}" for w in TRADE["optional"].split()))
# What a column for each built-in field or measure may be called.
BUILT_IN = {name: _stems_of(with_terms(text)) for name, text in (TRADE["fields"] | TRADE["measures"]).items()}
KINDS = {word for name in TRADE["fields"] for word in BUILT_IN[name]}
SYNONYMS: dict[str, set[str]] = {}
for _listed in (*(f"@{term}" for term in set(TERM_OF.values())), *TRADE["related"].split(",")):
    _group = _stems_of(spelling for word in _listed.split() for spelling in _spellings(word))
    for _word in _group:
        SYNONYMS.setdefault(_word, set()).update(_group)


def synonyms(word: str) -> set[str]:
    """A stem, and those that may stand for it in the name of a column or a table."""
    return SYNONYMS.get(word, {word})


@cache
def forms_in(table: str, kind: str) -> list[list[str]]:
    """The vocabulary's places or options of one kind, each with all its forms."""
    return [forms.strip().split("=") for forms in TRADE[table].get(kind, "").split(",") if forms]


def other_forms(words: str, *kinds: str) -> list[str]:
    """All the forms of a size or a colour: medium, M, med."""
    groups = (forms for kind in kinds or TRADE["options"] for forms in forms_in("options", kind))
    return next((forms for forms in groups if stems(words) in map(stems, forms)), [])


def other_names(kind: str, place: str) -> list[str]:
    """All the names of a country or a region: Netherlands, Holland, Dutch, NL."""
    return next((names for names in forms_in("places", kind) if fold(place) in map(fold, names)), [])
