"""A sentence for each thing that can be asked about an order. `it` is what to call the order."""

import re
from collections.abc import Callable
from contextlib import suppress

from data.names import Vocabulary, words
from data.schema import Column
from data.vocabulary import CARRIER
from tools.evidence import is_number
from tools.formats import figure, listed, spaced
from tools.orders.columns import label, names, order_columns, rows_of, stored, worded
from tools.orders.progress import delivered, placed, progress, refund, shipped, status
from tools.orders.record import Item, Lacking, Order, shortened, spelled_out

_ADDRESS = ("address street", "city town", "state province region county", "zip postal postcode", "country")
_TO = Vocabulary("ship shipping delivery recipient")
_NOT_A_PLACE = Vocabulary("email mail ip id status order")
_TRACKING = Vocabulary("tracking waybill awb consignment", "운송장 sendungs")
_TENDER = Vocabulary("card tender")
_UNPAID = ("overdue", "waiting")
_OF_PAYMENT = re.compile(r"paid|^pd$|settled|invoiced|refund|pending|authori|void|fail|hold")


def _named(order: Order, vocabulary: Vocabulary) -> list[Column]:
    columns = (c for c in order_columns(order) if c.role not in ("date", "measure", "flag"))
    return [c for c in columns if vocabulary.within(c.name)]


def priced(order: Order, item: Item) -> str:
    lines = order.layout.lines
    price = lines.slots.get("unit_price", "price") if lines else None
    each, value, units = item.row.get(price) if price else None, item.value, item.quantity or 1
    if value is None:
        return str(item)
    gross = order.cell(item.row, "gross")
    full = gross if is_number(gross) else value
    if not (is_number(each) and abs(each * units - full) < 0.011):
        each = full / units
    text = f"{item} at {order.money(each)}{' each' * (units != 1)}"
    discounted = f" ({order.money(value)}{' in all' * (units != 1)} after discount)"
    return text + discounted if full - value > 0.005 else text


def items(order: Order, it: str, first: str = "") -> str:
    """The items that share most words with `first` lead, so that shortening the list keeps them."""
    if not order.has_products:
        raise Lacking(f"The data does not list the items of {it}.")
    asked = set(words(first))
    ranked = sorted(order.items, key=lambda item: -len(asked.intersection(words(item.name))))
    units = sum(item.quantity or 0 for item in ranked)
    count = f"{figure(units)} items: " if units and len(ranked) > 2 else ""
    return f"{it} is for {count}{shortened([priced(order, item) for item in ranked])}."


def total(order: Order, it: str) -> str:
    if not order.paid and order.stage == "cancelled":
        return f"{it} was cancelled, and has no amount."
    if order.paid is None:
        cause = order.layout.schema.catalogue.missing("sales")
        raise Lacking(spaced(f"The data has no total for {it}.", cause))
    charges = [f"{order.money(n)} {role}" for role in ("shipping", "tax") if (n := order.total(role))]
    parts = ""
    if order.goods is not None and abs(order.goods - order.paid) > 0.005:
        parts = ", including " + listed([f"{order.money(order.goods)} for the goods", *charges])
    return f"{it} came to {order.money(order.paid)}{parts}."


def buyer(order: Order) -> str:
    name, key = order.text("customer"), order.text("customer_key")
    if key and "@" not in key and order.roles["customer_key"].role == "id":
        return f"customer {key}" if name in ("", key) else f"{name} (customer {key})"
    return name or key


def customer(order: Order, it: str) -> str:
    if not buyer(order):
        raise Lacking(f"The data does not say who placed {it}.")
    return f"{it} was placed by {buyer(order)}."


def _address_columns(order: Order, table: str) -> list[Column]:
    """The filled columns of the shipping address, street first, or else those of any address."""
    usable = (c for c in stored(order.layout.schema.tables[table]) if c.role not in ("date", "measure"))
    places = (c for c in usable if not (_NOT_A_PLACE.within(c.name) or label(c.name).endswith(" name")))
    filled = {c: set(re.findall(r"[a-z]+", label(c.name))) for c in places if order.values(c)}
    lines = [[c for c in filled if filled[c].intersection(line.split())] for line in _ADDRESS]
    if any(_TO.within(c.name) for line in lines for c in line):  # the street may lack the town's prefix
        unbilled = [[c for c in line if "billing" not in words(c.name)] for line in lines]
        lines = [[c for c in a if _TO.within(c.name)] or b for a, b in zip(lines, unbilled, strict=True)]
    return [column for line in lines for column in line]


