"""Why a figure changed: what really happened, and where the change lies. It claims no cause."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby
from math import log

from data.names import literal, quote
from tools.analysis.builder import any_of, by_period, select
from tools.analysis.figures import NoData, measure_figure
from tools.analysis.inquiry import Inquiry, Row, during, is_product, named
from tools.analysis.labels import spelled_out
from tools.analysis.period import Period
from tools.analysis.query import Figure
from tools.analysis.remarks import left_out
from tools.analysis.totals import against, stated
from tools.evidence import Evidence
from tools.formats import capitalised, counted, listed, lowered, sentence, spaced
from tools.result import Result
from tools.sql.errors import QueryError

MOVERS = 3
NOTABLE = 0.1  # the least share worth naming, of the largest mover, or of the whole change
STANDS_OUT = 0.25  # how much more of the change a place or a customer holds than of the figure
REGULARS = 0.3  # where fewer customers buy in both periods, coming and going is no news
STEADY = 0.75  # the share of earlier periods in which a regular customer ordered
SLIGHT = 0.05  # a smaller change is not put down to a place or a customer
BY_CHANCE = 0.001  # a pause in orders is reported only if chance would give it less often than this
LULL_DAYS, LULL_PACE = 5, 0.4  # a lull lasts at least so long, at no more than this part of the usual pace
MATTERS = 0.25  # volume, price or mix is mentioned if it is this share of the largest of them
BROAD = 2 / 3  # a change is across the board if this share of the products moved with it
_OF_SALES = ("sales", "net_sales", "gross_sales", "units", "orders", "profit")
# What each average is taken over, which weighs a group's part in it.
_WEIGHTS = {
    "margin": "sales",
    "rating": "reviews",
    "return_rate": "units",
    **dict.fromkeys(("refund_rate", "cancel_rate", "days_to_ship", "days_to_deliver"), "orders"),
    **dict.fromkeys(("average_order_value", "units_per_order"), "orders"),
}
_ASSUMED = {
    "fall": "down|drop(s|ped|ping)?|fall(s|en|ing)?|fell|dip(s|ped)?|(declin|decreas|plung)(ed?|ing)"
    "|less|fewer|(low|slow|weak|poor|quiet)(er)?|(slump|tank|crash|plummet)(ed)?|worse|bad(ly)?|dead|awful",
    "rise": "up(?! with)|ris(e|es|en|ing)|rose|(jump|boom|soar)(ed)?|spiked?|increas(ed?|ing)"
    "|gr[eo]w(n|ing)?|(high|strong)(er)?|better|bus(y|ier)|so (good|well|great)",
}
_MORE_IS_BETTER = (*_OF_SALES, "margin", "rating", "average_order_value", "customers", "new_customers")
_DRIVERS = {
    "profit": ("sales", "margin", "discounts"),
    "margin": ("sales", "cogs", "discounts"),
    "rating": ("reviews",),
    "net_sales": ("sales", "refunds"),
    "average_order_value": ("units_per_order", "orders"),
    "units": ("orders", "units_per_order"),
    "return_rate": ("returns", "units"),
    "refund_rate": ("refunded_orders", "orders"),
    "cancel_rate": ("cancelled_orders", "orders"),
    **dict.fromkeys(("orders", "customers", "repeat_rate"), ("new_customers", "repeat_customers")),
}


class Comparison:
    """One figure in the inquiry's two periods."""

    def __init__(self, inquiry: Inquiry, figure: Figure) -> None:
        self.inquiry, self.figure, self.date = inquiry, figure.priced_in(inquiry.currency), inquiry.query.date
        self.now, self.before, self.note = inquiry.periods
        self.periods, self.show = [period for period in (self.now, self.before) if period], self.figure.show
        self.dates = any_of(period.sql(self.date) for period in self.periods)
        self.tests = self.dates, inquiry.one_currency * (figure.unit == "currency")
        names = " against ".join(period.name for period in self.periods)
        self.title = spaced(capitalised(figure.label), inquiry.about, names)
        self.result, _ = inquiry.run(inquiry.sql(self.columns(figure), *self.tests))
        self.values: list = self.result.rows[0]

    def columns(self, figure: Figure) -> dict[str, str]:
        query = replace(self.inquiry.query, span=self.inquiry.span)
        return {capitalised(title): sql for title, sql in by_period(query, figure, self.periods)}

    @property
    def change(self) -> float:
        return 0 if not self.before or None in self.values else self.values[0] - self.values[1]

    @property
    def way(self) -> str:
        return "rise" if self.change > 0 else "fall"

    @property
    def weak_and_strong(self) -> tuple[Period, Period]:
        assert self.before
        return (self.now, self.before) if self.change < 0 else (self.before, self.now)

    @property
    def movement(self) -> str:
        assert self.before
        return against(self.figure, self.values[0], self.values[1], self.before.phrase)

    def headline(self) -> Evidence:
        inquiry, now = self.inquiry, self.values[0]
        if now is None:
            what = spaced(self.figure.label, inquiry.about, self.now.phrase)
            raise NoData(f"The data has nothing to work out the {what} from.")
        text = stated(replace(inquiry.query, period=self.now, date_label=""), self.figure, now)
        if self.before:
            lack = f"with nothing to compare it with {self.before.phrase}"
            text += f", {lack if self.values[1] is None else self.movement}"
        notes = [left_out(inquiry.schema, self.figure.measure == "sales"), *inquiry.schema.catalogue.notes]
        notes *= self.figure.measure in _OF_SALES
        currency = inquiry.currency_note if self.tests[1] else ""
        text = spaced(sentence(text), self.note, currency, *notes, *self.result.warnings)
        return inquiry.evidence(self.result, text, self.title)

    def split(self, role: str) -> tuple[Result, list[Row]]:
        """Each group's figures and its part in the change, those that moved with the total first."""
        columns = {capitalised(role): f"by.{role}", **self.columns(self.figure)}
        now, before = list(columns.values())[1:]
        part = f"coalesce({now}, 0) - coalesce({before}, 0)"
        if weight := _WEIGHTS.get(self.figure.measure):
            weights = (during(f"measure.{weight}", period, self.date) for period in self.periods)
            part = " - ".join(
                f"coalesce((({value}) - ({self.values[1]})) * {w} / nullif(sum({w}) OVER (), 0), 0)"
                for value, w in zip((now, before), weights, strict=True)
            )
        rows = self.inquiry.sql(columns | {"Part of the change": part}, *self.tests)
        tests = f"{quote(capitalised(role))} IS NOT NULL", '"Part of the change" <> 0'
        order = f"4 {'DESC' if self.change >= 0 else 'ASC'}, 1"
        result, _ = self.inquiry.run(select("*", *tests, source=rows, order=order))
        keys = "said", "name", "now", "before", "part"
        names = spelled_out(self.inquiry.shop, self.inquiry.roles.get(role), (row[0] for row in result.rows))
        said = [(names.get(row[0]) or named(role, row[0]), *row) for row in result.rows]
        return result, [dict(zip(keys, row, strict=True)) for row in said]

    def evidence(self, result: Result, text: str, role: str, rows: list[Row]) -> Evidence:
        """Evidence for a sentence that names these rows of a split."""
        names = {role: [row["name"] for row in rows]}
        return self.inquiry.evidence(result, sentence(text), f"{self.title}, by {role}", **names)

    def moved(self, row: Row) -> str:
        if self.figure.measure in _WEIGHTS:
            return f"{row['said']} ({self.show(row['now'] or 0)} against {self.show(row['before'] or 0)})"
        end = "" if row["now"] and row["before"] else ", from nothing" if row["now"] else ", to nothing"
        return f"{row['said']} ({'up' if row['part'] > 0 else 'down'} {self.show(abs(row['part']))}{end})"


