"""What needs attention in a shop, or in one product, category or customer, by the money at stake.

Stakes are about a month's money, so that they compare. A rate is flagged only beyond what chance would give.
"""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from data.names import literal
from data.shop import Shop
from models.errors import ModelError
from tools.analysis.changes import Comparison
from tools.analysis.figures import NoData, measure_figure
from tools.analysis.inquiry import Inquiry, Row, bulleted, counted, during, named, sentence, share
from tools.analysis.labels import with_short_names
from tools.analysis.period import Period
from tools.analysis.query import Query, reference
from tools.analysis.remarks import left_out
from tools.analysis.restock import LOW, OUT, QUARTER_DAYS, item_name, stock_sql, stock_words
from tools.analysis.themes import best_rating, quoted, read, sources
from tools.analysis.totals import stated
from tools.evidence import Evidence
from tools.formats import capitalised, day, listed, spaced
from tools.sql.errors import QueryError

if TYPE_CHECKING:
    from models.embeddings import Embedder

SURE = 2.5  # standard errors
STARS_SPREAD = 0.2  # the usual standard deviation of ratings, as a part of their scale
FEWEST = 5  # reviews, returns or refunds, before they are a pattern
CLEAR_FALL, THIN_MARGIN, HIGH_RATE = 0.2, 0.1, 0.3
OVERDUE_DAYS = 7
WHOLE_SHOP = Query()
# For each kind of finding: what to do about it, and what leads into the others of its kind.
KINDS = {
    "falling_sales": ("Check the price, listing and availability of {}", "Also down"),
    "out_of_stock": ("Restock {}", "Also out of stock"),
    "low_stock": ("Restock {}", "Also running low"),
    "dead_stock": ("Promote {}, and order no more", "Also overstocked"),
    "returns": ("Look into the returns of {}", "Also often returned"),
    "refunds": ("Look into the refunds of {}", "Also often refunded"),
    "poor_rating": ("Address the complaints about {}", "Also poorly rated"),
    "falling_rating": ("Find out what changed with {}", "Also rated lower"),
    "listed_rating": ("Correct the rating shown for {}", "Also listed wrongly"),
    "thin_margin": ("Review the price and discounts of {}", "Also making little or a loss"),
    "overall_margin": ("Review prices and discounts across {}", "Also making little or a loss"),
    "overdue_orders": ("Ship or cancel {}", ""),
    "lapsed_customers": ("Get in touch with {}", "Other big customers who have gone quiet"),
}
# What to do, where customers' own reasons say more than the figure does.
_REMEDIES = {
    "(too|runs?) (small|tight|short)": "Correct the size guide, and tell buyers to size up, for {}",
    "(too|runs?) (big|large|loose|long)": "Correct the size guide, and tell buyers to size down, for {}",
    "size|fit": "Correct the size guide for {}",
    "damaged|in transit|on arrival|arrived (broken|bent)": "Improve the packing of {}",
    "defect(ive)?|faulty?|leaks?|durability": "Check the stock, and ask the supplier about the fault, for {}",
    "as (described|pictured|expected)": "Correct the description and photos of {}",
    "wrong (item|product)": "Check the picking and labels of {}",
}
_TOPICS = {
    "out_of_stock": "items out of stock",
    "returns": "a high return rate",
    "refunds": "a high refund rate",
    "poor_rating": "poor ratings",
    "falling_rating": "falling ratings",
    "listed_rating": "a wrongly listed rating",
    "thin_margin": "thin margins",
    "overall_margin": "a category with a thin margin",
}


@dataclass(frozen=True)
class Finding:
    kind: str
    action: str
    advice: str  # the action with its ground
    stake: float
    evidence: Evidence

    @property
    def text(self) -> str:
        return self.evidence.text

    @property
    def topic(self) -> str:
        return _TOPICS.get(self.kind, self.kind.replace("_", " "))


