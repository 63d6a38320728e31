"""Turns `shop` into joins over just the tables that a SELECT mentions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from data.names import spelled
from data.schema import Join
from tools.sql.aggregates import aggregates_in, counts_rows, measured, outside_aggregates, whole
from tools.sql.errors import QueryError
from tools.sql.grain import Grain
from tools.sql.paths import Step, beyond, connect, finest, tables_of, walk
from tools.sql.relations import join_condition, relation
from tools.sql.scope import Scope
from tools.sql.sources import Ref, Shape, Source, conjuncts, own_nodes, present, ref_of, refs_in


@dataclass
class Joined:
    """The joins that stand for `shop`. Relations are written last, by `clauses`."""

    root: Source
    links: list[tuple[Source, exp.Join]] = field(default_factory=list)

    def clauses(self, scope: Scope) -> tuple[exp.Expr, list[exp.Join]]:
        for source, join in self.links:
            join.set("this", relation(scope.context, source))
        return relation(scope.context, self.root), [join for _, join in self.links]


def sole_finest(scope: Scope, what: str) -> Source:
    """The table whose rows `count(*)` and `*` stand for."""
    schema = scope.context.schema
    mentioned = list(scope.members) or list(schema.own_tables)
    tables = finest(schema.joins, mentioned)
    is_clear = len(tables) == 1 and (scope.members or len(mentioned) == 1)
    if is_clear and scope.base in (None, scope.member(tables[0])):
        return scope.member(tables[0])
    if scope.members:
        mentioned += tables_of(connect(schema, mentioned))
    choices = ", ".join(what.replace("*", f"{spelled(name)}.*") for name in dict.fromkeys(mentioned))
    raise QueryError(f"{what} does not say which table's rows are meant. Choose one of: {choices}.")


def name_counted_rows(select: exp.Select, scope: Scope) -> None:
    """Turns count(*) into a count of one table's rows, unless a lone table makes that needless."""
    for call in filter(counts_rows, aggregates_in(select)):
        source = sole_finest(scope, "count(*)")
        call.meta["rows_of"] = source.table.title if source.table else source.name
        if len(scope.members) > 1:
            call.set("this", source.row())


def join_shop(select: exp.Select, scope: Scope, grain: Grain) -> Joined:
    """Plans the joins, and adds what they imply to `grain`."""
    if not scope.members:
        sole_finest(scope, "*")
    tree = connect(scope.context.schema, list(scope.members))
    _note_route(scope, tree)
    _require_rows_for_nulls(select, scope, tree)
    needed, kept = _roles(select, scope, tree)
    branches = [] if scope.base else _independent_branches(select, scope, tree, kept)
    root = branches[0].start if branches else kept[0]
    steps = walk(tree, root)
    main: list[Step] = []
    for step in steps:
        attached = step.start == root or any(step.start == earlier.end for earlier in main)
        if attached and (step.up or beyond(steps, step) & needed):
            main.append(step)

    joined = Joined(scope.member(root))
    for step in main:
        on = join_condition(scope, step)
        grain.equalities.append(on.copy())
        side = "FULL" if beyond(steps, step) & set(kept) else "LEFT"
        joined.links.append((scope.member(step.end), exp.Join(side=side, on=on)))
    if branches:
        _separate(joined, scope, grain, [{scope.member(t) for t in beyond(steps, b)} for b in branches])
    sources = [joined.root, *(source for source, _ in joined.links)]
    grain.sources += [source for source in sources if source not in grain.sources]
    preserved = [joined.root, *(source for source, join in joined.links if join.side == "FULL")]
    grain.optional.update(sources if len(preserved) > 1 else sources[1:])

    _filter_by_existence(select, scope, [step for step in steps if step not in main])
    # Tables in between add no rows of their own.
    if set(preserved) != {scope.member(table) for table in kept}:
        select.where(exp.or_(*(present(scope.member(table)) for table in kept)), copy=False)
    return joined


def _tables(scope: Scope, refs: Sequence[Ref | None]) -> list[str]:
    names = {source: name for name, source in scope.members.items()}
    return list(dict.fromkeys(names[ref.source] for ref in refs if ref and ref.source in names))


def _unaggregated(scope: Scope, parts: Sequence[exp.Expr]) -> list[str]:
    return _tables(scope, [ref_of(node) for part in parts for node in outside_aggregates(part)])


