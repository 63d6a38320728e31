"""The rows behind a figure: those that it counted, and those that it left out."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from data.catalogue.measures import DATES, Definitions, Measure, definitions, roles_in
from data.names import quote
from data.shop import Shop
from tools.sql.compiler import compile_query
from tools.sql.errors import QueryError
from tools.sql.guard import parse_select
from tools.sql.run import query_errors
from tools.sql.sources import conjuncts, own_nodes
from tools.sql.totals import route

_OF_CUSTOMERS = ("customer", "customer_key")
_OF_ORDERS = ("order", "date", "customer", "status")
_OF_ROWS = (*_OF_ORDERS, "product", "variant")
_BESIDE = {"sales": ("quantity",), "rating": ("review_text",), "returned": ("return_reason",)}


class Listing(NamedTuple):
    """SQL for the rows of one total."""

    label: str
    counted: str
    left_out: str | None


def rows_behind(shop: Shop, measure: str, where: str = "") -> list[Listing]:
    """The rows that a measure counts under a condition: one listing for each total that it is made of."""
    known = definitions(shop.schema)
    with query_errors():
        sql = f"SELECT measure.{quote(measure)} FROM shop WHERE {where or 'true'}"
        totals = {total.name: total for total in compile_query(shop.schema, sql).context.totals}
    parts = [totals[name] for name in dict.fromkeys(_parts(known, measure.lower())) if name in totals]
    if not parts:
        raise QueryError(f"The rows behind {measure} cannot be listed. Query its columns instead.")
    return [_listing(known, part, conjuncts(parse_select(sql).args["where"])) for part in parts]


def _parts(known: Definitions, name: str) -> Iterator[str]:
    if not (total := known.measures[name].total):
        for part in known.measures[name].parts:
            yield from _parts(known, part)
    elif total.take != "days" and not total.fallback:
        yield name


def _listing(known: Definitions, measure: Measure, conditions: list[exp.Expr]) -> Listing:
    total = measure.total
    assert total
    is_dated = any(map(_dates, conditions))
    conditions = [test for test in conditions if not _reads(test, known, total.regardless_of)]
    asked = [test for condition in conditions if (test := _dated(condition, total.date))]
    asked += [total.default_period] if total.default_period and not is_dated else []
    gaps = [gap.total.where for name in total.gaps if (gap := known.measures[name]).available and gap.total]
    omitted = " OR ".join(f"({test})" for test in gaps)
    counted = [total.where, *([f"({omitted}) IS NOT TRUE"] if gaps and total.unknown else [])]
    if total.per:
        counted.append(f"by.{total.per} IS NOT NULL")

    def sql(tests: list[str], columns: str) -> str:
        where = " AND ".join(f"({test})" for test in (*asked, *tests))
        return f"SELECT {columns} FROM {quote(measure.table)} WHERE {where}"

    per = "order" if total.per and "order" in known.roles else total.per
    return Listing(
        measure.label,
        sql(counted, _columns(known, measure, total.per)),
        sql([omitted], _columns(known, measure, per, is_left_out=True)) if gaps else None,
    )


def _reads(condition: exp.Expr, known: Definitions, role: str) -> bool:
    names = {("by", role), (column.table, column.name)} if (column := known.roles.get(role)) else set()
    return any((node.table, node.name) in names for node in condition.find_all(exp.Column))


def _dates(condition: exp.Expr) -> list[exp.Column]:
    columns = (node for node in own_nodes(condition) if isinstance(node, exp.Column))
    return [node for node in columns if node.name.lower() == "date" and node.table.lower() in ("", "by")]


def _dated(condition: exp.Expr, date: str) -> str:
    """A condition with the measure's own date for `date`. Empty if the measure has no date to test."""
    for node in _dates(condition):
        if not date:
            return ""
        node.set("table", exp.to_identifier("by"))
        node.set("this", exp.to_identifier(date))
    return condition.sql("duckdb")


def _columns(shop: Definitions, measure: Measure, per: str, is_left_out: bool = False) -> str:
    """The items to select, so that there is one row for each line, order or customer that was counted."""
    assert measure.total
    values = roles_in(measure.total.of) or ([] if per else roles_in(measure.total.where))
    is_whole = "order" in shop.roles and values and all(shop.roles[role].once_per for role in values)
    subjects = _OF_CUSTOMERS if per == "customer_key" else _OF_ORDERS if per or is_whole else _OF_ROWS
    if per == "customer_key" and per != measure.total.per:
        subjects = _OF_ORDERS
    roles = [measure.total.date if role == "date" else role for role in subjects]
    if is_left_out and "status" in roles:  # a cancelled order may keep any status
        roles.insert(1, "cancelled")
    roles += [role for value in values for role in (*_BESIDE.get(value, ()), value)]
    paths = {role: route(shop, measure.table, shop.roles[role].table) for role in roles if role in shop.roles}
    items = [
        f"by.{role} AS {quote('date' if role == measure.total.date and role in DATES else role.strip('_'))}"
        for role, path in paths.items()
        if path is not None and all(step.up for step in path)
    ]
    return ("DISTINCT " if per or is_whole else "") + ", ".join(items)
