"""What an order's own rows say of an item beyond its name: its options, its notes and its discount code."""

import re

from data.names import Vocabulary, words
from data.schema import Column
from tools.orders.record import Item, Order
from tools.rules.wording import says

_REMARKS = Vocabulary(
    "variation variant option property attribute meta note comment remark message instruction tag"
)


def roots(text: str) -> frozenset[str]:
    """Gives "personalised" and "Personalization" one root. A stemmer would give it to "person" too."""
    bare = (re.sub(r"(?<=\w{4})(?:ed|ing|ation|e)$", "", word) for word in words(text))
    return frozenset(re.sub(r"(.)\1$", r"\1", re.sub(r"is$", "iz", word)) for word in bare)


def remarks(order: Order, item: Item) -> list[tuple[str, bool]]:
    """Each remark that is not a denial, and whether it is surely about this item of the order."""
    lines, found = order.layout.lines or order.layout.head, []
    for column in dict.fromkeys([*lines.table.columns, *order.layout.head.table.columns]):
        is_of_line = column.table == lines.table.name and not column.once_per
        is_of_line &= lines is not order.layout.head or column == order.roles.get("variant")
        values = [item.row.get(column)] if column.table == lines.table.name else order.values(column)
        for text in (_remark(column, value) for value in values if value):
            parts = (part for part in re.split(r"[,;|\n]|\. ", text) if not says("a denial", part))
            found += [(part, is_of_line or not order.items[1:]) for part in parts if part]
    return found


def _remark(column: Column, value: object) -> str:
    """A cell as a remark. A heading such as Engraving is part of it."""
    if says("made for the buyer", " ".join(words(column.name))):
        return f"{column.name}: {value}"
    return str(value) if column.kind == "text" and _REMARKS.within(column.name) else ""
