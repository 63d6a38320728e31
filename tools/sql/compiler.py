"""Compiles a query, one SELECT at a time: sources, names, joins, then aggregates."""

from dataclasses import dataclass

from sqlglot import exp

from data.schema import Schema
from tools.sql import clauses, naming
from tools.sql.aggregates import aggregates_in, counts_rows, measured
from tools.sql.comparisons import adapt
from tools.sql.currencies import split_by_currency
from tools.sql.errors import QueryError
from tools.sql.grain import Grain
from tools.sql.guard import parse_select
from tools.sql.handwritten import check_row_counts, equalities_of, note_inner_joins, spell_out_using
from tools.sql.measures import join_measures
from tools.sql.relations import relation
from tools.sql.repeats import protect
from tools.sql.scope import Context, Scope
from tools.sql.shapes import distinct_names, renamed, shape_of, stacked, titled
from tools.sql.sources import (
    Output,
    Shape,
    Source,
    find_table,
    is_query,
    own_nodes,
    ref_of,
    unknown_table,
)
from tools.sql.wide import Joined, join_shop, name_counted_rows


@dataclass(frozen=True)
class Compiled:
    query: exp.Query  # ready for DuckDB
    outputs: tuple[Output, ...]
    selects: list[exp.Select]  # each SELECT as it was meant, names resolved; the outermost is last
    context: Context


def compile_query(schema: Schema, sql: str) -> Compiled:
    query = parse_select(sql)
    while isinstance(query, exp.Subquery) and not any(v for k, v in query.args.items() if k != "this"):
        query = query.this.pop()
    compiler = _Compiler(Context(schema))
    shape = compiler.query(query, None, outermost=True)
    return Compiled(query, shape.outputs, compiler.selects, compiler.context)


