"""Reads the files of one export, such as orders_1.csv and orders (2).xlsx, as one table."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path

import duckdb

from data.names import literal, numbered_apart, quote, words
from data.orders import order_id_of
from data.reading.dates import SUMMER_TIME, commonest_offset
from data.reading.file_names import common_name, copy_rank, date_in, places, plain_words, subjects
from data.reading.numbers import CURRENCY, is_currency, one_currency
from data.reading.records import past_dates, records_of
from data.reading.spelling import profiled_table
from data.reading.versions import Versions
from data.schema import Column, Kind, Schema, Table
from data.store import TARGET, Store, Stored, scalar

PLATFORM_COLUMNS = 10  # files with this many columns in common are one export, whatever their names
_CURRENCY_IN_NAME = re.compile(rf"[ _(\[]*(?<![A-Za-z])({CURRENCY})(?![A-Za-z])[)\]]?")
_TYPES = {"integer": "BIGINT", "number": "TINYINT"}  # the narrowest, so that the other parts decide
_WIDER: dict[frozenset[Kind], Kind] = {
    frozenset({"integer", "number"}): "number",
    frozenset({"date", "timestamp"}): "timestamp",
}


@dataclass(frozen=True)
class Part:
    stored: Stored
    saved: float  # the file's modification time

    @property
    def table(self) -> Table:
        return self.stored.table


class _ApartError(Exception):
    """The files look alike, but joining them could count something twice or drop it."""


def with_parts_joined(
    parts: Sequence[Part], taken: Collection[str], pinned: Collection[str], store: Store
) -> dict[str, Stored]:
    """The files' tables, with each set of parts as one. A whole takes the name of its `pinned` part."""
    tables = {part.table.name: part.stored for part in parts}

    def join(family: Sequence[Part]) -> bool:
        names = [part.table.name for part in family]
        kept = [name for name in names if name in pinned and name != common_name(name)]
        if not family[1:] or kept[1:] or (kept and common_name(kept[0]) in pinned):
            return False  # shop.toml treats them as different tables
        others = [name for name in (*taken, *tables) if name not in names]
        usual = Counter(
            common_name(p.table.name) for p in sorted(family, key=lambda p: not subjects(p.table.name))
        )
        name = kept[0] if kept else numbered_apart([*others, usual.most_common(1)[0][0]])[-1]
        version = [part.stored.path.name for part in family]
        whole = partial(store.table, name, version, partial(_stack, name, family))

        def can_join() -> bool:
            with suppress(_ApartError, duckdb.DataError, duckdb.OutOfMemoryException):
                return bool(whole())
            return False

        if joins := store.remembered("parts", (name, version), can_join):
            for part in family:
                del tables[part.table.name]
            tables[name] = whole()
        return bool(joins)

    for group in _groups(parts):
        families: dict[object, list[Part]] = {}
        for part in group:
            families.setdefault(plain_words(part.table.source), []).append(part)
        if len(families) == 1 or not (all(order_id_of(part.table) for part in group) and join(group)):
            for family in families.values():
                join(family)
    return tables


def _groups(parts: Sequence[Part]) -> list[list[Part]]:
    groups: list[list[Part]] = []
    for part in parts:
        group = next((group for group in groups if _is_alike(group[0].table, part.table)), None)
        if group is None:
            groups.append(group := [])
        group.append(part)
    return groups


def lookalikes(schema: Schema, table: Table) -> list[Table]:
    """The other tables that may hold more of the same rows."""
    return [other for other in schema.tables.values() if other.name != table.name and _is_alike(table, other)]


def _is_alike(table: Table, other: Table) -> bool:
    own, theirs = _by_key(table).keys(), _by_key(other).keys()
    shared = len(own & theirs)
    if not shared or shared < max(len(own), len(theirs)) / 2:
        return False
    if plain_words(table.files[0]) == plain_words(other.files[0]):
        return shared >= 0.6 * min(len(own), len(theirs))
    about = [subjects(each.name) for each in (table, other)]
    return shared > 2 and shared >= 0.85 * len(own | theirs) and about[0] ^ about[1] <= {"orders"}


@lru_cache(maxsize=8192)
def _key(name: str) -> str:
    return "".join(words(_CURRENCY_IN_NAME.sub("", name)))