def _roles(select: exp.Select, scope: Scope, tree: Sequence[Join]) -> tuple[set[str], list[str]]:
    """The tables that the result reads, and those of them that must not lose a row."""
    parts = [part for part in select.iter_expressions() if part.arg_key not in ("where", "with_", "from_")]
    calls = aggregates_in(select)
    needed = set(scope.members if any(map(counts_rows, calls)) else _tables(scope, refs_in(*parts)))
    if scope.base and scope.base.table:
        return needed, [scope.base.table.name]
    kept = [t for call in calls for t in finest(tree, _tables(scope, measured(call, scope.all_sources)))]
    rows = finest(tree, _unaggregated(scope, parts))
    if len(rows) > 1:  # pairs, such as customers and products: only those that a row links
        steps = walk(tree, rows[0])
        between = [step.end for step in steps if beyond(steps, step) & set(rows)]
        rows = [] if kept else finest(tree, [rows[0], *between])
    return needed, list(dict.fromkeys(kept + rows)) or finest(tree, list(scope.members))[:1]


def _independent_branches(
    select: exp.Select, scope: Scope, tree: Sequence[Join], kept: list[str]
) -> list[Step]:
    """Steps from one table to several children that are only aggregated, each apart from the others."""
    pinned = set(_unaggregated(scope, list(select.iter_expressions())))
    reads = [set(_tables(scope, refs_in(whole(call)))) for call in aggregates_in(select)]

    def is_independent(tables: set[str]) -> bool:
        self_contained = all(read <= tables for read in reads if read & tables)
        return self_contained and bool(tables & set(kept)) and not tables & pinned

    for parent in tables_of(tree):
        steps = walk(tree, parent)
        branches = [s for s in steps if s.start == parent and not s.up and is_independent(beyond(steps, s))]
        if len(branches) > 1:
            return branches
    return []


def _separate(joined: Joined, scope: Scope, grain: Grain, branches: list[set[Source]]) -> None:
    """Joins each branch to its own copy of the parent's row: lines plus reviews, not lines times reviews."""
    copies = exp.values([(number,) for number in range(len(branches))], "copies", ["copy"])
    lanes = Source("", scope.context.alias("copies"), Shape(()), node=copies)
    for number, branch in enumerate(branches):
        first, join = next(link for link in joined.links if link[0] in branch)
        key = join.args["on"].this
        key.replace(exp.case().when(lanes.column("copy").eq(number), key))
        grain.apart[first] = {lanes}.union(*(other for other in branches if other is not branch))
    joined.links.insert(0, (lanes, exp.Join(kind="CROSS")))


def _require_rows_for_nulls(select: exp.Select, scope: Scope, tree: Sequence[Join]) -> None:
    """`ShippedDate IS NULL` asks for an unshipped order. Only a key that IS NULL asks for no order at all."""
    where = select.args.get("where")
    children = {scope.member(join.many) for join in tree}
    links = {(join.many, join.many_column) for join in scope.context.schema.joins}
    for test in [node for node in own_nodes(where) if isinstance(node, exp.Is)] if where else ():
        ref = ref_of(test.this)
        negated = test.args.get("negate") or isinstance(test.find_ancestor(exp.Not, exp.Where), exp.Not)
        if negated or not isinstance(test.expression, exp.Null) or not ref or ref.source not in children:
            continue
        table, column = ref.source.table, ref.output.column
        is_key = table and column and (column.name == table.key or (table.name, column.name) in links)
        if table and column and (column.nulls or not is_key):
            test.replace(exp.paren(exp.and_(test, present(ref.source))))


def _filter_by_existence(select: exp.Select, scope: Scope, steps: Sequence[Step]) -> None:
    """Moves the conditions on tables that would only repeat rows into an EXISTS."""
    inside = {scope.member(step.end) for step in steps}
    conditions = conjuncts(select.args.get("where"))
    moved = [c for c in conditions if any(ref.source in inside for ref in refs_in(c))]
    if not moved:
        return
    # Outer joins from the outer row's keys, so that `child.id IS NULL` finds the rows with no child.
    anchor, keys, links = scope.context.alias("outer_row"), [], []
    for number, step in enumerate(steps):
        on = join_condition(scope, step)
        if scope.member(step.start) not in inside:
            keys.append(exp.alias_(on.this, f"key{number}"))
            on.set("this", exp.column(f"key{number}", anchor))
        links.append((scope.member(step.end), on))
    matches = exp.select("1").from_(exp.select(*keys).subquery(anchor)).where(*moved)
    for source, on in links:
        matches.append("joins", exp.Join(this=relation(scope.context, source), side="LEFT", on=on))
    staying = [condition for condition in conditions if condition not in moved]
    select.set("where", exp.Where(this=exp.and_(*staying, exp.Exists(this=matches))))


def _note_route(scope: Scope, tree: Sequence[Join]) -> None:
    """Notes the joins in the receipt, unless they only lead up from a table that the query names."""
    lowest = finest(tree, tables_of(tree))
    if len(lowest) > 1 or any(table not in scope.members for table in lowest):
        scope.context.notes.append(f"Tables were joined on {', '.join(map(str, tree))}.")
