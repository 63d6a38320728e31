"""Reads one whole order, and gives its facts by role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from data.errors import ShopError
from data.names import literal, quote, words
from data.schema import Column
from data.shop import Shop, one_version
from tools.analysis.query import reference
from tools.evidence import Cell, is_number
from tools.formats import figure, fitting, listed, money
from tools.orders.ids import matching_ids, order_ids_in
from tools.orders.layout import Layout, Part, layout_of
from tools.sql.execute import fetch, limited_cursor

MAX_ROWS = 10_000  # of one order in one table
WORDS_OF_ITEMS = 70
Row = dict[Column, Cell]


class Lacking(ShopError):
    """The data does not hold what was asked."""


@dataclass(frozen=True)
class Item:
    name: str
    quantity: float | None
    value: float | None  # after discounts
    row: Row

    def __str__(self) -> str:
        return f"{figure(self.quantity)} x {self.name or 'item'}" if self.quantity else self.name or "an item"


@dataclass(frozen=True)
class Order:
    id: str
    layout: Layout
    rows: dict[Part, list[Row]]

    @property
    def roles(self) -> dict[str, Column]:
        return self.layout.schema.catalogue.roles

    @property
    def today(self) -> date:
        return self.layout.schema.today

    @property
    def head(self) -> Row:
        return self.rows[self.layout.head][0]

    @property
    def line_rows(self) -> list[Row]:
        return self.rows[self.layout.lines] if self.layout.lines else []

    def rows_with(self, column: Column) -> list[Row]:
        """The rows of the column's own table, or else of the first table that points at it."""
        parts = [part for part in self.layout.parts if column.table in part.paths]
        own = [part for part in parts if part.table.name == column.table]
        return self.rows[(own or parts)[0]] if parts else []

    def values(self, of: Column | str | None) -> list[Cell]:
        """The distinct values of a column or a role."""
        column = self.roles.get(of) if isinstance(of, str) else of
        cells = [row.get(column) for row in self.rows_with(column)] if column else []
        return list(dict.fromkeys(cell for cell in cells if cell is not None and cell != ""))

    def cell(self, row: Row, *roles: str) -> Cell:
        """The row's value for the first of the roles that has one."""
        cells = (row.get(self.roles[role]) for role in roles if role in self.roles)
        return next((cell for cell in cells if cell is not None), None)

    def text(self, of: Column | str | None) -> str:
        return next((str(value).removesuffix(".0") for value in self.values(of)), "")

    def day(self, of: Column | str | None) -> date | None:
        """The latest date, since the parcels of one order may leave on several days."""
        days = (str(value)[:10] for value in self.values(of) if re.match(r"\d{4}-\d\d-\d\d", str(value)))
        return max(map(date.fromisoformat, days), default=None)

    def total(self, of: Column | str) -> float | None:
        column = self.roles.get(of) if isinstance(of, str) else of
        numbers = [n for row in self.rows_with(column) if is_number(n := row.get(column))] if column else []
        if not (column and numbers):
            return None
        is_on_head = column.table == self.layout.head.table.name and self.layout.lines is not self.layout.head
        return numbers[0] if column.once_per or is_on_head else round(sum(numbers), 6)

    def money(self, amount: float) -> str:
        code = self.text("currency").upper()
        return money(amount, code if re.fullmatch("[A-Z]{3}", code) else self.layout.schema.currency)

    @cached_property
    def _lines(self) -> list[Item]:
        part = self.layout.lines
        return [self._item(part, row) for row in self.rows[part]] if part else []

    @cached_property
    def items(self) -> list[Item]:
        """What was bought. A till books a refund as more lines, with negative quantities."""
        bought = [item for item in self._lines if (item.quantity or 0) >= 0]
        return bought if bought and self.total("refund") else self._lines

    def _item(self, part: Part, row: Row) -> Item:
        own = part.slots.get("full_name", "product", "description", "sku", "product_id")
        product, variant = self.cell(row, "product"), self.cell(row, "variant")
        name = str(product or (row.get(own) if own else None) or self.cell(row, "sku") or "").strip()
        if product and variant and (kind := re.sub(r":(?=\S)", ": ", str(variant))) not in name:
            name = kind if name in kind else f"{name} ({kind})"
        quantity, value = self.cell(row, "quantity"), self.cell(row, "sales", "gross")
        if (sales := self.roles.get("sales")) and sales.table != part.table.name:
            value = None
        if quantity is None and (counted := part.slots.get("quantity")):
            quantity = row.get(counted)
        return Item(name, quantity if is_number(quantity) else None, value if is_number(value) else None, row)

    @property
    def goods(self) -> float | None:
        if self.items != self._lines:
            return round(sum(item.value or 0 for item in self.items), 6)
        return next((n for role in ("sales", "gross") if (n := self.total(role)) is not None), None)

    @property
    def paid(self) -> float | None:
        """The order's total, with shipping and tax, before any refund."""
        if (stated := self.total("order_total")) is not None or self.goods is None:
            is_net = stated is not None and self.items != self._lines and stated < (self.goods or 0)
            return (stated or 0) + (self.total("refund") or 0) if is_net else stated
        return round(self.goods + (self.total("shipping") or 0) + (self.total("tax") or 0), 6)

    @cached_property
    def statuses(self) -> dict[str, str]:
        """Each status in the shop's words, with what it means."""
        slots = self.layout.head.slots
        columns = [self.roles.get("status"), *slots.slots.get("status", [])[:1], slots.get("fulfillment")]
        found = (str(value) for column in columns for value in self.values(column))
        return {spelled_out(s.removeprefix("wc-")).lower(): slots.meaning("statuses", s) for s in found}

    @cached_property
    def stage(self) -> str:
        """cancelled, unsold, delivered, shipped, part shipped or unshipped. Empty if it is not known."""
        statuses, today = self.statuses, self.today
        shipped, delivered = self.day("shipped_date"), self.day("delivered_date")
        if self.values("cancelled") == [True]:
            return "cancelled"
        if "unsold" in statuses.values():
            return "unsold"
        if (delivered and delivered <= today) or "delivered" in statuses:
            return "delivered"
        waiting = self.values("unfulfilled")
        if waiting[1:] or any(s.startswith("part") and statuses[s] == "unfulfilled" for s in statuses):
            return "part shipped"
        if (shipped and shipped <= today) or "fulfilled" in statuses.values():
            return "shipped"
        # A status such as "processed" may mean either, so it counts only beside an empty shipping date.
        says_so = any(re.match("un|not|pending|await|processing|preparing|on.hold", s) for s in statuses)
        return "unshipped" if waiting == [True] and (says_so or "shipped_date" in self.roles) else ""

    @property
    def has_left(self) -> bool:
        return self.stage in ("shipped", "delivered")

    @property
    def is_void(self) -> bool:
        return self.stage in ("cancelled", "unsold")

    @property
    def returned(self) -> list[Item]:
        """What came back, with the number of units."""
        column = self.roles.get("returned") or self.roles.get("return_reason")
        part = next((part for part in self.layout.parts if column and part.table.name == column.table), None)
        if not (column and part):
            return []
        rows = [row for row in self.rows[part] if row.get(column)]
        units = (n if is_number(n := row[column]) else None for row in rows)
        return [Item(self._item(part, row).name, n, None, row) for row, n in zip(rows, units, strict=True)]

    @property
    def files(self) -> list[str]:
        tables, named = self.layout.schema.own_tables, ("product", "customer", "shipping_method")
        read = [part.table.name for part, rows in self.rows.items() if rows]
        read += [self.roles[role].table for role in named if self.values(role)]
        return list(dict.fromkeys(file for name in read if name in tables for file in tables[name].files))

    @property
    def notes(self) -> list[str]:
        layout, count = self.layout, len(self.rows[self.layout.head])
        unusable = [c.name for part in layout.parts for c in part.table.columns if c.problem]
        notes = [f"Left out, as `storedesk check` explains: {', '.join(unusable)}."] if unusable else []
        notes += dict.fromkeys(gap for part in layout.parts for gap in part.table.gaps)
        for name in layout.schema.unreadable:
            notes.append(f"The table {name} could not be read, so any part of the order in it is missing.")
        if count > 1 and not (layout.lines is layout.head and self.has_products):
            notes.append(f"{layout.head.table.source} has {count} rows with this id; the first is shown.")
        return notes

    @property
    def has_products(self) -> bool:
        return any(item.name for item in self.items)