def _by_key(table: Table) -> dict[str, Column]:
    """The file's columns by a name that ignores case, punctuation and a currency."""
    columns = [column for column in table.columns if not column.sql]
    keys = [_key(column.name) for column in columns]
    counts = Counter(keys)
    return {key if key and counts[key] == 1 else c.name: c for key, c in zip(keys, columns, strict=True)}


def _stack(name: str, family: Sequence[Part], db: duckdb.DuckDBPyConnection, _: Path) -> Table:
    filled = [part for part in family if part.table.rows] or list(family)
    recency = _recency(db, filled)
    parts = sorted(filled, key=lambda part: (recency[part.table.name], part.saved))
    tables = [part.table for part in parts]
    keyed = [_by_key(table) for table in tables]
    keys = list(dict.fromkeys(key for columns in sorted(keyed, key=len, reverse=True) for key in columns))
    found = [[columns.get(key) for columns in keyed] for key in keys]
    columns = dict(zip(numbered_apart(map(_name, found)), found, strict=True))
    typed = {column: _common_column(name, column, tables, own) for column, own in columns.items()}
    stated = min((n for n in columns if words(n)[-1:] == ("currency",)), key=len, default=None)
    currencies = _currencies(db, parts, columns[stated] if stated else [None] * len(parts))
    added = stated or "currency"
    typed |= {added: Column(name, added, "text", "other")} if currencies else {}
    home = commonest_offset(table.written.get("offset") for table in tables) or 0

    def rows_of(place: int) -> str:
        own = tables[place].written.get("offset")
        shift = home - own if own is not None and abs(home - own) > SUMMER_TIME else 0
        cells = {n: _cell(own[place], typed[n].kind, shift) for n, own in columns.items()}
        if currencies and currencies[place]:
            cells[added] = literal(currencies[place])
        listed = ", ".join(f"{cell} AS {quote(column)}" for column, cell in cells.items())
        return f"SELECT {listed} FROM {parts[place].stored.attach(db)}"

    db.execute(f"CREATE TABLE {TARGET} AS {' UNION ALL '.join(map(rows_of, range(len(parts))))}")
    compared = [column for column, own in columns.items() if all(own)]
    whole = profiled_table(db, name, "", list(typed.values()))
    records = records_of(whole, tables)
    if not set(records.identity) <= set(compared) or any(typed[n].problem for n in records.identity):
        raise _ApartError
    versions = Versions(db, whole, records, compared)
    versions.from_parts(list(accumulate(table.rows for table in tables))[:-1])
    if not _belong_together(tables, versions, len(compared)):
        raise _ApartError

    ranks = sorted(recency.values())
    gaps = [
        f"{tables[a].source} and {tables[b].source} disagree, and neither their dates nor their names show "
        f"which is newer. {tables[a].source} counts, as the last saved. Remove the one that is out of date."
        for a, b in versions.ties([ranks.index(recency[table.name]) for table in tables])[:1]
    ]
    identity = " and ".join(versions.records.identity) or "row"
    joined = f"Its {len(family)} files have the same columns and no {identity} in common, so are one table."
    if count := versions.keep_newest():
        whole = profiled_table(db, name, "", list(typed.values()))
        joined = f"Its {len(family)} files overlap by {identity}. For {count:,}, only the newest file counts."
    used = [tables[place] for place in sorted(versions.parts_left())] or tables
    files = tuple(p.table.source for p in family if records.kind != "stock" or p.table in used)
    column_gaps = {
        column: _gap(column, [pair for pair in zip(tables, own, strict=True) if pair[0] in used])
        for column, own in columns.items()
    }
    return replace(
        whole,
        source=", ".join(files),
        parts=files,
        columns=tuple(replace(column, gap=column_gaps.get(column.name)) for column in whole.columns),
        remarks=tuple(
            dict.fromkeys([joined, *(text for table in (*tables, whole) for text in table.remarks)])
        ),
        gaps=(*gaps, *(gap for table in (used if records.kind == "stock" else tables) for gap in table.gaps)),
    )


def _gap(name: str, parts: Sequence[tuple[Table, Column | None]]) -> str | None:
    notes = [column.gap for _, column in parts if column and column.gap]
    if lacking := [table.source for table, column in parts if not column]:
        notes.append(f"There is no column {name} in {', '.join(lacking[:3])}, so those rows count as empty.")
    return " ".join(notes[:3]) or None


