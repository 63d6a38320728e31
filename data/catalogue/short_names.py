"""Finds a product's full title from the few words that a log of returns calls it by."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from data.names import words

Sold = tuple[str, str]  # a line's title, and the key of its variant


def _only(values: Iterable[str]) -> str | None:
    different = set(values)
    return different.pop() if len(different) == 1 else None


def in_full(
    rows: Iterable[tuple[str, str]], titles: set[str], orders: dict[str, list[Sold]]
) -> dict[tuple[str, str], Sold]:
    """For each order and short name, the one title with those words, preferring what the order bought."""
    exact, having = {title.lower() for title in titles}, defaultdict[str, set[str]](set)
    for title in titles:
        for word in words(title):
            having[word].add(title)

    @cache
    def fitting(name: str) -> set[str]:
        return set.intersection(*sorted((having[word] for word in words(name)), key=len))

    found = {}
    for order, name in rows:
        if name.lower() in exact or not words(name):
            continue
        bought, fits = orders.get(order, []), fitting(name)
        meant = (
            _only(title for title, _ in bought if title in fits)
            or (min(fits) if len(fits) == 1 else None)
            or _only(title for title, _ in bought if any(title in having[word] for word in words(name)))
        )
        if meant:
            found[order, name] = meant, _only(key for title, key in bought if title == meant) or meant.lower()
    return found
