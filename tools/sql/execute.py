"""Runs compiled SQL within limits, and gives its values as plain JSON."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import duckdb

from data.shop import Shop
from tools.evidence import Cell
from tools.sql.errors import QueryError, on_a_value
from tools.sql.watchdog import interrupted_after

MAX_SECONDS = 30.0
MAX_CHARACTERS = 200_000_000
_BATCH = 256
_BEFORE_ANY_ROW = duckdb.ParserException | duckdb.BinderException | duckdb.CatalogException

Cursor = duckdb.DuckDBPyConnection


@contextmanager
def limited_cursor(shop: Shop, seconds: float = MAX_SECONDS) -> Iterator[Cursor]:
    """A cursor whose work is interrupted once the time is up, and whose errors are QueryErrors."""
    with shop.cursor() as cursor, interrupted_after(seconds, cursor):
        try:
            yield cursor
        except duckdb.InterruptException:
            raise QueryError(f"The query ran for more than {seconds:g} seconds. Narrow it.") from None
        except (duckdb.OutOfMemoryException, MemoryError):
            raise QueryError("The query needs more memory than is allowed. Narrow it.") from None
        except (duckdb.Error, OverflowError, UnicodeError) as error:
            message = f"The query failed: {_cause(error)}"
            about_the_query = isinstance(error, _BEFORE_ANY_ROW)
            raise QueryError(message, "" if about_the_query else on_a_value(type(error).__name__)) from None


def fetch(cursor: Cursor, sql: str, max_rows: int) -> tuple[list[list[Cell]], int]:
    """At most `max_rows` rows, and how many there are in all."""
    cursor.execute(sql)
    rows: list[list[Cell]] = []
    size = 0
    while len(rows) <= max_rows and (batch := cursor.fetchmany(_BATCH)):
        rows += [[plain(value) for value in row] for row in batch]
        size += sum(len(cell) if isinstance(cell, str) else 8 for row in rows[-len(batch) :] for cell in row)
        if size > MAX_CHARACTERS:
            raise QueryError(f"The result is larger than {MAX_CHARACTERS:,} characters. Select less.")
    if len(rows) <= max_rows:
        return rows, len(rows)
    return rows[:max_rows], cursor.execute(f"SELECT count(*) FROM ({sql})").fetchall()[0][0]


def plain(value: Any) -> Cell:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return _without_noise(float(value))
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=plain, ensure_ascii=False, skipkeys=True)
    return str(value)


def _without_noise(number: float) -> float | None:
    """Drops the last digits, which in a float sum depend on the order of adding."""
    if not math.isfinite(number):
        return None
    return float(f"{number:.12g}") if abs(number) < 1e8 else round(number, 4)


def _cause(error: Exception) -> str:
    """DuckDB's message without its excerpt of the compiled SQL, which the user never wrote."""
    return " ".join(str(error).split("\n\n")[0].split("\nLINE ")[0].split())[:500]
