"""The form in which words are compared, and the other names that things go by."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from rapidfuzz.distance import OSA

from data.names import CASE_CHANGE, stems_of

SHORTEST_TYPO = 5
Stems = tuple[str, ...]


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    word = re.sub(r"(scar|shel|cal|hal|loa|lea)ves$", r"\1f", word)  # but not valves
    return stems_of([word])[0]


def fold(text: str) -> str:
    """Lower case, without accents."""
    if text.isascii():
        return text.lower()
    bare = "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", bare).casefold()


def stems(text: str) -> Stems:
    return tuple(map(stem, re.findall(r"[^\W_]+", re.sub(r"['’]s\b|['’]", "", fold(text)))))


@lru_cache(maxsize=20_000)
def name_stems(name: str) -> Stems:
    """UnitsInStock, units_in_stock and "Units in stock" are the same."""
    return stems(CASE_CHANGE.sub(" ", name))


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


@dataclass(frozen=True)
class Vocabulary:
    optional: frozenset[str]
    synonyms: dict[str, set[str]]
    fields: dict[str, list[str]]
    measures: dict[str, list[str]]
    places: dict[str, list[list[str]]]
    aliases: dict[str, str]
    measure_names: dict[str, list[str]]
    debts: dict[str, str]
    days: dict[str, str]
    hours: dict[str, list[int]]
    options: dict[str, list[list[str]]]

    def other_forms(self, words: str, *kinds: str) -> list[str]:
        """Of a size or a colour: medium, M, med."""
        groups = (forms for kind in kinds or self.options for forms in self.options[kind])
        return next((forms for forms in groups if stems(words) in map(stems, forms)), [])

    def other_names(self, kind: str, place: str) -> Iterable[str]:
        """A place goes by several: Netherlands, Holland, Dutch, NL."""
        return next((names for names in self.places.get(kind, ()) if fold(place) in map(fold, names)), ())


@cache
def vocabulary() -> Vocabulary:
    raw = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))
    synonyms: dict[str, set[str]] = defaultdict(set)
    for group in map(stems, raw["synonyms"].split(",")):
        for word in group:
            synonyms[word].update(group)
    fields, measures = ({name: text.split() for name, text in raw[k].items()} for k in ("fields", "measures"))
    places, options = (
        {kind: [names.strip().split("=") for names in text.split(",")] for kind, text in raw[k].items()}
        for k in ("places", "options")
    )
    return Vocabulary(
        frozenset(stems(raw["optional"])),
        dict(synonyms),
        fields,
        measures,
        places,
        raw["aliases"],
        raw["measure_names"],
        raw["debts"],
        raw["days"],
        raw["hours"],
        options,
    )
