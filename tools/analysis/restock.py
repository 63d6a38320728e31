"""What is out of stock, what will run out and when, and how much to order."""

from datetime import timedelta

from tools.analysis.figures import NoData
from tools.analysis.inquiry import Inquiry, Row, bulleted, counted, during, sentence, spaced
from tools.analysis.query import reference
from tools.evidence import Evidence
from tools.formats import day, figure, listed
from tools.result import Result

PACE_DAYS = 30  # of sales, from which the pace is taken
SOON_DAYS = 30
QUARTER_DAYS = 90
FRESH_DAYS = 7  # an older export cannot date a stock-out
OUT = '"Stock" <= 0'
LOW = f'"Stock" > 0 AND ("Days left" <= {SOON_DAYS} OR "To order" > 0)'


def stock_table(inquiry: Inquiry, test: str, order: str) -> tuple[Result, list[Row]]:
    """It is a size or a colour that runs out, so the rows are variants where there are any."""
    columns = {"Product": "by.product"} | ({"Variant": "by.variant"} if inquiry.has("variant") else {})
    columns |= {"Stock": "measure.stock", "Days left": "NULL + 0", "To order": "NULL + 0"}
    if inquiry.has("units", "order_date") and inquiry.span:
        recent, quarter = inquiry.last(PACE_DAYS), inquiry.last(QUARTER_DAYS)
        sold = during("measure.units", recent)
        columns["Days left"] = f"round(greatest(measure.stock, 0) * {recent.days} / nullif({sold}, 0))"
        columns[f"Sold in {QUARTER_DAYS} days"] = during("measure.units", quarter)
        if inquiry.has("sales"):
            sales = f"measure.sales FILTER (WHERE {quarter.sql()} AND {inquiry.one_currency or 'true'})"
            columns["Sales a month"] = f"round({sales} * 30 / {quarter.days}, 2)"
    if inquiry.has("reorder_level"):
        columns["Reorder level"] = "sum(by.reorder_level)"
        columns["To order"] = "greatest(sum(by.reorder_level) - measure.stock, 0)"
    if coming := inquiry.column_named("stock", "on order", "incoming", "inbound shipped"):
        columns["On order"] = f"sum({reference(coming)})"
    if inquiry.has("stock_value"):
        columns["Stock value"] = "measure.stock_value"
    ended = inquiry.column_named("product", "discontinued")
    on_sale = f"NOT coalesce(CAST({reference(ended)} AS BOOLEAN), false)" if ended else ""
    worth = '"Sales a month" DESC, ' * ("Sales a month" in columns)
    rows = inquiry.sql(columns, on_sale)
    return inquiry.run(
        f'SELECT * FROM ({rows}) WHERE "Stock" IS NOT NULL AND ({test}) ORDER BY {order}, {worth}1'
    )


def item_name(row: Row) -> str:
    product, variant = str(row["Product"] or ""), str(row.get("Variant") or "")
    return variant if variant.startswith(product) else spaced(product, variant and f"({variant})")


def stock_words(inquiry: Inquiry, row: Row) -> str:
    """ "12 left, about 9 days (11 January); order 28 to reach its reorder level of 40"."""
    said, days, today = [f"{figure(row['Stock'])} left"], row["Days left"], inquiry.schema.today
    if row["Stock"] <= 0:
        said = ["out of stock" + f" ({figure(-row['Stock'])} oversold)" * (row["Stock"] < 0)]
    elif days is not None and inquiry.span:
        is_dated = days <= SOON_DAYS and (today - inquiry.span.end).days <= FRESH_DAYS
        until = f" (to {day(today + timedelta(days)).rpartition(' ')[0]})" if is_dated else ""
        said.append(f"about {counted(max(days, 1), 'day')}{until}")
    if coming := row.get("On order") or 0:
        said.append(f"{figure(coming)} on the way")
    short = (row["To order"] or 0) - coming
    order = (
        f"; order {figure(short)} to reach its reorder level of {figure(row['Reorder level'])}"
        if short > 0
        else ""
    )
    return ", ".join(said) + order


def restock(inquiry: Inquiry) -> list[Evidence]:
    inquiry.need("The shop's files have no stock levels", "stock", "product")
    order = f'{OUT} DESC, CASE WHEN "Stock" > 0 THEN "Days left" END NULLS LAST'
    result, rows = stock_table(inquiry, f"{OUT} OR {LOW}", order)
    is_paced = "Sold in 90 days" in result.columns
    out = sum(row["Stock"] <= 0 for row in rows)
    soon = sum(
        row["Stock"] > 0 and row["Days left"] is not None and row["Days left"] <= SOON_DAYS for row in rows
    )
    counts = {
        "out of stock": out,
        f"likely to run out within {SOON_DAYS} days": soon,
        "below the reorder level": len(rows) - out - soon,
    }
    said = [f"{n:,} {'is' if n == 1 else 'are'} {state}" for state, n in counts.items() if n]
    if len(rows) == 1:
        opening = sentence(f"{item_name(rows[0])} needs restocking: {stock_words(inquiry, rows[0])}")
    elif rows:
        opening = sentence(f"{len(rows):,} items", inquiry.about, f"need restocking: {listed(said)}")
    else:
        result, rows = stock_table(inquiry, "true", '"Days left" NULLS LAST, "Stock"')
        if not rows:
            raise NoData(sentence("The shop's files have no stock level", inquiry.about))
        fine = ["is out of stock", *["is below its reorder level"] * inquiry.has("reorder_level")]
        fine += [f"is likely to run out within {SOON_DAYS} days"] * is_paced
        opening = sentence("Nothing", inquiry.about, listed(fine, "or")) + " The lowest:" * (len(rows) > 1)
        rows, said = rows[:3], []
    pace = f"Days left are at the pace of sales {inquiry.last(PACE_DAYS).phrase}." if is_paced else ""
    lines = [f"{item_name(row)}: {stock_words(inquiry, row)}" for row in rows[:20]] * (
        len(rows) > 1 or not said
    )
    text = bulleted(opening, lines, len(rows) * bool(lines), pace)
    computed = "Stock against the reorder level and the pace of recent sales"
    return [inquiry.evidence(result, text, computed, product=[row["Product"] for row in rows])]
