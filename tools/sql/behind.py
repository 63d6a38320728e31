"""The rows behind a figure: those that it counted, and those that it left out."""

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


def rows_behind(shop: Shop, measure: str, where: str = "") -> tuple[str, str | None]:
    """SQL for the rows that a measure counts under a condition, and for those left out, if any can be.

    For a measure that is made of several, they are the rows of the first.
    """
    known = definitions(shop.schema)
    with query_errors():
        sql = f"SELECT measure.{quote(measure)} FROM shop WHERE {where or 'true'}"
        totals = compile_query(shop.schema, sql).context.totals
        conditions = conjuncts(parse_select(sql).args["where"])
    first = known.measures[measure.lower()]
    while not first.total and first.parts:
        first = known.measures[first.parts[0]]
    taken = next((total for total in reversed(totals) if total.name == first.name), None)
    if not (taken and (total := taken.total)):
        raise QueryError(f"The rows behind {first.label} cannot be listed. Query its columns instead.")
    asked = [test for condition in conditions if (test := _dated(condition, total.date))]
    gaps = [gap.total.where for name in total.gaps if (gap := known.measures[name]).available and gap.total]
    omitted = " OR ".join(f"({test})" for test in gaps)
    counted = [total.where, *([f"({omitted}) IS NOT TRUE"] if gaps and total.unknown else [])]
    if total.per:
        counted.append(f"by.{total.per} IS NOT NULL")

    def listing(tests: list[str], columns: str) -> str:
        return f"SELECT {columns} FROM {quote(taken.table)} WHERE " + " AND ".join(
            f"({test})" for test in (*asked, *tests)
        )

    per = "order" if total.per and "order" in known.roles else total.per
    return (
        listing(counted, _columns(known, taken, total.per)),
        listing([omitted], _columns(known, taken, per, is_left_out=True)) if gaps else None,
    )


def _dated(condition: exp.Expr, date: str) -> str:
    """With the measure's own date. One that has none passes over the period."""
    for node in own_nodes(condition):
        if isinstance(node, exp.Column) and node.name.lower() == "date" and node.table.lower() in ("", "by"):
            if not date:
                return ""
            node.set("table", exp.to_identifier("by"))
            node.set("this", exp.to_identifier(date))
    return condition.sql("duckdb")


def _columns(shop: Definitions, measure: Measure, per: str, is_left_out: bool = False) -> str:
    """One row for each thing counted: a line, an order or a customer."""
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
