"""Runs a query, and gives its result as evidence."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from data.catalogue.measures import measures
from data.errors import ShopError
from data.money import mixed_currency
from data.schema import Schema
from data.shop import Shop
from tools.analysis.builder import sql_of
from tools.analysis.period import Period
from tools.analysis.query import NOT_CANCELLED, Field, Figure, Query, reference
from tools.analysis.replies import MAX_WORDS, describe, reply
from tools.evidence import MAX_EVIDENCE_ROWS, MAX_SUBJECTS, Evidence, Subject, is_number
from tools.formats import count_words, day, figure, money, percent
from tools.query import clause_evidence, personal_values
from tools.result import Result
from tools.sql.run import run_query

QUIET_DAYS = 3  # a period that the data stops short of by no more than this is taken as complete
_OF_SALES = ("sales", "gross_sales", "net_sales", "orders", "units", "average_order_value", "profit", "tax")


class NoData(ShopError):
    """The shop's data holds nothing that answers. The message says what it does hold."""


def measure_figure(schema: Schema, name: str) -> Figure:
    measure = measures(schema)[name]
    counts = not measure.unit and measure.label.split()[-1] in _COUNTED
    sql = f"measure.{name}" if name.isidentifier() else f'measure."{name}"'
    label = measure.label.replace("days to", "average time to")  # its unit follows the figure
    return Figure((sql,), label, measure.unit, measure=name, table=measure.table, counts=counts)


_COUNTED = ("orders", "customers", "reviews", "sold", "returned")


def run(shop: Shop, query: Query) -> tuple[Query, Result]:
    """The query as it ran, which is by currency where money is in several, and its result."""
    schema = shop.schema
    tables = [each.table for each in query.figures if each.unit == "currency" and each.table]
    column = next(filter(None, (mixed_currency(schema, table) for table in tables)), None)
    if column and column not in [part.column for part in query.parts]:
        currency = Field(reference(column), "currency", "currency", column, column.table)
        ranking = query.ranking and replace(query.ranking, each=True)
        query = replace(query, fields=(currency, *query.fields), ranking=ranking)
    return query, run_query(shop, sql_of(query))


def answer_query(shop: Shop, query: Query) -> list[Evidence]:
    query, result = run(shop, query)
    figures = [cell for row in result.rows for cell in row[len(query.fields) :]]
    if not any(figures) and not (query.subject and result.rows and not query.period):
        _refuse_gaps(query, bool(figures) and all(cell is None for cell in figures))
    notes = [*query.notes, *_remarks(shop, query, result), *map(_without_advice, result.warnings)]
    room = MAX_WORDS - count_words(*notes)
    text = reply(query, result.rows, result.total_rows, _currency(shop.schema, query), room)
    subjects = _subjects(query, result)
    evidence = Evidence(
        kind="rows",
        source=", ".join(result.receipt.files) or "calculation",
        text=("\n" if "\n" in text else " ").join(filter(None, [text, " ".join(dict.fromkeys(notes))])),
        columns=result.columns,
        units=[heading.unit for heading in result.headings],
        rows=result.rows[:MAX_EVIDENCE_ROWS],
        total_rows=result.total_rows,
        sparse=_is_sparse(shop.schema, query),
        sql=result.sql,
        receipt=result.receipt.model_copy(update={"computed": describe(query)}),
        subjects=subjects,
        personal=list(dict.fromkeys([*personal_values(result), *_names_of_people(query, result, subjects)])),
    )
    return [evidence, *clause_evidence(result.fields)]


def _without_advice(warning: str) -> str:
    """What it says to write instead is for those who wrote the SQL."""
    return re.sub(r"[.;] [^.;]*`.*", ".", warning)


def _is_sparse(schema: Schema, query: Query) -> bool:
    totals = [(f"measure.{name}",) for name, measure in measures(schema).items() if measure.additive]
    adds_up = all(f.aggregates in totals and f.formula == "{0}" and not f.over for f in query.figures)
    return adds_up and not (query.having or query.ranking)


def _currency(schema: Schema, query: Query) -> str | None:
    kept = [
        c.name for c in query.conditions if c.column and c.column == mixed_currency(schema, c.column.table)
    ]
    return kept[0] if kept else schema.currency


def _refuse_gaps(query: Query, all_empty: bool) -> None:
    """Zero is an answer only where there is data to be zero."""
    span = query.span
    if query.period and span and not query.period.within(span):
        covered = f"The data runs from {day(span.start)} to {day(span.end)}"
        raise NoData(f"{covered}, so it has nothing {query.period.phrase}.")
    if all_empty:
        raise NoData(
            f"The data has nothing to work out the {describe(query)[:1].lower()}{describe(query)[1:]} from."
        )


def _remarks(shop: Shop, query: Query, result: Result) -> Iterator[str]:
    schema, names = shop.schema, [figure.measure for figure in query.figures]
    if len(names) == 1 and not (query.fields or query.versus or query.sides or query.share):
        if query.span and not query.period and names[0] in _OF_SALES and not query.conditions:
            yield f"That is all the data, {query.span.phrase}."
        if names == ["sales"] and query.figures[0] == measure_figure(schema, "sales"):
            yield from _refunds(shop, query)
            yield from _all_that_was_paid(shop, query)
        elif names == ["margin"] and not query.period:
            yield from _listed_margin(shop, query)
    if schema.catalogue.left_out and set(names) & set(_OF_SALES) and not query.reads_status:
        is_money = any(figure.unit == "currency" for figure in query.figures)
        yield from (
            s for s in re.split(r"(?<=\.) ", schema.catalogue.left_out) if is_money or "left out" in s
        )
    if NOT_CANCELLED in query.conditions:
        yield _with_cancelled(shop, query, result)
    if set(names) & set(_OF_SALES):
        yield from schema.catalogue.notes
    yield from dict.fromkeys(
        filter(None, (_incomplete(p, query.span, schema.today) for p in _periods(query, result)))
    )


