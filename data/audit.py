"""Looks for what, in a shop's tables, would make an answer wrong."""

from collections.abc import Iterator

import duckdb

from data.joins import count_orphans, is_many_to_one, parse_join
from data.money import mixed_currency
from data.names import quote
from data.profile import names_table
from data.reading.parts import lookalikes
from data.schema import Column, Schema, Table
from data.shop import Shop
from data.vocabulary import id_stem


def table_warnings(shop: Shop) -> list[str]:
    schema = shop.schema
    warnings = [f"Table {name} did not load. {reason}" for name, reason in schema.unreadable.items()]
    warnings += [f"{c.table}.{c.name} cannot be used: {c.problem}" for c in schema.columns if c.problem]
    warnings += [gap for table in schema.tables.values() for gap in table.gaps]
    warnings += [column.gap for column in schema.columns if column.gap]
    loaded = {column.name for column in schema.columns if column.sql}
    warnings += [
        f"Field {name} needs a table that did not load." for name in shop.config.fields if name not in loaded
    ]
    if not schema.tables and not schema.unreadable:
        warnings.append("The folder has no tables. Add CSV, TSV, xlsx, Parquet or JSON Lines files.")
    with shop.cursor() as db:
        for table in schema.own_tables.values():
            warnings += _duplicates(db, schema, table)
        warnings += _orphans(db, schema)
    warnings += [*_unusable_joins(shop), *_split_tables(schema)]
    return [*warnings, *_orders_without_id(schema), *_mixed_currencies(shop)]


def _duplicates(db: duckdb.DuckDBPyConnection, schema: Schema, table: Table) -> Iterator[str]:
    name, columns = quote(table.name), ", ".join(quote(c.name) for c in table.columns if not c.sql)
    ((copies,),) = db.execute(
        f"SELECT {table.rows} - count(*) FROM (SELECT DISTINCT {columns} FROM {name})"
    ).fetchall()
    if copies:
        counted = "each counted as a line" if any(c.once_per for c in table.columns) else "each counted"
        yield f"{table.name} has {copies:,} exact duplicate row(s), {counted}. Remove any doubles."
    for column in table.columns:
        if _should_be_unique(schema, table, column):
            repeated = db.execute(
                f"SELECT {quote(column.name)}, count(*) OVER () FROM {name} "
                f"WHERE {quote(column.name)} IS NOT NULL GROUP BY 1 HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
            ).fetchall()
            for example, count in repeated:
                yield (
                    f"{table.name}.{column.name} has {count:,} duplicate id(s), such as {example}. "
                    "No table is joined to it until each id has one row."
                )


def _should_be_unique(schema: Schema, table: Table, column: Column) -> bool:
    if column.role != "id" or column.sql or column.once_per or column.name == table.key:
        return False
    roles, export = schema.catalogue.roles, schema.catalogue.exports.get(table.name)
    if export and export.platform and export.kind in ("orders", "lines", "payments"):
        return False
    has_lines = any(roles[role].table == table.name for role in ("quantity", "refund") if role in roles)
    if has_lines and column == roles.get("order"):
        return False
    return column.name.lower() == "id" or names_table(id_stem(column.name), table.name)


def _orphans(db: duckdb.DuckDBPyConnection, schema: Schema) -> Iterator[str]:
    for join in schema.own_joins:
        orphans, total = count_orphans(db, join)
        if orphans:
            yield (
                f"{orphans:,} of {total:,} rows of {join.many} are orphans: their {join.many_column} is not "
                f"in {join.one}. They count, with its columns empty. Export both for the same period."
            )


def _unusable_joins(shop: Shop) -> Iterator[str]:
    schema = shop.schema
    for text in shop.config.joins:
        join = parse_join(text, schema.tables, schema.unreadable)
        if join and not is_many_to_one(join, schema.tables):
            yield (
                f'The join "{text}" is not used: {join.one}.{join.one_column} has duplicate values, '
                "so rows would count twice. Remove the duplicates, or join to a column that is unique."
            )


def _split_tables(schema: Schema) -> Iterator[str]:
    groups = (
        sorted(t.name for t in (table, *lookalikes(schema, table))) for table in schema.own_tables.values()
    )
    for names in dict.fromkeys(" and ".join(group) for group in groups if group[1:]):
        yield (
            f"{names} look alike, but are separate tables. Parts of one export are read as one if their "
            "names differ only by a number or a date, and any ids that they share are the same records."
        )


def _orders_without_id(schema: Schema) -> Iterator[str]:
    if (orders := schema.orders) and (missing := schema.tables[orders.table].column(orders.id).nulls):
        yield f"{missing:,} row(s) of {orders.table} have no {orders.id}, so belong to no order. Fill it in."


def _mixed_currencies(shop: Shop) -> Iterator[str]:
    schema = shop.schema
    for column in filter(None, dict.fromkeys(mixed_currency(schema, table) for table in schema.own_tables)):
        yield (
            f"{column.table}.{column.name} has mixed currencies ({', '.join(shop.values(column, 5))}). "
            "Sums are given for each. For one figure, define a field that converts."
        )
