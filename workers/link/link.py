"""Links a whole request, and gives the Query that the tools answer.

One Linker serves a request. Its layers build on each other: columns, fields, figures, values, filters.
"""

from dataclasses import replace

from data.shop import Shop
from tools.analysis.query import Query
from tools.formats import MONTH_NAMES
from workers.link.debts import about_debts
from workers.link.errors import Unlinked
from workers.link.filters import Linker
from workers.link.lexicon import DATES, Lexicon, lexicon_of
from workers.link.restriction import combined, restricted
from workers.link.selection import ranked, selected
from workers.link.timing import in_whole_periods, month_by_month, timed
from workers.link.words import name_stems
from workers.requests.names import FIELDS, MEASURES, MONTHS
from workers.requests.request import Filter, Request, Term, parts_of, rewritten

QUERIES = ("show", "list", "share")
REMEMBERED = 200  # requests, since a turn needs each one several times: to weigh, to title and to run it
_WAYS = ("channel", "payment_method", "shipping_method")


def link(request: Request, shop: Shop) -> Query:
    """Cached. Raises Unlinked or Ambiguous. An analysis gets only its conditions, periods and figure."""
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
    quoted = [name_stems(part.words) for part in parts_of(request) if isinstance(part, Term) and part.words]
    linker = Linker(lexicon, name_stems(request.said), quoted, request.knows_shop)
    if Term(name="cost") in parts_of(request) and not lexicon.has("cost") and "price" in lexicon.roles:
        request = rewritten(request, Term(name="cost"), Term(name="price"))
        linker.notes.append("The data has no costs, so this goes by the selling price.")
    request = _with_values_as_filters(request, linker)
    shown = request.terms if request.verb != "order" else ()
    linker.home = linker.home_of([*filter(None, [request.of]), *shown, *request.by])
    request, date_label = _with_date_chosen(request, linker)

    span = lexicon.span(linker.date_column)
    if not span and request.period in MONTHS:  # a sheet of months may name no year
        names = (request.period, MONTH_NAMES[MONTHS.index(request.period)])
        if name := next(filter(lexicon.is_value, names), ""):
            request = request.but(period="", where=(*request.where, Filter(op="is", term=Term(words=name))))
    query = Query(date=linker.date_sql, date_label=date_label, span=span)
    query = timed(query, request, linker.calendar, linker.notes)
    linker.by_rows = request.verb == "themes"
    linker.period = query.period.sql(query.date) if query.period and not query.versus else ""

    if request.verb in QUERIES:
        query = selected(query, request, linker)  # figures and groups
        query = restricted(query, request, linker)  # filters, whose quoted words values.py finds in the shop
        query = ranked(query, request, linker)
        query = month_by_month(in_whole_periods(query, linker.notes), request)
        _refuse_mixed_comparisons(query)
    else:
        figures = tuple(map(linker.figure, shown)) if request.verb == "why" else ()
        query = replace(query, figures=figures, conditions=combined(linker.conditions(request.where), None))
    return replace(query, notes=tuple(linker.notes))


def _simplified(request: Request) -> Request:
    """Drops tests that leave nothing out, and picks one form where the language has two."""
    says_nothing = ["order", "orders", "orders >= 0"]
    where = tuple(test for test in request.where if str(test) not in says_nothing)
    having = tuple(test for test in request.having if str(test) not in says_nothing)
    if request.verb == "list" and request.terms == (Term(name="review"),):  # each has one rating
        return request.but(where=where + having, having=())
    first = request.terms[0] if len(request.terms) == 1 and request.verb == "show" else Term()
    counted = f"{first.of[0].name}s" if first.name == "count" else first.name
    for test in where:  # `orders where cancelled` is the measure `cancelled_orders`
        if test.op == "state" and (name := f"{test}_{counted.removesuffix('s')}s") in MEASURES:
            request, where = request.but(terms=(Term(name=name),)), tuple(f for f in where if f != test)
            break
    return request.but(where=where, having=having)


def _with_values_as_filters(request: Request, linker: Linker) -> Request:
    """In "orders by phone", a way to order, pay or ship that names no column picks rows, not groups."""
    for term in (term for term in request.by if term.words and not request.rank):
        is_a_way = any(match.whole and match.role in _WAYS for match in linker.lexicon.matches(term.words))
        if is_a_way and not (linker.lexicon.columns_named(term.words) or linker.table(term)):
            by = tuple(other for other in request.by if other != term)
            request = request.but(by=by, where=(*request.where, Filter(op="is", term=term)))
    return request


def _with_date_chosen(request: Request, linker: Linker) -> tuple[Request, str]:
    """Periods go by a date that is named, by that of the things asked about, or by each measure's own."""
    last = request.where[-1].term if request.where and request.where[-1].op == "is" else None
    if request.period and last and last.words:
        if column := linker.find_column(last, DATES, 0.55):
            linker.date = column
            return request.but(where=request.where[:-1]), f"with {linker.label(column)}"
        if not request.versus and not linker.lexicon.matches(last.words) and linker.year_column(last):
            dated = Filter(op="during", term=last, period=request.period)
            request = request.but(where=(*request.where[:-1], dated), period="")
    first = request.terms[0] if request.terms and request.verb != "order" else Term(name="order")
    listed = {*request.terms, request.rank and request.rank.by} if request.verb == "list" else set()
    if listed & {Term(name="date"), Term(name="day")} and (column := linker.date_named()):
        linker.date = column
    elif first.name == "review" or (request.verb == "themes" and request.kind != "returns"):
        linker.date = linker.roles.get("review_date")
    elif linker.home and (first.name not in (*MEASURES, *FIELDS) or "order_date" not in linker.roles):
        own = linker.date_of(linker.home)
        linker.date = None if linker.by_measure or own == linker.roles.get("order_date") else own
    return request, ""


def _refuse_mixed_comparisons(query: Query) -> None:
    levels = {figure.over and figure.over[1] for figure in query.figures}
    comparisons = [query.versus, query.sides, query.share is not None, any(f.change for f in query.figures)]
    if len(levels) > 1 or sum(map(bool, comparisons)) > bool(query.figures):
        raise Unlinked("That is too much to compare at once. Ask for one of its parts at a time.")
