"""Links a whole request, and gives the Query that the tools answer."""

import re
from dataclasses import replace

from data.shop import Shop
from tools.analysis.query import Query
from tools.formats import MONTH_NAMES
from workers.link.columns import DATES
from workers.link.debts import about_debts, said_once
from workers.link.errors import Unlinked
from workers.link.filters import Filters
from workers.link.lexicon import Lexicon, lexicon_of
from workers.link.periods import Calendar
from workers.link.restriction import combined, restricted
from workers.link.selection import ranked, selected
from workers.link.terms import Terms
from workers.link.timing import in_whole_periods, month_by_month, timed
from workers.link.values import Values
from workers.link.words import name_stems
from workers.requests.names import FIELDS, MEASURES, MONTHS
from workers.requests.request import Filter, Request, Term, parts_of, rewritten

QUERIES = ("show", "list", "share")
REMEMBERED = 200  # requests, since a turn needs each one several times: to weigh, to title and to run it
_THE_SHOP_ITSELF = re.compile(  # "us", where it is not the country
    r"\b(about|of|with|at|likes?|loves?|hates?|rates?|(buys?|bought|ordered) from) us\b"
    r"(?! (customer|buyer|order|sale|review|ship|deliver))"
)
_COUNTED_IN_STATE = {
    "order": {state: f"{state}_orders" for state in ("cancelled", "unfulfilled", "refunded")},
    "customer": {state: f"{state}_customers" for state in ("new", "repeat", "lapsed")},
}


def link(request: Request, shop: Shop) -> Query:
    """Raises Unlinked, or Ambiguous. Verbs that show nothing get their conditions and periods alone."""
    lexicon = lexicon_of(shop)
    key = (request, lexicon.schema.today)
    if (found := lexicon.linked.get(key)) is None:
        try:
            found = _linked(about_debts(_simplified(request), lexicon), lexicon)
        except Unlinked as error:
            found = error
        if len(lexicon.linked) >= REMEMBERED:
            lexicon.linked.clear()
        lexicon.linked[key] = found
    if isinstance(found, Unlinked):
        raise found.with_traceback(None)
    return found


def _linked(request: Request, lexicon: Lexicon) -> Query:
    if not lexicon.tables:
        raise Unlinked("The shop has no tables yet. Add your exports to its folder.")
    notes: list[str] = []
    if (
        Term(name="cost") in parts_of(request)
        and not lexicon.measures["cost"].available
        and "price" in lexicon.roles
    ):
        request = rewritten(request, Term(name="cost"), Term(name="price"))
        notes.append("The data has no costs, so this goes by the selling price.")
    quoted = [name_stems(part.words) for part in parts_of(request) if isinstance(part, Term) and part.words]
    terms = Terms(lexicon, name_stems(request.said), quoted, notes=notes)
    shown = request.terms if request.verb != "order" else ()
    terms.home = terms.home_of([request.of] if request.of else []) or terms.home_of([*shown, *request.by])
    request, date_label = _with_date_chosen(request, terms)

    span, today = lexicon.span(terms.date or lexicon.roles.get("order_date")), lexicon.schema.today
    if not span and request.period in MONTHS:  # a sheet of months may name no year
        names = (request.period, MONTH_NAMES[MONTHS.index(request.period)])
        if name := next((name for name in names if any(m.whole for m in lexicon.matches(name))), ""):
            request = request.but(period="", where=(*request.where, Filter(op="is", term=Term(words=name))))
    calendar = Calendar(today, min(today, span.end) if span else today)
    query = timed(Query(date=terms.date_sql, date_label=date_label, span=span), request, calendar, notes)
    filters = Filters(terms, Values(terms), calendar, by_rows=request.verb == "themes")
    filters.period = query.period.sql(terms.date_sql) if query.period and not query.versus else ""

    if request.verb not in QUERIES:
        figures = tuple(map(terms.figure, shown)) if request.verb == "why" else ()
        conditions = combined(filters.all(request.where), None)
        return replace(query, figures=figures, conditions=conditions, notes=tuple(notes))
    query = selected(query, request, filters)
    query = restricted(query, request, filters)
    query = said_once(ranked(query, request, terms))
    query = month_by_month(in_whole_periods(query, notes), request)
    return _checked(replace(query, notes=tuple(terms.notes)))


def _simplified(request: Request) -> Request:
    """The language can say some things in two ways."""
    says_nothing = [Filter(op="is", term=Term(name=name)) for name in ("order", "orders")]
    if _THE_SHOP_ITSELF.search(request.said):
        says_nothing.append(Filter(op="is", term=Term(words="us")))
    request = request.but(where=tuple(test for test in request.where if test not in says_nothing))
    request = request.but(having=tuple(test for test in request.having if str(test) != "orders >= 0"))
    if request.verb == "list" and request.terms == (Term(name="review"),):  # each has one rating
        request = request.but(where=request.where + request.having, having=())
    first = request.terms[0] if len(request.terms) == 1 and request.verb == "show" else Term()
    counted = first.of[0].name if first.name == "count" else first.name.removesuffix("s")
    for test in request.where:
        if test.op == "state" and (name := _COUNTED_IN_STATE.get(counted, {}).get(str(test))):
            return request.but(terms=(Term(name=name),), where=tuple(f for f in request.where if f != test))
    return request


def _with_date_chosen(request: Request, terms: Terms) -> tuple[Request, str]:
    """Periods go by a date that is named, by that of the things asked about, or by each measure's own."""
    roles = terms.lexicon.roles
    last = request.where[-1].term if request.where and request.where[-1].op == "is" else None
    if request.period and last and last.words and (column := terms.find_column(last, DATES, 0.55)):
        terms.date = column
        return request.but(where=request.where[:-1]), f"with {terms.label(column)}"
    first = request.terms[0] if request.terms and request.verb != "order" else Term(name="order")
    listed = {*request.terms, request.rank and request.rank.by} if request.verb == "list" else set()
    if listed & {Term(name="date"), Term(name="day")} and (column := terms.date_named()):
        terms.date = column
    elif first.name == "review" or (request.verb == "themes" and request.kind != "returns"):
        terms.date = roles.get("review_date")
    elif terms.home and (first.name not in (*MEASURES, *FIELDS) or "order_date" not in roles):
        own = terms.date_of(terms.home)
        terms.date = None if terms.by_measure or own == roles.get("order_date") else own
    return request, ""


def _checked(query: Query) -> Query:
    levels = {figure.over and figure.over[1] for figure in query.figures}
    comparisons = [query.versus, query.sides, query.share is not None, any(f.change for f in query.figures)]
    if len(levels) > 1 or sum(map(bool, comparisons)) > bool(query.figures):
        raise Unlinked("That is too much to compare at once. Ask for one of its parts at a time.")
    return query
