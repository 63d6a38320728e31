"""An order under its files' own column names, for JSON and for columns that have no role."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from data.money import is_money
from data.names import CASE_CHANGE, Vocabulary, words
from data.schema import Column, Table
from data.vocabulary import PERSON
from tools.evidence import Cell, is_number
from tools.formats import day, figure, percent, show
from tools.orders.layout import Part
from tools.orders.record import Order, Row, spelled_out

PROMISED = Vocabulary("required promised due expected estimated deadline", "예정")
_MONEY_ROLES = "sales gross shipping tax fee refund order_total price cost profit"


def label(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", CASE_CHANGE.sub(" ", name).strip("_ "))).lower()


def worded(order: Order, column: Column, value: Cell) -> str:
    if column.kind in ("date", "timestamp") and value:
        return day(str(value))
    if is_number(value) and column.role == "measure":
        if is_money(column) or column in map(order.roles.get, _MONEY_ROLES.split()):
            return order.money(value)
        return percent(value) if column.percent else figure(value)
    if isinstance(value, str) and column.role == "category" and "_" in value:
        return spelled_out(value)
    return show(value, verbatim=True).removeprefix("'")  # Shopify keeps a postcode's zeros with this mark


def pairs(order: Order, row: Row, columns: Iterable[Column]) -> list[str]:
    return [f"{label(c.name)} {worded(order, c, row[c])}" for c in columns if row.get(c) not in (None, "")]


def stored(table: Table) -> list[Column]:
    """The usable columns, without fields that only exist to count ids."""
    return [c for c in table.columns if not c.problem and not (c.sql and c.role == "id")]


def order_columns(order: Order) -> list[Column]:
    return [column for part in order.layout.parts for column in stored(part.table)]


def own_columns(order: Order) -> list[Column]:
    """The columns that describe the whole order, and not one of its lines."""
    head = order.layout.head
    columns = [c for c in stored(head.table) if c not in (head.id, order.roles.get("product"))]
    if order.layout.lines is not head or head.table.key == head.id.name:
        return columns

    def may_be_shared(c: Column) -> bool:
        return c.role in ("date", "category", "flag") or c.personal or PERSON.within(c.name)

    return [c for c in columns if c.once_per or (may_be_shared(c) and not order.values(c)[1:])]


def names(order: Order) -> dict[str, str]:
    """The name of each thing that the order points at, such as its customer or its shipper."""
    head, found = order.layout.head, {}
    for name, path in head.paths.items():
        table = order.layout.schema.tables[name]
        labels = [table.column(part) for part in table.label if len(path) == 1 and table.columns]
        if order.roles.get("product") not in labels and (text := " ".join(map(order.text, labels)).strip()):
            found[" ".join(words(table.title))] = text
    return found


def day_gaps(order: Order) -> list[tuple[Column, str, Column]]:
    """Each stored date against the one in the column before it, and against the order's date."""
    placed = order.roles.get("order_date")
    days = {c: when for c in own_columns(order) if c.role == "date" and not c.sql and (when := order.day(c))}
    others = [column for column in days if column != placed]
    compared = [(a, b) if PROMISED.within(b.name) else (b, a) for a, b in pairwise(others)]
    compared += [(column, placed) for column in others if placed and placed in days]

    def gap(length: int) -> str:
        side = "after" if length > 0 else "before"
        return f"{figure(abs(length), 'days')} {side}" if length else "the same day as"

    return [(a, gap((days[a] - days[b]).days), b) for a, b in compared]


def line_columns(order: Order) -> list[Column]:
    lines, product = order.layout.lines, order.roles.get("product")
    if not lines:
        return stored(order.layout.head.table)
    is_apart = product and product.table != lines.table.name and product.table in lines.paths
    return [*([product] if product and is_apart else []), *stored(lines.table)]


def as_json(order: Order) -> dict[str, Any]:
    def records(rows: list[Row], columns: list[Column]) -> list[dict[str, Cell]]:
        return [{column.name: row[column] for column in columns} for row in rows]

    layout, own, sales = order.layout, own_columns(order), order.roles.get("sales")
    stated = None if sales and sales.sql else order.total("order_total")
    source = order.roles["order_total"] if stated is not None else sales
    related = [part for part in layout.related if order.rows[part]]
    totals = {
        "line_count": len(order.line_rows) if layout.lines else None,
        "total_units": order.total("quantity"),
        "total": order.goods if stated is None else stated,
    }
    return {
        "found": True,
        "id": order.id,
        "order": records([order.head], own)[0],
        "names": names(order),
        **{key: value for key, value in totals.items() if value is not None},
        "total_is": source and (source.about if source.derived else source.name),
        "lines": records(order.line_rows, line_columns(order)),
        "related": {p.table.name: records(order.rows[p], stored(p.table)) for p in related},
        "day_gaps": [f"{a.name} is {gap} {b.name}" for a, gap, b in day_gaps(order)],
        "clauses": {c.name: {"source": c.clause.source, "text": c.clause.text} for c in own if c.clause},
        "files": order.files,
        "notes": order.notes,
    }


def rows_of(order: Order, part: Part) -> list[str]:
    columns = [c for c in stored(part.table) if c != part.id and not c.personal]
    return [", ".join(pairs(order, row, columns)) for row in order.rows[part]]
