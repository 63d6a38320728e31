"""Writes what was inferred as a commented shop.toml, for the user to correct and extend."""

from collections.abc import Iterator

from data.joins import reachable
from data.money import is_money, unsold_statuses
from data.names import literal, spelled, toml_key, toml_string
from data.schema import Column, Schema
from data.shop import Shop
from data.vocabulary import PRICE, QUANTITY, TOTAL


def starter_toml(shop: Shop) -> str:
    schema = shop.schema
    sections = (_general(schema), _joins(schema), _orders(schema), _fields(shop), _tables(schema))
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def _general(schema: Schema) -> Iterator[str]:
    yield "# What Storedesk inferred from this folder. After editing it, run `storedesk check`."
    yield f"name = {toml_string(schema.name)}"
    yield '# currency = "USD"'
    yield '# today = 2026-12-31  # what "last month" counts from; default: the clock'
    yield '# notes = "Shipping is not revenue."  # plain-language rules for the analyst'


def _joins(schema: Schema) -> Iterator[str]:
    yield "# many = one: each row on the left points at one row on the right."
    yield "joins = ["
    for join in schema.own_joins:
        text = f"{spelled(join.many, join.many_column)} = {spelled(join.one, join.one_column)}"
        yield f"    {toml_string(text)},"
    yield "]"


def _orders(schema: Schema) -> Iterator[str]:
    if schema.orders is None:
        yield "# No table of orders was found. If there is one, name it:"
        yield '# [orders]\n# table = "orders"\n# id = "order_id"\n# date = "order_date"'
        return
    yield f"[orders]\ntable = {toml_string(schema.orders.table)}\nid = {toml_string(schema.orders.id)}"
    if schema.orders.date:
        yield f"date = {toml_string(schema.orders.date)}"


def _fields(shop: Shop) -> Iterator[str]:
    yield "# A field is an expression over one row, usable like a column. Say what revenue means here."
    yield "# With a `where`, it counts only those rows, in every query."
    yield from (f"# {line}" for line in revenue_section(shop))
    yield '# synonyms = ["sales"]'


def revenue_section(shop: Shop) -> list[str]:
    """The likeliest definition of revenue, as lines of shop.toml. It leaves out orders that were no sale."""
    tests = [
        f"coalesce({spelled(column.table, column.name)}, '') NOT IN ({', '.join(map(literal, values))})"
        for column, values in unsold_statuses(shop).items()
    ]
    where = [f"where = {toml_string(' AND '.join(tests))}"] if tests else []
    return ["[fields.Revenue]", f"sql = {toml_string(_likely_revenue(shop.schema))}", *where]


def _likely_revenue(schema: Schema) -> str:
    for table in schema.tables.values():
        if schema.orders and schema.orders.table in reachable(schema.joins, table.name):
            measures = [column for column in table.columns if column.role == "measure"]
            factors: list[Column] = []
            for kind in (QUANTITY, PRICE):
                factors += [column for column in measures if kind.ends(column.name)][:1]
            if len(factors) == 2:
                return " * ".join(spelled(table.name, column.name) for column in factors)
    columns = schema.tables[schema.orders.table].columns if schema.orders else ()
    amounts = sorted(
        (c for c in columns if is_money(c) and not c.sql), key=lambda c: not TOTAL.within(c.name)
    )
    return (
        spelled(amounts[0].table, amounts[0].name) if amounts else "order_items.quantity * order_items.price"
    )


def _tables(schema: Schema) -> Iterator[str]:
    yield "# The tables that were found:"
    for table in schema.own_tables.values():
        yield f"#   {table.name}: {table.rows:,} rows"
        yield from (
            f"#     {toml_string(c.name)}: {_one_line(c.problem)}" for c in table.columns if c.problem
        )
    yield from (f"#   {name} did not load. {_one_line(reason)}" for name, reason in schema.unreadable.items())
    yield "# Where a file cannot tell how it is written, say so:"
    yield f"# [tables.{toml_key(next(iter(schema.tables), 'orders'))}]"
    yield '# date_order = "day-first"\n# decimal = ","\n# encoding = "cp1252"'


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
