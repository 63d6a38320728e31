"""Reads a table's header: which export it is, and what each column may hold."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from data.names import words
from data.schema import Column, Table
from data.vocabulary import CURRENCY_CODE, PRICE, QUANTITY, TERM_OF

AMOUNTS = ("sales", "subtotal", "net", "total", "amount", "gross")
PRICES = ("unit_price", "price")
ITEM = ("sku", "product_id", "product", "full_name")
_CREDIT_NOTE = (("cn",), ("crn",), ("credit", "note"), ("credit", "memo"))  # as in a first column "CN No"
_TAX_BASIS = re.compile(
    r"\b(?:(?P<ex>(?:ex|exc|excl|excluding|before|pre|without|net of) tax|extax|exvat|net$|^net)"
    r"|(?P<inc>(?:inc|incl|including|with|after) tax|incvat|gross$|^gross))\b"
)
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Layout:
    """A slot is what a column holds as written, such as a unit price. Roles are worked out from slots."""

    table: Table
    slots: dict[str, list[Column]]
    kind: str = ""
    platform: str = ""
    profile: Mapping[str, Any] = field(default_factory=dict)
    unusable: dict[str, Column] = field(default_factory=dict)  # named as a number, but not read as one

    @property
    def whole_order(self) -> list[str]:
        """The amounts that the platform states for a whole order, whichever of its rows they are on."""
        return [column.name for column in _named(self.table, self.profile.get("whole_order", []))]

    def all(self, *slots: str) -> list[Column]:
        return [column for slot in slots for column in self.slots.get(slot, ())]

    def get(self, *slots: str) -> Column | None:
        return next(iter(self.all(*slots)), None)

    def day(self, *slots: str) -> Column | None:
        """The column that dates a row: one in these slots, or else the table's only date."""
        dates = [column for column in self.table.columns if column.role == "date"]
        return self.get(*slots) or (dates[0] if len(dates) == 1 else None)

    @property
    def has_money(self) -> bool:
        return bool(self.get(*AMOUNTS) or (self.get("quantity") and self.get(*PRICES)))

    @property
    def hides_quantity(self) -> bool:
        """Whether some column looks like a quantity, and none can be used as one."""
        unread = self.unusable.get("quantity")  # a Unit in words is a box or a kilo
        is_named = any(QUANTITY.within(c.name) and not PRICE.within(c.name) for c in self.table.amounts)
        return not self.get("quantity") and (is_named or bool(unread and unread.name.lower() != "unit"))

    def meaning(self, section: str, value: str) -> str:
        """What a value of a status or a type means. The platform's word goes before the usual one."""
        plain = " ".join(re.findall(r"[^\W_]+", value.lower())).removeprefix("wc ")
        stated = (meaning for meaning, values in self.profile.get(section, {}).items() if plain in values)
        usual = (meaning for meaning, pattern in names()[section].items() if re.search(pattern, plain))
        return next(stated, None) or next(usual, "")


@cache
def rules() -> str:
    """Changes whenever a profile or a rule does, so that nothing worked out by older ones is kept."""
    files = sorted([*_HERE.rglob("*.toml"), *_HERE.glob("*.py"), *_HERE.parent.glob("vocabulary.*")])
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@cache
def names() -> dict[str, Any]:
    return tomllib.loads((_HERE / "names.toml").read_text(encoding="utf-8"))


def all_roles() -> list[str]:
    return " ".join(names()["supplies"].values()).split()


@cache
def platforms() -> list[dict[str, Any]]:
    files = sorted((_HERE / "platforms").glob("*.toml"))
    return [tomllib.loads(file.read_text(encoding="utf-8")) for file in files]


@cache
def _patterns() -> list[tuple[str, str, int, re.Pattern[str]]]:
    return [
        (group, slot, rank, re.compile(pattern.replace(" ?", " ").replace(" ", "s?")))
        for group in ("texts", "dates", "marks", "numbers")
        for slot, patterns in names()[group].items()
        for rank, pattern in enumerate(patterns)
    ]


def _written_out(name: str, subject: str = "") -> str:
    parts = [word for word in words(name.replace("%", " percent")) if word not in CURRENCY_CODE]
    return " ".join("product" if word == subject else TERM_OF.get(word, word) for word in parts)


def says_with_tax(column: Column) -> bool:
    """Whether the name says that tax is included. "Gross" does not: it may mean before discounts."""
    basis = _TAX_BASIS.search(_written_out(column.name))
    return bool(basis and basis["inc"] and basis["inc"] != "gross")


@lru_cache(maxsize=4096)
def _proposed(name: str, subject: str) -> list[tuple[str, str, float]]:
    def matching(text: str) -> list[tuple[str, str, float]]:
        plain = text.replace(" ", "")
        return [(group, slot, rank) for group, slot, rank, pattern in _patterns() if pattern.fullmatch(plain)]

    text = _written_out(name, subject)
    if (found := matching(text)) or not (basis := _TAX_BASIS.search(text)):
        return found
    # "Delivery ex VAT" is delivery. Of two such columns, the one without tax is preferred.
    return [
        (group, "subtotal" if basis["ex"] and slot == "total" else slot, rank + (0.5 if basis["inc"] else 0))
        for group, slot, rank in matching(_TAX_BASIS.sub("", text))
        if group == "numbers"
    ] or matching(_TAX_BASIS.sub("total", text) if text.startswith(("product", "line")) else "")


