"""Says in plain words what a resolved expression or SELECT computes."""

from collections.abc import Sequence

from sqlglot import exp

from data.names import singular
from tools.formats import listed
from tools.sql.aggregates import aggregates_in, counts_rows
from tools.sql.sources import column_of, conjuncts, ref_of, refs_in

_AGGREGATES: dict[type, str] = {
    exp.Sum: "total",
    exp.Avg: "average",
    exp.Median: "median",
    exp.Min: "lowest",
    exp.Max: "highest",
    exp.Stddev: "standard deviation of",
}
_OF_DATES: dict[type, str] = {exp.Min: "earliest", exp.Max: "latest"}
_PARTS: dict[type, str] = {
    exp.Year: "year",
    exp.Month: "month",
    exp.Quarter: "quarter",
    exp.Week: "week",
    exp.Hour: "hour",
}
_NAMED_PARTS = {"monthname": "month", "dayname": "weekday"}
_FORMATS = {
    "%Y": "year",
    "%Y-%m": "month",
    "%B %Y": "month",
    "%B": "month",
    "%m": "month",
    "%A": "weekday",
    "%Y-%m-%d": "day",
}
_OPERATORS = {
    exp.EQ: "is",
    exp.NEQ: "is not",
    exp.NullSafeEQ: "is",
    exp.NullSafeNEQ: "is not",
    exp.GT: "is above",
    exp.GTE: "is at least",
    exp.LT: "is below",
    exp.LTE: "is at most",
    exp.And: "and",
    exp.Or: "or",
    exp.Add: "plus",
    exp.Sub: "minus",
    exp.Mul: "times",
    exp.Div: "divided by",
}
_BETWEEN_DATES = {
    exp.GT: "is after",
    exp.GTE: "is on or after",
    exp.LT: "is before",
    exp.LTE: "is on or before",
}
_TRANSPARENT = (exp.Cast, exp.Round, exp.Alias, exp.Nullif, exp.Lower, exp.Upper, exp.Trim, exp.Subquery)


def phrase(node: exp.Expr) -> str:
    if label := node.meta.get("label"):  # of a measure, or a state such as `by.is_refunded`
        only = node.find(exp.Filter) if node.meta.get("filtered") else None
        return f"{label} (where {condition(only.expression.this)})" if only else label
    if ref := ref_of(node):
        computed = ref.output.expression
        if computed and (aggregates_in(computed) or computed.find(exp.Select)):
            return phrase(computed)
        return ref.output.title or ref.output.name
    if isinstance(node, exp.Select):
        if any(node.args.get(key) for key in ("where", "group", "order")):
            return f"({describe(node)})"
        return f"overall {describe(node)}" if aggregates_in(node) else describe(node)
    fills_gaps = isinstance(node, exp.Coalesce) and [value.name for value in node.expressions] == ["0"]
    if isinstance(node, _TRANSPARENT) or fills_gaps:
        return phrase(node.this)
    if isinstance(node, exp.Paren):
        return f"({phrase(node.this)})" if isinstance(node.this, exp.Binary) else phrase(node.this)
    if isinstance(node, exp.Literal):
        return node.name
    if isinstance(node, exp.CurrentDate):
        return "today"
    if (
        isinstance(node, exp.Div)
        and isinstance(node.left, exp.Mul)
        and node.left.left.name in ("100", "100.0")
    ):
        return f"percentage that {phrase(node.left.right)} makes of the {phrase(node.right)}"
    if (
        isinstance(node, exp.Case)
        and len(node.args["ifs"]) == 1
        and not node.args.get("default")
        and not node.this
    ):
        [only] = node.args["ifs"]
        return f"{phrase(only.args['true'])} (where {condition(only.this)})"
    return _aggregate(node) or _window(node) or _date_part(node) or _condition(node) or _as_written(node)


def condition(node: exp.Expr) -> str:
    if column_of(node):
        return f"{phrase(node)} is true"
    return f"({phrase(node)})" if isinstance(node, exp.Or) else phrase(node)


def describe(select: exp.Select, filters: Sequence[str] | None = None) -> str:
    """As in "total Revenue by Country where Status is paid, highest first"."""
    group = select.args.get("group")
    figures = [item for item in select.expressions if aggregates_in(item)]
    keys = [item for item in select.expressions if not aggregates_in(item)]
    text = listed([phrase(item) for item in figures or keys])
    if group and figures:
        text += f" by {listed([phrase(key) for key in keys or list(group.iter_expressions())])}"
    filters = _filters(select) if filters is None else filters
    later = [*conjuncts(select.args.get("having")), *(q.this for q in [select.args.get("qualify")] if q)]
    if conditions := [*filters, *map(condition, later)]:
        text += f" where {' and '.join(conditions)}"
    return text + _ranking(select)


