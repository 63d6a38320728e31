"""Links what a request shows or lists, and its order."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from data.joins import reached_from
from data.schema import Column
from tools.analysis.figures import measure_figure
from tools.analysis.query import Field, Figure, Query, Ranking, reference
from workers.link.columns import COUNTS, DATES, GOOD_FIT, NUMBERS
from workers.link.errors import Unlinked
from workers.link.filters import Filters
from workers.link.terms import Terms
from workers.requests.names import FIELDS
from workers.requests.request import Filter, Request, Term, parts_of

FEW = 5
_LISTED_WITH = {"order": ("date", "customer", "order_total"), "review": ("rating", "product")}
_AUTHOR = re.compile(r"(?i)(reviewer|author)(.?name)?$")
_OF_CUSTOMERS = ("new_customers", "repeat_customers", "repeat_rate", "lifetime_value")


def selected(query: Query, request: Request, filters: Filters) -> Query:
    """The query with its fields and figures. `filters` learns what its tests are about."""
    return (_listed if _is_a_list(request, filters.terms) else _shown)(query, request, filters)


def _is_a_list(request: Request, terms: Terms) -> bool:
    """`show` of a text or a date lists it."""
    first = request.terms[0]
    if request.verb != "show" or request.by or not first.words or terms.lexicon.measure_named(first.words):
        return request.verb == "list"
    is_number = terms.table(first) or terms.find_column(first, (*NUMBERS, "boolean"))
    return not is_number and terms.find_column(first) is not None


def _listed(query: Query, request: Request, filters: Filters) -> Query:
    terms = filters.terms
    asked = [term for term in request.terms if term.name != "rows"] or [request.of or Term(name="order")]
    fields = [_attribute(term, terms) for term in asked if not terms.is_figure(term)]
    subject = _subject(request, fields, terms)
    fields = [subject if field.sql == subject.sql else field for field in fields] or [subject]
    if fields == [subject] and len(asked) == 1 and not (request.rank and request.rank.by):
        for term in (Term(name=name) for name in _LISTED_WITH.get(subject.name, ())):
            with suppress(Unlinked):  # a bare id tells little, but the shop may have no more
                if term.name == "order_total":
                    asked += [term] if terms.is_figure(term) else []
                else:
                    fields.append(_attribute(term, terms))
        if subject.name == "review":
            own = terms.lexicon.schema.tables[subject.table].columns
            fields += [terms.column_field(column) for column in own if _AUTHOR.search(column.name)][:1]
            day = terms.lexicon.roles.get("review_date")  # reviews in the same words are still several
            fields += [terms.column_field(day)] if day else []
    figures = [terms.figure(term, [subject.table]) for term in asked if terms.is_figure(term)]
    filters.subject, filters.by_rows = subject, subject.name == "review"
    return replace(query, fields=tuple(fields), figures=tuple(figures), subject=subject)


def _subject(request: Request, fields: list[Field], terms: Terms) -> Field:
    """What a row of the list is."""
    schema = terms.lexicon.schema
    if request.of or not fields:
        kind = terms.field(request.of or Term(name="product"))
        is_its_own = not (fields and kind.table) or fields[0].table in (
            "",
            *reached_from(schema.joins, kind.table),
        )
        if is_its_own or kind.name or request.having:
            return kind
        terms.home = fields[0].table  # "the entry names of the catalogs" are those of the entries
    first = fields[0]
    table = schema.tables.get(first.table)
    if table and table.key and first.column and not first.name and first.column.name in table.label:
        return replace(first, key=reference(table.column(table.key)))
    return first


def _attribute(term: Term, terms: Terms) -> Field:
    """In a list, a date is the row's own, with its time, so that the latest is one row."""
    column = terms.date or terms.lexicon.roles.get("order_date")
    if term.name == "date" and column:
        return Field(
            reference(column), terms.label(column) if terms.date else "date", "date", column, column.table
        )
    return terms.field(term)