def address(order: Order, it: str) -> str:
    head = order.layout.head
    people = (order.roles[role].table for role in ("customer_id", "customer") if role in order.roles)
    for table in dict.fromkeys([*(part.table.name for part in order.layout.parts), *people]):
        columns = _address_columns(order, table)
        parts = list(dict.fromkeys(worded(order, c, order.values(c)[0]) for c in columns))
        if text := ", ".join(p for p in parts if not any(other.startswith(f"{p},") for other in parts)):
            if not parts[1:] and not re.search(r"\d", text):
                return f"The data has no full address for {it}, only {text}."
            if table != head.table.name and table in head.paths:
                return f"{it} has no address of its own. The customer's record gives {text}."
            headings = " ".join(column.name for column in columns)
            is_billing = "billing" in words(headings) and not _TO.within(headings)
            return f"{it} is {'billed' if is_billing else 'addressed'} to {text}."
    raise Lacking(f"The data has no address for {it}.")


def email(order: Order, it: str) -> str:
    if not (text := order.text("email")):
        raise Lacking(f"The data has no email address for {it}.")
    name = order.text("customer")
    return f"The email address for {it} is {text}{f' ({name})' if name not in ('', text) else ''}."


def tracking(order: Order, it: str) -> str:
    columns = [column for column in _named(order, _TRACKING) if not CARRIER.within(column.name)]
    if not (codes := [worded(order, c, value) for c in columns for value in order.values(c)]):
        raise Lacking(spaced(f"The data has no tracking number for {it}.", progress(order, "It")))
    return f"The tracking number for {it} is {listed(list(dict.fromkeys(codes)))}."


def carrier(order: Order, it: str) -> str:
    firms = [name for noun, name in names(order).items() if CARRIER.within(noun)]
    firms += [order.text(c) for c in _named(order, CARRIER) if c.role != "id" and order.values(c)]
    method = order.text("shipping_method")
    if firms:
        return f"The carrier for {it} is {firms[0]}{f' ({method})' if method not in ('', *firms) else ''}."
    if method:
        return f"The shipping method for {it} is {method}. The data has nothing more on the carrier."
    raise Lacking(f"The data has no carrier or shipping method for {it}.")


def payment(order: Order, it: str) -> str:
    ledgers = (part for part in order.layout.related if part.slots.kind == "payments")
    entries = [text for part in ledgers for text in rows_of(order, part)]
    tenders: list[Column | str] = ["payment_method"]
    tenders += [column for column in _named(order, _TENDER) if words(column.name)[-1] in ("brand", "type")]
    method = spelled_out(next(filter(None, map(order.text, tenders)), ""))
    marks = [s for s in order.statuses if _OF_PAYMENT.search(s)]
    owing = [s for s in order.statuses if order.layout.head.slots.meaning("payments", s) in _UNPAID]
    if not (method or entries or marks or owing):
        raise Lacking(f"The data does not say how {it} was paid.")
    text = f"The payment method for {it} is {method}." if method else ""
    if entries:
        text = spaced(text, f"The payments for {'it' if text else it}: {'; '.join(entries[:6])}.")
        text += f" {len(entries) - 6} more are not shown." * (len(entries) > 6)
    if owing and "paid" not in marks:
        return spaced(text, f"{'It' if text else it} is still to be paid: it is marked as {listed(owing)}.")
    return spaced(text, f"{'It' if text else it} is marked as {listed(marks)}." if marks else "")


def discount(order: Order, it: str) -> str:
    codes, amount = listed(list(map(str, order.values("discount_code")))), order.total("discount")
    if codes:
        return f"{it} used the code {codes}{f', for {order.money(amount)} off' if amount else ''}."
    if amount and amount > 0.005:
        return f"{it} had {order.money(amount)} off{', with no code' * ('discount_code' in order.roles)}."
    if not order.roles.keys() & {"discount", "discount_code"}:
        raise Lacking(f"The data does not show discounts, so I can't tell for {it}.")
    return f"{it} had no discount{' code' * ('discount' not in order.roles)}."


Aspect = Callable[[Order, str], str]
ASPECTS: dict[str, Aspect] = {"date": placed} | {
    aspect.__name__: aspect
    for aspect in (
        *(status, items, total, customer, shipped, delivered, address),
        *(email, tracking, payment, refund, discount, carrier),
    )
}


def card(order: Order, it: str) -> list[str]:
    """The order's summary: its buyer, status, items and total."""
    told: list[str] = []
    if buyer(order) and "@" not in buyer(order) and (order.text("customer") or buyer(order)) not in it:
        it = f"{it}, for {buyer(order)},"
    for aspect in (status, items, total) if order.paid else (status, items):
        with suppress(Lacking):
            told.append(aspect(order, "It" if told else it))
    return told or [f"{it} is in the data, with no status, amount or items."]
