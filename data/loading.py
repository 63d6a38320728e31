"""Loads a shop's sources, and works out how they fit together."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace

import duckdb

from data.catalogue.layouts import layout_of, rules
from data.catalogue.overrides import given_columns, with_overrides
from data.catalogue.unpacking import unpacked
from data.catalogue.views import with_catalogue
from data.config import ShopConfig, TableConfig
from data.corrections import corrected_config, corrected_joins, corrected_sources
from data.joins import infer_joins, is_many_to_one, parse_join, with_references
from data.names import quote, words
from data.orders import find_orders
from data.reading.order_rows import fill_down, order_level_columns
from data.reading.sources import Source, load_tables
from data.schema import Join, Orders, Schema, Table
from data.store import LOCKED_DOWN, TARGET, Store, Stored, connect


def load_shop(
    name: str,
    sources: Sequence[tuple[Source, TableConfig]],
    config: ShopConfig,
    store: Store,
    choices: Mapping[str, str],
    outdated: set[str],
) -> tuple[Schema, duckdb.DuckDBPyConnection]:
    """The schema, and a locked-down database in which each table has its name."""
    stored, unreadable = load_tables(corrected_sources(sources, choices), config, store)
    db = connect()
    for made in filter(None, [unpacked(entry, store) for entry in stored.values()]):
        stored.setdefault(made.table.name, made)
    tables = {name: entry.table for name, entry in stored.items()}
    config = corrected_config(config, tables, choices)
    found = store.remembered(
        "orders",
        (rules(), list(tables.values()), config.orders, unreadable),
        lambda: (orders := find_orders(tables, config.orders, unreadable)) and astuple(orders),
    )
    orders = Orders(*found) if found else None
    for table_name, entry in stored.items():
        if group := _group_column(entry.table, orders):
            stored[table_name] = entry = _grouped(db, entry, group, store)
        _expose(db, entry, entry.table)

    tables = {name: entry.table for name, entry in stored.items()}
    versions = [rules(), *(entry.path.name for entry in stored.values())]
    inferred = store.remembered(
        "joins", versions, lambda: [astuple(join) for join in infer_joins(db, tables)]
    )
    declared = [join for text in config.joins if (join := parse_join(text, tables, unreadable))]
    joins = [
        join
        for join in corrected_joins(_merged(declared, [Join(*parts) for parts in inferred]), tables, choices)
        if is_many_to_one(join, tables)
    ]
    tables = with_references(tables, joins)
    for table in tables.values():
        _expose(db, stored[table.name], table)

    schema = Schema(
        config.name or name,
        tables,
        tuple(joins),
        orders,
        config.currency,
        config.today,
        config.notes,
        unreadable,
        measures=config.measures,
    )
    given = given_columns(schema, config)

    def relation(connection: duckdb.DuckDBPyConnection, table: str) -> str:
        return _query(connection, stored[table], tables[table])

    schema = with_catalogue(db, schema, relation, store, versions, given, choices)
    db.execute(LOCKED_DOWN)
    if config.fields:
        from data.fields import with_fields  # only fields need the SQL parser

        schema = with_fields(db, schema, config.fields, outdated)
    return with_overrides(schema, config, given), db


def _expose(db: duckdb.DuckDBPyConnection, stored: Stored, table: Table) -> None:
    db.execute(f"CREATE OR REPLACE VIEW {quote(table.name)} AS {_query(db, stored, table)}")


def _query(db: duckdb.DuckDBPyConnection, stored: Stored, table: Table) -> str:
    columns = ", ".join(
        quote(column.name)
        if column.kind == kept.kind
        else f"{quote(column.name)}::VARCHAR AS {quote(column.name)}"
        for column, kept in zip(table.columns, stored.table.columns, strict=True)
    )
    return f"SELECT {columns} FROM {stored.attach(db)}"


def _merged(declared: list[Join], inferred: list[Join]) -> list[Join]:
    """A column that shop.toml joins is not joined by inference too. The order is the same either way."""
    taken = {(join.many, join.many_column) for join in declared}
    reversals = {Join(join.one, join.one_column, join.many, join.many_column) for join in declared}
    kept = [join for join in inferred if (join.many, join.many_column) not in taken and join not in reversals]
    return sorted({*declared, *kept}, key=astuple)


def _group_column(table: Table, orders: Orders | None) -> str | None:
    """The id shared by the rows of one order or, in a catalogue of variants, of one product."""
    if orders and orders.table == table.name:
        return orders.id
    return table.columns[0].name if words(table.columns[0].name) == ("handle",) else None


def _shared(db: duckdb.DuckDBPyConnection, relation: str, table: Table, group: str) -> dict[str, bool]:
    """The columns that describe a whole order. Of a platform's amounts, its profile says which may."""
    found, layout = order_level_columns(db, relation, table, group), layout_of(table)
    if layout.platform and layout.get("order"):
        found = {name: gaps for name, gaps in found.items() if table.column(name).role != "measure"}
        for name in layout.whole_order:
            counts = f"SELECT count(DISTINCT {quote(name)}) AS kinds, count({quote(name)}) % count(*) AS gaps"
            ((varies, gaps),) = db.execute(
                f"SELECT count_if(kinds > 1) > greatest(1, count(*) / 20), max(gaps) > 0 OR max(kinds) > 1 "
                f"FROM ({counts} FROM {relation} GROUP BY {quote(group)} HAVING kinds > 0 AND count(*) > 1)"
            ).fetchall()
            found |= {} if varies else {name: bool(gaps)}
    return found


def _grouped(db: duckdb.DuckDBPyConnection, stored: Stored, group: str, store: Store) -> Stored:
    table, version = stored.table, (rules(), stored.path.name, group)
    shared: dict[str, bool] = {}
    if group != table.key:
        shared = store.remembered(
            "order-level columns", version, lambda: _shared(db, stored.attach(db), table, group)
        )
    if gaps := [name for name, has_gaps in shared.items() if has_gaps]:
        source = stored
        stored = store.table(
            "filled down",
            version,
            lambda new, _: fill_down(new, source.attach(new), TARGET, table, group, gaps),
        )
    columns = tuple(
        replace(column, role="id", personal=False)
        if column.name == group
        else replace(column, once_per=group if column.name in shared else None)
        for column in stored.table.columns
    )
    is_unique = table.column(group).distinct == table.rows
    label = () if group in table.label else table.label
    key = table.key or (group if is_unique else None)
    return replace(stored, table=replace(stored.table, columns=columns, label=label, key=key))
