"""The reader never sees the shop, so it may take a SKU for an order, or a product for a figure."""

import re
from collections.abc import Iterator

from workers.link.lexicon import Lexicon
from workers.link.words import holds, stems, vocabulary
from workers.requests.names import MONTHS
from workers.requests.request import Filter, Request, Term, parts_of, rewritten

_GOODS = ("product", "variant", "sku", "category", "vendor")
_TAKINGS = ("sales", "net_sales", "gross_sales")
_CHARGES = ("fees", "tax")
_PEOPLE = ("customer", "customer_key", "customer_id", "email")


def rereadings(request: Request, lexicon: Lexicon) -> Iterator[Request]:
    """What a request that does not link may mean, given what its words are in this shop."""
    if request.verb == "order" and len(request.terms) == 1:
        yield from about(request, request.terms[0], lexicon)
    if request.verb not in ("show", "list"):
        return
    yield from _as_stock(request, lexicon)
    for term in (term for term in request.by if " " in term.words):  # by "harness sizes"
        name, _, kind = term.words.rpartition(" ")
        if _role_of(name, lexicon) in _GOODS:
            where = (*request.where, Filter(op="is", term=Term(words=name)))
            yield rewritten(request, term, Term(words=kind)).but(where=where)
    first = request.terms[0]
    if any(
        holds(stems(first.words), tuple(name.split())) for name in vocabulary().aliases
    ):  # "the mailing list"
        people = (
            Term(name="count", of=(Term(name="customer"),))
            if request.verb == "show"
            else Term(name="customer")
        )
        yield request.but(terms=(people,), where=(*request.where, Filter(op="is", term=first)))
    name, _, figure = first.words.rpartition(" ")
    if request.verb == "show" and name and (lexicon.measure_named(figure) or lexicon.own_amount(figure)):
        where = (*request.where, Filter(op="is", term=Term(words=name)))  # "Theo tips"
        yield rewritten(request, first, Term(words=figure)).but(where=where)
    quoted = (part for part in parts_of(request.terms[0]) if isinstance(part, Term) and part.words)
    term = next(quoted, Term())
    if term.words and (role := _role_of(term.words, lexicon)) in (*_GOODS, "discount_code"):
        tally = Term(name="orders" if role == "discount_code" else "units")
        tallied = rewritten(rewritten(request, Term(name="count", of=(term,)), tally), term, tally)
        if request.verb == "show":
            yield tallied.but(where=(*request.where, Filter(op="is", term=term)))


def plainer(requests: list[Request], previous: str, lexicon: Lexicon) -> list[Request]:
    """The steps as they are best answered, with what the message says and the reader tends to drop."""
    first, *rest = requests
    if first.verb == "show" and not first.rank and all(r.but(terms=first.terms) == first for r in rest):
        first, rest = first.but(terms=tuple(term for request in requests for term in request.terms)), []
    if rest:
        return requests
    for mend in (_only_a_name, _with_charges, _with_emails, _as_amounts, _as_share, _as_one_order):
        first = mend(first, lexicon)
    return [_in_the_latest_month(first, previous, lexicon)]


def _with_charges(request: Request, lexicon: Lexicon) -> Request:
    """ "Sales after fees" and "sales with VAT" each need two figures."""
    if request.verb != "show" or len(request.terms) > 1 or request.rank:
        return request
    name, called = request.terms[0].name, vocabulary().measures
    said = set(stems(re.sub(r"(?i)sales tax", "tax", request.said))) - set(stems(str(request)))
    others = _CHARGES if name in _TAKINGS else ("sales",) if name in _CHARGES else ()
    named = (other for other in others if said & set(stems(" ".join(called[other][:2]))))
    added = (Term(name=other) for other in named if lexicon.measures[other].available)
    return request.but(terms=(*request.terms, *added))


