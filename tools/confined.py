"""Runs pandas code in a child process that the operating system confines."""

import ast
import json
import subprocess
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel, ValidationError

from data.names import quote
from data.schema import Column, Table
from data.shop import Shop
from tools.evidence import Cell, Receipt
from tools.result import Heading, Result, is_verbatim
from tools.sql.caveats import code_caveats
from tools.sql.compiler import compile_query
from tools.sql.errors import QueryError, on_a_value, unusable
from tools.sql.execute import MAX_SECONDS, limited_cursor, plain
from tools.sql.guard import MAX_LENGTH
from tools.sql.receipt import definition
from tools.sql.run import MAX_ROWS
from tools.sql.sources import ROW, find_table

MAX_MEMORY = 4 * 2**30
MAX_OUTPUT = 200 * 2**20
MAX_INPUT = 2**30

# -I: no user site folder, no PYTHON* variables, and nothing imported from the working folder.
_CHILD = (sys.executable, "-I", "-B", str(Path(__file__).with_name("confined_child.py")))


class _Reply(BaseModel):
    """What the child wrote. The code ran there, so none of it is taken on trust."""

    error: str = ""
    columns: list[str] = []
    rows: list[list[Cell]] = []
    total_rows: int = 0


def _extra_is_missing() -> bool:
    return sys.platform == "linux" and not all(map(find_spec, ("nono_py", "pandas", "pyarrow", "pyseccomp")))


@cache
def pandas_available() -> bool:
    """Whether a child process can confine itself here, found by having one try."""
    if sys.platform != "linux" or _extra_is_missing():
        return False
    try:
        return subprocess.run([*_CHILD, "--probe"], env={}, capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def run_pandas(shop: Shop, code: str, max_rows: int = MAX_ROWS, seconds: float = MAX_SECONDS) -> Result:
    if _extra_is_missing():
        raise QueryError(
            "pandas code needs the pandas extra. Use SQL, or in Storedesk's folder: pip install '.[pandas]'"
        )
    if not pandas_available():
        raise QueryError(
            "pandas code runs only where it can be confined: on Linux, with Landlock and libseccomp. Use SQL."
        )
    schema, names = shop.schema, _names_in(code)
    named = (find_table(schema, name) for name in (*schema.own_tables, *schema.unreadable) if name in names)
    tables = [table for table in named if table]
    columns = [column for table in tables for column in table.columns]
    mentioned = [column for column in columns if column.name in names]
    for column in mentioned:
        if column.problem:
            raise unusable(column)

    frames = {table.name: _as_arrow(shop, table) for table in tables}
    job = {
        "code": code,
        "tables": {name: len(frame) for name, frame in frames.items()},
        "all_tables": list(schema.own_tables),
        "today": schema.today.isoformat(),
        "max_rows": max_rows,
    }
    reply = _run_child(b"".join([json.dumps(job).encode(), b"\n", *frames.values()]), seconds)
    if reply.error:
        raise _failure(reply.error, names)
    fields = [column for column in mentioned if column.sql]
    warnings = code_caveats(schema, tables, mentioned)
    return Result(
        columns=reply.columns,
        rows=[[plain(cell) for cell in row] for row in reply.rows[:max_rows]],
        total_rows=max(reply.total_rows, len(reply.rows)),
        headings=[_heading(name, columns, mentioned) for name in reply.columns],
        receipt=Receipt(
            computed="result of pandas code" + (f" over {', '.join(frames)}" if frames else ""),
            definitions={field.name: definition(field) for field in fields},
            files=list(dict.fromkeys(file for table in tables for file in table.files)),
            notes=warnings,
        ),
        code=code,
        fields=fields,
        warnings=warnings,
    )


def _names_in(code: str) -> set[str]:
    """The words that could name a table or a column. Only the tables named are sent to the child."""
    if len(code) > MAX_LENGTH:
        raise QueryError(f"The code is longer than {MAX_LENGTH:,} characters. Shorten it.")
    try:
        nodes = list(ast.walk(ast.parse(code, "<code>")))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise QueryError(f"The code is not valid Python: {error}") from None
    found = (getattr(node, part, None) for node in nodes for part in ("id", "attr", "value"))
    return {name for name in found if isinstance(name, str)}


def _as_arrow(shop: Shop, table: Table) -> bytes:
    import pyarrow as pa

    usable = ", ".join(quote(column.name) for column in table.columns if not column.problem)
    compiled = compile_query(shop.schema, f"SELECT {usable} FROM {quote(table.name)}")
    sink = pa.BufferOutputStream()
    with limited_cursor(shop) as cursor:
        batches = cursor.sql(_amounts_once(compiled.query.sql("duckdb"), table)).to_arrow_reader()
        with pa.ipc.new_stream(sink, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
                if sink.tell() > MAX_INPUT:
                    raise QueryError(
                        f"{table.name} is past the {MAX_INPUT >> 30} GB limit for pandas. Use SQL."
                    )
    return sink.getvalue().to_pybytes()


def _amounts_once(sql: str, table: Table) -> str:
    """pandas adds up every row, so an amount for a whole order is left only on the order's first."""
    amounts = [c for c in table.columns if c.once_per and c.role == "measure" and not c.problem]
    if not amounts:
        return sql
    group = quote(amounts[0].once_per or "")
    is_first = f"{group} IS NULL OR {ROW} = min({ROW}) OVER (PARTITION BY {group})"
    blanked = ", ".join(
        f"if({is_first}, {name}, NULL) AS {name}" for name in (quote(c.name) for c in amounts)
    )
    numbered = f"SELECT *, row_number() OVER () AS {ROW} FROM ({sql})"
    return f"SELECT * EXCLUDE ({ROW}) REPLACE ({blanked}) FROM ({numbered}) ORDER BY {ROW}"


def _run_child(job: bytes, seconds: float) -> _Reply:
    # The reply goes to a file, where the kernel's limit on file size bounds it.
    with tempfile.TemporaryFile() as output:
        command = [*_CHILD, str(MAX_MEMORY), str(MAX_OUTPUT), str(int(seconds) + 5)]
        try:
            subprocess.run(
                command, input=job, stdout=output, stderr=subprocess.DEVNULL, env={}, cwd="/", timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise QueryError(f"The code ran for more than {seconds:g} seconds. Simplify it.") from None
        output.seek(0)
        try:
            reply = _Reply.model_validate_json(output.read())
        except ValidationError:
            raise QueryError(
                f"The code stopped without a result. It may use {MAX_MEMORY >> 30} GB of memory, "
                f"and give {MAX_OUTPUT >> 20} MB."
            ) from None
    if any(len(row) != len(reply.columns) for row in reply.rows):
        raise QueryError("The code failed: its result is not a table")
    return reply


def _failure(error: str, names: set[str]) -> QueryError:
    """An exception may quote the shop's data, so it is marked as safe only if it quotes the code's names."""
    kind, _, said = error.partition(": ")
    last_quoted = said.rstrip("'").rpartition("'")[2]
    safe = not kind.isidentifier() or (kind in ("KeyError", "AttributeError") and last_quoted in names)
    return QueryError(f"The code failed: {error[:500]}", "" if safe else on_a_value(kind))


def _heading(name: str, columns: list[Column], mentioned: list[Column]) -> Heading:
    """pandas keeps no lineage, so a result's column is matched to the shop's by its name."""
    column = next((column for column in columns if column.name == name), None)
    if column is None:
        return Heading(name, reads=tuple(mentioned), verbatim="year" in name.lower())
    return Heading(name, column, (column,), is_verbatim(column), figure=column.role == "measure")
