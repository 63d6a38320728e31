"""Everything that was recognised in a shop's files, each with the other ways in which it could be read."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from app.errors import UsageError
from data.catalogue.layouts import PRICES, layout_of
from data.catalogue.overrides import fits
from data.corrections import chosen, column_at
from data.errors import ShopError
from data.reading.file_names import common_name
from data.schema import Column, Schema
from data.shop import Shop
from tools.formats import capitalised, listed

MAX_STATUSES = 30
ROLES = {
    "order": "Order number",
    "order_date": "Order date",
    "status": "Order status",
    "quantity": "Quantity",
    "unit_price": "Price of one unit",
    "discount": "Discount",
    "sales": "Sales, without tax or shipping",
    "shipping": "Shipping charged",
    "tax": "Tax",
    "order_total": "Order total",
    "fee": "Fees",
    "refund": "Amount refunded",
    "sku": "SKU",
    "vendor": "Supplier or brand",
    "price": "Listed price",
    "cost": "Cost of one unit",
    "customer_id": "Customer number",
    "returned": "Units returned",
}
_PLAIN = """product variant category stock reorder_level customer email country region city channel
payment_method shipping_method discount_code shipped_date delivered_date refund_date return_date return_reason
return_note rating review_text review_date"""
ROLES |= {role: capitalised(role.replace("_", " ")) for role in _PLAIN.split()}
_CURRENCIES = """AED ARS AUD BDT BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES
KRW MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"""
_NEEDED = ("order", "unit_price", "quantity", "sales")  # these are replaced, never just taken away
_STATUSES = {"sale": "Counts as a sale", "unsold": "Left out"}
_WRITINGS = {
    "date_order": (
        "How are dates written in {}?",
        {"day-first": "Day first: 31/12", "month-first": "Month first: 12/31"},
    ),
    "decimal": ("How are amounts written in {}?", {".": "1,234.50", ",": "1.234,50"}),
    "encoding": (
        "In which alphabet was {} saved?",
        {
            "utf-8": "Any (Unicode)",
            "cp1252": "Western European",
            "cp1250": "Central European",
            "cp1251": "Cyrillic",
            "cp1253": "Greek",
            "cp1254": "Turkish",
            "cp932": "Japanese",
            "cp949": "Korean",
            "gb18030": "Simplified Chinese",
            "cp950": "Traditional Chinese",
        },
    ),
}


class Control(BaseModel):
    key: str
    group: Literal["doubts", "columns", "statuses", "files", "links", "gone"]
    label: str
    now: str = ""  # how it is read, if it was found
    options: list[tuple[str, str]] = []  # each value with its label
    chosen: str | None = None


def controls(shop: Shop) -> list[Control]:
    schema, choices = shop.schema, shop.choices
    found = [*_doubts(schema), *_columns(schema), *_statuses(shop), *_files(shop), *_links(schema)]
    for control in found:
        control.chosen = choices.get(control.key)
    gone = [
        Control(key=f"role:{role}", group="gone", label=ROLES[role], now=place, chosen=place)
        for role, place in chosen(choices, "role").items()
        if place and role in ROLES and not ((at := column_at(place, schema.tables)) and fits(role, at))
    ]
    return [*gone, *found]


def choose(shop: Shop, key: str, option: str | None) -> None:
    """None takes a choice back. One with which the shop cannot be read is not kept."""
    offered = (value for control in controls(shop) if control.key == key for value, _ in control.options)
    if option is not None and option not in offered:
        raise UsageError("That is not one of the choices now. Reload the page to see them.")
    before, unreadable = shop.choices.get(key), set(shop.schema.unreadable)
    shop.settle(key, option)
    try:
        if option is not None and set(shop.schema.unreadable) - unreadable:
            raise ShopError("One of them would no longer open.")
    except ShopError as error:
        shop.settle(key, before)
        raise UsageError(f"The files cannot be read that way, so nothing was changed. {error}") from None


def _doubts(schema: Schema) -> Iterator[Control]:
    for doubt in sorted((*schema.catalogue.doubts, *schema.catalogue.settled), key=lambda doubt: doubt.key):
        options = [(option, option) for option in doubt.options]
        yield Control(key=doubt.key, group="doubts", label=doubt.question, now=options[0][0], options=options)


def _named(schema: Schema, column: Column) -> str:
    table = schema.tables[column.table]
    return f"{column.name} ({table.title if table.parts else table.source})"


def _offered(schema: Schema, columns: list[Column]) -> list[tuple[str, str]]:
    return [(f"{column.table}.{column.name}", _named(schema, column)) for column in columns]


def _usable(schema: Schema) -> list[Column]:
    return [column for column in schema.columns if column.distinct and not (column.sql or column.problem)]


def _columns(schema: Schema) -> Iterator[Control]:
    roles, usable = schema.catalogue.roles, _usable(schema)
    layouts = {name: layout_of(table) for name, table in schema.own_tables.items()}
    sold = layouts.get(roles["sales"].table) if "sales" in roles else None
    for role, label in ROLES.items():
        column = (sold and sold.get(*PRICES)) if role == "unit_price" else roles.get(role)
        now = _named(schema, column) if column else ""
        if column and column.derived:
            slot, most = "unit_cost" if role == "cost" else role, 2 if role == "discount" else 1
            read = [_named(schema, c) for at in layouts.values() for c in at.slots.get(slot, [])[:most]]
            worked_out = capitalised(column.about or "worked out from other columns")
            now = listed(read) if read and role != "sales" else worked_out
        options = _offered(schema, [each for each in usable if _suits(role, each)])
        options += [] if role in _NEEDED else [("", "None of the columns")]
        yield Control(key=f"role:{role}", group="columns", label=label, now=now, options=options)
    if roles.get("currency") is None or roles["currency"].distinct < 2:
        codes = [(code, code) for code in _CURRENCIES.split()]
        yield Control(
            key="currency", group="columns", label="Currency", now=schema.currency or "", options=codes
        )


def _suits(role: str, column: Column) -> bool:
    """A name or a code may be written in digits, but is no date or amount."""
    is_wording = fits(role, Column("", "", "text", "other"))
    return fits(role, column) and (not is_wording or column.kind in ("text", "integer"))


def _statuses(shop: Shop) -> Iterator[Control]:
    roles = shop.schema.catalogue.roles
    status, counts = roles.get("status"), roles.get("counts")
    if not (status and counts) or status.sql or counts.sql or not counts.derived:
        return  # the shop's own definition decides
    layout = layout_of(shop.schema.tables[status.table])
    for value in shop.values(status, MAX_STATUSES) if status != layout.get("fulfillment") else ():
        usual = "unsold" if layout.meaning("statuses", value) in ("cancelled", "unsold", "credit") else "sale"
        options = [option for option in _STATUSES.items() if option[0] != usual]
        yield Control(
            key=f"status:{value}", group="statuses", label=value, now=_STATUSES[usual], options=options
        )


def _files(shop: Shop) -> Iterator[Control]:
    """How each file is written. A setting that the file leaves unclear is listed with the doubts."""
    schema, seen = shop.schema, set()
    problems = {name: " ".join(c.problem or "" for c in t.columns) for name, t in schema.own_tables.items()}
    for name, problem in (problems | schema.unreadable).items():
        table = schema.tables.get(name)
        assumed = {
            "decimal": table and any(column.kind == "number" for column in table.columns),
            "encoding": table and not table.parts and table.source.lower().endswith((".csv", ".tsv")),
        }
        for setting, (question, options) in _WRITINGS.items():
            key = f"{setting}:{name if setting == 'encoding' else common_name(name)}"
            is_unclear = f"Set {setting} " in problem
            if key not in seen and (is_unclear or assumed.get(setting) or key in shop.choices):
                seen.add(key)
                yield Control(
                    key=key,
                    group="doubts" if is_unclear else "files",
                    label=question.format(table.source if table else problem.partition(": ")[0]),
                    now="" if is_unclear else "As the file shows",
                    options=list(options.items()),
                )


def _links(schema: Schema) -> Iterator[Control]:
    """A column of codes may point at a column that has one row for each."""
    codes = [c for c in _usable(schema) if c.role in ("id", "label") and c.kind in ("text", "integer")]
    unique = [c for c in codes if c.distinct + c.nulls == schema.tables[c.table].rows]
    joined = {(j.many, j.many_column): schema.tables[j.one].column(j.one_column) for j in schema.own_joins}
    for column in _usable(schema):
        target = joined.get((column.table, column.name))
        options = _offered(schema, [other for other in unique if other.table != column.table])
        if target or (options and column in codes):
            yield Control(
                key=f"join:{column.table}.{column.name}",
                group="links",
                label=_named(schema, column),
                now=_named(schema, target) if target else "",
                options=[*options, ("", "Nothing")],
            )
