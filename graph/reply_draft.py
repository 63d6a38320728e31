"""A reply for a customer, put together from what the evidence says may be told to them."""

import re
from collections.abc import Sequence

from data.shop import Shop
from graph.events import TaskResult
from tools.evidence import Evidence, Subject
from tools.formats import spaced
from tools.orders.ids import order_ids_in
from tools.rules.answers import VERDICTS
from tools.rules.concerns import concerns_in, for_customer
from tools.rules.scopes import key_words
from tools.rules.wording import says
from workers.reader import AS_WRITTEN
from workers.requests.request import Request, Term

MOST_QUOTES = 4
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_NAME = r"[A-Z][^\W\d_]+(?:['’-][^\W\d_]+)?"
_FAREWELL = r"(?i:thanks|thank you|thx|cheers|regards|best|best wishes|sincerely|yours|love)"
_SIGNED = re.compile(
    rf"(?:(?P<farewell>\b{_FAREWELL})[,.!]*\s+|[.?!]\s+|\n)(?!{_FAREWELL})"
    rf"(?P<name>{_NAME}(?: {_NAME})?)(?: x+)?[ \t]*(?:[\"”]|$)"
)
_THANKS = "Thank you for getting in touch."
_OPENINGS = {
    "wrong item": "I'm so sorry that your order was not as it should be.",
    "fault": "I'm so sorry to hear about this, and thank you for letting us know.",
    "refund chase": "I'm sorry that you have had to chase this.",
    "late parcel": "Thank you for getting in touch, and I'm sorry that you are still waiting.",
}
_REASONS = {
    "size": "the size is not right",
    "a double": "you have ended up with two",
    "taste": "it is not right for you",
    "need": "you no longer need it",
    "no use": "it has not been used",
}
_NOT_THEIRS = (
    "To keep order details private, I can only share them with the person who placed the order. "
    "Could you write from the email address that was used for it?"
)


def for_a_letter(requests: list[Request], shop: Shop) -> list[Request]:
    """A signed message gets a reply, and one about an order gets its verdict, whichever way it was read."""
    said = requests[0].said if requests else ""
    if (signed := _SIGNED.search(said)) and requests[0].verb == "order":  # a signature is no filter
        requests = [
            each for each in requests if each.verb == "order" or signed["name"] not in str(each.where)
        ]
    if any(aspect.name in VERDICTS for request in requests for aspect in request.aspects):
        requests = [each for each in requests if not _is_answered_by_a_verdict(each)]
    verbs = {request.verb for request in requests}
    if said.startswith(AS_WRITTEN) or not verbs <= {"order", "docs", "write", "chat", "draft"}:
        return requests
    is_letter = "draft" in verbs or bool(signed and says("a customer speaks", said))
    steps = [request for request in requests if request.verb in ("order", "docs")]
    if "order" not in verbs and (is_letter or verbs == {"docs"}) and (concerns := concerns_in(said)):
        ids = tuple(Term(words=found) for found in _order_ids(shop, said))
        aspect = "refund_due" if "how much" in said.lower() else "can_return"
        aspect = {"cancelling": "can_cancel", "sending back": aspect}.get(concerns[0], "status")
        order = Request(verb="order", terms=ids, aspects=(Term(name=aspect),), said=said)
        parts = [step for step in steps if step.terms]
        steps = [order, *parts] if ids else steps or [Request(verb="docs", said=said)] * ("write" in verbs)
    if not steps or not (is_letter or verbs == {"docs"}):
        return requests
    return [*steps, *[Request(verb="draft", said=said)] * is_letter]


def _is_answered_by_a_verdict(request: Request) -> bool:
    """A search for "and until when" has no subject, and would find any sentence with a date."""
    asked = [word for term in request.terms for word in key_words(term.words)]
    return request.verb == "docs" and bool(request.terms) and all(says("asks when", word) for word in asked)


def _order_ids(shop: Shop, message: str) -> list[str]:
    return [each.id for each in order_ids_in(shop, message) if each.id] if shop.schema.orders else []


