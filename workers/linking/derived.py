"""What a shop speaks of but seldom stores: months, line totals, margins, shortfalls, spans of days."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from data.schema import Schema
from workers.linking.things import Thing
from workers.linking.vocabulary import vocabulary

TIME_UNITS = {
    "year": ("year({})", ["year"]),
    "quarter": ("concat(year({0}), '-Q', quarter({0}))", ["quarter"]),
    "month": ("strftime({}, '%B %Y')", ["month"]),
    "week": ("CAST(date_trunc('week', {}) AS DATE)", ["week"]),
    "weekday": ("dayname({})", ["weekday", "day of week"]),
    "day": ("CAST({} AS DATE)", ["day", "date"]),
    "hour": ("hour({})", ["hour", "hour of day", "time of day"]),
}


def derived_things(schema: Schema, stored: list[Thing]) -> list[Thing]:
    columns = [thing for thing in stored if thing.kind != "entity"]
    times = [unit for thing in columns if thing.kind == "date" for unit in _time_units(thing)]
    amounts = [*_values_of_goods(schema, columns), *_margins(columns), *_restocking(columns)]
    return [*times, *amounts, *_durations(columns), *_conversions(columns)]


def _time_units(day: Thing) -> Iterator[Thing]:
    for unit, (sql, names) in TIME_UNITS.items():
        if unit != "hour" or (day.column and day.column.kind == "timestamp"):
            spellings = tuple(tuple(name.split()) for name in names)
            yield Thing(
                "time", day.table, sql.format(day.sql), spellings, day.column, alias=unit, doubt=day.doubt
            )


def _values_of_goods(schema: Schema, columns: list[Thing]) -> Iterator[Thing]:
    """Quantity times price, which shops speak of but seldom store."""
    measures = [thing for thing in columns if thing.kind == "measure" and thing.column]
    stored = [thing for thing in measures if thing.column and not thing.column.sql]
    has_revenue = any(thing not in stored and thing.is_about("revenue") for thing in measures)
    prices = [thing for thing in stored if thing.is_about("price")]
    counts = [thing for thing in stored if thing.is_about("quantity", "stock")]
    for count in counts:
        parents = {join.one for join in schema.own_joins if join.many == count.table}
        near = [price for price in prices if price.table == count.table]
        near = near or [price for price in prices if price.table in parents]
        if not near:
            continue
        product = Thing("measure", count.table, f"{count.sql} * {near[0].sql}", (), additive=True, doubt=0.12)
        if count.is_about("stock"):
            names = (
                ("stock", "worth"),
                ("stock", "value"),
                ("stock", "worth", "price"),
                ("stock", "value", "price"),
            )
            yield replace(product, names=names, alias="stock value", doubt=0)
        elif not has_revenue and not any(
            other.table == count.table and other.is_about("stock") for other in counts
        ):
            yield replace(product, names=(("revenue",),), alias="revenue")
    for price in prices if schema.orders and not has_revenue else ():
        on_lines = any(
            schema.orders and (j.many, j.one) == (price.table, schema.orders.table) for j in schema.own_joins
        )
        if on_lines and not any(count.table == price.table for count in counts):
            yield replace(price, names=(("revenue",),), additive=True, doubt=0.12)  # each line is one unit


def _conversions(columns: list[Thing]) -> Iterator[Thing]:
    """A length stored in milliseconds, asked for in minutes."""
    for thing in (thing for thing in columns if thing.kind == "measure"):
        stored = thing.names[0][-1]
        for unit, divisor in vocabulary().units.get(stored, {}).items():
            sql = f"{thing.sql} / {divisor}"
            yield Thing("measure", thing.table, sql, ((unit,),), additive=True, alias=unit, doubt=-0.1)


def _durations(columns: list[Thing]) -> Iterator[Thing]:
    """The days between two dates of a table. Unless both are named, they count from its first."""
    days = [thing for thing in columns if thing.kind == "date" and thing.column and not thing.column.sql]
    for start, end in combinations(days, 2):
        if start.table == end.table:
            from_first = start is next(day for day in days if day.table == end.table)
            said = end.names[0] if from_first else (*start.names[0], *end.names[0])
            events = tuple(word for word in said if word not in ("date", "at"))
            names = (("days", *events), ("long", *events))
            sql = f"date_diff('day', {start.sql}, {end.sql})"
            yield Thing(
                "measure", end.table, sql, names, alias=f"days from {start.sql} to {end.sql}", doubt=0.1
            )


def _margins(columns: list[Thing]) -> Iterator[Thing]:
    """Where a price has a cost beside it, and no field defines the margin."""
    measures = [thing for thing in columns if thing.kind == "measure"]
    costs = [
        thing for thing in measures if thing.names[0] in (("cost",), ("unit", "cost"), ("cost", "price"))
    ]
    for cost in costs if not any(thing.is_about("profit") for thing in columns) else ():
        for price in (t for t in measures if t.table == cost.table and t.is_about("price") and t is not cost):
            yield Thing(
                "measure", cost.table, f"{price.sql} - {cost.sql}", (("margin",),), alias="margin per unit"
            )


def _restocking(columns: list[Thing]) -> Iterator[Thing]:
    """Where stock has a reorder level beside it, whatever no field defines already."""
    measures = [
        thing for thing in columns if thing.kind == "measure" and thing.column and not thing.column.sql
    ]
    for level in (
        thing for thing in measures if "reorder" in thing.names[0] and not thing.is_about("quantity")
    ):
        stock = next(
            (t for t in measures if t.table == level.table and t.is_about("stock") and t is not level), None
        )
        assert level.column
        defined = {t.kind for t in columns if t.column and level.column.name in (t.column.sql or "")}
        if stock and "flag" not in defined:
            names = (("below", *level.names[0]), ("low", "stock"), ("running", "low"), ("need", "reordering"))
            yield Thing(
                "flag", level.table, f"({stock.sql} < {level.sql})", names, alias="below reorder level"
            )
        if stock and "measure" not in defined:
            sql = f"greatest({level.sql} - {stock.sql}, 0)"
            called = (("order", *level.names[0]), ("shortfall",))
            yield Thing(
                "measure", level.table, sql, called, additive=True, alias="units to reorder", doubt=-0.05
            )
