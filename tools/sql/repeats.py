"""Takes each aggregate over the rows of its own table, however often a join repeats them."""

from collections.abc import Sequence

from sqlglot import exp

from tools.sql.aggregates import (
    aggregates_in,
    filtered,
    is_aggregate,
    is_windowed,
    measured,
    minds_repeats,
    whole,
)
from tools.sql.errors import QueryError
from tools.sql.grain import Grain, once_per
from tools.sql.guard import function_name
from tools.sql.sources import Ref, column_of, own_nodes, present, refs_in

_NULL_FOR_NULL = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Paren, exp.Cast, exp.DataType, exp.DataTypeParam),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Abs, exp.Round, exp.DateDiff, exp.Var, exp.Distinct),
)


def protect(select: exp.Select, grain: Grain, notes: list[str]) -> None:
    """Rewrites each aggregate that the joins would distort, or refuses the query."""
    grouped = bool(select.args.get("group") or aggregates_in(select))
    for call in [node for node in own_nodes(select) if is_aggregate(node)]:
        refs = measured(call, grain.sources)
        if not refs or (grouped and is_windowed(call)):
            continue
        _refuse_mixed_sum(call, refs, grain)
        if not is_windowed(call):
            _skip_absent_rows(call, refs, grain)
        if not (minds_repeats(call) and grain.repeats(refs)):
            continue
        if is_windowed(call) or all(ref.output.repeated for ref in refs) or _reads_absence(call, select):
            raise _repeated(call, refs)
        names = " and ".join(dict.fromkeys(ref.output.name for ref in refs))
        if not isinstance(call, exp.Count):
            notes.append(f"{names} was taken once for each {_unit(refs)}.")
        whole(call).replace(_over_distinct_rows(call, refs))


def _is_null_without_row(call: exp.Expr) -> bool:
    return all(isinstance(node, _NULL_FOR_NULL) for part in call.iter_expressions() for node in part.walk())


def _skip_absent_rows(call: exp.Expr, refs: Sequence[Ref], grain: Grain) -> None:
    """A customer without orders is kept with NULLs, which `count_if(ShippedDate IS NULL)` must not count."""
    conditions = [present(source) for source in grain.finest(refs) if source in grain.optional]
    if not _is_null_without_row(call):
        filtered(call, conditions)


def _reads_absence(call: exp.Expr, select: exp.Select) -> bool:
    """After an outer join by hand, the query may mean to count missing rows, and those have no identity."""
    outer = any(join.side for join in select.args.get("joins") or [])
    return outer and any(isinstance(node, exp.Is) and not node.args.get("negate") for node in call.walk())


def _unit(refs: Sequence[Ref]) -> str:
    if key := once_per(refs):
        return key.name
    return "row of " + " and ".join(dict.fromkeys((ref.source.table or ref.source).name for ref in refs))


def identity(refs: Sequence[Ref]) -> exp.Expr:
    """An expression that is the same on every repeat of the row that these columns come from."""
    if key := once_per(refs):
        if not (column := column_of(key)) or not column.nulls:
            return key
        parts = [key, exp.case().when(key.is_(exp.null()), refs[0].source.row())]
    else:
        parts = [source.row() for source in dict.fromkeys(ref.source for ref in refs)]
    return parts[0] if len(parts) == 1 else exp.Anonymous(this="row", expressions=parts)


def _over_distinct_rows(call: exp.Expr, refs: Sequence[Ref]) -> exp.Expr:
    """Gathers each (row, value) pair once, and aggregates the values. This works within any grouping."""
    value, *settings = call.iter_expressions()
    if isinstance(value, exp.Order) or isinstance(call.parent, exp.WithinGroup) or refs_in(*settings):
        raise _repeated(call, refs)
    row = identity(refs)
    conditions = [call.parent.expression.this] if isinstance(call.parent, exp.Filter) else []
    if isinstance(call, exp.Count | exp.CountIf):
        counted = value if isinstance(call, exp.CountIf) else exp.paren(value).is_(exp.null()).not_()
        return filtered(exp.Count(this=exp.Distinct(expressions=[row])), [*conditions, counted])
    parts = {"id": row, "v": value}
    pair = exp.Struct(
        expressions=[exp.PropertyEQ(this=exp.to_identifier(k), expression=v.copy()) for k, v in parts.items()]
    )
    pairs = filtered(exp.Anonymous(this="list", expressions=[exp.Distinct(expressions=[pair])]), conditions)
    values = exp.Anonymous(
        this="list_transform", expressions=[pairs, exp.Var(this="lambda __pair: struct_extract(__pair, 'v')")]
    )
    name = exp.Literal.string(function_name(call))
    return exp.Anonymous(this="list_aggregate", expressions=[values, name, *settings])


def _terms(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Paren | exp.Cast | exp.Round):
        return _terms(node.this)
    return _terms(node.left) + _terms(node.right) if isinstance(node, exp.Add | exp.Sub) else [node]


def _refuse_mixed_sum(call: exp.Expr, everything: Sequence[Ref], grain: Grain) -> None:
    """Refuses sum(Revenue + Freight), which would add an order's freight once for each of its lines."""
    for term in _terms(call.this) if isinstance(call, exp.Sum) else ():
        refs = measured(term, grain.sources, adds_up=True)
        amounts = refs and all(ref.output.column and ref.output.column.role == "measure" for ref in refs)
        if amounts and grain.is_coarser(refs, than=everything):
            name = refs[0].output.name
            raise QueryError(
                f"This sum would add {name} once for each row of a finer table. "
                f"Sum each part by itself, as in sum({name}) + sum(...)."
            )


def _repeated(call: exp.Expr, refs: Sequence[Ref]) -> QueryError:
    name = refs[0].output.name
    return QueryError(
        f"{function_name(call)}({name}) would be wrong here, as the rows that it reads repeat {name}. "
        "Aggregate it directly FROM shop or FROM its own table, or use DISTINCT."
    )
