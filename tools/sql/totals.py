"""Takes one total over the rows of its own table, by a query's groups and under its conditions."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from data.catalogue.measures import PRODUCT_GROUPS, Definitions, Measure, Total, definitions
from data.schema import Column, Schema
from tools.sql.comparisons import adapt
from tools.sql.errors import QueryError
from tools.sql.grain import Grain, once_per
from tools.sql.naming import date_of, definition, is_date, refer, resolve_roles
from tools.sql.paths import Path, Step, best_path, steps_from
from tools.sql.relations import joined_to
from tools.sql.repeats import identity, protect
from tools.sql.scope import Scope
from tools.sql.sources import ROW, Ref, column_of, is_unique, ref_of, refs_in
from tools.sql.wide import join_shop

_OF_LINES = (*PRODUCT_GROUPS, "product_key", "quantity", "gross", "sales", "price", "cost", "return_reason")


@dataclass(frozen=True)
class Slicing:
    """The groups and the conditions of a SELECT, which each of its totals takes on its own terms."""

    scope: Scope
    keys: dict[str, exp.Expr]  # by the name that they have in a total's result
    conditions: Sequence[exp.Expr]

    @property
    def shop(self) -> Definitions:
        return definitions(self.scope.context.schema)

    @property
    def parts(self) -> list[exp.Expr]:
        return [*self.keys.values(), *self.conditions]

    def refs(self, *nodes: exp.Expr) -> list[Ref]:
        """The shop's columns that the nodes read, other than `date`."""
        return [ref for node in nodes for n in node.walk() if (ref := self._own(n)) and not is_date(n)]

    def columns(self, *nodes: exp.Expr) -> set[Column | None]:
        return {ref.output.column for ref in self.refs(*nodes)}

    def tables(self, *nodes: exp.Expr) -> list[str]:
        return list(dict.fromkeys(ref.source.table.name for ref in self.refs(*nodes) if ref.source.table))

    def is_dated(self, *nodes: exp.Expr) -> bool:
        return any(self._is_date(part) for node in nodes for part in node.walk())

    def is_period(self, node: exp.Expr) -> bool:
        return self.is_dated(node) and not self.refs(node)

    def is_split(self, key: exp.Expr) -> bool:
        """Whether a key is the currency that code added, which stock and unsold products do not have."""
        return self.scope.context.split_by is not None and column_of(key) == self.scope.context.split_by

    def is_of_products(self, node: exp.Expr) -> bool:
        roles = [self.shop.roles[role] for role in PRODUCT_GROUPS if role in self.shop.roles]
        lists = {column.table for column in roles if not self.shop.is_of_orders(column.table)}
        columns = self.columns(node)
        return bool(columns) and all(c and (c in roles or c.table in lists) for c in columns)

    def keeping(self, keys: Sequence[exp.Expr], conditions: Sequence[exp.Expr]) -> "Slicing":
        return Slicing(self.scope, {name: key for name, key in self.keys.items() if key in keys}, conditions)

    def moved(self, node: exp.Expr, scope: Scope, date: exp.Expr | None) -> exp.Expr:
        """A copy that reads the tables of another scope, and its date."""

        def move(part: exp.Expr) -> exp.Expr:
            if date and self._is_date(part):
                return date.copy()
            if not ((ref := self._own(part)) and ref.source.table):
                return part
            source = scope.member(ref.source.table.name)
            return source.row() if ref.output.name == ROW else source.refer(ref.output)

        return node.transform(move)

    def select(self, scope: Scope, date: exp.Expr | None, *conditions: exp.Expr) -> exp.Select:
        keys = [exp.alias_(self.moved(key, scope, date), name, copy=False) for name, key in self.keys.items()]
        tests = [*(self.moved(test, scope, date) for test in self.conditions), *conditions]
        return exp.Select(expressions=keys).where(*tests, copy=False)

    def _is_date(self, node: exp.Expr) -> bool:
        return is_date(node) and self._own(node) is not None

    def _own(self, node: exp.Expr) -> Ref | None:
        return ref if (ref := ref_of(node)) and ref.source in self.scope.members.values() else None


