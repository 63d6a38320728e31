"""The reader never sees the shop, so it may take a SKU for an order, or a product for a figure."""

import re
from collections.abc import Iterator

from data.names import TRADE
from workers.link.errors import Ambiguous
from workers.link.lexicon import GOODS, Lexicon
from workers.link.words import holds, stems
from workers.requests.request import Filter, Request, Term, parts_of, rewritten

_PEOPLE = ("customer", "customer_key", "customer_id", "email")


def rereadings(request: Request, lexicon: Lexicon) -> Iterator[Request]:
    """What a request that does not link may mean, given what its words are in this shop."""
    if request.verb == "order" and len(request.terms) == 1:
        yield from about(request, request.terms[0], lexicon)
    if request.verb in ("show", "list"):
        for reread in (_as_stock, _as_two_terms, _as_tally, _as_products):
            yield from reread(request, lexicon)


def _only(request: Request, words: str) -> Request:
    return request.but(where=(*request.where, Filter(op="is", term=Term(words=words))))


def _as_two_terms(request: Request, lexicon: Lexicon) -> Iterator[Request]:
    """A name may be quoted along with a figure or a group: "Theo tips", by "harness sizes"."""
    for term in (*request.terms[:1], *request.by):
        name, _, last = term.words.rpartition(" ")
        is_a_figure = lexicon.measure_named(last) in ("sales", "orders", "units") or lexicon.own_amount(last)
        if name and request.verb == "show" and (is_a_figure or role_named(name, lexicon) in GOODS):
            yield _only(rewritten(request, term, Term(words=last)), name)


def _as_tally(request: Request, lexicon: Lexicon) -> Iterator[Request]:
    """In place of a figure, a product means its units, a code its orders, and a mailing list its people."""
    term = next((p for p in parts_of(request.terms[0]) if isinstance(p, Term) and p.words), Term())
    role = role_named(term.words, lexicon) if term.words and request.verb == "show" else ""
    aliases = (a for name, a in TRADE["aliases"].items() if holds(stems(term.words), tuple(name.split())))
    if role in (*GOODS, "discount_code"):
        tally = Term(name="orders" if role == "discount_code" else "units")
        yield _only(
            rewritten(rewritten(request, Term(name="count", of=(term,)), tally), term, tally), term.words
        )
    elif any(fit == 1 for alias in aliases if " " in alias for fit, _ in lexicon.columns_named(alias)):
        yield _only(request.but(terms=(Term(name="customer"),)), term.words)


def _as_products(request: Request, lexicon: Lexicon) -> Iterator[Request]:
    """A group named by a kind of goods ranks products: all of them, or those with that in their name."""
    words = request.by[0].words if len(request.by) == 1 and request.rank else ""
    if words and role_named(words, lexicon) in GOODS and "product" in lexicon.roles:
        every = request.but(by=(Term(name="product"),))
        if role_named(words, lexicon, whole=True) == "category":
            yield _only(every, words)
        else:
            choices = [("Any product", every), (f"Only those called “{words}”", _only(every, words))]
            raise Ambiguous(f"What do you mean by “{words}”?", request, choices)


def name_and_column(request: Request, lexicon: Lexicon) -> Request | None:
    """A message that is only a name and one of its columns asks for that cell: "Acme credit limit"."""
    words = re.findall(r"[\w'’]+", request.said)
    own = lexicon.roles["customer_id"].table if "customer_id" in lexicon.roles else ""
    for cut in range(1, len(words) if len(words) <= 6 else 0):
        halves = " ".join(words[:cut]), " ".join(words[cut:])
        for name, asked in (halves, halves[::-1]):
            if role_named(name, lexicon) == "customer" and any(
                fit >= 0.7 and (column.table == own or column.personal)
                for fit, column in lexicon.columns_named(asked)
            ):
                where = (Filter(op="is", term=Term(words=name)),)
                return Request(verb="list", terms=(Term(words=asked),), where=where, said=request.said)
    return None


def about(request: Request, term: Term, lexicon: Lexicon) -> Iterator[Request]:
    role, where = role_named(term.words, lexicon, whole=True), (Filter(op="is", term=term),)
    if role in _PEOPLE and request.aspects:
        yield request.but(kind="latest", terms=(), where=where)
    elif role in _PEOPLE:
        yield Request(verb="list", terms=(Term(name="order"),), where=where, said=request.said)
    elif role in (*GOODS, "discount_code"):
        names = ("stock", "units", "sales") if role in GOODS else ("orders", "sales", "discounts")
        if terms := tuple(Term(name=name) for name in names if lexicon.measures[name].available):
            yield Request(verb="show", terms=terms, where=where, said=request.said)


def role_named(words: str, lexicon: Lexicon, whole: bool = False) -> str:
    roles = (lexicon.role_of(match.column) for match in lexicon.matches(words) if match.whole or not whole)
    return next((role for role in roles if role in (*GOODS, *_PEOPLE, "discount_code")), "")


def _as_stock(request: Request, lexicon: Lexicon) -> Iterator[Request]:
    """Some words, such as "inbound", filter nothing: they name a kind of stock with its own columns."""
    first = request.terms[0]
    if first.name not in ("", "stock", "units", "product", "sku", "order") or request.period:
        return
    for term in (first, *(test.term for test in request.where if test.op == "is")):
        if term and term.words and lexicon.kind_of_stock(term.words):
            kind = term.words.upper() if len(term.words) <= 3 else term.words
            stock = Term(words=kind if "stock" in stems(kind) else f"{kind} stock")
            limits = [test for test in (*request.where, *request.having) if test.number]
            where = tuple(test for test in request.where if test.term != term and test not in limits)
            shown = request.but(verb="show", terms=(stock,), where=where, of=None, having=())
            having = tuple(test.model_copy(update={"term": stock}) for test in limits)
            if (where or request.by) and not limits:
                yield shown
            elif len(limits) <= 1:
                some = Filter(op=">", term=stock, number="0")
                yield shown.but(by=request.by or (Term(name="product"),), having=having or (some,))
