"""What is asked of an order by the name of a column or a table, and what its card leaves out."""

import re

from data.names import singular, words
from data.schema import Column
from tools.formats import listed
from tools.orders.aspects import items
from tools.orders.columns import day_gaps, label, names, order_columns, own_columns, pairs, rows_of, worded
from tools.orders.record import Lacking, Order, shortened

_IN_FULL = {"dt": "date", "amt": "amount", "qty": "quantity", "pd": "paid", "ref": "reference"}
_ON_THE_CARD = "order_date shipped_date delivered_date status order_total customer customer_key"


def of_column(order: Order, it: str, column: Column, name: str = "") -> str:
    name, layout, found = name or label(column.name), order.layout, order.values(column)
    name = " ".join(_IN_FULL.get(word, word) for word in name.split())
    if column.problem:
        raise Lacking(f"I can't use {name}: {column.problem}")
    if not found:
        raise Lacking(f"The data has no {name} for {it}.")
    rows = order.rows_with(column)
    by_line = rows is order.line_rows and not column.once_per
    if column.derived and column.role == "measure":
        found = [order.total(column)]
    elif by_line and order.has_products and (found[1:] or (rows[1:] and column.role == "measure")):
        filled = (item for item in order.items if item.row[column] is not None)
        each = [f"{worded(order, column, item.row[column])} for {item.name}" for item in filled]
        return f"On {it}, the {name} is {shortened(each)}."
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
    found = order.layout.schema.tables[table]
    noun, parts = " ".join(words(found.title)), [p for p in order.layout.related if p.table.name == table]
    if name := names(order).get(noun):
        return f"The {noun} for {it} is {name}."
    if found.label and not parts:
        return of_column(order, it, found.column(found.label[0]), noun)
    rows = rows_of(order, parts[0]) if parts else []
    return f"The {noun} for {it}: {'; '.join(rows[:6])}." if rows else f"No {noun} is recorded for {it}."


def of_words(order: Order, it: str, said: str) -> str:
    """Looks for the words among the order's values, to answer a question like "was it gold or silver"."""
    options = [set(found) for part in re.split(r",|/| or ", said) if (found := words(part))]

    def is_named(text: object) -> bool:
        return any(option <= set(words(str(text))) for option in options)

    if any(is_named(item.name) for item in order.items):
        return items(order, it, said)
    texts = (c for c in order_columns(order) if c.kind == "text" and not c.personal)
    if column := next((c for c in texts if any(map(is_named, order.values(c)))), None):
        return of_column(order, it, column)
    raise Lacking(f"The data on {it} has nothing called “{said}”.")


def details(order: Order) -> list[str]:
    """What the card leaves out, but for contact details."""
    shown = [order.roles.get(role) for role in _ON_THE_CARD.split()]
    columns = [c for c in own_columns(order) if c not in shown and not c.personal and c.role != "id"]
    facts = [f"{noun} {name}" for noun, name in names(order).items() if name != order.text("customer")]
    facts += pairs(order, order.head, columns)
    facts += [f"{label(a.name)} is {gap} {label(b.name)}" for a, gap, b in day_gaps(order)]
    lines = [f"Details: {'; '.join(facts)}."] if facts else []
    related = (part.table.name for part in order.layout.related if order.rows[part])
    return [*lines, *(of_table(order, "it", table) for table in related)]
