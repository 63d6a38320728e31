"""Gives a schema its catalogue, and each table's view the columns that the catalogue derives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import duckdb

from data.catalogue.draft import ITEMS, PRODUCTS, VARIANTS, Value, joined, mentions, ref
from data.catalogue.layouts import all_roles, rules
from data.names import numbered_apart, quote
from data.schema import Catalogue, Column, Doubt, Export, Join, Kind, Role, Schema, Table, role_of_kind
from data.store import TARGET, Store, Stored, scalar

_NAMES: dict[str, Role] = {"product": "label", "customer": "label", "customer_key": "id", "sku": "id"}
_PERSONAL = ("customer", "customer_key", "email")


def with_catalogue(
    db: duckdb.DuckDBPyConnection,
    schema: Schema,
    stored: Mapping[str, Stored],
    store: Store,
    version: object,
    given: Mapping[str, Column],
    choices: Mapping[str, str],
) -> Schema:

    def planned() -> dict[str, Any]:
        from data.catalogue.plan import plan  # a warm start needs none of the rules

        return plan(db, schema, given, choices)

    version = (rules(), version, schema.joins, schema.orders, given, choices)
    try:
        found = store.remembered("catalogue", version, planned)
        views = _Views(db, schema, stored, store, version)
        views.add_tables(found["tables"], [key["table"] for key in found["keys"]])
        roles = {role: views.column(role, Value(**value)) for role, value in found["values"].items()}
        views.add_joins([Value(**key) for key in found["keys"]], [Value(**key) for key in found["line_keys"]])
        views.create()
    except duckdb.Error as error:  # such as an overflow. The tables can still be queried as they are
        reason = f"What the columns mean could not be worked out: {str(error).splitlines()[0]}"
        wanted = dict.fromkeys(all_roles(), reason)
        return replace(schema, catalogue=Catalogue(wanted=wanted, notes=(reason,)))
    doubts = [Doubt(key, asked, tuple(options), tuple(of)) for key, asked, options, of in found["doubts"]]
    settled = tuple(doubt for doubt in doubts if choices.get(doubt.key) in doubt.options)
    catalogue = Catalogue(
        roles,
        {name: Export(*export) for name, export in found["exports"].items()},
        tuple(doubt for doubt in doubts if doubt not in settled),
        found["left_out"],
        tuple(found["notes"]),
        found["wanted"],
        settled,
    )
    currency, joins = schema.currency or found["currency"], tuple(views.joins)
    return replace(schema, tables=views.tables, joins=joins, currency=currency, catalogue=catalogue)


@dataclass
class _Views:
    _db: duckdb.DuckDBPyConnection
    _schema: Schema
    _files: Mapping[str, Stored]
    _store: Store
    _version: object

    def __post_init__(self) -> None:
        self.tables, self.joins = dict(self._schema.tables), list(self._schema.joins)
        self._made: dict[str, Stored] = {}
        self._added: dict[str, dict[str, Column]] = {}  # table -> SQL -> column

    def _stored(self, name: str, query: str) -> Stored:
        def build(db: duckdb.DuckDBPyConnection, _: Path) -> Table:
            for table, own in self._schema.tables.items():
                db.execute(f"CREATE VIEW {quote(table)} AS {self._files[table].query(db, own)}")
            for table, made in self._made.items():
                db.execute(f"CREATE VIEW {quote(table)} AS FROM {made.attach(db)}")
            db.execute(f"CREATE TABLE {TARGET} AS {query}")
            return self._schema.tables.get(name) or _counted(db, name)

        return self._store.table(f"derived {name}", self._version, build)

    def add_tables(self, queries: Mapping[str, str], members: list[str]) -> None:
        for name, query in queries.items():
            self._made[name] = self._stored(name, query)
            if name != ITEMS:
                table, gap = self._made[name].table, _gaps_behind(queries[ITEMS], self._schema.tables)
                columns = tuple(replace(c, gap=gap) if c.role == "measure" else c for c in table.columns)
                files = self.tables[members[0]].files  # the first member supplies the names
                self.tables[name] = replace(
                    table, columns=(), derived=columns, key=columns[0].name, parts=files
                )

    def column(self, role: str, value: Value) -> Column:
        table, added = self.tables[value.table], self._added.setdefault(value.table, {})
        if stored := next((c for c in (*table.columns, *table.derived) if ref(c) == value.sql), None):
            return stored
        taken = [column.name for column in (*table.columns, *added.values())]
        name = numbered_apart([*taken, f"_{role}"])[-1]
        column = replace(_derived(role, name, value, table), gap=_gaps_behind(value.sql, self.tables))
        return added.setdefault(value.sql, column)

    def add_joins(self, keys: list[Value], line_keys: list[Value]) -> None:
        for key in keys:
            target = self.tables[key.about].derived[0]
            self.joins.append(Join(key.table, self.column("item", key).name, target.table, target.name))
        if keys:
            self.joins.append(Join(VARIANTS, "_product", PRODUCTS, "product"))
        if line_keys:
            many, one = (self.column("line", key) for key in line_keys)
            self.joins.append(Join(many.table, many.name, one.table, one.name))

    def create(self) -> None:
        views = {name: f"FROM {made.attach(self._db)}" for name, made in self._made.items() if name != ITEMS}
        for name, columns in self._added.items():
            if columns:
                views[name] = self._query(name, columns)
                self.tables[name] = replace(self.tables[name], derived=tuple(columns.values()))
        for name, query in views.items():
            self._db.execute(f"CREATE OR REPLACE VIEW {quote(name)} AS {query}")

    def _query(self, name: str, columns: Mapping[str, Column]) -> str:
        """A table's view. Arithmetic on a row stays in it, while windows and look-ups are stored once."""
        added = ", ".join(f"{sql} AS {quote(column.name)}" for sql, column in columns.items())
        items = f"{', '.join(map(ref, self.tables[name].columns))}, {added}"
        others = (table for table in self.tables if table != name)
        if " OVER " in added or "(SELECT " in added or any(mentions(added, table) for table in others):
            numbered = f"(SELECT *, row_number() OVER () AS __place FROM {quote(name)})"
            rows = joined(self._schema.joins, name, added, numbered)
            query = f"SELECT {items} FROM {rows} ORDER BY __place"
            return f"FROM {self._stored(name, query).attach(self._db)}"
        return (
            f"SELECT {items} FROM ({self._files[name].query(self._db, self.tables[name])}) AS {quote(name)}"
        )


