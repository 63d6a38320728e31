"""Links what a request shows or lists, and its order."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from data.schema import Column
from tools.analysis.figures import measure_figure
from tools.analysis.query import Field, Figure, Query, Ranking, reference
from workers.link.columns import COUNTS
from workers.link.errors import Unlinked
from workers.link.filters import Linker
from workers.link.lexicon import DATES, GOOD_FIT, NUMBERS
from workers.requests.names import FIELDS
from workers.requests.request import Filter, Request, Term, parts_of

FEW = 5
_LISTED_WITH = {"order": ("date", "customer", "order_total"), "review": ("rating", "product")}
_AUTHOR = re.compile(r"(?i)(reviewer|author)(.?name)?$")
_OF_CUSTOMERS = ("new_customers", "repeat_customers", "repeat_rate", "lifetime_value")


def selected(query: Query, request: Request, linker: Linker) -> Query:
    """The query with its fields and figures. `linker` learns what its tests are about."""
    return (_listed if _is_a_list(request, linker) else _shown)(query, request, linker)


def _is_a_list(request: Request, linker: Linker) -> bool:
    """To `show` a column of text or dates is to list it."""
    first = request.terms[0]
    if request.verb != "show" or request.by or not first.words or linker.lexicon.measure_named(first.words):
        return request.verb == "list"
    is_number = linker.table(first) or linker.find_column(first, (*NUMBERS, "boolean"))
    return not is_number and linker.find_column(first) is not None


def _listed(query: Query, request: Request, linker: Linker) -> Query:
    asked = [term for term in request.terms if term.name != "rows"] or [request.of or Term(name="order")]
    fields = [_attribute(term, linker) for term in asked if not linker.is_figure(term)]
    subject = _subject(request, fields, linker)
    fields = [subject if field.sql == subject.sql else field for field in fields] or [subject]
    if fields == [subject] and len(asked) == 1 and not (request.rank and request.rank.by):
        for term in (Term(name=name) for name in _LISTED_WITH.get(subject.name, ())):
            with suppress(Unlinked):  # a bare id tells little, but the shop may have no more
                if term.name == "order_total":
                    asked += [term] if linker.is_figure(term) else []
                else:
                    fields.append(_attribute(term, linker))
        if subject.name == "review":
            own = linker.schema.tables[subject.table].columns
            fields += [linker.column_field(column) for column in own if _AUTHOR.search(column.name)][:1]
            fields += map(linker.column_field, linker.lexicon.columns_for("review_date"))
    figures = [linker.figure(term, [subject.table]) for term in asked if linker.is_figure(term)]
    linker.subject, linker.by_rows = subject, subject.name == "review"
    return replace(query, fields=tuple(fields), figures=tuple(figures), subject=subject)


def _subject(request: Request, fields: list[Field], linker: Linker) -> Field:
    """The kind of thing that each row of the list is."""
    if request.of or not fields:
        kind = linker.field(request.of or Term(name="product"))
        is_its_own = not (fields and kind.table) or fields[0].table in ("", *linker.reached_from(kind.table))
        if is_its_own or kind.name or request.having:
            return kind
        linker.home = fields[0].table  # "the entry names of the catalogs" are those of the entries
    first = fields[0]
    table = linker.schema.tables.get(first.table)
    if table and table.key and first.column and not first.name and first.column.name in table.label:
        return replace(first, key=reference(table.column(table.key)))
    return first


def _attribute(term: Term, linker: Linker) -> Field:
    """In a list, a date is the row's own, with its time, so that the latest is one row."""
    column = linker.date_column
    if term.name == "date" and column:
        label = linker.label(column) if linker.date else "date"
        return Field(reference(column), label, "date", column, column.table)
    return linker.field(term)


