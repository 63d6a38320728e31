"""Compiles a SELECT with measures: each total is taken apart, and the results are joined on the groups."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from data.catalogue.measures import Measure, Total
from tools.sql.aggregates import aggregates_in, whole
from tools.sql.clauses import has_subtotals
from tools.sql.comparisons import adapt
from tools.sql.currencies import currency_of
from tools.sql.errors import QueryError
from tools.sql.naming import definition, refer, total_of
from tools.sql.paths import finest
from tools.sql.phrases import phrase
from tools.sql.scope import Gap, Scope
from tools.sql.sources import column_of, conjuncts, own_nodes, ref_of
from tools.sql.totals import Slicing, aggregate_query, applies, calendar, join, rows_of, total_query

MAX_TOTALS = 100
_NEGATIONS = (exp.Not, exp.NEQ, exp.NullSafeNEQ)
_NO_SALE = re.compile("cancel|void|fail|draft", re.IGNORECASE)
_FINER_THAN_DAYS = re.compile(r"hour|minute|second|epoch|%-?[HIMSp]|\btime\b", re.IGNORECASE)


def join_measures(select: exp.Select, scope: Scope) -> None:
    """Rewrites a resolved SELECT, in place, as one over a row for each group."""
    group, having = select.args.get("group"), select.args.get("having")
    if group and has_subtotals(group):
        raise QueryError("Measures take no ROLLUP, CUBE or GROUPING SETS. Use UNION ALL for subtotals.")
    keys = dict.fromkeys(key.unnest() for key in (group.expressions if group else []))
    slicing = Slicing(
        scope, {f"key{n}": key for n, key in enumerate(keys)}, conjuncts(select.args.get("where"))
    )
    select.set("where", None)
    select.set("group", None)
    figures = _Figures(slicing)
    for call in aggregates_in(select):
        whole(call).replace(figures.value_of(call))
    _read_keys(select, slicing)
    for division in [node for node in own_nodes(select) if isinstance(node, exp.Div)]:
        divisor = division.right
        divisor.replace(exp.Nullif(expression=exp.Literal.number(0))).set("this", divisor)
    adapt(select, scope.context.schema.today)
    if having:
        select.set("having", None)
        select.set("where", exp.Where(this=having.this))
    select.set("from_", exp.From(this=figures.joined(_idle_groups(slicing, bool(having)))))
    figures.note_gaps()


class _Figures:
    def __init__(self, slicing: Slicing) -> None:
        self.slicing, self.context = slicing, slicing.scope.context
        self.values: dict[str, exp.Expr] = {}
        self.queries: list[tuple[exp.Select, list[str]]] = []  # each with the keys that it has
        self.gaps: dict[str, list[Sequence[exp.Expr]]] = {}  # each with the FILTERs that it is under

    def value_of(self, call: exp.Expr) -> exp.Expr:
        outermost = whole(call)
        if (text := outermost.sql("duckdb")) not in self.values:
            if len(self.values) >= MAX_TOTALS:
                raise QueryError(f"The query needs more than {MAX_TOTALS} totals. Split it.")
            if name := total_of(call):
                own = conjuncts(outermost.expression) if isinstance(outermost, exp.Filter) else []
                known = self.slicing.shop.measures
                value = self._total(known[name], own, known[_measure_around(call)])
            else:
                value = self._add(aggregate_query(self.slicing, outermost), self.slicing)
                value = f"coalesce({value}, 0)" if isinstance(call, exp.Count | exp.CountIf) else value
            self.values[text] = definition(value)
        return self.values[text].copy()

    def _add(self, query: exp.Select, slicing: Slicing) -> str:
        self.queries.append((query, list(slicing.keys)))
        return f"figures.figure{len(self.queries) - 1}"

    def _total(self, measure: Measure, own: Sequence[exp.Expr], asked: Measure) -> str:
        slicing = replace(self.slicing, conditions=[*self.slicing.conditions, *own])
        fitted = _fit(slicing, measure, asked)
        if not fitted:
            return "NULL"
        slicing, total = fitted
        self.context.totals.append(replace(measure, total=total))
        for gap in total.gaps:
            self.gaps.setdefault(gap, []).append(own)
        value = self._add(total_query(slicing, measure, total), slicing)
        if total.unknown:
            return f"CASE WHEN figures.counted{len(self.queries) - 1} > 0 THEN {value} ELSE 0 END"
        return value if total.take == "avg" or total.current else f"coalesce({value}, 0)"

    def joined(self, idle: exp.Select | None) -> exp.Expr:
        """One row for each group that any total has, with every total's figure."""
        keys = list(self.slicing.keys)
        asked = [name for name, key in self.slicing.keys.items() if not self.slicing.is_split(key)]
        names = [self.context.alias("total") for _ in self.queries]
        parts = dict(zip(names, self.queries, strict=True))
        if idle:
            parts[self.context.alias("idle")] = idle, asked
        listed = " UNION ALL BY NAME ".join(
            f"SELECT {', '.join([*held, f'{held != keys} AS partial'])} FROM {name}"
            for name, (_, held) in parts.items()
            if set(held) >= set(asked)
        )
        if asked != keys:
            within = f"PARTITION BY {', '.join(asked)}" if asked else ""
            listed = f"SELECT * FROM ({listed}) QUALIFY NOT partial OR bool_and(partial) OVER ({within})"
        sql, columns = "SELECT listed.*", ", ".join(keys)
        sql += "".join(f", {t}.figure AS figure{n}, {t}.counted AS counted{n}" for n, t in enumerate(names))
        sql += f" FROM ({f'SELECT DISTINCT {columns} FROM ({listed})' if keys else 'SELECT 1'}) AS listed"
        for name in names:
            same = [f"listed.{key} IS NOT DISTINCT FROM {name}.{key}" for key in parts[name][1]]
            sql += f" LEFT JOIN {name} ON {' AND '.join(same) or 'true'}"
        select = definition(sql).this
        for name, (query, _) in parts.items():
            select.with_(name, as_=query, copy=False)
        return select.subquery("figures", copy=False)

    def note_gaps(self) -> None:
        shop, asks_status = self.slicing.shop, bool(_statuses(self.slicing, self.slicing.parts))
        for name, filters in self.gaps.items():
            measure = shop.measures[name]
            either = [exp.or_(*(exp.and_(*own) for own in filters))] if all(filters) else []
            slicing = Slicing(self.slicing.scope, {}, [*self.slicing.conditions, *either])
            if currency := measure.available and currency_of(shop.schema, measure):
                slicing = replace(slicing, keys={"currency": refer(slicing.scope, currency, "currency")})
            if measure.available and (fitted := _fit(slicing, measure, None)):
                query = total_query(fitted[0], measure, fitted[1])
                self.context.gaps.append(Gap(measure, query, fitted[1].warns or asks_status))


