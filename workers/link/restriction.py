"""Places a request's filters: on rows, on each group's totals, side by side, or as the part of a share."""

import re
from collections.abc import Sequence
from dataclasses import replace

from data.money import NOT_A_SALE
from data.names import literal
from tools.analysis.builder import among
from tools.analysis.query import NOT_CANCELLED, Condition, Field, Figure, Query
from workers.link.columns import KEYS
from workers.link.conditions import either
from workers.link.errors import Unlinked
from workers.link.filters import Linker
from workers.link.lexicon import GOODS, PLACES
from workers.link.selection import FEW, showing
from workers.requests.names import COMPARISONS
from workers.requests.request import Filter, Request, Term

_OF_ANY_ORDER = {"sales": ("sum(by.sales)", "value of goods"), "units": ("sum(by.quantity)", "units ordered")}


def restricted(query: Query, request: Request, linker: Linker) -> Query:
    having = [test for test in request.where if _is_a_listed_total(test, query, linker)]
    having += [test for test in request.having if _is_a_total(test, query, linker)]
    where = [test for test in (*request.where, *request.having) if test not in having]
    sides = next((f for f in where if f.op == "vs" and request.verb == "show" and not query.subject), None)
    where = [test for test in where if test != sides and not _names_the_subject(test, linker)]

    conditions = combined(linker.conditions(where), linker.subject)
    if request.verb == "share":
        query = replace(query, share=conditions, conditions=tuple(linker.conditions(request.within)))
    else:
        query = replace(query, conditions=conditions)
    if sides:
        query = _side_by_side(query, linker.conditions(sides.filters), linker, bool(request.rank))
    if having and query.fields and not _counts_those_that_pass(request, having, linker):
        tests = (linker.threshold(test, query.subject or query.fields[-1]) for test in having)
        query = replace(_by_variant(query, having, linker), having=tuple(tests))
    elif having:
        query = _of_those_that_pass(query, having, linker)
    if query.share == () and not query.fields:
        raise Unlinked("I can't tell which share you mean. Name the part: “what share of sales is ...?”")
    tested = (*query.having, *(query.conditions if query.subject else ()))
    query = showing(query, [part for test in tested for part in test.shown])
    for refine in (_that_were_bought, _of_one_row, _each_product, _with_names, _with_cancelled_settled):
        query = refine(query, linker)
    return query


def _that_were_bought(query: Query, linker: Linker) -> Query:
    """A customer's products, or a product's customers, are those of sales: not of reviews, nor cancelled."""
    listed = query.subject.name if query.subject else ""
    kinds = {subject.field for test in query.conditions for subject in test.subjects}
    others = {"product": {"customer", *PLACES}, "customer": set(GOODS)}.get(listed)
    is_of_sales = others and (kinds & others or query.period) and linker.lexicon.has("sales")
    if not is_of_sales or query.figures or query.having or query.reads_status or query.date != "by.date":
        return query
    return replace(query, having=(Condition("measure.orders > 0", ""),))


def _of_one_row(query: Query, linker: Linker) -> Query:
    """A figure from one row, such as a product's lead time, is not called a total or an average."""
    first = query.figures[0] if len(query.figures) == 1 and query.conditions and not query.fields else None
    found = first and re.fullmatch(r'(?:sum|avg)\(("[^"]+"\."[^"]+")\)', first.sql())
    if not (first and found) or query.period or query.sides or query.share is not None:
        return query
    if linker.lexicon.rows(f"count({found[1]})", query.where) != [[1]]:
        return query
    return replace(query, figures=(replace(first, label=re.sub("^(total|average) ", "", first.label)),))


def _each_product(query: Query, linker: Linker) -> Query:
    """Where words fit a few products, gives the price of each, as their average would be none of theirs."""
    products = [s for test in query.conditions for s in test.subjects if s.field == "product"]
    is_each_ones = query.figures and {f.measure for f in query.figures} <= {"price", "cost", "days_of_stock"}
    if not is_each_ones or query.fields or query.sides or query.figures[0].over:
        return query
    return showing(query, [linker.field(Term(name="product"))]) if 1 < len(products) <= FEW else query


def _with_names(query: Query, linker: Linker) -> Query:
    """Adds the name to a list of a code that was itself given, which asks what the code stands for."""
    if not query.subject or len(query.fields) != 1 or query.figures:
        return query
    tests = (test for test in query.conditions if test.subjects and test.column == query.fields[0].column)
    name = next((test.subjects[0].field for test in tests), "").replace("sku", "product")
    return showing(query, [linker.field(Term(name=name))]) if name in KEYS and name in linker.roles else query


def _is_a_listed_total(test: Filter, query: Query, linker: Linker) -> bool:
    """In a list, "products where stock < 10" tests each row's total, which is then shown."""
    if not (query.subject and test.op in COMPARISONS and test.term and linker.is_figure(test.term)):
        return False
    kind = query.subject.name
    return kind == "order" if test.term.name == "order_total" else kind != "review"


def _is_a_total(test: Filter, query: Query, linker: Linker) -> bool:
    """`having` may also hold a test of a column that each listed or counted thing has once."""
    column = linker.clear_column(test.term) if test.term and test.term.words else None
    subject = linker.subject if query.subject or not query.fields else None
    if column and subject and column.table == subject.table and linker.schema.tables[subject.table].key:
        return False
    return test.op in (*COMPARISONS, "or", "not")


