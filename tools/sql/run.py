"""From the text of a query to its result."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from data.schema import Schema
from data.shop import Shop
from tools.evidence import Cell
from tools.result import Heading, Result
from tools.sql.caveats import caveats
from tools.sql.compiler import Compiled, compile_query
from tools.sql.errors import QueryError
from tools.sql.execute import MAX_SECONDS, fetch, limited_cursor
from tools.sql.guard import TOO_DEEP
from tools.sql.headings import heading_of
from tools.sql.ordering import look_past_limit, order_of, settle_order
from tools.sql.receipt import left_out, receipt_of, unmatched_rows
from tools.sql.sources import chosen_values, is_query

MAX_ROWS = 10_000
_MIDNIGHT = " 00:00:00"


class Prepared(NamedTuple):
    """A query that is ready to run, any number of times."""

    compiled: Compiled
    text: str  # for DuckDB
    # The LIMIT, and how many sort keys were added as last columns to see a tie past it.
    cut: tuple[int, int] | None


@contextmanager
def query_errors() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise QueryError(TOO_DEEP) from None
    except (SqlglotError, AttributeError, TypeError, ValueError, LookupError, ArithmeticError) as error:
        # sqlglot accepts much that is not SQL, and leaves holes in the tree where parts were missing.
        raise QueryError(
            "The query is incomplete, or is not DuckDB SQL. Check it, or simplify it."
        ) from error


def prepare(schema: Schema, sql: str) -> Prepared:
    """Cached, since a question's query is checked before it is run."""
    return _prepared(schema, sql, schema.today)


@lru_cache(maxsize=64)
def _prepared(schema: Schema, sql: str, today: date) -> Prepared:
    compiled = compile_query(schema, sql)
    cut = look_past_limit(compiled)
    settle_order(compiled)
    text = compiled.query.sql("duckdb", unsupported_level=ErrorLevel.IGNORE, copy=False)
    return Prepared(compiled, text, cut)


@query_errors()
def run_query(shop: Shop, sql: str, max_rows: int = MAX_ROWS, seconds: float = MAX_SECONDS) -> Result:
    """The receipt has no title yet: whoever words the result gives it one."""
    compiled, text, cut = prepare(shop.schema, sql)
    width = len(compiled.outputs)
    with limited_cursor(shop, seconds) as cursor:
        rows, total = fetch(cursor, text, max_rows)
        receipt = receipt_of(cursor, compiled)
        warnings = [*dict.fromkeys(compiled.context.warnings), *unmatched_rows(cursor, compiled)]
        gaps = dict.fromkeys(left_out(cursor, compiled))
    if cut and total > cut[0]:
        total, keys = cut
        if 0 < total < len(rows) and rows[total][-keys:] == rows[total - 1][-keys:]:
            warnings.append("At least one more ties with the last one shown.")
    if rows and compiled.selects[-1].meta.get("counted"):
        receipt.rows_counted = int(rows[0][width] or 0)
    for sentence, warns in gaps:  # where nothing was counted, what was left out explains the 0
        (warnings if warns or not rows or receipt.rows_counted == 0 else receipt.notes).append(sentence)
    warnings += caveats(shop, compiled)
    receipt.notes += warnings
    headings = [heading_of(compiled.context.schema, output) for output in compiled.outputs]
    chosen = (pair for select in compiled.selects for pair in chosen_values(select))
    return Result(
        columns=[output.name for output in compiled.outputs],
        rows=_days_without_time([row[:width] for row in rows[:total]], headings),
        total_rows=total,
        headings=headings,
        receipt=receipt,
        sql=sql.strip(),
        fields=list(compiled.context.fields.values()),
        matched=[(column, value) for column, values in chosen for value in values],
        warnings=warnings,
        order=order_of(compiled),
        is_nested=bool(compiled.selects[1:]) or _has_subquery(compiled.selects[0]),
    )


def _has_subquery(select: exp.Select) -> bool:
    """Whether a SELECT has a subquery, other than one that a built-in state stands for."""
    nodes = select.walk(prune=lambda node: "label" in node.meta)
    return any(is_query(node) and node is not select for node in nodes)


def _days_without_time(rows: list[list[Cell]], headings: list[Heading]) -> list[list[Cell]]:
    """Drops the midnight that date_trunc and date arithmetic add to a day."""
    for index, heading in enumerate(headings):
        values = (row[index] for row in rows if row[index] is not None)
        if not heading.column and all(isinstance(v, str) and v[10:] == _MIDNIGHT for v in values):
            for row in rows:
                row[index] = row[index] and str(row[index]).removesuffix(_MIDNIGHT)
    return rows
