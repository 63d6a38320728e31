"""What is out of stock, what will run out and when, and how much to order."""

from datetime import timedelta
from itertools import compress

from data.joins import reachable
from data.names import quote
from tools.analysis.builder import select
from tools.analysis.figures import NoData
from tools.analysis.inquiry import Inquiry, Row, during
from tools.analysis.query import reference
from tools.analysis.replies import bulleted
from tools.evidence import Evidence
from tools.formats import day, figure, first_of, listed, sentence, spaced

PACE_DAYS = 30  # the pace of sales is taken over so many days
SOON_DAYS = 30
NEARLY_GONE = 5  # units
QUARTER_DAYS = 90
FRESH_DAYS = 7  # an older export cannot date a stock-out
MOST_ITEMS = 1_000_000
OUT = '"Stock" <= 0'
LOW = '"Stock" > 0 AND "To order" > 0'


def has_pace(inquiry: Inquiry) -> bool:
    """Whether the files show how fast things sell."""
    return inquiry.has("units", "order_date") and bool(inquiry.span)


def stock_sql(inquiry: Inquiry, stated_level: int = 0, at_level: bool = False) -> str:
    """Each item's stock and what to order. Items are variants where stock is kept by size or colour."""
    stocked = reachable(inquiry.schema.joins, inquiry.roles["stock"].table)
    has_variants = inquiry.has("variant") and inquiry.roles["variant"].table in stocked
    columns = {"Product": "by.product"} | ({"Variant": "by.variant"} if has_variants else {})
    item = dict(columns)
    columns |= {"Stock": "measure.stock", **dict.fromkeys(("Days left", "To order"), "CAST(NULL AS INT)")}
    demand, level, is_due = "0", str(stated_level + at_level), "measure.stock <= 0"
    if has_pace(inquiry):
        recent, quarter = inquiry.last(PACE_DAYS), inquiry.last(QUARTER_DAYS)
        sold = during("measure.units", recent)
        columns["Days left"] = f"round(greatest(measure.stock, 0) * {recent.days} / nullif({sold}, 0))"
        columns[f"Sold in {recent.days} days"] = sold
        demand = f"{SOON_DAYS} * coalesce({sold}, 0) / {recent.days}"
        is_due += f" OR measure.stock < {demand}"
        if inquiry.has("sales"):
            sales = f"measure.sales FILTER (WHERE {quarter.sql()} AND {inquiry.one_currency or 'true'})"
            columns["Sales a month"] = f"round({sales} * 30 / {quarter.days}, 2)"
    if inquiry.has("reorder_level"):
        columns["Reorder level"] = "sum(by.reorder_level)"
        level = "coalesce(sum(by.reorder_level), 0)"
    elif stated_level:
        columns["Reorder level"] = f"CASE WHEN measure.stock IS NOT NULL THEN {stated_level} END"
    wanted = f"ceil(round({demand} + {level} - measure.stock, 6))"
    columns["To order"] = f"CASE WHEN {is_due} OR measure.stock < {level} THEN CAST({wanted} AS BIGINT) END"
    if coming := inquiry.column_named("stock", "on order", "incoming", "inbound shipped"):
        columns["On order"] = f"sum({reference(coming)})"
    ended = inquiry.column_named("product", "discontinued")
    on_sale = f"NOT coalesce(CAST({reference(ended)} AS BOOLEAN), false)" if ended else ""
    sql = inquiry.sql(columns, on_sale)
    if not has_pace(inquiry):
        return sql
    # What has run out has stopped selling, so it goes by the days up to its last sale.
    spare = 'coalesce("Reorder level", 0)' if "Reorder level" in columns else "0"
    wanted = f'ceil(round({SOON_DAYS} * pace + {spare} + {int(at_level)} - "Stock", 6))'
    amount = f'CAST(coalesce(CASE WHEN {OUT} THEN {wanted} END, "To order") AS BIGINT) AS "To order"'
    kept = ", ".join(amount if title == "To order" else f"held.{quote(title)}" for title in columns)
    same = " AND ".join(f'held."{title}" IS NOT DISTINCT FROM sold."{title}"' for title in item)
    return f"SELECT {kept} FROM ({sql}) AS held LEFT JOIN ({_last_pace(inquiry, item)}) AS sold ON {same}"


def _last_pace(inquiry: Inquiry, item: dict[str, str]) -> str:
    """Each item's units a day, over the days up to its last sale of the past year."""
    assert inquiry.span
    keys = ", ".join(map(quote, item))
    columns = item | {"Day": "CAST(by.date AS DATE)", "Units": "measure.units"}
    daily = inquiry.sql(columns, inquiry.last(365).sql())
    is_late = f'"Day" > max("Day") OVER (PARTITION BY {keys}) - {PACE_DAYS}'
    days = f"""least({PACE_DAYS}, date_diff('day', DATE '{inquiry.span.start}', max("Day")) + 1)"""
    late = select("*", '"Units" > 0', source=daily) + f" QUALIFY {is_late}"
    return select(f'{keys}, sum("Units") / {days} AS pace', source=late)


def item_name(row: Row) -> str:
    product, variant = str(row["Product"] or ""), str(row.get("Variant") or "")
    return variant if variant.startswith(product) else spaced(product, variant and f"({variant})")


