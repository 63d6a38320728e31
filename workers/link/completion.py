"""Gives a request the form that suits what its words name in this shop, which the reader never sees."""

import re

from workers.link.lexicon import GOOD_FIT, Lexicon
from workers.link.rereading import about, role_named
from workers.link.words import stems
from workers.requests.request import Filter, Request, Term


def completed(requests: list[Request], lexicon: Lexicon) -> list[Request]:
    """Several figures of the same rows become one step. A lone step is then completed."""
    first, *rest = requests
    if first.verb == "show" and first.rank:  # a ranking already gives the figure of what it names
        again = Request(verb="show", terms=first.terms, where=(Filter(op="that"),), said=first.said)
        requests = [first, *(rest := [request for request in rest if request != again])]
    if first.verb == "show" and not first.rank and all(r.but(terms=first.terms) == first for r in rest):
        first, rest = first.but(terms=tuple(term for request in requests for term in request.terms)), []
    if rest:
        return requests
    for complete in (_only_a_name, _as_marked, _as_amounts, _as_one_order):
        first = complete(first, lexicon)
    return [first]


def _as_marked(request: Request, lexicon: Lexicon) -> Request:
    """To count a yes-or-no column is to count what it marks, and not its two values."""
    counted = request.terms[0].of[0] if [term.name for term in request.terms] == ["count"] else Term()
    named = lexicon.columns_named(counted.words) if counted.words and request.verb == "show" else []
    fit, column = max(named, key=lambda pair: pair[0], default=(0, None))
    if not column or fit < GOOD_FIT or not (column.kind == "boolean" or column.role == "flag"):
        return request
    noun = counted.words.rpartition(" ")[2]
    if not lexicon.measure_named(noun) and not lexicon.table_named(noun)[1]:
        return request
    things = Term(name="count", of=(Term(words=noun),))
    return request.but(terms=(things,), where=(*request.where, Filter(op="is", term=counted)))


def _as_amounts(request: Request, lexicon: Lexicon) -> Request:
    """Cash sales are a till's Cash column, and gift card sales its Gift Card Sales."""
    if request.verb != "show" or request.terms != (Term(name="sales"),) or len(request.where) != 1:
        return request
    tests = request.where[0].filters if request.where[0].op == "vs" else request.where
    names = [test.term.words for test in tests if test.op == "is" and test.term and test.term.words]
    unknown = (name for name in names if not any(match.whole for match in lexicon.matches(name)))
    columns = [lexicon.own_amount(name) or lexicon.own_amount(f"{name} sales") for name in unknown]
    terms = tuple(Term(words=column.name) for column in columns if column)
    return request.but(terms=terms, where=()) if len(terms) == len(tests) else request


def _as_one_order(request: Request, lexicon: Lexicon) -> Request:
    """An order that is named, or is the oldest or the latest of a list, is told in full."""
    term = request.where[0].term if len(request.where) == 1 and request.where[0].op == "is" else None
    is_a_total = (
        request.verb == "show" and not request.by and request.terms[0].name in ("sales", "units", "orders")
    )
    if term and term.words and is_a_total and re.search(r"\d", term.words):
        columns = {match.column.name for match in lexicon.matches(term.words) if match.whole}
        if "order" in lexicon.roles and columns == {lexicon.roles["order"].name}:
            return Request(verb="order", terms=(term,), said=request.said)
    rank = request.rank
    is_one = (
        rank and rank.limit == 1 and rank.end != "ends" and rank.by == Term(name="date") and not rank.skip
    )
    is_of_orders = request.verb == "list" and request.terms == (Term(name="order"),) and not request.having
    if rank and is_one and is_of_orders and lexicon.schema.orders:
        return request.but(verb="order", kind="latest" if rank.end == "top" else "first", terms=(), rank=None)
    return request


def _only_a_name(request: Request, lexicon: Lexicon) -> Request:
    """A message that is a name and no more asks what is known of it, and not for the name again."""
    term = request.where[0].term if request.verb == "list" and len(request.where) == 1 else None
    is_all = term and term.words and stems(term.words) == stems(request.said)
    if term and request.terms == (Term(name="customer"),) and not (request.period or request.having):
        is_all = is_all or (
            request.where[0].op == "is" and role_named(term.words, lexicon, True) == "customer"
        )
    return next(about(request, term, lexicon), request) if term and is_all else request
