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
from tools.analysis.builder import all_of, any_of, select
from tools.analysis.figures import NoData
from tools.analysis.inquiry import Inquiry, Row, during, is_product, named, order_date
from tools.analysis.labels import with_short_names
from tools.analysis.period import Period
from tools.analysis.query import Query, reference
from tools.analysis.remarks import span_of
from tools.analysis.restock import LOW, OUT, QUARTER_DAYS, has_pace, item_name, stock_sql, stock_words
from tools.analysis.themes import best_rating, quoted, read, sources
from tools.evidence import Evidence
from tools.formats import capitalised, counted, day, first_of, listed, sentence, share, spaced
from tools.sql.errors import QueryError

if TYPE_CHECKING:
    from models.embeddings import Embedder

SURE = 2.5  # standard errors
STARS_SPREAD = 0.2  # the usual standard deviation of ratings, as a part of their scale
FEWEST = 5  # reviews, returns or refunds, before they are a pattern
CLEAR_FALL, THIN_MARGIN, HIGH_RATE = 0.2, 0.1, 0.3
OVERDUE_DAYS = 7
WHOLE_SHOP = Query()
_ALSO_THIN = "Also making little or a loss"
# For each kind of finding: its topic, what to do about it, and the words before the others of its kind.
KINDS = {
    "falling_sales": ("falling sales", "Check the price, listing and availability of {}", "Also down"),
    "out_of_stock": ("items out of stock", "Restock {}", "Also out of stock"),
    "low_stock": ("low stock", "Restock {}", "Also running low"),
    "dead_stock": ("dead stock", "Promote {}, and order no more", "Also overstocked"),
    "returns": ("a high return rate", "Look into the returns of {}", "Also often returned"),
    "refunds": ("a high refund rate", "Look into the refunds of {}", "Also often refunded"),
    "poor_rating": ("poor ratings", "Address the complaints about {}", "Also poorly rated"),
    "falling_rating": ("falling ratings", "Find out what changed with {}", "Also rated lower"),
    "listed_rating": ("a wrongly listed rating", "Correct the rating shown for {}", "Also listed wrongly"),
    "thin_margin": ("thin margins", "Review the price and discounts of {}", _ALSO_THIN),
    "overall_margin": ("a category with a thin margin", "Review prices and discounts across {}", _ALSO_THIN),
    "overdue_orders": ("overdue orders", "Ship or cancel {}", ""),
    "lapsed_customers": (
        "lapsed customers",
        "Get in touch with {}",
        "Other big customers who have gone quiet",
    ),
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


@dataclass(frozen=True)
class Finding:
    kind: str
    action: str
    advice: str  # the action, with the fact that calls for it
    stake: float
    evidence: Evidence

    @property
    def text(self) -> str:
        return self.evidence.text

    @property
    def topic(self) -> str:
        return KINDS[self.kind][0]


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
        if span and not query.period and self.window != span:
            self.when = f"in the year to {day(span.end)}" if self.is_old(span) else "in the last 12 months"

    def possible(self) -> Iterator[Callable[[], Iterator[Finding]]]:
        of_products = self.has("product") and all(map(self.is_of_products, self.query.conditions))
        is_dated = self.has("sales", "orders", "order_date") and bool(self.span)
        is_now, of_some_products = not self.is_of_the_past, of_products and self.query.conditions
        checks = {
            self.falling_sales: is_dated and self.has("product") and not self.is_about("customer", "email"),
            self.stock: is_now and of_products and self.has("stock"),
            self.dead_stock: is_now and of_products and is_dated and self.has("stock_value", "units"),
            self.returns: self.has("product", "sales"),
            self.ratings: is_now and of_products and self.has("rating"),
            self.margins: self.has("product", "margin", "profit"),
            self.overdue: is_now and is_dated and self.has("unfulfilled_orders", "order"),
            self.lapsed: is_now and is_dated and self.has("customer") and not of_some_products,
        }
        return (check for check, is_possible in checks.items() if is_possible)

    def flag(
        self, kind: str, rows: str, test: str, stake: str, fact: Callable[[Row], str], texts: str = ""
    ) -> Iterator[Finding]:
        """The rows that pass a test, as one finding. The costliest gets `fact`, and what `texts` say."""
        staked = f'*, round(coalesce({stake}, 0), 2) AS "At stake"'
        result, found = self.run(select(staked, test, source=rows, order='"At stake" DESC, 1'))
        key, role = result.columns[0], result.columns[0].lower()
        if not (found := [row for row in found if row[key] is not None]):
            return
        name, *others = (item_name(row) if role == "product" else named(role, row[key]) for row in found)
        _, pattern, also = KINDS[kind]
        also = f" {also}: {listed(first_of(others, 1) if others[2:] else others)}." * bool(others)
        cause, complaint = self.complaint(texts, found[0]) if texts else ("", "")
        remedies = (remedy for words, remedy in _REMEDIES.items() if re.search(rf"\b({words})\b", cause))
        pattern = next(remedies, "Chase the delivery of {}" if found[0].get("On order") else pattern)
        asked = [subject.value for condition in self.query.conditions for subject in condition.subjects]
        if asked == [name, *others[:2]] and role == "product":  # it is not named again in each action
            pattern = re.sub(r",? (of|about|with|for) {}$", "", pattern)
        action, said = pattern.format(name), fact(found[0]) + complaint
        text, title = sentence(name, said) + also, spaced(capitalised(kind.replace("_", " ")), self.about)
        evidence = self.evidence(result, text, title, **{role: [row[key] for row in found[:2]]})
        advice = sentence(f"{action}:", "this customer" if role == "customer" else "it", said) + also
        action, advice = (with_short_names(self.shop, each) for each in (action, advice))
        yield Finding(kind, action, advice, round(sum(row["At stake"] for row in found), 2), evidence)

    def products(self, columns: dict[str, str], *tests: str) -> str:
        return self.sql({"Product": "by.product"} | columns, *tests)

    def complaint(self, texts: str, row: Row) -> tuple[str, str]:
        """The commonest complaint in a product's "returns" or "reviews": its topic, and a clause on it."""
        source = sources(self).get(texts)
        inquiry = Inquiry(self.shop, Query(period=self.window if texts == "returns" else None))
        if source and self.embedder:
            with suppress(ModelError, NoData):  # the finding stands without it
                reading = read(inquiry, self.embedder, source, is_product(row["Product"]), 800)
                if theme := next((t for t in reading.themes if not t.is_praise and t.count > 1), None):
                    count = f"{'about ' * (not reading.is_exact)}{theme.count:,}"
                    topic = "" if theme.is_own_words else theme.label.lower()  # else the quotation names it
                    if source.reason:
                        return topic, f"; the commonest reason is “{topic}” ({count})"
                    said = f"mention {topic}" if topic else "say much the same"
                    return topic, f"; {count} {said}" + f": {quoted(theme)}" * bool(theme.quote)
        return "", ""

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
            self.products(columns, any_of([now.sql(), before.sql()]), self.one_currency),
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
            if (stock := self.stock_of(row["Product"])[1]) is not None:
                return ", and is sold out" * (stock <= 0)
            return ", and has no stock listed, so it may be sold out" * (not row["Sales"])
        return ""

    def stock(self) -> Iterator[Finding]:
        rows = stock_sql(self)
        sales = '"Sales a month"' if has_pace(self) and self.has("sales") else "NULL"

        def out(row: Row) -> str:
            worth = row["At stake"] and f"usually sells about {self.show(row['At stake'])} a month but "
            return f"{worth or ''}is {stock_words(self, row)}"

        yield from self.flag("out_of_stock", rows, f"{OUT} AND coalesce({sales}, 1) > 0", sales, out)
        unmet = f'{sales} * greatest(1 - "Days left" / 30, 0.25)'  # of next month's demand
        yield from self.flag("low_stock", rows, LOW, unmet, lambda row: f"has {stock_words(self, row)}")

    def dead_stock(self) -> Iterator[Finding]:
        """Products with over two years' supply."""
        quarter, basis = self.last(QUARTER_DAYS), self.measures["stock_value"].label.partition("value ")[2]
        sold = during("measure.units", quarter)
        yield from self.flag(
            "dead_stock",
            self.products({"Stock": "measure.stock", "Value": "measure.stock_value", "Sold": sold}),
            f'"Value" > 0 AND "Stock" > 8 * "Sold" AND {quarter.days == QUARTER_DAYS}',
            '"Value" / 12',
            lambda r: (
                f"has {self.show(r['Stock'], '')} in stock ({self.show(r['Value'])} {basis}) "
                f"but sold {self.show(r['Sold'], '') if r['Sold'] else 'none'} in {QUARTER_DAYS} days"
            ),
        )

    def returns(self) -> Iterator[Finding]:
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
                + f", against {share(usual)} across the shop"
            ),
            texts="returns",
        )

    def ratings(self) -> Iterator[Finding]:
        top, dated = best_rating(self), span_of(self.shop, "review_date")
        error = f"{SURE * STARS_SPREAD * top:g}"
        columns = {"Rating": "measure.rating", "Reviews": "measure.reviews"}
        worth = f"1 / {top}"
        if self.has("sales"):
            sold = all_of([self.dates, self.one_currency]) or "true"
            columns["Sales a month"] = f"round(measure.sales FILTER (WHERE {sold}) / {self.months:.3f}, 2)"
            worth = f'"Sales a month" / {top}'
        usual = self.of_shop("measure.rating")
        lags = f'"Rating" <= least({0.8 * top}, {usual:f} - {error} / sqrt("Reviews"))'
        yield from self.flag(
            "poor_rating",
            self.products(columns),
            f'"Reviews" >= {FEWEST} AND ("Rating" <= {0.7 * top} OR {lags})',
            f'({top} - "Rating") * {worth}',
            lambda r: f"averages {r['Rating']:.1f} stars in {r['Reviews']:,} reviews",
            texts="reviews",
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
            is_old = self.is_old(dated)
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
            made = f"had a margin of only {share(row['Margin'])}"
            made = f"lost {self.show(-row['Profit'])}" if row["Profit"] < 0 else made
            return spaced(made, f"on sales of {self.show(row['Sales'])}", self.when)

        test = f'"Sales" > 0 AND "Profit" IS NOT NULL AND "Margin" < {thin:f}'
        stake = f'"Sales" * ({thin:f} - "Margin") / {self.months:.3f}'
        groups = {"thin_margin": {"Product": "by.product"}}
        if not self.is_about("product", "variant", "sku"):
            name = listed([condition.name for condition in self.query.conditions if condition.name])
            whole = {"Scope": literal(name)} if name else {"Category": "by.category"}
            groups |= {"overall_margin": whole} if name or self.has("category") else {}
        for kind, group in groups.items():
            rows = self.sql(group | columns, self.dates, self.one_currency)
            yield from self.flag(kind, rows, test, stake, fact)

    def overdue(self) -> Iterator[Finding]:
        """Unshipped orders, aged up to the end of the data, since they may have been sent after that."""
        usual = self.of_shop("measure.days_to_ship") if self.has("days_to_ship") else 0
        days = max(OVERDUE_DAYS, round(2 * usual))
        old = Period(end=self.last(days + 2).start).sql()
        columns = {"Order": "by.order", "Placed": "by.date", "Value": "measure.sales"}
        result, rows = self.run(self.sql(columns, "by.is_unfulfilled", old, self.one_currency, order="2, 1"))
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
            action = KINDS["overdue_orders"][1].format(name)
            yield Finding("overdue_orders", action, f"{action}: {pronoun} {said}", round(stake, 2), evidence)

    def lapsed(self) -> Iterator[Finding]:
        """Regulars in the top tenth by spending, away for thrice their usual wait but under two years."""
        columns = {"Customer": "by.customer", "Sales": "measure.sales"}
        tests = "by.customer IS NOT NULL", self.one_currency
        big = select('quantile_cont("Sales", 0.9)', source=select(columns, *tests))
        columns |= {"Orders": "measure.orders", "First": order_date("min"), "Last": order_date("max")}
        active = """date_diff('day', "First", "Last")"""
        away = f"""date_diff('day', "Last", DATE '{self.last(1).end}')"""
        yield from self.flag(
            "lapsed_customers",
            self.sql(columns, *tests),
            f'"Orders" >= 3 AND "Sales" >= ({big}) AND {away} > {QUARTER_DAYS} '
            f'AND {away} BETWEEN 3 * {active} / ("Orders" - 1) AND 730',
            f'"Sales" * 30 / ({active} + {away})',
            lambda r: (
                f"spent {self.show(r['Sales'])} in {r['Orders']:,} orders, "
                f"but has not ordered since {day(r['Last'])}"
            ),
        )
