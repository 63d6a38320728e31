"""Finds the days that a query's conditions cover, by trying the conditions on a calendar."""

from collections.abc import Sequence
from datetime import date

import duckdb
from sqlglot import exp

from tools.sql.comparisons import adapt
from tools.sql.execute import Cursor
from tools.sql.phrases import phrase
from tools.sql.sources import column_of, is_query, ref_of, refs_in

FIRST, LAST = "1900-01-01", "2099-12-31"
Days = tuple[str, str]  # the first and the last; an open end is FIRST or LAST


def filters_of(cursor: Cursor, conditions: Sequence[exp.Expr], today: date) -> dict[str, Days | None]:
    """Each condition in words. Those on one date are said as one, with its days, if these are unbroken."""
    by_date: dict[tuple[str, str], list[exp.Expr]] = {}
    filters: dict[str, Days | None] = {}
    for condition in conditions:
        refs = refs_in(condition)
        names = {(ref.source.alias, ref.output.title or ref.output.name) for ref in refs}
        column = refs[0].output.column if len(names) == 1 else None
        if column and column.kind in ("date", "timestamp") and not any(map(is_query, condition.walk())):
            by_date.setdefault(names.pop(), []).append(condition)
        else:
            filters[phrase(condition)] = None
    for (_, name), own in by_date.items():
        if not (days := _days(cursor, own, today)):
            filters |= dict.fromkeys(map(phrase, own))
            continue
        first, last = days
        said = f"from {first} to {last}" if first != last else f"on {first}"
        said = f"on or before {last}" if first == FIRST else f"on or after {first}" if last == LAST else said
        filters[f"{name} is {said}"] = days
    return filters


def _days(cursor: Cursor, conditions: list[exp.Expr], today: date) -> Days | None:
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
            f" FROM generate_series(TIMESTAMP '{FIRST}', TIMESTAMP '{LAST}', INTERVAL 1 DAY) AS days(day)"
            f" WHERE {start} OR {end}"
        ).fetchall()[0]
    except (duckdb.ProgrammingError, duckdb.DataError):
        return None
    return (first, last) if unbroken and (first, last) != (FIRST, LAST) else None
