"""Answers a query straight from a large file, which would take several times as long to load whole."""

import csv
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb

from data.errors import ShopError
from data.preview import NeedsFullLoad, Preview, require
from data.shop import Shop
from tools.result import Result


def query_file(shop: Shop, sql: str) -> Result | None:
    """The result that `run_query` would give, or None if the query or its error needs the full load."""
    try:
        with (
            tempfile.TemporaryDirectory(prefix="storedesk-") as scratch,
            closing(Preview(shop, Path(scratch), sql)) as preview,
        ):
            return _run(preview, sql)
    except (NeedsFullLoad, ShopError, csv.Error, duckdb.Error, OSError, UnicodeError):
        return None


def _run(preview: Preview, sql: str) -> Result:
    # These imports overlap with the pass over the file, which runs on other threads.
    import numpy  # noqa: F401
    from sqlglot import exp

    from tools.query import run_query
    from tools.sql.compiler import compile_query
    from tools.sql.run import query_errors

    with query_errors():
        compiled = compile_query(preview.schema, sql)
    require(not compiled.context.measures and not compiled.query.find(exp.Join))
    preview.read_whole(compiled.context.tables, {node.name for node in compiled.query.find_all(exp.Column)})
    return run_query(preview, sql)
