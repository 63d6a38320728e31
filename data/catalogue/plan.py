"""Works out every role as SQL. The result is JSON, so that it can be cached."""

from collections.abc import Mapping
from dataclasses import asdict, astuple
from typing import Any

import duckdb

from data.catalogue.charges import read_charges, read_costs, read_fees
from data.catalogue.customers import read_customers
from data.catalogue.draft import ITEMS, Draft, Value, ref
from data.catalogue.layouts import AMOUNTS, PRICES, names, platforms
from data.catalogue.lines import Lines
from data.catalogue.products import read_products
from data.catalogue.refunds import read_refunds, read_returns
from data.catalogue.sales import read_sales
from data.catalogue.stock import read_reviews, read_stock
from data.catalogue.subjects import find_sales, read_layouts
from data.money import CURRENCY_OF_SIGN
from data.names import words
from data.schema import Column, Schema
from data.vocabulary import CARRIER, CURRENCY_CODE

_PLACES = ("country", "region", "city")
_DETAILS = ("shipped_date", "delivered_date", "payment_method", "shipping_method", "discount_code", "channel")


def plan(
    db: duckdb.DuckDBPyConnection, schema: Schema, given: Mapping[str, Column], choices: Mapping[str, str]
) -> dict[str, Any]:
    draft = Draft(db, read_layouts(schema, given, choices), list(schema.joins), choices)
    find_sales(draft, schema, given)
    unit_cost, lines = read_products(draft), None
    if draft.orders and draft.lines:
        _give_details(draft, schema, draft.orders.table.name)
        lines = Lines(draft, draft.orders, draft.lines)
        read_sales(lines)
        read_charges(lines)
        read_costs(lines, unit_cost)
    read_refunds(draft, lines)
    read_returns(draft, lines)
    for read in (read_fees, read_customers, read_stock, read_reviews):
        read(draft)
    return {
        "values": {role: _counted(draft, value) for role, value in draft.values.items()},
        "keys": [_counted(draft, key) for key in draft.keys.values()],
        "line_keys": [_counted(draft, key) for key in draft.line_keys],
        "tables": draft.tables,
        "exports": _exports(draft),
        "doubts": list(map(astuple, draft.doubts)),
        "left_out": " ".join(draft.left_out),
        "notes": draft.notes,
        "wanted": _wanted(draft),
        "currency": _currency(draft),
    }


def _counted(draft: Draft, value: Value) -> dict[str, Any]:
    """The value as JSON. Derived text gets counts of distinct and empty values, as files' columns have."""
    layout = draft.layouts.get(value.table)
    is_derived = layout and value.sql not in map(ref, layout.table.columns)
    if value.kind != "text" or not is_derived or f"FROM {ITEMS} " in value.sql:
        return asdict(value)
    rows = draft.query(value.table, f"{value.sql} AS value")
    counts = f"SELECT count(DISTINCT value), count(*) - count(value) FROM ({rows})"
    ((distinct, nulls),) = draft.db.execute(counts).fetchall()
    return asdict(value) | {"distinct": distinct, "nulls": nulls}


def _give_details(draft: Draft, schema: Schema, orders: str) -> None:
    draft.name("order", draft.order)
    if schema.orders and schema.orders.date:
        draft.name("order_date", schema.tables[orders].column(schema.orders.date))
    for role in ("order_date", "currency", *_DETAILS, *_PLACES):
        draft.name(role, draft.sold(role))
    for layout in draft.above(orders)[1:]:
        for role in _PLACES if layout.kind == "customers" else ():
            draft.name(role, layout.get(role))
        if CARRIER.within(layout.table.title) and layout.table.label:
            draft.name("shipping_method", layout.table.column(layout.table.label[0]))


def _exports(draft: Draft) -> dict[str, tuple[str, str]]:
    kinds = {name: at.kind for name, at in draft.layouts.items() if at.kind != "orders"}
    if draft.orders and draft.lines:
        kinds |= {draft.lines.table.name: "lines", draft.orders.table.name: "orders"}
    kinds |= {name: at.kind for name, at in draft.layouts.items() if at.platform}
    known = {name: kind for name, kind in kinds.items() if kind not in ("", "other")}
    return {name: (draft.layouts[name].platform, kind) for name, kind in known.items()}


def _wanted(draft: Draft) -> dict[str, str]:
    """What would supply each absent role: a download, or the repair of a column."""
    supplies = {platform["name"]: platform["supplies"] for platform in platforms()}
    used = (at.platform for at in (draft.orders, *draft.layouts.values()) if at and at.platform)
    # A download most of whose roles are here is in the folder already, without the column in question.
    downloads = names()["supplies"] | {
        download: roles
        for download, roles in supplies.get(next(used, ""), {}).items()
        if sum(role in draft.values for role in roles.split()) <= len(roles.split()) / 2
    }
    wanted = {role: f"Add {download}." for download, roles in downloads.items() for role in roles.split()}
    for layout in filter(None, (draft.orders, draft.lines, *draft.of_kind("inventory"))):
        for slot, column in layout.unusable.items():
            reason = column.problem or "some of its cells are not numbers. Correct them."
            roles = [slot] if column.problem or slot == "stock" else []
            for role in [slot, "sales", "gross"] if slot in ("quantity", *PRICES, *AMOUNTS) else roles:
                wanted[role] = f"{column.name} in {layout.table.source} cannot be used: {reason}"
    return {role: text for role, text in wanted.items() if role not in draft.values}


def _currency(draft: Draft) -> str | None:
    """The orders' currency, if they have only one: from its column, the cells' signs or the header."""

    def marks(columns: list[Column]) -> list[str]:
        written = (mark for c in columns for mark in (c.unit, *words(c.name), *c.name) if mark)
        return [mark for mark in written if mark in CURRENCY_OF_SIGN or mark.lower() in CURRENCY_CODE]

    amounts = [column for layout in draft.layouts.values() for column in layout.table.amounts]
    sales = [column for column in amounts if ref(column) in (draft.sql("sales") or "")]
    stated = draft.sold("currency")
    found = draft.distinct(stated) if stated else marks(sales) or marks(amounts)
    codes = {CURRENCY_OF_SIGN.get(mark, mark.upper()) for mark in found}
    return codes.pop() if len(codes) == 1 else None