def premise(inquiry: Inquiry, question: str) -> tuple[Comparison, list[Evidence]]:
    """The comparison to explain, and its opening. An assumed fall may hold only against the year before."""
    figure = inquiry.query.figures[0]
    if figure.over or (figure.measure and not inquiry.measures[figure.measure].dated):
        raise NoData(f"The shop's files keep no history of {figure.label}, so I can't tell how it changed.")
    pair = Comparison(inquiry, figure)
    headline = pair.headline()
    way = _assumed(inquiry, question) if figure.measure in _MORE_IS_BETTER else ""
    is_false = bool(way and pair.change) and pair.way != way
    query = replace(inquiry.query, span=inquiry.span).a_year_apart(inquiry.query.period or pair.now)
    is_wanted = is_false or inquiry.query.versus
    other = Comparison(Inquiry(inquiry.shop, query), figure) if query and is_wanted else None
    if other and other.change and is_false and other.way == way:
        opening = other.headline()
        opening.text = f"The {way} is against a year before: {lowered(opening.text)}"
        headline.text = f"There was no {way} against the period just before: that is {pair.movement}."
        return other, [opening, headline]
    if is_false:
        headline.text = f"There was no {way}: {lowered(headline.text)}"
    if not (other and other.change):
        return pair, [headline]
    aside = inquiry.evidence(other.result, f"Against a year before, that is {other.movement}.", other.title)
    return pair, [headline, aside]