def in_a_row(texts: Sequence[str]) -> str:
    """A list in words, with semicolons if an entry has a comma of its own."""
    return "; ".join(texts) if any(", " in text for text in texts) else listed(texts)


def shortened(texts: Sequence[str]) -> str:
    shown = fitting(texts, WORDS_OF_ITEMS)
    return in_a_row([*shown, *[f"{len(texts) - len(shown):,} more"] * (len(shown) < len(texts))])


def spelled_out(code: str) -> str:
    """Turns a code such as NOT_AS_DESCRIBED or gift_card into plain words."""
    return code.replace("_", " ").lower() if re.fullmatch("[A-Z_]{5,}|[a-z_]+", code) else code


@one_version()
def look_up_order(shop: Shop, typed_id: str) -> Order | None:
    layout, order_id = layout_of(shop), typed_id
    # Most ids are typed as they are stored, and then one query both finds and reads the order.
    head = _rows(shop, layout.head, typed_id) if re.fullmatch(r"[\w#/-]{1,80}", typed_id) else []
    if not (head and str(head[0].get(layout.head.id)) == typed_id):
        ids = matching_ids(shop, typed_id) or [m.id for m in order_ids_in(shop, typed_id) if m.id]
        if len(ids) > 1:
            raise ShopError(f"{typed_id} could be order {' or '.join(ids[:5])}. Give one whole id.")
        if not ids:
            return None
        order_id, head = ids[0], _rows(shop, layout.head, ids[0])
    others = {part: _rows(shop, part, order_id) for part in layout.parts[1:]}
    return Order(order_id, layout, {layout.head: head, **others})


