"""The analyst's tool: one SELECT, or confined pandas code, and its result as evidence."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from data.schema import Column, Schema
from data.shop import Shop
from tools.confined import pandas_available, run_pandas
from tools.evidence import MAX_EVIDENCE_ROWS, Evidence, Subject
from tools.result import Result
from tools.sql.behind import rows_behind
from tools.sql.errors import QueryError
from tools.sql.run import run_query
from tools.wording import word_result

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

__all__ = [
    "QueryError",
    "Result",
    "analyst_tool",
    "clause_evidence",
    "evidence_of",
    "nothing_matches",
    "pandas_available",
    "personal_values",
    "rows_behind",
    "run_pandas",
    "run_query",
]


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


def analyst_tool(shop: Shop) -> "BaseTool":
    from langchain_core.tools import StructuredTool

    def found(run: Callable[[Shop, str], Result], text: str) -> list[Evidence]:
        try:
            return evidence_of(shop, run(shop, text))
        except QueryError as error:  # a model will read it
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
    rows = result.rows[:MAX_EVIDENCE_ROWS]
    evidence = Evidence(
        kind="rows",
        source=", ".join(result.receipt.files) or "calculation",
        text=word_result(result),
        columns=result.columns,
        units=[heading.unit for heading in result.headings],
        rows=rows,
        total_rows=result.total_rows,
        sql=result.sql,
        code=result.code,
        receipt=result.receipt,
        subjects=_subjects(shop.schema, result),
        personal=personal_values(result),
    )
    return [evidence, *clause_evidence(result.fields)]


def nothing_matches(shop: Shop, sql: str) -> str:
    """Says what was looked for, so that a misread question or a period without data shows."""
    return f"No rows match. I looked for: {run_query(shop, sql).receipt.computed}."


def clause_evidence(fields: list[Column]) -> list[Evidence]:
    clauses = dict.fromkeys(field.clause for field in fields if field.clause)
    return [Evidence(kind="passage", source=clause.source, text=clause.text) for clause in clauses]


def _subjects(schema: Schema, result: Result) -> list[Subject]:
    pairs = zip(result.headings, result.rows[0], strict=True)
    first = {heading.column: str(value) for heading, value in pairs if heading.column and value is not None}
    if result.total_rows > 1 and not re.search(r"(?i)\border\s+by\b", result.sql):
        first = {}  # the first row of a plain list is no more "that one" than the others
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


def personal_values(result: Result) -> list[str]:
    private = [i for i, heading in enumerate(result.headings) if any(c.personal for c in heading.reads)]
    values = [
        str(value)
        for row in result.rows[:MAX_EVIDENCE_ROWS]
        for index in private
        if (value := row[index]) is not None and (isinstance(value, str) or result.headings[index].column)
    ]
    return list(dict.fromkeys([*values, *(value for column, value in result.matched if column.personal)]))