def stock_words(inquiry: Inquiry, row: Row, in_full: bool = True) -> str:
    """An item's stock, supply and amount to order. `in_full` adds its last day and what the amount covers."""
    said, days, today = [f"{figure(row['Stock'])} left"], row["Days left"], inquiry.schema.today
    if row["Stock"] <= 0:
        said = ["out of stock" + f" ({figure(-row['Stock'])} oversold)" * (row["Stock"] < 0)]
    elif days is not None and inquiry.span:
        is_dated = in_full and days <= SOON_DAYS and (today - inquiry.span.end).days <= FRESH_DAYS
        until = f" (to {day(today + timedelta(days)).rpartition(' ')[0]})" if is_dated else ""
        said.append((f"about {days:,.0f} days' supply" if days > 1 else "a day's supply at most") + until)
    if coming := row.get("On order") or 0:
        said.append(f"with {figure(coming)} on the way")
    short, level = (row["To order"] or 0) - coming, row.get("Reorder level") or 0
    is_paced = (row["To order"] or 0) + row["Stock"] > level
    if short <= 0 or not (is_paced or level):
        return ", ".join(said)
    aims = []
    if in_full and (to_level := level - row["Stock"] - coming) > 0:
        aims.append(f"{figure(to_level)} to reach its reorder level of {figure(level)}")
    if in_full and is_paced:
        aims.append(f"{figure(short)} to cover {SOON_DAYS} days{' as well' * bool(aims)}")
    return f"{', '.join(said)}; order {', or '.join(aims) or figure(short)}"


def restock(inquiry: Inquiry, stated_level: int = 0, at_level: bool = False) -> list[Evidence]:
    """`stated_level` is for everything, where the tables have none. With `at_level`, stock at it is due."""
    inquiry.need("The shop's files have no stock levels", "stock", "product")
    sql = stock_sql(inquiry, stated_level, at_level)
    is_paced = has_pace(inquiry)
    worth = '"Sales a month" DESC, ' * (is_paced and inquiry.has("sales"))
    order = f'{OUT} DESC, CASE WHEN "Stock" > 0 THEN "Days left" END NULLS LAST, {worth}"Stock", 1'
    is_short = f'{LOW} OR "Stock" <= {NEARLY_GONE}'
    result, rows = inquiry.run(select("*", is_short, source=sql, order=order), MOST_ITEMS)
    few = [row for row in rows if row["Stock"] > 0 and not row["To order"]]
    rows = [row for row in rows if row["Stock"] <= 0 or row["To order"]]
    has_level = "Reorder level" in result.columns
    out = sum(row["Stock"] <= 0 for row in rows)
    soon = sum(r["Stock"] > 0 and r["Days left"] is not None and r["Days left"] <= SOON_DAYS for r in rows)
    states = {
        "out of stock": out,
        f"likely to run out within {SOON_DAYS} days": soon,
        f"{'at or ' * at_level}below the reorder level": len(rows) - out - soon,
    }
    said = [f"{n:,} {'is' if n == 1 else 'are'} {state}" for state, n in states.items() if n]
    about = inquiry.about.replace("for ", "of ", 1) if inquiry.is_about("product") else inquiry.about
    why = listed(said) if said[1:] else "".join(said).replace(f"{len(rows):,}", "they", 1)
    opening = sentence(f"{len(rows):,} items", about, f"need restocking: {why}")
    need = "needs" if rows else "does not need"
    if not rows:
        few = []  # they are among the lowest
        result, rows = inquiry.run(select("*", '"Stock" IS NOT NULL', source=sql, order=order, limit=3))
        if not rows:
            raise NoData(sentence("The shop's files have no stock level", inquiry.about))
        checked = listed([*compress(states, (True, is_paced, has_level))], "or")
        opening = f"{sentence('Nothing', inquiry.about, 'is', checked)} The lowest are:"
    notes = ""
    if is_paced and any(row["Stock"] > 0 for row in rows):
        notes = f"Days of supply go by sales {inquiry.last(PACE_DAYS).phrase}."
    if is_paced and rows[1:] and any(row["To order"] for row in rows):
        spare = ", with the reorder level to spare" * has_level
        notes = spaced(f"The amounts cover {SOON_DAYS} days{spare}.", notes)
    if few:
        few.sort(key=lambda row: row["Stock"])
        names = first_of([f"{item_name(row)} ({figure(row['Stock'])} left)" for row in few[:3]], 3, len(few))
        notes = spaced(f"Also nearly gone{', but selling slowly' * is_paced}: {listed(names)}.", notes)
    lines = [f"{item_name(row)}: {stock_words(inquiry, row, in_full=False)}" for row in rows[:20]]
    text = bulleted(opening, lines, len(rows), notes)
    if len(rows) == 1:
        text = spaced(f"{item_name(rows[0])} {need} restocking: {stock_words(inquiry, rows[0])}.", notes)
    computed = "Stock against the reorder level and the pace of recent sales"
    evidence = inquiry.evidence(result, text, computed, product=[row["Product"] for row in rows])
    if "Sales a month" in evidence.columns:
        evidence.units[evidence.columns.index("Sales a month")] = inquiry.currency or ""
    return [evidence]
