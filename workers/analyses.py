"""Answers the requests that take more than one query: why, themes, together, restock and the rest."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from data.errors import ShopError
from data.shop import Shop
from index.library import Library
from index.passages import Passage
from models.embeddings import Embedder
from tools.analysis.changes import explain, premise
from tools.analysis.contents import KINDS_OF_DATA, contents
from tools.analysis.diary import notes_on, product_notes, stated_reorder_level, supply_notes
from tools.analysis.figures import NoData
from tools.analysis.findings import findings, highlights, standing
from tools.analysis.inquiry import Inquiry
from tools.analysis.labels import with_short_names
from tools.analysis.query import Query
from tools.analysis.replies import MAX_WORDS
from tools.analysis.restock import MOST_ITEMS, QUARTER_DAYS, restock
from tools.analysis.themes import messages_in, sources, themes
from tools.analysis.together import together
from tools.evidence import Evidence, is_number
from tools.formats import capitalised, count_words, fitting, listed, spaced
from tools.sql.errors import QueryError
from workers.link.lexicon import lexicon_of
from workers.link.link import link
from workers.link.periods import Calendar
from workers.link.words import name_stems
from workers.requests.request import Request

_REASONS = {"rating": "bad"} | dict.fromkeys(("returns", "return_rate", "refunds", "refund_rate"), "returns")
_TIED = {"refunds": "returns", "reviews": "reviews"}  # kinds of data, and the measure that counts their rows
THE_REST = "With less at stake, I also found"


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
            return _review(inquiry, embedder, request.verb == "advise", request.format == "report", notes)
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
    result, _ = inquiry.run("SELECT DISTINCT by.product FROM shop", MOST_ITEMS)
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
    """Over more than a quarter, a diary has too many entries for any to be telling."""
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


def _review(
    inquiry: Inquiry, embedder: Embedder, advises: bool, in_full: bool, notes: list[Evidence]
) -> list[Evidence]:
    """How it is doing, then the findings. Advice that was asked for comes first."""
    opening = standing(inquiry.shop, inquiry.query) + ([] if advises else highlights(inquiry))
    found = findings(inquiry.shop, inquiry.query, embedder)
    if not found:
        opening[-1].text = spaced(opening[-1].text, _all_is_well(inquiry, advises))
        return [*opening, *notes]
    lines = [f"- {finding.advice if advises else finding.text}" for finding in found]
    if advises and not in_full and inquiry.is_about("product") and not inquiry.one_currency:
        opening = []  # its sales are an aside: a fall would be a finding
    room = MAX_WORDS - count_words(*(part.text for part in (*opening, *notes))) - len(found) - 6
    if not in_full and count_words(*lines) > room:
        lines = fitting(lines, room - count_words(THE_REST))
    if rest := [finding.topic for finding in found[len(lines) :]]:
        lines.append(f"{THE_REST} {listed(rest)}.")
    parts = [f.evidence.model_copy(update={"text": line}) for f, line in zip(found, lines, strict=False)]
    if advises and not in_full:
        about = with_short_names(inquiry.shop, inquiry.about)
        parts[0].text = capitalised(f"{about}, " * bool(about) + f"I recommend:\n{parts[0].text}")
        return [*parts, *notes, *opening]
    lead = "These need attention:" if found[1:] else "This needs attention:"
    opening[-1].text += f" {'I recommend:' if advises else lead}"
    return [*opening, *parts, *notes]


def _all_is_well(inquiry: Inquiry, advises: bool) -> str:
    """With what was checked, and what could not be."""
    verdict = "calls for action" if advises else "stands out as a problem"
    if inquiry.is_of_the_past:
        return f"Nothing in that period {verdict}." * advises
    lacking = [label for name, label in KINDS_OF_DATA.items() if not inquiry.has(name)]
    untied = {label: name for label, name in _TIED.items() if _is_untied(inquiry, name)}
    checked = ["sales", *(label for label in KINDS_OF_DATA.values() if label not in (*lacking, *untied))]
    unchecked = f"The files have no {listed(lacking, 'or')} to check." * bool(lacking)
    doubt = f"I could not tie all the {listed([*untied.values()])} to products, so they may hide a problem."
    return spaced(f"Nothing in the {listed(checked, 'or')} {verdict}.", doubt * bool(untied), unchecked)


def _is_untied(inquiry: Inquiry, measure: str) -> bool:
    """Whether some returns or reviews are of no product, or of a name that no sale has."""
    if not inquiry.has(measure, "product", "units"):
        return False
    columns = {"Product": "by.product", "Count": f"measure.{measure}", "Sold": "measure.units"}
    untied = '"Count" > 0 AND ("Product" IS NULL OR coalesce("Sold", 0) = 0)'
    try:
        return bool(inquiry.run(f"SELECT * FROM ({inquiry.sql(columns, scoped=False)}) WHERE {untied}", 1)[1])
    except QueryError:  # their table does not link to products at all
        return True
