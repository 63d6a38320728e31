"""Writes out the names of measures and groups: `sales` or `measure.sales`, `product` or `by.product`."""

from collections.abc import Iterable
from dataclasses import replace

import sqlglot
from sqlglot import exp

from data.catalogue.measures import DATES, GROUPS, Definitions, Measure, definitions
from data.schema import Column
from tools.sql.aggregates import aggregates_in, filtered, is_aggregate, is_windowed, outside_aggregates, whole
from tools.sql.errors import QueryError, nearest, unusable
from tools.sql.guard import MAX_NODES, parse_select
from tools.sql.scope import Scope
from tools.sql.sources import Output, clause_of, own_nodes, ref_of


def total_of(node: exp.Expr) -> str:
    """The name of the measure whose total a node stands for, if it stands for one."""
    return node.name if isinstance(node, exp.AnonymousAggFunc) and "total" in node.meta else ""


def has_measures(select: exp.Select) -> bool:
    return any(map(total_of, aggregates_in(select)))


def write_out_measures(select: exp.Select, scope: Scope) -> None:
    """Replaces each measure by its formula. Call it before inlining aliases, which looks for aggregates."""
    shop = definitions(scope.context.schema)
    nodes = [node for node in _names(select) if not _is_alias(node, select)]
    named = [node for node in nodes if _is_qualified(node, "measure", scope)]
    if scope.shop and not scope.sources:
        bare = [node for node in nodes if not node.table and not node.name.startswith("_")]
        free = [node for node in bare if not scope.holders(node.name)]
        named += [n for n in free if n.name.lower() in shop.measures and not _is_outer(n, scope)]
        # A column keeps its name, unless the query could not be plain SQL anyway.
        if named or any(node.name.lower() in GROUPS and not _is_outer(node, scope) for node in free):
            shared = (n for n in bare if n.name.lower() in shop.measures and scope.holders(n.name))
            named += [node for node in shared if not _is_for_rows(node)]
    elif named:
        raise QueryError("A measure needs `FROM shop` alone. Compute it in a subquery, and join that.")
    for node in named:
        measure = _measure(shop, node.name)
        _give_title(node, measure.name)
        if measure.additive and isinstance(node.parent, exp.Sum) and not is_windowed(node.parent):
            node = node.parent.replace(node)
        if _is_for_rows(node):
            raise QueryError(
                f"{measure.name} is a measure, which is already a total. Test it in HAVING, or aggregate "
                "it over a subquery."
            )
        scope.context.measures[measure.name] = measure
        _put(node, _written_out(shop, measure, scope))


def write_out_groups(select: exp.Select, scope: Scope) -> None:
    """Replaces each group but `date` by its column. Call it after inlining aliases."""
    if not (scope.shop or scope.base):
        return
    shop, measured = definitions(scope.context.schema), has_measures(select)
    for node in _names(select):
        name = node.name.lower()
        if not (_is_qualified(node, "by", scope) or _is_bare_group(node, scope, shop, measured)):
            continue
        _give_title(node, name)
        if name in shop.states:
            state = node.replace(_state(shop, name))
            resolve_roles(state, scope)
        elif name == "date":
            _role(shop, name)
            node.meta["date"] = True
        elif name == "customer" and _is_compared(node):
            node.replace(_customer_identity(scope))
        else:
            node.replace(refer(scope, _role(shop, name), name))


def resolve_dates(select: exp.Select, scope: Scope) -> None:
    """Replaces `date` by the date of the query's tables, so call it last. Measures later take their own."""
    shop = definitions(scope.context.schema)
    nodes = [node for node in own_nodes(select) if is_date(node)]
    keys = [*select.expressions, *filter(None, [select.args.get("group")])]
    grouped = [node.meta.get("role") for key in keys for node in outside_aggregates(key)]
    is_grouped = bool(aggregates_in(select))
    for node in nodes:
        value: exp.Expr = refer(scope, date_of(shop, scope.members), "date")
        value.meta["date"] = True
        is_a_key = isinstance(node.parent, exp.Alias | exp.Group | exp.Ordered)
        if is_grouped and is_a_key and "order" not in grouped:
            value = exp.Cast(this=value, to=exp.DataType.build("date"))
        node.replace(value)
    distinct = select.args.get("distinct")
    if "customer" in grouped and (is_grouped or (distinct and not distinct.args.get("on"))):
        select.set("distinct", None)  # namesakes stay apart
        select.group_by(_customer_identity(scope), copy=False)


