"""Gives a result one order, so that a rerun shows the same rows, and notices a tie at a LIMIT."""

from sqlglot import exp

from tools.result import Order
from tools.sql.compiler import Compiled
from tools.sql.headings import title_of
from tools.sql.phrases import phrase

_SHUFFLING = (exp.Join, exp.Group, exp.Distinct, exp.Order, exp.SetOperation, exp.Window, exp.Subquery)


def settle_order(compiled: Compiled) -> None:
    """Breaks ties by the selected values. A plain listing of one table keeps the order of its file."""
    query = compiled.query
    if query.find(*_SHUFFLING) and not _has_own_order(query):
        places = (exp.Literal.number(place + 1) for place in range(len(compiled.outputs)))
        query.order_by(*(exp.Ordered(this=place, nulls_first=False) for place in places), copy=False)


def _has_own_order(query: exp.Query) -> bool:
    if order := query.args.get("order"):
        return _is_order_by_all(order)
    if isinstance(query, exp.SetOperation):
        return not query.args.get("distinct")
    passes_rows_on = not any(query.args.get(key) for key in ("group", "joins", "distinct", "where"))
    return passes_rows_on and any(isinstance(order.parent, exp.Select) for order in query.find_all(exp.Order))


def _is_order_by_all(order: exp.Expr) -> bool:
    return isinstance(order.expressions[0].this, exp.Var)


def order_of(compiled: Compiled) -> Order:
    clauses = compiled.selects[-1].args if isinstance(compiled.query, exp.Select) else {}
    bounds = (clauses.get(key) and clauses[key].args.get("expression") for key in ("limit", "offset"))
    limit, skip = (int(bound.to_py()) if bound and bound.is_int else 0 for bound in bounds)
    if not clauses.get("order"):
        return Order(limit, skip)
    first = clauses["order"].expressions[0]
    selected = (o for o in compiled.outputs if o.expression and o.expression.unnest() == first.this.unnest())
    return Order(limit, skip, next(map(title_of, selected), phrase(first.this)), bool(first.args.get("desc")))


def look_past_limit(compiled: Compiled) -> tuple[int, int] | None:
    """Asks for one more row, and for the sort keys as last items. Gives the limit and the number of keys."""
    query = compiled.query
    order, limit = query.args.get("order"), query.args.get("limit")
    if not (isinstance(query, exp.Select) and order and isinstance(limit, exp.Limit)):
        return None
    keys = [ordered.this for ordered in order.expressions]
    if query.args.get("distinct") or limit.args.get("limit_options") or not limit.expression.is_int:
        return None
    if _is_order_by_all(order):
        return None
    count = int(limit.expression.to_py())
    limit.set("expression", exp.Literal.number(count + 1))
    query.set("expressions", [*query.expressions, *(key.copy() for key in keys)])
    return count, len(keys)
