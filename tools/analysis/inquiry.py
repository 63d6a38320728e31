"""What the analyses share: one shop, the part of it that was asked about, and the periods to compare."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from data.catalogue.measures import PRODUCT_GROUPS, definitions, measures
from data.money import mixed_currency
from data.names import literal, quote, words
from data.schema import Column
from data.shop import Shop
from tools import formats
from tools.analysis.figures import NoData, refuse_outside
from tools.analysis.labels import with_short_names
from tools.analysis.period import QUIET_DAYS, Period
from tools.analysis.query import Condition, Query, reference
from tools.analysis.replies import MAX_WORDS
from tools.evidence import MAX_SUBJECTS, Evidence, Subject
from tools.formats import spaced
from tools.result import Result
from tools.sql.run import MAX_ROWS, run_query

Row = dict[str, Any]


class Inquiry:
    def __init__(self, shop: Shop, query: Query) -> None:
        self.shop, self.query, self.schema = shop, query, shop.schema
        self.roles, self.measures = self.schema.catalogue.roles, measures(self.schema)
        self.about = Query(conditions=query.conditions).scope

    def has(self, *names: str) -> bool:
        """Each name is a measure's or a role's."""
        return all(self.measures[n].available if n in self.measures else n in self.roles for n in names)

    def need(self, lack: str, *names: str) -> None:
        for name in (name for name in names if not self.has(name)):
            remedy = (
                self.measures[name].missing if name in self.measures else self.schema.catalogue.missing(name)
            )
            raise NoData(sentence(lack) + f" {remedy}".rstrip())

    def column_named(self, role: str, *names: str) -> Column | None:
        """A column with no role, beside one that has, whose name holds one of these."""
        columns = self.schema.tables[self.roles[role].table].columns if role in self.roles else ()
        spare = (c for c in columns if c not in self.roles.values() and not c.problem and c.kind != "text")
        return next((c for c in spare if any(name in " ".join(words(c.name)) for name in names)), None)

    def is_about(self, *roles: str) -> bool:
        return any(s.field in roles for condition in self.query.conditions for s in condition.subjects)

    def is_of_products(self, condition: Condition) -> bool:
        column = condition.column
        if column is None:
            return condition.sql.startswith(tuple(f"by.{name} " for name in PRODUCT_GROUPS))
        is_group = any(column == self.roles.get(name) for name in PRODUCT_GROUPS)
        return is_group or not (
            definitions(self.schema).is_of_orders(column.table)
            or any(
                column.table == self.roles[r].table for r in ("customer", "customer_id") if r in self.roles
            )
        )

    def sql(self, columns: Mapping[str, str], *tests: str, scoped: bool = True) -> str:
        conditions = [condition.sql for condition in self.query.conditions] if scoped else []
        where = " AND ".join(f"({test})" for test in (*conditions, *tests) if test)
        items = ", ".join(f"{sql} AS {quote(title)}" for title, sql in columns.items())
        return f"SELECT {items} FROM shop{f' WHERE {where}' if where else ''}"

    def run(self, sql: str, most: int = MAX_ROWS) -> tuple[Result, list[Row]]:
        result = run_query(self.shop, sql, most)
        return result, [dict(zip(result.columns, row, strict=True)) for row in result.rows]

    def of_shop(self, sql: str, *tests: str) -> float:
        """One figure of the whole shop, to measure a part of it against."""
        return self.run(self.sql({"Figure": sql}, *tests, scoped=False))[1][0]["Figure"] or 0

    def evidence(self, result: Result, text: str, computed: str, **named: Sequence[object]) -> Evidence:
        """`things` holds what the text names, by role, for a later "that" to mean."""
        subjects = [
            Subject(
                table=column.table, column=column.name, value=str(value), field=role, among=len(set(values))
            )
            for role, values in named.items()
            for value in list(dict.fromkeys(values))[:MAX_SUBJECTS]
            if value is not None and (column := self.roles.get(role))
        ]
        subjects += [s for c in self.query.conditions for s in c.subjects if s.field not in named]
        return result.evidence(with_short_names(self.shop, text), computed, subjects)

    @cached_property
    def _currency(self) -> tuple[str | None, str]:
        column = mixed_currency(self.schema, self.roles["sales"].table) if "sales" in self.roles else None
        if not column:
            return self.schema.currency, ""
        name = reference(column)
        _, rows = self.run(f'{self.sql({"Code": name, "Orders": "measure.orders"})} ORDER BY "Orders" DESC')
        code = next((str(row["Code"]) for row in rows if row["Code"]), "")
        return code.upper() or None, f"{name} = {literal(code)}"

    @property
    def currency(self) -> str | None:
        return self._currency[0]

    @property
    def one_currency(self) -> str:
        """Amounts in several currencies cannot be ranked or added, so this keeps the commonest."""
        return self._currency[1]

    @property
    def currency_note(self) -> str:
        return f"Only orders in {self._currency[0]} are counted." if self.one_currency else ""

    def show(self, value: float | None, unit: str = "currency") -> str:
        return formats.figure(value, unit, self._currency[0])

    def span_of(self, role: str) -> Period | None:
        if role not in self.roles:
            return None
        [ends] = run_query(self.shop, f"SELECT min(by.{role}), max(by.{role}) FROM shop").rows
        return Period(*(date.fromisoformat(str(end)[:10]) for end in ends)) if ends[0] else None

    @cached_property
    def span(self) -> Period | None:
        return self.query.span or self.span_of("order_date") or self.span_of("review_date")

    @property
    def is_of_the_past(self) -> bool:
        """Today's stock and open orders say nothing of a period that ended over a month ago."""
        return bool(self.query.period and self.span and (self.span.end - self.query.period.end).days > 31)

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
                    later = f"That is the last full {unit} in the data."
                    is_old = (self.schema.today - span.end).days > 31
                    return now, now.previous(), later * is_old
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


def counted(number: float, noun: str) -> str:
    return f"{formats.figure(number)} {noun if number == 1 else formats.plural(noun)}"


def named(role: str, value: object) -> str:
    """A bare number says what it is."""
    return f"{role} {value}" if str(value).isdigit() else str(value)


def share(fraction: float) -> str:
    return formats.percent(round(fraction, 3))


def sentence(*parts: str) -> str:
    text = formats.capitalised(spaced(*parts))
    return text if text.rstrip("”").endswith((".", "!", "?", "…")) else f"{text}."


def bulleted(opening: str, lines: Sequence[str], total: int, closing: str = "", room: int = MAX_WORDS) -> str:
    """As many lines as fit, and how many do not. A last line is given, not counted."""
    shown = formats.fitting([f"- {line}" for line in lines], room - formats.count_words(opening, closing) - 4)
    shown += [f"- {lines[-1]}"] if len(shown) + 1 == len(lines) == total else []
    more = f"{total - len(shown):,} more not shown." if total > len(shown) else ""
    return "\n".join(filter(None, [opening, *shown, spaced(more, closing)]))
