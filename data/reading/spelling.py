"""Gives a category one spelling, so that "Shipped" and "shipped" are filtered and counted together."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

import duckdb

from data.names import quote
from data.reading.profile import profile
from data.schema import Column, Table
from data.store import TARGET

MAX_CATEGORIES = 500


def profiled_table(db: duckdb.DuckDBPyConnection, name: str, origin: str, typed: Sequence[Column]) -> Table:
    """Profiles the table that was just built, once each of its categories has one spelling."""
    table = profile(db, name, origin, typed)
    if respelled := tuple(_unify_spellings(db, table)):
        table = replace(profile(db, name, origin, typed), remarks=respelled)
    return table


def _unify_spellings(db: duckdb.DuckDBPyConnection, table: Table) -> Iterator[str]:
    """Rewrite rarer spellings as the commonest, with a remark for each column that changed."""
    for column in table.columns:
        if column.role != "category" or column.kind != "text" or column.distinct > MAX_CATEGORIES:
            continue
        name = quote(column.name)
        query = f"SELECT {name} FROM {TARGET} WHERE {name} NOT NULL GROUP BY 1 ORDER BY -count(*), 1 DESC"
        commonest: dict[str, str] = {}
        changes = []
        for (value,) in db.execute(query).fetchall():
            usual = commonest.setdefault(folded(value), value)
            if usual != value:
                db.execute(f"UPDATE {TARGET} SET {name} = ? WHERE {name} = ?", [usual, value])
                changes.append(f'"{value}" is read as "{usual}"')
        if changes:
            yield f"In {column.name}, {', '.join(changes[:5])}."


def folded(value: str) -> str:
    """The form in which spellings are compared. A short code keeps its case: Mb is not MB."""
    plain = unicodedata.normalize("NFKC", value).removesuffix(".")
    return plain.casefold() if len(plain) > 2 else value
