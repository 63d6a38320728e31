"""Where a shop keeps the parts of an order, and the query that reads each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from data.catalogue.layouts import Layout as Slots
from data.catalogue.layouts import layout_of as slots_of
from data.names import quote, words
from data.schema import Column, Join, Schema, Table
from data.shop import Shop
from tools.analysis.query import reference
from tools.orders.ids import orders_of


@dataclass(frozen=True)
class Part:
    """A table that holds rows of an order, with the tables that those rows point at."""

    table: Table
    id: Column  # holds the order's id
    paths: dict[str, tuple[Join, ...]]
    columns: list[Column]
    slots: Slots

    def value(self, column: Column) -> str:
        if column.where:
            return f"CASE WHEN {column.where} THEN {column.sql} END"
        return column.sql or reference(column)

    def source(self, columns: Iterable[Column]) -> str:
        """The table, joined to those that hold the columns."""
        path = dict.fromkeys(join for column in (*columns, self.id) for join in self.paths[column.table])
        joins = (
            f"LEFT JOIN {quote(j.one)} ON {quote(j.many)}.{quote(j.many_column)} = "
            f"{quote(j.one)}.{quote(j.one_column)}"
            for j in path
        )
        return " ".join([quote(self.table.name), *joins])


@dataclass(frozen=True)
class Layout:
    schema: Schema
    head: Part
    lines: Part | None  # the head itself, where one file holds orders and lines
    related: list[Part]  # returns, payments, parcels

    @property
    def parts(self) -> list[Part]:
        own = [self.lines] if self.lines and self.lines is not self.head else []
        return [self.head, *own, *self.related]

    def distance(self, column: Column) -> int | None:
        """In joins from the order. None where no row of the column's table belongs to one order."""
        steps = (
            len(part.paths[column.table]) + (part is not self.head)
            for part in self.parts
            if column.table in part.paths
        )
        return min(steps, default=None)


def layout_of(shop: Shop) -> Layout:
    return _layout(shop, id(shop.schema))  # a layout keeps its schema alive, so the id is not reused


@lru_cache(maxsize=2)
def _layout(shop: Shop, _version: int) -> Layout:
    schema = shop.schema
    orders, roles = orders_of(schema), schema.catalogue.roles
    order_id = schema.tables[orders.table].column(orders.id)
    parts = {
        name: part for name, table in schema.own_tables.items() if (part := _part(schema, table, order_id))
    }
    head = parts.pop(orders.table)
    holders = [roles[role].table for role in ("quantity", "sales") if role in roles]
    holders += [name for name, export in schema.catalogue.exports.items() if export.kind == "lines"]
    sold = roles.get("product") or roles.get("quantity")
    has_lines = (sold and sold.table in head.paths) or head.table.key != orders.id
    own = next((parts.pop(name) for name in holders if name in parts), None)
    is_flat = has_lines and (own is None or (bool(holders) and holders[0] == orders.table and bool(sold)))
    others = [*parts.values(), *([own] if own and is_flat else [])]
    return Layout(schema, head, head if is_flat else own, others)


def _part(schema: Schema, table: Table, order_id: Column) -> Part | None:
    paths: dict[str, tuple[Join, ...]] = {table.name: ()}
    for name in (pending := [table.name]):
        for join in schema.joins:
            if join.many == name and join.one not in paths:
                paths[join.one] = (*paths[name], join)
                pending.append(join.one)
    slots = slots_of(table)
    if path := paths.get(order_id.table):
        last = path[-1]
        held = (
            schema.tables[last.many].column(last.many_column)
            if last.one_column == order_id.name
            else order_id
        )
    elif found := order_id if path == () else _unjoined_id(slots, order_id):
        held = found
    else:
        return None
    tables = [schema.tables[name] for name in paths]
    columns = [c for above in tables for c in (*above.columns, *above.derived) if not c.problem]
    return Part(table, held, paths, columns, slots)


def _unjoined_id(slots: Slots, order_id: Column) -> Column | None:
    """No join can point at a file that repeats each order on its lines, yet its returns name their order."""
    if slots.kind == "other" and slots.get("vendor"):  # what the shop bought
        return None
    named = (c for c in slots.slots.get("order", ()) if slots.platform or "order" in words(c.name))
    alike = (c for c in slots.table.columns if c.name == order_id.name and len(words(c.name)) > 1)
    return next(named, None) or next(alike, None)
