"""The filters and the period that a report's sections share. A scope is a Request with only those."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from data.catalogue.measures import measures
from data.shop import Shop
from tools.analysis.period import ONE_DAY, Period
from tools.analysis.query import Query
from tools.analysis.remarks import left_out
from tools.formats import day
from workers.link.errors import Unlinked
from workers.link.link import link
from workers.link.periods import RELATIVE, Calendar
from workers.link.references import refers_back
from workers.requests.names import MONTHS
from workers.requests.request import Filter, Request, Term, parts_of

EVERYTHING = Request(verb="scope")
UNSCOPED = ("docs", "web")


def shared_by(steps: Sequence[Request]) -> Request:
    """A filter must be in every step that could take it. The period is the commonest, of two or more."""
    steps = [step for step in steps if step.verb not in UNSCOPED and not refers_back(step)]
    first = steps[0].where if steps else ()
    where = tuple(test for test in first if _names_values(test) and all(test in s.where for s in steps))
    periods = Counter(step.period for step in steps if step.period).most_common(2)
    period = periods[0][0] if periods and (len(periods) == 1 or periods[0][1] > periods[1][1]) else ""
    versus = next((step.versus for step in steps if step.verb == "overview" and step.period == period), "")
    return EVERYTHING.but(where=where, period=period, versus=versus)


def without(step: Request, scope: Request) -> Request:
    step = step.but(where=tuple(test for test in step.where if test not in scope.where))
    if step.period != scope.period:
        return step
    return step.but(period="", versus="" if step.versus == scope.versus else step.versus)


def within(step: Request, scope: Request, shop: Shop) -> Request:
    """What the step itself names comes first: a section on Audio, in a report on Wearables, is on Audio."""
    if step.verb in UNSCOPED:
        return step
    if not refers_back(step):
        clause = "within" if step.verb == "share" else "where"
        kept = _apart_from((*step.where, *step.within), scope.where, shop)
        step = step.but(**{clause: (*kept, *getattr(step, clause))})
    if step.period or not is_dated(step, shop):
        return step
    compares = step.verb in ("overview", "why", "advise") or (step.verb == "show" and not step.by)
    return step.but(period=scope.period, versus=step.versus or (scope.versus if compares else ""))


def narrowed(scope: Request, change: Request, shop: Shop) -> Request:
    """A change that names nothing takes the filters off."""
    if not (change.where or change.period):
        return scope.but(where=())
    scope = scope.but(where=(*_apart_from(change.where, scope.where, shop), *change.where))
    return scope.but(period=change.period, versus=change.versus) if change.period else scope


def fixed(scope: Request, shop: Shop) -> Request:
    """With days in place of "last week", so that a section added next month has the same ones."""
    query = link(scope, shop)
    period, span = query.period, query.span
    if not (period and span):
        return scope
    is_beyond = period.start > span.end or (period.days <= 7 and period.end > span.end)
    if is_beyond and scope.period.startswith(
        ("last ", "yesterday")
    ):  # the export ends before that period does
        after = span.end if scope.period[5:6].isdigit() else span.end + ONE_DAY
        period = Calendar(after, span.end).period(scope.period)
    named = query.versus if scope.versus not in RELATIVE else None
    return scope.but(period=spelled(period), versus=spelled(named) if named else scope.versus)


def spelled(period: Period) -> str:
    start, end = (f"{when.day} {MONTHS[when.month - 1]} {when.year}" for when in (period.start, period.end))
    if period.is_open:
        return f"until {end}" if period.start == Period().start else f"since {start}"
    return f"{start} to {end}"


def linked(step: Request, shop: Shop) -> Query | None:
    with suppress(Unlinked):  # the step's own task will say why
        return link(step, shop)
    return None


def about(scope: Request | None, shop: Shop) -> str:
    """The line under the title. With no scope, a model wrote the queries, and may count sales otherwise."""
    query, schema = linked(scope or EVERYTHING, shop) or Query(), shop.schema
    against = f", against {query.versus.name}" if query.versus else ""
    span, unsold = query.span, left_out(schema)
    said = [
        f"{schema.name}." * (schema.name != shop.folder.name),
        f"Figures {query.scope}{against}.".replace("Figures in ", "Figures for ") if query.scope else "",
        f"The data runs from {day(span.start)} to {day(span.end)}." if span else "",
        f"In sales, {unsold[:1].lower()}{unsold[1:]}" if unsold and scope else "",
    ]
    return " ".join(filter(None, said))


def _names_values(test: Filter) -> bool:
    """Whether the filter names values. A threshold or a state belongs to one section, not to the scope."""
    if test.op in ("not", "or"):
        return all(map(_names_values, test.filters))
    return test.op == "is" or (test.op == "=" and test.value is not None)


def _apart_from(own: Sequence[Filter], others: Sequence[Filter], shop: Shop) -> list[Filter]:
    """The other filters, less those on a column in which the own ones pick values."""

    def columns(test: Filter) -> set[object]:
        query = linked(EVERYTHING.but(where=(test,)), shop) or Query()
        return {condition.column for condition in query.conditions if condition.column}

    taken = {column for test in own if test.op != "not" for column in columns(test)} if others else set()
    return [test for test in others if test not in own and not (taken and columns(test) & taken)]


def is_dated(step: Request, shop: Shop) -> bool:
    """Whether a period applies to the step. None does to stock, prices, or lists of products or customers."""
    if step.verb not in ("show", "list", "share"):
        return step.verb != "restock"
    names = {part.name for part in parts_of(step) if isinstance(part, Term)}
    if names & {"unfulfilled", "unfulfilled_orders", "lapsed", "lapsed_customers"}:
        return False
    known = measures(shop.schema)
    dated = [known[name].dated for name in names if name in known]
    return any(dated) if dated else step.verb != "list" or bool(names & {"order", "review"})
