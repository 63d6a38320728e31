"""What the analyses share: one shop, the part of it that was asked about, and the periods to compare."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any

from data.catalogue.measures import PRODUCT_GROUPS, definitions, measures
from data.money import mixed_currency
from data.names import literal, words
from data.schema import Column
from data.shop import Shop
from tools import formats
from tools.analysis.builder import Test, select
from tools.analysis.figures import NoData, refuse_outside, subjects_of
from tools.analysis.labels import with_short_names
from tools.analysis.period import QUIET_DAYS, Period
from tools.analysis.query import Condition, Query, reference
from tools.analysis.remarks import span_of
from tools.evidence import Evidence
from tools.formats import sentence, spaced
from tools.result import Result
from tools.sql.run import MAX_ROWS, run_query

Row = dict[str, Any]


class Inquiry:
    def __init__(self, shop: Shop, query: Query) -> None:
        self.shop, self.query, self.schema = shop, query, shop.schema
        self.roles, self.measures = self.schema.catalogue.roles, measures(self.schema)
        self.about, self.is_about = Query(conditions=query.conditions).scope, query.is_about
        self.when = query.period.phrase if query.period else ""

    def has(self, *names: str) -> bool:
        """Whether the shop has all these measures or roles."""
        return all(self.measures[n].available if n in self.measures else n in self.roles for n in names)

    def need(self, lack: str, *names: str) -> None:
        for name in (name for name in names if not self.has(name)):
            measure = self.measures.get(name)
            raise NoData(
                spaced(sentence(lack), measure.missing if measure else self.schema.catalogue.missing(name))
            )

    def column_named(self, role: str, *names: str) -> Column | None:
        """A number or flag with no role, in the table of `role`, whose name holds one of `names`."""
        columns = self.schema.tables[self.roles[role].table].columns if role in self.roles else ()
        spare = (c for c in columns if c not in self.roles.values() and not c.problem and c.kind != "text")
        return next((c for c in spare if any(name in " ".join(words(c.name)) for name in names)), None)

    def is_of_products(self, condition: Condition) -> bool:
        groups = [self.roles.get(role) for role in PRODUCT_GROUPS]
        if not (column := condition.column):
            return bool(condition.columns) and condition.columns[0] in groups
        people = [self.roles[role].table for role in ("customer", "customer_id") if role in self.roles]
        is_of_buyers = definitions(self.schema).is_of_orders(column.table) or column.table in people
        return column in groups or not is_of_buyers

    def sql(self, columns: Mapping[str, str], *tests: Test, order: str = "") -> str:
        """A SELECT over the part of the shop that was asked about."""
        return select(columns, *self.query.conditions, *tests, order=order)

    def run(self, sql: str, most: int = MAX_ROWS) -> tuple[Result, list[Row]]:
        result = run_query(self.shop, sql, most)
        return result, [dict(zip(result.columns, row, strict=True)) for row in result.rows]

    def of_shop(self, sql: str, *tests: str) -> float:
        """One figure of the whole shop, to measure a part of it against."""
        return self.run(select({"Figure": sql}, *tests))[1][0]["Figure"] or 0

    def stock_of(self, product: str) -> tuple[Result, float | None]:
        result, [row] = self.run(select({"Stock": "measure.stock"}, is_product(product)))
        return result, row["Stock"]

    def evidence(self, result: Result, text: str, computed: str, **named: Sequence[object]) -> Evidence:
        """`named` holds what the text names, by role, for a later "that" to mean."""
        roles = (role for role in named if role in self.roles)
        subjects = [subject for role in roles for subject in subjects_of(self.roles[role], role, named[role])]
        subjects += [s for c in self.query.conditions for s in c.subjects if s.field not in named]
        return result.evidence(with_short_names(self.shop, text), computed, subjects)

    @cached_property
    def _currency(self) -> tuple[str | None, str]:
        column = mixed_currency(self.schema, self.roles["sales"].table) if "sales" in self.roles else None
        if not column:
            return self.schema.currency, ""
        name = reference(column)
        _, rows = self.run(self.sql({"Code": name, "Orders": "measure.orders"}, order="2 DESC"))
        code = next((str(row["Code"]) for row in rows if row["Code"]), "")
        return code.upper() or None, f"{name} = {literal(code)}"

    @property
    def currency(self) -> str | None:
        return self._currency[0]

    @property
    def one_currency(self) -> str:
        """A test that keeps the commonest currency, if there are several: they cannot be added or ranked."""
        return self._currency[1]

    @property
    def currency_note(self) -> str:
        return f"Only orders in {self._currency[0]} are counted." if self.one_currency else ""

    def show(self, value: float | None, unit: str = "currency") -> str:
        return formats.figure(value, unit, self._currency[0])

    @cached_property
    def span(self) -> Period | None:
        return self.query.span or span_of(self.shop, "order_date") or span_of(self.shop, "review_date")

    @property
    def is_of_the_past(self) -> bool:
        """Today's stock and open orders say nothing of a period that ended over a month ago."""
        return bool(self.query.period and self.span and (self.span.end - self.query.period.end).days > 31)

    def is_old(self, span: Period) -> bool:
        return (self.schema.today - span.end).days > 31

    def last(self, days: int) -> Period:
        """The last days of the data, or all of it if that is shorter."""
        assert self.span
        return Period(max(self.span.end - timedelta(days - 1), self.span.start), self.span.end)

    @cached_property
    def periods(self) -> tuple[Period, Period | None, str]:
        """The period asked about, a like one to compare it with, and a note of any cut that this took."""
        span, asked = self.span, self.query.period
        if not span:
            raise NoData("The shop's data has no dates, so I can't tell one period from another.")
        # Orders pause for a few days, which does not make a month incomplete.
        last = max(span.end, min(span.end + timedelta(QUIET_DAYS), self.schema.today - timedelta(1)))
        first = span.start - timedelta(QUIET_DAYS)
        if not asked:
            for unit, end in (("month", last), ("week", span.end)):
                now = Period.around(end + timedelta(1), unit).previous()
                if now.previous().start >= (first if unit == "month" else span.start):
                    return (
                        now,
                        now.previous(),
                        f"That is the last full {unit} in the data." * self.is_old(span),
                    )
            return span, None, "That is all the data, so there is nothing to compare it with."
        refuse_outside(asked, span)
        now = (asked.is_open and asked.within(span)) or asked
        before, note = self.query.versus or now.previous(), ""
        if now.end > (last if now.days > 7 else span.end):
            note = f"{now.short_name} is incomplete: the data ends on {formats.day(span.end)}"
            now = Period(now.start, span.end)
            before = Period(before.start, min(before.end, before.start + timedelta(now.days - 1)))
        if before.start < first and (late := span.start - before.start).days * 2 < min(before.days, now.days):
            note = f"{before.short_name} is incomplete: the data starts on {formats.day(span.start)}"
            now, before = Period(now.start + late, now.end), Period(span.start, before.end)
        if before.is_open or before.start < first:
            lack = f"The data starts on {formats.day(span.start)}, too late to compare with {before.name}."
            return now, None, spaced(note and f"{note}.", lack)
        return now, before, note and f"{note}, so the same days are compared."


def during(sql: str, period: Period, date: str = "by.date") -> str:
    return f"{sql} FILTER (WHERE {period.sql(date)})"


def order_date(end: str) -> str:
    """SQL for the day of the first ("min") or last ("max") order that was a sale."""
    return f"CAST({end}(by.order_date) FILTER (WHERE by.counts) AS DATE)"


def is_product(name: str) -> str:
    return f"by.product = {literal(name)}"


def named(role: str, value: object) -> str:
    """A value for a sentence. A bare number gets its role, as in "customer 17"."""
    return f"{role} {value}" if str(value).isdigit() else str(value)
