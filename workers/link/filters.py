"""Links filters: to conditions on rows, and on the totals of orders, customers and products."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from data.names import literal, quote
from tools.analysis.period import Period
from tools.analysis.query import Condition, Field, Figure, reference
from tools.formats import PERCENT, figure, listed, plural
from tools.result import is_verbatim
from workers.link.columns import DATES, NUMBERS
from workers.link.errors import Ambiguous, Unlinked
from workers.link.periods import Calendar
from workers.link.terms import OF_PRODUCTS, Terms
from workers.link.values import Values
from workers.link.words import spoken, stems
from workers.requests.names import COMPARISONS, MEASURES, MONTHS, TIME_FIELDS
from workers.requests.request import Filter, Term

_SAID = {">": "above", "<": "below", ">=": "of at least", "<=": "of at most", "=": "of"}
_COUNTED = {">": "more than", "<": "fewer than", ">=": "at least", "<=": "at most", "=": "exactly"}
_STATES = {
    "cancelled": "for cancelled orders",
    "unfulfilled": "not yet shipped",
    "refunded": "with a refund",
    "returned": "with a return",
    "discounted": "with a discount",
    "new": "from new customers",
    "repeat": "from repeat customers",
    "lapsed": "from lapsed customers",
}
_OF_CUSTOMERS = ("orders", "lifetime_value")
_NAMED = ("product", "variant", "category", "vendor", "customer")
_KINDS_OF_ROW = {"order": "orders", "review": "reviews", "customer": "customers", "product": "units"}


@dataclass
class Filters:
    terms: Terms
    values: Values
    calendar: Calendar
    subject: Field | None = None  # what is listed, counted or grouped by
    by_rows: bool = False  # rows or reviews are counted, so a number tests each of them
    period: str = ""  # SQL: totals that a filter tests are those of the request's period

    def all(self, filters: Sequence[Filter]) -> list[Condition]:
        return [self.condition(each) for each in filters]

    def condition(self, test: Filter) -> Condition:
        term = test.term or Term()
        match test.op:
            case "not":
                return opposite(self.condition(test.filters[0]))
            case "or" | "vs":
                return either(self.all(test.filters))
            case "state":
                return self._state(term.name)
            case "is" if term.words:
                return self._value(test, term)
            case "is" | "missing":
                field = self.terms.field(term)
                lacking = Condition(f"{field.sql} IS NULL", f"with no {field.label}", f"no {field.label}")
                return lacking if test.op == "missing" else opposite(lacking)
            case "during":
                return self._dated(term, test.period)
            case "contains" | "starts":
                return self._text(test, term)
            case "with" | "without":
                return self._related(test)
            case op if op in COMPARISONS:
                return self._compared(test, term)
        raise Unlinked("I can't tell what “that” means here. Name it, and ask again.")

    def _value(self, test: Filter, term: Term) -> Condition:
        """Among reviews, words that name nothing are looked for in their text."""
        try:
            return self.values.condition(test, term.words)
        except Unlinked as error:
            texts = self.terms.lexicon.roles.get("review_text")
            if isinstance(error, Ambiguous) or not texts or texts.table != self.terms.home:
                raise
            said = self._text(Filter(op="contains", value=term), Term(name="review"))
            if not self.terms.lexicon.rows(f"SELECT 1 FROM shop WHERE {said.sql} LIMIT 1"):
                raise
            return said

    def _state(self, name: str) -> Condition:
        if name == "weekend":
            return Condition(f"isodow({self.terms.date_sql}) > 5", "at weekends", "weekends")
        if self.subject and self.subject.name == "customer" and name == "repeat":
            return self.among(self.subject, "measure.orders > 1", "who ordered more than once", dated=False)
        if self.terms.lexicon.rows(f"SELECT by.is_{name} FROM shop LIMIT 1"):
            is_of_orders = name == "unfulfilled" and self.subject and self.subject.name == "customer"
            return Condition(f"by.is_{name}", "with orders " * bool(is_of_orders) + _STATES[name], name)
        return self.values.condition(Filter(op="state", term=Term(name=name)), name)

    def _dated(self, term: Term, text: str) -> Condition:
        period = self.calendar.period(text)
        if term.name == "cohort":
            return Condition(period.sql("by.cohort"), self._of_cohort(period), period.name, is_dated=True)
        if term.name in TIME_FIELDS:
            return Condition(period.sql(self.terms.date_sql), period.phrase, period.name)
        column = self.terms.column(term, DATES)
        return Condition(
            period.sql(reference(column)), f"with {self.terms.label(column)} {period.phrase}", period.name
        )

    def _of_cohort(self, period: Period) -> str:
        is_of_customers = self.subject and self.subject.name == "customer"
        return "from customers " * (not is_of_customers) + f"whose first order was {period.phrase}"

    def _text(self, test: Filter, term: Term) -> Condition:
        field, words = self.terms.field(term), test.value.words if test.value else test.number
        function, verb = ("contains", "contains") if test.op == "contains" else ("starts_with", "starts with")
        part = words.lower()
        if field.name == "review" and part.isalpha():  # "leaks" should find "leaking" too
            part = stems(part)[0].removesuffix("i")
        sql = f"{function}(lower(CAST({field.sql} AS VARCHAR)), {literal(part)})"
        if test.op == "contains" and field.name in ("product", "variant", "category") and part.isalpha():
            # A ring is no earring. Part of a word is meant only where no word starts so.
            word = f"regexp_matches(lower({field.sql}), {literal(f'(^|[^[:alpha:]]){part}')})"
            sql = (
                word if self.terms.lexicon.rows(f"SELECT {field.sql} FROM shop WHERE {word} LIMIT 1") else sql
            )
        if field.name == "review":
            lead = "that mention"
        elif field.name in _NAMED:
            lead = f"for {plural(field.label)} " * (field != self.subject) + f"whose name {verb}"
        else:
            lead = (
                f"{'whose' if self.subject and not self.subject.grain else 'where the'} {field.label} {verb}"
            )
        return Condition(sql, f"{lead} “{words}”", words)

    def _compared(self, test: Filter, term: Term) -> Condition:
        terms, value = self.terms, test.value or Term()
        if term.name in TIME_FIELDS and term.name != "hour":
            return self._calendar_part(test, term)
        is_total = terms.is_figure(term) or (
            term.words
            and terms.lexicon.measure_named(term.words)
            and not terms.find_column(term, NUMBERS, 0.9)
        )
        if is_total and not self._tests_each_row(term):
            subject = self._subject_of(term)
            total = self.threshold(test, subject)
            return replace(self.among(subject, total.sql, total.label), shown=total.shown)
        field = self._compared_field(test, term)
        is_number = field.name == "hour" or (
            field.column and field.column.kind in NUMBERS and field.column.role != "id"
        )
        if test.op == "=" and not (is_number and (test.number or value.name)):
            return self.values.condition(test, value.words or test.number, field)
        if field.column and field.column.kind in DATES and (value.words or test.number):
            bound = {">": "after", ">=": "since", "<": "before", "<=": "until"}[test.op]
            if not terms.find_column(value, DATES, 0.8) if value.words else True:
                return self._dated(term, f'{bound} "{value.words or test.number}"')
        sql = (
            field.sql
            if not field.column or field.column.kind != "text"
            else f"TRY_CAST({field.sql} AS DOUBLE)"
        )
        if value.name == "average":
            other, said = f"(SELECT avg({sql}) FROM shop)", "the average"
        elif test.number:
            other, said = self._number(test.number, field.unit, field)
        else:
            other, said = (second := terms.field(value)).sql, second.label
        label = f"with {field.label} {_SAID[test.op]} {said}"
        return Condition(f"{sql} {test.op} {other}", label, label.removeprefix("with "), shown=(field,))

    def _compared_field(self, test: Filter, term: Term) -> Field:
        if term.name in MEASURES or (term.words and test.op != "="):
            kinds = (
                NUMBERS if test.number and not (len(test.number) == 4 and term.words) else (*NUMBERS, *DATES)
            )
            if column := self.terms.find_column(term, kinds):
                return self.terms.column_field(column)
        return self.terms.field(term)

    def _calendar_part(self, test: Filter, term: Term) -> Condition:
        words = test.value.words if test.value else test.number
        if term.name == "weekday" or not words:
            return self.values.condition(test, words)
        if term.name == "month" and words[:3].lower() in MONTHS:
            words = str(MONTHS.index(words[:3].lower()) + 1)
        if words.isdigit() and term.name != "date":
            sql = f"{term.name}({self.terms.date_sql}) {test.op} {words}"
            return Condition(sql, f"with {term.name} {_SAID[test.op]} {words}", f"{term.name} {words}")
        bound = {">": "after ", ">=": "since ", "<": "before ", "<=": "until "}.get(test.op, "")
        return self._dated(term, f'{bound}"{words}"')

    def _tests_each_row(self, term: Term) -> bool:
        roles = self.terms.lexicon.roles
        if term.name == "rating":
            return self.by_rows or not self.subject
        if term.name in OF_PRODUCTS:
            return "product" not in roles or (self.by_rows and term.name == "price")
        return (
            not term.of
            and (self.by_rows or "order" not in roles)
            and bool(self.terms.find_column(term, NUMBERS))
        )

    def _subject_of(self, term: Term) -> Field:
        """Whose total a number in `where` tests."""
        name = (
            "product" if term.name in OF_PRODUCTS else "customer" if term.name in _OF_CUSTOMERS else "order"
        )
        if (
            self.subject
            and term.name != "order_total"
            and not (self.subject.grain or self.subject.name == "order")
        ):
            return self.subject
        return self.terms.field(Term(name=name))

    def threshold(self, test: Filter, subject: Field) -> Condition:
        """A test of each group's total, for HAVING."""
        if test.op in ("or", "not"):
            parts = [self.threshold(each, subject) for each in test.filters]
            return either(parts) if test.op == "or" else opposite(parts[0])
        if test.op not in COMPARISONS or not test.term:
            raise Unlinked("I can't tell what to compare there. Ask again with a figure and a number.")
        total = self.terms.figure(test.term, [subject.table] if subject.table else [])
        if test.number:
            other, said = self._number(test.number, total.unit)
        elif test.value and test.value.name != "average":
            other, said = (second := self.terms.figure(test.value)).sql(), second.label
        else:
            each = f"SELECT {subject.identity} AS subject, {total.sql()} AS total FROM shop"
            each += f" WHERE {self.period}" if self.period else ""
            other, said = f"(SELECT avg(total) FROM ({each}) WHERE subject IS NOT NULL)", "the average"
        is_none = (
            test.number == "0"
            and test.op in ("=", "<=")
            and (total.counts or total.measure in ("stock", "sales"))
        )
        label = f"with no {total.label}" if is_none else f"with {total.label} {_SAID[test.op]} {said}"
        if total.counts and test.number and not is_none:
            is_any = (test.op, test.number) in ((">", "0"), (">=", "1"))
            label = f"with {total.label}" if is_any else f"with {_COUNTED[test.op]} {said} {total.label}"
        return Condition(f"{total.sql()} {test.op} {other}", label, shown=() if is_none else (total,))

    def _number(self, number: str, unit: str, field: Field | None = None) -> tuple[str, str]:
        value = float(number.removesuffix("%"))
        is_fraction = unit == PERCENT and (number.endswith("%") or abs(value) > 1)
        if field and unit != PERCENT and number.endswith("%"):  # a column may hold 20% as 0.2 or as 20
            [[most]] = self.terms.lexicon.rows(f"SELECT max(abs({field.sql})) FROM shop") or [[0]]
            return f"{value / 100 if (most or 0) <= 1 else value:g}", number
        if field and is_verbatim(field.column):
            return f"{value:.15g}", number
        value = value / 100 if is_fraction else value
        if field and "year" in field.label:
            return f"{value:.15g}", number
        return f"{value:.15g}", figure(value, unit, self.terms.lexicon.schema.currency).removesuffix(".00")

    def among(
        self, subject: Field, having: str, label: str, where: str = "", dated: bool = True
    ) -> Condition:
        """Keeps the rows of the orders, customers or products whose totals pass a test."""
        tests = " AND ".join(filter(None, [f"{subject.identity} IS NOT NULL", where, self.period * dated]))
        if self.subject != subject and not label.startswith(("who", "for")):
            label = f"for {plural(subject.label)} {label}"
        return Condition(
            f"{subject.identity} IN (SELECT {subject.identity} FROM shop WHERE {tests} HAVING {having})",
            label,
        )

    def _related(self, test: Filter) -> Condition:
        """Things that have, or lack, some rows: customers who bought a tent, products with no review."""
        subject = (
            self.terms.field(test.term) if test.term else self.subject or self.terms.field(Term(name="order"))
        )
        inner = replace(self, subject=subject, period="")
        period = self.calendar.period(test.period) if test.period else None
        totals = [f for f in test.filters if f.op in COMPARISONS and f.term and self.terms.is_figure(f.term)]
        kinds = {
            f: kind for f in test.filters if f.op == "is" and f.term and (kind := self._kind_of_row(f.term))
        }
        rows = inner.all([f for f in test.filters if f not in totals and f not in kinds])
        tests = [inner.threshold(each, subject) for each in totals]
        kind = next(iter(kinds.values()), None)
        is_sold = not totals and subject.name in ("customer", "product") and not self._about_status(rows)
        if not kind and is_sold and (period or any(self._is_of_sales(row) for row in rows)):
            kind = self._kind_of_row(Term(name="order"))
        if (
            kind and kind.measure == "orders" and not (period or rows or tests)
        ):  # a cancelled one was placed too
            kind = (
                replace(kind, aggregates=("count(by.order)",))
                if "order" in self.terms.lexicon.roles
                else kind
            )
        date = self.terms.date_sql if not kind or kind.measure else self._date_of(kind)
        where = " AND ".join([*(f"({row.sql})" for row in rows), *([period.sql(date)] if period else [])])
        having = " AND ".join([*(each.sql for each in tests), *([f"{kind.sql()} > 0"] if kind else [])])
        keys = f"SELECT {subject.identity} FROM shop WHERE {where or 'true'}"
        keys += f" HAVING {having}" if having else ""
        words = [
            kind.label if kind else "",
            *(c.label for c in (*rows, *tests)),
            period.phrase if period else "",
        ]
        label = " ".join(filter(None, words)).removeprefix("with ").removeprefix("for ")
        label = f"{'with' if test.op == 'with' else 'with no' if kind else 'without'} {label}"
        if period and subject.name == "customer" and [str(each) for each in test.filters] == ["new"]:
            label = f"whose first order was {'not ' * (test.op == 'without')}{period.phrase}"
        label = label if subject == self.subject else f"for {plural(subject.label)} {label}"
        sql = f"{subject.identity} {'IN' if test.op == 'with' else 'NOT IN'} ({keys})"
        return Condition(sql, label, label, is_dated=bool(period))

    def _kind_of_row(self, term: Term) -> Figure | None:
        if not term.words:
            return self.terms.figure(Term(name=_KINDS_OF_ROW.get(term.name, term.name)))
        if table := self.terms.table(term):
            return Figure((f"count({quote(table.name)}.*)",), spoken(table.title), table=table.name)
        return None

    def _date_of(self, kind: Figure) -> str:
        if not (column := self.terms.date_of(kind.table)):
            raise Unlinked(f"The {kind.label} have no dates.")
        return reference(column)

    def _is_of_sales(self, row: Condition) -> bool:
        lexicon = self.terms.lexicon
        goods = ("product", "variant", "sku", "category", "vendor")
        # A test on part of a name, or on one of several, has no single column.
        names = [f"by.{role}" for role in goods]
        names += [reference(lexicon.roles[role]) for role in goods if role in lexicon.roles]
        is_of_goods = lexicon.role_of(row.column) in goods if row.column else any(n in row.sql for n in names)
        return is_of_goods and lexicon.measures["orders"].available

    def _about_status(self, rows: Sequence[Condition]) -> bool:
        return any("status" in row.sql.lower() or "cancel" in row.sql.lower() for row in rows)


def opposite(condition: Condition) -> Condition:
    label, name = condition.label, f"not {condition.name}"
    if label.startswith("with no "):
        label = f"with a {label.removeprefix('with no ')}"
    elif label == f"in {condition.name}":
        label = f"outside {condition.name}"
    elif label == "at weekends":
        label, name = "on weekdays", "weekdays"
    else:
        label = f"excluding {condition.name if condition.subjects else f'those {label}'}"
    return Condition(f"NOT coalesce({condition.sql}, false)", label, name, column=condition.column)


def either(conditions: Sequence[Condition]) -> Condition:
    first, names = conditions[0], [condition.name or condition.label for condition in conditions]
    lead = first.label.removesuffix(first.name)
    alike = all(condition.label == lead + condition.name for condition in conditions)
    return Condition(
        " OR ".join(f"({condition.sql})" for condition in conditions),
        lead + listed(names, "or") if alike else listed([condition.label for condition in conditions], "or"),
        listed(names, "or"),
        tuple(subject for condition in conditions for subject in condition.subjects),
        first.column,
        tuple(part for condition in conditions for part in condition.shown),
    )
