"""What `check` opens with: figures that an owner can hold against their platform, and what can be asked."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from data.catalogue.measures import measures
from data.errors import ShopError
from data.names import spelled
from data.schema import Column, Schema
from data.shop import Shop
from tools.formats import capitalised, day, listed, money, plural, show
from tools.query import run_query
from tools.sql.errors import QueryError

SECONDS = 120  # for one pass over the largest table


def overview(shop: Shop) -> dict[str, Any]:
    schema, catalogue = shop.schema, shop.schema.catalogue
    exports = [{"table": name} | asdict(export) for name, export in catalogue.exports.items()]
    try:
        sales = _sales(shop) if "counts" in catalogue.roles else None
        figures = list(_sales_lines(schema, sales)) if sales else ["No orders or sales were found."]
    except (QueryError, ShopError) as error:
        sales, figures = None, [f"The orders could not be added up. {error}"]
    lacking: dict[str, list[str]] = {}
    for measure in measures(schema).values():
        lacking.setdefault(measure.missing, []).append(measure.label)
    return {
        "summary": [*_export_lines(schema), *figures, *catalogue.notes],
        "exports": exports,
        "sales": sales,
        "can_ask": list(dict.fromkeys(lacking.pop("", []))),
        "cannot_ask": [{"measures": labels, "remedy": remedy} for remedy, labels in lacking.items()],
        "doubts": [asdict(doubt) for doubt in catalogue.doubts],
        "roles": {role: _origin(column) for role, column in catalogue.roles.items()},
    }


def _origin(column: Column) -> str:
    return column.about or "worked out" if column.derived else spelled(column.table, column.name)


def _export_lines(schema: Schema) -> Iterator[str]:
    by_platform: dict[str, list[str]] = {}
    for name, export in sorted(schema.catalogue.exports.items(), key=lambda item: item[1].kind != "orders"):
        kind = "order lines" if export.kind == "lines" else export.kind
        by_platform.setdefault(export.platform, []).append(f"{kind} ({schema.tables[name].source})")
    for platform, files in by_platform.items():
        yield f"{f'{platform} exports' if platform else 'Tables in a layout of your own'}: {listed(files)}."


def _sales(shop: Shop) -> dict[str, Any]:
    roles = shop.schema.catalogue.roles

    def rows(sql: str) -> list[Any]:
        return run_query(shop, sql, seconds=SECONDS).rows

    def role(name: str, otherwise: str) -> str:
        column = roles.get(name)
        return spelled(column.table, column.name) if column and not column.problem else otherwise

    counts, order, dated = role("counts", "true"), role("order", ""), role("order_date", "NULL")
    counted = f"count(DISTINCT {order})" if order else "count(*)"
    ((orders, first, last),) = rows(
        f"SELECT {counted}, CAST(min({dated}) AS DATE), CAST(max({dated}) AS DATE) FROM shop WHERE {counts}"
    )
    sold = {roles[name].table for name in ("counts", "sales") if name in roles}
    credit = (
        role("sale_refund", "0") if "sale_refund" in roles and roles["sale_refund"].table in sold else "0"
    )
    reason = (
        f"CASE WHEN bool_or({role('cancelled', 'false')}) THEN 'cancelled' "
        f"WHEN max({credit}) > 0 THEN 'returns or credit notes' "
        f"ELSE min(lower({role('status', 'NULL')}::TEXT)) END"
    )
    if order:  # it is left out only if none of its rows counts
        each = f"SELECT {reason} AS why FROM shop WHERE {order} NOT NULL GROUP BY {order}"
        left_out = rows(f"SELECT why, count(*) FROM ({each} HAVING NOT bool_or({counts})) ORDER BY 2 DESC, 1")
    else:
        left_out = rows(
            f"SELECT lower({role('status', 'NULL')}::TEXT), count(*) FROM shop WHERE NOT {counts}"
        )
    named = [name for name in ("sales", "refunds") if measures(shop.schema)[name].available]
    totals = (
        rows(f"SELECT {', '.join(f'measure.{name}' for name in named)} FROM shop") if "sales" in named else []
    )
    return {
        "orders": orders,
        "first": first and str(first),
        "last": last and str(last),
        "totals": [
            dict(zip(named, row[-len(named) :], strict=True))
            | {"currency": row[0] if len(row) > len(named) else shop.schema.currency}
            for row in totals
        ],
        "left_out": [{"reason": why or "not a sale", "orders": count} for why, count in left_out if count],
    }


def _sales_lines(schema: Schema, sales: dict[str, Any]) -> Iterator[str]:
    roles = schema.catalogue.roles
    noun = "order" if "order" in roles else "row"
    period = f" from {day(sales['first'])} to {day(sales['last'])}" if sales["first"] else ""
    yield f"{_counted(sales['orders'], noun)}{period}."
    for total in sales["totals"]:
        amounts = [f"{n} {money(total[n], total['currency'])}" for n in ("sales", "refunds") if total.get(n)]
        yield f"{capitalised(', '.join(amounts) or 'no sales')}."
    if column := roles.get("sales"):
        yield f"Sales come from {column.about if column.derived else column.name}."
    if left_out := sales["left_out"]:
        reasons = ", ".join(f"{show(entry['orders'])} {entry['reason']}" for entry in left_out)
        yield f"Left out: {_counted(sum(entry['orders'] for entry in left_out), noun)} ({reasons})."


def sales_warnings(shop: Shop) -> Iterator[str]:
    catalogue = shop.schema.catalogue
    for doubt in catalogue.doubts:
        yield f'{doubt.question} Taken as "{doubt.options[0]}" until an answer asks you.'
    sales, cancelled = catalogue.roles.get("sales"), catalogue.roles.get("cancelled")
    if sales and sales.where and cancelled:
        test = f"{spelled(sales.table, sales.name)} <> 0 AND {spelled(cancelled.table, cancelled.name)}"
        with suppress(QueryError):
            if run_query(shop, f"SELECT 1 FROM shop WHERE {test} LIMIT 1", seconds=SECONDS).rows:
                yield (
                    f"Cancelled orders count as sales, since the `where` of {sales.name} in shop.toml keeps "
                    "them. Correct it, or remove the field to have sales worked out from the files."
                )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"
