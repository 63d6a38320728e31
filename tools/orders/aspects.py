"""A sentence for each thing that can be asked about an order. `it` is what to call the order."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date

from data.errors import ShopError
from data.names import Vocabulary, singular, words
from data.schema import Column
from tools.evidence import is_number
from tools.formats import day, figure, fitting, listed
from tools.orders.columns import PROMISED, day_gaps, label, names, own_columns, pairs, stored, worded
from tools.orders.layout import Part
from tools.orders.record import Item, Order, spelled_out

WORDS_OF_ITEMS = 70
_ADDRESS = ("address street", "city town", "state province region county", "zip postal postcode", "country")
_TO = Vocabulary("ship shipping delivery recipient")
_NOT_A_PLACE = Vocabulary("email mail ip id status order")
_TRACKING = Vocabulary("tracking waybill awb consignment", "운송장 sendungs")
_TENDER = Vocabulary("card tender")
_CARRIER = Vocabulary("carrier courier shipper")


class Lacking(ShopError):
    """The data does not hold what was asked."""


def on(when: date | None) -> str:
    return f" on {day(when)}" if when else ""


def counted(item: Item) -> str:
    return f"{figure(item.quantity)} x {item.name or 'item'}" if item.quantity else item.name or "an item"


def in_a_row(texts: Sequence[str]) -> str:
    """Long names have commas of their own."""
    return "; ".join(texts) if any(", " in text for text in texts) else listed(texts)


def _named(order: Order, vocabulary: Vocabulary) -> list[Column]:
    columns = (c for part in order.layout.parts for c in stored(part.table))
    return [c for c in columns if vocabulary.within(c.name) and c.role not in ("date", "measure", "flag")]


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def progress(order: Order, it: str) -> str:
    placed, shipped, delivered = map(order.day, ("order_date", "shipped_date", "delivered_date"))
    was_placed = f"was placed{on(placed)} and " if placed else ""
    earlier = [f"placed{on(placed)}"] * bool(placed)
    match order.stage:
        case "cancelled":
            text = f"was cancelled{on(order.day(order.layout.head.slots.get('cancelled')))}"
            own = (m for m, means in order.marks.items() if means == "cancelled" and "cancel" not in m)
            text += "".join(f" (marked as {mark})" for mark in own)
        case "delivered":
            text = f"was delivered{on(delivered)}"
            earlier += [f"shipped{on(shipped)}"] * bool(shipped)
        case "shipped":
            text = f"was shipped{on(shipped)}" if shipped else "has shipped"
        case "part shipped":
            return f"{it} {was_placed}has shipped only in part."
        case "unshipped":
            marks = [m for m, means in order.marks.items() if means == "unfulfilled" and m[:2] != "un"]
            return f"{it} {f'is {marks[0]}: it ' if marks else ''}{was_placed}has not shipped yet."
        case _ if order.marks:
            return f"{it} {was_placed}is marked as {listed(list(order.marks))}."
        case _ if placed:
            return f"{it} was placed{on(placed)}."
        case _:
            return ""
    return _joined(f"{it} {text}.", f"It was {listed(earlier)}." if earlier else "")


def money_back(order: Order, it: str) -> str:
    amount, column = order.total("refund"), order.roles.get("refund")
    if not amount:
        marks = [mark for mark, meaning in order.marks.items() if meaning.endswith("refunded")]
        return f"{it} is marked as {marks[0]}, with no amount recorded." if marks else ""
    when = on(order.day("refund_date"))
    if (
        column and "marked as refunded" in column.about and "," not in column.about
    ):  # no file states the amount
        return f"{it} was refunded{when}; its value was {order.money(amount)}."
    if order.paid and amount < order.paid - 0.005:
        return f"{it} was partly refunded{when}: {order.money(amount)} of {order.money(order.paid)}."
    return f"{it} was refunded in full{when}: {order.money(amount)}."


def came_back(order: Order, it: str) -> str:
    def cell(item: Item, role: str) -> str:
        return str(item.row.get(order.roles[role]) or "") if role in order.roles else ""

    told = []
    for item in order.returned:
        when, reason, note = (cell(item, role) for role in ("return_date", "return_reason", "return_note"))
        why = ", ".join(filter(None, [spelled_out(reason), note and f"“{note}”"]))
        told.append(counted(item) + (f" on {day(when)}" if when else "") + (f" ({why})" if why else ""))
    return f"{it} had a return: {in_a_row(told)}." if told else ""


def status(order: Order, it: str) -> str:
    text = progress(order, it)
    told = ("cancelled", "refunded", "part_refunded", "fulfilled", "unfulfilled")
    marks = [mark for mark, meaning in order.marks.items() if meaning not in told and mark not in text]
    after = [came_back(order, "It"), money_back(order, "It" if text else it)]
    if not (text or after[1]):
        raise Lacking(f"The data has no status or dates for {it}.")
    unknown = "" if order.stage or order.marks else "The data has no status or shipping date for it."
    return _joined(text, f"It is marked as {listed(marks)}." if marks else "", *after, unknown)


def refund(order: Order, it: str) -> str:
    returned = came_back(order, it)
    if money := money_back(order, it):
        reasons = (
            []
            if "return_reason" in order.roles
            else [part.slots.get("return_reason") for part in order.layout.parts]
        )
        why = (f"The reason given is “{order.text(column)}”." for column in reasons if order.values(column))
        return _joined(money, *why, came_back(order, "It"))
    if "refund" in order.roles:
        return _joined(
            returned, f"No refund is recorded for {'it' if returned else it}.", _if_cancelled(order)
        )
    if returned:
        return f"{returned} The data does not show refunds."
    if "returned" in order.roles:
        return _joined(
            f"No return is recorded for {it}, and the data does not show refunds.", _if_cancelled(order)
        )
    raise Lacking(f"The data does not show refunds or returns, so I can't tell for {it}.")


def _if_cancelled(order: Order) -> str:
    return "It was cancelled." if order.stage == "cancelled" else ""


def priced(order: Order, item: Item) -> str:
    lines = order.layout.lines
    price = lines.slots.get("unit_price", "price") if lines else None
    each, value, units = item.row.get(price) if price else None, item.value, item.quantity or 1
    if value is None:
        return counted(item)
    gross = item.row.get(order.roles["gross"]) if "gross" in order.roles else None
    full = gross if is_number(gross) else value
    if not (is_number(each) and abs(each * units - full) < 0.011):
        each = full / units
    text = f"{counted(item)} at {order.money(each)}{' each' * (units != 1)}"
    return text + (f" ({order.money(value)} after discount)" if full - value > 0.005 else "")


def items(order: Order, it: str, first: str = "") -> str:
    """The items that share most words with `first` lead, so that shortening the list keeps them."""
    if not order.has_products:
        raise Lacking(f"The data does not list the items of {it}.")
    asked = set(words(first))
    ranked = sorted(order.items, key=lambda item: -len(asked.intersection(words(item.name))))
    shown = fitting([priced(order, item) for item in ranked], WORDS_OF_ITEMS)
    more = [f"{len(ranked) - len(shown):,} more"] * (len(shown) < len(ranked))
    lines = (
        f" {len(ranked):,} lines, {figure(order.total('quantity'))} units in all:" if len(ranked) > 2 else ""
    )
    return f"{it} has{lines if order.total('quantity') else ''} {in_a_row([*shown, *more])}."


def total(order: Order, it: str) -> str:
    if not order.paid and order.stage == "cancelled":
        return f"{it} was cancelled, and has no amount."
    if order.paid is None:
        raise Lacking(
            _joined(f"The data has no total for {it}.", order.layout.schema.catalogue.missing("sales"))
        )
    charges = [f"{order.money(n)} {role}" for role in ("shipping", "tax") if (n := order.total(role))]
    parts = ""
    if order.goods is not None and abs(order.goods - order.paid) > 0.005:
        parts = ", with " + listed([f"{order.money(order.goods)} for the goods", *charges])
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


def placed(order: Order, it: str) -> str:
    if not (when := order.day("order_date")):
        raise Lacking(f"The data does not say when {it} was placed.")
    return f"{it} was placed{on(when)}."


def _promise(order: Order, role: str) -> str:
    gaps = (
        f", {gap} its {label(b.name)}"
        for a, gap, b in day_gaps(order)
        if a == order.roles[role] and PROMISED.within(b.name)
    )
    return next(gaps, "")


def shipped(order: Order, it: str) -> str:
    if order.stage in ("shipped", "delivered") and (when := order.day("shipped_date")):
        start = order.day("order_date")
        wait = (
            f", {figure((when - start).days, 'days')} after it was placed" if start and when > start else ""
        )
        promise = _promise(order, "shipped_date")
        return f"{it} was shipped{on(when)}{wait}{promise.replace(',', ' and', bool(wait))}."
    if not (order.stage or order.marks):
        raise Lacking(f"The data does not say whether or when {it} shipped.")
    undated = order.stage in ("shipped", "delivered", "")
    return _joined(progress(order, it), "The data has no shipping date for it." if undated else "")


def delivered(order: Order, it: str) -> str:
    when = order.day("delivered_date")
    if when and order.stage == "delivered":
        return f"{it} was delivered{on(when)}{_promise(order, 'delivered_date')}."
    if order.stage in ("cancelled", "unsold", "unshipped"):
        return progress(order, it)
    if order.stage == "delivered" or "delivered_date" in order.roles:
        return _joined(
            progress(order, it), f"It is due{on(when)}." if when else "No delivery date is recorded."
        )
    raise Lacking(_joined(f"The data has no delivery date for {it}.", progress(order, "It")))


def address(order: Order, it: str) -> str:
    head = order.layout.head
    people = (order.roles[role].table for role in ("customer_id", "customer") if role in order.roles)
    for table in dict.fromkeys([*(part.table.name for part in order.layout.parts), *people]):
        texts = [c for c in stored(order.layout.schema.tables[table]) if c.role not in ("date", "measure")]
        found = [
            (rank, column)
            for rank, kind in enumerate(_ADDRESS)
            for column in texts
            if set(kind.split()) & set(re.findall(r"[a-z]+", label(column.name)))
            and not _NOT_A_PLACE.within(column.name)
            and not label(column.name).endswith(" name")
            and order.values(column)
        ]
        to = [(rank, column) for rank, column in found if _TO.within(column.name)]
        if to:  # a street may go without the prefix that its town has
            plain = [
                (rank, c) for rank, c in found if rank not in dict(to) and "billing" not in words(c.name)
            ]
            to = sorted([*to, *plain], key=lambda entry: entry[0])
        parts = list(dict.fromkeys(worded(order, c, order.values(c)[0]) for _, c in to or found))
        if text := ", ".join(
            p for p in parts if not any(p != other and other.startswith(f"{p},") for other in parts)
        ):
            billed = not to and any("billing" in words(c.name) for _, c in found)
            if table != head.table.name and table in head.paths:
                return f"{it} has no address of its own. The customer's record gives {text}."
            return f"{it} is {'billed' if billed else 'addressed'} to {text}."
    raise Lacking(f"The data has no address for {it}.")


def email(order: Order, it: str) -> str:
    if not (text := order.text("email")):
        raise Lacking(f"The data has no email address for {it}.")
    name = order.text("customer")
    return f"The email address for {it} is {text}{f' ({name})' if name not in ('', text) else ''}."


def tracking(order: Order, it: str) -> str:
    columns = [column for column in _named(order, _TRACKING) if not _CARRIER.within(column.name)]
    if not (codes := [worded(order, c, value) for c in columns for value in order.values(c)]):
        raise Lacking(_joined(f"The data has no tracking number for {it}.", progress(order, "It")))
    return f"The tracking for {it} is {listed(list(dict.fromkeys(codes)))}."


def carrier(order: Order, it: str) -> str:
    firms = [name for noun, name in names(order).items() if _CARRIER.within(noun)]
    firms += [order.text(c) for c in _named(order, _CARRIER) if c.role != "id" and order.values(c)]
    method = order.text("shipping_method")
    if firms:
        return f"The carrier for {it} is {firms[0]}{f' ({method})' if method not in ('', *firms) else ''}."
    if method:
        return f"The shipping method for {it} is {method}. The data does not name a carrier."
    raise Lacking(f"The data has no carrier or shipping method for {it}.")


def rows_of(order: Order, part: Part, personal: bool = False) -> list[str]:
    columns = [c for c in stored(part.table) if c != part.id and (personal or not c.personal)]
    return [", ".join(pairs(order, row, columns)) for row in order.rows[part.table.name]]


def payment(order: Order, it: str) -> str:
    ledgers = (part for part in order.layout.related if part.slots.kind == "payments")
    entries = [text for part in ledgers for text in rows_of(order, part)]
    tenders: list[Column | str] = ["payment_method"]
    tenders += [column for column in _named(order, _TENDER) if words(column.name)[-1] in ("brand", "type")]
    method = spelled_out(next(filter(None, map(order.text, tenders)), ""))
    marks = [mark for mark in order.marks if re.search("paid|refund|pending|authori|void", mark)]
    if not (method or entries or marks):
        raise Lacking(f"The data does not say how {it} was paid.")
    text = f"The payment method for {it} is {method}." if method else ""
    if entries:
        text = _joined(text, f"The payments for {'it' if text else it}: {'; '.join(entries[:6])}.")
        text += f" {len(entries) - 6} more are not shown." * (len(entries) > 6)
    return _joined(text, f"{'It' if text else it} is marked as {listed(marks)}." if marks else "")


def discount(order: Order, it: str) -> str:
    codes, amount = listed(list(map(str, order.values("discount_code")))), order.total("discount")
    if codes:
        return f"{it} used the code {codes}{f', for {order.money(amount)} off' if amount else ''}."
    if amount and amount > 0.005:
        return f"{it} had {order.money(amount)} off{', with no code' * ('discount_code' in order.roles)}."
    if not order.roles.keys() & {"discount", "discount_code"}:
        raise Lacking(f"The data does not show discounts, so I can't tell for {it}.")
    return f"{it} had no discount{' code' * ('discount' not in order.roles)}."


def of_column(order: Order, it: str, column: Column, name: str = "") -> str:
    name, layout, found = name or label(column.name), order.layout, order.values(column)
    if column.problem:
        raise Lacking(f"I can't use {name}: {column.problem}")
    if not found:
        raise Lacking(f"The data has no {name} for {it}.")
    rows = order.rows_with(column)
    by_line = layout.lines and rows is order.rows[layout.lines.table.name] and not column.once_per
    if column.derived and column.role == "measure":
        found = [order.total(column)]
    elif by_line and order.has_products and (found[1:] or (rows[1:] and column.role == "measure")):
        each = [
            f"{worded(order, column, i.row[column])} for {i.name}"
            for i in order.items
            if i.row[column] is not None
        ]
        shown = fitting(each, WORDS_OF_ITEMS)
        more = [f"{len(each) - len(shown)} more"] * (len(shown) < len(each))
        return f"On {it}, the {name} is {in_a_row([*shown, *more])}."
    if column.kind == "boolean" and not found[1:]:
        if re.match(r"is |\w+ed\b|still |\w+ble\b|late", name):
            verb = "was" if re.match(r"\w+ed\b|late", name) else "is"
            state = name.removeprefix("is ")
            return f"Yes, {it} {verb} {state}." if found[0] else f"No, {it} {verb} not {state}."
        return f"For {it}, “{name}” is {'yes' if found[0] else 'no'}."
    owner = " ".join(words(layout.schema.tables[column.table].title))
    is_above = layout.head.paths.get(column.table) and not column.derived and owner not in name
    whose = f"{owner}'s " if is_above and owner.isalpha() else ""
    verb = "are" if singular(name) != name else "is"
    return f"The {whose}{name} for {it} {verb} {listed([worded(order, column, value) for value in found])}."


def of_table(order: Order, it: str, table: str) -> str:
    noun = " ".join(words(order.layout.schema.tables[table].title))
    if name := names(order).get(noun):
        return f"The {noun} for {it} is {name}."
    above = order.layout.schema.tables[table]
    if above.label and all(part.table.name != table for part in order.layout.related):
        return of_column(order, it, above.column(above.label[0]), noun)
    rows = [
        text for part in order.layout.related if part.table.name == table for text in rows_of(order, part)
    ]
    return f"The {noun} for {it}: {'; '.join(rows[:6])}." if rows else f"No {noun} is recorded for {it}."


def of_words(order: Order, it: str, said: str) -> str:
    """Words that name no column may be a value: "was it gold or silver"."""
    options = [set(found) for part in re.split(r",|/| or ", said) if (found := words(part))]

    def is_named(text: object) -> bool:
        return any(option <= set(words(str(text))) for option in options)

    if any(is_named(item.name) for item in order.items):
        return items(order, it, said)
    texts = (
        c for part in order.layout.parts for c in stored(part.table) if c.kind == "text" and not c.personal
    )
    if column := next((c for c in texts if any(map(is_named, order.values(c)))), None):
        return of_column(order, it, column)
    raise Lacking(f"The data on {it} has nothing called “{said}”.")


Aspect = Callable[[Order, str], str]
ASPECTS: dict[str, Aspect] = {"date": placed} | {
    aspect.__name__: aspect
    for aspect in (
        *(status, items, total, customer, shipped, delivered, address),
        *(email, tracking, payment, refund, discount, carrier),
    )
}


def card(order: Order, it: str) -> list[str]:
    """Where it is, whose it is, what it cost and what is in it."""
    told: list[str] = []
    if buyer(order) and "@" not in buyer(order) and (order.text("customer") or buyer(order)) not in it:
        it = f"{it}, for {buyer(order)},"
    for aspect in (status, total, items) if order.paid else (status, items):
        with suppress(Lacking):
            told.append(aspect(order, "It" if told else it))
    return told or [f"{it} is in the data, with no status, amount or items."]


def details(order: Order) -> list[str]:
    """What the card leaves out, but for contact details."""
    told = (
        "order_date",
        "shipped_date",
        "delivered_date",
        "status",
        "order_total",
        "customer",
        "customer_key",
    )
    shown = [order.roles.get(role) for role in told]
    columns = [c for c in own_columns(order) if c not in shown and not c.personal and c.role != "id"]
    facts = [f"{noun} {name}" for noun, name in names(order).items() if name != order.text("customer")]
    facts += pairs(order, order.head, columns)
    facts += [f"{label(a.name)} is {gap} {label(b.name)}" for a, gap, b in day_gaps(order)]
    lines = [f"Details: {'; '.join(facts)}."] if facts else []
    related = (part.table.name for part in order.layout.related if order.rows[part.table.name])
    return [*lines, *(of_table(order, "it", table) for table in related)]
