"""Looks for what, in a shop's tables, would make an answer wrong."""

from collections.abc import Iterator

import duckdb

from data.joins import count_orphans, is_many_to_one, names_table, parse_join
from data.money import mixed_currency
from data.names import quote
from data.reading.parts import lookalikes
from data.schema import Column, Schema, Table
from data.shop import Shop
from data.store import scalar
from data.vocabulary import id_stem


def table_warnings(shop: Shop) -> list[str]:
    schema = shop.schema
    warnings = [f"A file did not load. {reason}" for reason in schema.unreadable.values()]
    warnings += [f"{_named(schema, c)} cannot be used: {c.problem}" for c in schema.columns if c.problem]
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


def _named(schema: Schema, column: Column) -> str:
    return f"{column.name} in {schema.tables[column.table].source}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _duplicates(db: duckdb.DuckDBPyConnection, schema: Schema, table: Table) -> Iterator[str]:
    name, columns = quote(table.name), ", ".join(quote(c.name) for c in table.columns if not c.sql)
    copies = table.rows - scalar(db, f"SELECT count(*) FROM (SELECT DISTINCT {columns} FROM {name})")
    if copies and not any("repeated row" in gap for gap in table.gaps):
        how = "each counted as a line" if any(c.once_per for c in table.columns) else "each counted"
        yield f"{table.source} has {_counted(copies, 'exact duplicate row')}, {how}. Remove any doubles."
    for column in table.columns:
        if _should_be_unique(schema, table, column):
            repeated = db.execute(
                f"SELECT {quote(column.name)}, count(*) OVER () FROM {name} "
                f"WHERE {quote(column.name)} IS NOT NULL GROUP BY 1 HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
            ).fetchall()
            for example, count in repeated:
                yield (
                    f"{_named(schema, column)} has {_counted(count, 'duplicate id')}, such as {example}. "
                    "No other file is linked to it until each id has one row."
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
            many, one = (schema.tables[name].source for name in (join.many, join.one))
            yield (
                f"For {orphans:,} of {total:,} rows of {many}, the {join.many_column} is not in {one}. "
                "They count, with that file's columns empty. Export both for the same period."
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
        rows = f"{_counted(missing, 'row')} of {schema.tables[orders.table].source}"
        yield f"{orders.id} is empty on {rows}. Such a row belongs to no order, so fill it in."


def _mixed_currencies(shop: Shop) -> Iterator[str]:
    schema = shop.schema
    for column in filter(None, dict.fromkeys(mixed_currency(schema, table) for table in schema.own_tables)):
        yield (
            f"{_named(schema, column)} has mixed currencies ({', '.join(shop.values(column, 5))}). "
            "Sums are given for each. For one figure, define a field in shop.toml that converts."
        )