def route(shop: Definitions, start: str, end: str) -> Path | None:
    """The joins to a table that describes the rows of `start`: one that they point at, or their order's."""
    schema, lines = shop.schema, shop.roles.get("sales") or shop.roles.get("quantity")

    sold = {shop.roles[role].table for role in ("order", "sales", "quantity") if role in shop.roles}
    given_back = {shop.roles[role].table for role in ("refund", "returned") if role in shop.roles} - sold

    def cost(path: Path) -> tuple[bool, int, int, bool, int]:
        # An order's products are those that it bought, even where its one credit note is the nearer way.
        by_returns = any(step.start in given_back for step in path[1:])
        down = [step.end for step in path if not step.up]
        fans = sum(_fans_out(schema, step) for step in path)
        return by_returns, fans, len(down), not (lines and lines.table in down), len(path)

    def is_allowed(step: Step) -> bool:
        is_plain = not _fans_out(schema, step) and not shop.is_of_orders(step.end)
        return step.up or is_plain or shop.is_of_orders(step.start)

    pending: dict[str, Path] = {start: ()}
    reached = set()
    while pending:
        table = min(pending, key=lambda name: cost(pending[name]))
        path = pending.pop(table)
        if table == end:
            for step in path:
                if sum((j.many, j.one) == (step.join.many, step.join.one) for j in schema.joins) > 1:
                    best_path(schema, step.start, {step.end}, ())  # which asks for the join that is meant
            return path
        reached.add(table)
        for step in filter(is_allowed, steps_from(schema.joins, table)):
            if step.end not in reached:
                pending[step.end] = min(pending.get(step.end, (*path, step)), (*path, step), key=cost)
    return None


def applies(slicing: Slicing, table: str, node: exp.Expr) -> bool:
    return all(route(slicing.shop, table, other) is not None for other in slicing.tables(node))


def rows_of(slicing: Slicing, table: str, date: str = "", where: str = "true") -> tuple[exp.Select, Scope]:
    """The keys of each row of a table that meets the conditions. `join` completes it."""
    scope = Scope(slicing.scope.context, slicing.scope.outer)
    scope.base = scope.member(table)
    own_date = refer(scope, slicing.shop.roles[date], date) if slicing.is_dated(*slicing.parts) else None
    return slicing.select(scope, own_date, resolve_roles(definition(where), scope)), scope


def join(rows: exp.Select, scope: Scope) -> exp.Select:
    adapt(rows, scope.context.schema.today)
    return joined_to(rows, scope, next(iter(scope.members.values())), _steps(scope))


def _steps(scope: Scope) -> list[Step]:
    shop, (table, *others) = definitions(scope.context.schema), scope.members
    steps: dict[str, Step] = {}
    for other in others:
        path = route(shop, table, other)
        if path is None:
            raise QueryError(f"Nothing links each row of {table} to {other}. Add their join to shop.toml.")
        steps |= {step.end: step for step in path if step.end not in steps}
    return list(steps.values())


def total_query(slicing: Slicing, measure: Measure, total: Total) -> exp.Select:
    """Gives the keys, the `figure`, and the number of rows `counted`."""
    if total.take == "days":
        return _grouped(calendar(slicing, total.default_period != ""), [], "count(*)")
    rows, scope = rows_of(slicing, measure.table, total.date, total.where)
    value = resolve_roles(definition(total.of), scope)
    refs = refs_in(value)
    unit: exp.Expr | None = None
    if per := slicing.shop.roles.get(total.per):
        unit = refer(scope, per, total.per)
        rows.where(unit.copy().is_(exp.null()).not_(), copy=False)
    elif refs and once_per(refs):
        unit = identity(refs)
    schema = slicing.shop.schema
    if any(_fans_out(schema, step) for step in _steps(scope)):
        unit = unit or scope.member(measure.table).row()
    elif per and per.table == measure.table and is_unique(schema.tables[per.table], per):
        unit = None  # each is one row already
    rows.select(exp.alias_(value, "amount"), *([exp.alias_(unit, "unit")] if unit else []), copy=False)
    join(rows, scope)
    keys = list(slicing.keys)
    if unit:
        once = exp.select(*keys, "max(amount) AS amount").group_by(*keys, "unit", copy=False)
        rows = once.from_(rows.subquery(copy=False), copy=False)
    if total.take == "sum" and (amount := refs[0].output.column):
        _check_whole_orders(slicing, measure, amount)
    # Rounding takes the noise off a float sum, so that equal amounts compare as equal.
    figure = {"sum": "round(sum(amount), 6)", "avg": "avg(amount)", "count": "count(*)"}[total.take]
    return _grouped(rows, keys, figure)


