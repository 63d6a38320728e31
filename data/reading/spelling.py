"""Gives a category one spelling, so that "Shipped" and "shipped" are filtered and counted together."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace

import duckdb

from data.names import quote
from data.profile import profile
from data.reading.readings import CellFormat
from data.schema import Table
from data.store import TARGET

MAX_CATEGORIES = 500


def settled_table(
    db: duckdb.DuckDBPyConnection, name: str, origin: str, readings: dict[str, CellFormat]
) -> Table:
    """Profiles the table that was just built, once each of its categories has one spelling."""
    table = profile(db, TARGET, name, origin, readings)
    if respelled := tuple(unify_spellings(db, TARGET, table)):
        table = replace(profile(db, TARGET, name, origin, readings), remarks=respelled)
    return table


def unify_spellings(db: duckdb.DuckDBPyConnection, relation: str, table: Table) -> Iterator[str]:
    """Rewrite rarer spellings as the commonest, with a remark for each column that changed."""
    for column in table.columns:
        if column.role != "category" or column.kind != "text" or column.distinct > MAX_CATEGORIES:
            continue
        name = quote(column.name)
        query = f"SELECT {name} FROM {relation} WHERE {name} NOT NULL GROUP BY 1 ORDER BY -count(*), 1 DESC"
        commonest: dict[str, str] = {}
        changes = []
        for (value,) in db.execute(query).fetchall():
            usual = commonest.setdefault(folded(value), value)
            if usual != value:
                db.execute(f"UPDATE {relation} SET {name} = ? WHERE {name} = ?", [usual, value])
                changes.append(f'"{value}" is read as "{usual}"')
        if changes:
            yield f"In {column.name}, {', '.join(changes[:5])}."


def folded(value: str) -> str:
    """Case can matter in a short code, such as Mb and MB."""
    plain = unicodedata.normalize("NFKC", value).removesuffix(".")
    return plain.casefold() if len(plain) > 2 else value
