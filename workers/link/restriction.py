"""Places a request's filters: on rows, on each group's totals, side by side, or as the part of a share."""

import re
from collections.abc import Sequence
from dataclasses import replace

from data.joins import reached_from
from data.money import NOT_A_SALE
from data.names import literal
from tools.analysis.builder import all_of
from tools.analysis.query import NOT_CANCELLED, Condition, Field, Query
from workers.link.errors import Unlinked
from workers.link.filters import Filters, either
from workers.link.selection import FEW, showing
from workers.link.terms import Terms
from workers.requests.names import COMPARISONS
from workers.requests.request import Filter, Request, Term

_GOODS = ("product", "category", "vendor", "variant", "sku")
_OF_ANY_ORDER = {"sales": ("sum(by.sales)", "value of goods"), "units": ("sum(by.quantity)", "units ordered")}


def restricted(query: Query, request: Request, filters: Filters) -> Query:
    terms = filters.terms
    having = [test for test in request.where if _is_a_listed_total(test, query, terms)]
    having += [test for test in request.having if _is_a_total(test, query, filters)]
    where = [test for test in (*request.where, *request.having) if test not in having]
    sides = next((f for f in where if f.op == "vs" and request.verb == "show" and not query.subject), None)
    where = [test for test in where if test != sides and not _names_the_subject(test, terms)]

    conditions = combined(filters.all(where), filters.subject)
    if request.verb == "share":
        query = replace(query, share=conditions, conditions=tuple(filters.all(request.within)))
    else:
        query = replace(query, conditions=conditions)
    if sides:
        query = _side_by_side(query, filters.all(sides.filters), terms, bool(request.rank))
    if having and query.fields and not _counts_those_that_pass(request, having, filters):
        tests = (filters.threshold(test, query.subject or query.fields[-1]) for test in having)
        query = replace(_by_variant(query, having, terms), having=tuple(tests))
    elif having:
        query = _of_those_that_pass(query, having, filters)
    if query.share == () and not query.fields:
        raise Unlinked("I can't tell which share you mean. Name the part: “what share of sales is ...?”")
    tested = (*query.having, *(query.conditions if query.subject else ()))
    query = showing(query, [part for test in tested for part in test.shown])
    query = _each_product(_of_one_row(_that_were_bought(query, terms), terms), terms)
    return _without_cancelled(_valuing_cancelled(_with_names(query, terms)), terms)


def _that_were_bought(query: Query, terms: Terms) -> Query:
    """A customer's products, or a product's customers, are those of sales: not of reviews, nor cancelled."""
    listed, lexicon = query.subject.name if query.subject else "", terms.lexicon
    kinds = {subject.field for test in query.conditions for subject in test.subjects}
    others = {"product": {"customer", "country", "region", "city"}, "customer": set(_GOODS)}.get(listed)
    is_of_sales = others and (kinds & others or query.period) and lexicon.measures["sales"].available
    if not is_of_sales or query.figures or query.having or query.reads_status or query.date != "by.date":
        return query
    return replace(query, having=(Condition("measure.orders > 0", ""),))


def _of_one_row(query: Query, terms: Terms) -> Query:
    """One product's lead time is neither a total nor an average."""
    first = query.figures[0] if len(query.figures) == 1 and query.conditions and not query.fields else None
    found = first and re.fullmatch(r'(?:sum|avg)\(("[^"]+"\."[^"]+")\)', first.sql())
    if not (first and found) or query.period or query.sides or query.share is not None:
        return query
    if terms.lexicon.rows(f"SELECT count({found[1]}) FROM shop WHERE {query.where}") != [[1]]:
        return query
    return replace(query, figures=(replace(first, label=re.sub("^(total|average) ", "", first.label)),))


def _each_product(query: Query, terms: Terms) -> Query:
    """Where words fit a few products, one price for them all would be none of theirs."""
    products = [s for test in query.conditions for s in test.subjects if s.field == "product"]
    is_each_ones = query.figures and {f.measure for f in query.figures} <= {"price", "cost", "days_of_stock"}
    if (
        is_each_ones
        and 1 < len(products) <= FEW
        and not (query.fields or query.sides or query.figures[0].over)
    ):
        return replace(query, fields=(terms.field(Term(name="product")),))
    return query


def _with_names(query: Query, terms: Terms) -> Query:
    """To list a code that was itself given is to ask what it stands for."""
    field = query.fields[0] if query.subject and len(query.fields) == 1 and not query.figures else None
    named = [
        s.field for test in query.conditions for s in test.subjects if field and test.column == field.column
    ]
    name = {"sku": "product"}.get(named[0], named[0]) if named else ""
    is_named = name in ("product", "customer") and name in terms.lexicon.roles
    return showing(query, [terms.field(Term(name=name))]) if is_named else query


def _is_a_listed_total(test: Filter, query: Query, terms: Terms) -> bool:
    """In a list, "products where stock < 10" tests each row's total, which is then shown."""
    if not (query.subject and test.op in COMPARISONS and test.term and terms.is_figure(test.term)):
        return False
    return (
        query.subject.name == "order" if test.term.name == "order_total" else query.subject.name != "review"
    )


def _is_a_total(test: Filter, query: Query, filters: Filters) -> bool:
    """`having` may also hold a test of a column that each listed or counted thing has once."""
    column = filters.terms.clear_column(test.term) if test.term and test.term.words else None
    subject = filters.subject if query.subject or not query.fields else None
    has_it_once = column and subject and column.table == subject.table
    if has_it_once and subject and filters.terms.lexicon.schema.tables[subject.table].key:
        return False
    return test.op in (*COMPARISONS, "or", "not")


