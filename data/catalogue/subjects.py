"""Decides which table holds the orders and which their lines, and what the others are about."""

from collections.abc import Mapping
from dataclasses import replace

from data.catalogue.draft import Draft, ref
from data.catalogue.layouts import AMOUNTS, ITEM, PRICES, Layout, layout_of
from data.catalogue.products import GROUPS
from data.schema import Column, Schema


def read_layouts(
    schema: Schema, given: Mapping[str, Column], choices: Mapping[str, str]
) -> dict[str, Layout]:
    """`given` holds the columns that shop.toml names for a role."""
    layouts = {name: layout_of(table) for name, table in schema.tables.items()}
    for layout in layouts.values():
        for slot in [slot for slot in layout.slots if choices.get(f"role:{slot}") == ""]:
            del layout.slots[slot]  # so that nothing is worked out from a column that the team rejected
    for slot, column in given.items():
        slots = layouts[column.table].slots
        for columns in slots.values():
            columns[:] = [other for other in columns if other != column]
        slots[slot] = [column]
    # Twice: lines point at a list with prices, such as cake_sizes, and that at the list with names.
    for join in schema.joins * 2:
        many, one = layouts[join.many], layouts[join.one]
        is_priced = one.get(*PRICES, "unit_cost", "cost") and not one.get("order", "quantity", *AMOUNTS)
        is_group = any(words.within(one.table.title) for words in GROUPS.values())
        gives_names = many.kind == "products" and not many.table.label and one.table.label and not is_group
        if not one.kind and (is_priced or gives_names):
            layouts[join.one] = replace(one, kind="products")
    return layouts


def _is_sales_sheet(layout: Layout) -> bool:
    """Whether a table with no order id lists sales. An amount alone is not enough to say so."""
    if layout.kind in ("orders", "lines"):
        return layout.has_money or bool(layout.get("quantity", *PRICES))
    if (
        layout.platform
        or not layout.has_money
        or layout.kind not in ("", "products", "customers", "payments")
    ):
        return False
    item, buyer = layout.get(*ITEM, "category"), layout.get("customer", "customer_id")
    day = layout.get("order_date")
    if layout.kind in ("products", "customers"):
        return bool(layout.get("sales") or (item and (buyer or (day and layout.get("quantity")))))
    return bool(layout.get("sales") or sum(map(bool, (item, buyer, day, layout.get("quantity")))) >= 2)


def find_sales(draft: Draft, schema: Schema, given: Mapping[str, Column]) -> None:
    roles = ("sales", "quantity", "unit_price")
    named = [draft.layouts[given[role].table] for role in roles if role in given]
    if schema.orders:
        orders = draft.layouts[schema.orders.table]
        draft.order = orders.table.column(schema.orders.id)
        children = [draft.layouts[join.many] for join in draft.joins if join.one == orders.table.name]
        fitting = [
            at
            for at in children
            if at.kind in ("", "orders", "lines", "products")
            and (at.get("quantity", *PRICES, *ITEM) or "quantity" in at.unusable)
            and not (orders.get("quantity") and orders.get(*ITEM))
        ]
        fitting.sort(key=lambda at: (not at.has_money, not at.get("quantity"), -at.table.rows))
        draft.orders = orders
        draft.lines = next(iter([at for at in named if at in children] + fitting), orders)
    else:
        sheets = list(filter(_is_sales_sheet, draft.layouts.values()))
        sheets.sort(key=lambda at: (at.kind != "orders", -at.table.rows))
        draft.orders = draft.lines = next(iter(named + sheets), None)
    if draft.orders:
        _note_other_sales(draft, draft.orders)


def _note_other_sales(draft: Draft, orders: Layout) -> None:
    draft.notes += filter(None, [orders.profile.get("note")])
    for other in draft.of_kind("orders", "lines"):
        is_tied = orders in draft.above(other.table.name) or other in draft.above(orders.table.name)
        is_same_shop = other.platform and other.platform == orders.platform and other.kind != orders.kind
        if is_same_shop and not is_tied and other.kind == "orders":
            _tie_by_event(draft, orders, other)
        elif other.has_money and not is_tied and not is_same_shop:
            draft.notes.append(f"Sales are those in {orders.table.source}, without {other.table.source}.")


def _tie_by_event(draft: Draft, lines: Layout, payments: Layout) -> None:
    """Joins lines to payments by id and type, since a refund repeats the id of its payment."""
    keys = [[ref(c) for slot in ("order", "type") if (c := at.get(slot))] for at in (lines, payments)]
    if all(len(key) == 2 for key in keys):
        many, one = (f"concat_ws(' ', {', '.join(key)})" for key in keys)
        draft.join_on(lines.table.name, many, payments.table.name, one)
