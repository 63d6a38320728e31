"""Parses a query and refuses all but one SELECT of bounded size. The cursor is locked down as well."""

import logging
import re

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from tools.sql.errors import QueryError

MAX_LENGTH = 20_000
MAX_DEPTH = 120
MAX_NODES = 30_000

ROW_GENERATORS = (exp.GenerateSeries, exp.Unnest)
_NAMES = (TokenType.VAR, TokenType.IDENTIFIER)
_FILTERED = "__filtered"
_ONLY_READS = "Storedesk only reads: a query must be one SELECT. Nothing was changed."
TOO_DEEP = "The query is nested too deeply. Simplify it."
_ABOUT_THE_MACHINE = re.compile(
    r"(current_(setting|database|catalog|schemas?|query.*|user|role|version|connection_id|transaction_id)"
    r"|session_user|user|version|get(env|variable|_block_size)|(read|pg|duckdb|pragma|txid|json_serialize)_.*"
    r"|glob|query(_table)?|nextval|currval|setseed|sleep.*|write_log|stats|in_search_path)"
)
_UNSUPPORTED: dict[type, str] = {
    exp.Pivot: "PIVOT is not supported. Write sum(x) FILTER (WHERE ...) for each column.",
    exp.Columns: "COLUMNS(...) is not supported. Name the columns.",
    exp.PositionalColumn: "Columns by position (#1) are not supported. Name the column.",
    exp.TableSample: "Sampling is not supported, as a sample's total would be wrong. Use LIMIT.",
    exp.Placeholder: "The query holds a placeholder. Write the value in its place.",
    exp.Parameter: "The query holds a parameter. Write the value in its place.",
}

# sqlglot logs a warning for statements that it only half understands; those are refused here anyway.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def parse_select(sql: str) -> exp.Query:
    if len(sql) > MAX_LENGTH:
        raise QueryError(f"The query is longer than {MAX_LENGTH:,} characters. Shorten it.")
    statements = [s for s in _parse(sql) if s and not isinstance(s, exp.Semicolon)]
    if not statements:
        raise QueryError("The query is empty. Write one SELECT.")
    query = statements[0]
    if len(statements) > 1 or not isinstance(query, exp.Query):
        raise QueryError(_ONLY_READS)
    check_expression(query)
    return query


def check_expression(root: exp.Expr) -> None:
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise QueryError(TOO_DEEP)
        _check_node(node)
        node.comments = None
        pending.extend((child, depth + 1) for child in node.iter_expressions())


def function_name(node: exp.Expr) -> str:
    """A function's name as DuckDB spells it."""
    if isinstance(node, exp.Anonymous | exp.AnonymousAggFunc):
        return node.name.lower()
    return node.sql("duckdb").partition("(")[0].lower()


def _parse(sql: str) -> list[exp.Expr | None]:
    try:
        statements = sqlglot.parse(_filters_on_calls(sql), dialect="duckdb")
    except RecursionError:
        raise QueryError(TOO_DEEP) from None
    except ParseError as error:
        if "recursion" in str(error).partition("\n")[0]:
            raise QueryError(TOO_DEEP) from None
        near = error.errors[0].get("highlight") if error.errors else None
        place = f" near {near!r}" if near else ""
        raise QueryError(f"The query is not valid SQL{place}. Write one DuckDB SELECT.") from None
    except SqlglotError:
        raise QueryError("The query is not valid SQL. Check that every quote is closed.") from None
    for call in [call for tree in statements if tree for call in tree.find_all(exp.Anonymous)]:
        if call.name == _FILTERED:
            call.replace(call.expressions[0])
    return statements


def _filters_on_calls(sql: str) -> str:
    """The parser takes FILTER only after a call, so `sales FILTER (...)` is given one for a moment."""
    tokens = sqlglot.tokenize(sql, "duckdb") if "filter" in sql.lower() else []
    for at in reversed(range(2, len(tokens) - 1)):
        name, after = tokens[at - 1], [token.token_type for token in tokens[at : at + 2]]
        if after == [TokenType.FILTER, TokenType.L_PAREN] and name.token_type in _NAMES:
            start = tokens[at - 3].start if tokens[at - 2].token_type == TokenType.DOT else name.start
            sql = f"{sql[:start]}{_FILTERED}({sql[start : name.end + 1]}){sql[name.end + 1 :]}"
    return sql


def _check_node(node: exp.Expr) -> None:
    if isinstance(node, exp.DML | exp.DDL | exp.Command | exp.Into | exp.Lock | exp.Describe | exp.Summarize):
        raise QueryError(_ONLY_READS)
    if reason := _UNSUPPORTED.get(type(node)):
        raise QueryError(reason)
    if not isinstance(node, exp.Func) or isinstance(node, exp.Binary):
        return
    name = node.name.lower() if isinstance(node, exp.Anonymous) else node.sql_name().lower()
    is_source = isinstance(node.parent, exp.Table | exp.Lateral) and node.arg_key == "this"
    if _ABOUT_THE_MACHINE.fullmatch(name) or (
        is_source and not isinstance(node, (*ROW_GENERATORS, exp.Explode))
    ):
        raise QueryError(f"{name}() is not allowed: a query can read the shop's tables and nothing else.")
