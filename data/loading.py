"""Loads a shop's sources, and works out how they fit together."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple

import duckdb

from data.catalogue.layouts import rules
from data.catalogue.overrides import given_columns, with_overrides
from data.catalogue.views import with_catalogue
from data.config import ShopConfig, TableConfig
from data.corrections import corrected_config, corrected_joins, corrected_sources
from data.inferred_joins import infer_joins
from data.joins import is_many_to_one, parse_join, with_references
from data.names import quote
from data.orders import find_orders
from data.reading.order_rows import with_order_cells
from data.reading.sources import Source, load_tables
from data.reading.unpacking import unpacked
from data.schema import Join, Orders, Schema, Table
from data.store import LOCKED_DOWN, Store, connect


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
    stored = {name: with_order_cells(db, entry, orders, store) for name, entry in stored.items()}

    def create_views(tables: Mapping[str, Table]) -> None:
        for name, table in tables.items():
            db.execute(f"CREATE OR REPLACE VIEW {quote(name)} AS {stored[name].query(db, table)}")

    tables = {name: entry.table for name, entry in stored.items()}
    create_views(tables)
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
    create_views(tables)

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

    schema = with_catalogue(db, schema, stored, store, versions, given, choices)
    db.execute(LOCKED_DOWN)
    if config.fields:
        from data.fields import with_fields  # only fields need the SQL parser

        schema = with_fields(db, schema, config.fields, outdated)
    return with_overrides(schema, config, given), db


def _merged(declared: list[Join], inferred: list[Join]) -> list[Join]:
    """The declared joins, and the inferred ones of other columns, in a fixed order."""
    taken = {(join.many, join.many_column) for join in declared}
    reversals = {Join(join.one, join.one_column, join.many, join.many_column) for join in declared}
    kept = [join for join in inferred if (join.many, join.many_column) not in taken and join not in reversals]
    return sorted({*declared, *kept}, key=astuple)