def draft(message: str, evidence: Sequence[Evidence], shop: Shop, tasks: Sequence[TaskResult] = ()) -> str:
    orders = [item for item in evidence if item.kind == "order"]
    theirs, concern = _of_one_customer(message, orders), next(iter(concerns_in(message)), "")
    if orders and not theirs:
        return _letter(_name(message, None), _THANKS, [_NOT_THEIRS], shop)
    looked_up, kept = {item.task for item in orders}, {item.task for item in theirs}
    told = {
        item.id or item.text: item.for_customer.strip() if item.task in looked_up else _quotable(item)
        for item in evidence
        if item.kind != "order" and (item.task not in looked_up or item.task in kept)
    }
    facts = [item.for_customer.partition("\n\n") for item in theirs]
    quotes = _once([text for text in told.values() if text][:MOST_QUOTES])
    is_sought = any((task.worker, task.status) == ("orders", "empty") for task in tasks)
    is_lost = is_sought and not _order_ids(shop, message)
    steps = (
        [step for _, _, step in facts] if theirs else [_without_an_order(message, concern, quotes, is_lost)]
    )
    body = [spaced(*(fact for fact, _, _ in facts), quotes), *dict.fromkeys(steps)]
    answered = {item.task for item in evidence if told.get(item.id or item.text)}
    open_ = (task.task for task in tasks if task.worker == "policy" and task.id not in answered)
    if not any(body):
        body = ["I would like to be sure of the answer, so I will check and come back to you shortly."]
    elif "come back to you" not in " ".join(body) and any(
        task != message and not (quotes and kept and says("asks the terms", task)) for task in open_
    ):
        body.append("I will check on your other question, and come back to you shortly.")
    return _letter(
        _name(message, theirs[0] if theirs else None), _opening(message, concern, body), body, shop
    )


def _opening(message: str, concern: str, body: Sequence[str]) -> str:
    """The first sentence. Before a refusal, it repeats the customer's reason."""
    reasons = [
        text for name, text in _REASONS.items() if says(f"reason of {name}", message.replace("’", "'"))
    ]
    is_heard = reasons and "I'm sorry, but" in body[0]
    heard = f" I do understand that {', and that '.join(dict.fromkeys(reasons[:1] + reasons[-1:]))}."
    return _OPENINGS.get(concern, _THANKS + heard * bool(is_heard))


def _without_an_order(message: str, concern: str, told: str, is_lost: bool) -> str:
    if is_lost:
        return (
            "I can't find your order from these details. Could you send me the order number on your "
            "confirmation, or the name and email address that you ordered with? I will then look into it."
        )
    if not concern or "I'm sorry, but" in told or (told and not says("has ordered", message)):
        return ""
    number = "your order number (or the email address that you ordered with)"
    if concern in ("fault", "wrong item") and not (says("photo sent", message) or says("photo", told)):
        number += " and a photo"
    return f"Could you send me {number}? I will then look into it for you."


def _once(texts: Sequence[str]) -> str:
    """Each sentence once, since a search may find the very clause behind a verdict."""
    sentences = (sentence for text in texts for sentence in re.split(r"(?<=[.!]) (?=[A-Z])", text))
    return " ".join(dict.fromkeys(sentences))


def _buyer(order: Evidence) -> Subject | None:
    return next((subject for subject in order.subjects if subject.field == "customer"), None)


def _of_one_customer(message: str, orders: Sequence[Evidence]) -> list[Evidence]:
    """The writer's orders. A sender whose address is not the order's is told nothing of it."""
    senders = {
        found.lower() for line in re.findall(r"(?im)^\W*from:.*", message) for found in _EMAIL.findall(line)
    }

    def may_be_theirs(order: Evidence) -> bool:
        known = {text.lower() for text in order.personal if _EMAIL.fullmatch(text)}
        return not (senders and known) or bool(senders & known)

    def is_named(order: Evidence) -> bool:
        buyer = _buyer(order)
        return bool(buyer and buyer.label and buyer.label.lower() in message.lower())

    possible = sorted(filter(may_be_theirs, orders), key=lambda order: not is_named(order))
    buyer = _buyer(possible[0]) if possible else None
    return [order for order in possible if _buyer(order) == buyer] if buyer else possible[:1]


def _quotable(item: Evidence) -> str:
    """Rows and figures never enter a letter."""
    if item.for_customer or item.kind != "passage" or item.unsure:
        return item.for_customer.strip()
    return for_customer(item.source, item.text)


def _name(message: str, order: Evidence | None) -> str:
    """The first name that the writer signs with, or else the name on the order."""
    buyer = _buyer(order) if order else None
    known = buyer.label if buyer and re.search(r"[^\W\d]", buyer.label) and "@" not in buyer.label else ""
    for signed in reversed(list(_SIGNED.finditer(message))):
        first = signed["name"].split()[0]
        if not says("no name", first) and (signed["farewell"] or not known or first in known):
            return first
    first = known.partition(" ")[0]  # an address such as ann.lee@ shows that it is a person's, not a firm's
    is_person = order and any(re.match(rf"{re.escape(first.lower())}[^@]*@", text) for text in order.personal)
    return first if is_person else known


def _letter(name: str, opening: str, paragraphs: Sequence[str], shop: Shop) -> str:
    signed = re.sub(r"\s*\(.*\)$", "", shop.config.name or "")  # a folder's name is no signature
    body = [text for text in paragraphs if text]
    if not re.search(r"\?|\bI will\b|reply", body[-1]):
        body.append("If there is anything else I can help with, just let me know.")
    greeting = f"{'Hello' if ' ' in name else 'Hi'} {name}," if name else "Hello,"
    return "\n\n".join([greeting, opening, *body, f"Kind regards,\n{signed or 'Customer service'}"])