def _with_cancelled(shop: Shop, query: Query, result: Result) -> str:
    """Whoever sums a column may check it against the whole column."""
    said = "Cancelled orders are left out"
    if len(result.columns) > 1:
        return f"{said}."
    whole = replace(query, conditions=tuple(test for test in query.conditions if test != NOT_CANCELLED))
    [[total]] = run_query(shop, sql_of(whole)).rows
    amount = figure(total, query.figures[0].unit, _currency(shop.schema, query))
    return f"{said}." if [[total]] == result.rows else f"{said}; with them, it is {amount}."


def _beside(shop: Shop, query: Query, *names: str) -> list[float] | None:
    """Other measures of the same rows, if the shop has them."""
    try:
        figures = tuple(measure_figure(shop.schema, name) for name in names)
        row = run_query(shop, sql_of(replace(query, figures=figures))).rows[0]
    except ShopError:
        return None
    numbers = [float(cell) for cell in row if is_number(cell)]
    return numbers if len(numbers) == len(names) else None


def _refunds(shop: Shop, query: Query) -> Iterator[str]:
    sales, net = _beside(shop, query, "sales", "net_sales") or (0, 0)
    if round(sales - net, 2):
        currency = _currency(shop.schema, query)
        yield f"After refunds of {money(sales - net, currency)}, that is {money(net, currency)}."


def _all_that_was_paid(shop: Shop, query: Query) -> Iterator[str]:
    """A customer's spending, and the total column of a lone sheet, hold more than the goods."""
    schema, total = shop.schema, shop.schema.catalogue.roles.get("order_total")
    is_a_sheet = total and len(schema.own_tables) == 1 and not schema.catalogue.exports[total.table].platform
    kinds = {subject.field for test in query.conditions for subject in test.subjects}
    if total and not total.derived and (is_a_sheet or kinds == {"customer"}):
        sales, paid = _beside(shop, query, "sales", "order_total") or (0, 0)
        if round(paid - sales, 2) > 0 and not kinds & {"product", "category", "vendor", "variant", "sku"}:
            yield f"With tax and other charges, the orders came to {money(paid, _currency(schema, query))}."


def _listed_margin(shop: Shop, query: Query) -> Iterator[str]:
    """A margin is after discounts. Of one product, people also mean that of its price."""
    products = [s for condition in query.conditions for s in condition.subjects if s.field == "product"]
    price, cost = (len(products) == 1 and _beside(shop, query, "price", "cost")) or (0, 0)
    if price:
        prices = (money(amount, shop.schema.currency) for amount in (price, cost))
        yield "At its price of {} and cost of {}, it is {}.".format(*prices, percent(1 - cost / price))


def _periods(query: Query, result: Result) -> Iterator[Period]:
    """Those that the answer gives a figure for."""
    yield from filter(None, [query.period, query.versus])
    for place, field in enumerate(query.fields):
        if field.grain not in ("", "day") and query.figures and field.name != "cohort":
            starts = sorted(str(row[place])[:10] for row in result.rows if row[place])
            yield from (
                Period.around(date.fromisoformat(start), field.grain) for start in starts[:1] + starts[-1:]
            )


def _incomplete(period: Period, span: Period | None, today: date) -> str:
    if not span or period.is_open:
        return ""
    if not period.within(span):
        return f"The data has nothing {period.phrase}."
    if period.end > span.end and (period.end >= today or (period.end - span.end).days > QUIET_DAYS):
        return f"{period.name} is incomplete: the data ends on {day(span.end)}."
    if (span.start - period.start).days > QUIET_DAYS * 3:
        return f"{period.name} is incomplete: the data starts on {day(span.start)}."
    return ""


def _subjects(query: Query, result: Result) -> list[Subject]:
    """What a later "that" may mean: the rows' own things first, then what the filters named."""
    subjects = []
    for place, field in enumerate(query.fields):
        if (column := field.column) and not field.grain and column.role not in ("measure", "date", "prose"):
            values = list(dict.fromkeys(str(row[place]) for row in result.rows if row[place] is not None))
            subjects += [
                Subject(
                    table=column.table, column=column.name, value=value, field=field.name, among=len(values)
                )
                for value in values[:MAX_SUBJECTS]
            ]
    return subjects + [subject for condition in query.conditions for subject in condition.subjects]


def _names_of_people(query: Query, result: Result, subjects: list[Subject]) -> Iterator[str]:
    for place, field in enumerate(query.fields):
        if field.name in ("customer", "email") or (field.column and field.column.personal):
            yield from (str(row[place]) for row in result.rows[:MAX_EVIDENCE_ROWS] if row[place] is not None)
    for subject in subjects:
        if subject.field in ("customer", "email"):
            yield from filter(None, [subject.value, subject.label])
