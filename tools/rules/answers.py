"""A verdict with its clauses as evidence or, where no rule fits, the passage that comes nearest."""

from data.shop import Shop
from index.library import Library
from tools.evidence import Evidence
from tools.formats import capitalised
from tools.orders.record import Order
from tools.orders.tool import Answer
from tools.rules.book import rules_of
from tools.rules.cancelling import can_cancel
from tools.rules.case import Case
from tools.rules.refunds import refund_due
from tools.rules.verdicts import can_return, warranty
from tools.rules.wording import is_for_customers

# Each with what to search the documents for, where no rule fits.
_VERDICTS = {
    "can_return": (can_return, "Can an order be returned, and for how long?"),
    "can_cancel": (can_cancel, "Can an order be cancelled?"),
    "warranty": (warranty, "How long is the warranty, and what does it cover?"),
    "refund_due": (refund_due, "How much is refunded, and when?"),
}


def verdict_on(shop: Shop, library: Library, order: Order, aspect: str, it: str, said: str) -> Answer:
    decide, question = _VERDICTS[aspect]
    verdict = decide(Case(shop, order, rules_of(shop, library), it, said))
    clauses = {
        rule.clause: Evidence(
            kind="passage",
            source=rule.source,
            text=rule.clause,
            for_customer=rule.clause
            if rule in verdict.terms and is_for_customers(rule.source, rule.clause)
            else "",
        )
        for rule in (*verdict.rules, *verdict.terms)
    }
    passages = list(clauses.values())
    if not (verdict.answer or passages) and library.passages() and order.stage not in ("cancelled", "unsold"):
        from tools.policy import policy_tool

        passages = policy_tool(library, shop).invoke({"question": question})[:1]
    checking = ["I need to check this before I can give you an answer."] * (
        not verdict.answer and not verdict.allowed and not verdict.for_customer[1:]
    )
    return Answer(verdict.text, " ".join(map(capitalised, [*verdict.for_customer, *checking])), passages)
