"""The reader never sees the shop, so it may take a SKU for an order, or a product for a figure."""

from collections.abc import Iterator

from workers.link.lexicon import Lexicon
from workers.link.words import stems
from workers.requests.request import Filter, Request, Term, parts_of, rewritten

_GOODS = ("product", "variant", "sku", "category", "vendor")
_PEOPLE = ("customer", "customer_key", "customer_id", "email")


def rereadings(request: Request, lexicon: Lexicon) -> Iterator[Request]:
    """What a request that does not link may mean, given what its words are in this shop."""
    if request.verb == "order" and len(request.terms) == 1:
        yield from about(request, request.terms[0], lexicon)
    if request.verb not in ("show", "list"):
        return
    yield from _as_stock(request, lexicon)
    quoted = (part for part in parts_of(request.terms[0]) if isinstance(part, Term) and part.words)
    if (term := next(quoted, None)) and (role := _role_of(term.words, lexicon)) in (*_GOODS, "discount_code"):
        tally = Term(name="orders" if role == "discount_code" else "units")
        tallied = rewritten(rewritten(request, Term(name="count", of=(term,)), tally), term, tally)
        if request.verb == "show":
            yield tallied.but(where=(*request.where, Filter(op="is", term=term)))


def only_a_name(request: Request, lexicon: Lexicon) -> Request:
    """A message that is a name and no more asks what is known of it, and not for the name again."""
    term = request.where[0].term if request.verb == "list" and len(request.where) == 1 else None
    is_all = term and term.words and stems(term.words) == stems(request.said)
    return next(about(request, term, lexicon), request) if term and is_all else request


def about(request: Request, term: Term, lexicon: Lexicon) -> Iterator[Request]:
    role, where = _role_of(term.words, lexicon, whole=True), (Filter(op="is", term=term),)
    if role in _PEOPLE and request.aspects:
        yield request.but(kind="latest", terms=(), where=where)
    elif role in _PEOPLE:
        yield Request(verb="list", terms=(Term(name="order"),), where=where, said=request.said)
    elif role in (*_GOODS, "discount_code"):
        names = ("stock", "units", "sales") if role in _GOODS else ("orders", "sales", "discounts")
        if terms := tuple(Term(name=name) for name in names if lexicon.measures[name].available):
            yield Request(verb="show", terms=terms, where=where, said=request.said)


def _role_of(words: str, lexicon: Lexicon, whole: bool = False) -> str:
    roles = (lexicon.role_of(match.column) for match in lexicon.matches(words) if match.whole or not whole)
    return next((role for role in roles if role in (*_GOODS, *_PEOPLE, "discount_code")), "")


def _as_stock(request: Request, lexicon: Lexicon) -> Iterator[Request]:
    """ "Inbound" and "FBA" pick no rows: each is a kind of stock, in columns of its own."""
    first = request.terms[0]
    if first.name not in ("", "stock", "units", "product", "order") or request.period:
        return
    for term in (first, *(test.term for test in request.where if test.op == "is")):
        if term and term.words and lexicon.kind_of_stock(term.words):
            stock = Term(words=term.words if "stock" in stems(term.words) else f"{term.words} stock")
            where = tuple(test for test in request.where if test.term != term)
            shown = request.but(verb="show", terms=(stock,), where=where, of=None)
            some = Filter(op=">", term=stock, number="0")
            yield shown if where or request.by else shown.but(by=(Term(name="product"),), having=(some,))
