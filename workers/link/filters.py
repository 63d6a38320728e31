"""Links filters: to conditions on rows, and on the totals of orders, customers and products."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from data.names import literal, quote
from tools.analysis.builder import Test, among, select
from tools.analysis.query import Condition, Field, Figure, reference
from tools.formats import PERCENT, figure, plural
from tools.result import is_verbatim
from workers.link.conditions import either, opposite
from workers.link.errors import UNKNOWN_THAT, Ambiguous, Unlinked
from workers.link.figures import OF_PRODUCTS
from workers.link.lexicon import DATES, GOOD_FIT, GOODS, NUMBERS
from workers.link.periods import Calendar
from workers.link.values import Values
from workers.link.words import spoken, stems, synonyms
from workers.requests.names import COMPARISONS, MEASURES, MONTHS, TIME_FIELDS
from workers.requests.request import Filter, Term

_OF_AMOUNTS = {">": "above", "<": "below", ">=": "of at least", "<=": "of at most", "=": "of"}
_OF_COUNTS = {">": "more than", "<": "fewer than", ">=": "at least", "<=": "at most", "=": "exactly"}
_OF_DATES = {">": "after ", "<": "before ", ">=": "since ", "<=": "until ", "=": ""}
_STATES = {
    "cancelled": "for cancelled orders",
    "unfulfilled": "not yet shipped",
    "refunded": "with a refund",
    "returned": "with a return",
    "discounted": "with a discount",
    **{state: f"from {state} customers" for state in ("new", "repeat", "lapsed")},
}
_OWNERS = dict.fromkeys(OF_PRODUCTS, "product") | {"orders": "customer", "lifetime_value": "customer"}
_KINDS_OF_ROW = {"order": "orders", "review": "reviews", "customer": "customers", "product": "units"}


@dataclass
class Linker(Values):
    """The last layer, which adds filters to the fields, figures and values of those below it."""

    subject: Field | None = None  # what is listed, counted or grouped by
    by_rows: bool = False  # rows or reviews are counted, so a number tests each of them
    period: str = ""  # as SQL; the totals that a filter tests are those of the request's period

    @property
    def calendar(self) -> Calendar:
        span, today = self.lexicon.span(self.date_column), self.schema.today
        return Calendar(today, min(today, span.end) if span else today)

    def is_about(self, *names: str) -> bool:
        return self.subject is not None and self.subject.name in names

    def conditions(self, tests: Iterable[Filter]) -> list[Condition]:
        return [self.condition(test) for test in tests]

    def condition(self, test: Filter) -> Condition:
        term = test.term or Term()
        match test.op:
            case "not":
                return opposite(self.condition(test.filters[0]))
            case "or" | "vs":
                return either(self.conditions(test.filters))
            case "state":
                return self._state(test, term.name)
            case "is" if term.words:
                return self._value_or_mention(test, term)
            case "is" | "missing":
                field = self.field(term)
                empty = _field_test(field, f"{field.sql} IS NULL", f"no {field.label}")
                return empty if test.op == "missing" else opposite(empty)
            case "during":
                return self._dated(term, test.period)
            case "contains" | "starts":
                return self._text(test, self.field(term))
            case "with" | "without":
                return self._related(test)
            case op if op in COMPARISONS:
                return self._compared(test, term)
        raise Unlinked(UNKNOWN_THAT)

    def _value_or_mention(self, test: Filter, term: Term) -> Condition:
        """Among reviews, words that name nothing are looked for in their text."""
        try:
            return self.value(test, term.words)
        except Unlinked as error:
            texts = self.roles.get("review_text")
            if not isinstance(error, Ambiguous) and texts and texts.table == self.home:
                mention = self._text(Filter(op="contains", value=term), self.column_field(texts))
                if self.lexicon.rows("1", mention):
                    return mention
            raise

    def _state(self, test: Filter, name: str) -> Condition:
        if name == "weekend":
            return self.date_test(f"isodow({self.date_sql}) > 5", "at weekends", "weekends")
        if self.subject and self.is_about("customer") and name == "repeat":
            return among(self.subject, having=["measure.orders > 1"], label="who ordered more than once")
        if not self.lexicon.rows(f"by.is_{name}"):
            return self.value(test, name)
        lead = "with orders " * (name == "unfulfilled" and self.is_about("customer"))
        return Condition(f"by.is_{name}", lead + _STATES[name], name, states=(name,))

    def _dated(self, term: Term, text: str) -> Condition:
        period = self.calendar.period(text)
        if term.name == "cohort":
            lead = "" if self.is_about("customer") else "from customers "
            label = f"{lead}whose first order was {period.phrase}"
            return replace(self.date_test(period.sql("by.cohort"), label, period.name), is_dated=True)
        if term.name in TIME_FIELDS:
            return self.date_test(period.sql(self.date_sql), period.phrase, period.name)
        column = self.find_column(term, DATES) or self.year_column(term) or self.column(term, DATES)
        sql = reference(column) if column.kind in DATES else f"make_date({reference(column)}, 1, 1)"
        label = f"with {self.label(column)} {period.phrase}"
        return Condition(period.sql(sql), label, period.name, columns=(column,))

    def _text(self, test: Filter, field: Field) -> Condition:
        words = test.value.words if test.value else test.number
        function, verb = ("contains", "contains") if test.op == "contains" else ("starts_with", "starts with")
        part = words.lower()
        if field.name == "review" and part.isalpha():  # "leaks" should find "leaking" too
            part = stems(part)[0].removesuffix("i")
        sql = f"{function}(lower(CAST({field.sql} AS VARCHAR)), {literal(part)})"
        if test.op == "contains" and field.name in ("product", "variant", "category") and part.isalpha():
            # A ring is no earring. Part of a word is meant only where no word starts so.
            word = f"regexp_matches(lower({field.sql}), {literal(f'(^|[^[:alpha:]]){part}')})"
            sql = word if self.lexicon.rows(field.sql, word) else sql
        lead = f"{'whose' if self.subject and not self.subject.grain else 'where the'} {field.label} {verb}"
        if field.name in ("product", "variant", "category", "vendor", "customer"):
            lead = f"for {plural(field.label)} " * (field != self.subject) + f"whose name {verb}"
        label = f"{'that mention' if field.name == 'review' else lead} “{words}”"
        return _field_test(field, sql, words, label)

    def _compared(self, test: Filter, term: Term) -> Condition:
        value = test.value or Term()
        words = value.words or test.number
        if term.name in TIME_FIELDS and term.name != "hour":
            return self._calendar_part(test, term, words)
        is_a_measure = self.lexicon.measure_named(term.words) and not self.find_column(term, NUMBERS, 0.9)
        if (is_a_measure or self.is_figure(term)) and not self._tests_each_row(term):
            owner = self._owner_of(term)
            total = self.threshold(test, owner)
            return replace(self.passing(owner, [total]), shown=total.shown)
        field = self._compared_field(test, term)
        kind = field.column.kind if field.column else ""
        is_number = field.name == "hour" or (kind in NUMBERS and field.column and field.column.role != "id")
        if test.op == "=" and not (is_number and (test.number or value.name)):
            return self.value(test, words, field)
        if kind in DATES and words and not (value.words and self.find_column(value, DATES, GOOD_FIT)):
            return self._dated(term, f'{_OF_DATES[test.op]}"{words}"')
        sql = f"TRY_CAST({field.sql} AS DOUBLE)" if kind == "text" else field.sql
        if value.name == "average":
            other, said = f"({select(f'avg({sql})')})", "the average"
        elif test.number:
            other, said = self._number(test.number, field.unit, field)
        else:
            other, said = (second := self.field(value)).sql, second.label
        name = f"{field.label} {_OF_AMOUNTS[test.op]} {said}"
        return replace(_field_test(field, f"{sql} {test.op} {other}", name), shown=(field,))

    def _compared_field(self, test: Filter, term: Term) -> Field:
        kinds = (*NUMBERS, *DATES) if not test.number or (len(test.number) == 4 and term.words) else NUMBERS
        is_ordered = term.name in MEASURES or (term.words and test.op != "=")
        column = self.find_column(term, kinds) if is_ordered else None
        return self.column_field(column) if column else self.field(term)

    def _calendar_part(self, test: Filter, term: Term, words: str) -> Condition:
        if term.name == "weekday" or not words:
            return self.value(test, words)
        if term.name == "month" and words[:3].lower() in MONTHS:
            words = str(MONTHS.index(words[:3].lower()) + 1)
        if not words.isdigit() or term.name == "date":
            return self._dated(term, f'{_OF_DATES[test.op]}"{words}"')
        sql = f"{term.name}({self.date_sql}) {test.op} {words}"
        return self.date_test(sql, f"with {term.name} {_OF_AMOUNTS[test.op]} {words}", f"{term.name} {words}")

    def _tests_each_row(self, term: Term) -> bool:
        if term.name == "rating":
            return self.by_rows or not self.subject
        if term.name in OF_PRODUCTS:
            return "product" not in self.roles or (self.by_rows and term.name == "price")
        has_no_totals = self.by_rows or "order" not in self.roles
        return not term.of and has_no_totals and bool(self.find_column(term, NUMBERS))

    def _owner_of(self, term: Term) -> Field:
        """Whose total a number in `where` tests."""
        if self.subject and not (term.name == "order_total" or self.subject.grain or self.is_about("order")):
            return self.subject
        return self.field(Term(name=_OWNERS.get(term.name, "order")))

    def threshold(self, test: Filter, subject: Field) -> Condition:
        """A test of each group's total, for HAVING."""
        if test.op in ("or", "not"):
            parts = [self.threshold(each, subject) for each in test.filters]
            return either(parts) if test.op == "or" else opposite(parts[0])
        if test.op not in COMPARISONS or not test.term:
            raise Unlinked("I can't tell what to compare there. Ask again with a figure and a number.")
        total = self.figure(test.term, [subject.table] if subject.table else [])
        if test.number:
            other, said = self._number(test.number, total.unit)
        elif test.value and test.value.name != "average":
            other, said = (second := self.figure(test.value)).sql(), second.label
        else:
            each = select({"subject": subject.identity, "total": total.sql()}, self.period)
            other, said = f"({select('avg(total)', 'subject IS NOT NULL', source=each)})", "the average"
        sql, label = f"{total.sql()} {test.op} {other}", f"with {total.label} {_OF_AMOUNTS[test.op]} {said}"
        is_zero = test.number == "0" and test.op in ("=", "<=")
        if is_zero and (total.counts or total.measure in ("stock", "sales")):
            return Condition(sql, f"with no {total.label}")
        if total.counts and test.number:
            is_any = (test.op, test.number) in ((">", "0"), (">=", "1"))
            label = f"with {total.label}" if is_any else f"with {_OF_COUNTS[test.op]} {said} {total.label}"
        return Condition(sql, label, shown=(total,))

    def _number(self, number: str, unit: str, field: Field | None = None) -> tuple[str, str]:
        """A number as SQL, and as the answer shows it."""
        value, is_percent = float(number.removesuffix("%")), number.endswith("%")
        if field and unit != PERCENT and is_percent:  # a column may hold 20% as 0.2 or as 20
            [[most]] = self.lexicon.rows(f"max(abs({field.sql}))") or [[0]]
            return f"{value / 100 if (most or 0) <= 1 else value:g}", number
        value /= 100 if unit == PERCENT and (is_percent or abs(value) > 1) else 1
        if field and (is_verbatim(field.column) or "year" in field.label):
            return f"{value:.15g}", number
        return f"{value:.15g}", figure(value, unit, self.schema.currency).removesuffix(".00")

    def passing(self, subject: Field, totals: Sequence[Condition], *rows: Test) -> Condition:
        """Keeps the orders, customers or products whose totals in the request's period pass some tests."""
        label = self._for(subject, " and ".join(total.label for total in totals))
        return among(subject, *rows, self.period, having=totals, label=label)

    def _for(self, subject: Field, label: str) -> str:
        return label if subject == self.subject else f"for {plural(subject.label)} {label}"

    def _related(self, test: Filter) -> Condition:
        """Things that have, or lack, some rows: customers who bought a tent, products with no review."""
        subject = self.field(test.term) if test.term else self.subject or self.field(Term(name="order"))
        inner = replace(self, subject=subject, period="")
        period = self.calendar.period(test.period) if test.period else None
        rows, totals, kinds = [], [], []
        for part in test.filters:
            if part.op in COMPARISONS and self.is_figure(part.term):
                totals.append(inner.threshold(part, subject))
            elif part.op == "is" and part.term and (named := self._kind_of_row(part.term)):
                kinds.append(named)
            else:
                rows.append(inner.condition(part))
        if not (kinds or totals) and inner._means_sales(rows, is_dated=bool(period)):
            kinds.append(self.figure(Term(name="orders")))
        kind = kinds[0] if kinds else None
        if kind and kind.measure == "orders" and not (period or rows or totals) and "order" in self.roles:
            kind = replace(kind, aggregates=("count(by.order)",))  # a cancelled order was placed too
        words = [part.label for part in (kind, *rows, *totals) if part] + [period.phrase if period else ""]
        label = " ".join(filter(None, words)).removeprefix("with ").removeprefix("for ")
        label = f"{'with no' if kind and test.op == 'without' else test.op} {label}"
        if period and subject.name == "customer" and [str(each) for each in test.filters] == ["new"]:
            label = f"whose first order was {'not ' * (test.op == 'without')}{period.phrase}"
        when, some = period.sql(self._date_of(kind)) if period else "", f"{kind.sql()} > 0" if kind else ""
        found = among(subject, *rows, when, having=[*totals, some], negated=test.op == "without")
        label = self._for(subject, label)
        dates = (self.date_column,) if period and self.date_column else ()
        return replace(found, label=label, name=label, is_dated=bool(period), columns=found.columns + dates)

    def _kind_of_row(self, term: Term) -> Figure | None:
        if not term.words:
            return self.figure(Term(name=_KINDS_OF_ROW.get(term.name, term.name)))
        if table := self.table(term):
            return Figure((f"count({quote(table.name)}.*)",), spoken(table.title), table=table.name)
        is_an_order = "".join(stems(term.words)) in synonyms("order") and self.lexicon.has("orders")
        return self.figure(Term(name="orders")) if is_an_order else None

    def _date_of(self, kind: Figure | None) -> str:
        if not kind or kind.measure:
            return self.date_sql
        if not (column := self.date_of(kind.table)):
            raise Unlinked(f"The {kind.label} have no dates.")
        return reference(column)

    def _means_sales(self, rows: Sequence[Condition], is_dated: bool) -> bool:
        """Whether tests are about what was bought, so that cancelled orders do not count."""
        columns = [column for row in rows for column in row.tested]
        roles = {self.lexicon.role_of(column) for column in columns}
        names = [*roles, *(column.name for column in columns), *(s for row in rows for s in row.states)]
        is_of_goods = roles & set(GOODS) and self.lexicon.has("orders")
        is_of_status = re.search("(?i)status|cancel", " ".join(names))
        return self.is_about("customer", "product") and bool(is_dated or is_of_goods) and not is_of_status


def _field_test(field: Field, sql: str, name: str, label: str = "") -> Condition:
    return Condition(sql, label or f"with {name}", name, columns=(field.column,) if field.column else ())