def _filters(select: exp.Expr) -> list[str]:
    return [condition(part) for part in conjuncts(select.args.get("where"))]


def _ranking(select: exp.Select) -> str:
    order, limit, offset = (select.args.get(key) for key in ("order", "limit", "offset"))
    count = phrase(limit.expression) if limit and limit.expression else ""
    skipped = f", after skipping {phrase(offset.expression)}" if offset else ""
    if not order:
        return (f", limited to {count}" if count else "") + skipped
    first = order.expressions[0]
    if not (limit or first.args.get("desc") or aggregates_in(first)):
        return skipped
    extreme = exp.Max if first.args.get("desc") else exp.Min
    word = (_OF_DATES if _is_date(first.this) else _AGGREGATES)[extreme]
    only_figure = [item for item in select.expressions if aggregates_in(item)] == [first.this]
    key = "" if only_figure else f" {phrase(first.this).removeprefix(f'{word} ')}"
    if count == "1":
        return f", {'for the ' + word + key if key else 'the ' + word}{skipped}"
    if count:
        return (f", the {count} with the {word}{key}" if key else f", the {count} {word}") + skipped
    return f", {word}{key} first{skipped}"


def _is_date(node: exp.Expr) -> bool:
    column = column_of(node.this if isinstance(node, exp.Min | exp.Max) else node)
    return bool(column and column.kind in ("date", "timestamp"))


def _aggregate(node: exp.Expr) -> str:
    if isinstance(node, exp.Filter):
        return f"{phrase(node.this)} (where {condition(node.expression.this)})"
    if isinstance(node, exp.Distinct):
        return f"different {listed([phrase(part) for part in node.expressions])}"
    if isinstance(node, exp.CountIf):
        return f"number of rows where {condition(node.this)}"
    if isinstance(node, exp.Count):
        if counts_rows(node) or "rows_of" in node.meta:
            return _number_of(node.meta.get("rows_of", "rows"))
        ref = ref_of(node.this)
        if ref and ref.source.table and ref.source.table.key == ref.output.name:
            return _number_of(ref.source.table.title)
        counted = ref_of(node.this.expressions[0]) if isinstance(node.this, exp.Distinct) else ref
        if counted and counted.output.once_per == counted.output.name and len(node.this.expressions) < 2:
            return "number of orders"  # their id, in a file of lines
        return f"number of {phrase(node.this)}{'' if isinstance(node.this, exp.Distinct) else ' values'}"
    word = (_is_date(node) and _OF_DATES.get(type(node))) or _AGGREGATES.get(type(node))
    if word and isinstance(node.this, exp.Binary):
        return f"{word} of ({phrase(node.this)})"
    return f"{word} {phrase(node.this)}".replace("total total", "total") if word else ""


def _number_of(table: str) -> str:
    return f"number of {table}" if singular(table.lower()) != table.lower() else f"number of {table} rows"


def _window(node: exp.Expr) -> str:
    if not isinstance(node, exp.Window) or node.args.get("spec") or node.args.get("alias"):
        return ""
    order, parts = node.args.get("order"), node.args.get("partition_by")
    within = f" within each {listed([phrase(part) for part in parts])}" if parts else ""
    keys = listed([phrase(ordered.this) for ordered in order.expressions]) if order else ""
    if isinstance(node.this, exp.Rank | exp.DenseRank | exp.RowNumber) and order:
        return f"rank by {'highest' if order.expressions[0].args.get('desc') else 'lowest'} {keys}{within}"
    if isinstance(node.this, exp.Lag) and not node.this.args.get("offset") and order:
        return (
            f"previous {phrase(node.this.this)}{within}" if not order.expressions[0].args.get("desc") else ""
        )
    if figure := _aggregate(node.this):
        return f"running {figure}{within}" if order else f"overall {figure}{within}"
    return ""