@one_version()
def listed_elsewhere(shop: Shop, typed_id: str) -> str:
    """A sentence on an order that only a related file lists, as a payments file lists a voided sale."""
    for part in layout_of(shop).related:
        if rows := _rows(shop, part, typed_id.strip()):
            states = [v for c, v in rows[0].items() if v and words(c.name)[-1:] == words("status")]
            marked = f", where it is marked as {str(states[0]).lower()}" if states else ""
            return f"Order {typed_id} is listed only in {part.table.source}{marked}. It has no items."
    return ""


def _rows(shop: Shop, part: Part, order_id: str) -> list[Row]:
    roles = shop.schema.catalogue.roles

    def value(column: Column) -> str:
        # An order has a value even where a Revenue field does not count it as a sale.
        if column.where and column not in (roles.get("sales"), roles.get("quantity")):
            return f"CASE WHEN {column.where} THEN {column.sql} END"
        return column.sql or reference(column)

    held, bare = reference(part.id), order_id.lstrip("#")
    test = f"{held} IN ({literal(order_id)}, {literal(bare)}, {literal('#' + bare)})"
    if part.id.kind != "text":
        test = f"{held} = try_cast({literal(bare)} AS {'BIGINT' if part.id.kind == 'integer' else 'DOUBLE'})"
    elif part.id == roles.get("order"):
        test = f"{held} = {literal(order_id)}"
    table = quote(part.table.name)
    source = f"{table} WHERE {test}"
    if joins := part.joins(part.columns):  # a join shuffles the rows, so they are numbered first
        own = source if part.id.table == part.table.name else table
        numbered = f"SELECT *, row_number() OVER () AS __place FROM {own}"
        source = f"({numbered}) AS {table}{joins} WHERE {test} ORDER BY __place"
    with limited_cursor(shop) as cursor:
        rows, count = fetch(cursor, f"SELECT {', '.join(map(value, part.columns))} FROM {source}", MAX_ROWS)
    if count > MAX_ROWS:
        raise ShopError(f"Order {order_id} has over {MAX_ROWS:,} rows in {part.table.source}. Query them.")
    return [dict(zip(part.columns, row, strict=True)) for row in rows]