def _assumed(inquiry: Inquiry, question: str) -> str:
    """Whether the question assumes a "rise" or a "fall". A name, such as Drop Earrings, does not."""
    names = {word for condition in inquiry.query.conditions for word in condition.name.lower().split()}
    said = " ".join(word for word in re.findall(r"\w+", question.lower()) if word not in names)
    ways = [way for way, words in _ASSUMED.items() if re.search(rf"\b({words})\b", said)]
    return ways[0] if len(ways) == 1 else ""


def explain(pair: Comparison) -> Iterator[Evidence]:
    """The parts of a change, the most telling first."""
    inquiry, figure = pair.inquiry, pair.figure
    if not pair.before or None in pair.values:
        return
    measure = inquiry.measures.get(figure.measure) if figure.formula == "{0}" else None
    splits = measure.additive or measure.unit == "" or measure.name in _WEIGHTS if measure else False
    splits = splits or (figure.formula == "{0}" and figure.aggregates[0].startswith(("sum(", "count(")))
    steps = [_products, _price_and_volume, _drivers] if splits else [_drivers]
    if splits and figure.measure not in _WEIGHTS and abs(pair.change) > SLIGHT * abs(pair.values[1]):
        steps = [_lull, *steps, _customers, _places]
    for step in steps:
        with suppress(QueryError):  # not every figure can be split every way: a review has no country
            yield from step(pair)


def _lull(pair: Comparison) -> Iterator[Evidence]:
    """Finds a run of days with few or no orders across the shop, as when the site was down."""
    inquiry, (weak, strong) = pair.inquiry, pair.weak_and_strong
    is_of_orders = pair.figure.measure in _OF_SALES and not pair.figure.per and inquiry.has("orders")
    if not is_of_orders or inquiry.is_about("product", "variant", "sku", "customer", "email"):
        return
    columns = {"Day": f"CAST({pair.date} AS DATE)", "Orders": "measure.orders"}
    label = capitalised(pair.figure.label)
    result, rows = inquiry.run(inquiry.sql(columns | {label: pair.figure.sql()}, *pair.tests, order="1"))
    by_day = {date.fromisoformat(str(row["Day"])[:10]): row for row in rows}

    def daily(period: Period, column: str = "Orders") -> list[float]:
        days = (period.start + timedelta(n) for n in range(period.days))
        return [by_day.get(day, {}).get(column) or 0 for day in days]

    counts, usual = daily(weak), sum(daily(strong)) / strong.days
    first, last = _quietest(counts, (usual + sum(counts) / weak.days) / 2)
    lull = Period(weak.start + timedelta(first), weak.start + timedelta(last))
    orders, is_in_data = sum(daily(lull)), inquiry.span and lull.within(inquiry.span) == lull
    if not (LULL_DAYS <= lull.days <= weak.days - 3 and is_in_data):
        return
    # A lull must be quiet beside the rest of its own period too, or a slow season would pass for one.
    expected = min(usual, (sum(counts) - orders) / (weak.days - lull.days)) * lull.days
    if not expected or orders > LULL_PACE * expected:
        return
    surprise = (
        expected - orders + (orders and orders * log(orders / expected))
    )  # a Poisson log-likelihood ratio
    lost = sum(daily(strong, label)) / strong.days * lull.days - sum(daily(lull, label))
    if surprise < -log(BY_CHANCE) or (part := lost / abs(pair.change)) < 2 * NOTABLE:
        return
    few = f"{'was' if orders == 1 else 'were'} " + (
        f"only {counted(orders, 'order')}" if orders else "no orders"
    )
    size = "all" if part >= 0.95 else f"about {round(part * 20) * 5}%"
    text = spaced(
        sentence("There", few, inquiry.about, f"in the {lull.days} days {lull.phrase}"),
        f"At the pace of {strong.name}, that is about {pair.show(round(lost))}",
        f"{pair.figure.label} missed:" if pair.figure.counts else "missed:",
        f"{size} of the {'fall' if pair.change < 0 else 'difference'}.",
    )
    yield inquiry.evidence(result, text, f"{pair.title}, by day")


