"""A reply for a customer, put together from what the evidence says may be told to them."""

import re
from collections.abc import Sequence

from data.shop import Shop
from tools.evidence import Evidence, Subject
from tools.rules.wording import is_for_customers

MOST_QUOTES = 3
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_NO_ORDER = "Could you send me your order number, so that I can look into this for you?"
_NOTHING_YET = "I need to check this before I can give you an answer."
_NOT_THEIRS = (
    "To keep order details private, I can only share them with the person who placed the order. "
    "Could you write from the email address that was used for it?"
)


def draft(message: str, evidence: Sequence[Evidence], shop: Shop) -> str:
    orders = [item for item in evidence if item.kind == "order"]
    theirs = _of_one_customer(message, orders)
    if orders and not theirs:
        return _letter("", [_NOT_THEIRS], shop)
    looked_up, kept = {item.task for item in orders}, {item.task for item in theirs}
    quotes = [
        item.for_customer if item.task in looked_up else _quotable(item)
        for item in evidence
        if item.kind == "passage" and (item.task not in looked_up or item.task in kept)
    ]
    paragraphs = [item.for_customer for item in theirs if item.for_customer]
    if quoted := list(dict.fromkeys(filter(None, quotes)))[:MOST_QUOTES]:
        paragraphs.append("Our policy says: " + " ".join(f"“{text}”" for text in quoted))
    has_passages = any(item.kind == "passage" for item in evidence)
    buyer = _buyer(theirs[0]) if theirs else None
    name = buyer.label if buyer else ""
    return _letter(name, paragraphs or [_NOTHING_YET if orders or has_passages else _NO_ORDER], shop)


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


def _quotable(passage: Evidence) -> str:
    is_fit = not passage.unsure and is_for_customers(passage.source, passage.text)
    return " ".join(passage.text.split()) if is_fit else ""


def _letter(name: str, paragraphs: Sequence[str], shop: Shop) -> str:
    greeting = f"Hello {name}," if re.search(r"[^\W\d]", name) and "@" not in name else "Hello,"
    signed = re.sub(r"\s*\(.*\)$", "", shop.config.name or "")  # a folder's name is no signature
    closing = "If there is anything else I can help with, just let me know."
    ending = "\n".join(filter(None, ["Kind regards,", signed or "Customer service"]))
    return "\n\n".join([greeting, "Thank you for getting in touch.", *paragraphs, closing, ending])
