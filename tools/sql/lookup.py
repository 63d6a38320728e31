"""Queries that end in `= 'key'` and are asked for key after key. Compiling costs far more than running."""

import re
from dataclasses import dataclass, field, replace
from datetime import date
from weakref import WeakKeyDictionary

from data.schema import Schema
from data.shop import Shop
from tools.result import Result
from tools.sql.run import Prepared, prepare, query_errors, run_prepared, run_query

# The compiler treats all whole numbers alike, and all keys with a letter. Any other key may be a date.
_KEYED = re.compile(r"(.+ = )'(?:(\d+)|([\d_#-]*[A-Za-z][\w#-]*))'", re.ASCII | re.DOTALL)
_ANY_NUMBER, _ANY_TEXT = "7310582946017", "storedesk-any-key"


@dataclass
class _Known:
    schema: Schema
    today: date
    queries: dict[str, Prepared] = field(default_factory=dict)


_known: WeakKeyDictionary[Shop, _Known] = WeakKeyDictionary()


def run_lookup(shop: Shop, sql: str) -> Result:
    """Gives what `run_query` gives. Only for queries that code writes, since each is kept."""
    if "measure." in sql or not (keyed := _KEYED.fullmatch(sql)):
        return run_query(shop, sql)
    start, number, text = keyed.groups()
    stand_in, key = (_ANY_NUMBER, number) if number else (_ANY_TEXT, text)
    with query_errors():
        query = _prepared(shop, f"{start}'{stand_in}'")
        result = run_prepared(shop, replace(query, sql=sql, text=query.text.replace(stand_in, key)))
    receipt = result.receipt
    receipt.computed = receipt.computed.replace(stand_in, key)
    receipt.filters = [condition.replace(stand_in, key) for condition in receipt.filters]
    result.matched = [(column, value.replace(stand_in, key)) for column, value in result.matched]
    return result


def _prepared(shop: Shop, sql: str) -> Prepared:
    schema, known = shop.schema, _known.get(shop)
    if not (known and known.schema is schema and known.today == schema.today):
        known = _known[shop] = _Known(schema, schema.today)
    if sql not in known.queries:
        known.queries[sql] = prepare(schema, sql)
    return known.queries[sql]