def _with_emails(request: Request, lexicon: Lexicon) -> Request:
    """A ranking of customers gives their emails, if the message names those."""
    is_named = "email" in stems(request.said) and "email" not in str(request) and "email" in lexicon.roles
    if is_named and request.by == (Term(name="customer"),) and not (request.rank and request.rank.each):
        return request.but(by=(*request.by, Term(name="email")))
    return request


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


def _as_share(request: Request, lexicon: Lexicon) -> Request:
    """A percent sign that belongs to no number asks for a share."""
    is_a_part = request.verb == "show" and request.where and request.where[0].op != "vs"
    is_plain = [term.name for term in request.terms] in (["sales"], ["orders"], ["units"])
    if (
        is_a_part
        and is_plain
        and not (request.by or request.versus)
        and re.search(r"(?<!\d) %", request.said)
    ):
        return request.but(verb="share")
    return request


def _as_one_order(request: Request, lexicon: Lexicon) -> Request:
    """An order that is named, or is the oldest or the latest of a list, is told in full."""
    term = request.where[0].term if len(request.where) == 1 and request.where[0].op == "is" else None
    is_a_total = (
        request.verb == "show" and not request.by and request.terms[0].name in ("sales", "units", "orders")
    )
    if term and term.words and is_a_total and re.search(r"\d", term.words):
        roles = {lexicon.role_of(match.column) for match in lexicon.matches(term.words) if match.whole}
        if "order" in roles and roles <= {"order", ""}:
            return Request(verb="order", terms=(term,), said=request.said)
    rank = request.rank
    is_one = (
        rank and rank.limit == 1 and rank.end != "ends" and rank.by == Term(name="date") and not rank.skip
    )
    is_of_orders = request.verb == "list" and request.terms == (Term(name="order"),) and not request.having
    if rank and is_one and is_of_orders and lexicon.schema.orders:
        return request.but(verb="order", kind="latest" if rank.end == "top" else "first", terms=(), rank=None)
    return request


def _in_the_latest_month(request: Request, previous: str, lexicon: Lexicon) -> Request:
    """For "the 14th", the language makes the reader guess a month."""
    found = re.fullmatch(r"(since )?(\d\d?) ([a-z]{3})", request.period)
    if not found or re.search(rf"(?i)\b({'|'.join(MONTHS)})", f"{request.said} {previous}"):
        return request
    if not re.search(rf"(?i)\bthe {found[2]}(st|nd|rd|th)\b(?! of)", request.said):
        return request
    today = lexicon.schema.today
    month = today.month - 1 - (int(found[2]) > today.day)
    return request.but(period=f"{found[1] or ''}{found[2]} {MONTHS[month]}")


def name_and_column(request: Request, lexicon: Lexicon) -> Request | None:
    """A message that is only a name and one of its columns asks for that cell: "Acme credit limit"."""
    words = re.findall(r"[\w'’]+", request.said)
    own = lexicon.roles["customer_id"].table if "customer_id" in lexicon.roles else ""
    for cut in range(1, len(words) if len(words) <= 6 else 0):
        halves = " ".join(words[:cut]), " ".join(words[cut:])
        for name, asked in (halves, halves[::-1]):
            if _role_of(name, lexicon) == "customer" and any(
                fit >= 0.7 and (column.table == own or column.personal)
                for fit, column in lexicon.columns_named(asked)
            ):
                where = (Filter(op="is", term=Term(words=name)),)
                return Request(verb="list", terms=(Term(words=asked),), where=where, said=request.said)
    return None


def _only_a_name(request: Request, lexicon: Lexicon) -> Request:
    """A message that is a name and no more asks what is known of it, and not for the name again."""
    term = request.where[0].term if request.verb == "list" and len(request.where) == 1 else None
    is_all = term and term.words and stems(term.words) == stems(request.said)
    if term and request.terms == (Term(name="customer"),) and not (request.period or request.having):
        is_all = is_all or (request.where[0].op == "is" and _role_of(term.words, lexicon, True) == "customer")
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
