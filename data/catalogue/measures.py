"""The measures that a shop's roles allow. measures.toml defines them, and tools/sql computes them."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

from data.config import MeasureConfig
from data.joins import reachable
from data.names import quote
from data.schema import Column, Schema

CURRENCY = "currency"
PRODUCT_GROUPS = ("product", "variant", "sku", "category", "vendor")
ORDER_GROUPS = (
    *("customer", "order", "status", "country", "region", "city"),
    *("payment_method", "shipping_method", "discount_code", "channel", "cohort"),
)
GROUPS = (*PRODUCT_GROUPS, *ORDER_GROUPS, "return_reason", "date")
DATES = ("order_date", "refund_date", "return_date", "review_date", "fee_date")

_ROLE = re.compile(r"\bby\.(\w+)(\??)")
_SHOPS_KEPT = 8


@dataclass(frozen=True)
class Total:
    """One aggregate over the rows of one table: that of the first role in `of` or `where`."""

    take: Literal["sum", "avg", "count", "days"]  # days: the length of the period
    of: str = "1"
    where: str = "true"
    per: str = ""  # the role for whose every value it is taken once
    date: str = ""  # the role that dates it. The order's date stands in for one that the shop lacks
    redated: str = ""  # the event that the order's date stands in for, such as "refund"
    current: bool = False  # of today's state: it has no history, and is unknown, not 0, without a row
    unknown: bool = False  # unknown, not 0, where there are rows and none has a value
    any_status: bool = False  # `where` gives way to a status that the query asks for
    default_period: str = ""
    regardless_of: str = ""  # a role that groups and filters only the other side of a rate
    fallback: bool = False  # NULL, not an error, unless the query is about products alone
    gaps: Sequence[str] = ()
    warns: bool = False  # a gap that the answer must state, and not only its receipt


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    about: str = ""
    unit: str = ""  # CURRENCY, "%" for a fraction, "days", or nothing
    synonyms: tuple[str, ...] = ()
    sql: str = ""  # a formula over other measures, if there is no `total`
    total: Total | None = None
    missing: str = ""  # why the shop's files cannot give it
    additive: bool = False  # its groups add up to the whole
    dated: bool = False  # a period changes it
    table: str = ""
    parts: tuple[str, ...] = ()  # the measures that its formula names

    @property
    def available(self) -> bool:
        return not self.missing


@dataclass(frozen=True)
class State:
    sql: str
    label: str
    whole_order: bool = False


@dataclass
class Definitions:
    """Everything that `measure.NAME` and `by.NAME` can stand for in one shop."""

    schema: Schema
    roles: dict[str, Column] = field(default_factory=dict)
    lacking: dict[str, str] = field(default_factory=dict)  # why a value or a state is unavailable
    states: dict[str, State] = field(default_factory=dict)
    measures: dict[str, Measure] = field(default_factory=dict)  # including the helpers, named with "_"

    def missing(self, *roles: str) -> str:
        absent = next((role for role in roles if role not in self.roles), None)
        if not absent:
            return ""
        reason = self.lacking.get(absent) or self.schema.catalogue.missing(absent)
        return reason or f"No column has the role {absent}."

    def is_of_orders(self, table: str) -> bool:
        """Whether each row of a table belongs to an order."""
        anchor = self.roles.get("order") or self.roles.get("counts")
        return anchor is not None and anchor.table in reachable(self.schema.joins, table)


def measures(schema: Schema) -> dict[str, Measure]:
    """Every measure by name, available or not."""
    return {name: m for name, m in definitions(schema).measures.items() if not name.startswith("_")}


def groups(schema: Schema) -> dict[str, Column]:
    """The names to group by that this shop has."""
    roles = definitions(schema).roles
    return {name: roles[name] for name in GROUPS if name in roles}


def roles_in(*sql: str) -> list[str]:
    """The roles that a definition cannot do without."""
    return [name for name, optional in _ROLE.findall(" ".join(sql)) if not optional]


@cache
def _file() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=_SHOPS_KEPT)
def definitions(schema: Schema) -> Definitions:
    shop = Definitions(schema, dict(schema.catalogue.roles))
    if date := next((shop.roles[role] for role in DATES if role in shop.roles), None):
        shop.roles["date"] = date
    shop.lacking["date"] = shop.missing("order_date")
    for name, sql in _file()["values"].items():
        if name not in shop.roles:
            _add_value(shop, name, sql)
    for name, entry in _file()["states"].items():
        shop.states[name] = State(**entry)
        shop.lacking[name] = shop.missing(*roles_in(entry["sql"]))
    own = {name.lower(): config for name, config in schema.measures.items()}
    for name in (*_file()["measures"], *own):
        _measure(shop, name, own, ())
    shop.measures = {name: shop.measures[name] for name in (*_file()["measures"], *own)}
    return shop


def _add_value(shop: Definitions, name: str, sql: str) -> None:
    """A field of the finest table that it reads."""

    def written(role: re.Match[str]) -> str:
        column = shop.roles.get(role[1])
        return f"{quote(column.table)}.{quote(column.name)}" if column else "CAST(NULL AS INT)"

    tables = {shop.roles[role].table for role, _ in _ROLE.findall(sql) if role in shop.roles}
    finest = [table for table in tables if tables <= reachable(shop.schema.joins, table)]
    shop.lacking[name] = shop.missing(*roles_in(sql)) or ("" if finest else _unlinked(tables))
    if not shop.lacking[name]:
        kind: Literal["date", "number"] = "date" if name == "cohort" else "number"
        value = _ROLE.sub(written, sql)
        shop.roles[name] = Column(min(finest), f"_{name}", kind, "other", sql=value, derived=True)


def _measure(
    shop: Definitions, name: str, own: Mapping[str, MeasureConfig], within: tuple[str, ...]
) -> Measure:
    label = name.replace("_", " ").strip()
    if name in within:
        return Measure(name, label, missing=f"shop.toml: measures.{name}: it is defined by itself.")
    if name in shop.measures:
        return shop.measures[name]
    if config := own.get(name):
        is_sum = bool(re.fullmatch(r"(?i)\s*(sum|count)\((?!\s*distinct)[^()]*\)\s*", config.sql))
        about, synonyms = config.about or config.sql, tuple(config.synonyms)
        ways = [Measure(name, label, about, config.unit, synonyms, config.sql, additive=is_sum)]
    else:
        entry = {"label": label} | _file()["measures"][name]
        others = entry.pop("otherwise", [])
        total = Total(**entry.pop("total")) if "total" in entry else None
        ways = [Measure(name, total=total, **entry), *(Measure(name, **entry | other) for other in others)]
    tried = [
        _with_total(shop, way, way.total)
        if way.total
        else _with_parts(way, [_measure(shop, part, own, (*within, name)) for part in _parts(shop, way, own)])
        for way in ways
    ]
    shop.measures[name] = next((way for way in tried if way.available), tried[0])
    return shop.measures[name]


def _parts(shop: Definitions, measure: Measure, own: Mapping[str, MeasureConfig]) -> list[str]:
    """The measures that a formula names. A bare name that a column has may mean the column."""
    columns = {column.name.lower() for column in shop.schema.columns}
    names = re.findall(r"""'[^']*'|"[^"]*"|(?<![\w.])(measure\.)?(\w+)\b(?![.(])""", measure.sql.lower())
    named = (name for qualified, name in names if qualified or name not in columns)
    return [name for name in named if name in own or name in _file()["measures"]]


