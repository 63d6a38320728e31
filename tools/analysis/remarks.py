"""What follows an answer, so that it cannot mislead: what was counted, over which days, and what was not."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from data.catalogue.measures import PRODUCT_GROUPS, measures
from data.catalogue.refunds import OF_GOODS
from data.errors import ShopError
from data.schema import Schema
from data.shop import Shop
from tools.analysis.builder import select, sql_of
from tools.analysis.period import Period
from tools.analysis.query import NOT_CANCELLED, Condition, Figure, Query
from tools.analysis.totals import against, amount, stated
from tools.evidence import is_number
from tools.formats import day, listed, money, percent, spaced
from tools.result import Result
from tools.sql.run import run_query

ALL_THE_DATA = "This covers all the data,"
FEW_DAYS = 7
_OF_SALES = ("sales", "gross_sales", "net_sales", "orders", "units", "average_order_value", "profit", "tax")
# Definitions of the measures that shops work out in more than one way.
_MEANINGS = {
    "refund_rate": "That is the share of orders with a full or part refund.",
    "return_rate": "That is units returned as a share of units sold.",
    "repeat_rate": "That is the share of customers who placed an order that was not their first.",
    "lapsed_customers": "A lapsed customer has not ordered for over 90 days.",
    "gross_sales": "That is before discounts and refunds.",
}


def remarks(shop: Shop, query: Query, result: Result) -> list[str]:
    schema, names = shop.schema, [figure.measure for figure in query.figures]
    said = [*query.notes, *_basis(shop, query), *_days(shop, query, result), *_unranked(shop, query)]
    if set(names) & set(_OF_SALES):
        is_gross = bool({"sales", "profit"} & set(names) and (query.fields or query.versus or query.sides))
        said += [left_out(schema, is_gross) * (not query.reads_status), *schema.catalogue.notes]
    if NOT_CANCELLED in query.conditions:
        said.append(_with_cancelled(shop, query, result))
    for warning in result.warnings:  # advice on what SQL to write instead is cut off
        if query.reads_status or "otherwise not sales" not in warning:
            said.append(re.sub(r"[.;] [^.;]*`.*", ".", warning))
    return list(dict.fromkeys(filter(None, said)))


def left_out(schema: Schema, is_gross: bool = False) -> str:
    """Which rows sales leave out. With `is_gross`, it also says that refund rows are not taken off."""
    said = re.split(r"(?<=\.) ", schema.catalogue.left_out)
    return spaced(*(s if "left out" in s else "Refunds are not taken off." * is_gross for s in said if s))


def span_of(shop: Shop, role: str) -> Period | None:
    """From the first day of a date, such as `order_date`, to its last."""
    if role not in shop.schema.catalogue.roles:
        return None
    [ends] = run_query(shop, select(f"min(by.{role}), max(by.{role})")).rows
    return Period(*(date.fromisoformat(str(end)[:10]) for end in ends)) if ends[0] else None


def _basis(shop: Shop, query: Query) -> Iterator[str]:
    """What the first figure is made of."""
    schema, first = shop.schema, next(iter(query.figures), None)
    if any("lapsed" in condition.states for condition in query.conditions):
        yield _MEANINGS["lapsed_customers"]
    if not first or first.measure in schema.measures or first.sql() != f"measure.{first.measure}":
        return
    name, roles = first.measure, schema.catalogue.roles
    yield _MEANINGS.get(name, "")
    if name in ("profit", "margin") and "profit" not in roles and measures(schema)["profit"].available:
        yield f"That is gross {name}, with only the cost of goods taken off."
    if query.figures[1:] or query.fields or query.is_compared or first.over or first.per:
        return
    if name in ("sales", "net_sales"):
        yield from _charges_and_refunds(shop, query)
    if name == "sales":
        yield from _all_that_was_paid(shop, query)
    if name == "margin" and not query.period:
        yield from _listed_margin(shop, query)


def _beside(shop: Shop, query: Query, *names: str) -> list[float] | None:
    """Other measures of the same rows, if the shop has them."""
    try:
        figures = tuple(Figure((f"measure.{name}",), name) for name in names)
        row = run_query(shop, sql_of(replace(query, figures=figures))).rows[0]
    except ShopError:
        return None
    numbers = [float(cell) for cell in row if is_number(cell)]
    return numbers if len(numbers) == len(names) else None


def _unranked(shop: Shop, query: Query) -> Iterator[str]:
    """Sales with no product or category have no place in a ranking, which they might have changed."""
    if not (query.ranking and query.figures and len(query.fields) == 1) or query.versus or query.sides:
        return
    field, figure = query.fields[0], query.figures[0]
    if field.name in PRODUCT_GROUPS and figure.measure in ("sales", "net_sales", "gross_sales", "units"):
        tests = (*query.conditions, Condition(f"{field.sql} IS NULL", ""))
        rest = Query(conditions=tests, period=query.period, date=query.date, span=query.span)
        if (found := _beside(shop, rest, figure.measure)) and found[0] > 0:
            yield f"That leaves out {amount(figure, figure.show(found[0]))} with no {field.label}."


def _charges_and_refunds(shop: Shop, query: Query) -> Iterator[str]:
    roles, figure = shop.schema.catalogue.roles, query.figures[0]
    is_computed = "sales" in roles and roles["sales"].derived
    charges = listed([name for name in ("tax", "shipping") if name in roles and is_computed])
    sales, net = _beside(shop, query, "sales", "net_sales") or (0, 0)
    refunded = figure.show(sales - net) if round(sales - net, 2) else ""
    if charges and refunded and OF_GOODS in roles["sale_refund"].about:
        refunded += f" (without their {charges})"
    elif charges and refunded:
        refunded += f", which may include {charges}"
    if figure.measure == "net_sales":
        opening = f"That is sales of {figure.show(sales)}" + f", before {charges}," * bool(charges)
        yield f"{opening} less refunds of {refunded}." * bool(refunded)
    else:
        yield f"That is before {charges}." * bool(charges)
        yield f"After refunds of {refunded}, it is {figure.show(net)}." * bool(refunded)


def _all_that_was_paid(shop: Shop, query: Query) -> Iterator[str]:
    """Gives the order totals too, which "sales" may mean for one customer or in a lone sheet."""
    schema, total = shop.schema, shop.schema.catalogue.roles.get("order_total")
    is_a_sheet = total and len(schema.own_tables) == 1 and not schema.catalogue.exports[total.table].platform
    kinds = {subject.field for test in query.conditions for subject in test.subjects}
    if total and not total.derived and (is_a_sheet or kinds == {"customer"}):
        sales, paid = _beside(shop, query, "sales", "order_total") or (0, 0)
        if round(paid - sales, 2) > 0 and not kinds & {"product", "category", "vendor", "variant", "sku"}:
            yield f"With tax and other charges, the orders came to {query.figures[0].show(paid)}."


def _listed_margin(shop: Shop, query: Query) -> Iterator[str]:
    """Gives one product's margin at its listed price too, since the measure is after discounts."""
    products = [s for condition in query.conditions for s in condition.subjects if s.field == "product"]
    price, cost = (len(products) == 1 and _beside(shop, query, "price", "cost")) or (0, 0)
    if price:
        prices = (money(amount, shop.schema.currency) for amount in (price, cost))
        yield "At its price of {} and cost of {}, it is {}.".format(*prices, percent(1 - cost / price))