def slots_named(name: str) -> set[str]:
    """What a column may hold, going by its name alone."""
    return {slot for _, slot, _ in _proposed(name, "")}


def _subject(table: Table) -> str:
    """The shop's own word for its products, such as "cake" in cake_name beside cake_category."""
    header = [words(column.name) for column in table.columns]
    for word in (name[0] for name in header if name[1:] in (("name",), ("title",))):
        is_described = {(word, "category"), (word, "price")} & set(header)
        is_sold = is_described or words(table.title)[:2] == (word, "sale")
        if is_sold and word not in names()["not_products"].split() and word not in TERM_OF:
            return word
    return ""


def _fits(group: str, slot: str, column: Column) -> bool:
    if group == "numbers":
        return column.kind in ("integer", "number") and not column.name.endswith("?")  # "In stock?" is 1 or 0
    if group == "dates":
        return column.role == "date"
    is_code = slot in ("order", "sku") or slot.endswith("_id")
    return group == "marks" or column.kind == "text" or (is_code and column.kind == "integer")


def _header(name: str) -> str:
    return "".join(re.findall(r"[^\W_]+|#", name.lower()))


def _named(table: Table, listed: str | list[str]) -> Iterator[Column]:
    """The columns that a profile names. A star stands for any ending."""
    for name in [listed] if isinstance(listed, str) else listed:
        for column in table.columns:
            own = _header(column.name)
            if own.startswith(_header(name)) if name.endswith("*") else own == _header(name):
                yield column


def _recognised(table: Table) -> tuple[str, Mapping[str, Any]]:
    """Of the exports whose telling columns are all here, the one with the most."""
    header = {_header(column.name) for column in table.columns}
    fitting = [
        (len(export["header"]), platform["name"], {"statuses": platform.get("statuses", {})} | export)
        for platform in platforms()
        for export in platform["exports"]
        if all(not header.isdisjoint(map(_header, name.split("|"))) for name in export["header"])
    ]
    return max(fitting, key=lambda fit: fit[0])[1:] if fitting else ("", {})


def layout_of(table: Table) -> Layout:
    platform, profile = _recognised(table)
    stated = {slot: list(_named(table, listed)) for slot, listed in profile.get("columns", {}).items()}
    taken = {column.name for columns in stated.values() for column in columns}
    subject = _subject(table)
    proposals = sorted(
        (rank, place, group, slot)
        for place, column in enumerate(table.columns)
        for group, slot, rank in _proposed(column.name, subject)
        # A platform's amounts and statuses mean what its profile says, or nothing.
        if not profile or (group in ("texts", "dates") and slot not in ("status", "type", *stated))
        if column.name not in taken and column.distinct and not column.sql
    )
    slots: dict[str, list[Column]] = {}
    unusable: dict[str, Column] = {}
    for _, place, group, slot in proposals:
        if _fits(group, slot, column := table.columns[place]):
            slots.setdefault(slot, []).append(column)
        elif slot in ("customer", "product") and column.kind == "integer" and column.name[-1] not in "sS":
            slots.setdefault(f"{slot}_id", []).append(column)
        elif group == "numbers" and column.kind == "text":
            unusable.setdefault(slot, column)
    for column in set(slots.get("status", ())) & set(slots.get("region", ())):
        # "Order State" is a place only beside another column that is the status.
        slots["status" if slots["status"][1:] else "region"].remove(column)
    for slot, columns in stated.items():
        for column in columns:
            if slot in names()["numbers"] and column.kind == "text":
                unusable |= {slot: column} if column.distinct else {}
            elif column.distinct or slot in names()["marks"]:
                slots.setdefault(slot, []).append(column)
    layout = Layout(table, slots, "", platform, profile, unusable)
    return replace(layout, kind=profile.get("kind") or _kind(layout))


def _kind(layout: Layout) -> str:
    """What a table is about: by its name, if its columns agree, or else by its columns."""
    subject, get = " ".join(words(layout.table.title)), layout.get
    named = [kind for kind, pattern in names()["kinds"].items() if re.search(pattern, subject)]
    is_item, is_dated = get("sku", "product_id", "product"), get("order", "order_date")
    if "orders" in named and re.search(r"\b(and|with)\b", subject):
        return "orders"
    if named and (named[0] != "products" or is_item or get("description", *PRICES, "unit_cost", "cost")):
        return str(named[0])
    if any(words(column.name)[:-1] in _CREDIT_NOTE for column in layout.table.columns[:1]):
        return "refunds"
    if get("rating") and get("review_text") and not get(*AMOUNTS, "quantity"):
        return "reviews"
    if get("order", "quantity", *AMOUNTS):
        return ""
    if is_item and get("stock"):
        return "inventory"
    if is_item and get(*PRICES, "unit_cost", "cost") and not is_dated:
        return "products"
    buyer = get("customer_id")
    return "customers" if buyer and buyer.distinct == layout.table.rows and not is_item else ""