def _names_the_subject(test: Filter, terms: Terms) -> bool:
    """ "Suppliers" among the filters says which things are meant, and leaves none out."""
    if test.op != "is" or not test.term or not test.term.words or terms.lexicon.matches(test.term.words):
        return False
    table, goods = terms.table(test.term), terms.lexicon.roles.get("product")
    return table is not None and table.name in (terms.home, goods and goods.table)


def combined(conditions: list[Condition], subject: Field | None) -> tuple[Condition, ...]:
    """No row is both a tent and a stove. So sales are of both together, and an order must hold each."""
    for first in conditions:
        alike = [c for c in conditions if c.column == first.column and _lists_its_values(c)]
        if len(alike) < 2 or set.intersection(*({s.value for s in each.subjects} for each in alike)):
            continue
        rest = [condition for condition in conditions if condition not in alike]
        is_about_goods = alike[0].subjects[0].field in _GOODS
        if subject and subject.name in ("customer", "order") and is_about_goods:
            among = f"{subject.identity} IN (SELECT {subject.identity} FROM shop WHERE "
            return (*rest, *(Condition(f"{among}{c.sql})", f"with {c.name}", c.name) for c in alike))
        both = either(alike)
        return (*rest, replace(both, label=both.label.replace(" or ", " and ")))
    return tuple(conditions)


def _lists_its_values(condition: Condition) -> bool:
    return bool(condition.subjects) and condition.subjects[0].among <= len(condition.subjects)


def _side_by_side(query: Query, sides: list[Condition], terms: Terms, is_ranked: bool) -> Query:
    """Beside another comparison or a ranking, the sides become groups."""
    column = sides[0].column
    is_grouped = any(field.column and field.column == column for field in query.fields)
    if not (is_grouped or query.versus or is_ranked):
        return replace(query, sides=tuple(sides))
    cases = " ".join(f"WHEN {side.sql} THEN {literal(side.name)}" for side in sides)
    group = Field(f"CASE {cases} END", terms.label(column) if column else "group")
    fields = query.fields if is_grouped else (group, *query.fields)
    return replace(query, fields=fields, conditions=(*query.conditions, either(sides)))


def _counts_those_that_pass(request: Request, having: Sequence[Filter], filters: Filters) -> bool:
    """In "customers with three orders, by country", the test is of each customer and not each country."""
    first = request.terms[0]
    is_counted = filters.subject is not None and filters.subject.name in ("customer", "product")
    return request.verb != "list" and first.name == "count" and is_counted and having[0].term != first


def _of_those_that_pass(query: Query, having: Sequence[Filter], filters: Filters) -> Query:
    subject = filters.subject or filters.terms.field(Term(name="customer"))
    tests = [filters.threshold(test, subject) for test in having]
    label = " and ".join(test.label for test in tests)
    kept = filters.among(subject, all_of(tests), label, all_of(query.conditions))
    if query.share is not None:
        return replace(query, share=(*query.share, kept))
    if not filters.subject:
        return replace(query, conditions=(*query.conditions, kept))
    # What is counted may have no rows in the period: products that sold nothing in July.
    count = filters.terms.count(Term(name="customer")) if subject.name == "customer" else query.figures[0]
    kept = replace(kept, label=f"{label} {query.scope}".strip())
    return replace(query, figures=(count, *query.figures[1:]), conditions=(kept,), period=None)


def _by_variant(query: Query, having: Sequence[Filter], terms: Terms) -> Query:
    """It is a size or a colour that runs out, where stock is kept by those."""
    stock, variant = (terms.lexicon.roles.get(role) for role in ("stock", "variant"))
    is_kept = stock and variant and variant.table in reached_from(terms.lexicon.schema.joins, stock.table)
    is_short = any(test.term == Term(name="stock") and test.op in ("<", "<=", "=") for test in having)
    if is_kept and is_short and [field.name for field in query.fields] == ["product"]:
        return replace(query, fields=(*query.fields, terms.field(Term(name="variant"))))
    return query


def _without_cancelled(query: Query, terms: Terms) -> Query:
    """The measures leave cancelled orders out, so a sum of one of their columns does too."""
    cancelled, schema = terms.lexicon.roles.get("cancelled"), terms.lexicon.schema
    if not (cancelled and query.figures) or query.reads_status:
        return query
    for figure in query.figures:
        is_of_orders = figure.table and cancelled.table in reached_from(schema.joins, figure.table)
        if figure.measure or not is_of_orders or not figure.aggregates[0].startswith("sum("):
            return query
    if not terms.lexicon.rows("SELECT 1 FROM shop WHERE by.is_cancelled LIMIT 1"):
        return query
    return replace(query, conditions=(*query.conditions, NOT_CANCELLED))


def _valuing_cancelled(query: Query) -> Query:
    """Cancelled orders are no sales, but have a value for whoever asks about them."""

    def picks_them(test: Condition) -> bool:
        by_status = test.subjects and test.subjects[0].field == "status" and NOT_A_SALE.search(test.name)
        return test.sql == "by.is_cancelled" or bool(by_status)

    if not any(map(picks_them, (*query.conditions, *query.sides, *(query.share or ())))):
        return query
    figures = list(query.figures)
    for place, figure in enumerate(figures):
        if figure.measure in _OF_ANY_ORDER and figure.formula == "{0}":
            sql, label = _OF_ANY_ORDER[figure.measure]
            figures[place] = replace(figure, aggregates=(sql,), label=label, measure="")
    return replace(query, figures=tuple(figures))