def _with_cancelled(shop: Shop, query: Query, result: Result) -> str:
    """Gives the sum with cancelled orders too, which a reader would get by adding up the column."""
    said = "Cancelled orders are left out"
    if len(result.columns) > 1:
        return f"{said}."
    whole = replace(query, conditions=tuple(test for test in query.conditions if test != NOT_CANCELLED))
    [[total]] = run_query(shop, sql_of(whole)).rows
    return said + f"; with them, it is {query.figures[0].show(total)}" * ([[total]] != result.rows) + "."


def _days(shop: Shop, query: Query, result: Result) -> Iterator[str]:
    """Which days a figure covers, where they are not just those asked for."""
    span, periods = query.span, query.periods
    if not span:
        return
    tests_a_date = any(c.kind in ("date", "timestamp") for test in query.tests for c in test.tested)
    is_timed = periods or tests_a_date or any(field.grain for field in query.fields)
    first = query.figures[0] if query.figures and (query.ranking or not query.subject) else None
    is_a_flow = first and first.dated and first.measure not in ("rating", "reviews")
    if is_a_flow and not (is_timed or query.is_about("order")):
        yield f"{ALL_THE_DATA} from {day(span.start)} to {day(span.end)}."
    for place, field in enumerate(query.fields):
        if field.grain not in ("", "day") and query.figures and field.name != "cohort":
            starts = sorted(str(row[place])[:10] for row in result.rows if row[place])
            ends = [Period.around(date.fromisoformat(s), field.grain) for s in starts[:1] + starts[-1:]]
            if query.period and any(end.within(query.period) != end for end in ends):
                yield f"A {field.grain} counts only its days {query.period.phrase}."
            periods += [own for end in ends if (own := end.within(query.period or end))]
    if query.date != "by.date" and periods and (orders := span_of(shop, "order_date")):
        # Credit notes and reviews come seldom, so the orders show how far the data goes.
        span = Period(min(span.start, orders.start), max(span.end, orders.end))
    yield from (_incomplete(period, span, shop.schema.today) for period in periods)
    if query.versus and query.period and 1 < query.period.days < FEW_DAYS:
        yield f"That is only {query.period.days} days, so a few orders can swing it."
    if query.versus and len(query.figures) == 1 and not query.fields:
        yield from _like_for_like(shop, query, span)
    elif query.versus and not all(period.is_covered_by(span) for period in periods):
        yield "So the changes are not like for like."


def _incomplete(period: Period, span: Period, today: date) -> str:
    if period.is_open:
        return ""
    late, early = period.missing_from(span)
    if not period.within(span):
        return f"The data has nothing {period.phrase}."
    if early or span.end < today <= period.end:
        return f"{period.short_name} is incomplete: the data ends on {day(span.end)}."
    return f"{period.short_name} is incomplete: the data starts on {day(span.start)}." * bool(late)


def _like_for_like(shop: Shop, query: Query, span: Period) -> Iterator[str]:
    """The change over the days that the data has of both periods."""
    now, before = periods = query.periods
    late, early = (
        timedelta(max(days)) for days in zip(*(p.missing_from(span) for p in periods), strict=True)
    )
    if not (late or early) or now.is_open or before.is_open or abs(now.days - before.days) > 3:
        return
    last = min(span.end - period.start for period in periods)
    now, before = (Period(p.start + late, min(p.end, p.start + last) if early else p.end) for p in periods)
    if now.days > 0 and before.days > 0:
        query = replace(query, period=now, versus=before)
        figure, [[value, earlier, _]] = query.figures[0], run_query(shop, sql_of(query)).rows
        moved = against(figure, value, earlier, before.phrase)
        yield f"Like for like, {stated(query, figure, value)}, {moved}."