def _quietest(counts: list[float], pace: float) -> tuple[int, int]:
    """The first and last index of the run of days that is likeliest to have a fifth of the usual pace."""
    best, run, total, start = 0.0, (0, 0), 0.0, 0
    for place, count in enumerate(counts):
        if total <= 0:
            total, start = 0, place
        total += 0.8 * pace + count * log(0.2)
        if total > best:
            best, run = total, (start, place)
    return run


def _products(pair: Comparison) -> Iterator[Evidence]:
    inquiry = pair.inquiry
    if pair.figure.measure in ("average_order_value", "units_per_order") or not inquiry.has("product"):
        return
    role, (result, rows) = "product", pair.split("product")
    whole = rows[0]["name"] if rows else None
    is_one = len(rows) == 1 and inquiry.is_about("product")
    if is_one and inquiry.has("variant"):
        role, (result, rows) = "variant", pair.split("variant")
    if not is_one and (broad := _across_the_board(pair, rows)):
        yield pair.evidence(result, broad, "product", rows[:1])
        yield from _pause(pair, str(whole))
        return
    is_diffuse = rows and abs(rows[0]["part"]) < NOTABLE * abs(pair.change)
    if is_diffuse and inquiry.has("category") and len((by_category := pair.split("category"))[1]) > 1:
        role, (result, rows) = "category", by_category
    if len(rows) > 1 or (rows and not is_one):
        largest = max(abs(row["part"]) for row in rows)
        way = "rise" if rows[0]["part"] > 0 else "fall"
        sign = 1 if way == "rise" else -1
        along = [row for row in rows[:MOVERS] if sign * row["part"] >= NOTABLE * largest]
        opposed = [row for row in rows[-1:] if -sign * row["part"] >= largest / 3]
        lead = f"The largest {way}s were in" if along[1:] else f"The largest {way} was in"
        lead = f"The {way} came most from" if pair.figure.measure in _WEIGHTS else lead
        other = f"; {pair.moved(opposed[0])} went the other way" if opposed else ""
        yield pair.evidence(result, f"{lead} {listed([*map(pair.moved, along)])}{other}", role, along)
    if whole is not None and pair.figure.measure in _OF_SALES:
        yield from _pause(pair, str(whole))


def _across_the_board(pair: Comparison, rows: list[Row]) -> str:
    """Says so if most products moved alike. Big sellers always move most, which is then no news."""
    along = [row for row in rows if row["part"] * pair.change > 0]
    is_clear = pair.figure.measure in _OF_SALES and 0 < 2 * NOTABLE * pair.values[1] < abs(pair.change)
    if not is_clear or len(rows) < 5 or len(along) < BROAD * len(rows):
        return ""
    if any(r["part"] / pair.change - (r["before"] or 0) / pair.values[1] >= STANDS_OUT for r in along):
        return ""
    went = "up" if pair.change > 0 else "down"
    count = f"{len(along):,} of {len(rows):,}" if len(along) < len(rows) else f"all {len(rows):,}"
    return (
        f"The {pair.way} was across the board: {count} products went {went}, led by {pair.moved(along[0])}."
    )


