"""What customers owe: the orders that are unpaid or overdue, and their amount."""

import re
from dataclasses import replace

from data.catalogue.layouts import names
from data.names import TRADE
from data.schema import Column
from tools.analysis.figures import measure_figure
from tools.analysis.query import Condition, Figure, reference
from tools.formats import listed
from workers.link.conditions import one_of
from workers.link.errors import Unlinked
from workers.link.lexicon import DATES, GOOD_FIT, NUMBERS, Lexicon
from workers.link.words import stems
from workers.requests.request import Filter, Request, Term, parts_of, rewritten

AMOUNTS = {"overdue": "amount overdue", "unpaid": "amount owed"}  # each kind of debt, and its figure


def debt_in(words: str) -> str:
    """The kind of debt that the words are the trade's name for, if any."""
    return next((kind for kind in AMOUNTS if set(stems(words)) & set(stems(TRADE["debts"][kind]))), "")


def about_debts(request: Request, lexicon: Lexicon) -> Request:
    """The language has no word for a debt, so one may be quoted in many ways. Each becomes the same."""
    tests = {test: _debt_tested(test) for test in (*request.where, *request.having)}
    terms = [part for part in parts_of(request) if isinstance(part, Term) and debt_in(part.words)]
    kinds = {*tests.values(), *(debt_in(term.words) for term in terms)} - {""}
    if not kinds or request.verb not in ("show", "list") or any(_is_the_shops(t, lexicon) for t in terms):
        return request
    owed = Term(words=AMOUNTS[min(kinds)])
    limits = [t.model_copy(update={"term": owed}) for t in tests if tests[t] and t.number.strip("0")]
    request = request.but(where=tuple(test for test in request.where if not tests[test]))
    request = request.but(having=(*(test for test in request.having if not tests[test]), *limits))
    for term in terms:
        request = rewritten(request, Term(name="count", of=(term,)), Term(name="orders"))
        request = rewritten(rewritten(request, Term(name="sum", of=(term,)), owed), term, owed)
    if request.verb == "show":
        request = rewritten(request, Term(name="sales"), owed)
    elif request.terms == (Term(name="customer"),):
        request = request.but(verb="show", terms=(owed,), by=request.terms)
    elif request.terms == (owed,):
        request = request.but(terms=(Term(name="order"),))
    debt = owed if request.terms[0] == owed else Term(words=min(kinds))
    return request.but(where=(*request.where, Filter(op="is", term=debt)))


def _debt_tested(test: Filter) -> str:
    inner = test.filters[0].term if test.op in ("not", "without") and len(test.filters) == 1 else None
    if inner and stems(inner.words) == ("paid",):
        return "unpaid"
    named = test.value or (test.filters[0].term if test.op == "with" and test.filters else test.term)
    return debt_in(named.words) if named else ""


def _is_the_shops(term: Term, lexicon: Lexicon) -> bool:
    """Whether the shop has a column or a product of that very name."""
    named = any(fit >= GOOD_FIT for fit, _ in lexicon.columns_named(term.words))
    return named or any(match.role == "product" for match in lexicon.matches(term.words))


def amount_owed(words: str, lexicon: Lexicon) -> Figure:
    label = AMOUNTS[owing(words, lexicon, []).name]  # with no due dates, none is called overdue
    if balance := _balance(lexicon):
        return Figure((f"sum({reference(balance)})",), label, "currency", table=balance.table)
    name = "order_total" if lexicon.has("order_total") else "sales"
    return replace(measure_figure(lexicon.schema, name), label=label)


def owing(words: str, lexicon: Lexicon, notes: list[str]) -> Condition:
    """The test for a kind of debt. Given by its figure's name, it has no label, as that says it all."""
    kind, label, (column, sql, basis) = debt_in(words), "awaiting payment", _unpaid(lexicon)
    note, due = f"That counts {basis}.", None
    if kind == "overdue":
        marked = ((c, values) for c in _statuses(lexicon) if (values := _values(lexicon, c, "overdue")))
        if due := _column(lexicon, "due_date", DATES):
            sql, label = f"{sql} AND {reference(due)} < '{lexicon.schema.today}'", kind
            note = f"That counts {basis} that were due before today."
        elif found := next(marked, None):
            column, sql, label, note = found[0], one_of(reference(found[0]), found[1]), "marked overdue", ""
        else:
            kind, note = "unpaid", f"The data has no due dates, so that counts {basis}."
    notes += [note if basis else "No order is marked as unpaid."] if note else []
    return Condition(
        sql, label if words in AMOUNTS else "", kind, columns=(column, due) if due else (column,)
    )


def _unpaid(lexicon: Lexicon) -> tuple[Column, str, str]:
    """The column that shows what is unpaid, a test of it, and the test in words, unless no row is marked."""
    if balance := _balance(lexicon):
        return balance, f"{reference(balance)} > 0", "balances above zero"
    sold, statuses = " AND by.counts" * ("counts" in lexicon.roles), _statuses(lexicon)
    for column in statuses:
        pending = ["pending"] if _values(lexicon, column, "paid") else []  # elsewhere, it is about the parcel
        if values := _values(lexicon, column, "overdue", "waiting", "held", *pending):
            in_full = ", each in full" * any("part" in value.lower() for value in values)
            basis = f"orders marked {listed(values, 'or')}{in_full}"
            return column, one_of(reference(column), values) + sold, basis
    if status := next((c for c in statuses if _values(lexicon, c, "paid")), None):
        return status, f"{reference(status)} IS NULL{sold}", ""
    if paid := _column(lexicon, "paid_date", DATES):
        return paid, f"{reference(paid)} IS NULL{sold}", "orders with no date of payment"
    if flag := _column(lexicon, "paid_date", ("boolean",)):
        return flag, f"NOT coalesce({reference(flag)}, false){sold}", "orders not marked paid"
    if statuses and lexicon.schema.catalogue.exports[statuses[0].table].platform:  # a platform marks any debt
        return statuses[0], f"{reference(statuses[0])} IS NULL{sold}", ""
    raise Unlinked("The files do not say which orders have been paid. Add a payment status or date to them.")


def _balance(lexicon: Lexicon) -> Column | None:
    """The column of balances, unless the export leaves it empty."""
    column = _column(lexicon, "balance", NUMBERS)
    return column if column and lexicon.rows("1", f"{reference(column)} > 0") else None


def _statuses(lexicon: Lexicon) -> list[Column]:
    named = (c for c in lexicon.schema.columns if re.search(r"(?i)(pay|financ|invoice).*stat|^paid", c.name))
    return [c for c in dict.fromkeys([*named, *lexicon.columns_for("status")]) if c.kind == "text"]


def _values(lexicon: Lexicon, column: Column, *meanings: str) -> list[str]:
    pattern = "|".join(names()["payments"][meaning] for meaning in meanings)
    return [v for v in lexicon.shop.values(column, 30) if re.search(pattern, re.sub("[-_]", " ", v.lower()))]


def _column(lexicon: Lexicon, name: str, kinds: tuple[str, ...]) -> Column | None:
    """A column by one of its usual names, in the table of orders or, without one, in any."""
    order, usual = lexicon.roles.get("order"), TRADE["debts"][name].split(", ")
    named = (pair for words in usual for pair in lexicon.columns_named(words, kinds))
    found = ((fit, c) for fit, c in named if fit >= GOOD_FIT and (not order or c.table == order.table))
    return max(found, key=lambda pair: pair[0], default=(0, None))[1]
