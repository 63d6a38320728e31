"""What customers owe: the orders that are unpaid or overdue, and their amount."""

import re
from dataclasses import replace

from data.catalogue.layouts import names
from data.names import TRADE, literal
from data.schema import Column
from tools.analysis.figures import measure_figure
from tools.analysis.query import Condition, Figure, Query, reference
from tools.formats import listed
from workers.link.columns import DATES, GOOD_FIT, NUMBERS
from workers.link.errors import Unlinked
from workers.link.lexicon import Lexicon
from workers.link.words import stems
from workers.requests.request import Filter, Request, Term, parts_of, rewritten

OWED = Term(words="amount owed")
_NONE = "No order is marked as unpaid."


def debt_in(words: str) -> str:
    """ "unpaid" or "overdue", if the words are the trade's for either."""
    said = set(stems(words))
    return next((kind for kind in ("overdue", "unpaid") if said & set(stems(TRADE["debts"][kind]))), "")


def about_debts(request: Request, lexicon: Lexicon) -> Request:
    """The reader has no word for a debt, and quotes one as a figure or a test. Each becomes the same."""
    tests = {test: _debt_tested(test) for test in (*request.where, *request.having)}
    terms = [part for part in parts_of(request) if isinstance(part, Term) and debt_in(part.words)]
    kinds = {*tests.values(), *(debt_in(term.words) for term in terms)} - {""}
    if not kinds or request.verb not in ("show", "list") or any(_is_the_shops(t, lexicon) for t in terms):
        return request
    said = stems(request.said)
    if {"outstand", "order"} <= set(said) and any(tests.values()) and "unfulfilled" in lexicon.roles:
        waiting = Filter(op="state", term=Term(name="unfulfilled"))  # an order is outstanding until sent
        return request.but(where=tuple(waiting if tests[test] else test for test in request.where))
    debt = Filter(op="is", term=Term(words=min(kinds)))
    limits = [t.model_copy(update={"term": OWED}) for t in tests if tests[t] and t.number.strip("0")]
    request = request.but(where=tuple(test for test in request.where if not tests[test]))
    request = request.but(having=(*(test for test in request.having if not tests[test]), *limits))
    for term in terms:
        request = rewritten(request, Term(name="count", of=(term,)), Term(name="orders"))
        request = rewritten(rewritten(request, Term(name="sum", of=(term,)), OWED), term, OWED)
    if request.verb == "show":
        request = rewritten(request, Term(name="sales"), OWED)
    elif request.terms == (Term(name="customer"),):
        request = request.but(verb="show", terms=(OWED,), by=request.terms)
    elif request.terms == (OWED,):
        request = request.but(terms=(Term(name="order"),))
    return request.but(where=(*request.where, debt))


def _debt_tested(test: Filter) -> str:
    inner = test.filters[0].term if test.op in ("not", "without") and len(test.filters) == 1 else None
    if inner and stems(inner.words) == ("paid",):
        return "unpaid"
    named = test.value or (test.filters[0].term if test.op == "with" and test.filters else test.term)
    return debt_in(named.words) if named else ""


def _is_the_shops(term: Term, lexicon: Lexicon) -> bool:
    """A column or a product of that very name."""
    named = any(fit >= GOOD_FIT for fit, _ in lexicon.columns_named(term.words))
    return named or any(lexicon.role_of(m.column) == "product" for m in lexicon.matches(term.words))


def amount_owed(lexicon: Lexicon) -> Figure:
    if balance := _balance(lexicon):
        return Figure((f"sum({reference(balance)})",), OWED.words, "currency", table=balance.table)
    name = "order_total" if lexicon.measures["order_total"].available else "sales"
    return replace(measure_figure(lexicon.schema, name), label=OWED.words)


def owing(kind: str, lexicon: Lexicon, notes: list[str]) -> Condition:
    sql, basis = _unpaid(lexicon)
    due = _column(lexicon, "due_date", DATES)
    if kind == "overdue" and due:
        notes.append(f"That counts {basis} that were due before today." if basis else _NONE)
        return Condition(f"{sql} AND {reference(due)} < '{lexicon.schema.today}'", "overdue", "overdue")
    status = next((c for c in _statuses(lexicon) if _values(lexicon, c, "overdue")), None)
    if kind == "overdue" and status:
        return Condition(_among(status, _values(lexicon, status, "overdue")), "marked overdue", "overdue")
    opening = "The data has no due dates, so that" if kind == "overdue" else "That"
    notes.append(f"{opening} counts {basis}." if basis else _NONE)
    return Condition(sql, "awaiting payment", "unpaid")


