"""Finds which columns point at which tables. A name proposes a join, and the values confirm it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations

import duckdb

from data.catalogue.layouts import Layout, layout_of
from data.errors import ShopError
from data.names import Vocabulary, quote, resolve, words
from data.profile import names_table
from data.schema import Column, Join, Table
from data.vocabulary import PERSON, STAFF, id_stem

MIN_MATCHED = 0.5  # of rows; exports of different periods leave orphans
_SYNONYMS = (STAFF, *map(Vocabulary, ("@carrier via", "@customer user member", "product article sku")))
_SHARED = {
    ("orders", ""): ("order",),
    ("customers",): ("customer_id", "email", "customer", "description"),
    ("products", "inventory"): ("sku", "product_id", "product", "description"),
}


def infer_joins(db: duckdb.DuckDBPyConnection, tables: Mapping[str, Table]) -> list[Join]:
    """Each column's best target. The tables must be queryable by name."""
    joins: list[Join] = []

    def adopted(join: Join, needed: float) -> bool:
        if fits := join.many not in reachable(joins, join.one) and _matched(db, join) >= needed:
            joins.append(join)
        return fits

    for column in (column for table in tables.values() for column in table.columns):
        for _, needed, join in sorted(_candidates(column, tables), key=lambda found: found[:2]):
            if adopted(join, needed):
                break
    # Only where names gave the column no join, and the two tables none.
    for many, one in permutations(map(layout_of, tables.values()), 2):
        for join in _implied(many, one):
            own = [j for j in joins if j.many == join.many]
            if not any(j.one == join.one or j.many_column == join.many_column for j in own):
                adopted(join, MIN_MATCHED)
    kinds = {name: layout_of(table).kind for name, table in tables.items()}
    return _one_key_each(db, [join for join in joins if not _skips_the_lines(join, joins, kinds)])


def _one_key_each(db: duckdb.DuckDBPyConnection, joins: list[Join]) -> list[Join]:
    """A SKU and an ASIN lead to the same row, so the one that finds more rows serves for both."""

    def merit(join: Join) -> tuple[float, bool]:
        return _matched(db, join), "sku" in words(join.one_column)

    def is_best(join: Join) -> bool:
        alike = [other for other in joins if (other.many, other.one) == (join.many, join.one)]
        return (
            len({other.one_column for other in alike}) == 1
            or join.one_column == max(alike, key=merit).one_column
        )

    return list(filter(is_best, joins))


def _skips_the_lines(join: Join, joins: Sequence[Join], kinds: Mapping[str, str]) -> bool:
    """An order's own SKU column names a product only where it has one line. Its lines always do."""
    lines = (name for name, kind in kinds.items() if kind in ("lines", "orders") and name != join.many)
    targets = ({other.one for other in joins if other.many == name} for name in lines)
    is_goods = kinds[join.one] in ("products", "inventory")
    return (
        is_goods and kinds[join.many] == "orders" and any({join.many, join.one} <= each for each in targets)
    )


def _candidates(column: Column, tables: Mapping[str, Table]) -> Iterator[tuple[int, float, Join]]:
    """Possible joins, each with its rank (lowest first) and the share of rows that must match."""
    many = tables[column.table]
    stem = id_stem(column.name)
    is_own_key = column.name == many.key and (not stem or names_table(stem, many.name))
    if column.kind not in ("text", "integer") or not column.distinct or column.role in ("flag", "prose"):
        return
    if is_own_key and stem:
        return
    for one in tables.values():
        for target in one.columns if one is not many else ():
            if not _is_unique(target, one):
                continue
            join = Join(many.name, column.name, one.name, target.name)
            same_name = words(column.name) == words(target.name)
            is_key = target.name == one.key
            if is_own_key:  # a bare `sku` may be shared by two tables; a bare `id` never is
                if same_name and words(column.name) != ("id",) and is_key and _is_extension(many, one):
                    yield 4, 0.9, join
            elif names_table(stem, one.name) and target.role == "id" and (is_key or same_name):
                yield 0 if same_name else 1, MIN_MATCHED if column.role == "id" else 0.9, join
            elif same_name and target.role == "id" and words(column.name) != ("id",):
                if column.name != many.key or _is_extension(many, one):
                    yield 2 if is_key else 3, MIN_MATCHED if is_key else 0.9, join
            elif is_key and column.role == "id" and _describes(stem, one.name):
                yield 5, 0.98, join
            elif column.kind == "text" and _is_natural_reference(column, stem, target, one):
                yield 6, 0.9, join
            elif same_name and _heads_a_list(target, one) and not _has_no_repeats(column, many):
                yield 7, 0.98, join


def _heads_a_list(column: Column, table: Table) -> bool:
    """A code with no word such as id in its name: the Rep of a list of reps."""
    return column is table.columns[0] and column.kind == "text" and column.role != "label"


def _implied(many: Layout, one: Layout) -> Iterator[Join]:
    """Columns that hold the same thing under different names: Cust and Account No, or two emails."""
    for kinds, slots in _SHARED.items():
        targets = [c for slot in slots for c in one.slots.get(slot, ()) if _is_unique(c, one.table)]
        if one.kind in kinds and (many.kind not in kinds or slots == ("order",)):
            for column in (c for slot in slots for c in many.slots.get(slot, ()) if slot != "description"):
                if not (_has_no_repeats(column, many.table) and many.kind in kinds and many.kind != "lines"):
                    for target in targets:
                        yield Join(column.table, column.name, target.table, target.name)


def _is_unique(column: Column, table: Table) -> bool:
    return column.kind in ("text", "integer") and column.distinct > 0 and _has_no_repeats(column, table)


def _has_no_repeats(column: Column, table: Table) -> bool:
    return column.distinct == table.rows - column.nulls


def _is_extension(table: Table, other: Table) -> bool:
    """Of two tables with the same key, the one that adds to the other: stock to products."""
    return (bool(table.label), table.rows, table.name) < (bool(other.label), other.rows, other.name)


def _describes(stem: tuple[str, ...], table: str) -> bool:
    """`billing_customer_id` for customers, or `SupportRepId` for employees."""
    if not stem or "parent" in stem:
        return False
    return names_table(stem[-1:], table) or any(
        kind.ends(stem[-1]) and kind.ends(table) for kind in _SYNONYMS
    )


def _is_natural_reference(column: Column, stem: tuple[str, ...], target: Column, one: Table) -> bool:
    """A row named by its email, its name or a code: `orders.email`, `sales.product`, `lines.item_sku`."""
    last = words(column.name)[-1:]
    if last == words(target.name)[-1:] and (
        last == ("sku",) or (last == ("email",) and PERSON.ends(one.name))
    ):
        return not PERSON.ends(column.table)
    return one.label == (target.name,) and names_table(stem, one.name)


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


def _matched(db: duckdb.DuckDBPyConnection, join: Join) -> float:
    orphans, total = count_orphans(db, join, limit=200_000)
    return 1 - orphans / total if total else 0.0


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
    if many.name == tables[many.table].key and not _has_no_repeats(one, tables[one.table]):
        many, one = one, many  # it was written one = many
    return Join(many.table, many.name, one.table, one.name)


def is_many_to_one(join: Join, tables: Mapping[str, Table]) -> bool:
    return _has_no_repeats(tables[join.one].column(join.one_column), tables[join.one])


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
