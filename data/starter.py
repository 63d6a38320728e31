"""Writes what was inferred as a commented shop.toml, for the user to correct and extend."""

from collections.abc import Iterator

from data.names import spelled, toml_key, toml_string
from data.schema import Schema
from data.shop import Shop


def starter_toml(shop: Shop) -> str:
    return "\n".join(_lines(shop.schema)) + "\n"


def _lines(schema: Schema) -> Iterator[str]:
    yield "# What Storedesk inferred from this folder. After editing it, run `storedesk check`."
    yield f"name = {toml_string(schema.name)}"
    yield '# currency = "USD"'
    yield '# today = 2026-12-31  # what "last month" counts from; default: the clock'
    yield '# notes = "Shipping is not revenue."  # plain-language rules for the analyst'

    yield "\n# many = one: each row on the left points at one row on the right.\njoins = ["
    for join in schema.own_joins:
        text = f"{spelled(join.many, join.many_column)} = {spelled(join.one, join.one_column)}"
        yield f"    {toml_string(text)},"
    yield "]\n"

    if schema.orders:
        yield "[orders]"
        yield from (f"{key} = {toml_string(name)}" for key, name in vars(schema.orders).items() if name)
    else:
        yield "# No table of orders was found. If there is one, name it:"
        yield '# [orders]\n# table = "orders"\n# id = "order_id"\n# date = "order_date"'

    yield '\n# What the columns mean. Correct one by naming another column or a field, or "" for none.'
    yield "# [roles]"
    for role, column in schema.catalogue.roles.items():
        if not column.derived:
            yield f"# {role} = {toml_string(f'{column.table}.{column.name}')}"
        elif role == "sales":
            yield f"#   (sales come from {_one_line(column.about)})"

    yield "\n# A field is an expression over one row, usable like a column."
    yield '# [fields.Overdue]\n# sql = "orders.shipped_date IS NULL AND orders.order_date < current_date - 3"'

    yield "\n# The tables that were found:"
    for table in schema.own_tables.values():
        yield f"#   {table.name}: {table.rows:,} rows"
        for column in table.columns:
            if column.problem:
                yield f"#     {toml_string(column.name)}: {_one_line(column.problem)}"
    yield from (f"#   {name} did not load. {_one_line(reason)}" for name, reason in schema.unreadable.items())
    yield "# Where a file cannot tell how it is written, say so:"
    yield f"# [tables.{toml_key(next(iter(schema.tables), 'orders'))}]"
    yield '# date_order = "day-first"\n# decimal = ","\n# encoding = "cp1252"'


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