def aggregate_query(slicing: Slicing, call: exp.Expr) -> exp.Select:
    """Like `total_query`, for a plain aggregate, which is taken as it would be with no measure beside it."""
    context = slicing.scope.context
    scope, date = Scope(context, slicing.scope.outer, shop="shop"), None
    if slicing.is_dated(call, *slicing.parts):
        date = refer(scope, date_of(slicing.shop, slicing.tables(call)), "date")
    select = slicing.select(scope, date)
    select.group_by(*(item.this.copy() for item in select.expressions), copy=False)
    select.select(exp.alias_(slicing.moved(call, scope, date), "figure"), "NULL AS counted", copy=False)
    if not scope.members:  # count(*), of the one table that the query mentions
        scope.member(next(iter(slicing.scope.members)))
    adapt(select, context.schema.today)
    grain = Grain()
    joined = join_shop(select, scope, grain)
    protect(select, grain, context.notes)
    root, joins = joined.clauses(scope)
    select.set("from_", exp.From(this=root))
    select.set("joins", joins)
    return select


def calendar(slicing: Slicing, recent: bool = False) -> exp.Select:
    """The keys of each day of the period, from the first order to the last."""
    dates, scope = rows_of(slicing.keeping([], []), slicing.shop.roles["order_date"].table)
    day = resolve_roles(definition("by.order_date::DATE"), scope)
    join(dates.select(exp.alias_(day, "day"), copy=False), scope)
    # Years with no order are passed over: one mistyped date must not add a century.
    days = definition(
        "SELECT day::DATE AS day FROM (SELECT unnest(generate_series(min(day), max(day), INTERVAL 1 DAY))"
        " AS day, max(day) AS latest, list(DISTINCT year(day)) AS years FROM dates)"
        f" WHERE list_contains(years, year(day)){' AND day::DATE > latest - 30' if recent else ''}"
    ).this
    days.find(exp.Table).replace(dates.subquery(copy=False))
    select = slicing.select(scope, exp.column("day", "calendar"))
    adapt(select, slicing.shop.schema.today)
    return select.select("day", copy=False).from_(days.subquery("calendar", copy=False), copy=False)


def _grouped(rows: exp.Select, keys: list[str], figure: str) -> exp.Select:
    select = exp.select(*keys, f"{figure} AS figure", "count(*) AS counted")
    return select.from_(rows.subquery(copy=False), copy=False).group_by(*keys, copy=False)


def _fans_out(schema: Schema, step: Step) -> bool:
    many, link = schema.tables[step.join.many], step.join.many_column
    return not (step.up or link == many.key or is_unique(many, many.column(link)))


def _check_whole_orders(slicing: Slicing, measure: Measure, amount: Column) -> None:
    """Where a whole order's amount is split by its lines, warns or, for sales by product, refuses."""
    shop, table = slicing.shop, slicing.shop.schema.tables[amount.table]
    of_orders = [column for role, column in shop.roles.items() if role not in _OF_LINES]
    for ref in slicing.refs(*slicing.parts):
        if not (column := ref.output.column) or (column in of_orders and column.table == table.name):
            continue
        path = route(shop, table.name, column.table) or ()
        link = table.column(path[0].join.many_column) if path and path[0].up else column
        varies = amount.once_per not in (None, link.once_per, link.name) and link not in of_orders
        is_part = any(not step.up and shop.is_of_orders(step.start) for step in path)
        if not (varies or (is_part and not column.sql)):
            continue
        is_sales = amount in map(shop.roles.get, ("sales", "gross"))
        is_goods = column in map(shop.roles.get, (*PRODUCT_GROUPS, "product_key")) or not (
            shop.is_of_orders(column.table) or column == shop.roles.get("return_reason")
        )
        if is_sales and is_goods and (varies or any(_fans_out(shop.schema, step) for step in path)):
            raise QueryError(
                f"The files give {measure.label} only for whole orders, with no prices for their lines, "
                "so they cannot be split by what was bought."
            )
        slicing.scope.context.warnings.append(
            f"The files do not give {measure.label} for each {ref.output.title or column.name}: "
            "an order counts in full wherever a part of it fits."
        )
