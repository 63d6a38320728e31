"""Names the files, rows and cells that were not read, in every answer that they could change."""

from collections.abc import Collection, Iterator

from data.money import defined_by
from data.reading.file_names import subjects
from data.reading.numbers import is_currency, one_currency
from data.reading.parts import lookalikes
from data.schema import Column, Schema, Table
from tools.formats import listed


def file_caveats(schema: Schema, used: Collection[Table], read: Collection[Column] = ()) -> list[str]:
    """`read` are the columns and fields that the answer was computed from."""
    return list(dict.fromkeys([*_unreadable(schema, used), *_incomplete(schema, used, read)]))


def _incomplete(schema: Schema, used: Collection[Table], read: Collection[Column]) -> Iterator[str]:
    for table in used:
        if files := [other.source for other in lookalikes(schema, table) if other not in used]:
            yield f"This leaves out {listed(files)}, which may hold more such rows. See `storedesk check`."
        yield from table.gaps
    noted = [
        column for table in used for column in (*table.columns, *table.derived) if column.gap or column.unit
    ]
    behind = [
        c for c in noted if any((c.table, c.name) == (r.table, r.name) or defined_by(r, c) for r in read)
    ]
    yield from (gap for column in behind if column.gap for gap in column.gap.split("\n"))
    priced = {column.unit: column.name for column in behind if is_currency(column.unit)}
    if not one_currency(priced):
        yield f"{listed([f'{name} is in {sign}' for sign, name in priced.items()])}. Nothing is converted."


def order_caveats(schema: Schema) -> list[str]:
    """Names the unread files and rows, in which an order that was not found might be."""
    if not schema.orders:
        return []
    table = schema.tables[schema.orders.table]
    return file_caveats(schema, [table], [table.column(schema.orders.id)])


def missing_order(schema: Schema, typed: str) -> str:
    doubts = " ".join(order_caveats(schema))
    return f"There is no order {typed}".strip() + (f" in what was read. {doubts}" if doubts else ".")


def _unreadable(schema: Schema, used: Collection[Table]) -> Iterator[str]:
    """Names each file that could not be read, unless its name shows that it is about something else."""
    about = set().union(*(subjects(table.name) for table in used))
    if "orders" in about or (schema.orders and any(table.name == schema.orders.table for table in used)):
        about |= {"orders", "returns"}
    is_unclear = any(
        not subjects(t.name) and not (schema.orders and t.name == schema.orders.table) for t in used
    )
    for name, reason in schema.unreadable.items() if used else ():
        if is_unclear or not subjects(name) or subjects(name) & about:
            yield f"This leaves out {reason}"
