"""What a team chose on the page about how its files are read. It goes before shop.toml, and is kept apart.

A choice names what it is about, as in `role:quantity`. One whose file or column has gone is passed over.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from data.catalogue.overrides import fits
from data.config import OrdersConfig, ShopConfig, TableConfig
from data.orders import find_orders
from data.reading.file_names import common_name
from data.reading.sources import Source
from data.schema import Column, Join, Table
from data.storage import disk_errors, make_private_folder, write_atomically

Choices = Mapping[str, str]
LOCK_SECONDS = 10


def read_choices(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):  # the user is then asked again
        return {}


def store_choice(path: Path, key: str, option: str | None) -> None:
    """Stores a choice. An `option` of None removes it."""
    from filelock import FileLock

    with disk_errors(path):
        make_private_folder(path.parent)
        with FileLock(path.with_suffix(".lock"), LOCK_SECONDS, mode=0o600):
            choices = read_choices(path) | {key: option}
            write_atomically(path, json.dumps({k: v for k, v in choices.items() if v is not None}).encode())


def chosen(choices: Choices, kind: str) -> dict[str, str]:
    return {key.partition(":")[2]: value for key, value in choices.items() if key.startswith(f"{kind}:")}


def column_at(place: str, tables: Mapping[str, Table]) -> Column | None:
    """The column at "table.column", even if the table has since taken its export's common name."""
    name, _, column = place.partition(".")
    table = tables.get(name) or tables.get(common_name(name))
    return next((each for each in table.columns if each.name == column), None) if table else None


def corrected_sources(
    sources: Sequence[tuple[Source, TableConfig]], choices: Choices
) -> list[tuple[Source, TableConfig]]:
    """A choice for one file holds for the other parts of its export, such as next month's."""

    def changes(name: str) -> dict[str, str]:
        given = {key: choices.get(f"{key}:{common_name(name)}") for key in ("date_order", "decimal")}
        given["encoding"] = choices.get(f"encoding:{name}")  # this can differ from part to part
        return {key: value for key, value in given.items() if value}

    return [(source, settings.model_copy(update=changes(source.name))) for source, settings in sources]


def corrected_config(config: ShopConfig, tables: Mapping[str, Table], choices: Choices) -> ShopConfig:
    roles, orders = dict(config.roles), config.orders
    for role, place in sorted(chosen(choices, "role").items()):  # "order" must precede "order_date"
        if not place:
            roles[role] = ""
        elif (column := column_at(place, tables)) and fits(role, column):
            roles[role] = f"{column.table}.{column.name}"
            if role == "order":
                orders = OrdersConfig(table=column.table, id=column.name)
            elif role == "order_date" and (found := find_orders(tables, orders, {})):
                date = column.name if found.table == column.table else found.date
                orders = OrdersConfig(table=found.table, id=found.id, date=date)
    currency = choices.get("currency") or config.currency
    return config.model_copy(update={"roles": roles, "orders": orders, "currency": currency})


def corrected_joins(joins: list[Join], tables: Mapping[str, Table], choices: Choices) -> list[Join]:
    for place, target in chosen(choices, "join").items():
        many, one = column_at(place, tables), column_at(target, tables)
        if many and (one or not target):
            joins = [join for join in joins if (join.many, join.many_column) != (many.table, many.name)]
            joins += [Join(many.table, many.name, one.table, one.name)] if one else []
    return joins
