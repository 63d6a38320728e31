"""Runs a typed query, and gives its worded result as evidence."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from data.catalogue.measures import measures
from data.errors import ShopError
from data.money import mixed_currency
from data.schema import Column, Schema
from data.shop import Shop
from tools.analysis.builder import columns_of, sql_of
from tools.analysis.labels import in_askers_words, spelled_out, with_short_names
from tools.analysis.period import Period
from tools.analysis.query import Condition, Field, Figure, Query, reference
from tools.analysis.remarks import remarks
from tools.analysis.replies import MAX_WORDS, MOST_ROWS, describe, reply
from tools.evidence import MAX_SUBJECTS, Cell, Evidence, Subject
from tools.formats import count_words, day, lowered
from tools.result import Result, clause_evidence
from tools.sql.run import run_query

_COUNTED = ("orders", "customers", "reviews", "sold", "returned")
_STATES = ("unfulfilled_orders", "lapsed_customers", "lifetime_value", "days_of_stock", "sell_through")
_LABELS = {"lifetime value": "average lifetime value of a customer"}


class NoData(ShopError):
    """The shop's data holds nothing that answers. The message says what it does hold."""


def measure_figure(schema: Schema, name: str) -> Figure:
    measure = measures(schema)[name]
    counts = not measure.unit and measure.label.split()[-1] in _COUNTED
    sql = f"measure.{name}" if name.isidentifier() else f'measure."{name}"'
    label = _LABELS.get(measure.label) or measure.label.replace("days to", "average time to")
    dated = measure.dated and name not in _STATES
    return Figure((sql,), label, measure.unit, measure=name, table=measure.table, counts=counts, dated=dated)


def run(shop: Shop, query: Query) -> tuple[Query, Result]:
    """The query as it ran, which is by currency where money is in several, and its result."""
    schema = shop.schema
    tables = [each.table for each in query.figures if each.unit == "currency" and each.table]
    column = next(filter(None, (mixed_currency(schema, table) for table in tables)), None)
    parts: list[Field | Condition] = [*query.fields, *query.conditions]
    if column and column not in [part.column for part in parts]:
        currency = Field(reference(column), "currency", "currency", column, column.table)
        ranking = query.ranking and replace(query.ranking, each=True)
        query = replace(query, fields=(currency, *query.fields), ranking=ranking)
    return query, run_query(shop, sql_of(query))


def answer_query(shop: Shop, query: Query, question: str = "") -> list[Evidence]:
    """Where the question may also mean a comparison with the year before, that is given as well."""
    found = _answer(shop, query, question)
    if other := query.a_year_apart(query.period):
        with suppress(NoData):
            again = _answer(shop, other, question, earlier_answer=found[0].text)[0]
            again.text = f"If you meant a year before: {lowered(again.text)}"
            found.insert(1, again)
    return found


def _with_orders(shop: Shop, query: Query) -> Query:
    """Adds the orders and their dates, for a customer who bought just one product."""
    roles = shop.schema.catalogue.roles
    order, placed = roles.get("order"), roles.get("order_date")
    if not (order and placed):
        return query
    fields = (
        Field("by.order", "order", "order", order, order.table),
        Field(reference(placed), "date", "date", placed, placed.table),
    )
    return replace(query, fields=(*query.fields, *fields))


