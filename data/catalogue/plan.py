"""Decides what each table is, and plans every role as SQL. A plan is JSON, so that it can be kept."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import duckdb

from data.catalogue.customers import read_customers
from data.catalogue.draft import Draft, ref
from data.catalogue.layouts import Layout, layout_of, names, platforms
from data.catalogue.products import read_products, read_reviews, read_stock
from data.catalogue.refunds import read_fees, read_refunds, read_returns
from data.catalogue.sales import Sales
from data.catalogue.statuses import AMOUNTS, read_statuses
from data.names import words
from data.schema import Column, Schema
from data.vocabulary import CURRENCY_CODE

_PLACES = ("country", "region", "city")
_DETAILS = (
    "shipped_date",
    "delivered_date",
    "currency",
    "payment_method",
    "shipping_method",
    "discount_code",
)
_PRICES = ("unit_price", "price")
_SIGNS = {"$": "USD", "£": "GBP", "€": "EUR", "₩": "KRW", "원": "KRW", "₹": "INR", "円": "JPY", "R$": "BRL"}


def plan(
    db: duckdb.DuckDBPyConnection, schema: Schema, given: Mapping[str, Column], choices: Mapping[str, str]
) -> dict[str, Any]:
    """`given` holds the columns that shop.toml names for a role."""
    layouts = {name: _with_kind(layout_of(table), schema) for name, table in schema.tables.items()}
    for slot, column in given.items():
        slots = layouts[column.table].slots
        for columns in slots.values():
            columns[:] = [other for other in columns if other != column]
        slots[slot] = [column]
    draft = Draft(db, layouts, list(schema.joins), choices)
    _find_sales(draft, schema, given)
    read_products(draft)
    sales = None
    if draft.orders and draft.lines:
        _give_details(draft, schema)
        sales = Sales(draft, draft.orders, draft.lines, read_statuses(draft, draft.orders, draft.lines))
        sales.read()
    for follow in (read_refunds, read_fees, read_returns):
        follow(draft, sales)
    for read in (read_customers, read_stock, read_reviews):
        read(draft)
    draft.values.pop("cost on a line", None)
    return {
        "values": {role: asdict(value) for role, value in draft.values.items()},
        "keys": list(map(asdict, draft.keys)),
        "tables": draft.tables,
        "exports": _exports(draft),
        "doubts": list(map(asdict, draft.doubts)),
        "left_out": " ".join(draft.left_out),
        "notes": draft.notes,
        "wanted": _wanted(draft),
        "currency": _currency(draft),
    }


def _with_kind(layout: Layout, schema: Schema) -> Layout:
    """A table whose name says nothing goes by its columns."""
    if layout.kind:
        return layout
    is_item = layout.get("sku", "product_id", "product")
    is_dated = layout.get("order", "order_date")
    is_pointed_at = any(join.one == layout.table.name for join in schema.joins)
    if layout.get("rating") and layout.get("review_text") and not layout.get(*AMOUNTS, "quantity"):
        return replace(layout, kind="reviews")
    if is_item and layout.get("stock") and not layout.get("order", "quantity", *AMOUNTS):
        return replace(layout, kind="inventory")
    is_priced = layout.get(*_PRICES, "unit_cost", "cost") and not layout.get("quantity", *AMOUNTS)
    if is_priced and not is_dated and (is_item or is_pointed_at):
        return replace(layout, kind="products")
    return layout


def _has_money(layout: Layout) -> bool:
    return bool(layout.get(*AMOUNTS) or (layout.get("quantity") and layout.get(*_PRICES)))


def _is_sales_sheet(layout: Layout) -> bool:
    """With no order id to go by, an amount could be anything: more must say that it is a sale."""
    if layout.kind in ("orders", "lines"):
        return _has_money(layout) or bool(layout.get("quantity", *_PRICES))
    is_sale = layout.get("sales", "gross") or (
        layout.get("order_date") and layout.get("quantity", "customer", "customer_id", "product")
    )
    is_counted = (
        layout.get("quantity") and layout.get(*_PRICES) and layout.get("total", "subtotal", "customer")
    )
    return layout.kind in ("", "products", "customers") and _has_money(layout) and bool(is_sale or is_counted)


def _find_sales(draft: Draft, schema: Schema, given: Mapping[str, Column]) -> None:
    layouts = draft.layouts
    named = next(
        (layouts[given[role].table] for role in ("sales", "quantity", "unit_price") if role in given), None
    )
    sheets = sorted(
        filter(_is_sales_sheet, layouts.values()), key=lambda a: (a.kind != "orders", -a.table.rows)
    )
    if schema.orders:
        head = draft.orders = layouts[schema.orders.table]
        draft.order = head.table.column(schema.orders.id)
        children = [layouts[join.many] for join in draft.joins if join.one == head.table.name]
        lines = [
            at
            for at in children
            if at.kind in ("", "orders", "lines", "products")
            and (at.get("quantity", *_PRICES, "sku", "product", "product_id") or "quantity" in at.unusable)
        ]
        if head.get("quantity") and head.get("sku", "product", "product_id", "full_name"):
            lines = []
        best = max(
            lines, key=lambda at: (_has_money(at), bool(at.get("quantity")), at.table.rows), default=head
        )
        draft.lines = named if named in children else best
    else:
        draft.orders = draft.lines = named or next(iter(sheets), None)
    if orders := draft.orders:
        draft.notes += filter(None, [orders.profile.get("note")])
        for other in draft.of_kind("orders", "lines"):
            is_tied = orders in draft.above(other.table.name) or other in draft.above(orders.table.name)
            is_same_shop = other.platform and other.platform == orders.platform and other.kind != orders.kind
            if _has_money(other) and not is_tied and not is_same_shop:
                draft.notes.append(f"Sales are those in {orders.table.source}, without {other.table.source}.")


def _give_details(draft: Draft, schema: Schema) -> None:
    draft.name("order", draft.order)
    if schema.orders and schema.orders.date:
        draft.name("order_date", schema.tables[schema.orders.table].column(schema.orders.date))
    draft.name("order_date", draft.sold("order_date"))
    above = draft.above(draft.orders.table.name) if draft.orders else []
    for role in (*_DETAILS, "channel", *_PLACES):
        draft.name(role, draft.sold(role))
        for layout in above if role in _PLACES else ():
            draft.name(role, layout.get(role) if layout.kind == "customers" else None)
    for layout in above[1:]:
        if {"shipper", "carrier", "courier"} & set(words(layout.table.name)) and layout.table.label:
            draft.name("shipping_method", layout.table.column(layout.table.label[0]))


def _exports(draft: Draft) -> dict[str, tuple[str, str]]:
    kinds = {name: at.kind for name, at in draft.layouts.items() if at.kind != "orders" or at.platform}
    if draft.orders and draft.lines:
        kinds |= {draft.lines.table.name: "lines", draft.orders.table.name: "orders"}
    return {
        name: (draft.layouts[name].platform, kind)
        for name, kind in kinds.items()
        if kind not in ("", "other")
    }


def _wanted(draft: Draft) -> dict[str, str]:
    used = [at.platform for at in (draft.orders, *draft.layouts.values()) if at and at.platform]
    own: dict[str, str] = next(
        (platform["supplies"] for name in used for platform in platforms() if platform["name"] == name), {}
    )
    wanted = {
        role: f"Add {download}."
        for download, roles in (names()["supplies"] | own).items()
        for role in roles.split()
    }
    for layout in filter(None, (draft.orders, draft.lines, *draft.of_kind("inventory"))):
        for slot, column in layout.unusable.items():
            for role in {
                slot,
                *(("sales", "gross") if slot in ("quantity", *_PRICES, *AMOUNTS) else ()),
            } & set(wanted):
                reason = column.problem or "some of its cells are not numbers. Correct them."
                wanted[role] = f"{column.name} in {layout.table.source} cannot be used: {reason}"
    return {role: text for role, text in wanted.items() if role not in draft.values}


def _currency(draft: Draft) -> str | None:
    """That of the orders, if they have only one: from its column, the cells' signs or the header."""
    if column := draft.sold("currency"):
        codes = {value.upper() for value in draft.distinct(column)}
        return _SIGNS.get(code := codes.pop(), code) if len(codes) == 1 else None
    used = [c for at in draft.layouts.values() for c in at.table.columns if c.role == "measure"]
    read = [c for c in used if ref(c) in (draft.sql("sales") or "")]
    for columns in (read, used):
        marks = {mark for c in columns for mark in (c.unit, *words(c.name), *c.name) if mark}
        codes = {
            _SIGNS.get(mark, mark.upper())
            for mark in marks
            if mark in _SIGNS or mark.lower() in CURRENCY_CODE
        }
        if codes:
            return codes.pop() if len(codes) == 1 else None
    return None
