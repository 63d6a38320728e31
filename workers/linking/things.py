"""Everything in a shop that a question can name, with the names that it goes by."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from sqlglot.dialects.duckdb import DuckDB

from data.names import quote
from data.schema import Column, Schema, Table
from workers.linking.vocabulary import is_about, name_words, stems

Name = tuple[str, ...]
NOT_ADDITIVE = stems(
    ["rate", "percent", "pct", "age", "level", "average", "avg", "discount", "ratio", "year"]
)


@dataclass(frozen=True, eq=False)
class Thing:
    kind: Literal["entity", "group", "time", "measure", "date", "flag", "text"]
    table: str
    sql: str  # for an entity, what identifies a row
    names: tuple[Name, ...]
    column: Column | None = None
    label: tuple[str, ...] = ()  # shown in place of an entity's id
    unique: bool = False  # `sql` differs on every row of the table
    additive: bool = False
    alias: str = ""  # names a computed column in the result
    doubt: float = 0.0  # how much less likely this is than another thing of the same name

    @property
    def groups_rows(self) -> bool:
        return self.kind in ("entity", "group", "time")

    @property
    def is_id(self) -> bool:
        return self.kind == "entity" or (
            self.kind == "group" and bool(self.column and self.column.role == "id")
        )

    @property
    def is_revenue(self) -> bool:
        other = self.is_about("quantity", "tax", "discount", "refund", "freight", "weight")
        return self.kind == "measure" and self.additive and self.is_about("revenue") and not other

    def is_about(self, *concepts: str) -> bool:
        return any(is_about(name, *concepts) for name in self.names)


def quoted(name: str) -> str:
    plain = (
        re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
        and name.lower() not in DuckDB.Generator.RESERVED_KEYWORDS
    )
    return name if plain else quote(name)


def sql_name(schema: Schema, column: Column) -> str:
    shared = sum(other.name.lower() == column.name.lower() for other in schema.columns) > 1
    return f"{quoted(column.table)}.{quoted(column.name)}" if shared else quoted(column.name)


def stored_things(schema: Schema) -> list[Thing]:
    """The tables and their columns, fields included."""
    columns = [_column(schema, column) for column in schema.columns]
    columns = [_with_label(schema, _with_inherited_names(thing, columns)) for thing in columns]
    entities = [entity for table in schema.own_tables.values() if (entity := _entity(schema, table, columns))]
    return [*entities, *columns]


def _column(schema: Schema, column: Column) -> Thing:
    table = schema.tables[column.table]
    words = tuple(name_words(column.name))
    names = [words, *(tuple(name_words(synonym)) for synonym in column.synonyms)]
    if column.name in table.label and "name" not in words:
        names.append((*name_words(table.name), "name"))
    orders = schema.orders
    if orders and column.table == orders.table:
        if column.name == orders.id:
            names.append(("order", "id"))
        if column.role == "label" and not any(
            join.many == table.name for join in schema.own_joins
        ):  # a flat export names both on each line
            names.append(("customer" if column.personal or column.once_per else "product", "name"))
    kinds: dict[str, Literal["measure", "date", "flag", "text"]] = {
        "measure": "measure", "date": "date", "flag": "flag", "prose": "text",
    }  # fmt: skip
    refers = any((join.many, join.many_column) == (column.table, column.name) for join in schema.own_joins)
    other_date = column.role == "date" and not (
        orders and (orders.table, orders.date) == (table.name, column.name)
    )
    with_extras = words == ("total",) and any(other.name.lower() == "subtotal" for other in table.columns)
    return Thing(
        kinds.get(column.role, "group"),
        column.table,
        sql_name(schema, column),
        tuple(names),
        column,
        unique=column.name == table.key,
        additive=not (
            is_about(words[-1:], "price", "rating") or stems(words) & NOT_ADDITIVE or "price" in words
        ),
        doubt=0.05 * with_extras
        + 0.08 * (column.role == "other")
        + 0.14 * refers
        + 0.1 * other_date
        - 0.06 * bool(column.sql and column.role != "date"),
    )


def _with_inherited_names(thing: Thing, columns: list[Thing]) -> Thing:
    """A field that only filters a column, named much like it, stands in for it: UnitsSold for Quantity."""
    field = thing.column
    if not field or not field.sql:
        return thing
    read = field.sql.rpartition(".")[2].strip('"')
    base = next((other for other in columns if other.column and other.column.name == read), None)
    if not base or not re.fullmatch(r'[\w." ]+', field.sql):
        return thing
    sales_only = any(
        other.column
        and other.column.where == field.where
        and other.kind == "measure"
        and other.is_about("revenue")
        for other in columns
    )
    return replace(thing, names=(*thing.names, *base.names), doubt=-0.1) if sales_only else thing


def _with_label(schema: Schema, thing: Thing) -> Thing:
    """An id is shown with the name of what it identifies."""
    assert thing.column
    own = (thing.table, thing.column.name)
    owners = [join.one for join in schema.own_joins if (join.many, join.many_column) == own]
    table = schema.tables[owners[0] if owners else thing.table]
    if not (owners or thing.unique) or not table.label:
        return thing
    names = [
        sql_name(schema, column) for name in table.label for column in table.columns if column.name == name
    ]
    return replace(thing, label=(thing.sql, *names))


def own_words(schema: Schema, table: str) -> Name:
    """A table's name without the start that all the tables share, as the sheets of one workbook do."""
    words, others = name_words(table), [name_words(name) for name in schema.tables if name != table]
    while others and len(words) > 1 and all(other[1:] and other[0] == words[0] for other in others):
        words, others = words[1:], [other[1:] for other in others]
    return tuple(words)


def _entity(schema: Schema, table: Table, columns: list[Thing]) -> Thing | None:
    own = {thing.column.name: thing for thing in columns if thing.column and thing.table == table.name}
    names = [own_words(schema, table.name)]
    if schema.orders and schema.orders.table == table.name:
        if schema.orders.id != table.key:
            return None  # its rows are lines: the id column stands for orders
        names.append(("order",))
    if table.key and len(stem_of_key := tuple(name_words(table.key))[:-1]) and not own[table.key].doubt:
        names.append(stem_of_key)
    filled = min(own.values(), key=lambda thing: thing.column.nulls if thing.column else 0)
    identity = own[table.key] if table.key else filled
    sql = (
        identity.sql
        if table.key or not identity.column
        else f"{quoted(table.name)}.{quoted(identity.column.name)}"
    )
    label = tuple(own[name].sql for name in table.label) or identity.label[1:] * bool(table.key)
    return Thing("entity", table.name, sql, tuple(names), identity.column, label, unique=bool(table.key))
