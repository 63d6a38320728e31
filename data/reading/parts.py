"""Reads the files of one export, such as orders_1.csv and orders_2.csv, as one table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb

from data.names import numbered_apart, quote
from data.orders import order_id_of
from data.reading.readings import Reading
from data.reading.spelling import settled_table
from data.schema import Column, Kind, Schema, Table
from data.store import TARGET, Store, Stored

_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    "oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_SERIAL = re.compile(
    rf"(?i)(?<![^\W\d_])(?:{_MONTHS}|(?:q|part|week|fy)_?\d+)(?![^\W\d_])|\d+[년월일年月日]?"
)
_WIDER: dict[frozenset[Kind], Kind] = {
    frozenset({"integer", "number"}): "number",
    frozenset({"date", "timestamp"}): "timestamp",
}


def common_name(name: str) -> str:
    """A name without its numbers and months: `orders_2024_March` gives `orders`."""
    return "_".join(re.findall(r"[^\W_]+", _SERIAL.sub("_", name))) or "export"


def with_parts_joined(
    db: duckdb.DuckDBPyConnection, stored: Mapping[str, Stored], files: Iterable[str], store: Store
) -> dict[str, Stored]:
    """The tables, with each set of parts replaced by its whole. `files` names those that could be parts."""
    families: dict[object, list[Stored]] = {}
    for entry in (stored[name] for name in files if name in stored):
        origin = common_name(entry.table.source).lower()
        families.setdefault((origin, _column_names(entry.table)), []).append(entry)
    tables = dict(stored)
    for parts in (family for family in families.values() if family[1:]):
        version = [part.path.name for part in parts]
        if apart_by := store.remembered("parts", version, partial(_told_apart_by, db, parts)):
            for part in parts:
                del tables[part.table.name]
            name = numbered_apart([*tables, common_name(parts[0].table.name)])[-1]
            tables[name] = store.table(name, version, partial(_stack, name, parts, apart_by))
    return tables


def lookalikes(schema: Schema, table: Table) -> list[Table]:
    """The other tables that may hold more of the same rows."""
    own = _column_names(table)

    def is_alike(other: Table) -> bool:
        theirs = _column_names(other)
        if own == theirs and len(own) > 2:
            return True
        return len(own & theirs) >= 0.75 * len(own | theirs) and (
            common_name(other.name).lower() == common_name(table.name).lower()
        )

    return [other for other in schema.tables.values() if other.name != table.name and is_alike(other)]


def _column_names(table: Table) -> frozenset[str]:
    return frozenset(column.name for column in table.columns if not column.sql)


def _told_apart_by(db: duckdb.DuckDBPyConnection, parts: Sequence[Stored]) -> str | None:
    """The id, or failing that the date, if no value of it is in two parts and the columns' kinds agree."""
    tables = [part.table for part in parts if part.table.rows]
    if not tables or not all(_reading(tables, column.name) for column in tables[0].columns):
        return None
    keys = {table.key for table in tables}
    dates = (column.name for column in tables[0].columns if column.role == "date")
    name = (keys.pop() if len(keys) == 1 else None) or order_id_of(tables[0]) or next(dates, None)
    if name is None:
        return None
    values = " UNION ALL ".join(
        f"SELECT DISTINCT {quote(name)}::VARCHAR AS id FROM {part.attach(db)}" for part in parts
    )
    shared = f"SELECT 1 FROM ({values}) WHERE id NOT NULL GROUP BY id HAVING count(*) > 1 LIMIT 1"
    return None if db.execute(shared).fetchall() else name


def _filled(tables: Sequence[Table], name: str) -> list[Column]:
    """The column in the parts that have values in it: an empty column's kind is only a guess."""
    columns = [table.column(name) for table in tables]
    return [column for column in columns if column.distinct] or columns[:1]


def _reading(tables: Sequence[Table], name: str) -> Reading | None:
    """What the column is in the whole, if the parts agree."""
    columns = _filled(tables, name)
    kinds = frozenset(column.kind for column in columns)
    kind = columns[0].kind if len(kinds) == 1 else _WIDER.get(kinds)
    if kinds == {"integer", "text"} and not any(c.role == "measure" or c.problem for c in columns):
        kind = "text"  # postcodes, say, with letters in only one part
    if kind is None or len({column.percent for column in columns}) > 1:
        return None
    problem = next((column.problem for column in columns if column.problem), None)
    return Reading(kind, quote(name), problem=problem, percent=columns[0].percent)


def _stack(
    name: str, parts: Sequence[Stored], apart_by: str, db: duckdb.DuckDBPyConnection, _: Path
) -> Table:
    tables = [part.table for part in parts]
    readings = {c.name: reading for c in tables[0].columns if (reading := _reading(tables, c.name))}

    def rows_of(part: Stored) -> str:
        cells = (
            quote(n) if part.table.column(n) in _filled(tables, n) else f"NULL AS {quote(n)}"
            for n in readings
        )
        return f"SELECT {', '.join(cells)} FROM {part.attach(db)}"

    db.execute(f"CREATE TABLE {TARGET} AS {' UNION ALL '.join(map(rows_of, parts))}")
    files = tuple(table.source for table in tables)
    whole = settled_table(db, name, ", ".join(files), readings)
    joined = f"Its {len(files)} files have the same columns and no {apart_by} in common, so are one table."
    remarks = dict.fromkeys([joined, *(remark for table in (*tables, whole) for remark in table.remarks)])
    return replace(whole, parts=files, remarks=tuple(remarks))
