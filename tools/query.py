"""The analyst's tool: one SELECT, or confined pandas code, and its result as evidence."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from data.schema import Column, Schema
from data.shop import Shop
from tools.analysis.query import Condition, Field, Figure, Query, Ranking
from tools.analysis.replies import MAX_WORDS, MOST_ROWS, describe, reply
from tools.confined import pandas_available, run_pandas
from tools.evidence import Evidence, Subject
from tools.formats import UNKNOWN, VERBATIM, count_words, spaced
from tools.result import Heading, Order, Result, clause_evidence
from tools.sql import run
from tools.sql.behind import rows_behind
from tools.sql.errors import QueryError
from tools.sql.execute import MAX_SECONDS

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

__all__ = [
    "QueryError",
    "Result",
    "analyst_tool",
    "evidence_of",
    "nothing_matches",
    "pandas_available",
    "rows_behind",
    "run_pandas",
    "run_query",
]

MOST_FILTER_WORDS = 40
_ABOUT_SQL = (
    "Computes over the shop's tables, and only reads. `sql` is one DuckDB SELECT over the tables by name "
    "or over `shop`, which stands for all of them joined. For sales, orders, units, refunds, margin, "
    "customers and stock, use the measures, which leave out cancelled orders: "
    "`SELECT by.product, measure.sales FROM shop WHERE by.date >= '2026-01-01'`."
)
_ABOUT_CODE = (
    " For what SQL cannot say, give `code` instead: Python that sees `pd` and each table as a DataFrame "
    "by name, and sets `result`."
)


def run_query(shop: Shop, sql: str, max_rows: int = run.MAX_ROWS, seconds: float = MAX_SECONDS) -> Result:
    result = run.run_query(shop, sql, max_rows, seconds)
    result.receipt.computed = describe(_as_query(result)[0])
    return result


def analyst_tool(shop: Shop) -> "BaseTool":
    from langchain_core.tools import StructuredTool

    def found(compute: Callable[[Shop, str], Result], text: str) -> list[Evidence]:
        try:
            return evidence_of(shop, compute(shop, text))
        except QueryError as error:  # a model reads the message, so it must quote no cell
            raise QueryError(error.without_cells) from None

    def by_sql(sql: str) -> list[Evidence]:
        return found(run_query, sql)

    def by_sql_or_code(sql: str = "", code: str = "") -> list[Evidence]:
        if sql and code:
            raise QueryError("Give either `sql` or `code`, not both.")
        return found(run_pandas, code) if code else by_sql(sql)

    if pandas_available():
        return StructuredTool.from_function(
            by_sql_or_code, name="query", description=_ABOUT_SQL + _ABOUT_CODE
        )
    return StructuredTool.from_function(by_sql, name="query", description=_ABOUT_SQL)


def evidence_of(shop: Shop, result: Result) -> list[Evidence]:
    """The result in words, then the clauses that its fields implement. Nothing, if it holds no value."""
    if all(value is None for row in result.rows for value in row):
        return []
    query, places = _as_query(result)
    rows = [[row[place] for place in places] for row in result.rows[:MOST_ROWS]]
    text = reply(query, rows, result.total_rows, None, MAX_WORDS - count_words(*result.warnings))
    evidence = result.evidence("\n".join([text, *result.warnings]), subjects=_subjects(shop.schema, result))
    return [evidence, *clause_evidence(result.fields)]


def nothing_matches(shop: Shop, sql: str) -> str:
    """Says what was looked for, so that a misread question or a period without data shows."""
    return f"No rows match. I looked for: {run_query(shop, sql).receipt.computed}."


def _as_query(result: Result) -> tuple[Query, list[int]]:
    """A typed query with the result's labels, to word it by, and where each of its columns is."""
    headings, order, keys = result.headings, result.order, _naming_columns(result)
    fields = {at: _field(headings[at]) for at in keys}
    figures = {
        at: Figure(("",), *_label_and_unit(each)) for at, each in enumerate(headings) if at not in keys
    }
    scope, ranking = " and ".join(result.receipt.filters), None
    if result.is_nested or count_words(scope) > MOST_FILTER_WORDS:
        scope = "as computed by the receipt's query"
    elif scope:
        scope = f"where {scope}"
    by = next((figure for figure in figures.values() if figure.label == order.title), None)
    if order.limit and by and fields:
        ranking = Ranking(by, "top" if order.descending else "bottom", order.limit, order.skip)
    else:
        scope = spaced(scope, _kept_rows(order))
    query = Query((*figures.values(),), (*fields.values(),), (Condition("", scope),), ranking=ranking)
    return query, [*fields, *figures]


def _kept_rows(order: Order) -> str:
    end, count = "highest" if order.descending else "lowest", str(order.limit) * (order.limit > 1)
    kept = spaced("for the", count, end, order.title) if order.title else f"limited to {order.limit}"
    return spaced(kept * bool(order.limit), f"after the first {order.skip}" * bool(order.skip))


def _naming_columns(result: Result) -> list[int]:
    """The columns that say what a row is about. The others are given with their labels."""
    is_grouped = any(heading.figure for heading in result.headings)
    if result.total_rows <= 1 and not is_grouped:
        return []
    keys = []
    for at, heading in enumerate(result.headings):
        is_a_name = heading.verbatim or any(isinstance(row[at], str) for row in result.rows[:MOST_ROWS])
        is_a_label = heading.column and heading.column.role == "label"
        if not heading.figure and (is_a_label or (is_a_name and (is_grouped or at == 0))):
            keys.append(at)
    return keys or [0] * (result.total_rows > 1)


def _field(heading: Heading) -> Field:
    """A date stays as the query gave it, with its time of day."""
    label, unit = _label_and_unit(heading)
    is_a_date = heading.column and heading.column.kind in ("date", "timestamp")
    return Field("", label, column=None if is_a_date else heading.column, unit=unit)


def _label_and_unit(heading: Heading) -> tuple[str, str]:
    return heading.title.strip() or "value", heading.unit or (VERBATIM if heading.verbatim else UNKNOWN)


def _subjects(schema: Schema, result: Result) -> list[Subject]:
    """What a later "that" may mean: the things in the first row, and those that the filters name."""
    pairs = zip(result.headings, result.rows[0], strict=True)
    first = {heading.column: str(value) for heading, value in pairs if heading.column and value is not None}
    if result.total_rows > 1 and not result.order.title:
        first = {}  # no row of an unsorted list stands out
    subjects: dict[tuple[Column, str], Subject] = {}
    for column, value in [*first.items(), *result.matched]:
        table = schema.tables.get(column.table)
        if table and (column.role in ("id", "label", "category") or (column, value) in result.matched):
            names = [v for c, v in first.items() if c.table == table.name and c.name in table.label]
            named = column in first and column.role == "id" and column.name == table.key
            label = " ".join(names) if named else ""
            subjects.setdefault(
                (column, value), Subject(table=table.name, column=column.name, value=value, label=label)
            )
    return list(subjects.values())
