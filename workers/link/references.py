"""Puts the things that an earlier answer named in the place of `that`."""

from collections.abc import Sequence

from tools.evidence import Subject
from workers.link.errors import UNKNOWN_THAT, Unlinked
from workers.link.figures import OF_PRODUCTS
from workers.link.words import stems
from workers.requests.request import Filter, Request, Term, parts_of, rewritten

_ABOUT_PRODUCTS = (*OF_PRODUCTS, "units", "rating", "reviews", "margin", "return_rate", "returns")
_POINTERS = {
    "customer": set(stems("customer client buyer person he she him her his")),
    "product": set(stems("product item")),
}


def refers_back(request: Request) -> bool:
    return request.kind == "that" or any(isinstance(p, Filter) and p.op == "that" for p in parts_of(request))


def as_counted(request: Request, before: Sequence[Request]) -> Request:
    """After a count, "who are they?" lists what was counted, with all its tests."""
    that, last = Filter(op="that"), before[-1] if before else None
    if request.verb != "list" or that not in request.where or not last or last.verb != "show" or last.by:
        return request
    state, _, noun = last.terms[0].name.partition("_")
    if state not in ("count", "orders", "customers", "reviews") and noun not in ("orders", "customers"):
        return request
    tests = (*last.where, *([Filter(op="state", term=Term(name=state))] if noun else []))
    where = (*tests, *(test for test in request.where if test != that))
    return request.but(where=where, having=last.having + request.having, period=request.period or last.period)


def with_subjects(request: Request, subjects: Sequence[Subject]) -> Request:
    """The request with `that` replaced. Raises Unlinked if the last answer named nothing that fits."""
    if request.kind == "that":
        if orders := [subject for subject in subjects if subject.field == "order"]:
            ids = tuple(Term(words=order.value) for order in _chosen(orders, request.number))
            return request.but(kind="", number=0, terms=ids)
        if not subjects:
            raise Unlinked("Which order do you mean? Give its number, or the customer's name.")
        that = Filter(op="that", number=str(request.number or ""))
        request = request.but(kind="latest", where=(that,), number=0)
    for part in parts_of(request):
        if isinstance(part, Filter) and part.op == "that":
            chosen = _chosen(_kind_meant(request, subjects), int(part.number or 0))
            tests = tuple(map(_test, chosen))
            request = rewritten(request, part, Filter(op="or", filters=tests) if tests[1:] else tests[0])
            if tests[1:] and request.verb == "show" and not request.by and chosen[0].field == "product":
                request = request.but(by=(tests[0].term,))
    return request


def _kind_meant(request: Request, subjects: Sequence[Subject]) -> list[Subject]:
    """Picks, by what is asked, among the kinds that an answer named: an order, its customer, its products."""
    if not subjects:
        raise Unlinked(UNKNOWN_THAT)
    asked = {part.name for term in request.terms for part in parts_of(term) if isinstance(part, Term)}
    said = set(stems(request.said))
    wishes = [kind for kind, words in _POINTERS.items() if words & said and kind not in asked]
    if asked & set(_ABOUT_PRODUCTS) or request.verb in ("themes", "together", "restock"):
        wishes.insert(0 if asked & set(OF_PRODUCTS) else len(wishes), "product")
    if subjects[0].field == "order":
        wishes.append("product" if "customer" in asked or any(t.words for t in request.terms) else "customer")
    others = [subject for subject in subjects if subject.field not in asked or not subject.field]
    first = next((s for kind in wishes for s in subjects if s.field == kind), (others or subjects)[0])
    return [s for s in subjects if (s.table, s.column) == (first.table, first.column)]


def _chosen(subjects: list[Subject], place: int) -> list[Subject]:
    if place > len(subjects):
        raise Unlinked(f"The last answer has no number {place}. Name the one that you mean.")
    if not place and subjects[0].among > len(subjects):
        raise Unlinked("The last answer named too many to follow. Ask again with what they have in common.")
    return subjects[place - 1 : place] if place else subjects


def _test(subject: Subject) -> Filter:
    term = Term(name=subject.field) if subject.field else Term(words=f"{subject.table}.{subject.column}")
    value = subject.label if subject.field == "product" and subject.label else subject.value
    return Filter(op="=", term=term, value=Term(words=value))
