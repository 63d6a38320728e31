"""Applies the team's notes to requests: "leave out the test orders" is a filter on every later figure."""

import asyncio
from contextlib import suppress

from data.errors import ShopError
from graph.state import Crew
from tools.analysis.builder import sql_of
from tools.sql.run import prepare, query_errors
from workers.link.lexicon import lexicon_of
from workers.link.link import QUERIES, link
from workers.link.taught import words_of
from workers.link.words import holds, stems
from workers.reader import likeliest
from workers.requests.request import Filter, Request, Term, parts_of

_filters: dict[tuple[str, str], tuple[Filter, ...]] = {}  # by model and note: each is read once


async def with_notes_applied(requests: list[Request], crew: Crew) -> tuple[list[Request], list[str]]:
    """The requests, and a remark for each note that bears on a figure and could not be applied."""
    remarks: list[str] = []
    if not any((request.step or request).verb in QUERIES for request in requests):
        return requests, remarks
    for note in await asyncio.to_thread(crew.notes.texts):
        if not words_of(note):
            names_a_value = await asyncio.to_thread(_names_a_value, note, crew)
            filters = await _filters_of(note, crew) if names_a_value else ()
            applied = [await asyncio.to_thread(_filtered, request, filters, crew) for request in requests]
            if not filters and await asyncio.to_thread(_bears_on, note, requests, crew):
                remarks.append(f"I could not apply your note: {note}")
            requests = applied
    return requests, remarks


def _names_a_value(note: str, crew: Crew) -> bool:
    """Any other note is no filter, and is not worth a model's time."""
    lexicon = lexicon_of(crew.shop)
    return any(lexicon.matches(word) for word in note.split() if len(word) > 1)


async def _filters_of(note: str, crew: Crew) -> tuple[Filter, ...]:
    key = crew.planner.name, note
    if key not in _filters:
        steps, probability = await likeliest(f"Remember: {note}", "", crew.planner)
        _filters[key] = steps[0].where if probability > 0.5 and steps[0].verb == "remember" else ()
    return _filters[key]


def _filtered(request: Request, filters: tuple[Filter, ...], crew: Crew) -> Request:
    """A question that names what a note leaves out is asking for it."""
    if request.verb == "watch" and request.step:
        return request.but(step=_filtered(request.step.but(said=request.said), filters, crew))
    said = stems(request.said)
    named = (part.words for test in filters for part in parts_of(test) if isinstance(part, Term))
    if filters and request.verb in QUERIES and not any(holds(said, stems(words)) for words in named):
        with suppress(ShopError), query_errors():  # stock knows nothing of customers
            filtered = request.but(where=tuple(dict.fromkeys((*filters, *request.where))))
            prepare(crew.shop.schema, sql_of(link(filtered, crew.shop)))
            return filtered
    return request


def _bears_on(note: str, requests: list[Request], crew: Crew) -> bool:
    measures = lexicon_of(crew.shop).measures
    used = [measures[term.name] for request in requests for term in request.terms if term.name in measures]
    return any(holds(stems(note), stems(name)) for each in used for name in (each.label, *each.synonyms))
