"""Makes a table of lines from an export that has each order's lines side by side."""

from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import duckdb

from data.catalogue.layouts import layout_of, rules
from data.names import literal, quote
from data.reading.profile import profile
from data.schema import Column, Kind, Table
from data.store import TARGET, Store, Stored

_TYPES: dict[str, tuple[Kind, str]] = {
    "quantity": ("integer", "BIGINT"),
    "name": ("text", "VARCHAR"),
    "sku": ("text", "VARCHAR"),
}


def unpacked(stored: Stored, store: Store) -> Stored | None:
    def selects() -> list[str]:
        layout, found = layout_of(stored.table), []
        lines, order = layout.profile.get("lines"), layout.get("order")
        names = {column.name.lower(): quote(column.name) for column in stored.table.columns}
        if not lines or not order:
            return []
        for number in count(1):
            cells = {new: names.get(old.format(number).lower()) for new, old in lines["columns"].items()}
            if not all(cells.values()):
                if not (packed := names.get(lines["packed"].format(number))):
                    break
                patterns = {new: literal(f"(?:^|[|]){key}:([^|]*)") for new, key in lines["keys"].items()}
                cells = {new: f"nullif(regexp_extract({packed}, {p}, 1), '')" for new, p in patterns.items()}
            items = ", ".join(f"try_cast({cell} AS {_type(new)[1]}) AS {new}" for new, cell in cells.items())
            found.append(f"SELECT {quote(order.name)}, {items}, rowid AS _row, {number} AS _item FROM packed")
        return found

    queries = store.remembered("side by side", (rules(), stored.path.name), selects)
    name = f"{stored.table.name}_lines"
    return store.table(name, stored.path.name, partial(_build, name, stored, queries)) if queries else None


def _type(name: str) -> tuple[Kind, str]:
    return _TYPES.get(name.removeprefix("item_"), ("number", "DECIMAL(18,4)"))


def _build(name: str, stored: Stored, queries: list[str], db: duckdb.DuckDBPyConnection, _: Path) -> Table:
    db.execute(
        f"CREATE TABLE {TARGET} AS WITH packed AS (SELECT *, rowid FROM {stored.attach(db)}) "
        f"SELECT * EXCLUDE (_row, _item) FROM ({' UNION ALL '.join(queries)}) "
        "WHERE item_name NOT NULL ORDER BY _row, _item"
    )
    order, *others = (row[0] for row in db.execute(f"DESCRIBE {TARGET}").fetchall())
    kinds = {order: stored.table.column(order).kind} | {column: _type(column)[0] for column in others}
    table = profile(db, name, stored.table.source, [Column(name, c, kinds[c], "other") for c in kinds])
    remark = f"These are the products that {stored.table.name} has side by side, a row each."
    return replace(table, key=None, label=(), parts=stored.table.parts, remarks=(remark,))