def _measure_around(call: exp.Expr) -> str:
    """The measure that the query named, of which this total is a part."""
    return [node.meta["measure"] for node in _upward(call) if "measure" in node.meta][-1]


def _fit(slicing: Slicing, measure: Measure, asked: Measure | None) -> tuple[Slicing, Total] | None:
    """The groups and conditions that apply to one total. None if one cannot, or an error if `asked`."""
    total, shop, context = measure.total, slicing.shop, slicing.scope.context
    assert total
    keys, conditions = list(slicing.keys.values()), list(slicing.conditions)
    period = [condition for condition in conditions if slicing.is_period(condition)]
    if total.take == "days":
        return slicing.keeping([], period), replace(
            total, default_period="" if period else total.default_period
        )
    if total.default_period and not slicing.is_dated(*conditions):
        total = replace(total, where=f"({total.where}) AND {total.default_period}")
    if total.any_status and _picks_status(slicing):
        total = replace(total, where="by.counts IS NOT NULL", gaps=())
    apart = shop.roles.get(total.regardless_of)
    if apart:
        keys, conditions = ([n for n in part if slicing.columns(n) != {apart}] for part in (keys, conditions))
    if total.current and not total.date and period:
        conditions = [condition for condition in conditions if condition not in period]
        if asked and not asked.dated:
            context.warnings.append(f"The {asked.label} is as of the export, whatever the period.")
    keys = [k for k in keys if not slicing.is_split(k) or applies(slicing, measure.table, k)]
    for node in (*keys, *conditions):
        undated = slicing.is_dated(node) and not total.date
        one_sided = apart and apart.table != measure.table and apart.table in slicing.tables(node)
        if undated or one_sided or not applies(slicing, measure.table, node):
            if total.fallback or not asked:
                return None
            raise QueryError(_inapplicable(slicing, measure, asked.label, node, undated))
    if total.fallback and not any(map(slicing.is_of_products, (*keys, *conditions))):
        return None
    if total.redated and slicing.is_dated(*keys, *conditions):
        context.warnings.append(
            f"{total.redated.capitalize()}s are dated by their order, as the files give no other date."
        )
    return slicing.keeping(keys, conditions), total