def said_once(query: Query) -> Query:
    """An amount that is owed goes without saying that it is unpaid."""
    debt = next((test for test in query.conditions if test.name in ("unpaid", "overdue")), None)
    if not (debt and query.figures) or query.figures[0].label != OWED.words:
        return query
    conditions = (replace(test, label="") if test == debt else test for test in query.conditions)
    query = replace(query, conditions=tuple(conditions))
    owed, ranking = query.figures[0], query.ranking
    amount = replace(owed, label="amount overdue") if debt.name == "overdue" else owed
    ranking = replace(ranking, by=amount) if ranking and ranking.by == owed else ranking
    return replace(query, figures=(amount, *query.figures[1:]), ranking=ranking)


def _unpaid(lexicon: Lexicon) -> tuple[str, str]:
    """A test for what is not yet paid, and what it goes by, unless nothing is marked so."""
    if balance := _balance(lexicon):
        return f"{reference(balance)} > 0", "balances above zero"
    sold = " AND by.counts" * ("counts" in lexicon.roles)
    statuses = _statuses(lexicon)
    for column in statuses:
        values = [v for meaning in ("overdue", "waiting", "held") for v in _values(lexicon, column, meaning)]
        if _values(lexicon, column, "paid"):  # elsewhere, "pending" is about the parcel
            values += _values(lexicon, column, "pending")
        if values := list(dict.fromkeys(values)):
            in_full = ", each in full" * any("part" in value.lower() for value in values)
            return _among(column, values) + sold, f"orders marked {listed(values, 'or')}{in_full}"
    if status := next((c for c in statuses if _values(lexicon, c, "paid")), None):
        return f"{reference(status)} IS NULL{sold}", ""
    if paid := _column(lexicon, "paid_date", DATES):
        return f"{reference(paid)} IS NULL{sold}", "orders with no date of payment"
    if flag := _column(lexicon, "paid_date", ("boolean",)):
        return f"NOT coalesce({reference(flag)}, false){sold}", "orders not marked paid"
    if statuses and lexicon.schema.catalogue.exports[statuses[0].table].platform:  # it would have said so
        return (f"{reference(statuses[0])} IS NULL{sold}", "")
    raise Unlinked("The files do not say which orders have been paid. Add a payment status or date to them.")


def _balance(lexicon: Lexicon) -> Column | None:
    """Some exports have the column, and leave it empty."""
    column = _column(lexicon, "balance", NUMBERS)
    return (
        column
        if column and lexicon.rows(f"SELECT 1 FROM shop WHERE {reference(column)} > 0 LIMIT 1")
        else None
    )


def _statuses(lexicon: Lexicon) -> list[Column]:
    status = lexicon.roles.get("status")
    named = (c for c in lexicon.schema.columns if re.search(r"(?i)(pay|financ|invoice).*stat|^paid", c.name))
    return [column for column in dict.fromkeys([*named, status]) if column and column.kind == "text"]


def _values(lexicon: Lexicon, column: Column, meaning: str) -> list[str]:
    pattern = names()["payments"][meaning]
    return [v for v in lexicon.shop.values(column, 30) if re.search(pattern, re.sub("[-_]", " ", v.lower()))]


def _among(column: Column, values: list[str]) -> str:
    return f"{reference(column)} IN ({', '.join(map(literal, values))})"


def _column(lexicon: Lexicon, name: str, kinds: tuple[str, ...]) -> Column | None:
    """Of the table that holds the orders, or a list of invoices."""
    order = lexicon.roles.get("order")
    found = (
        (fit, column)
        for words in TRADE["debts"][name].split(", ")
        for fit, column in lexicon.columns_named(words)
        if fit >= GOOD_FIT and column.kind in kinds and (not order or column.table == order.table)
    )
    return max(found, key=lambda pair: pair[0], default=(0, None))[1]
