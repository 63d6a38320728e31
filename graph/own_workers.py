"""Whether a message is for one of the user's own workers, of which the reader knows nothing.

Nearness to a description cannot tell "sales by supplier" from "what would a supplier charge". So a message
that a built-in worker can answer stays with it, unless it asks for the user's worker by name.
"""

from math import inf

from data.errors import ShopError
from graph.conversation import Turn
from graph.reading import Reading
from graph.state import Crew
from workers.custom import GENERAL
from workers.link.link import QUERIES, link
from workers.requests.names import ANALYSES
from workers.requests.request import Request
from workers.roster import ROSTER

# The claim needed to take a message that no built-in worker fits, and one that a built-in worker might.
STEPS_IN, OUTBIDS = 0.4, 0.8
DOUBTED = 0.5  # the weight under which a reading of the tables or documents is only a guess
_TEACHING = {"define", "remember", "forget", "terms", "confirm", "chat"}


def own_worker_for(message: str, reading: Reading, last: Turn | None, crew: Crew) -> str | None:
    """Blocking."""
    own = {name: worker for name, worker in crew.workers.items() if name not in ROSTER}
    verbs = {request.verb for request in reading.requests}
    if not own or verbs & _TEACHING:
        return None
    unread = OUTBIDS if reading.options else STEPS_IN
    needed = max((_needed(request, message, crew) for request in reading.requests), default=unread)
    if reading.weight < DOUBTED and verbs <= {*QUERIES, *ANALYSES, "docs"}:
        needed = min(needed, OUTBIDS)
    bids = []
    for name, worker in own.items():
        if worker.claim:
            claim = worker.claim(message)
            suits = claim.writes or "write" not in verbs
            is_near = claim.strength >= (needed if suits else max(needed, OUTBIDS))
            would_act = not claim.reads and verbs & {*QUERIES}  # counting tickets must not open one
            if claim.is_addressed or (is_near and not would_act):
                bids.append((claim.is_addressed, suits, claim.strength, name))
    if bids:
        return max(bids)[-1]
    if needed > STEPS_IN:
        return None
    if verbs == {"order"} and last and len(last.tasks) == 1 and last.tasks[0].worker in own:
        return last.tasks[0].worker  # a follow-up that gives that worker another id
    return GENERAL if GENERAL in own else None


def _needed(request: Request, message: str, crew: Crew) -> float:
    """The claim that takes this request from the built-in workers."""
    if request.verb in (*QUERIES, *ANALYSES):
        try:
            link(request, crew.shop)
        except ShopError:
            return STEPS_IN
        return inf if "analyst" in crew.workers else STEPS_IN
    if request.verb == "order" and request.kind not in ("latest", "first"):
        found = _claim_of("orders", " ".join(["order", *(term.words for term in request.terms)]), crew)
        if found == 1 or not request.terms:
            return inf
        return OUTBIDS if _claim_of("orders", message, crew) else STEPS_IN
    if request.verb == "docs":
        return inf if _claim_of("policy", message, crew) >= STEPS_IN else STEPS_IN
    if request.verb in ("other", "write", "draft"):
        return STEPS_IN
    return OUTBIDS if request.verb in ("web", "forecast") else inf


def _claim_of(name: str, text: str, crew: Crew) -> float:
    worker = crew.workers.get(name)
    return worker.claim(text).strength if worker and worker.claim else 0.0
