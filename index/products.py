"""Keeps one product's manual from answering a question about another."""

from collections.abc import Sequence
from functools import lru_cache

from data.errors import ShopError
from data.shop import Shop
from index.lexical import stems_in
from index.library import Library
from index.passages import Hit, Passage

MAX_NAMES = 20_000  # for each table, the commonest first

Name = tuple[str, ...]  # as stems


def about_the_right_product(hits: Sequence[Hit], question: str, library: Library, shop: Shop) -> list[Hit]:
    """Drops the hits under a heading that names one product when the question names another."""
    asked = set(stems_in(question))
    wrong: set[Passage] = set()
    for names in _product_names(shop):
        mentioned = [name for name in names if name[-1] in asked or len(asked.intersection(name)) > 1]
        for passage in {hit.passage for hit in hits} if mentioned else ():
            if _is_about_another(passage, names, mentioned, asked, library):
                wrong.add(passage)
    return [hit for hit in hits if hit.passage not in wrong]


def _is_about_another(
    passage: Passage, names: frozenset[Name], mentioned: list[Name], asked: set[str], library: Library
) -> bool:
    for heading in reversed(passage.headings):
        if owners := _phrases(stems_in(heading)) & names:
            own_match = max(len(asked.intersection(owner)) for owner in owners)
            rivals = [match for name in mentioned if len(match := asked.intersection(name)) > own_match]
            # A manual may call its own product "the watch", which is also the end of another's name.
            own_words = _words_under(heading, passage.file, library) if rivals else set()
            return any(not match <= own_words for match in rivals)
    return False


def _words_under(heading: str, file: str, library: Library) -> set[str]:
    section = [
        passage for passage in library.passages() if passage.file == file and heading in passage.headings
    ]
    return set(stems_in(" ".join(passage.text for passage in section)))


def _phrases(stems: Sequence[str]) -> set[Name]:
    """Runs of two words or more: a one-word name, such as "Delivery", may head any section."""
    return {tuple(stems[start:end]) for end in range(len(stems) + 1) for start in range(end - 1)}


def _product_names(shop: Shop) -> list[frozenset[Name]]:
    """For each table whose rows are named things, their names."""
    try:
        labels = [table.column(table.label[0]) for table in shop.schema.tables.values() if table.label]
        return [_stemmed(tuple(shop.values(label, MAX_NAMES))) for label in labels if not label.personal]
    except ShopError:  # the documents still answer when the tables cannot be read
        return []


@lru_cache(32)
def _stemmed(names: tuple[str, ...]) -> frozenset[Name]:
    return frozenset(filter(None, (tuple(stems_in(name)) for name in names)))
