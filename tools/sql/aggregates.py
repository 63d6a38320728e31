"""Finds the aggregates of a SELECT, and what each is taken over."""

from collections.abc import Collection, Iterator, Sequence

from sqlglot import exp

from tools.sql.sources import Ref, Source, own_nodes, ref_of, refs_in

# DuckDB's aggregates that sqlglot parses as ordinary functions.
_UNRECOGNISED = {
    *("mean", "fsum", "favg", "kahan_sum", "sumkahan", "product", "geomean", "geometric_mean", "mad", "sem"),
    *("entropy", "histogram", "arbitrary", "count_star", "weighted_avg", "wavg", "kurtosis_pop"),
}
PICKS_A_VALUE = (exp.Min, exp.Max, exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin)
_UNMOVED_BY_REPEATS = (*PICKS_A_VALUE, exp.LogicalAnd, exp.LogicalOr, exp.ApproxDistinct, exp.Grouping)
_POSITIONAL = (
    *(exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Rank, exp.DenseRank),
    *(exp.Ntile, exp.PercentRank, exp.CumeDist, exp.RowNumber),
)
_WRAPPERS = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)


def is_aggregate(node: exp.Expr) -> bool:
    named = isinstance(node, exp.Anonymous) and node.name.lower() in _UNRECOGNISED
    return named or isinstance(node, exp.AggFunc)


def whole(call: exp.Expr) -> exp.Expr:
    """An aggregate together with its FILTER and the like."""
    while isinstance(call.parent, _WRAPPERS) and call.arg_key == "this":
        call = call.parent
    return call


def filtered(call: exp.Expr, conditions: Sequence[exp.Expr]) -> exp.Expr:
    """Adds conditions to an aggregate's FILTER, in place."""
    call = whole(call)
    if conditions and isinstance(call, exp.Filter):
        call.expression.set("this", exp.and_(call.expression.this, *conditions))
    elif conditions:
        call.replace(exp.Filter(expression=exp.Where(this=exp.and_(*conditions)))).set("this", call)
    return whole(call)


def is_windowed(call: exp.Expr) -> bool:
    call = whole(call)
    return isinstance(call.parent, exp.Window) and call.arg_key == "this"


def aggregates_in(root: exp.Expr) -> list[exp.Expr]:
    return [node for node in own_nodes(root) if is_aggregate(node) and not is_windowed(node)]


def outside_aggregates(root: exp.Expr) -> Iterator[exp.Expr]:
    """The nodes, those of subqueries included, that no aggregate of this SELECT encloses."""
    enclosing = {id(whole(call)) for call in aggregates_in(root)}
    return (n for n in root.walk(prune=lambda node: id(node) in enclosing) if id(n) not in enclosing)


def counts_rows(call: exp.Expr) -> bool:
    return isinstance(call, exp.Count) and isinstance(call.this, exp.Star | exp.Literal | None)


def minds_repeats(call: exp.Expr) -> bool:
    """Whether a repeated row would change an aggregate."""
    argument = call.this.this if isinstance(call.this, exp.Order) else call.this
    return not (isinstance(call, _UNMOVED_BY_REPEATS + _POSITIONAL) or isinstance(argument, exp.Distinct))


def measured(call: exp.Expr, sources: Collection[Source], adds_up: bool = False) -> list[Ref]:
    """The columns that an aggregate takes its values from. Those that only choose rows are not among them."""
    if isinstance(call.parent, exp.WithinGroup):
        call = call.parent
    adds_up = adds_up or isinstance(call, exp.Sum | exp.Count)

    def only_chooses(node: exp.Expr) -> bool:
        if not isinstance(node.parent, exp.If) or node.arg_key != "this":
            return False
        case = node.parent.parent if isinstance(node.parent.parent, exp.Case) else node.parent
        other = case.args.get("default") or case.args.get("false")
        return other is None or isinstance(other, exp.Null) or (adds_up and other.name == "0")

    values = [ref_of(node) for node in call.walk(prune=only_chooses) if not only_chooses(node)]
    own = [ref for ref in values if ref and ref.source in sources]
    return own or [ref for ref in refs_in(call) if ref.source in sources]
