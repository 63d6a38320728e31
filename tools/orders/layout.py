"""Where a shop keeps the parts of an order, and the query that reads each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from data.catalogue.layouts import Layout as Slots
from data.catalogue.layouts import layout_of as slots_of
from data.names import quote, words
from data.schema import Column, Join, Schema, Table
from data.shop import Shop
from tools.orders.ids import orders_of


@dataclass(frozen=True, eq=False)
class Part:
    """A table that holds rows of an order, with the tables that those rows point at."""

    table: Table
    id: Column  # holds the order's id
    paths: dict[str, tuple[Join, ...]]  # the joins that lead to each table
    columns: list[Column]
    slots: Slots

    def joins(self, columns: Iterable[Column]) -> str:
        """The SQL that joins the tables which hold these columns."""
        path = dict.fromkeys(join for column in (*columns, self.id) for join in self.paths[column.table])
        return "".join(
            f" LEFT JOIN {quote(j.one)} ON {quote(j.many)}.{quote(j.many_column)} = "
            f"{quote(j.one)}.{quote(j.one_column)}"
            for j in path
        )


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
        """The number of joins from the order to the column, or None if it cannot be reached."""
        reaching = (part for part in self.parts if column.table in part.paths)
        return min((len(p.paths[column.table]) + (p is not self.head) for p in reaching), default=None)


def layout_of(shop: Shop) -> Layout:
    return _layout(shop, id(shop.schema))  # a layout keeps its schema alive, so the id is not reused


@lru_cache(maxsize=2)
def _layout(shop: Shop, _version: int) -> Layout:
    schema = shop.schema
    orders, roles = orders_of(schema), schema.catalogue.roles
    order_id = schema.tables[orders.table].column(orders.id)
    parts = {t.name: part for t in schema.own_tables.values() if (part := _part(schema, t, order_id))}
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
    held: Column | None = order_id
    if order_id.table not in paths:
        held = _unjoined_id(slots, order_id)
    elif (path := paths[order_id.table]) and path[-1].one_column == order_id.name:
        held = schema.tables[path[-1].many].column(path[-1].many_column)
    tables = [schema.tables[name] for name in paths]
    columns = [c for above in tables for c in (*above.columns, *above.derived) if not c.problem]
    return Part(table, held, paths, columns, slots) if held else None


def _unjoined_id(slots: Slots, order_id: Column) -> Column | None:
    """The order id in a table with no join to the orders, as when the orders file has a row per line."""
    if slots.kind == "other" and slots.get("vendor"):  # a purchase order
        return None
    named = (c for c in slots.slots.get("order", ()) if slots.platform or "order" in words(c.name))
    alike = (c for c in slots.table.columns if c.name == order_id.name and len(words(c.name)) > 1)
    return next(named, None) or next(alike, None)