def _date_part(node: exp.Expr) -> str:
    if isinstance(node, exp.Extract):
        return f"{node.name.lower()} of {phrase(node.expression)}"
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc):
        return f"{node.text('unit').lower()} of {phrase(node.this)}"
    if isinstance(node, exp.DateDiff):
        return f"{node.text('unit').lower() or 'day'}s from {phrase(node.expression)} to {phrase(node.this)}"
    if isinstance(node, exp.Anonymous):
        part = _NAMED_PARTS.get(node.name.lower()) if node.expressions else None
        return f"{part} of {phrase(node.expressions[0])}" if part else ""
    part = _PARTS.get(type(node)) or _NAMED_PARTS.get(node.key)
    part = part or (_FORMATS.get(node.text("format")) if isinstance(node, exp.TimeToStr) else None)
    return f"{part} of {phrase(node.this)}" if part else ""


def _condition(node: exp.Expr, negated: bool = False) -> str:
    verb = "is not" if negated != bool(node.args.get("negate")) else "is"
    if isinstance(node, exp.Not):
        if "label" in node.this.meta:
            return f"it is not so that {phrase(node.this)}"
        inner = node.this.unnest()
        return _condition(inner, negated=True) or f"not ({phrase(inner)})" if not negated else ""
    if isinstance(node, exp.Is):
        state = "empty" if isinstance(node.expression, exp.Null) else phrase(node.expression).lower()
        return f"{phrase(node.this)} {verb} {state}"
    if isinstance(node, exp.In):
        rows = node.args.get("query") or node.args.get("field") or node.args.get("unnest")
        if rows and (own := _of_its_own_rows(node.this, rows.unnest(), verb == "is")):
            return own
        choices = f"among {phrase(rows)}" if rows else " or ".join(map(phrase, node.expressions))
        return f"{phrase(node.this)} {verb} {choices}"
    if isinstance(node, exp.Between):
        return f"{phrase(node.this)} {verb} from {phrase(node.args['low'])} to {phrase(node.args['high'])}"
    if isinstance(node, exp.Like | exp.ILike):
        return _like(node, verb == "is")
    if isinstance(node, exp.Exists):
        inner = node.this.unnest()
        tables = listed(
            list(dict.fromkeys(ref.source.table.name for ref in refs_in(inner) if ref.source.table))
        )
        return f"there {verb} a match in {tables or 'a subquery'} ({' and '.join(_filters(inner))})"
    if negated:
        return f"{phrase(node)} is false" if column_of(node) else ""
    if isinstance(node, exp.Binary) and (word := _OPERATORS.get(type(node))):
        word = (_is_date(node.left) and _BETWEEN_DATES.get(type(node))) or word
        return f"{phrase(node.left)} {word} {phrase(node.right)}"
    return ""


def _of_its_own_rows(key: exp.Expr, rows: exp.Expr, holds: bool) -> str:
    """`id NOT IN (SELECT id ... WHERE test)` says that none of the thing's rows passes the test."""
    if not isinstance(rows, exp.Select) or rows.args.get("limit") or not column_of(key):
        return ""
    if [column_of(item.unalias()) for item in rows.expressions] != [column_of(key)]:
        return ""
    tests, totals = _filters(rows), [condition(part) for part in conjuncts(rows.args.get("having"))]
    if totals:
        among = f" (counting rows where {' and '.join(tests)})" if tests else ""
        return f"{'the' if holds else 'it is not so that the'} {' and '.join(totals)}{among}"
    if len(tests) == 1 and tests[0].endswith(" is not empty"):
        return f"there is {'some' if holds else 'no'} {tests[0].removesuffix(' is not empty')}"
    return f"there is {'a' if holds else 'no'} row in which {' and '.join(tests)}" if tests else ""


def _like(node: exp.Expr, holds: bool) -> str:
    pattern = phrase(node.expression)
    verbs = {
        (True, True): ("contains", "does not contain"),
        (True, False): ("ends with", "does not end with"),
        (False, True): ("starts with", "does not start with"),
        (False, False): ("matches", "does not match"),
    }[pattern.startswith("%"), pattern.endswith("%")]
    return f'{phrase(node.this)} {verbs[not holds]} "{pattern.strip("%")}"'


def _as_written(node: exp.Expr) -> str:
    def unqualified(part: exp.Expr) -> exp.Expr:
        if "label" in part.meta:
            return exp.Var(this=phrase(part))
        ref = ref_of(part)
        return exp.Var(this=ref.output.title if "role" in part.meta else ref.output.name) if ref else part

    return node.transform(unqualified).sql("duckdb", normalize_functions="lower")
