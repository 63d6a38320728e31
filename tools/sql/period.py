"""Finds the days that a query's conditions cover, by trying the conditions on a calendar."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import duckdb
from sqlglot import exp

from tools.sql.comparisons import adapt
from tools.sql.execute import Cursor
from tools.sql.sources import column_of, is_query, ref_of, refs_in

_FIRST, _LAST = "1900-01-01", "2099-12-31"


@dataclass(frozen=True)
class DateFilter:
    column: str
    first: str | None  # None: open at this end
    last: str | None
    conditions: tuple[exp.Expr, ...]

    def __str__(self) -> str:
        if self.first and self.last:
            return f"{self.column} is " + (
                f"on {self.first}" if self.first == self.last else f"from {self.first} to {self.last}"
            )
        return f"{self.column} is " + (
            f"on or after {self.first}" if self.first else f"on or before {self.last}"
        )


def periods_of(cursor: Cursor, conditions: Sequence[exp.Expr], today: date) -> list[DateFilter]:
    by_column: dict[tuple[str, str], list[exp.Expr]] = {}
    for condition in conditions:
        refs = refs_in(condition)
        names = {(ref.source.alias, ref.output.title or ref.output.name) for ref in refs}
        column = refs[0].output.column if len(names) == 1 else None
        if column and column.kind in ("date", "timestamp") and not any(map(is_query, condition.walk())):
            by_column.setdefault(names.pop(), []).append(condition)
    found = (_period(cursor, name, group, today) for (_, name), group in by_column.items())
    return [period for period in found if period]


def _period(cursor: Cursor, name: str, conditions: list[exp.Expr], today: date) -> DateFilter | None:
    test = exp.paren(exp.and_(*conditions))
    adapt(test, today)

    def at(moment: str) -> str:
        def swap(node: exp.Expr) -> exp.Expr:
            column = column_of(node) if ref_of(node) else None
            return exp.Var(this=moment if column.kind == "timestamp" else "day::DATE") if column else node

        return test.transform(swap).sql("duckdb")

    start, end = at("day"), at("(day + INTERVAL '86399 seconds')")
    try:
        first, last, unbroken = cursor.execute(
            f"SELECT min(day)::DATE::TEXT, max(day)::DATE::TEXT,"
            f" count(*) FILTER ({start} AND {end}) = date_diff('day', min(day), max(day)) + 1"
            f" FROM generate_series(TIMESTAMP '{_FIRST}', TIMESTAMP '{_LAST}', INTERVAL 1 DAY) AS days(day)"
            f" WHERE {start} OR {end}"
        ).fetchall()[0]
    except (duckdb.ProgrammingError, duckdb.DataError):
        return None  # the conditions are then worded one by one
    if not unbroken or (first, last) == (_FIRST, _LAST):
        return None
    return DateFilter(
        name, None if first == _FIRST else first, None if last == _LAST else last, tuple(conditions)
    )