def _inapplicable(slicing: Slicing, measure: Measure, asked: str, node: exp.Expr, undated: bool) -> str:
    if undated:
        return f"The files have no history of {asked}, so it cannot be given by date."
    unlinked = (n for n in node.walk() if ref_of(n) and not applies(slicing, measure.table, n))
    name = phrase(next(unlinked, node))
    return (
        f"The files do not link {asked} to {name}, so they cannot give one by the other. "
        "To choose products or customers by it, write `product IN (SELECT product FROM shop WHERE ...)`."
    )


def _statuses(slicing: Slicing, parts: Sequence[exp.Expr]) -> list[exp.Expr]:
    """The nodes that read an order's status, by its role or by a column of the shop's own."""

    def is_status(node: exp.Expr) -> bool:
        if not (column := column_of(node) if ref_of(node) else None):
            return False
        if role := node.meta.get("role"):
            return role in ("status", "cancelled", "counts")
        is_named = "status" in column.name.lower() or bool(_NO_SALE.search(column.name))
        is_named = is_named or column == slicing.shop.roles.get("status")
        return is_named and slicing.shop.is_of_orders(column.table)

    return [node for part in parts for node in own_nodes(part) if is_status(node)]


def _picks_status(slicing: Slicing) -> bool:
    """Whether statuses are listed or chosen. One that is only ruled out leaves the usual rule in force."""
    status = slicing.shop.roles.get("status")

    def is_chosen(node: exp.Expr) -> bool:
        above, test = list(_upward(node)), node.parent or node
        if node.meta.get("role") == "counts":
            return isinstance(test, exp.Not)
        if not (node.meta.get("role") or column_of(node) == status or _NO_SALE.search(test.sql())):
            return False
        negations = sum(isinstance(n, _NEGATIONS) + bool(n.args.get("negate")) for n in above)
        return negations % 2 == isinstance(test.args.get("expression"), exp.Null)

    listed = _statuses(slicing, list(slicing.keys.values()))
    return status in map(column_of, listed) or any(map(is_chosen, _statuses(slicing, slicing.conditions)))


def _upward(node: exp.Expr | None) -> Iterator[exp.Expr]:
    while node and not isinstance(node, exp.Where | exp.Select):
        yield node
        node = node.parent


def _read_keys(select: exp.Select, slicing: Slicing) -> None:
    names = {key: name for name, key in slicing.keys.items()}
    for node in list(select.walk(prune=lambda node: node in names)):
        if node in names:
            node.replace(exp.column(names[node], "figures"))
        elif (ref := ref_of(node)) and ref.source in slicing.scope.members.values():
            raise QueryError(
                f"{phrase(node)} is not one of the query's groups. Select it, or test it in WHERE."
            )


def _idle_groups(slicing: Slicing, has_threshold: bool) -> exp.Select | None:
    """A query for the groups that are listed even with no rows: days, products, and others if asked for."""
    shop, keys = slicing.shop, [key for key in slicing.keys.values() if not slicing.is_split(key)]
    if not keys:
        return None
    if all(map(slicing.is_period, keys)):
        if "order_date" not in shop.roles or any(_FINER_THAN_DAYS.search(key.sql("duckdb")) for key in keys):
            return None
        return calendar(slicing.keeping(keys, list(filter(slicing.is_period, slicing.conditions))))
    roles = {key.meta.get("role") or key for key in keys}
    if "order" in roles and "counts" in shop.roles:
        table = shop.roles["counts"].table
        if not (has_threshold and all(applies(slicing, table, n) for n in (*keys, *slicing.conditions))):
            return None
        rows, scope = rows_of(slicing.keeping(keys, slicing.conditions), table, "date", "by.counts")
        join(rows, scope)
        return rows
    of_products = all(map(slicing.is_of_products, keys))
    narrowing = [c for c in slicing.conditions if of_products and slicing.is_of_products(c)]
    table, *others = finest(shop.schema.joins, slicing.tables(*keys, *narrowing)) or [""]
    if others or slicing.is_dated(*keys) or (len(roles) > 1 and shop.is_of_orders(table) and not of_products):
        return None
    rest = [condition for condition in slicing.conditions if not slicing.is_period(condition)]
    kept = [c for c in rest if not slicing.is_dated(c) and applies(slicing, table, c)]
    is_named = slicing.columns(*keys) & slicing.columns(*kept)
    if not (table and (has_threshold or is_named or (of_products and kept == rest))):
        return None
    rows, scope = rows_of(slicing.keeping(keys, kept), table)
    rows.where(exp.or_(*(item.this.copy().is_(exp.null()).not_() for item in rows.expressions)), copy=False)
    join(rows, scope)
    return rows
