"""Finds the table of orders, its id and its date."""

from collections.abc import Mapping

from data.catalogue.layouts import layout_of
from data.config import OrdersConfig
from data.errors import ShopError
from data.joins import names_table
from data.names import Vocabulary, resolve, words
from data.schema import Orders, Table
from data.vocabulary import LINE, id_stem

_ORDER = Vocabulary("order commande pedido", "주문 订单 注文 bestell auftrag")
_SALE = Vocabulary("invoice sale receipt purchase transaction", "판매 매출 rechnung")
_ABOUT_ORDERS = Vocabulary("review return refund shipment fulfillment payment ticket complaint")
_PLACED = Vocabulary("order invoice placed created purchase sale processed", "주문 订单 bestell")
_NOT_PLACED = Vocabulary(
    "ship shipped delivered delivery required due cancelled canceled closed updated birth"
)


def find_orders(
    tables: Mapping[str, Table], config: OrdersConfig | None, unreadable: Mapping[str, str]
) -> Orders | None:
    config = config or OrdersConfig()
    if config.table:
        name = resolve(config.table, [*tables, *unreadable], "table", "orders.table")
        candidates = [tables[name]] if name in tables else []
    else:
        candidates = [table for table in tables.values() if _rank(table)]
        if config.id:
            candidates = [t for t in tables.values() if config.id.lower() in map(str.lower, _names(t))]
            candidates = candidates or list(tables.values())
    if not candidates:
        return None
    table = max(candidates, key=_rank)
    order_id = resolve(config.id, _names(table), f"{table.name} column", "orders.id") if config.id else None
    if not (order_id := order_id or order_id_of(table) or table.key):
        raise ShopError(
            f"shop.toml: orders.id: name the id column of {table.name}: {', '.join(_names(table))}."
        )
    if config.date:
        return Orders(table.name, order_id, resolve(config.date, _names(table), "column", "orders.date"))
    if placed := layout_of(table).get("order_date"):
        return Orders(table.name, order_id, placed.name)
    dates = [c.name for c in table.columns if c.role == "date" and not _NOT_PLACED.within(c.name)]
    dates.sort(key=lambda name: (not _PLACED.within(name), table.column(name).nulls))
    return Orders(table.name, order_id, dates[0] if dates else None)


def _names(table: Table) -> list[str]:
    return [column.name for column in table.columns]


def order_id_of(table: Table) -> str | None:
    layout = layout_of(table)
    if layout.platform:
        stated = layout.get("order")
        return stated.name if stated and "order" in layout.profile["columns"] else None
    ids = [column.name for column in table.columns if column.role == "id" and column.nulls <= table.rows / 2]
    is_named = (_ORDER.within(table.title) or _SALE.within(table.title)) and not LINE.ends(table.title)
    numbers = [name for name in ids if words(name) in (("num",), ("no",), ("number",))]
    has_lines = any(words(name)[:1] == ("lineitem",) for name in _names(table))
    # Shopify's order number is its Name; its Id is internal.
    choices = [name for name in _names(table) if has_lines and words(name) == ("name",)]
    choices += [name for name in ids if _identifies(name, _ORDER)]
    choices += [c.name for c in table.columns if words(c.name) == ("order",) and c.distinct]
    choices += [name for name in ids if is_named and (name in numbers or words(name) == ("id",))]
    choices += [name for name in ids if _identifies(name, _SALE)]
    choices += [name for name in numbers if layout.kind == "orders" and name != table.key]
    choices += [c.name for c in layout.all("order") if c.nulls <= table.rows / 2]
    return choices[0] if choices else None


def _identifies(name: str, subject: Vocabulary) -> bool:
    stem = id_stem(name)
    return bool(stem) and subject.within(stem[-1]) and not LINE.within(name)


def _rank(table: Table) -> tuple[int, ...]:
    """How much the table looks like the shop's orders; empty if it does not."""
    order_id, layout = order_id_of(table), layout_of(table)
    if order_id is None:
        return ()
    is_unique = table.column(order_id).distinct == table.rows
    if layout.platform:
        # A file of orders that repeats an id cannot be joined to, and its file of lines says more.
        is_head = layout.kind == "orders" and bool(is_unique or layout.get("product", "full_name"))
        rank = (layout.kind != "payments", True, is_head, layout.kind == "lines", table.rows)
        return rank if layout.kind in ("orders", "lines", "payments") else ()
    if (_ABOUT_ORDERS.within(table.title) and layout.kind != "orders") or layout.kind in (
        "returns",
        "refunds",
    ):
        return ()
    if layout.kind == "other" and layout.get("vendor"):  # these are the shop's own purchases
        return ()
    return (
        layout.kind != "other",
        False,
        _ORDER.within(table.title) and not LINE.ends(table.title),
        names_table(id_stem(order_id), table.name),
        _ORDER.within(order_id),
        is_unique,
        not LINE.ends(table.title),
    )
