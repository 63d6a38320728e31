"""What a team has taught: its own words, and readings that it confirmed. Each is kept as a note."""

import re
from collections.abc import Sequence
from contextlib import suppress

from workers.link.words import Stems, holds, stems
from workers.requests.request import Filter, Request, Term, parts_of, rewritten, written
from workers.requests.syntax import RequestSyntaxError, parse

_NOTE = re.compile(r"“(.+)” means: (.+)")


def note_for(words: str, meaning: Sequence[Request]) -> str:
    return f"“{words}” means: {written(meaning)}"


def words_of(note: str) -> str:
    """The words that a note gives a meaning to, if it does."""
    return found[1] if (found := _NOTE.fullmatch(note)) else ""


def meanings_in(notes: Sequence[str]) -> dict[Stems, list[Request]]:
    meanings = {}
    for found in filter(None, map(_NOTE.fullmatch, notes)):
        with suppress(RequestSyntaxError):  # an ordinary note may happen to have this form
            meanings[stems(found[1])] = parse(found[2])
    return meanings


def expanded(request: Request, meanings: dict[Stems, list[Request]]) -> Request:
    """The request, with each taught word spelled out."""
    for words, (meaning, *_) in meanings.items():
        if request.verb in ("define", "forget", "docs") or not meaning.terms or meaning.verb == "order":
            continue
        is_figure = meaning.verb == "show" and not meaning.by and not meaning.having
        quoted = [p for p in parts_of(request) if isinstance(p, Term) and p.words and stems(p.words) == words]
        if is_figure and not quoted and len(words) <= 3 and holds(stems(request.said), words):
            quoted = list(request.terms[:1]) if len(request.terms) == 1 and request.verb != "order" else []
        for term in dict.fromkeys(quoted):
            request = _as_figure(request, term, meaning) if is_figure else _as_kind(request, term, meaning)
    return request


def _as_figure(request: Request, term: Term, meaning: Request) -> Request:
    if (test := Filter(op="is", term=term)) in request.where:
        request = request.but(where=tuple(other for other in request.where if other != test))
        term = request.terms[0] if request.terms else term
    return rewritten(request, term, meaning.terms[0]).but(where=request.where + meaning.where)


def _as_kind(request: Request, term: Term, meaning: Request) -> Request:
    """A taught word for a kind of thing, such as "whale", stands for the things or for the test of them."""
    first = meaning.terms[0]
    kind = meaning.by[0] if meaning.by else first.of[0] if first.of else first
    tests = meaning.where + meaning.having
    is_plain = len(tests) == 1 and not (meaning.having or meaning.period or tests[0].number)
    test = tests[0] if is_plain else Filter(op="with", term=kind, filters=tests, period=meaning.period)
    if Filter(op="is", term=term) in parts_of(request):
        request = rewritten(request, Term(name="rows"), kind)  # "how many whales" counts whales
        return rewritten(request, Filter(op="is", term=term), test)
    counted = request.verb == "show" and term in request.terms
    return rewritten(request, term, Term(name="count", of=(kind,)) if counted else kind).but(
        where=(*request.where, test)
    )