def _pause(pair: Comparison, product: str) -> Iterator[Evidence]:
    """The files hold only today's stock, so a past stock-out shows as a pause in a steady seller."""
    inquiry, span = pair.inquiry, pair.inquiry.span
    assert span
    weak, strong = pair.weak_and_strong
    own = f"measure.orders FILTER (WHERE {is_product(product)})"
    sql = select({"Day": "by.date", "Orders": own, "All": "measure.orders"}, "by.date IS NOT NULL")
    result, rows = inquiry.run(select("*", '"All" > 0', source=sql, order="1"))
    days = {date.fromisoformat(row["Day"][:10]): row["Orders"] > 0 for row in rows}  # when the shop was open
    usual = [sold for day, sold in days.items() if strong.start <= day <= strong.end]
    runs = ([*run] for sold, run in groupby(days, days.get) if not sold)
    missed, gap = max(
        ((sum(weak.start <= day <= weak.end for day in run), run) for run in runs), default=(0, [])
    )
    is_pause = missed >= 7 and (1 - sum(usual) / (len(usual) + 1)) ** missed < BY_CHANCE
    is_pause = is_pause and gap[0] > min(days)  # not a launch
    said = [f"had no orders {Period(gap[0], gap[-1]).phrase}"] if is_pause else []
    hint = "That would fit a stock-out, but the files keep no stock history."
    if inquiry.has("stock") and pair.change < 0 and (is_pause or (span.end - weak.end).days < 31):
        held, stock = inquiry.stock_of(product)
        if stock is not None and stock <= 0:
            said, hint, result = [*said, "is out of stock now"], "", result if is_pause else held
    if said:
        text = spaced(f"{product} {listed(said)}.", hint)
        yield inquiry.evidence(result, text, f"Orders and stock of {product}", product=[product])


def _price_and_volume(pair: Comparison) -> Iterator[Evidence]:
    """Splits a change in sales: volume at the old average price, price by product, and mix as the rest."""
    inquiry = pair.inquiry
    is_sales = pair.figure.measure == "sales" and not pair.figure.per
    if not (is_sales and inquiry.has("units", "product") and all(pair.values)):
        return
    columns = {role: f"by.{role}" for role in ("product", "sku") if inquiry.has(role)}
    for when, period in zip(("now", "before"), pair.periods, strict=True):
        columns |= {f"{n}_{when}": during(f"measure.{n}", period, pair.date) for n in ("sales", "units")}
    volume = "(sum(units_now) - sum(units_before)) * sum(sales_before) / nullif(sum(units_before), 0)"
    mix = f"sum(sales_now) - sum(sales_before) - {volume}"
    price = "coalesce(sum(sales_now - units_now * sales_before / nullif(units_before, 0)), 0)"
    effects = {"Volume": volume, "Price": price, "Mix": f"{mix} - {price}"}
    items = {"Units": "sum(units_now)", "Units before": "sum(units_before)"}
    items |= {title: f"round({sql}, 2)" for title, sql in effects.items()}
    result, [row] = inquiry.run(select(items, source=inquiry.sql(columns, *pair.tests)))
    if row["Volume"] is None:
        return
    units = f"{inquiry.show(row['Units'], '')} against {inquiry.show(row['Units before'], '')}"
    names = {
        "Volume": (f"we sold fewer items ({units})", f"we sold more items ({units})"),
        "Price": ("prices were lower after discounts", "prices were higher after discounts"),
        "Mix": ("people chose cheaper items", "people chose dearer items"),
    }
    main, *rest = sorted(names, key=lambda key: -abs(row[key]))
    if abs(row[main]) >= 0.01:
        text = "mainly, " * (row[main] * pair.change > 0) + names[main][row[main] > 0]
        for key in (key for key in rest if abs(row[key]) >= MATTERS * abs(row[main])):
            link = "and" if row[key] * row[main] > 0 else "but"
            effect = f"{'added' if row[key] > 0 else 'cost'} {inquiry.show(abs(row[key]))}"
            text += f", {link} {names[key][row[key] > 0]}, which {effect}"
        yield inquiry.evidence(result, sentence(text), f"{pair.title}, split into volume, price and mix")