def _belong_together(tables: Sequence[Table], versions: Versions, columns: int) -> bool:
    overlaps = versions.overlaps()
    if overlaps and len({tuple(places(table.source)) for table in tables}) > 1:
        return False
    names = len({plain_words(table.source) for table in tables})
    if names > 1 and not (
        versions.records.date and (columns >= PLATFORM_COLUMNS or len(overlaps) >= names - 1)
    ):
        return False
    return versions.are_of_the_same_records()


def _recency(db: duckdb.DuckDBPyConnection, parts: Sequence[Part]) -> dict[str, tuple[object, ...]]:
    """How new each part is: by the last date in it, then by the date in its name, then by a copy's number."""
    shared = set.intersection(*(set(past_dates(part.table)) for part in parts))
    latest = ", ".join([*(f"max({quote(name)})" for name in sorted(shared)), "TIMESTAMP '1900-01-01'"])
    saved = {part.table.name: date.fromtimestamp(part.saved) for part in parts}
    named = {part.table.name: date_in(part.table.source, saved[part.table.name]) for part in parts}
    recency: dict[str, tuple[object, ...]] = {}
    for part in parts:
        name = part.table.name
        query = f"SELECT greatest({latest}) FROM {part.stored.attach(db)} LIMIT 1"
        last = scalar(db, query).replace(second=0, microsecond=0) if part.table.rows else datetime.min
        day = named[name] or (saved[name] if any(named.values()) else date.min)
        recency[name] = last, day, copy_rank(part.table.source.partition(" > Sheet")[0])
    return recency


def _name(columns: Sequence[Column | None]) -> str:
    names = [column.name for column in columns if column]
    signs = {sign for name in names for sign in _CURRENCY_IN_NAME.findall(name)}
    usual = Counter(names).most_common(1)[0][0]
    return usual if one_currency(signs) else _CURRENCY_IN_NAME.sub("", usual)


def _common_column(whole: str, name: str, tables: Sequence[Table], own: Sequence[Column | None]) -> Column:
    """The column that the parts' columns become. Parts with no values in it do not affect its kind."""
    present = [(table, column) for table, column in zip(tables, own, strict=True) if column]
    filled = [(table, column) for table, column in present if column.distinct] or present[:1]
    columns = [column for _, column in filled]
    kinds = frozenset(column.kind for column in columns)
    kind = columns[0].kind if len(kinds) == 1 else _WIDER.get(kinds, "text")
    problems = [f"in {table.source}, {column.problem}" for table, column in filled if column.problem]
    is_spoiled = kind == "text" and len(kinds) > 1 and any(c.role in ("measure", "date") for c in columns)
    if is_spoiled or len({column.percent for column in columns}) > 1:
        odd = next((table for table, column in filled if column.kind == "text" or column.percent), tables[0])
        problems.append(
            f"{odd.source} holds another kind of value in it than the other files. Write them one way."
        )
    units = [column.unit for column in columns if column.unit]
    if not (agree := one_currency(units)) and not all(map(is_currency, units)):
        problems.append(f"its files mix {' and '.join(sorted({*units}))}. Write them all in one unit.")
    problem, unit = next(iter(problems), None), units[0] if units and agree else None
    return Column(whole, name, kind, "other", problem=problem, percent=columns[0].percent, unit=unit)


def _cell(column: Column | None, kind: Kind, shift: int) -> str:
    if column is None or not column.distinct:
        return f"NULL::{_TYPES.get(kind, kind)}"
    if kind == "text":
        return f"{quote(column.name)}::VARCHAR"
    return quote(column.name) + (f" + to_minutes({shift})" if shift and column.kind == "timestamp" else "")


def _currencies(
    db: duckdb.DuckDBPyConnection, parts: Sequence[Part], stated: Sequence[Column | None]
) -> list[str]:
    """Where the parts differ in currency, each one's sign. It is empty for a part with a `stated` column."""

    def signs(part: Part, column: Column | None) -> Iterator[str]:
        if column and column.distinct:
            yield str(scalar(db, f"SELECT mode({quote(column.name)}) FROM {part.stored.attach(db)}")).upper()
        yield from (column.unit for column in part.table.amounts if is_currency(column.unit))
        for text in (*(column.name for column in part.table.amounts), part.table.source):
            yield from _CURRENCY_IN_NAME.findall(text)

    found = [next(signs(*pair), "") for pair in zip(parts, stated, strict=True)]
    if one_currency(filter(None, found)):
        return []
    return ["" if c and c.distinct else sign or "unmarked" for sign, c in zip(found, stated, strict=True)]
