"""From the text of a query to its result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from data.schema import Column, Schema
from data.shop import Shop
from tools.evidence import Cell
from tools.result import Heading, Result, is_verbatim
from tools.sql.aggregates import aggregates_in
from tools.sql.caveats import caveats
from tools.sql.compiler import Compiled, compile_query
from tools.sql.errors import QueryError
from tools.sql.execute import MAX_SECONDS, fetch, limited_cursor
from tools.sql.guard import TOO_DEEP
from tools.sql.ordering import look_past_limit, settle_order
from tools.sql.receipt import left_out, receipt_of, titles_of, unmatched_rows
from tools.sql.sources import Output, column_of, conjuncts, reads_of, ref_of
from tools.sql.units import unit_of

MAX_ROWS = 10_000
_MIDNIGHT = " 00:00:00"
_KEEPS_MEANING = (exp.Min, exp.Max, exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin, exp.Mode)


@dataclass(frozen=True)
class Prepared:
    """A query that is ready to run, any number of times."""

    sql: str  # as it was written
    compiled: Compiled
    text: str  # for DuckDB
    cut: tuple[int, int] | None  # what `look_past_limit` gave


def run_query(shop: Shop, sql: str, max_rows: int = MAX_ROWS, seconds: float = MAX_SECONDS) -> Result:
    with query_errors():
        query = prepare(shop.schema, sql)
        result = run_prepared(shop, query, max_rows, seconds)
        warnings = caveats(shop, query.compiled)
    result.warnings += warnings
    result.receipt.notes += warnings
    return result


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
    """Kept, since a question's query is checked before it is run."""
    return _prepared(schema, sql, schema.today)


@lru_cache(maxsize=64)
def _prepared(schema: Schema, sql: str, today: date) -> Prepared:
    compiled = compile_query(schema, sql)
    cut = look_past_limit(compiled)
    settle_order(compiled)
    text = compiled.query.sql("duckdb", unsupported_level=ErrorLevel.IGNORE, copy=False)
    return Prepared(sql.strip(), compiled, text, cut)


def run_prepared(
    shop: Shop, query: Prepared, max_rows: int = MAX_ROWS, seconds: float = MAX_SECONDS
) -> Result:
    compiled, cut, width = query.compiled, query.cut, len(query.compiled.outputs)
    with limited_cursor(shop, seconds) as cursor:
        rows, total = fetch(cursor, query.text, max_rows)
        receipt = receipt_of(cursor, compiled)
        warnings = [*dict.fromkeys(compiled.context.warnings), *unmatched_rows(cursor, compiled)]
        gaps = dict.fromkeys(left_out(cursor, compiled))
    if cut and total > cut[0]:
        total, keys = cut
        if 0 < total < len(rows) and rows[total][-keys:] == rows[total - 1][-keys:]:
            warnings.append("At least one more ties with the last one shown.")
    if rows and compiled.selects[-1].meta.get("counted"):
        receipt.rows_counted = int(rows[0][width] or 0)
    for sentence, warns in gaps:  # one that is all there was explains a 0
        (warnings if warns or not rows or receipt.rows_counted == 0 else receipt.notes).append(sentence)
    receipt.notes += warnings
    headings = [
        _heading(compiled.context.schema, *pair)
        for pair in zip(titles_of(compiled), compiled.outputs, strict=True)
    ]
    return Result(
        columns=[output.name for output in compiled.outputs],
        rows=_days_without_time([row[:width] for row in rows[:total]], headings),
        total_rows=total,
        headings=headings,
        receipt=receipt,
        sql=query.sql,
        fields=list(compiled.context.fields.values()),
        matched=_matched(compiled),
        warnings=warnings,
    )


def _heading(schema: Schema, title: str, output: Output) -> Heading:
    core = output.expression
    while core and "measure" not in core.meta:
        if isinstance(core, (*_KEEPS_MEANING, exp.Cast, exp.Paren, exp.Coalesce)):
            core = core.this
        elif (ref := ref_of(core)) and ref.output.expression:
            core = ref.output.expression
        else:
            break
    column, measure = column_of(core), core.meta.get("measure", "") if core else ""
    verbatim = isinstance(core, exp.Year | exp.Extract | exp.YearOfWeek) or is_verbatim(column)
    figure = bool(output.expression and aggregates_in(output.expression))
    unit = unit_of(schema, output.expression)
    return Heading(title, output.column, tuple(reads_of(output)), verbatim, figure or bool(measure), unit)


def _matched(compiled: Compiled) -> list[tuple[Column, str]]:
    parts = (part for select in compiled.selects for part in conjuncts(select.args.get("where")))
    return [
        (column, value.name)
        for part in parts
        if isinstance(part, exp.EQ | exp.In) and (column := column_of(part.this))
        for value in part.expressions or [part.expression]
        if isinstance(value, exp.Literal)
    ]


def _days_without_time(rows: list[list[Cell]], headings: list[Heading]) -> list[list[Cell]]:
    """date_trunc and date arithmetic give timestamps, where a day is meant."""
    for index, heading in enumerate(headings):
        values = (row[index] for row in rows if row[index] is not None)
        if not heading.column and all(isinstance(v, str) and v[10:] == _MIDNIGHT for v in values):
            for row in rows:
                row[index] = row[index] and str(row[index]).removesuffix(_MIDNIGHT)
    return rows
