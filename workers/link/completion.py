"""Adds to a request what its message plainly says, and the reader tends to drop or to guess."""

import re

from data.names import TRADE, with_terms
from workers.link.lexicon import Lexicon
from workers.link.rereading import GOODS, about, role_named
from workers.link.timing import against_its_namesake
from workers.link.words import stems
from workers.requests.names import MONTHS
from workers.requests.request import Filter, Request, Term

_TAKINGS = ("sales", "net_sales", "gross_sales")
_CHARGES = ("fees", "tax", "shipping")


def completed(requests: list[Request], previous: str, lexicon: Lexicon) -> list[Request]:
    """Several figures of the same rows become one step. A lone step is then completed."""
    requests = [against_its_namesake(request) for request in requests]
    first, *rest = requests
    if first.verb == "show" and not first.rank and all(r.but(terms=first.terms) == first for r in rest):
        first, rest = first.but(terms=tuple(term for request in requests for term in request.terms)), []
    if rest:
        return requests
    for complete in (_only_a_name, _with_charges, _with_emails, _only_two_names, _as_amounts, _as_share):
        first = complete(first, lexicon)
    return [_in_the_latest_month(_as_one_order(first, lexicon), previous, lexicon)]


def _with_charges(request: Request, lexicon: Lexicon) -> Request:
    """ "Sales after fees" and "sales with VAT" each need two figures."""
    if request.verb != "show" or len(request.terms) > 1 or request.rank:
        return request
    name, called = request.terms[0].name, {key: with_terms(text) for key, text in TRADE["measures"].items()}
    said = re.sub(r"(?i)sales(?= tax)|amount", "", request.said)
    others = _CHARGES if name in _TAKINGS else ("sales",) if name in _CHARGES[:2] else ()
    unused = (other for other in others if other not in str(request))
    named = (other for other in unused if re.search(rf"(?i)\b({'|'.join(called[other][:3])})s?\b", said))
    added = (Term(name=other) for other in named if lexicon.measures[other].available)
    return request.but(terms=(*request.terms, *added))


def _with_emails(request: Request, lexicon: Lexicon) -> Request:
    """A ranking of customers gives their emails, if the message names those."""
    is_named = "email" in stems(request.said) and "email" not in str(request) and "email" in lexicon.roles
    if is_named and request.by == (Term(name="customer"),) and not (request.rank and request.rank.each):
        return request.but(by=(*request.by, Term(name="email")))
    return request


def _only_two_names(request: Request, lexicon: Lexicon) -> Request:
    """ "Treats vs toys" names no figure, and is about how they sell."""
    names = [term for term in request.terms if term.words and role_named(term.words, lexicon) in GOODS]
    if request.verb != "show" or request.by or "vs" not in stems(request.said):
        return request
    if len(names) == len(request.terms) > 1 and not any(lexicon.own_amount(name.words) for name in names):
        sides = Filter(op="vs", filters=tuple(Filter(op="is", term=name) for name in names))
        request = request.but(where=(*request.where, sides))
    elif not (
        request.where and set(stems(request.said)) <= set(stems(f"{request.where[0]} {request.period}"))
    ):
        return request
    terms = tuple(Term(name=name) for name in ("sales", "units") if lexicon.measures[name].available)
    return request.but(terms=terms or request.terms)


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


def _only_a_name(request: Request, lexicon: Lexicon) -> Request:
    """A message that is a name and no more asks what is known of it, and not for the name again."""
    term = request.where[0].term if request.verb == "list" and len(request.where) == 1 else None
    is_all = term and term.words and stems(term.words) == stems(request.said)
    if term and request.terms == (Term(name="customer"),) and not (request.period or request.having):
        is_all = is_all or (
            request.where[0].op == "is" and role_named(term.words, lexicon, True) == "customer"
        )
    return next(about(request, term, lexicon), request) if term and is_all else request
