"""Writes the receipt of a compiled query."""

from collections.abc import Iterator

import duckdb

from data.catalogue.measures import CURRENCY, roles_in
from data.names import quote
from data.schema import Column, Table
from tools.evidence import Receipt
from tools.formats import listed, money
from tools.sql.compiler import Compiled
from tools.sql.execute import Cursor
from tools.sql.headings import measure_unit
from tools.sql.period import FIRST, LAST, Days, filters_of
from tools.sql.scope import Context
from tools.sql.sources import conditions_of


def receipt_of(cursor: Cursor, compiled: Compiled) -> Receipt:
    context = compiled.context
    filters: dict[str, Days | None] = {}
    for select in compiled.selects:
        if "reads_tables" in select.meta:  # the other SELECTs only sort and trim what these give
            filters |= filters_of(cursor, conditions_of(select), context.schema.today)
    period, *others = set(filter(None, filters.values())) or [(FIRST, LAST)]
    return Receipt(
        definitions={name: _explained(field) for name, field in context.fields.items()}
        | {measure.label: measure.about for measure in context.measures.values()},
        filters=list(filters),
        period=None if others or {FIRST, LAST} & {*period} else period,
        files=list(dict.fromkeys(file for table in _tables_read(context) for file in table.files)),
        notes=list(dict.fromkeys(context.notes)),
    )


def _tables_read(context: Context) -> list[Table]:
    """The query's tables, and the table of costs, which were copied to the lines at loading."""
    tables, cost = list(context.tables.values()), context.schema.catalogue.roles.get("cost")
    totals = (measure.total.of for measure in context.totals if measure.total)
    if cost and {"line_cost", "profit"} & set(roles_in(*totals)):
        tables.append(context.schema.tables[cost.table])
    return [table for table in tables if table.columns or table.parts]


def _explained(field: Column) -> str:
    return f"{field.about} Formula: {definition(field)}" if field.about else definition(field)


def definition(field: Column) -> str:
    return f"{field.sql}, only where {field.where}" if field.where else field.sql or ""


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


def unmatched_rows(cursor: Cursor, compiled: Compiled) -> Iterator[str]:
    """Says how many rows each JOIN written by hand left out."""
    for join in dict.fromkeys(compiled.context.inner_joins):
        [(count,)] = cursor.execute(
            f"SELECT count(*) FROM {quote(join.many)} AS m ANTI JOIN {quote(join.one)} AS o "
            f"ON m.{quote(join.many_column)} = o.{quote(join.one_column)}"
        ).fetchall()
        lacking = f"{count:,} of the rows of {join.many}, which have no match in {join.one}"
        if count:
            yield f"The join leaves out {lacking}."
