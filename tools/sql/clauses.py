"""Spells out what a SELECT leaves implicit: stars, aliases, positions and GROUP BY."""

from sqlglot import exp

from tools.sql.aggregates import aggregates_in, is_aggregate, outside_aggregates
from tools.sql.errors import QueryError
from tools.sql.guard import MAX_NODES
from tools.sql.scope import Scope
from tools.sql.sources import Source, clause_of, own_nodes, ref_of, unknown_table
from tools.sql.wide import sole_finest

_SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)
_AFTER_FROM = ("where", "group", "having", "windows", "qualify", "order", "distinct")


def inline_aliases(select: exp.Select, scope: Scope) -> None:
    """Replaces each use of a selected item's name by the item, so that later steps see only columns."""
    items: dict[str, exp.Expr] = {}
    budget = MAX_NODES

    def substitute(root: exp.Expr, alias_first: bool) -> None:
        nonlocal budget
        for node in [n for n in own_nodes(root) if isinstance(n, exp.Column) and not n.table]:
            item = items.get(node.name.lower())
            if item is None:
                continue
            aggregated = bool(aggregates_in(item))
            if aggregated and (_within_aggregate(node) or root.arg_key in ("where", "group")):
                continue
            is_key = isinstance(node.parent, exp.Group | exp.Ordered)
            prefers_alias = alias_first and not _within_aggregate(node) and (aggregated or is_key)
            if prefers_alias or not scope.knows(node.name):
                budget -= sum(1 for _ in item.walk())
                if budget < 0:
                    raise QueryError("The query is too large once its aliases are written out. Simplify it.")
                node.replace(_standalone(item))

    for item in select.expressions:
        if isinstance(item, exp.Alias):
            substitute(item, alias_first=False)
        if isinstance(item, exp.Alias) or not item.is_star:
            items.setdefault(item.output_name.lower(), item.unalias())
    for clause in [part for part in select.iter_expressions() if part.arg_key in _AFTER_FROM]:
        substitute(clause, alias_first=clause.arg_key != "where")


def inline_positions(select: exp.Select) -> None:
    """Replaces positions, as in GROUP BY 1, by the selected items. Call it after expanding stars."""
    group, order = select.args.get("group"), select.args.get("order")
    keys = [*(group.expressions if group else []), *(o.this for o in (order.expressions if order else []))]
    for key in [key for key in keys if isinstance(key, exp.Literal) and key.is_int]:
        if not 1 <= int(key.name) <= len(select.expressions):
            raise QueryError(
                f"There is no selected item {key.name}: the query has {len(select.expressions)}."
            )
        key.replace(_standalone(select.expressions[int(key.name) - 1].unalias()))


def expand_stars(select: exp.Select, scope: Scope, with_fields: bool) -> None:
    items: list[exp.Expr] = []
    for item in select.expressions:
        star = item.this if isinstance(item, exp.Column) else item
        if not isinstance(star, exp.Star):
            items.append(item)
            continue
        if any(value for key, value in star.args.items() if key != "except_"):
            raise QueryError("Only EXCLUDE may follow a star. Name the columns.")
        excluded = {column.name.lower() for column in star.args.get("except_") or []}
        for source in starred(scope, item.text("table")):
            hidden = excluded | (set() if item.text("table") else source.merged)
            if source.table and not with_fields:
                hidden = hidden | {column.name.lower() for column in source.table.derived}
            for output in source.shape.outputs:
                field = output.column if source.table and output.column and output.column.sql else None
                if output.name.lower() not in hidden and (not field or (with_fields and not field.problem)):
                    items.append(source.refer(output))
    if not items:
        raise QueryError("The query selects nothing. Name the columns that you want.")
    select.set("expressions", items)


def starred(scope: Scope, qualifier: str) -> list[Source]:
    if qualifier and qualifier.lower() != (scope.shop or "").lower():
        if source := scope.source_named(qualifier):
            return [source]
        raise unknown_table(scope.context.schema, qualifier, [source.name for source in scope.sources])
    wide = [sole_finest(scope, "*")] if scope.shop else []
    return wide if qualifier else [*wide, *scope.sources]


def complete_grouping(select: exp.Select, scope: Scope) -> None:
    """Groups by every selected item that is not aggregated, whether or not GROUP BY lists it."""
    group = select.args.get("group")
    if not group and not aggregates_in(select):
        return
    group = group or exp.Group()
    group.set("all", None)
    for item in select.expressions:
        for key in _keys_of(item.unalias(), scope, _listed(group)):
            if key not in _listed(group):
                group.append("expressions", key.copy())
    select.set("group", group if any(group.args.values()) else None)


def has_subtotals(group: exp.Expr) -> bool:
    return bool(group.find(*_SUBTOTALS))


def _listed(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, (exp.Group, exp.Tuple, exp.Paren, *_SUBTOTALS)):
        return [key for part in node.iter_expressions() for key in _listed(part)]
    return [node]


def _keys_of(item: exp.Expr, scope: Scope, listed: list[exp.Expr]) -> list[exp.Expr]:
    """The largest parts of an item that read this SELECT's columns outside any aggregate, and need a key."""
    unaggregated = list(outside_aggregates(item))
    loose = [node for node in unaggregated if (ref := ref_of(node)) and ref.source in scope.all_sources]
    if item in listed or all(column in listed for column in loose):
        return []
    if item.find(exp.Select):
        return loose
    is_value = isinstance(item, exp.Condition) and item.arg_key != "ifs"  # a WHEN is only part of a value
    if is_value and not any(is_aggregate(node) or isinstance(node, exp.Window) for node in item.walk()):
        return [item.unnest()]
    parts = [part for part in item.iter_expressions() if any(part is node for node in unaggregated)]
    return [key for part in parts for key in _keys_of(part, scope, listed)]


def _standalone(item: exp.Expr) -> exp.Expr:
    """A copy that means the same anywhere: a bare integer would be read as a position."""
    if item.is_int:
        return exp.cast(item, "bigint")
    return exp.paren(item) if isinstance(item, exp.Binary | exp.Unary | exp.Predicate) else item.copy()


def _within_aggregate(node: exp.Expr) -> bool:
    return not any(other is node for other in outside_aggregates(clause_of(node)))
