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

NoteFilters = dict[str, tuple[Filter, ...]]  # each note, with the filters that it asks for

_read_notes: dict[tuple[str, str], tuple[Filter, ...]] = {}  # by model and note: each is read once


async def note_filters(requests: list[Request], crew: Crew) -> NoteFilters:
    """The notes that could bear on these requests. One that teaches a word is applied in reading."""
    has_query = any((request.step or request).verb in QUERIES for request in requests)
    notes = await asyncio.to_thread(crew.notes.texts) if has_query else []
    return {note: await _filters_of(note, crew) for note in notes if not words_of(note)}


def with_notes_applied(
    requests: list[Request], notes: NoteFilters, crew: Crew
) -> tuple[list[Request], list[str]]:
    """The requests, and a remark for each note that bears on a figure and could not be applied."""
    for filters in notes.values():
        requests = [_filtered(request, filters, crew) for request in requests]
    unapplied = (note for note, filters in notes.items() if not filters and _bears_on(note, requests, crew))
    return requests, [f"I could not apply your note: {note}" for note in unapplied]


def _names_a_value(note: str, crew: Crew) -> bool:
    """A note that names none of the shop's values cannot be a filter, so no model reads it."""
    lexicon = lexicon_of(crew.shop)
    return any(lexicon.matches(word) for word in note.split() if len(word) > 1)


async def _filters_of(note: str, crew: Crew) -> tuple[Filter, ...]:
    if not await asyncio.to_thread(_names_a_value, note, crew):
        return ()
    key = crew.planner.name, note
    if key not in _read_notes:
        steps, probability = await likeliest(f"Remember: {note}", "", crew.planner)
        _read_notes[key] = steps[0].where if probability > 0.5 and steps[0].verb == "remember" else ()
    return _read_notes[key]


def _filtered(request: Request, filters: tuple[Filter, ...], crew: Crew) -> Request:
    """The request with a note's filters, unless the question itself names what they test."""
    if request.verb == "watch" and request.step:
        return request.but(step=_filtered(request.step.but(said=request.said), filters, crew))
    said = stems(request.said)
    named = (part.words for test in filters for part in parts_of(test) if isinstance(part, Term))
    if filters and request.verb in QUERIES and not any(holds(said, stems(words)) for words in named):
        with suppress(ShopError), query_errors():  # the filter may not apply: stock has no customer
            filtered = request.but(where=tuple(dict.fromkeys((*filters, *request.where))))
            prepare(crew.shop.schema, sql_of(link(filtered, crew.shop)))
            return filtered
    return request


def _bears_on(note: str, requests: list[Request], crew: Crew) -> bool:
    measures = lexicon_of(crew.shop).measures
    used = [measures[term.name] for request in requests for term in request.terms if term.name in measures]
    return any(holds(stems(note), stems(name)) for each in used for name in (each.label, *each.synonyms))
