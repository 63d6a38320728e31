"""Finds which columns point at which tables. A name proposes a join, and the values confirm it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

import duckdb

from data.catalogue.layouts import Layout, layout_of
from data.joins import count_orphans, names_table, reachable
from data.names import Vocabulary, words
from data.schema import Column, Join, Table
from data.vocabulary import PERSON, STAFF, id_stem

MIN_MATCHED = 0.5  # the share of rows that must match; exports of different periods leave orphans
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
    # Columns that mean the same are joined only if names gave neither them nor their tables a join.
    layouts = {name: layout_of(table) for name, table in tables.items()}
    for many, one in permutations(layouts.values(), 2):
        for join in _implied(many, one):
            own = [j for j in joins if j.many == join.many]
            if not any(j.one == join.one or j.many_column == join.many_column for j in own):
                adopted(join, MIN_MATCHED)
    kinds = {name: layout.kind for name, layout in layouts.items()}
    return _one_key_each(db, [join for join in joins if not _skips_the_lines(join, joins, kinds)])


def _one_key_each(db: duckdb.DuckDBPyConnection, joins: list[Join]) -> list[Join]:
    """Where two keys such as a SKU and an ASIN lead to one table, keeps the one that finds more rows."""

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
    """Whether this joins orders straight to products, when their lines also point at both."""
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
            elif same_name and _heads_a_list(target, one) and not many.has_no_repeats(column):
                yield 7, 0.98, join


def _heads_a_list(column: Column, table: Table) -> bool:
    """Whether this is a table's first column and a code, like Rep in a list of reps."""
    return column is table.columns[0] and column.kind == "text" and column.role != "label"


def _implied(many: Layout, one: Layout) -> Iterator[Join]:
    """Joins between columns that hold the same thing under different names, such as Cust and Account No."""
    for kinds, slots in _SHARED.items():
        targets = [c for c in one.all(*slots) if _is_unique(c, one.table)]
        if one.kind in kinds and (many.kind not in kinds or slots == ("order",)):
            for column in many.all(*(slot for slot in slots if slot != "description")):
                if not (many.table.has_no_repeats(column) and many.kind in kinds and many.kind != "lines"):
                    for target in targets:
                        yield Join(column.table, column.name, target.table, target.name)


def _is_unique(column: Column, table: Table) -> bool:
    return column.kind in ("text", "integer") and column.distinct > 0 and table.has_no_repeats(column)


def _is_extension(table: Table, other: Table) -> bool:
    """Whether `table` adds to `other`, which has the same key, as stock does to products."""
    return (bool(table.label), table.rows, table.name) < (bool(other.label), other.rows, other.name)


def _describes(stem: tuple[str, ...], table: str) -> bool:
    """Whether an id's last word names the table: `billing_customer_id`, or `SupportRepId` for employees."""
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


def _matched(db: duckdb.DuckDBPyConnection, join: Join) -> float:
    orphans, total = count_orphans(db, join, limit=200_000)
    return 1 - orphans / total if total else 0.0
