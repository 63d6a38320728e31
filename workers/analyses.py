"""Answers the requests that take more than one query: why, themes, together, restock and the rest."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from data.errors import ShopError
from data.shop import Shop
from index.library import Library
from index.passages import Passage
from models.embeddings import Embedder
from tools.analysis.builder import select
from tools.analysis.changes import explain, premise
from tools.analysis.contents import contents
from tools.analysis.diary import notes_on, product_notes, stated_reorder_level, supply_notes
from tools.analysis.figures import NoData
from tools.analysis.inquiry import Inquiry
from tools.analysis.overview import review
from tools.analysis.query import Query
from tools.analysis.replies import MAX_WORDS
from tools.analysis.restock import MOST_ITEMS, QUARTER_DAYS, restock
from tools.analysis.themes import messages_in, sources, themes
from tools.analysis.together import together
from tools.evidence import Evidence, is_number
from tools.formats import count_words
from workers.link.lexicon import lexicon_of
from workers.link.link import link
from workers.link.periods import Calendar
from workers.link.words import name_stems
from workers.requests.request import Request

_REASONS = {"rating": "bad"} | dict.fromkeys(("returns", "return_rate", "refunds", "refund_rate"), "returns")


def analyse(
    shop: Shop, embedder: Embedder, request: Request, library: Library | None = None
) -> list[Evidence]:
    """Blocks. Raises NoData where the shop's files cannot answer."""
    if request.verb == "describe":
        return contents(Inquiry(shop, Query()))
    if request.verb == "themes":
        return _themes(shop, embedder, request)
    inquiry = Inquiry(shop, link(request, shop))
    match request.verb:
        case "together":  # the linker makes one condition of "tents and stoves"
            return together(inquiry, among=len(inquiry.query.conditions) < len(request.where))
        case "overview" | "advise":
            notes = _product_notes(inquiry, library) if request.verb == "advise" else []
            return review(inquiry, embedder, request.verb == "advise", request.format == "report", notes)
        case "why" if inquiry.query.figures[0].measure not in ("stock", "days_of_stock"):
            return _within_room(_why(inquiry, embedder, request.said, library))
    return _restock(inquiry, library.passages() if library else [])


def _restock(inquiry: Inquiry, passages: list[Passage]) -> list[Evidence]:
    """The documents may give the reorder level, and say when what has run out is due."""
    level, at_level, rule = stated_reorder_level([] if inquiry.has("reorder_level") else passages)
    [found] = restock(inquiry, level, at_level)
    place = found.columns.index("Stock")
    out = [str(row[0]) for row in found.rows if is_number(stock := row[place]) and stock <= 0]
    return [found, *rule, *supply_notes(out, _products(inquiry) if out and passages else [], passages)]


def _product_notes(inquiry: Inquiry, library: Library | None) -> list[Evidence]:
    asked = [s.value for test in inquiry.query.conditions for s in test.subjects if s.field == "product"]
    return product_notes(asked, _products(inquiry), library.passages()) if asked and library else []


def _products(inquiry: Inquiry) -> list[str]:
    result, _ = inquiry.run(select("DISTINCT by.product"), MOST_ITEMS)
    return [str(name) for [name] in result.rows if name]


def _themes(shop: Shop, embedder: Embedder, request: Request) -> list[Evidence]:
    """A table that the request names, such as "tickets", is where to read, and no filter."""
    lexicon, source = lexicon_of(shop), None
    for test in request.where:
        if test.op == "is" and test.term and test.term.words and not lexicon.matches(test.term.words):
            table = lexicon.table_named(test.term.words)[1]
            if table and (source := messages_in(table)):
                request = request.but(where=tuple(other for other in request.where if other != test))
                break
    query, today = link(request.but(period="", versus=""), shop), shop.schema.today
    if request.period:  # the texts have their own dates, even in a shop with no orders
        latest = min(today, query.span.end) if query.span else today
        query = replace(query, period=Calendar(today, latest).period(request.period))
    inquiry = Inquiry(shop, query)
    held = sources(inquiry)
    source = next((s for s in held.values() if source and s.text == source.text), source)
    if (messages := held.get("messages")) and messages.noun != "complaint" and not source:
        source = messages if set(name_stems(messages.noun)) <= set(name_stems(request.said)) else None
    return themes(inquiry, embedder, request.kind, source)


def _why(inquiry: Inquiry, embedder: Embedder, question: str, library: Library | None) -> list[Evidence]:
    """Customers give their own reasons for ratings and returns, and staff may have noted theirs."""
    query, said = inquiry.query, []
    kind = _REASONS.get(query.figures[0].measure)
    if kind and (query.conditions or kind == "bad" or "returns" in sources(inquiry)):
        with suppress(ShopError):  # a month of one product is too few to read, so that goes by all time
            query = query if query.conditions else replace(query, period=inquiry.periods[0])
            said = themes(Inquiry(inquiry.shop, query), embedder, kind, room=50)
    with suppress(*[NoData] * bool(said)):
        pair, opening = premise(inquiry, question)
        return [*opening, *_notes(inquiry, library), *said, *explain(pair)]
    return said


def _notes(inquiry: Inquiry, library: Library | None) -> list[Evidence]:
    """Staff notes from the period, if it is a quarter at most: a longer one has too many to be telling."""
    period = inquiry.periods[0]
    if not (library and inquiry.span) or period.days > QUARTER_DAYS + 2:
        return []
    return notes_on(period, library.passages(), inquiry.span.end)


def _within_room(parts: Iterable[Evidence]) -> list[Evidence]:
    kept: list[Evidence] = []
    for part in parts:
        if not kept or count_words(part.text, *(other.text for other in kept)) <= MAX_WORDS:
            kept.append(part)
    return kept