def standing(shop: Shop, query: Query = WHOLE_SHOP) -> list[Evidence]:
    """How it is doing. Most customers buy seldom, so one is judged over all time, not by last month."""
    inquiry = Inquiry(shop, query)
    name = next((name for name in ("sales", "units", "orders", "rating") if inquiry.has(name)), "sales")
    inquiry.need("The shop's files have no sales", name)
    figure = measure_figure(shop.schema, name)
    if (
        inquiry.span
        and inquiry.measures[name].dated
        and (query.period or not inquiry.is_about("customer", "email"))
    ):
        return [Comparison(inquiry, figure).headline()]
    title = capitalised(figure.label)
    columns = {title: figure.sql()} | ({"Orders": "measure.orders"} if name == "sales" else {})
    if inquiry.has("order_date", "counts"):
        columns["Last order"] = "max(by.order_date) FILTER (WHERE by.counts)"
    result, [row] = inquiry.run(inquiry.sql(columns, inquiry.one_currency))
    said = [stated(query, figure, inquiry.show(row[title], figure.unit))]
    said += [f"from {counted(row['Orders'], 'order')}"] if name == "sales" else []
    said += [f"the latest on {day(row['Last order'])}"] if row.get("Last order") else []
    text = spaced(sentence(", ".join(said)), inquiry.currency_note, left_out(shop.schema))
    return [inquiry.evidence(result, text, spaced(title, inquiry.about))]


def highlights(inquiry: Inquiry) -> list[Evidence]:
    """The orders behind the sales that `standing` gives, and the product that brought most."""
    is_one = inquiry.is_about("product", "variant", "sku", "customer", "email")
    if is_one or not (inquiry.has("sales", "orders", "product", "order_date") and inquiry.span):
        return []
    period = inquiry.periods[0]
    tests = period.sql(), inquiry.one_currency
    orders = f"({inquiry.sql({'Orders': 'measure.orders'}, *tests)})"
    sales = inquiry.sql({"Product": "by.product", "Sales": "measure.sales"}, *tests, "by.product IS NOT NULL")
    ranked = f'SELECT *, {orders} AS "All orders" FROM ({sales}) ORDER BY 2 DESC, 1 LIMIT 2'
    try:
        result, rows = inquiry.run(ranked)
    except QueryError:  # the files may give only what whole orders came to
        return []
    if not rows[1:] or rows[0]["Sales"] <= rows[1]["Sales"]:
        return []
    top = rows[0]
    text = f"Across {counted(top['All orders'], 'order')}, the top product was {top['Product']}"
    computed = spaced("Top products by sales", inquiry.about, period.phrase)
    return [inquiry.evidence(result, f"{text} ({inquiry.show(top['Sales'])}).", computed)]


def biggest_lapsed(shop: Shop, query: Query) -> list[Evidence]:
    """Who is behind a plain count of lapsed customers."""
    is_a_count = [figure.measure for figure in query.figures] == ["lapsed_customers"]
    if not is_a_count or query.fields or query.period or query.sides:
        return []
    inquiry = Inquiry(shop, query)
    columns = {"Customer": "by.customer", "Sales": "measure.sales"}
    columns["Last order"] = "CAST(max(by.order_date) FILTER (WHERE by.counts) AS DATE)"
    if not inquiry.has("customer", "sales", "order_date"):
        return []
    sql = inquiry.sql(columns, "by.is_lapsed", "by.customer IS NOT NULL", inquiry.one_currency)
    try:
        result, rows = inquiry.run(f'SELECT * FROM ({sql}) WHERE "Sales" > 0 ORDER BY 2 DESC, 1 LIMIT 3')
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


def findings(shop: Shop, query: Query = WHOLE_SHOP, embedder: "Embedder | None" = None) -> list[Finding]:
    """Only the query's conditions and periods are read. Without an embedder, no complaint is quoted."""
    found: list[Finding] = []
    for check in _Checks(shop, query, embedder).possible():
        try:
            found += check()
        except QueryError as error:  # the tables that it needs may not link to each other, or to a filter
            logging.getLogger(__name__).info("Skipped %s: %s", check.__name__, error.without_cells)
    return sorted(found, key=lambda finding: -finding.stake)


