"""Links a whole request, and gives the Query that the tools answer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from data.money import NOT_A_SALE
from data.schema import Column
from data.shop import Shop
from tools.analysis.builder import all_of
from tools.analysis.figures import measure_figure
from tools.analysis.period import Period
from tools.analysis.query import Condition, Field, Figure, Query, Ranking, reference
from workers.link.errors import Unlinked
from workers.link.filters import Filters, either
from workers.link.lexicon import lexicon_of
from workers.link.periods import Calendar
from workers.link.terms import DATES, NUMBERS, Terms
from workers.link.values import Values
from workers.link.words import name_stems
from workers.requests.names import COMPARISONS, FIELDS, MEASURES, TIME_FIELDS
from workers.requests.request import Filter, Request, Term, parts_of

FEW = 5
QUERIES = ("show", "list", "share")
_OF_STATE = {
    "cancelled": "cancelled_orders",
    "unfulfilled": "unfulfilled_orders",
    "refunded": "refunded_orders",
}
_IN_STATE = {"new": "new_customers", "repeat": "repeat_customers", "lapsed": "lapsed_customers"}
_SHOWN_WITH = {"order": ("date", "customer"), "review": ("rating",)}


def link(request: Request, shop: Shop) -> Query:
    """Raises Unlinked, or Ambiguous. Verbs that show nothing get their conditions and periods alone."""
    return _Linker(_simplified(request), shop).query()


def _simplified(request: Request) -> Request:
    """The language can say some things in two ways."""
    says_nothing = [Filter(op="is", term=Term(name=name)) for name in ("order", "orders")]
    request = request.but(where=tuple(test for test in request.where if test not in says_nothing))
    first = request.terms[0] if len(request.terms) == 1 and request.verb == "show" else Term()
    counted = first.of[0].name if first.name == "count" else first.name.removesuffix("s")
    states = {"order": _OF_STATE, "customer": _IN_STATE}.get(counted, {})
    for test in request.where:
        if test.op == "state" and test.term and test.term.name in states:
            where = tuple(other for other in request.where if other != test)
            return request.but(terms=(Term(name=states[test.term.name]),), where=where)
    return request


class _Linker:
    def __init__(self, request: Request, shop: Shop) -> None:
        self.request, self.lexicon = request, lexicon_of(shop)
        if not self.lexicon.tables:
            raise Unlinked("The shop has no tables yet. Add your exports to its folder.")
        quoted = [
            name_stems(part.words) for part in parts_of(request) if isinstance(part, Term) and part.words
        ]
        self.terms = terms = Terms(self.lexicon, name_stems(request.said), quoted)
        shown = request.terms if request.verb != "order" else ()
        terms.home = terms.home_of([request.of] if request.of else []) or terms.home_of([*shown, *request.by])
        self.where = self._with_date_chosen(request.where, shown)
        self.span = self.lexicon.span(terms.date or self.lexicon.roles.get("order_date"))
        today = self.lexicon.schema.today
        self.calendar = Calendar(today, min(today, self.span.end) if self.span else today)
        self.filters = Filters(terms, Values(terms), self.calendar)

    def _with_date_chosen(self, where: Sequence[Filter], shown: Sequence[Term]) -> list[Filter]:
        """Periods go by the measures' own dates, by that of the things asked about, or by a named one."""
        terms, last = self.terms, where[-1].term if where and where[-1].op == "is" else None
        if self.request.period and last and last.words and (column := terms.find_column(last, DATES, 0.55)):
            terms.date = column
            return list(where[:-1])
        if terms.home and shown and not any(term.name in (*MEASURES, *FIELDS) for term in shown[:1]):
            own = terms.date_of(terms.home)
            terms.date = own if own != self.lexicon.roles.get("order_date") else None
        elif "order_date" not in self.lexicon.roles and terms.home:
            terms.date = terms.date_of(terms.home)
        elif self.request.verb == "themes" or (shown and shown[0].name == "review"):
            terms.date = self.lexicon.roles.get("review_date") if self.request.kind != "returns" else None
        return list(where)

    def query(self) -> Query:
        request, terms = self.request, self.terms
        period, versus = self._periods()
        self.filters.period = period.sql(terms.date_sql) if period and not versus else ""
        is_named = terms.date and self.where != list(request.where)
        query = Query(
            period=period,
            versus=versus,
            date=terms.date_sql,
            date_label=f"with {terms.label(terms.date)}" if terms.date and is_named else "",
            span=self.span,
        )
        if request.verb not in QUERIES:
            self.filters.by_rows = request.verb == "themes"
            figures = tuple(map(terms.figure, request.terms)) if request.verb == "why" else ()
            return replace(
                query, figures=figures, conditions=tuple(self._joined(self.filters.all(self.where)))
            )
        query = self._listed(query) if self._is_a_list() else self._shown(query)
        query = self._ranked(self._filtered(query))
        return _checked(replace(query, notes=tuple(terms.notes)))

    def _periods(self) -> tuple[Period | None, Period | None]:
        request = self.request
        if (request.period or request.versus) and not self.span:
            raise Unlinked("The shop's data has no dates, so I can't tell one period from another.")
        if request.versus:
            return self.calendar.pair(request.period, request.versus)
        return self.calendar.period(request.period) if request.period else None, None

    def _is_a_list(self) -> bool:
        """`show` of a text or a date lists it."""
        request, first = self.request, self.request.terms[0]
        if request.verb != "show" or request.by or not first.words or self.lexicon.measure_named(first.words):
            return request.verb == "list"
        is_number = self.terms.table(first) or self.terms.find_column(first, (*NUMBERS, "boolean"))
        return not is_number and self.terms.find_column(first) is not None

    def _listed(self, query: Query) -> Query:
        request, terms = self.request, self.terms
        asked = [term for term in request.terms if term.name != "rows"] or [Term(name="order")]
        fields = [self._attribute(term) for term in asked if not terms.is_figure(term)]
        subject = (
            terms.field(request.of)
            if request.of
            else fields[0]
            if fields
            else terms.field(Term(name="product"))
        )
        fields = fields or [subject]
        figures = [terms.figure(term, [subject.table]) for term in asked if terms.is_figure(term)]
        if fields == [subject] and not (request.rank and request.rank.by):
            extras = [
                name
                for name in _SHOWN_WITH.get(subject.name, ())
                if {"date": "order_date"}.get(name, name) in self.lexicon.roles
            ]
            fields += [self._attribute(Term(name=name)) for name in extras]
        if request.of is None and not subject.name and not subject.key and subject.table:
            table = self.lexicon.schema.tables[subject.table]  # "names" are those of its rows
            is_own = subject.column and (
                subject.column.name in table.label or subject.column.name == table.key
            )
            subject = (
                replace(subject, key=reference(table.column(table.key))) if is_own and table.key else subject
            )
            fields[0] = subject
        self.filters.subject, self.filters.by_rows = subject, subject.name == "review"
        return replace(query, fields=tuple(fields), figures=tuple(figures), subject=subject)

    def _attribute(self, term: Term) -> Field:
        """In a list, a date is the row's own, with its time, so that the latest is one row."""
        column = self.terms.date or self.lexicon.roles.get("order_date")
        if term.name == "date" and column:
            return Field(reference(column), "date", "date", column, column.table)
        return self.terms.field(term)

    def _shown(self, query: Query) -> Query:
        request, terms = self.request, self.terms
        fields = [terms.field(term) for term in request.by]
        read = [field.table for field in fields if field.table]
        tested = (part.term for test in self.where for part in parts_of(test) if isinstance(part, Filter))
        read += [column.table for term in tested if term and (column := self._quietly(term))]
        figures = [terms.figure(term, read) for term in request.terms]
        if figures[0].change and not any(field.grain for field in fields):
            fields.append(terms.field(Term(name="month")))
        if any(field.grain or field.name == "weekday" for field in fields):  # each group has its own days
            figures = [self._per_days_seen(figure) for figure in figures]
        first = request.terms[0]
        counted = (
            first.of[0]
            if first.name == "count"
            else Term(name=first.name[:-1])
            if first.name in ("customers", "orders")
            else None
        )
        self.filters.by_rows = first.name == "reviews" or (
            counted is not None and counted.name in ("rows", "review")
        )
        if counted and not self.filters.by_rows:
            self.filters.subject = self._thing(counted)
        elif first.name in ("new_customers", "repeat_customers", "repeat_rate", "lifetime_value"):
            self.filters.subject = self._thing(Term(name="customer"))
        elif fields and not self.filters.by_rows:
            self.filters.subject = (
                fields[-1] if fields[-1].name in ("product", "customer", "variant", "sku") else None
            )
        if (
            counted
            and counted.name == "customer"
            and query.period
            and not request.having
            and self.lexicon.measures["customers"].available
        ):
            figures[0] = measure_figure(self.lexicon.schema, "customers")
        return replace(query, fields=tuple(fields), figures=tuple(figures))

    def _thing(self, term: Term) -> Field | None:
        try:
            return self.terms.field(term)
        except Unlinked:  # a sheet with no ids still has rows to count
            return None

    def _quietly(self, term: Term) -> Column | None:
        try:
            return None if term.of else self.terms.find_column(term, least=0.8)
        except Unlinked:
            return None

    def _per_days_seen(self, figure: Figure) -> Figure:
        if not figure.per:
            return figure
        periods = f"count(DISTINCT date_trunc('{figure.per}', {self.terms.date_sql}))"
        formula = f"({figure.formula}) / nullif({{{len(figure.aggregates)}}}, 0)"
        return replace(figure, aggregates=(*figure.aggregates, periods), formula=formula, per="")

    def _filtered(self, query: Query) -> Query:
        request, filters = self.request, self.filters
        where, having = list(self.where), list(request.having)
        if query.subject:  # a list's thresholds are its rows' totals, which it then shows
            totals = [test for test in where if self._is_total_of(test, query.subject)]
            where, having = [test for test in where if test not in totals], totals + having
        for test in [
            test
            for test in having
            if test.op not in (*COMPARISONS, "or", "not") or self._is_a_column(test, query)
        ]:
            having.remove(test)
            where.append(test)
        sides = next(
            (test for test in where if test.op == "vs" and not query.subject and request.verb == "show"), None
        )
        conditions = self._joined(
            filters.all([test for test in where if test != sides and not self._names_home(test)])
        )
        if sides:
            query = self._side_by_side(query, filters.all(sides.filters), conditions)
        if request.verb == "share":
            share = () if query.fields and not conditions else tuple(conditions)
            query, conditions = replace(query, share=share), filters.all(request.within)
        query = self._with_having(replace(query, conditions=tuple(conditions)), having)
        if query.share == () and not query.fields:
            raise Unlinked("I can't tell which share you mean. Name the part: “what share of sales is ...?”")
        return self._valuing_cancelled(query)

    def _is_total_of(self, test: Filter, subject: Field) -> bool:
        term = test.term
        if (
            test.op not in COMPARISONS
            or not term
            or not self.terms.is_figure(term)
            or subject.name == "review"
        ):
            return False
        return term.name != "order_total" or subject.name == "order"

    def _is_a_column(self, test: Filter, query: Query) -> bool:
        """A test in `having` of a column that each listed thing has once."""
        term, subject = test.term, query.subject or self.filters.subject
        column = self._quietly(term) if term and term.words else None
        return bool(
            column
            and subject
            and column.table == subject.table
            and self.lexicon.schema.tables[column.table].key
            and (query.subject or not query.fields)
        )

    def _names_home(self, test: Filter) -> bool:
        """ "Orders" among the filters says which things are meant, and leaves none out."""
        is_bare = test.op == "is" and test.term and test.term.words
        table = (
            self.terms.table(test.term)
            if is_bare and test.term and not self.lexicon.matches(test.term.words)
            else None
        )
        return table is not None and table.name == self.terms.home

    def _joined(self, conditions: list[Condition]) -> list[Condition]:
        """No row has two values of one column, so "tents and stoves" is both together, or each order's two."""
        for first in conditions:
            alike = [c for c in conditions if c.subjects and c.column == first.column and first.subjects]
            if (
                len(alike) > 1
                and not set.intersection(*({s.value for s in c.subjects} for c in alike))
                and all(c.subjects[0].among <= len(c.subjects) for c in alike)
            ):
                rest, subject = [c for c in conditions if c not in alike], self.filters.subject
                if (
                    subject
                    and subject.name in ("order", "customer")
                    and first.column
                    and subject.table != first.column.table
                ):
                    each = (
                        replace(
                            c,
                            sql=f"{subject.identity} IN (SELECT {subject.identity} FROM shop WHERE {c.sql})",
                            label=f"with {c.name}",
                            column=None,
                        )
                        for c in alike
                    )
                    return [*rest, *each]
                both = either(alike)
                return [*rest, replace(both, label=both.label.replace(" or ", " and "))]
        return conditions

    def _side_by_side(self, query: Query, sides: list[Condition], conditions: list[Condition]) -> Query:
        """Beside another comparison or a ranking, the sides become groups."""
        grouped = any(field.column and field.column == sides[0].column for field in query.fields)
        if not (grouped or query.versus or self.request.rank):
            return replace(query, sides=tuple(sides))
        conditions.append(either(sides))
        if grouped:
            return query
        cases = " ".join(
            f"WHEN {side.sql} THEN '{side.name.replace(chr(39), chr(39) * 2)}'" for side in sides
        )
        label = self.terms.label(sides[0].column) if sides[0].column else "group"
        return replace(query, fields=(Field(f"CASE {cases} END", label), *query.fields))

    def _with_having(self, query: Query, having: list[Filter]) -> Query:
        filters = self.filters
        if query.subject:
            query = self._by_variant(query, having)
        if (
            having
            and query.fields
            and not (
                filters.subject
                and not query.subject
                and self.request.terms[0].name == "count"
                and filters.subject.name in ("customer", "product")
                and having[0].term != self.request.terms[0]
            )
        ):
            tests = tuple(filters.threshold(test, query.subject or query.fields[-1]) for test in having)
            query = replace(query, having=tests)
        elif having:
            subject = filters.subject or self.terms.field(Term(name="customer"))
            tests = tuple(filters.threshold(test, subject) for test in having)
            label = " and ".join(test.label for test in tests)
            kept = filters.among(subject, all_of(tests), label, all_of(query.conditions))
            if query.share is not None:
                return replace(query, share=(*query.share, kept))
            if filters.subject:  # it may have no rows in the period: "products that sold nothing in July"
                count = (
                    self.terms.count(Term(name=subject.name))
                    if subject.name == "customer"
                    else query.figures[0]
                )
                kept = replace(kept, label=f"{label} {query.scope}".strip())
                return replace(query, figures=(count, *query.figures[1:]), conditions=(kept,), period=None)
            return replace(query, conditions=(*query.conditions, kept))
        return (
            _showing(query, [part for test in (*query.having, *query.conditions) for part in test.shown])
            if query.subject or query.having
            else query
        )

    def _by_variant(self, query: Query, having: list[Filter]) -> Query:
        """It is a size or a colour that runs out."""
        is_stock = any(test.term == Term(name="stock") and test.op in ("<", "<=", "=") for test in having)
        if (
            is_stock
            and "variant" in self.lexicon.roles
            and [field.name for field in query.fields] == ["product"]
        ):
            return replace(query, fields=(*query.fields, self.terms.field(Term(name="variant"))))
        return query

    def _valuing_cancelled(self, query: Query) -> Query:
        """Cancelled orders are no sales, but have a value for whoever asks about them."""
        picked = [
            c for c in (*query.conditions, *query.sides, *(query.share or ())) if not c.sql.startswith("NOT")
        ]
        if not any(
            c.sql == "by.is_cancelled"
            or (c.column and self.lexicon.role_of(c.column) == "status" and NOT_A_SALE.search(c.name))
            for c in picked
        ):
            return query
        raw = {"sales": ("sales", "value of goods"), "units": ("quantity", "units ordered")}
        figures = [
            replace(f, aggregates=(f"sum(by.{raw[f.measure][0]})",), label=raw[f.measure][1], measure="")
            if f.measure in raw and f.formula == "{0}"
            else f
            for f in query.figures
        ]
        return replace(query, figures=tuple(figures))

    def _ranked(self, query: Query) -> Query:
        if not (rank := self.request.rank) or not query.fields:
            return query
        by: Field | Figure
        if not rank.by:
            by = query.figures[0] if query.figures else self._natural_order(query)
        elif self._ranks_by_total(rank.by, query):
            by = self.terms.figure(rank.by, [field.table for field in query.fields if field.table])
        else:
            by = self._attribute(rank.by) if query.subject else self.terms.field(rank.by)
        by = next((field for field in query.fields if field.sql == by.sql), by)
        limit = {"few": FEW, "all": None}.get(str(rank.limit), rank.limit)
        assert not isinstance(limit, str)
        ranking = Ranking(by, rank.end, limit, rank.skip, rank.each and len(query.fields) > 1)
        return replace(_showing(query, [by]), ranking=ranking)

    def _natural_order(self, query: Query) -> Field | Figure:
        if self.request.rank and self.request.rank.limit == "all":
            return query.fields[-1]
        if query.fields[0].name in ("order", "review"):
            return self._attribute(Term(name="date"))
        numbers = [f for f in query.fields if f.column and f.column.role in ("measure", "date")]
        return numbers[0] if numbers else self.terms.figure(Term(name="sales"))

    def _ranks_by_total(self, term: Term, query: Query) -> bool:
        """A listed thing is ranked by a column of its own, or by the total of another table's."""
        if self.terms.is_figure(term) or term.name in (*FIELDS, *TIME_FIELDS):
            return self.terms.is_figure(term)
        column = self.terms.find_column(term, (*NUMBERS, *DATES)) or self.terms.find_column(term)
        if column is None or (term.words and self.terms.table(term)):
            return True
        subject = query.subject
        is_own = subject and (
            (column.table == subject.table
            and (self.lexicon.schema.tables[column.table].key or not subject.name))
            or subject.table in self._pointing_at(column.table)
        )
        return column.role == "measure" and not is_own

    def _pointing_at(self, table: str) -> set[str]:
        return {join.many for join in self.lexicon.schema.joins if join.one == table}


def _showing(query: Query, parts: Iterable[Field | Figure]) -> Query:
    for part in parts:
        if isinstance(part, Figure) and part not in query.figures:
            query = replace(query, figures=(*query.figures, part))
        elif isinstance(part, Field) and part not in query.fields:
            query = replace(query, fields=(*query.fields, part))
    return query


def _checked(query: Query) -> Query:
    overs = {figure.over and figure.over[1] for figure in query.figures}
    compares = sum(
        map(bool, (query.versus, query.sides, query.share is not None, any(f.change for f in query.figures)))
    )
    if len(overs) > 1 or compares > 1 or (compares and not query.figures):
        raise Unlinked("That is more than I can put in one table. Ask for one of its parts at a time.")
    return query