def is_date(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column) and "date" in node.meta


def date_of(shop: Definitions, tables: Iterable[str]) -> Column:
    """The date of reviews, returns or refunds where their table is among these, or else of orders."""
    sold = {shop.roles[role].table for role in ("order_date", "sales") if role in shop.roles}
    own = (shop.roles[role] for role in DATES if role in shop.roles)
    return next((date for date in own if date.table in set(tables) - sold), shop.roles["date"])


def refer(scope: Scope, column: Column, role: str) -> exp.Column:
    if column.problem:
        raise unusable(column)
    source = scope.member(column.table)
    output = source.find(column.name) or Output(column.name, column)
    node = source.refer(replace(output, title=role.replace("_", " ").strip()))
    node.meta["role"] = role
    return node


def resolve_roles(root: exp.Expr, scope: Scope) -> exp.Expr:
    """Resolves a definition from the catalogue, in which every name is a role."""
    shop = definitions(scope.context.schema)
    for node in _names(root):
        node.replace(refer(scope, _role(shop, node.name), node.name))
    return root


def definition(sql: str) -> exp.Paren:
    return exp.Paren(this=sqlglot.parse_one(sql, dialect="duckdb"))


def _names(root: exp.Expr) -> list[exp.Column]:
    return [n for n in own_nodes(root) if isinstance(n, exp.Column) and not ref_of(n) and not n.is_star]


def _give_title(node: exp.Column, name: str) -> None:
    """Keeps a selected item's name, which writing the item out would lose."""
    if isinstance(node.parent, exp.Select) and node.arg_key == "expressions":
        node.replace(exp.Alias(alias=exp.to_identifier(name))).set("this", node)


def _is_qualified(node: exp.Column, qualifier: str, scope: Scope) -> bool:
    """Whether a name has the prefix `measure.` or `by.`, and no real table of that name has the column."""
    if node.table.lower() != qualifier:
        return False
    tables = [table.name for table in scope.holders(node.name)]
    tables += [source.name for outer in scope.chain() for source in outer.sources if source.find(node.name)]
    return qualifier not in map(str.lower, tables)


def _is_outer(node: exp.Column, scope: Scope) -> bool:
    """Whether a condition reads a column of an enclosing query."""
    return _is_for_rows(node) and any(s.find(node.name) for outer in scope.chain() for s in outer.sources)


def _is_alias(node: exp.Column, select: exp.Select) -> bool:
    clause = clause_of(node)
    earlier = select.expressions[: clause.index] if clause.arg_key == "expressions" else select.expressions
    return not node.table and node.name.lower() in (item.alias.lower() for item in earlier)


def _is_for_rows(node: exp.Expr) -> bool:
    """Whether a node is in WHERE, GROUP BY or an aggregate, which take a value of one row."""
    while node.parent and not isinstance(node.parent, exp.Select):
        node = node.parent
        if isinstance(node, exp.Where | exp.Group) or (is_aggregate(node) and not is_windowed(node)):
            return True
    return False


def _is_bare_group(node: exp.Column, scope: Scope, shop: Definitions, measured: bool) -> bool:
    name = node.name.lower()
    if node.table or name not in GROUPS:
        return False
    if any(source.find(name) for outer in scope.chain() for source in outer.sources) and not measured:
        return False
    holders = scope.holders(name)
    if not (holders and measured and name in shop.roles):
        return not holders
    # The status of a product, or the date of one table, is not what goes with a measure.
    return name in ("date", "status") or len(holders) > 1 or shop.roles[name].name.lower().lstrip("_") == name


def _is_compared(node: exp.Column) -> bool:
    """Whether `customer` is only compared here, so that its key should stand in. Marks an IN's subquery."""
    if isinstance(node.parent, exp.In) and (rows := node.parent.args.get("query")):
        items = [item.unalias() for item in rows.unnest().selects]
        if [item.name.lower() for item in items] == ["customer"] and _is_from_shop(rows.unnest()):
            items[0].meta["identity"] = True
            return True
    return "identity" in node.meta or isinstance(node.parent, exp.Distinct)


