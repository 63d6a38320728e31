"""How a shop, or a part of it, is doing: its sales, then what needs attention or what to do."""

from contextlib import suppress
from typing import TYPE_CHECKING

from data.shop import Shop
from tools.analysis.builder import select
from tools.analysis.changes import Comparison
from tools.analysis.contents import KINDS_OF_DATA
from tools.analysis.figures import measure_figure
from tools.analysis.findings import WHOLE_SHOP, findings
from tools.analysis.inquiry import Inquiry, named, order_date
from tools.analysis.labels import with_short_names
from tools.analysis.query import Query
from tools.analysis.remarks import left_out
from tools.analysis.replies import MAX_WORDS, bulleted
from tools.analysis.totals import stated
from tools.evidence import Evidence
from tools.formats import capitalised, count_words, counted, day, fitting, listed, sentence, spaced
from tools.sql.errors import QueryError

if TYPE_CHECKING:
    from models.embeddings import Embedder

THE_REST = "With less at stake, I also found"
_COUNTED_BY = {"refunds": "returns", "reviews": "reviews"}  # a kind of data -> the measure of its rows


def review(
    inquiry: Inquiry, embedder: "Embedder", advises: bool, in_full: bool, notes: list[Evidence]
) -> list[Evidence]:
    """The standing, then the findings. Advice that was asked for comes first."""
    opening = standing(inquiry.shop, inquiry.query) + ([] if advises else _top_product(inquiry))
    found = findings(inquiry.shop, inquiry.query, embedder)
    if not found:
        opening[-1].text = spaced(opening[-1].text, _all_is_well(inquiry, advises))
        return [*opening, *notes]
    lines = [f"- {finding.advice if advises else finding.text}" for finding in found]
    if advises and not in_full and inquiry.is_about("product") and not inquiry.one_currency:
        opening = []  # one product's sales are an aside: a fall would be a finding
    room = MAX_WORDS - count_words(*(part.text for part in (*opening, *notes))) - len(found) - 6
    if not in_full and count_words(*lines) > room:
        lines = fitting(lines, room - count_words(THE_REST))
    if rest := [finding.topic for finding in found[len(lines) :]]:
        lines.append(f"{THE_REST} {listed(rest)}.")
    parts = [f.evidence.model_copy(update={"text": line}) for f, line in zip(found, lines, strict=False)]
    if advises and not in_full:
        about = with_short_names(inquiry.shop, inquiry.about)
        parts[0].text = capitalised(f"{about}, " * bool(about) + f"I recommend:\n{parts[0].text}")
        return [*parts, *notes, *opening]
    lead = "These need attention:" if found[1:] else "This needs attention:"
    opening[-1].text += f" {'I recommend:' if advises else lead}"
    return [*opening, *parts, *notes]


def standing(shop: Shop, query: Query = WHOLE_SHOP) -> list[Evidence]:
    """Sales against the period before. Most customers buy seldom, so one is judged over all time."""
    inquiry = Inquiry(shop, query)
    name = next((name for name in ("sales", "units", "orders", "rating") if inquiry.has(name)), "sales")
    inquiry.need("The shop's files have no sales", name)
    figure, is_lifetime = measure_figure(shop.schema, name), inquiry.is_about("customer", "email")
    if inquiry.span and inquiry.measures[name].dated and (query.period or not is_lifetime):
        return [Comparison(inquiry, figure).headline()]
    title = capitalised(figure.label)
    columns = {title: figure.sql()} | ({"Orders": "measure.orders"} if name == "sales" else {})
    columns |= {"Last order": order_date("max")} if inquiry.has("order_date", "counts") else {}
    result, [row] = inquiry.run(inquiry.sql(columns, inquiry.one_currency))
    said = [stated(query, figure.priced_in(inquiry.currency), row[title])]
    said += [f"from {counted(row['Orders'], 'order')}"] if name == "sales" else []
    said += [f"the latest on {day(row['Last order'])}"] if row.get("Last order") else []
    text = spaced(sentence(", ".join(said)), inquiry.currency_note, left_out(shop.schema))
    return [inquiry.evidence(result, text, spaced(title, inquiry.about))]