def _answer(shop: Shop, query: Query, question: str, earlier_answer: str = "") -> list[Evidence]:
    """Notes that the earlier answer holds are left out."""
    query, result = run(shop, _comparable(query, shop.schema.today))
    if query.buyer and len(query.fields) == result.total_rows == 1:
        query, result = run(shop, _with_orders(shop, query))
    figures = [cell for row in result.rows for cell in row[len(query.fields) :]]
    if not any(figures) and not (query.subject and result.rows and not query.period):
        refuse_outside(query.period, query.span)  # zero is an answer only where there is data
        if figures and all(cell is None for cell in figures):
            raise NoData(f"The data has nothing to work out the {lowered(describe(query))} from.")
    kept = (
        c for c in query.conditions if c.column and c.column == mixed_currency(shop.schema, c.column.table)
    )
    currency = next((condition.name for condition in kept), shop.schema.currency)
    query = replace(query, figures=tuple(figure.priced_in(currency) for figure in query.figures))
    notes = [note for note in remarks(shop, query, result) if note not in earlier_answer]
    room = MAX_WORDS - count_words(*notes)
    text = reply(query, _spelled(shop, query, result), result.total_rows, currency, room)
    text = ("\n" if "\n" in text else " ").join(filter(None, [text, " ".join(notes)]))
    text = with_short_names(shop, text) if query.figures or query.buyer else text
    evidence = result.evidence(in_askers_words(text, question), describe(query), _subjects(query, result))
    evidence.units, evidence.sparse = _units(query, result), _is_sparse(shop.schema, query)
    return [evidence, *clause_evidence(result.fields)]


def _units(query: Query, result: Result) -> list[str]:
    """A figure's change and its whole have its unit, and its share is a percentage."""
    units = [heading.unit for heading in result.headings[: len(query.fields)]]
    for figure in query.figures:
        unit = result.headings[len(units)].unit or "%" * (figure.unit == "%")
        units += ["%" if title.startswith("share of ") else unit for title, _ in columns_of(query, figure)]
    return units


def _comparable(query: Query, today: date) -> Query:
    """Drops a comparison with a period that has no data, and cuts one that runs up to today."""
    if not (query.versus and query.span):
        return query
    refuse_outside(query.period, query.span)
    if query.versus.within(query.span):
        now, before, end = query.period, query.versus, query.span.end
        if now and end < now.end == today and abs(now.days - before.days) <= 1 and not now.months:
            now = Period(now.start, end)  # so far, which is as far as the data goes
            return replace(
                query, period=now, versus=Period(before.start, before.start + timedelta(now.days - 1))
            )
        return query
    if query.ranking:
        refuse_outside(query.versus, query.span)
    lack = f"The data has nothing {query.versus.phrase} to compare that with: it runs {_days_of(query.span)}."
    return replace(query, versus=None, notes=(lack, *query.notes))


def _spelled(shop: Shop, query: Query, result: Result) -> list[list[Cell]]:
    rows = [list(row) for row in result.rows[:MOST_ROWS]]
    for place, field in enumerate(query.fields):
        names = spelled_out(shop, field.column, (row[place] for row in rows))
        for row in rows:
            row[place] = names.get(row[place], row[place])
    return rows


def _is_sparse(schema: Schema, query: Query) -> bool:
    """Whether a group with no row in the result is zero."""
    totals = [(f"measure.{name}",) for name, measure in measures(schema).items() if measure.additive]
    adds_up = all(f.aggregates in totals and f.formula == "{0}" and not f.over for f in query.figures)
    return adds_up and not (query.having or query.ranking)


def _days_of(span: Period) -> str:
    return f"from {day(span.start)} to {day(span.end)}"


def refuse_outside(period: Period | None, span: Period | None) -> None:
    if period and span and not period.within(span):
        raise NoData(f"The data runs {_days_of(span)}, so it has nothing {period.phrase}.")


def subjects_of(column: Column, kind: str, values: Iterable[object]) -> list[Subject]:
    names = list(dict.fromkeys(str(value) for value in values if value is not None))
    subject = partial(Subject, table=column.table, column=column.name, field=kind, among=len(names))
    return [subject(value=name) for name in names[:MAX_SUBJECTS]]


def _subjects(query: Query, result: Result) -> list[Subject]:
    """What a later "that" may mean: the rows' own things first, then what the filters named."""
    subjects = []
    for place, field in enumerate(query.fields):
        if (column := field.column) and not field.grain and column.role not in ("measure", "date", "prose"):
            subjects += subjects_of(column, field.name, (row[place] for row in result.rows))
    return subjects + [subject for condition in query.conditions for subject in condition.subjects]
