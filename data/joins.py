"""Follows and checks the joins between tables, and reads those of shop.toml."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import duckdb

from data.errors import ShopError
from data.names import quote, resolve, words
from data.schema import Join, Table


def names_table(stem: tuple[str, ...], table: str) -> bool:
    """Whether an id's stem is the table's subject: ("order",) for `orders` or `shop_orders_2024`."""
    subject = [
        word for word in words(table) if not re.fullmatch(r"\d+|export|data|dataset|list|table|all", word)
    ]
    return bool(stem) and "".join(stem) in ("".join(subject[start:]) for start in range(len(subject)))


def reached_from(joins: Sequence[Join], start: str) -> list[str]:
    """The table itself, and every table of which each of its rows has at most one row, nearest first."""
    reached = [start]
    for table in reached:
        reached += dict.fromkeys(j.one for j in joins if j.many == table and j.one not in reached)
    return reached


def reachable(joins: Sequence[Join], start: str) -> set[str]:
    return set(reached_from(joins, start))


def count_orphans(db: duckdb.DuckDBPyConnection, join: Join, limit: int | None = None) -> tuple[int, int]:
    """How many rows point at nothing, and how many point at all."""
    reference = quote(join.many_column)
    rows = f"SELECT {reference}::VARCHAR AS value FROM {quote(join.many)} WHERE {reference} IS NOT NULL"
    targets = f"SELECT {quote(join.one_column)}::VARCHAR FROM {quote(join.one)}"
    ((orphans, total),) = db.execute(
        f"SELECT count(*) FILTER ((value IN ({targets})) IS NOT TRUE), count(*) "
        f"FROM ({rows} {f'LIMIT {limit}' if limit else ''})"
    ).fetchall()
    return orphans, total


def parse_join(text: str, tables: Mapping[str, Table], unreadable: Mapping[str, str]) -> Join | None:
    """A join from shop.toml, or None if one of its tables did not load."""
    sides = [re.fullmatch(r'\s*"?([^."]+)"?\."?(.+?)"?\s*', side) for side in text.split("=")]
    if len(sides) != 2 or not all(sides):
        raise ShopError(f'shop.toml: joins: write "{text}" as "many_table.column = one_table.column".')
    columns = []
    for side in filter(None, sides):
        name = resolve(side[1], [*tables, *unreadable], "table", "joins")
        if name in unreadable:
            return None
        names = [column.name for column in tables[name].columns]
        columns.append(tables[name].column(resolve(side[2], names, f"{name} column", "joins")))
    many, one = columns
    if many.table == one.table:
        raise ShopError(
            f'shop.toml: joins: "{text}" joins a table to itself. Write such a join in the query.'
        )
    if many.name == tables[many.table].key and not tables[one.table].has_no_repeats(one):
        many, one = one, many  # it was written one = many
    return Join(many.table, many.name, one.table, one.name)


def is_many_to_one(join: Join, tables: Mapping[str, Table]) -> bool:
    return tables[join.one].has_no_repeats(tables[join.one].column(join.one_column))


def with_references(tables: Mapping[str, Table], joins: list[Join]) -> dict[str, Table]:
    """The tables as their joins show them: a reference is an id, and is text if its other side is."""
    columns = {(column.table, column.name): column for table in tables.values() for column in table.columns}
    for join in joins * 2:  # twice, since a key made text makes its earlier references text too
        sides = (join.many, join.many_column), (join.one, join.one_column)
        mixed = {columns[side].kind for side in sides} == {"text", "integer"}
        for side in sides:
            column = columns[side]
            role = "id" if column.role == "measure" else column.role
            columns[side] = replace(column, role=role, kind="text" if mixed else column.kind)
    return {
        name: replace(table, columns=tuple(columns[name, column.name] for column in table.columns))
        for name, table in tables.items()
    }