def _top_product(inquiry: Inquiry) -> list[Evidence]:
    """The number of orders behind the standing, and the product that brought most."""
    is_one = inquiry.is_about("product", "variant", "sku", "customer", "email")
    if is_one or not (inquiry.has("sales", "orders", "product", "order_date") and inquiry.span):
        return []
    period = inquiry.periods[0]
    tests = period.sql(), inquiry.one_currency
    orders = inquiry.sql({"Orders": "measure.orders"}, *tests)
    sales = inquiry.sql({"Product": "by.product", "Sales": "measure.sales"}, *tests, "by.product IS NOT NULL")
    with suppress(QueryError):  # the files may give only what whole orders came to
        ranked = select(f'*, ({orders}) AS "All orders"', source=sales, order="2 DESC, 1", limit=2)
        result, rows = inquiry.run(ranked)
        if rows[1:] and (top := rows[0])["Sales"] > rows[1]["Sales"]:
            text = f"Across {counted(top['All orders'], 'order')}, the top product was {top['Product']}"
            computed = spaced("Top products by sales", inquiry.about, period.phrase)
            return [inquiry.evidence(result, f"{text} ({inquiry.show(top['Sales'])}).", computed)]
    return []


def biggest_lapsed(shop: Shop, query: Query) -> list[Evidence]:
    """The customers who spent most, to follow a plain count or list of lapsed customers."""
    is_a_count = [figure.measure for figure in query.figures] == ["lapsed_customers"] and not query.fields
    is_of_customers = query.subject and query.subject.name == "customer" and not query.figures
    is_a_list = is_of_customers and any(tuple(each.states) == ("lapsed",) for each in query.conditions)
    if not (is_a_count or is_a_list) or query.period or query.sides or query.ranking or query.having:
        return []
    inquiry = Inquiry(shop, query)
    columns = {"Customer": "by.customer", "Sales": "measure.sales", "Last order": order_date("max")}
    try:
        sql = inquiry.sql(columns, "by.is_lapsed", "by.customer IS NOT NULL", inquiry.one_currency)
        result, rows = inquiry.run(select("*", '"Sales" > 0', source=sql, order="2 DESC, 1", limit=3))
    except QueryError:  # the count stands without them
        return []
    lines = [
        f"{named('customer', row['Customer'])}: spent {inquiry.show(row['Sales'])}, "
        f"last ordered on {day(row['Last order'])}"
        for row in rows
    ]
    text = bulleted(f"The biggest {'are' if rows[1:] else 'is'}:", lines, len(lines), inquiry.currency_note)
    people = [row["Customer"] for row in rows]
    return [inquiry.evidence(result, text, "Top lapsed customers by sales", customer=people)] * bool(rows)


def _all_is_well(inquiry: Inquiry, advises: bool) -> str:
    """Says that nothing was found, with what was checked and what could not be."""
    verdict = "calls for action" if advises else "stands out as a problem"
    if inquiry.is_of_the_past:
        return f"Nothing in that period {verdict}." * advises
    lacking = [label for name, label in KINDS_OF_DATA.items() if not inquiry.has(name)]
    untied = {label: name for label, name in _COUNTED_BY.items() if _is_untied(inquiry, name)}
    checked = ["sales", *(label for label in KINDS_OF_DATA.values() if label not in (*lacking, *untied))]
    unchecked = f"The files have no {listed(lacking, 'or')} to check." * bool(lacking)
    doubt = f"I could not tie all the {listed([*untied.values()])} to products, so they may hide a problem."
    return spaced(f"Nothing in the {listed(checked, 'or')} {verdict}.", doubt * bool(untied), unchecked)


def _is_untied(inquiry: Inquiry, measure: str) -> bool:
    """Whether some returns or reviews are of no product, or of a name that no sale has."""
    if not inquiry.has(measure, "product", "units"):
        return False
    rows = select({"Product": "by.product", "Count": f"measure.{measure}", "Sold": "measure.units"})
    untied = '"Count" > 0', '"Product" IS NULL OR coalesce("Sold", 0) = 0'
    try:
        return bool(inquiry.run(select("*", *untied, source=rows), 1)[1])
    except QueryError:  # their table does not link to products at all
        return True
