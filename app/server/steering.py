"""How a question was read, as parts that can be changed. Each choice is a message that needs no model."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel

from data.catalogue.measures import groups, measures
from data.errors import ShopError
from data.shop import Shop, one_version
from tools.analysis.query import Query
from tools.formats import capitalised
from workers.link.link import QUERIES, link
from workers.link.words import spoken
from workers.reader import AS_WRITTEN
from workers.requests.names import FIELDS, MEASURES
from workers.requests.request import Filter, Request, Term
from workers.requests.syntax import RequestSyntaxError, parse
from workers.titles import title_of

BLANK = "…"  # in a message, where the user's own words go
PERIODS = (
    *("today", "yesterday", "this week", "last week", "this month", "last month"),
    *("last 30 days", "last 90 days", "this quarter", "last quarter", "this year", "last year"),
)


class Choice(BaseModel):
    label: str
    message: str


class Part(BaseModel):
    name: str
    value: str
    choices: list[Choice]


class Steering(BaseModel):
    parts: list[Part] = []
    filters: list[Choice] = []  # each with the message that drops it
    with_filter: str = ""  # has one BLANK
    with_dates: str = ""  # has two, for the first and the last day


def plain_title(message: str, shop: Shop) -> str:
    """A message as people read it: steps are given by their title."""
    if message.startswith(AS_WRITTEN):
        with suppress(RequestSyntaxError):
            return "; ".join(title_of(step, shop) for step in parse(message.removeprefix(AS_WRITTEN)))
    return message


@one_version()
def steering(request: Request, shop: Shop) -> Steering:
    request = request.but(format="chart" * (request.format == "chart"))
    try:
        query = link(request, shop)
    except ShopError:
        return Steering()
    is_dated = query.span is not None and request.verb != "restock"
    parts = list(_measure_and_groups(request, query, shop))
    if is_dated:
        choices = [_choice("All time", request.but(period="", versus=""))]
        choices += [_choice(period, request.but(period=period)) for period in PERIODS]
        unsaid = "All time" if request.verb in (*QUERIES, "themes", "together") else "Latest"
        parts.append(
            Part(name="Period", value=query.period.name if query.period else unsaid, choices=choices)
        )
    if request.verb == "show" and query.period and not query.period.is_open:
        others = {"Nothing": "", "The period before": "previous", "A year before": "year before"}
        choices = [_choice(label, request.but(versus=versus)) for label, versus in others.items()]
        parts.append(
            Part(name="Against", value=query.versus.name if query.versus else "Nothing", choices=choices)
        )
    blank = Filter(op="is", term=Term(words=BLANK))
    return Steering(
        parts=parts,
        filters=[
            _choice(_label(request, test, shop), request.but(where=_without(request.where, test)))
            for test in request.where
        ],
        with_filter=_message(request.but(where=(blank, *request.where))),
        with_dates=_message(request.but(period=f'"{BLANK}" to "{BLANK}"')) * is_dated,
    )


def _measure_and_groups(request: Request, query: Query, shop: Shop) -> Iterator[Part]:
    if request.verb not in ("show", "share", "why") or query.subject:
        return
    offered = {
        measure.label: Term(name=name) if name in MEASURES else Term(words=name)
        for name, measure in measures(shop.schema).items()
        if measure.available
    }
    for at, figure in enumerate(query.figures[: len(request.terms)]):
        before, after = request.terms[:at], request.terms[at + 1 :]
        choices = [
            _choice(label, request.but(terms=(*before, term, *after))) for label, term in offered.items()
        ]
        yield Part(name="Measure", value=capitalised(figure.label), choices=choices)
    if request.verb == "why":
        return
    known = {*groups(shop.schema), *(("day", "week", "month", "quarter", "year") if query.span else ())}
    terms = [Term(name=name) for name in FIELDS if name in known - {"date", "email", "review"}]
    labels = [field.label for field in query.fields] if len(query.fields) == len(request.by) else []
    for at in range(max(len(request.by), 1)):
        before, after = request.by[:at], request.by[at + 1 :]
        rest = (
            request.but(by=(*before, *after)) if before or after else request.but(by=(), rank=None, having=())
        )
        choices = [_choice("Nothing", rest)]
        choices += [
            _choice(spoken(t.name), request.but(by=(*before, t, *after)))
            for t in terms
            if t not in request.by
        ]
        value = labels[at] if labels else spoken(str(request.by[at])) if request.by else "Nothing"
        yield Part(name="By", value=capitalised(value), choices=choices)


def _label(request: Request, test: Filter, shop: Shop) -> str:
    """The filter as it was linked, so that the user can see a word that was misread."""
    with suppress(ShopError):
        query = link(request.but(where=(test,), within=(), having=()), shop)
        if conditions := query.sides or query.share or query.conditions or query.having:
            return ", ".join(condition.label for condition in conditions)
    return spoken(str(test))


def _without(tests: tuple[Filter, ...], dropped: Filter) -> tuple[Filter, ...]:
    return tuple(test for test in tests if test != dropped)


def _choice(label: str, request: Request) -> Choice:
    return Choice(label=capitalised(label), message=_message(request))


def _message(request: Request) -> str:
    return f"{AS_WRITTEN}{request}"
