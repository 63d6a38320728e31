"""Gives a schema its catalogue, and each table's view the columns that the catalogue derives."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from data.catalogue.draft import Value, joined, mentions, ref
from data.catalogue.layouts import rules
from data.names import numbered_apart, quote
from data.schema import Catalogue, Column, Doubt, Export, Join, Kind, Role, Schema, Table
from data.store import TARGET, Store, Stored

_ROLES: dict[Kind, Role] = {"boolean": "flag", "date": "date", "timestamp": "date", "text": "category"}
_NAMES: dict[str, Role] = {"product": "label", "customer": "label", "customer_key": "id", "sku": "id"}
_PERSONAL = ("customer", "customer_key", "email")

Relation = Callable[[duckdb.DuckDBPyConnection, str], str]


def with_catalogue(
    db: duckdb.DuckDBPyConnection,
    schema: Schema,
    relation: Relation,
    store: Store,
    version: object,
    given: Mapping[str, Column],
    choices: Mapping[str, str],
) -> Schema:
    """`relation` gives the query for a table's own columns, in any connection."""

    def planned() -> dict[str, Any]:
        from data.catalogue.plan import plan  # a warm start needs none of the rules

        return plan(db, schema, given, choices)

    version = (rules(), version, schema.joins, schema.orders, given, choices)
    found = store.remembered("catalogue", version, planned)
    made: dict[str, Stored] = {}

    def build(name: str, query: str, new: duckdb.DuckDBPyConnection, _: Path) -> Table:
        for table in schema.tables:
            new.execute(f"CREATE VIEW {quote(table)} AS {relation(new, table)}")
        for table in found["tables"].keys() & made.keys():
            new.execute(f"CREATE VIEW {quote(table)} AS FROM {made[table].attach(new)}")
        new.execute(f"CREATE TABLE {TARGET} AS {query}")
        return _counted(new, name, schema.tables.get(name))

    tables, joins = dict(schema.tables), list(schema.joins)
    named = (tables[key["table"]] for key in found["keys"])
    files = next((table.files for table in named), ())  # the first of them gives the names
    for name, query in found["tables"].items():
        made[name] = store.table(f"derived {name}", version, partial(build, name, query))
        shown = [c for c in made[name].table.columns if c.name not in ("_category", "_vendor", "_rank")]
        shown = [replace(c, gap=_gaps_behind(query, tables)) if c.role == "measure" else c for c in shown]
        tables[name] = replace(
            made[name].table, columns=(), derived=tuple(shown), key=shown[0].name, parts=files
        )

    roles: dict[str, Column] = {}
    added: dict[str, dict[str, Column]] = {name: {} for name in schema.tables}  # table -> SQL -> column

    def column_for(role: str, value: Value) -> Column:
        table = tables[value.table]
        if stored := next((c for c in (*table.columns, *table.derived) if ref(c) == value.sql), None):
            return stored
        taken = [column.name for column in (*table.columns, *added[table.name].values())]
        name = numbered_apart([*taken, f"_{role}"])[-1]
        column = replace(_derived(role, name, value, table), gap=_gaps_behind(value.sql, tables))
        return added[table.name].setdefault(value.sql, column)

    for role, value in found["values"].items():
        roles[role] = column_for(role, Value(**value))
    for value in found["keys"]:
        joins.append(
            Join(value["table"], column_for("variant", Value(**value)).name, "_variants", "_variant")
        )
    if found["line_keys"]:
        many, one = (column_for("line", Value(**key)) for key in found["line_keys"])
        joins.append(Join(many.table, many.name, one.table, one.name))
    if found["tables"]:
        joins.append(Join("_variants", "_product", "_products", "product"))

    views = {name: f"FROM {entry.attach(db)}" for name, entry in made.items()}
    for name, columns in added.items():
        if not columns:
            continue
        table, items = quote(name), ", ".join(f"{sql} AS {quote(c.name)}" for sql, c in columns.items())
        own = ", ".join(map(ref, tables[name].columns))
        if " OVER " in items or "(SELECT " in items or any(mentions(items, t) for t in tables if t != name):
            # Windows and look-ups are worked out once, and kept in the order of the file.
            numbered = f"(SELECT *, row_number() OVER () AS __place FROM {table})"
            query = (
                f"SELECT {own}, {items} FROM {joined(schema.joins, name, items, numbered)} ORDER BY __place"
            )
            entry = store.table(f"derived {name}", version, partial(build, name, query))
            views[name] = f"FROM {entry.attach(db)}"
        else:
            views[name] = f"SELECT {own}, {items} FROM ({relation(db, name)}) AS {table}"
        tables[name] = replace(tables[name], derived=tuple(columns.values()))
    for name, query in views.items():
        db.execute(f"CREATE OR REPLACE VIEW {quote(name)} AS {query}")

    catalogue = Catalogue(
        roles,
        {name: Export(*export) for name, export in found["exports"].items()},
        tuple(
            Doubt(d["key"], d["question"], tuple(d["options"]), tuple(d["roles"])) for d in found["doubts"]
        ),
        found["left_out"],
        tuple(found["notes"]),
        found["wanted"],
    )
    currency = schema.currency or found["currency"]
    return replace(schema, tables=tables, joins=tuple(joins), currency=currency, catalogue=catalogue)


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
        "id" if role in ("variant", "line") else _NAMES.get(role) or _ROLES.get(value.kind, "measure"),
        value.distinct,
        value.nulls,
        personal=role in _PERSONAL and value.kind == "text",
        about=value.about,
        once_per=groups.pop() if is_whole else None,
        derived=True,
    )


def _counted(db: duckdb.DuckDBPyConnection, name: str, own: Table | None) -> Table:
    """What is known of a table that was just built. One of the shop's own is known already."""
    if own:
        return own
    ((rows,),) = db.execute(f"SELECT count(*) FROM {TARGET}").fetchall()
    columns = []
    for column, sql_type, *_ in db.execute(f"DESCRIBE {TARGET}").fetchall():
        counts = f"SELECT count(DISTINCT {quote(column)}), count({quote(column)}) FROM {TARGET}"
        ((distinct, filled),) = db.execute(counts).fetchall()
        kind: Kind = "text" if sql_type == "VARCHAR" else "number"
        role = "id" if column.startswith("_") else _NAMES.get(column) or _ROLES.get(kind, "measure")
        columns.append(Column(name, column, kind, role, distinct, rows - filled, derived=True))
    return Table(name, "the products in all files", rows, tuple(columns))
