"""Works out what each column is for, and which columns identify and name a row."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import duckdb

from data import vocabulary as known
from data.joins import names_table
from data.names import quote, words
from data.reading.dates import is_date
from data.schema import EXACT_ROWS, Column, Role, Table, role_of_kind
from data.store import TARGET, scalar

SAMPLE_ROWS = 500
FEW_VALUES = 50
BATCH_COLUMNS = 20

Item = TypeVar("Item")


def batches(columns: Sequence[Item]) -> list[Sequence[Item]]:
    """DuckDB's time and memory grow with the square of the aggregates in one query."""
    return [columns[start : start + BATCH_COLUMNS] for start in range(0, len(columns), BATCH_COLUMNS)]


def profile(db: duckdb.DuckDBPyConnection, name: str, source: str, typed: Sequence[Column]) -> Table:
    """The table that is being built, with its `typed` columns counted and given their roles."""
    rows = scalar(db, f"SELECT count(*) FROM {TARGET}")
    distinct = "count(DISTINCT {})" if rows <= EXACT_ROWS else "approx_count_distinct({})"
    counted: list[Sequence[int]] = []
    for batch in batches([quote(column.name) for column in typed]):
        counts = ", ".join(f"[count({column}), {distinct.format(column)}]" for column in batch)
        counted += db.execute(f"SELECT {counts} FROM {TARGET}").fetchall()[0]
    sample = db.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {TARGET} LIMIT {SAMPLE_ROWS}").fetchall()

    columns = []
    for place, (column, (filled, different)) in enumerate(zip(typed, counted, strict=True)):
        values = [row[place] for row in sample if row[place] is not None]
        if rows > EXACT_ROWS:
            different = _corrected(db, quote(column.name), different, filled, values)
        column = replace(column, distinct=different, nulls=rows - filled)
        role = _role(column, filled, values)
        columns.append(replace(column, role=role, personal=_is_personal(column, role, values)))
    key = _key(name, columns, rows)
    label = _label(name, columns, rows, key)
    return Table(name, source, rows, tuple(_settled(column, label) for column in columns), key, label)


def _corrected(
    db: duckdb.DuckDBPyConnection, column: str, estimate: int, filled: int, values: Sequence[str]
) -> int:
    """An exact count where the column could be a key. Otherwise the estimate, kept too low to look unique."""
    if estimate > filled / 2 and len(set(values)) == len(values) and " " not in "".join(values):
        is_unique = all_differ(db, f"SELECT hash({column}) FROM {TARGET} WHERE {column} NOT NULL")
        return filled if is_unique else scalar(db, f"SELECT count(DISTINCT {column}) FROM {TARGET}")
    return min(estimate, max(filled - 1, min(filled, 1)))


def all_differ(db: duckdb.DuckDBPyConnection, query: str) -> bool:
    """Whether a query's hashes are all different. Sorting is far cheaper than counting distinct values."""
    hashes: Any = db.execute(query).fetchnumpy().popitem()[1]
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()


def _role(column: Column, filled: int, values: Sequence[str]) -> Role:
    name = column.name
    if not filled:
        return "other"
    if column.kind in ("boolean", "date", "timestamp"):
        return role_of_kind(column.kind)
    if known.names_contact_digits(name):
        return "other"
    if known.names_an_id(name):
        # status_code = "Shipped" is a word to filter by, not an id to join on.
        spelled = column.kind == "text" and all(re.fullmatch(r"\D+", value) for value in values)
        repeated = column.distinct < filled and (column.distinct <= FEW_VALUES or known.CATEGORY.within(name))
        return "category" if words(name)[-1] == "code" and spelled and repeated else "id"
    if column.kind == "text":
        return _text_role(column, filled, values)
    binary = column.kind == "integer" and column.distinct <= 2 and set(values) <= {"0", "1"}
    if known.CALENDAR_PART.ends(name) and column.kind == "integer" and not name.lower().endswith("s"):
        return "category"
    if binary and (known.FLAG.within(name) or (column.distinct == 2 and not known.names_a_measure(name))):
        return "flag"
    if column.kind == "integer" and known.NAME.ends(name):
        return "label"
    return "id" if words(name)[-1:] in (("to",), ("by",), ("via",)) else "measure"


def _text_role(column: Column, filled: int, values: Sequence[str]) -> Role:
    name = column.name
    if values and all(map(is_date, values)):
        return "date"
    if any(value.startswith(("{", "[", "http://", "https://")) for value in values[:20]):
        return "other"
    spaces = sum(value.count(" ") for value in values) / max(len(values), 1)
    shouted = sum(value.isupper() for value in values) > len(values) / 2
    is_item_name = (
        words(name)[-1:] == ("description",) and (shouted or column.distinct < filled / 2) and spaces < 6
    )
    if known.NAME.ends(name) or known.GIVEN_NAME.ends(name) or is_item_name:
        return "label"
    if known.is_personal(column.table, name):
        return "label" if known.PERSON.ends(name) else "other"
    if spaces >= 7 or (known.PROSE.ends(name) and spaces >= 1):
        return "prose"
    if values and all(re.fullmatch(r"#?[A-Za-z]{0,4}[-_]?\d{3,}", value) for value in values):
        return "id"
    if known.CATEGORY.within(name) or column.distinct <= FEW_VALUES or column.distinct <= filled / 20:
        return "category"
    return "label" if sum(value[:1].isalpha() for value in values) > len(values) / 2 else "other"


def _is_personal(column: Column, role: Role, values: Sequence[str]) -> bool:
    if role in ("flag", "measure"):
        return False
    if role == "id" and known.PERSON.ends(column.name):
        return False
    holds_emails = role != "prose" and any(re.fullmatch(r"\S+@\S+\.\w+", value) for value in values)
    return holds_emails or known.is_personal(column.table, column.name)


def _key(table: str, columns: Sequence[Column], rows: int) -> str | None:
    """A unique id, the table's own if it has one."""
    ids = [column for column in columns if column.role == "id" and not column.nulls]
    unique = [column for column in ids if column.distinct == rows]
    own = [column for column in unique if names_table(known.id_stem(column.name), table)]
    bare = [column for column in unique if not known.id_stem(column.name)]
    first_is_own = [column for column in own if column is columns[0]]
    return next((column.name for column in (*first_is_own, *bare, *own, *unique)), None)


def _label(table: str, columns: Sequence[Column], rows: int, key: str | None) -> tuple[str, ...]:
    texts = [c for c in columns if c.role in ("label", "category", "prose") and c.nulls <= rows / 2]
    names = [column.name for column in texts if known.NAME.ends(column.name)]
    given = [name for name in names if known.GIVEN_NAME.within(name)]
    family = [name for name in names if known.FAMILY_NAME.within(name)]
    if given and family and (known.PERSON.within(table) or len(words(given[0])) <= 2):
        return given[0], family[0]
    subject = {*words(table), *words(key or ""), "company", "full", "display"}
    own = [name for name in names if set(words(name)[:-1]) <= subject and len(words(name)) <= 3]
    own += [
        column.name
        for column in texts
        if column.distinct > rows / 2 and names_table(words(column.name), table)
    ]
    own += [name for name in names if len(words(name)) == 1]
    return tuple(sorted(own, key=lambda name: "title" in words(name))[:1])


def _settled(column: Column, label: tuple[str, ...]) -> Column:
    if column.name in label:
        return replace(column, role="label")
    if label and words(column.name)[-1:] == ("title",) and column.role == "label":
        return replace(column, role="category") if column.distinct <= FEW_VALUES else column  # a job title
    return column
