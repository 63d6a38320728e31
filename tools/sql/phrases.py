"""Labels a resolved expression in plain words. Anything unusual is left as SQL."""

from collections import defaultdict

from sqlglot import exp

from data.names import singular
from tools.formats import listed
from tools.sql.aggregates import aggregates_in, counts_rows
from tools.sql.sources import column_of, conditions_of, ref_of

_UNSAID = (exp.Cast, exp.Round, exp.Alias, exp.Nullif, exp.Lower, exp.Upper, exp.Trim, exp.TimeToStr)
_DATE_PARTS = (exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Hour)
# Each placeholder is an argument of the node, but for {is}, which a negated node reads as "is not".
_PHRASES: dict[type, str] = {
    **dict.fromkeys((*_UNSAID, exp.Where, exp.Subquery), "{this}"),
    **{part: f"{part.key} of {{this}}" for part in _DATE_PARTS},
    **dict.fromkeys((exp.DateTrunc, exp.TimestampTrunc), "{unit} of {this}"),
    exp.Sum: "total {this}",
    exp.Avg: "average {this}",
    exp.Median: "median {this}",
    exp.Min: "lowest {this}",
    exp.Max: "highest {this}",
    exp.Count: "number of {this} values",
    exp.Distinct: "different {expressions}",
    exp.Filter: "{this} (where {expression})",
    exp.EQ: "{this} is {expression}",
    exp.NEQ: "{this} is not {expression}",
    exp.GT: "{this} is above {expression}",
    exp.GTE: "{this} is at least {expression}",
    exp.LT: "{this} is below {expression}",
    exp.LTE: "{this} is at most {expression}",
    exp.Is: "{this} {is} {expression}",
    exp.In: "{this} {is} {expressions}{query}{field}{unnest}",
    exp.Between: "{this} {is} from {low} to {high}",
    **dict.fromkeys((exp.Like, exp.ILike), "{this} {is} like {expression}"),
    exp.And: "{this} and {expression}",
    exp.Or: "({this} or {expression})",
    exp.Add: "{this} plus {expression}",
    exp.Sub: "{this} minus {expression}",
    exp.Mul: "{this} times {expression}",
    exp.Div: "{this} divided by {expression}",
    exp.Not: "it is not so that {this}",
    exp.Null: "empty",
    exp.CurrentDate: "today",
}
_OF_DATES: dict[type, str] = {
    exp.Min: "earliest {this}",
    exp.Max: "latest {this}",
    exp.GT: "{this} is after {expression}",
    exp.GTE: "{this} is on or after {expression}",
    exp.LT: "{this} is before {expression}",
    exp.LTE: "{this} is on or before {expression}",
}


def phrase(node: exp.Expr, negated: bool = False) -> str:
    if label := node.meta.get("label"):  # of a measure, or of a state such as `by.is_refunded`
        only = node.find(exp.Filter) if node.meta.get("filtered") else None
        return f"{label} (where {phrase(only.expression)})" if only else label
    if ref := ref_of(node):
        computed = ref.output.expression
        if computed and aggregates_in(computed):
            return phrase(computed)
        return ref.output.title or ref.output.name
    if isinstance(node, exp.Literal | exp.Var):
        return node.name.lower() if node.arg_key == "unit" else node.name
    if isinstance(node, exp.Select):
        tests = " and ".join(map(phrase, conditions_of(node)))
        return f"({listed([*map(phrase, node.expressions)])}{tests and f' where {tests}'})"
    if isinstance(node, exp.Paren):
        return _enclosed(node.this)
    if isinstance(node, exp.Not) and "{is}" in _PHRASES.get(type(node.this), ""):
        return phrase(node.this, negated=True)
    if isinstance(node, exp.Count) and (table := _counted_table(node)):
        return f"number of {table}" + " rows" * (singular(table.lower()) == table.lower())
    column = column_of(node.args.get("this"))
    of_dates = _OF_DATES if column and column.kind in ("date", "timestamp") else {}
    template = of_dates.get(type(node)) or _PHRASES.get(type(node))
    if not template:
        return _as_written(node)
    parts = defaultdict(str, {"is": "is not" if negated != bool(node.args.get("negate")) else "is"})
    for part in node.iter_expressions():
        key, joiner = part.arg_key or "", " or " if isinstance(node, exp.In) else " and "
        parts[key] += joiner * bool(parts[key]) + (_enclosed if isinstance(node, exp.AggFunc) else phrase)(
            part
        )
    parts["query"] = parts["query"] and f"among {parts['query']}"
    return template.format_map(parts).replace("total total", "total")


def _enclosed(node: exp.Expr) -> str:
    is_compound = isinstance(node, exp.And | exp.Add | exp.Sub | exp.Mul | exp.Div)
    return f"({phrase(node)})" if is_compound else phrase(node)


def _counted_table(count: exp.Count) -> str:
    """The table whose rows a count is of, or nothing if it counts a column's values."""
    if counts_rows(count) or "rows_of" in count.meta:
        return count.meta.get("rows_of", "rows")
    values = count.this.expressions if isinstance(count.this, exp.Distinct) else [count.this]
    if values[1:] or not (ref := ref_of(values[0])):
        return ""
    if ref.source.table and ref.source.table.key == ref.output.name:
        return ref.source.table.title
    return "orders" * (ref.output.once_per == ref.output.name)  # the order id, in a file of lines


def _as_written(node: exp.Expr) -> str:
    def unqualified(part: exp.Expr) -> exp.Expr:
        has_words = "label" in part.meta or ref_of(part) or isinstance(part, exp.Select)
        return exp.Var(this=phrase(part)) if has_words else part

    return node.transform(unqualified).sql("duckdb", normalize_functions="lower")
