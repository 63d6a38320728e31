"""Which columns hold money, and in what currency."""

import re

from data.joins import reached_from
from data.names import Vocabulary, words
from data.schema import Column, Schema, Table
from data.vocabulary import CURRENCY_CODE, MONEY, PRICE, QUANTITY, REVENUE

NOT_A_SALE = re.compile("cancel|refund|void|취소|환불|取消|退款|storn|annul", re.IGNORECASE)

CURRENCY_OF_SIGN = {"$": "USD", "£": "GBP", "€": "EUR", "₩": "KRW", "원": "KRW", "₹": "INR", "円": "JPY"}
CURRENCY_OF_SIGN["R$"] = "BRL"
_EXCHANGE = Vocabulary("fx exchange conversion", "환율 汇率 kurs")
CURRENCY = Vocabulary("currency devise moneda", "통화 币种 währung")
_NOT_MONEY = Vocabulary("count number weight day point stock @percent rating")
_MAYBE_MONEY = Vocabulary("discount margin net gross value")


def is_money(column: Column) -> bool:
    """Whether the name says money in the shop's currency. One such as amount_usd has its own currency."""
    name = column.name
    if column.role != "measure" or column.percent or "%" in name or CURRENCY_CODE.within(name):
        return False
    if PRICE.ends(name):
        return True
    named = any(MONEY.ends(text) or REVENUE.ends(text) for text in (name, *column.synonyms))
    return named and not (QUANTITY.within(name) or _NOT_MONEY.within(name))


def may_be_money(column: Column) -> bool:
    """Like `is_money`, but also true of a discount or a margin, which could be a fraction."""
    is_amount = column.role == "measure" and not column.percent
    return is_money(column) or (is_amount and _MAYBE_MONEY.ends(column.name))


def currency_columns(table: Table) -> list[Column]:
    return [c for c in table.columns if c.kind == "text" and not c.sql and CURRENCY.within(c.name)]


def mixed_currency(schema: Schema, table: str) -> Column | None:
    """The nearest column that gives the currency of a table's rows, if it holds more than one."""
    for name in reached_from(schema.joins, table):
        if stored := currency_columns(schema.tables[name]):
            plainest = min(stored, key=lambda column: len(words(column.name)))
            return plainest if plainest.distinct > 1 else None
    return None


def is_exchange_rate(column: Column) -> bool:
    name = f"{column.table} {column.name}"
    is_rate = "rate" in words(name) and (words(column.table) == ("rate",) or CURRENCY.within(name))
    return column.role == "measure" and (is_rate or _EXCHANGE.within(name))


def defined_by(field: Column, column: Column) -> bool:
    """Whether a field's expression or its `where` reads the column."""
    return bool(field.sql and re.search(rf'\."?{re.escape(column.name)}(?!\w)', f"{field.sql} {field.where}"))