class _Checks(Inquiry):
    def __init__(self, shop: Shop, query: Query, embedder: "Embedder | None") -> None:
        super().__init__(shop, query)
        self.embedder, span = embedder, self.span
        self.window = span and (query.period.within(span) if query.period else self.last(365))
        self.months = max(self.window.days / 30, 1) if self.window else 1
        self.dates = self.window.sql() if self.window and self.has("order_date") else ""
        self.when = query.period.phrase if query.period else ""
        if span and not query.period and self.window != span:
            is_old = (self.schema.today - span.end).days > 31
            self.when = f"in the year to {day(span.end)}" if is_old else "in the last 12 months"

    def possible(self) -> Iterator[Callable[[], Iterator[Finding]]]:
        of_products = self.has("product") and all(map(self.is_of_products, self.query.conditions))
        is_dated = self.has("sales", "orders", "order_date") and bool(self.span)
        checks = {
            self.falling_sales: is_dated and self.has("product") and not self.is_about("customer", "email"),
            self.stock: of_products and self.has("stock"),
            self.dead_stock: of_products and is_dated and self.has("stock_value", "units"),
            self.coming_back: self.has("product", "sales"),
            self.ratings: of_products and self.has("rating"),
            self.margins: self.has("product", "margin", "profit"),
            self.overdue: is_dated and self.has("unfulfilled_orders", "order"),
            self.lapsed: is_dated and self.has("customer") and not (of_products and self.query.conditions),
        }
        of_today = (
            self.stock,
            self.dead_stock,
            self.ratings,
            self.overdue,
            self.lapsed,
        ) * self.is_of_the_past
        return (check for check, is_possible in checks.items() if is_possible and check not in of_today)

    def flag(
        self, kind: str, rows: str, test: str, stake: str, fact: Callable[[Row], str]
    ) -> Iterator[Finding]:
        """The rows that pass a test, as one finding. `fact` follows the name of the costliest."""
        staked = f'SELECT *, round(coalesce({stake}, 0), 2) AS "At stake" FROM ({rows})'
        result, found = self.run(f'{staked} WHERE {test} ORDER BY "At stake" DESC, 1')
        role = result.columns[0].lower()
        if not (found := [row for row in found if row[result.columns[0]] is not None]):
            return
        names = [
            item_name(row) if role == "product" else named(role, row[result.columns[0]]) for row in found[:3]
        ]
        others = [names[1], f"{len(found) - 2:,} more"] if found[3:] else names[1:]
        also = f" {KINDS[kind][1]}: {listed(others)}." if others else ""
        pattern = "Chase the delivery of {}" if found[0].get("On order") else KINDS[kind][0]
        said = fact(found[0])
        reason = said.partition("; ")[2].partition(":")[0]  # as `complaint` words it
        remedies = (remedy for words, remedy in _REMEDIES.items() if re.search(rf"\b({words})\b", reason))
        pattern = next(remedies, pattern)
        # The one product that was asked about is not named again in each action.
        is_known = [s.value for c in self.query.conditions for s in c.subjects] == names and role == "product"
        action = (re.sub(r",? (of|about|with|for) {}$", "", pattern) if is_known else pattern).format(
            names[0]
        )
        text, title = sentence(names[0], said) + also, spaced(capitalised(kind.replace("_", " ")), self.about)
        evidence = self.evidence(result, text, title, **{role: [row[result.columns[0]] for row in found[:2]]})
        advice = sentence(f"{action}:", "this customer" if role == "customer" else "it", said) + also
        action, advice = (with_short_names(self.shop, each) for each in (action, advice))
        yield Finding(kind, action, advice, round(sum(row["At stake"] for row in found), 2), evidence)

    def products(self, columns: dict[str, str], *tests: str) -> str:
        return self.sql({"Product": "by.product"} | columns, *tests)

    def complaint(self, name: str, row: Row, period: Period | None = None) -> str:
        source, inquiry = sources(self).get(name), Inquiry(self.shop, Query(period=period))
        if source and self.embedder:
            with suppress(ModelError, NoData):  # the finding stands without it
                reading = read(inquiry, self.embedder, source, f"by.product = {literal(row['Product'])}", 800)
                if theme := next((t for t in reading.themes if not t.is_praise and t.count > 1), None):
                    count = f"{'about ' * (not reading.is_exact)}{theme.count:,}"
                    if source.reason:
                        return f"; the commonest reason is “{theme.label.lower()}” ({count})"
                    is_topic = theme.label and not theme.is_own_words  # else the quotation names it
                    said = f"mention {theme.label.lower()}" if is_topic else "say much the same"
                    return f"; {count} {said}" + f": {quoted(theme)}" * bool(theme.quote)
        return ""

    def falling_sales(self) -> Iterator[Finding]:
        now, before, _ = self.periods
        if not before:
            return
        columns = {
            name.title() + suffix: during(f"measure.{name}", period)
            for name in ("sales", "orders")
            for suffix, period in (("", now), (" before", before))
        }
        yield from self.flag(
            "falling_sales",
            self.products(columns, f"({now.sql()}) OR ({before.sql()})", self.one_currency),
            f'"Orders before" - "Orders" >= {SURE} * sqrt("Orders before" + "Orders") '
            f'AND "Sales" < {1 - CLEAR_FALL} * "Sales before"',
            f'("Sales before" - "Sales") * 30 / {max(now.days, 30)}',
            lambda r: (
                (f"had sales of {self.show(r['Sales'])}" if r["Sales"] else "had no sales")
                + f" {now.phrase}, down from {self.show(r['Sales before'])} {before.phrase}"
                + self.sold_out(r)
            ),
        )

    def sold_out(self, row: Row) -> str:
        """Some platforms export only what is on sale, so what has sold out is missing and not zero."""
        if not self.has("stock") or self.is_of_the_past:
            return ""
        with suppress(QueryError):
            is_it = f"by.product = {literal(row['Product'])}"
            [held] = self.run(self.sql({"Stock": "measure.stock"}, is_it, scoped=False))[1]
            if held["Stock"] is not None:
                return ", and is sold out" * (held["Stock"] <= 0)
            return ", and has no stock listed, so it may be sold out" * (not row["Sales"])
        return ""

    def stock(self) -> Iterator[Finding]:
        rows = stock_sql(self)
        sales = '"Sales a month"' if '"Sales a month"' in rows else "NULL"

        def out(row: Row) -> str:
            worth = row["At stake"] and f"usually sells about {self.show(row['At stake'])} a month but "
            return f"{worth or ''}is {stock_words(self, row)}"

        yield from self.flag("out_of_stock", rows, f"{OUT} AND coalesce({sales}, 1) > 0", sales, out)
        unmet = f'{sales} * greatest(1 - "Days left" / 30, 0.25)'  # of next month's demand
        yield from self.flag("low_stock", rows, LOW, unmet, lambda row: f"has {stock_words(self, row)}")

    def dead_stock(self) -> Iterator[Finding]:
        """Over two years' supply."""
        quarter, basis = self.last(QUARTER_DAYS), self.measures["stock_value"].label.partition("value ")[2]
        columns = {
            "Stock": "measure.stock",
            "Value": "measure.stock_value",
            "Sold": during("measure.units", quarter),
        }
        yield from self.flag(
            "dead_stock",
            self.products(columns),
            f'"Value" > 0 AND "Stock" > 8 * "Sold" AND {quarter.days == QUARTER_DAYS}',
            '"Value" / 12',
            lambda r: (
                f"has {self.show(r['Stock'], '')} in stock ({self.show(r['Value'])} {basis}) "
                f"but sold {self.show(r['Sold'], '') if r['Sold'] else 'none'} in {QUARTER_DAYS} days"
            ),
        )

    def coming_back(self) -> Iterator[Finding]:
        kind, rate, count, what = ("returns", "return_rate", "returns", "units returned")
        if not self.has(rate):
            kind, rate, count, what = ("refunds", "refund_rate", "refunded_orders", "orders refunded")
        if not self.has(rate):
            return
        usual = self.of_shop(f"measure.{rate}", self.dates)
        columns = {"Rate": f"measure.{rate}", "Times": f"measure.{count}", "Sales": "measure.sales"}
        expected = f'("Times" * {usual:f} / nullif("Rate", 0))'
        is_high = f'"Times" >= greatest(1.5 * {expected}, {expected} + {SURE} * sqrt({expected}))'
        yield from self.flag(
            kind,
            self.products(columns, self.dates, self.one_currency),
            f'"Times" >= {FEWEST} AND "Rate" > 0 AND ("Rate" >= {HIGH_RATE} OR {is_high})',
            f'"Sales" * least("Rate", 1) / {self.months:.3f}',
            lambda r: (
                spaced(f"had {share(r['Rate'])} of its {what}", self.when)
                + f", against {share(usual)} across the shop{self.complaint('returns', r, self.window)}"
            ),
        )

    def ratings(self) -> Iterator[Finding]:
        top, dated = best_rating(self), self.span_of("review_date")
        error = f"{SURE * STARS_SPREAD * top:g}"
        columns = {"Rating": "measure.rating", "Reviews": "measure.reviews"}
        worth = f"1 / {top}"
        if self.has("sales"):
            sold = " AND ".join(filter(None, [self.dates, self.one_currency])) or "true"
            columns["Sales a month"] = f"round(measure.sales FILTER (WHERE {sold}) / {self.months:.3f}, 2)"
            worth = f'"Sales a month" / {top}'
        lags = (
            f'"Rating" <= least({0.8 * top}, {self.of_shop("measure.rating"):f} - {error} / sqrt("Reviews"))'
        )
        yield from self.flag(
            "poor_rating",
            self.products(columns),
            f'"Reviews" >= {FEWEST} AND ("Rating" <= {0.7 * top} OR {lags})',
            f'({top} - "Rating") * {worth}',
            lambda r: (
                f"averages {r['Rating']:.1f} stars in {r['Reviews']:,} reviews{self.complaint('reviews', r)}"
            ),
        )
        if shown := self.column_named("product", "rating", "star"):
            yield from self.flag(
                "listed_rating",
                self.products(columns | {"Listed": f"avg({reference(shown)})"}),
                f'"Reviews" >= {FEWEST} AND "Listed" BETWEEN 1 AND {top} '
                f'AND abs("Listed" - "Rating") >= greatest({0.08 * top}, {error} / sqrt("Reviews"))',
                f'abs("Listed" - "Rating") * {worth}',
                lambda r: f"is listed at {r['Listed']:.1f} stars, but reviews average {r['Rating']:.1f}",
            )
        if dated:
            recent = Period(dated.end - timedelta(QUARTER_DAYS - 1))
            for when, period in (("lately", recent), ("before", Period(end=recent.start - timedelta(1)))):
                columns |= {
                    f"{n.title()} {when}": during(f"measure.{n}", period) for n in ("rating", "reviews")
                }
            is_old = (self.schema.today - dated.end).days > 31
            lately = f"{QUARTER_DAYS} days to {day(dated.end)}" if is_old else f"last {QUARTER_DAYS} days"
            fall = '("Rating before" - "Rating lately")'
            yield from self.flag(
                "falling_rating",
                self.products(columns),
                f'least("Reviews lately", "Reviews before") >= {FEWEST} AND {fall} >= '
                f'greatest({0.1 * top}, {error} * sqrt(1 / "Reviews lately" + 1 / "Reviews before"))',
                f"{fall} * {worth}",
                lambda r: (
                    f"averaged {r['Rating lately']:.1f} stars in the {lately}, "
                    f"down from {r['Rating before']:.1f} before"
                ),
            )

    def margins(self) -> Iterator[Finding]:
        thin = max(min(THIN_MARGIN, self.of_shop("measure.margin", self.dates, self.one_currency) / 2), 0)
        columns = {name.title(): f"measure.{name}" for name in ("margin", "profit", "sales")}

        def fact(row: Row) -> str:
            made = (
                f"lost {self.show(-row['Profit'])}"
                if row["Profit"] < 0
                else f"had a margin of only {share(row['Margin'])}"
            )
            return spaced(made, f"on sales of {self.show(row['Sales'])}", self.when)

        test = f'"Sales" > 0 AND "Profit" IS NOT NULL AND "Margin" < {thin:f}'
        stake = f'"Sales" * ({thin:f} - "Margin") / {self.months:.3f}'
        groups = {"thin_margin": {"Product": "by.product"}}
        if not self.is_about("product", "variant", "sku"):
            name = listed([condition.name for condition in self.query.conditions if condition.name])
            whole = {"Scope": literal(name)} if name else {"Category": "by.category"}
            groups |= {"overall_margin": whole} if name or self.has("category") else {}
        for kind, group in groups.items():
            yield from self.flag(
                kind, self.sql(group | columns, self.dates, self.one_currency), test, stake, fact
            )

    def overdue(self) -> Iterator[Finding]:
        """Counted to the end of the data, after which an order may well have been sent."""
        days = max(
            OVERDUE_DAYS, round(2 * self.of_shop("measure.days_to_ship")) if self.has("days_to_ship") else 0
        )
        old = Period(end=self.last(days + 2).start).sql()
        columns = {"Order": "by.order", "Placed": "by.date", "Value": "measure.sales"}
        sql = self.sql(columns, "by.is_unfulfilled", old, self.one_currency)
        result, rows = self.run(f"{sql} ORDER BY 2, 1")
        if rows and self.last(days + 2).days > days + 1:
            worth = "over " * (len(rows) < result.total_rows) + self.show(sum(row["Value"] for row in rows))
            name = spaced(counted(result.total_rows, "order"), self.about, "worth", worth)
            pronoun, verb, first = ("they", "are", "the oldest is") if rows[1:] else ("it", "is", "it is")
            said = f"{verb} over {days} days old and not marked as shipped; "
            said += f"{first} {rows[0]['Order']}, from {day(rows[0]['Placed'])}."
            recent = self.last(QUARTER_DAYS).start.isoformat()  # older ones are more likely stale records
            stake = sum(row["Value"] / (1 if row["Placed"] >= recent else 12) for row in rows)
            evidence = self.evidence(
                result, f"{name} {said}", "Overdue orders", order=[r["Order"] for r in rows]
            )
            action = KINDS["overdue_orders"][0].format(name)
            yield Finding("overdue_orders", action, f"{action}: {pronoun} {said}", round(stake, 2), evidence)

    def lapsed(self) -> Iterator[Finding]:
        """Regulars in the top tenth by spending, away for thrice their usual wait but under two years."""
        columns = {"Customer": "by.customer", "Sales": "measure.sales"}
        tests = "by.customer IS NOT NULL", self.one_currency
        big = f'(SELECT quantile_cont("Sales", 0.9) FROM ({self.sql(columns, *tests, scoped=False)}))'
        columns["Orders"] = "measure.orders"
        for title, end in (("First", "min"), ("Last", "max")):
            columns[title] = f"CAST({end}(by.order_date) FILTER (WHERE by.counts) AS DATE)"
        active = """date_diff('day', "First", "Last")"""
        away = f"""date_diff('day', "Last", DATE '{self.last(1).end}')"""
        yield from self.flag(
            "lapsed_customers",
            self.sql(columns, *tests),
            f'"Orders" >= 3 AND "Sales" >= {big} AND {away} > {QUARTER_DAYS} '
            f'AND {away} BETWEEN 3 * {active} / ("Orders" - 1) AND 730',
            f'"Sales" * 30 / ({active} + {away})',
            lambda r: (
                f"spent {self.show(r['Sales'])} in {r['Orders']:,} orders, "
                f"but has not ordered since {day(r['Last'])}"
            ),
        )
