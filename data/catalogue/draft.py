"""The catalogue while it is worked out: each role as SQL over the shop's tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import duckdb

from data.catalogue.layouts import Layout
from data.joins import reached_from
from data.names import literal, quote
from data.schema import Column, Doubt, Join, Kind

ITEMS, VARIANTS, PRODUCTS = "_items", "_variants", "_products"  # derived tables; only the last two are shown
MAX_VALUES = 200  # of a status or a type


def ref(column: Column) -> str:
    return f"{quote(column.table)}.{quote(column.name)}"


def or_zero(column: Column | None) -> str:
    return f"coalesce({ref(column)}, 0)" if column else "0"


def added_up(columns: Iterable[Column]) -> str:
    """SQL for the columns' sum, which is NULL only where all of them are."""
    parts = list(dict.fromkeys(columns))
    total = " + ".join(map(or_zero, parts))
    return f"if({first_of(map(ref, parts))} IS NULL, NULL, {total})" if parts[1:] else ref(parts[0])


def first_of(values: Iterable[str | None]) -> str | None:
    given = list(dict.fromkeys(filter(None, values)))
    return f"coalesce({', '.join(given)})" if given[1:] else next(iter(given), None)


def first_amount(first: str, *others: str | None) -> str:
    """SQL for the first amount that is not NULL. As decimals, DuckDB would round all to the coarsest."""
    given = [first, *filter(None, others)]
    return f"coalesce({', '.join(f'({sql})::DOUBLE' for sql in given)})" if given[1:] else first


def any_of(tests: Iterable[str | None]) -> str | None:
    """SQL that is never NULL, or None if there is no test."""
    given = list(filter(None, tests))
    return f"coalesce({' OR '.join(given)}, false)" if given else None


def is_in(column: Column, values: Iterable[str]) -> str | None:
    listed = ", ".join(map(literal, values))
    return f"{ref(column)} IN ({listed})" if listed else None


def mentions(sql: str, table: str) -> bool:
    return bool(re.search(rf'(?<![\w"])({re.escape(quote(table))}|{re.escape(table)})\.', sql))


def joined(joins: Sequence[Join], table: str, sql: str, rows: str = "") -> str:
    """A FROM clause: the table, or those `rows` of it, with the tables above it that the SQL reads."""
    above = reached_from(joins, table)
    steps = {
        name: next(j for a in above for j in joins if (j.many, j.one) == (a, name)) for name in above[1:]
    }
    needed = {name for name in steps if mentions(sql, name)}
    for name in reversed(steps):
        needed |= {steps[name].many} if name in needed else set()
    return f"{rows or quote(table)} AS {quote(table)}" + "".join(
        f" LEFT JOIN {quote(j.one)} ON {quote(j.many)}.{quote(j.many_column)} = "
        f"{quote(j.one)}.{quote(j.one_column)}"
        for name, j in steps.items()
        if name in needed
    )


@dataclass(frozen=True)
class Value:
    table: str
    sql: str
    kind: Kind
    about: str = ""
    distinct: int = 0
    nulls: int = 0


@dataclass
class Draft:
    db: duckdb.DuckDBPyConnection
    layouts: dict[str, Layout]
    joins: list[Join]
    choices: Mapping[str, str]
    orders: Layout | None = None  # it has a row for each order, or is the same table as `lines`
    lines: Layout | None = None
    order: Column | None = None  # the order id column of `orders`
    values: dict[str, Value] = field(default_factory=dict)  # by role
    keys: dict[str, Value] = field(default_factory=dict)  # by table; `about` names the table it points at
    line_keys: list[Value] = field(default_factory=list)  # the two sides of `join_on`
    tables: dict[str, str] = field(default_factory=dict)  # derived table -> its query
    doubts: list[Doubt] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def give(self, role: str, table: str, sql: str | None, kind: Kind = "number", about: str = "") -> None:
        """Gives a role its SQL, unless it has some already."""
        if sql:
            self.values.setdefault(role, Value(table, sql, kind, about))

    def name(self, role: str, column: Column | None) -> None:
        if column:
            self.give(role, column.table, ref(column), column.kind)

    def join_on(self, many: str, many_key: str, one: str, one_key: str) -> None:
        """Joins two tables by computed keys. Of the rows of `one` that share a key, only the first has it."""
        first = f"CASE WHEN row_number() OVER (PARTITION BY {one_key}) = 1 THEN {one_key} END"
        self.line_keys = [Value(many, many_key, "text"), Value(one, first, "text")]

    def sql(self, role: str) -> str | None:
        return self.values[role].sql if role in self.values else None

    def above(self, table: str) -> list[Layout]:
        return [self.layouts[name] for name in reached_from(self.joins, table) if name in self.layouts]

    def sold(self, *slots: str) -> Column | None:
        """A column of the orders, or else of their lines."""
        return next((found for at in (self.orders, self.lines) if at and (found := at.get(*slots))), None)

    def of_kind(self, *kinds: str) -> list[Layout]:
        """The layouts of these kinds, larger tables first, without the orders and their lines."""
        others = [at for at in self.layouts.values() if at is not self.orders and at is not self.lines]
        return [at for kind in kinds for at in sorted(others, key=lambda a: -a.table.rows) if at.kind == kind]

    def ask(self, column: Column, question: str, options: Sequence[str], roles: tuple[str, ...]) -> int:
        """The option that the user chose, or else the first. The doubt is kept for them to settle."""
        key = f"{column.table}.{column.name}: {options[-1]}"
        self.doubts.append(Doubt(key, question, tuple(options), roles))
        return options.index(self.choices[key]) if self.choices.get(key) in options else 0

    def query(self, table: str, items: str, rest: str = "") -> str:
        return f"SELECT {items} FROM {joined(self.joins, table, items + rest)} {rest}"

    def rows(self, table: str, items: str, rest: str = "") -> list[Any]:
        return self.db.execute(self.query(table, items, rest)).fetchall()

    def any_row(self, table: str, test: str) -> bool:
        rows = self.query(table, f"{test} AS it")
        return bool(self.db.execute(f"FROM ({rows}) WHERE it LIMIT 1").fetchall())

    def distinct(self, column: Column) -> list[str]:
        rest = f"WHERE {ref(column)} NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {MAX_VALUES}"
        return [value for (value,) in self.rows(column.table, f"{ref(column)}::VARCHAR", rest)]

    def order_of(self, table: str) -> str | None:
        """The order's id as this table holds it."""
        if self.order and self.order.table != table:
            joins = (j for j in self.joins if (j.many, j.one) == (table, self.order.table))
            return next((f"{quote(table)}.{quote(j.many_column)}" for j in joins), None)
        return ref(self.order) if self.order else None