def _drivers(pair: Comparison) -> Iterator[Evidence]:
    inquiry = pair.inquiry
    names = [name for name in _DRIVERS.get(pair.figure.measure, ()) if inquiry.has(name)]
    figures = [measure_figure(inquiry.schema, name) for name in names]
    if pair.figure.measure == "average_order_value" and inquiry.has("units"):
        parts = ("measure.sales", "measure.units")
        figures.insert(0, Figure(parts, "the average price of a unit", "currency", "{0} / nullif({1}, 0)"))
    if figures:
        columns = {title: sql for figure in figures for title, sql in pair.columns(figure).items()}
        result, _ = inquiry.run(inquiry.sql(columns, pair.dates, inquiry.one_currency))
        cells: list = result.rows[0]
        said = []
        for figure, *values in zip(figures, cells[::2], cells[1::2], strict=True):
            now, before = (inquiry.show(value or 0, figure.unit) for value in values)
            moved = f"stayed at {now}" if now == before else f"went from {before} to {now}"
            said.append(f"{figure.label} {moved}")
        yield inquiry.evidence(result, sentence(listed(said)), f"What {pair.figure.label} is made of")


def _customers(pair: Comparison) -> Iterator[Evidence]:
    """Someone always spends most, so a customer is named only for a real part of both figure and change."""
    if not pair.inquiry.has("customer"):
        return
    (result, rows), size, about = pair.split("customer"), max(map(abs, pair.values)), pair.inquiry.about
    are_regulars = sum(bool(row["now"] and row["before"]) for row in rows) >= REGULARS * len(rows)
    least = max(2 * NOTABLE * abs(pair.change), (0.03 if are_regulars else 2 * NOTABLE) * size, 2)
    big = [row for row in rows[:2] if row["part"] * pair.change > 0 and abs(row["part"]) >= least]
    big = [row for row in big if row["now"] or _was_expected(pair, row["name"])]
    if big and len(rows) > 1:
        text = f"Among customers, {listed([*map(pair.moved, big)])} moved most"
        if pair.figure.measure in _OF_SALES and not any(row["now"] for row in big):
            lost = listed([f"{row['said']} ({pair.show(row['before'])} before)" for row in big])
            text = spaced(lost, "had no orders" if about else "bought nothing", about, pair.now.phrase)
        yield pair.evidence(result, text, "customer", big)


def _was_expected(pair: Comparison, customer: object) -> bool:
    """Whether a customer ordered steadily in the six periods before. If not, a gap is no news."""
    inquiry, period, columns = pair.inquiry, pair.now, {}
    for _ in range(6):
        period = period.previous()
        if inquiry.span and period.within(inquiry.span):
            columns[period.name] = during("measure.orders", period)
    if not columns:
        return False
    [row] = inquiry.run(select(columns, f"by.customer = {literal(customer)}"))[1]
    return sum(map(bool, row.values())) >= STEADY * len(row)


def _places(pair: Comparison) -> Iterator[Evidence]:
    """The largest place always moves most, so one is named only where it moved out of proportion."""
    roles = pair.inquiry.roles
    places = [role for role in ("country", "region", "city") if role in roles and roles[role].distinct != 1]
    for role in [*places[:1], *["channel"] * ("channel" in roles)] if pair.values[1] else []:
        result, rows = pair.split(role)
        if rows[1:]:
            part, size = rows[0]["part"] / pair.change, (rows[0]["before"] or 0) / pair.values[1]
            if part - size >= STANDS_OUT and size < 0.5:
                way, by = "up" if pair.change > 0 else "down", pair.show(abs(rows[0]["part"]))
                yield pair.evidence(result, f"{rows[0]['said']} stands out, {way} {by}", role, rows[:1])