def _gaps_behind(sql: str, tables: Mapping[str, Table]) -> str | None:
    """What is missing from the tables and columns that the SQL reads, a sentence to a line."""
    read = [table for table in tables.values() if mentions(sql, table.name)]
    gaps = [c.gap for table in read for c in (*table.columns, *table.derived) if c.gap and ref(c) in sql]
    return "\n".join([*gaps, *(gap for table in read for gap in table.gaps)]) or None


def _derived(role: str, name: str, value: Value, table: Table) -> Column:
    read = [column for column in table.columns if ref(column) in value.sql]
    groups = {column.once_per for column in read}
    is_whole = len(groups) == 1 and (" OVER " not in value.sql or role == "customer")
    return Column(
        table.name,
        name,
        value.kind,
        "id" if role in ("item", "line") else _NAMES.get(role) or role_of_kind(value.kind),
        value.distinct,
        value.nulls,
        personal=role in _PERSONAL and value.kind == "text",
        about="" if role == "item" else value.about,
        once_per=groups.pop() if is_whole else None,
        derived=True,
    )


def _counted(db: duckdb.DuckDBPyConnection, name: str) -> Table:
    rows = scalar(db, f"SELECT count(*) FROM {TARGET}")
    columns = []
    for column, sql_type, *_ in db.execute(f"DESCRIBE {TARGET}").fetchall():
        counts = f"SELECT count(DISTINCT {quote(column)}), count({quote(column)}) FROM {TARGET}"
        ((distinct, filled),) = db.execute(counts).fetchall()
        kind: Kind = "text" if sql_type == "VARCHAR" else "number"
        role = "id" if column.startswith("_") else _NAMES.get(column) or role_of_kind(kind)
        columns.append(Column(name, column, kind, role, distinct, rows - filled, derived=True))
    return Table(name, "the products in all files", rows, tuple(columns))
