"""Answers the requests that take more than one query: why, themes, together, restock and the rest."""

from collections.abc import Iterable

from data.shop import Shop
from models.embeddings import Embedder
from tools.analysis.changes import explain
from tools.analysis.contents import contents
from tools.analysis.inquiry import Inquiry
from tools.analysis.query import Query
from tools.analysis.replies import MAX_WORDS
from tools.analysis.restock import restock
from tools.analysis.together import together
from tools.evidence import Evidence
from tools.formats import count_words
from workers.link.link import link
from workers.requests.request import Request

VERBS = ("why", "themes", "together", "restock", "overview", "advise", "describe")


def analyse(shop: Shop, embedder: Embedder, request: Request) -> list[Evidence]:
    """Blocks. Raises NoData where the shop's files cannot answer."""
    if request.verb == "describe":
        return contents(Inquiry(shop, Query()))
    inquiry = Inquiry(shop, link(request, shop))
    match request.verb:
        case "restock":
            return restock(inquiry)
        case "together":  # the linker makes one condition of "tents and stoves"
            return together(inquiry, among=len(inquiry.query.conditions) < len(request.where))
    return _fitting(explain(inquiry))


def _fitting(parts: Iterable[Evidence]) -> list[Evidence]:
    kept: list[Evidence] = []
    for part in parts:
        if not kept or count_words(part.text, *(other.text for other in kept)) <= MAX_WORDS:
            kept.append(part)
    return kept