def _is_from_shop(rows: exp.Expr) -> bool:
    return isinstance(rows, exp.Select) and "from_" in rows.args and rows.args["from_"].name.lower() == "shop"


def _customer_identity(scope: Scope) -> exp.Column:
    schema = scope.context.schema
    shop = definitions(schema)
    name = _role(shop, "customer")
    keys = [schema.tables[j.one].column(j.one_column) for j in schema.joins if j.one == name.table]
    listed = keys and not shop.is_of_orders(name.table)
    return refer(scope, keys[0] if listed else shop.roles.get("customer_key", name), "customer")


def _role(shop: Definitions, name: str) -> Column:
    if name not in (*shop.roles, *shop.lacking, *shop.schema.catalogue.wanted, *GROUPS):
        known = (role for role in (*shop.roles, *shop.states) if not role.startswith("_"))
        raise QueryError(f"There is no group or role {name}. The nearest are: {nearest(name, known)}.")
    if name not in shop.roles:
        raise QueryError(f"There is no {name.replace('_', ' ').strip()} in this shop. {shop.missing(name)}")
    return shop.roles[name]


def _state(shop: Definitions, name: str) -> exp.Expr:
    state = shop.states[name]
    if shop.lacking[name]:
        raise QueryError(f"The files do not say whether {state.label}. {shop.lacking[name]}")
    by_order = state.whole_order and "order" in shop.roles
    sql = f"by.order IN (SELECT by.order FROM shop WHERE {state.sql})" if by_order else state.sql
    node = definition(f"coalesce({sql}, false)")
    node.meta["label"] = state.label
    return node


def _measure(shop: Definitions, name: str) -> Measure:
    measure = shop.measures.get(name.lower())
    if not measure:
        choices = nearest(name, (known for known in shop.measures if not known.startswith("_")))
        raise QueryError(f"There is no measure {name}. The nearest are: {choices}.")
    if measure.missing:
        raise QueryError(f"This shop's files cannot give {measure.label}. {measure.missing}")
    return measure


def _written_out(shop: Definitions, measure: Measure, scope: Scope, within: tuple[str, ...] = ()) -> exp.Expr:
    """A measure as a formula over totals. One from shop.toml may also hold plain aggregates."""
    if measure.name in within:
        raise QueryError(f"shop.toml: measures.{measure.name}: it is defined by itself.")
    if measure.total:
        node = exp.Paren(this=exp.AnonymousAggFunc(this=measure.name))
        node.this.meta["total"] = True
    else:
        node = exp.Paren(this=_formula(measure))
        for name in _names(node):
            is_bare = not name.table and name.name.lower() in shop.measures and not _is_for_rows(name)
            if is_bare or name.table.lower() == "measure":
                _put(name, _written_out(shop, _measure(shop, name.name), scope, (*within, measure.name)))
        if not aggregates_in(node) or any(isinstance(n, exp.Column) for n in outside_aggregates(node)):
            raise QueryError(
                f"shop.toml: measures.{measure.name}: a measure is made of other measures and of aggregates, "
                "such as sum(column). For a value of one row, define a field."
            )
        if sum(1 for _ in node.walk()) > MAX_NODES // 100:
            raise QueryError(f"shop.toml: measures.{measure.name}: it is too large. Simplify it.")
    node.meta.update(label=measure.label, measure=measure.name, unit=measure.unit)
    return node


def _formula(measure: Measure) -> exp.Expr:
    try:
        [formula] = parse_select(f"SELECT {measure.sql}").expressions
    except (QueryError, ValueError):
        raise QueryError(f"shop.toml: measures.{measure.name}: this is not a SQL expression.") from None
    return formula.unalias()


def _put(name: exp.Expr, formula: exp.Expr) -> None:
    """Replaces a measure's name. Its FILTER goes to each aggregate of the formula."""
    outermost = whole(name)
    if isinstance(outermost, exp.Filter):
        formula.meta["filtered"] = True
        for call in aggregates_in(formula):
            filtered(call, [outermost.expression.this])
    outermost.replace(formula)