class _Compiler:
    """Rewrites queries in place."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.selects: list[exp.Select] = []

    def query(self, node: exp.Expr, outer: Scope | None, outermost: bool = False) -> Shape:
        outer = self._with_ctes(node, outer)
        if isinstance(node, exp.Subquery):
            return self.query(node.this, outer, outermost)
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, outer, outermost)
        if isinstance(node, exp.Select):
            return self._select(node, Scope(self.context, outer), outermost)
        raise QueryError("Only a SELECT can stand in parentheses here. Write joins without parentheses.")

    def _with_ctes(self, node: exp.Expr, outer: Scope | None) -> Scope | None:
        definitions = node.args.get("with_")
        if not definitions:
            return outer
        scope = Scope(self.context, outer)
        for cte in definitions.expressions:
            name, body = cte.alias.lower(), cte.this
            # Renamed, so that a CTE called `orders` cannot stand in for the table inside `shop` or a field.
            compiled_name = self.context.alias(f"with {name}")
            if definitions.args.get("recursive") and isinstance(body, exp.Union):
                first = _Compiler(Context(self.context.schema)).query(body.left.copy(), scope)
                scope.ctes[name] = compiled_name, Shape(renamed(first, cte).outputs)
            scope.ctes[name] = compiled_name, renamed(self.query(body, scope), cte)
            cte.args["alias"].set("this", exp.to_identifier(compiled_name, quoted=True))
        return scope

    def _set_operation(self, node: exp.SetOperation, outer: Scope | None, outermost: bool) -> Shape:
        left, right = (self.query(side, outer, outermost) for side in (node.left, node.right))
        for key in node.args["order"].find_all(exp.Column) if node.args.get("order") else ():
            key.set("table", None)
        return stacked(node, left, right)

    def _select(self, select: exp.Select, scope: Scope, outermost: bool) -> Shape:
        slots = [clause for clause in (select.args.get("from_"), *(select.args.get("joins") or [])) if clause]
        placed = [self._add_source(slot.this.pop(), scope) for slot in slots]
        if len(placed) == 1 and placed[0] and placed[0].table:
            scope.base = scope.members[placed[0].table.name] = placed[0]
        spell_out_using(slots, placed, scope)
        names = self._resolve(select, scope, outermost)
        split_by_currency(select, names, scope, self.selects)
        meant = self._record(select, scope)
        if naming.has_measures(select):
            shape = shape_of(select, meant, names, Grain())
            join_measures(select, scope)
            _name_items(select, names)
            if outermost and not select.parent and not select.args.get("distinct"):
                meant.meta["counted"] = True
                select.select("sum(figures.counted0) OVER ()", copy=False)
            return shape

        adapt(select, self.context.schema.today)
        grain = Grain(list(scope.sources), equalities_of(select))
        joined = join_shop(select, scope, grain) if scope.shop or scope.base else None
        if len(slots) > 1:
            check_row_counts(select, grain)
            note_inner_joins(select, self.context)
        shape = shape_of(select, meant, names, grain)
        _name_items(select, names)
        if outermost and not select.parent:
            meant.meta["counted"] = _count_rows(select, grain)
        protect(select, grain, self.context.notes)
        for slot, source in zip(slots, placed, strict=True):
            if joined and source in (None, scope.base):
                _place(joined, slot, select, scope)
            elif source:
                slot.set("this", relation(self.context, source))
        return shape

    def _record(self, select: exp.Select, scope: Scope) -> exp.Select:
        """Compiles the subqueries and completes the SELECT. The receipt gets a copy, as it was meant."""
        meant = select.copy()
        self._compile_subqueries(select, scope, meant)
        for version in (select, meant):
            clauses.complete_grouping(version, scope)
            if scope.base or (scope.shop and not scope.sources):
                name_counted_rows(version, scope)
        if scope.shop or any(source.table for source in scope.sources):
            meant.meta["reads_tables"] = True
        self.selects.append(meant)
        return meant

    def _add_source(self, node: exp.Expr, scope: Scope) -> Source | None:
        """Adds an item of FROM to the scope, and gives its source, or None for `shop`."""
        schema, name = self.context.schema, node.alias
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            if node.db and node.db.lower() not in ("shop", "main"):
                raise unknown_table(schema, f"{node.db}.{node.name}", ["shop"])
            if node.alias_column_names:
                raise QueryError(f"Rename the columns of {node.name} in SELECT, not in FROM.")
            if cte := scope.cte(node.name):
                name = name or node.name
                source = Source(name, self.context.alias(name), cte[1], node=exp.table_(cte[0], quoted=True))
            elif node.name.lower() == "shop":
                if scope.shop:
                    raise QueryError("`shop` can be in one FROM only once. Put the second in a subquery.")
                scope.shop = name or "shop"
                return None
            elif table := find_table(schema, node.name):
                source = self.context.source(table, name)
            else:
                raise unknown_table(schema, node.name, ["shop"])
        else:
            shape = renamed(self._derived(node, scope), node)
            source = Source(name, self.context.alias(name or "derived"), shape, node=node)
            if not isinstance(node, exp.Subquery):
                columns = [exp.to_identifier(output.name, quoted=True) for output in shape.outputs]
                node.set("alias", exp.TableAlias(this=exp.to_identifier(source.alias), columns=columns))
        scope.sources.append(source)
        return source

    def _derived(self, node: exp.Expr, scope: Scope) -> Shape:
        inner = node.this if isinstance(node, exp.Lateral) else node
        if isinstance(inner, exp.Subquery):
            earlier = Scope(self.context, scope.outer, sources=list(scope.sources))
            return self.query(inner, scope if isinstance(node, exp.Lateral) else earlier)
        for column in [n for n in own_nodes(node) if isinstance(n, exp.Column)]:
            column.replace(scope.resolve(column))
        self._compile_subqueries(node, scope)
        adapt(node, self.context.schema.today)
        if isinstance(node, exp.Values):
            return Shape(tuple(Output(f"col{i}") for i, _ in enumerate(node.expressions[0].expressions)))
        if series := node.find(exp.GenerateSeries):
            return Shape((Output("range" if series.args.get("is_end_exclusive") else "generate_series"),))
        if node.find(exp.Unnest, exp.Explode):
            return Shape((Output("unnest"),))
        raise QueryError("FROM takes `shop`, a table's name, a subquery, VALUES, range() or unnest().")

    def _resolve(self, select: exp.Select, scope: Scope, outermost: bool) -> list[str]:
        """Resolves the SELECT's own names, and gives the names of its result."""
        select.set("expressions", [titled(item) for item in select.expressions])
        naming.write_out_measures(select, scope)
        clauses.inline_aliases(select, scope)
        naming.write_out_groups(select, scope)
        nodes = [n for n in own_nodes(select) if isinstance(n, exp.Column) and not ref_of(n)]
        nodes = [node for node in nodes if not naming.is_date(node)]
        # A key that several tables hold goes last: its meaning depends on the tables mentioned otherwise.
        for node in sorted(nodes, key=lambda n: not n.table and len(scope.holders(n.name)) > 1):
            if not node.is_star:
                node.replace(scope.resolve(node))
            elif isinstance(node.parent, exp.Count):
                source = clauses.starred(scope, node.table)[0]
                node.parent.meta["rows_of"] = source.table.title if source.table else source.name
                node.replace(source.row())
        clauses.expand_stars(select, scope, with_fields=not outermost)
        clauses.inline_positions(select)
        naming.resolve_dates(select, scope)
        names = distinct_names(select.expressions)
        select.set("expressions", [item.unalias() for item in select.expressions])
        return names

    def _compile_subqueries(self, root: exp.Expr, scope: Scope, meant: exp.Expr | None = None) -> None:
        def subqueries(node: exp.Expr) -> list[exp.Expr]:
            found = [n for n in own_nodes(node) if n is not node and is_query(n)]
            return [n for n in found if not isinstance(n.parent, exp.CTE)]

        twins = subqueries(meant) if meant else []
        for index, node in enumerate(subqueries(root)):
            self.query(node, scope)
            if twins and isinstance(node, exp.Select):
                twins[index].replace(self.selects.pop())


def _name_items(select: exp.Select, names: list[str]) -> None:
    for item, name in zip(list(select.expressions), names, strict=True):
        item.replace(exp.Alias(this=item.copy(), alias=exp.to_identifier(name, quoted=True)))


def _place(joined: Joined, slot: exp.Expr, select: exp.Select, scope: Scope) -> None:
    """Writes the joins where `shop` stood."""
    root, joins = joined.clauses(scope)
    if isinstance(slot, exp.From):
        select.set("joins", [*joins, *(select.args.get("joins") or [])])
    elif joins:
        root.set("joins", joins)
        root = exp.Subquery(this=root)
    slot.set("this", root)


def _count_rows(select: exp.Select, grain: Grain) -> bool:
    """Adds a last item, for the receipt: how many rows the first aggregate was taken over."""
    calls, group = aggregates_in(select), select.args.get("group")
    if not calls or (group and clauses.has_subtotals(group)) or select.args.get("distinct"):
        return False
    refs = measured(calls[0], grain.sources)
    if any(ref.output.repeated for ref in refs) or not (refs or counts_rows(calls[0])):
        return False
    finest = [ref for ref in refs if ref.source in grain.finest(refs)]
    count = exp.Count(this=finest[0].source.refer(finest[0].output) if refs else exp.Star())
    select.append("expressions", exp.Window(this=exp.Sum(this=count)))
    return True
