"""Makes comparisons mean what a shop's team means by them."""

import re
from datetime import date

from sqlglot import exp

from tools.sql.sources import column_of, own_nodes

COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_DAY = re.compile(r"\d{4}-\d\d?-\d\d?")
_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")
_WHOLE_DAYS = re.compile(r"(day|week|month|quarter|year)s?", re.IGNORECASE)
_NOW = {"now", "get_current_timestamp", "transaction_timestamp", "current_localtimestamp"}


def adapt(root: exp.Expr, today: date) -> None:
    """Rewrites, in place, the resolved expressions of one SELECT."""
    for node in list(own_nodes(root)):
        if isinstance(node, exp.CurrentDate):
            node.replace(exp.cast(exp.Literal.string(today.isoformat()), "date"))
        elif _is_now(node):
            time = "CAST(current_localtime() AS TIME)" if today == date.today() else "TIME '23:59:59'"
            node.replace(exp.maybe_parse(f"(DATE '{today}' + {time})", dialect="duckdb"))
    for node in list(own_nodes(root)):
        if isinstance(node, COMPARISONS):
            _align(node, node.left, [node.right])
            _align(node, node.right, [node.left])
        elif isinstance(node, exp.Between):
            _align(node, node.this, [node.args["high"]] if is_day(node.args["low"]) else [])
            _include_last_day(node)
        elif isinstance(node, exp.In) and node.args.get("query"):
            _ignore_nulls(node)
        elif isinstance(node, exp.In):
            _align(node, node.this, node.expressions)
        elif isinstance(node, exp.Like | exp.ILike) and _kind(node.this) not in ("text", None):
            _cast(node.this, "text")
        elif isinstance(node, exp.Avg | exp.Sum) and _is_truth(node.this):
            _cast(node.this, "int")
        if isinstance(node, exp.Between) and _kind(node.this) == "text":
            _align(node, node.this, [node.args["low"], node.args["high"]])


def is_day(node: exp.Expr) -> bool:
    """Whether an expression stands for a whole day, as opposed to a moment."""
    node = node.unnest()
    if isinstance(node, exp.Add | exp.Sub):
        shift = node.right.unnest()
        unit = shift.text("unit") if isinstance(shift, exp.Interval) else "day" if shift.is_int else ""
        return is_day(node.left) and bool(_WHOLE_DAYS.fullmatch(unit))
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc):
        return bool(_WHOLE_DAYS.fullmatch(node.text("unit")))
    if isinstance(node, exp.Cast):
        return node.to.is_type("date")
    if isinstance(node, exp.Literal):
        return node.is_string and bool(_DAY.fullmatch(node.name))
    return (
        isinstance(node, exp.CurrentDate | exp.LastDay | exp.DateFromParts | exp.Date)
        or _kind(node) == "date"
    )


def _is_now(node: exp.Expr) -> bool:
    named = isinstance(node, exp.Anonymous) and node.name.lower() in _NOW
    return named or isinstance(node, exp.CurrentTimestamp | exp.Localtimestamp)


def _is_truth(node: exp.Expr) -> bool:
    return _kind(node) == "boolean" or isinstance(node.unnest(), exp.Predicate)


def _kind(node: exp.Expr) -> str | None:
    column = column_of(node.this if isinstance(node, exp.Min | exp.Max) else node)
    return column.kind if column else None


def _cast(node: exp.Expr, to: str, cast: type[exp.Cast] = exp.Cast) -> None:
    node.replace(cast(this=node.copy(), to=exp.DataType.build(to)))


def _align(comparison: exp.Expr, subject: exp.Expr, others: list[exp.Expr]) -> None:
    """Casts so that a timestamp compares with a day, and a number with text."""
    kind = _kind(subject)
    if kind == "timestamp" and others and all(map(is_day, others)):
        _cast(subject, "date")
    elif kind == "text" and isinstance(comparison, _ORDERINGS):
        if any(other.is_number for other in others):
            _cast(subject, "double", exp.TryCast)
    elif kind == "text":
        for other in others:
            if other.is_number or _kind(other) == "integer":
                _cast(other, "text")
    elif kind == "integer" and _is_id(subject) and not isinstance(comparison, _ORDERINGS):
        strings = [other for other in others if other.is_string]
        if not all(_NUMBER.fullmatch(string.name) for string in strings):
            for node in (subject, *others):
                _cast(node, "text")


def _is_id(node: exp.Expr) -> bool:
    column = column_of(node)
    return bool(column and column.role == "id")


def _include_last_day(between: exp.Between) -> None:
    """Extends a range that starts at a moment and ends on a day to the end of that day."""
    high = between.args["high"]
    if _kind(between.this) == "timestamp" and is_day(high):
        rest_of_day: exp.Expr = exp.maybe_parse("INTERVAL '86399999999 microseconds'", dialect="duckdb")
        between.set("high", exp.Add(this=exp.cast(high, "date"), expression=rest_of_day))


def _ignore_nulls(membership: exp.In) -> None:
    """Drops NULLs from the subquery, as one of them would make NOT IN true for no row."""
    if isinstance(membership.this, exp.Tuple):
        return
    rows = membership.args["query"]
    rows.set("alias", exp.TableAlias(this=exp.to_identifier("listed"), columns=[exp.to_identifier("item")]))
    present = exp.select("listed.item").from_(rows, copy=False).where("listed.item IS NOT NULL", copy=False)
    membership.set("query", present.subquery(copy=False))
