"""A request in plain words: for the checklist, a plan under review, and the options of a question back."""

import re
from contextlib import suppress

from data.errors import ShopError
from data.shop import Shop
from tools.analysis.replies import describe
from tools.formats import capitalised, listed
from workers.link.link import QUERIES, link
from workers.link.words import spoken
from workers.requests.request import Filter, Request, Term, parts_of

_TITLES = {
    "why": "What moved",
    "themes": "What reviews say",
    "themes bad": "Complaints",
    "themes good": "Praise",
    "themes returns": "Reasons for returns",
    "together": "Bought together",
    "restock": "What will run out",
    "overview": "How things are going",
    "advise": "Findings and advice",
    "describe": "What data there is",
    "order latest": "The latest order",
    "order first": "The first order",
    "order that": "That order",
    "docs": "What the documents say",
    "docs more": "What the documents say",
    "web": "A web search",
    "draft": "A reply to send",
    "write": "A change to the data",
    "chat": "Nothing for now",
    "other": "Something else",
}
_ASPECTS = {"can_return": "can it be returned", "can_cancel": "can it be cancelled"}


def title_of(request: Request, shop: Shop) -> str:
    if request.verb == "watch" and request.step:
        return f"Pin: {title_of(request.step, shop)}"
    request = request.step or request
    about = [term.words or spoken(str(term)) for term in request.terms]
    scope = " ".join("for that" if test.op == "that" else _quoted(test) for test in request.where)
    if request.verb in QUERIES or request.where or request.period or request.verb == "why":
        with suppress(ShopError):
            query = link(request, shop)
            if request.verb in QUERIES:
                return describe(query)
            about, scope = [figure.label for figure in query.figures], query.scope
    opening = (
        "" if request.verb in QUERIES else _TITLES.get(f"{request.verb} {request.kind}".strip(), request.verb)
    )
    title = " ".join(
        filter(None, [opening + ":" * bool(about and request.verb == "docs"), listed(about), scope])
    )
    aspects = [_ASPECTS.get(term.name) or term.words or spoken(term.name) for term in request.aspects]
    return capitalised(f"{title}: {listed(aspects)}" if aspects else title)


def _quoted(test: Filter) -> str:
    words = [
        part.words or spoken(part.name) for part in parts_of(test) if isinstance(part, Term) and not part.of
    ]
    return f"({' '.join(['not'] * (test.op in ('not', 'without')) + words)} {test.number}".rstrip() + ")"


def in_plain_words(error: ShopError, request: Request, shop: Shop) -> str:
    """Why a linked request cannot be run. The query's own message is for someone who writes SQL."""
    cause = re.split(r"(?<=\.) ", str(error))[0]
    if not re.search(r"(?i)\b(links?|linked|joins?|joined|routes?)\b", str(error)):
        return cause
    return (
        f"I can't work out “{title_of(request, shop)}”, as the shop's files do not record those things "
        "together. Ask for one of them at a time."
    )
