"""Makes new examples out of written ones: another name, one more clause, or a follow-up."""

import re
from collections.abc import Callable
from dataclasses import replace
from random import Random

from training.bank import Example, find
from training.slots import words
from workers.requests.request import Request
from workers.requests.syntax import parse

# Where quoted words stand in the steps, and the slots that could stand there instead.
_ROLES = {
    r'(?:sum|avg|min|max|median)\("([^"{]+)"': ["number_column"],
    r'(?:count\(|of )"([^"{]+s)"': ["things"],
    r'(?:list|\) by|sales by|orders by|units by) "([^"{]+[^s"}])"': ["text_column"],
    r'(?:where|and|or|vs|not) "([A-Z][^"{]+)"(?! [=<>]| missing| contains| starts)': [
        "brand",
        "product",
        "place",
    ],
    r'(?:where|and|or|vs|not) "([a-z][^"{]+[^s]s)"(?! [=<>]| missing| contains| starts)': ["products"],
}
_TIMELESS = re.compile(
    r"\b(ever|all.time|so far|now|current\w*|to date|lifetime|overall|still|left|today)\b", re.I
)
_WITH_CLAUSES = ("show", "list", "share", "why", "themes", "overview")


def with_new_name(rng: Random, example: Example) -> Example:
    """One of the names that the example spells out becomes a slot."""
    names = [(name, slots) for role, slots in _ROLES.items() for name in re.findall(role, example.steps)]
    if not names or example.previous:
        return example
    name, slots = rng.choice(names)
    if not find(name, example.message) or example.message.lower().count(name.lower()) > 1:
        return example
    slot = f"{{{rng.choice(slots)}9}}"
    steps = example.steps.replace(f'"{name}"', f'"{slot}"')
    return replace(example, message=example.message.replace(name, slot), steps=steps)


def with_clause(rng: Random, example: Example) -> Example:
    """A short message that also names a period, a filter, a group or a format."""
    asked = example.message.rstrip("?.! ")
    if (
        example.previous
        or re.search(r"[,.?!:;(]| - ", asked)
        or len(asked.split()) > 12
        or _TIMELESS.search(asked)
    ):
        return example
    return _changed(rng, example, "clauses", lambda wording: ("", wording.replace("...", asked, 1)))


def followed_up(rng: Random, example: Example) -> Example:
    """The example's steps as the previous ones, and a message that changes one clause of them."""
    return _changed(rng, example, "followups", lambda wording: (example.steps, wording))


def _changed(rng: Random, example: Example, source: str, asking: Callable[[str], tuple[str, str]]) -> Example:
    request, *others = parse(example.steps)
    if others or request.verb not in _WITH_CLAUSES:
        return example
    for _ in range(4):
        wording, clause = rng.choice(words(source)).split(" => ")
        change = Example("", wording, clause).filled(rng)
        if changed := _applied(request, change.steps, replacing=source == "followups"):
            previous, message = asking(change.message)
            return replace(example, previous=previous, message=message, steps=str(changed))
    return example


def _applied(request: Request, clause: str, replacing: bool) -> Request | None:
    """None where the result could be read in two ways."""
    keyword, _, rest = clause.partition(" ")
    text, shows = str(request), request.verb == "show"
    if request.versus or request.within or "with" in text or text.count("during") > bool(request.period):
        return None
    match keyword:
        case "unchanged":
            return request
        case "during" if replacing or not request.period:
            return request.but(period=rest)
        case "vs" if shows and request.period and not request.rank and request.period != rest:
            return request.but(versus=rest)
        case "by" if shows and not (request.by or request.rank or request.having or " per " in text):
            return request.but(by=parse(f"show sales {clause}")[0].by)
        case "top" | "bottom" if shows and len(request.by) == 1 and not (request.rank and request.rank.by):
            return request.but(rank=parse(f"show sales {clause}")[0].rank)
        case "as" if request.by or request.verb == "list":
            return request.but(format=rest) if rest != "chart" or shows else None
        case "where" if request.verb != "share" and not (
            replacing and request.where and rest.startswith('"')
        ):
            return request.but(where=request.where + parse(f"show sales {clause}")[0].where)
        case measure if not rest and shows and len(request.terms) == 1 and request.terms[0].name != measure:
            plain = not (request.having or request.terms[0].of)
            return request.but(terms=parse(f"show {measure}")[0].terms) if plain else None
    return None