def _with_parts(measure: Measure, parts: list[Measure]) -> Measure:
    adds = bool(parts) and all(part.additive for part in parts) and not re.search("[*/(]", measure.sql)
    return replace(
        measure,
        missing=next((part.missing for part in parts if part.missing), ""),
        additive=measure.additive or adds,
        dated=not parts or any(part.dated for part in parts),
        table=parts[0].table if parts else "",
        parts=tuple(part.name for part in parts),
    )


def _with_total(shop: Definitions, measure: Measure, total: Total) -> Measure:
    per = "" if total.per == "order" and "order" not in shop.roles else total.per  # then each row is one
    needed = [*roles_in(total.of, total.where, total.default_period), *filter(None, [per])]
    if missing := shop.missing(*needed):
        return replace(measure, missing=missing)
    table, *others = (shop.roles[role].table for role in needed)
    joins = shop.schema.joins
    if apart := [other for other in others if not reachable(joins, other) & reachable(joins, table)]:
        return replace(measure, missing=_unlinked({table, *apart}))
    date = total.date if total.date in shop.roles else ""
    if not date and "order_date" in shop.roles and shop.is_of_orders(table) and "stock" not in needed:
        date = "order_date"
    of, where = (
        _ROLE.sub(lambda role: f"by.{role[1]}" if role[1] in shop.roles else "NULL", sql)
        for sql in (total.of, total.where)
    )
    redated = total.date.removesuffix("_date") if total.date != date else ""
    total = replace(total, of=of, where=where, per=per, date=date, redated=redated)
    additive = total.take != "avg" and not per
    return replace(measure, total=total, additive=additive, dated=bool(date), table=table)


def _unlinked(tables: set[str]) -> str:
    return f"Nothing links the rows of {' and '.join(sorted(tables))}. Add their join to shop.toml."
