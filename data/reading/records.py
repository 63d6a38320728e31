"""Works out which rows of a table make one record: an order's lines, a product's variants, a return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from data.catalogue.layouts import layout_of
from data.names import Vocabulary, words
from data.orders import order_id_of
from data.reading.file_names import subjects
from data.schema import Table
from data.vocabulary import REVENUE, id_stem

LATER = Vocabulary(
    "updated update modified changed paid fulfilled shipped ship completed cancelled canceled refunded "
    "delivered closed reply replied"
)
_AHEAD = Vocabulary("due expected estimated required promised expiry expires expiration by until end next")
_ON_HAND = Vocabulary("@stock hand available fulfillable")
_PLACE = Vocabulary("location warehouse store branch site condition")
_ITEM = Vocabulary("handle sku email asin barcode")
_EVENTS = {"returns", "reviews", "payments", "movements"}


@dataclass(frozen=True)
class Records:
    identity: tuple[str, ...]  # the columns that the rows of one record share; none if nothing tells
    kind: Literal["orders", "listing", "stock", "events"]  # a listing is of products or customers
    date: str | None = None  # when a record began


def past_dates(table: Table) -> list[str]:
    return [c.name for c in table.columns if c.kind in ("date", "timestamp") and not _AHEAD.within(c.name)]


def records_of(table: Table, parts: Sequence[Table] = ()) -> Records:
    """For a table made of `parts`, their key is used: its own may repeat where they overlap."""
    dated = sorted(past_dates(table), key=lambda n: (LATER.within(n), table.column(n).nulls > table.rows / 2))
    date, order = next(iter(dated), None), order_id_of(table)
    layout = layout_of(table)
    stated = subjects(layout.kind.replace("lines", "orders")) if layout.platform else set()
    about = stated or subjects(table.name) or subjects(date or "")
    if order and not about & _EVENTS and ("orders" in about or not about & {"customers", "products"}):
        return Records((order,), "orders", date)

    keys = {part.key for part in parts if part.rows} or {table.key or _own_id(table)}
    key = keys.pop() if len(keys) == 1 else None
    names = [column.name for column in table.columns]
    key = key if key in names else None
    amounts = [column.name for column in table.amounts]
    has_sales = "orders" in about or any(REVENUE.within(name) or "sold" in words(name) for name in amounts)
    if not about & _EVENTS and "orders" not in about:
        if "stock" in about or (not about and not has_sales and any(map(_ON_HAND.within, amounts))):
            item = _item(table, key)
            return Records((item, *[n for n in names if _PLACE.ends(n) and n != item][:1]), "stock", date)
        listed = about or (subjects(names[0]) if key and not date else set())
        if "customers" in listed or ("products" in listed and not has_sales):
            return Records((_item(table, key),), "listing", date)
    if key and key != order and (not date or not id_stem(key) or subjects(key) <= about):
        return Records((key,), "events", date)
    return Records(tuple(name for name in (order, date) if name), "events", date)


def _own_id(table: Table) -> str | None:
    first = table.columns[0]
    return first.name if first.role == "id" and first.distinct >= table.rows / 3 else None


def _item(table: Table, key: str | None) -> str:
    whole = [column for column in table.columns if column.nulls <= table.rows / 10]
    named = [column.name for column in whole if column.role == "id" or _ITEM.ends(column.name)]
    first = table.columns[0].name
    return first if first in named else key or next(iter([*named, *table.label]), first)
