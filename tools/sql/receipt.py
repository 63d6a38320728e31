"""Writes the receipt of a compiled query."""

import re
from collections.abc import Iterator

import duckdb
from sqlglot import exp

from data.catalogue.measures import CURRENCY, roles_in
from data.names import quote
from data.schema import Column, Join, Table
from tools.evidence import Receipt
from tools.formats import listed, money
from tools.sql.compiler import Compiled
from tools.sql.execute import Cursor
from tools.sql.period import DateFilter, periods_of
from tools.sql.phrases import condition, describe, phrase
from tools.sql.scope import Context
from tools.sql.sources import Output, conjuncts
from tools.sql.units import measure_unit


def receipt_of(cursor: Cursor, compiled: Compiled) -> Receipt:
    context = compiled.context
    filters: dict[int, list[str]] = {}
    periods: list[DateFilter] = []
    for select in compiled.selects:
        conditions = conjuncts(select.args.get("where"))
        found = periods_of(cursor, conditions, context.schema.today)
        rest = [c for c in conditions if not any(c in period.conditions for period in found)]
        filters[id(select)] = [*map(condition, rest), *map(str, found)]
        periods += found
    *earlier, last = (describe(select, filters[id(select)]) for select in compiled.selects)
    if isinstance(compiled.query, exp.SetOperation):
        word = {"union": "together with", "intersect": "that are also among", "except": "except"}
        computed = f" {word[compiled.query.key]} ".join([*earlier, last])
    else:
        steps = zip(compiled.selects, earlier, strict=False)
        # A SELECT without FROM only names its subqueries, which are worded where they are used.
        untold = [text for select, text in steps if select.args.get("from_") or not select.find(exp.Subquery)]
        computed = last + "".join(f", from ({text})" for text in reversed(untold))
    spans = {(period.first, period.last) for period in periods}
    first_day, last_day = spans.pop() if len(spans) == 1 else (None, None)
    return Receipt(
        computed=computed,
        definitions={name: _explained(field) for name, field in context.fields.items()}
        | {measure.label: measure.about for measure in context.measures.values()},
        filters=[text for texts in filters.values() for text in texts],
        period=(first_day, last_day) if first_day and last_day else None,
        files=list(dict.fromkeys(file for table in _tables_read(context) for file in table.files)),
        notes=list(dict.fromkeys(context.notes)),
    )


def _tables_read(context: Context) -> list[Table]:
    """Also that of the costs, which the lines were given when the shop was loaded."""
    tables, cost = list(context.tables.values()), context.schema.catalogue.roles.get("cost")
    totals = (measure.total.of for measure in context.totals if measure.total)
    if cost and {"line_cost", "profit"} & set(roles_in(*totals)):
        tables.append(context.schema.tables[cost.table])
    return [table for table in tables if table.columns or table.parts]


def _explained(field: Column) -> str:
    return f"{field.about} Formula: {definition(field)}" if field.about else definition(field)


def definition(field: Column) -> str:
    return f"{field.sql}, only where {field.where}" if field.where else field.sql or ""


def titles_of(compiled: Compiled) -> list[str]:
    """What to call each column in a sentence: the name that it was given, or else what it computes."""
    return [
        phrase(output.expression) if output.expression and _is_cryptic(output) else output.name
        for output in compiled.outputs
    ]


def _is_cryptic(output: Output) -> bool:
    if output.expression and output.name == output.expression.meta.get("measure"):
        return True
    return len(output.name) < 3 or (output.column is None and bool(re.search(r"[(+*]| [-/] ", output.name)))


def left_out(cursor: Cursor, compiled: Compiled) -> Iterator[tuple[str, bool]]:
    """What the measures left out, each with whether the answer must say so."""
    context = compiled.context
    for gap in context.gaps:
        query = gap.query.copy()
        if shared := compiled.query.args.get("with_"):
            query.set("with_", shared.copy())
        try:
            rows = cursor.execute(query.sql("duckdb", copy=False)).fetchall()
        except (duckdb.BinderException, duckdb.CatalogException):
            continue  # a subquery that depends on its outer row has no one amount
        is_money, unit = gap.measure.unit == CURRENCY, measure_unit(context.schema, gap.measure)
        amounts = [
            money(float(figure), currency[0] if currency else unit) if is_money else f"{figure:,.0f}"
            for *currency, figure, _ in sorted(rows, key=str)
            if figure
        ]
        if amounts:
            yield gap.measure.about.format(listed(amounts)), gap.warns


def unmatched_rows(cursor: Cursor, compiled: Compiled) -> list[str]:
    """What a JOIN written by hand left out."""
    counts = {join: _count_unmatched(cursor, join) for join in dict.fromkeys(compiled.context.inner_joins)}
    return [
        f"The join leaves out {count:,} of the rows of {join.many}, which have no match in {join.one}."
        for join, count in counts.items()
        if count
    ]


def _count_unmatched(cursor: Cursor, join: Join) -> int:
    return cursor.execute(
        f"SELECT count(*) FROM {quote(join.many)} AS m ANTI JOIN {quote(join.one)} AS o "
        f"ON m.{quote(join.many_column)} = o.{quote(join.one_column)}"
    ).fetchall()[0][0]