def _names_the_subject(test: Filter, linker: Linker) -> bool:
    """A filter such as "suppliers" only says which kind of thing is meant, and leaves none out."""
    if test.op != "is" or not test.term or not test.term.words or linker.lexicon.matches(test.term.words):
        return False
    table, goods = linker.table(test.term), linker.roles.get("product")
    return table is not None and table.name in (linker.home, goods and goods.table)


def combined(conditions: list[Condition], subject: Field | None) -> tuple[Condition, ...]:
    """Mends "tents and stoves", which no row is: sales are of both together, and an order must hold each."""
    for first in conditions:
        alike = [c for c in conditions if c.column == first.column and _lists_its_values(c)]
        if len(alike) < 2 or set.intersection(*({s.value for s in each.subjects} for each in alike)):
            continue
        rest = [condition for condition in conditions if condition not in alike]
        is_about_goods = alike[0].subjects[0].field in GOODS
        if subject and subject.name in ("customer", "order") and is_about_goods:
            return (*rest, *(replace(among(subject, c, label=f"with {c.name}"), name=c.name) for c in alike))
        both = either(alike)
        return (*rest, replace(both, label=both.label.replace(" or ", " and ")))
    return tuple(conditions)


def _lists_its_values(condition: Condition) -> bool:
    return bool(condition.subjects) and condition.subjects[0].among <= len(condition.subjects)


def _side_by_side(query: Query, sides: list[Condition], linker: Linker, is_ranked: bool) -> Query:
    """Beside another comparison or a ranking, the sides become groups."""
    column = sides[0].column
    is_grouped = any(field.column and field.column == column for field in query.fields)
    if not (is_grouped or query.versus or is_ranked):
        return replace(query, sides=tuple(sides))
    cases = " ".join(f"WHEN {side.sql} THEN {literal(side.name)}" for side in sides)
    group = Field(f"CASE {cases} END", linker.label(column) if column else "group")
    fields = query.fields if is_grouped else (group, *query.fields)
    return replace(query, fields=fields, conditions=(*query.conditions, either(sides)))


def _counts_those_that_pass(request: Request, having: Sequence[Filter], linker: Linker) -> bool:
    """In "customers with three orders, by country", the test is of each customer and not each country."""
    first = request.terms[0]
    is_counted = linker.is_about("customer", "product")
    return request.verb != "list" and first.name == "count" and is_counted and having[0].term != first


def _of_those_that_pass(query: Query, having: Sequence[Filter], linker: Linker) -> Query:
    subject = linker.subject or linker.field(Term(name="customer"))
    tests = [linker.threshold(test, subject) for test in having]
    kept = linker.passing(subject, tests, *query.conditions)
    if query.share is not None:
        return replace(query, share=(*query.share, kept))
    if not linker.subject:
        return replace(query, conditions=(*query.conditions, kept))
    # What is counted may have no rows in the period: products that sold nothing in July.
    count = linker.count(Term(name="customer")) if subject.name == "customer" else query.figures[0]
    kept = replace(kept, label=f"{kept.label} {query.scope}".strip())
    return replace(query, figures=(count, *query.figures[1:]), conditions=(kept,), period=None)


def _by_variant(query: Query, having: Sequence[Filter], linker: Linker) -> Query:
    """Where stock is kept by size or colour, a list of what is low names those too."""
    stock, variant = (linker.roles.get(role) for role in ("stock", "variant"))
    is_kept = stock and variant and variant.table in linker.reached_from(stock.table)
    is_short = any(test.term == Term(name="stock") and test.op in ("<", "<=", "=") for test in having)
    is_short &= [field.name for field in query.fields] == ["product"]
    return showing(query, [linker.field(Term(name="variant"))]) if is_kept and is_short else query


def _with_cancelled_settled(query: Query, linker: Linker) -> Query:
    """Cancelled orders have a value for whoever asks about them. Any other sum leaves them out."""
    if any(map(_picks_cancelled, (*query.conditions, *query.sides, *(query.share or ())))):
        return replace(query, figures=tuple(map(_of_any_order, query.figures)))
    cancelled = linker.roles.get("cancelled")
    are_sums = query.figures and all(figure.aggregates[0].startswith("sum(") for figure in query.figures)
    if not (cancelled and are_sums) or query.reads_status:  # a measure leaves them out already
        return query
    are_of_orders = all(cancelled.table in linker.reached_from(figure.table) for figure in query.figures)
    has_any = are_of_orders and linker.lexicon.rows("1", "by.is_cancelled")
    return replace(query, conditions=(*query.conditions, NOT_CANCELLED)) if has_any else query


def _picks_cancelled(test: Condition) -> bool:
    by_status = test.subjects and test.subjects[0].field == "status" and NOT_A_SALE.search(test.name)
    return test.states == (test.name,) == ("cancelled",) or bool(by_status)


def _of_any_order(figure: Figure) -> Figure:
    if figure.measure not in _OF_ANY_ORDER or figure.formula != "{0}":
        return figure
    sql, label = _OF_ANY_ORDER[figure.measure]
    return replace(figure, aggregates=(sql,), label=label, measure="")