def _shown(query: Query, request: Request, linker: Linker) -> Query:
    first = request.terms[0]
    fields = [linker.field(term) for term in request.by]
    tested = (part.term for test in request.where for part in parts_of(test) if isinstance(part, Filter))
    read = [field.table for field in fields if field.table]
    read += [column.table for term in tested if (column := linker.clear_column(term))]
    figures = [linker.figure(term, read) for term in request.terms]
    if figures[0].change and not any(field.grain for field in fields):
        fields.append(linker.field(Term(name="month")))
    if any(field.grain or field.name == "weekday" for field in fields):
        figures = [_per_periods_seen(figure, linker.date_sql) for figure in figures]

    counted = first.of[0] if first.name == "count" else Term(name=COUNTS.get(first.name, ""))
    counted = Term(name="customer") if first.name in _OF_CUSTOMERS else counted
    linker.by_rows = counted.name in ("rows", "review")
    if (counted.name or counted.words) and not linker.by_rows:
        with suppress(Unlinked):  # a sheet with no ids still has rows to count
            linker.subject = linker.field(counted)
    elif fields and fields[-1].name in ("product", "customer", "variant", "sku") and not linker.by_rows:
        linker.subject = fields[-1]
    are_buyers = str(first) == "count(customer)" and query.period and not request.having
    if are_buyers and linker.lexicon.has("customers"):
        figures[0] = measure_figure(linker.schema, "customers")
    return replace(query, fields=tuple(fields), figures=tuple(figures))


def _per_periods_seen(figure: Figure, date: str) -> Figure:
    """Divides an average by each group's own number of days, as a month or a weekday has."""
    if not figure.per:
        return figure
    periods = f"count(DISTINCT date_trunc('{figure.per}', {date}))"
    formula = f"({figure.formula}) / nullif({{{len(figure.aggregates)}}}, 0)"
    return replace(figure, aggregates=(*figure.aggregates, periods), formula=formula, per="")


def ranked(query: Query, request: Request, linker: Linker) -> Query:
    if not (rank := request.rank) or not query.fields:
        return query
    by: Field | Figure
    if not rank.by:
        by = _natural_order(query, linker, rank.limit == "all")
    elif query.subject and rank.by.words and (column := _date_of_event(rank.by, linker)):
        by = linker.column_field(column)
    elif _ranks_by_total(rank.by, query.subject, linker):
        by = linker.figure(rank.by, [field.table for field in query.fields if field.table])
    else:
        by = _attribute(rank.by, linker) if query.subject else linker.field(rank.by)
    by = next((field for field in query.fields if field.sql == by.sql), by)
    limit = rank.limit if isinstance(rank.limit, int) else FEW if rank.limit == "few" else None
    ranking = Ranking(by, rank.end, limit, rank.skip, rank.each and len(query.fields) > 1)
    return replace(showing(query, [by]), ranking=ranking)


def _date_of_event(term: Term, linker: Linker) -> Column | None:
    """Things that are ranked by an event, such as "shipped" or "shipment", go by its date."""
    is_an_amount = linker.find_column(term, NUMBERS, GOOD_FIT) and not linker.table(term)
    return None if is_an_amount and term.words[-2:] != "ed" else linker.find_column(term, DATES, GOOD_FIT)


def _natural_order(query: Query, linker: Linker, only_sorts: bool) -> Field | Figure:
    if query.subject and query.subject.name in ("order", "review") and not query.having:
        return _attribute(Term(name="date"), linker)
    if query.figures or only_sorts:
        return query.figures[0] if query.figures else query.fields[-1]
    numbers = (field for field in query.fields if field.column and field.column.role in ("measure", "date"))
    return next(numbers, None) or linker.figure(Term(name="sales"))


def _ranks_by_total(term: Term, subject: Field | None, linker: Linker) -> bool:
    """A listed thing is ranked by a column that it has once, or by the total of its rows."""
    if linker.is_figure(term) or term.name in FIELDS:
        return linker.is_figure(term)
    column = linker.find_column(term, (*NUMBERS, *DATES)) or linker.find_column(term)
    if column is None or (term.words and linker.table(term)):
        return True
    if subject and column.table in linker.reached_from(subject.table):
        return column.role == "measure" and bool(subject.name) and not linker.schema.tables[subject.table].key
    return column.role == "measure"


def showing(query: Query, parts: Iterable[Field | Figure]) -> Query:
    for part in parts:
        if isinstance(part, Figure) and part not in query.figures:
            query = replace(query, figures=(*query.figures, part))
        elif isinstance(part, Field) and part.sql not in [field.sql for field in query.fields]:
            query = replace(query, fields=(*query.fields, part))
    return query
