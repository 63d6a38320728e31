"""Names the columns of a query's result, and passes on what an enclosing query must know of them."""

from dataclasses import replace

from sqlglot import exp

from data.names import numbered_apart
from tools.sql.aggregates import aggregates_in
from tools.sql.clauses import has_subtotals
from tools.sql.errors import QueryError
from tools.sql.grain import Grain
from tools.sql.sources import Output, Ref, Shape, column_of, ref_of, refs_in


def titled(item: exp.Expr) -> exp.Expr:
    """A selected item with a name, unless it is a column, which takes the shop's spelling."""
    if isinstance(item, exp.Column | exp.Star | exp.Alias):
        return item
    name = item.alias if isinstance(item, exp.Subquery) else ""
    if name:
        item.set("alias", None)
    name = name or item.sql("duckdb", normalize_functions="lower").replace('"by".', "by.")[:200]
    return exp.Alias(this=item, alias=exp.to_identifier(name))


def distinct_names(items: list[exp.Expr]) -> list[str]:
    """A second column of the same name is called `table.Name`."""
    names: list[str] = []
    for item in items:
        ref, name = ref_of(item), item.output_name
        names.append(f"{ref.source.name}.{name}" if ref and name in names else name)
    return numbered_apart(names)


def renamed(shape: Shape, node: exp.Expr) -> Shape:
    """The shape under the column names of an alias such as `AS t(a, b)`."""
    names = node.alias_column_names
    if not names:
        return shape
    first = (replace(output, name=name) for output, name in zip(shape.outputs, names, strict=False))
    return Shape((*first, *shape.outputs[len(names) :]))


def stacked(operation: exp.SetOperation, left: Shape, right: Shape) -> Shape:
    if operation.args.get("by_name"):
        raise QueryError("UNION BY NAME is not supported. Select the same columns on both sides.")
    if len(left.outputs) != len(right.outputs):
        sizes = f"{len(left.outputs)} and {len(right.outputs)}"
        raise QueryError(f"The sides of {operation.key.upper()} select {sizes} columns. Make them the same.")
    outputs = []
    for a, b in zip(left.outputs, right.outputs, strict=True):
        repeated = not operation.args.get("distinct") and (a.repeated or b.repeated)
        mixed = isinstance(operation, exp.Union) and a.column != b.column
        outputs.append(
            replace(a, column=None if mixed else a.column, repeated=repeated, stacked=(*a.stacked, b))
        )
    return Shape(tuple(outputs))


def shape_of(select: exp.Select, meant: exp.Select, names: list[str], grain: Grain) -> Shape:
    group, items = select.args.get("group"), select.expressions
    outputs = tuple(
        Output(name, column_of(item), original, _is_repeated(item, select, grain))
        for name, item, original in zip(names, items, meant.expressions, strict=True)
    )
    if group and not has_subtotals(group) and all(key in items for key in group.expressions):
        return Shape(outputs, (frozenset(names[items.index(key)].lower() for key in group.expressions),))
    return Shape(outputs, (frozenset(),) if aggregates_in(select) and not group else ())


def _is_repeated(item: exp.Expr, select: exp.Select, grain: Grain) -> bool:
    def own(*nodes: exp.Expr) -> list[Ref]:
        return [ref for ref in refs_in(*nodes) if ref.source in grain.sources]

    refs, group, distinct = own(item), select.args.get("group"), select.args.get("distinct")
    if aggregates_in(item) or not grain.repeats(refs):
        return False
    if not (group or distinct):
        return not select.args.get("qualify")  # QUALIFY picks among the repeats
    # Grouping by an order's freight and by product still gives the freight once for each product.
    is_amount = all(ref.output.column and ref.output.column.role == "measure" for ref in refs)
    keys = [group] if group else [distinct] if distinct and distinct.args.get("on") else select.expressions
    return is_amount and grain.is_coarser(refs, than=own(*keys))