def _shown(query: Query, request: Request, filters: Filters) -> Query:
    terms, first = filters.terms, request.terms[0]
    fields = [terms.field(term) for term in request.by]
    tested = (part.term for test in request.where for part in parts_of(test) if isinstance(part, Filter))
    read = [field.table for field in fields if field.table]
    read += [column.table for term in tested if term and (column := terms.clear_column(term))]
    figures = [terms.figure(term, read) for term in request.terms]
    if figures[0].change and not any(field.grain for field in fields):
        fields.append(terms.field(Term(name="month")))
    if any(field.grain or field.name == "weekday" for field in fields):
        figures = [_per_periods_seen(figure, terms.date_sql) for figure in figures]

    counted = first.of[0] if first.name == "count" else Term(name=COUNTS.get(first.name, ""))
    counted = Term(name="customer") if first.name in _OF_CUSTOMERS else counted
    filters.by_rows = counted.name in ("rows", "review")
    if (counted.name or counted.words) and not filters.by_rows:
        with suppress(Unlinked):  # a sheet with no ids still has rows to count
            filters.subject = terms.field(counted)
    elif fields and fields[-1].name in ("product", "customer", "variant", "sku") and not filters.by_rows:
        filters.subject = fields[-1]
    buyers = terms.lexicon.measures["customers"]
    if str(first) == "count(customer)" and query.period and not request.having and buyers.available:
        figures[0] = measure_figure(terms.lexicon.schema, "customers")
    return replace(query, fields=tuple(fields), figures=tuple(figures))


def _per_periods_seen(figure: Figure, date: str) -> Figure:
    """By month or weekday, each group has its own number of days."""
    if not figure.per:
        return figure
    periods = f"count(DISTINCT date_trunc('{figure.per}', {date}))"
    formula = f"({figure.formula}) / nullif({{{len(figure.aggregates)}}}, 0)"
    return replace(figure, aggregates=(*figure.aggregates, periods), formula=formula, per="")


def ranked(query: Query, request: Request, terms: Terms) -> Query:
    if not (rank := request.rank) or not query.fields:
        return query
    by: Field | Figure
    if not rank.by:
        by = _natural_order(query, terms, rank.limit == "all")
    elif query.subject and (column := _date_of_event(rank.by, terms)):
        by = terms.column_field(column)
    elif _ranks_by_total(rank.by, query.subject, terms):
        by = terms.figure(rank.by, [field.table for field in query.fields if field.table])
    else:
        by = _attribute(rank.by, terms) if query.subject else terms.field(rank.by)
    by = next((field for field in query.fields if field.sql == by.sql), by)
    limit = rank.limit if isinstance(rank.limit, int) else FEW if rank.limit == "few" else None
    ranking = Ranking(by, rank.end, limit, rank.skip, rank.each and len(query.fields) > 1)
    return replace(showing(query, [by]), ranking=ranking)


def _date_of_event(term: Term, terms: Terms) -> Column | None:
    """Ranked by "shipment", and not by a count of them, things go by its date."""
    is_a_figure = not term.words or (terms.find_column(term, NUMBERS, GOOD_FIT) and not terms.table(term))
    return None if is_a_figure else terms.find_column(term, DATES, GOOD_FIT)


def _natural_order(query: Query, terms: Terms, only_sorts: bool) -> Field | Figure:
    if query.subject and query.subject.name in ("order", "review") and not query.having:
        return _attribute(Term(name="date"), terms)
    if query.figures or only_sorts:
        return query.figures[0] if query.figures else query.fields[-1]
    numbers = (field for field in query.fields if field.column and field.column.role in ("measure", "date"))
    return next(numbers, None) or terms.figure(Term(name="sales"))


def _ranks_by_total(term: Term, subject: Field | None, terms: Terms) -> bool:
    """A listed thing is ranked by a column that it has once, or by the total of its rows."""
    if terms.is_figure(term) or term.name in FIELDS:
        return terms.is_figure(term)
    column = terms.find_column(term, (*NUMBERS, *DATES)) or terms.find_column(term)
    if column is None or (term.words and terms.table(term)):
        return True
    schema = terms.lexicon.schema
    has_it_once = (
        subject is not None
        and column.table in reached_from(schema.joins, subject.table)
        and (not subject.name or schema.tables[subject.table].key is not None)
    )
    return column.role == "measure" and not has_it_once


def showing(query: Query, parts: Iterable[Field | Figure]) -> Query:
    for part in parts:
        if isinstance(part, Figure) and part not in query.figures:
            query = replace(query, figures=(*query.figures, part))
        elif isinstance(part, Field) and part.sql not in [field.sql for field in query.fields]:
            query = replace(query, fields=(*query.fields, part))
    return query
