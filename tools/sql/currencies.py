"""Keeps amounts in different currencies from being added up."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from sqlglot import exp

from data.catalogue.measures import CURRENCY, Measure, definitions, roles_in
from data.money import defined_by, is_exchange_rate, may_be_money, mixed_currency
from data.names import spelled
from data.schema import Column, Schema
from tools.sql.aggregates import PICKS_A_VALUE, aggregates_in, is_aggregate, is_windowed, whole
from tools.sql.errors import QueryError
from tools.sql.naming import total_of
from tools.sql.scope import Scope
from tools.sql.sources import chosen_values, column_of, columns_in, own_nodes, ref_of, refs_in

_ADDS_NOTHING = (*PICKS_A_VALUE, exp.Count, exp.CountIf, exp.Lag, exp.Lead, exp.Rank, exp.DenseRank)


def split_by_currency(
    select: exp.Select, names: list[str], scope: Scope, earlier: Sequence[exp.Select]
) -> None:
    """Selects the currency before the first figure, which groups by it. A subquery is refused instead."""
    for call, currency in list(_mixing(select, scope.context.schema)):
        inner = earlier if any(source.table is None for source in scope.sources) else ()
        if any(_keeps_to_one(query, currency) for query in (select, *inner)):
            continue
        group = select.args.get("group")
        is_key = currency in map(column_of, [*select.expressions, *(group.expressions if group else [])])
        if is_key and not is_windowed(call):
            continue
        key = None if select.parent or is_windowed(call) else _reference(currency, call, scope)
        if key is None:
            raise QueryError(
                f"This would add up amounts in different currencies. Keep to one {spelled(currency.name)}, "
                "group by it, or define a field in shop.toml that converts them."
            )
        items = select.expressions
        place = next((at for at, item in enumerate(items) if aggregates_in(item)), len(items))
        select.set("expressions", [*items[:place], key, *items[place:]])
        names.insert(place, currency.name)
        scope.context.split_by = currency
        ranked = ", and their order ignores exchange rates" if select.args.get("order") else ""
        scope.context.warnings.append(f"Amounts are given for each {currency.name}, unconverted{ranked}.")


def currency_of(schema: Schema, measure: Measure) -> Column | None:
    """The column that keeps a measure's amounts apart, if they are in several currencies."""
    shop = definitions(schema)
    currency = mixed_currency(schema, measure.table) if measure.unit == CURRENCY and measure.table else None
    read = [shop.roles[role] for role in roles_in(measure.total.of)] if measure.total else []
    return currency if currency and not _converts(read, currency, schema) else None


def _mixing(select: exp.Select, schema: Schema) -> Iterator[tuple[exp.Expr, Column]]:
    """Each aggregate over money of several currencies that neither converts it nor looks at the currency."""
    for call in own_nodes(select):
        if not is_aggregate(call) or isinstance(call, _ADDS_NOTHING):
            continue
        read = columns_in(whole(call).parent if is_windowed(call) else whole(call))
        currencies = [mixed_currency(schema, c.table) for c in filter(may_be_money, columns_in(call))]
        for total in _totals_in(call):
            currencies.append(currency_of(schema, definitions(schema).measures[total]))
        for currency in currencies:
            if currency and not _converts(read, currency, schema):
                yield call, currency


def _totals_in(root: exp.Expr) -> Iterator[str]:
    """The measures' totals that a value is computed from, through any subqueries."""
    for node in own_nodes(root):
        if name := total_of(node):
            yield name
        elif (ref := ref_of(node)) and ref.output.expression:
            yield from _totals_in(ref.output.expression)


def _converts(read: list[Column], currency: Column, schema: Schema) -> bool:
    rates = list(filter(is_exchange_rate, schema.columns))
    return currency in read or any(
        column in rates or any(defined_by(column, other) for other in (currency, *rates)) for column in read
    )


def _keeps_to_one(select: exp.Select, currency: Column) -> bool:
    return any(column == currency and len(values) == 1 for column, values in chosen_values(select))


def _reference(currency: Column, call: exp.Expr, scope: Scope) -> exp.Expr | None:
    for source in (ref.source for ref in refs_in(call)):
        for output in source.shape.outputs:
            if output.column == currency:
                return source.refer(output)
    with suppress(QueryError):
        return scope.resolve(exp.column(currency.name, currency.table))
    return None
