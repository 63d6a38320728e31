"""Picks the verdict that a question calls for, and the clauses to show with it."""

from collections.abc import Sequence

from data.names import words
from tools.evidence import Evidence
from tools.policy import policy_tool
from tools.rules.cancelling import can_cancel
from tools.rules.case import MOST_QUOTED, Case, Verdict
from tools.rules.faults import on_a_fault
from tools.rules.letters import quoted
from tools.rules.refunds import refund_due
from tools.rules.scopes import subject_of
from tools.rules.verdicts import can_return, warranty
from tools.rules.wording import says

# Each verdict, and what to search the documents for when no rule fits.
VERDICTS = {
    "can_return": (can_return, "Can an order be returned, and for how long?"),
    "can_cancel": (can_cancel, "Can an order be cancelled?"),
    "warranty": (warranty, "How long is the warranty, and what does it cover?"),
    "refund_due": (refund_due, "How much is refunded, and when?"),
}


def decide(case: Case, aspect: str, asked: Sequence[str]) -> Verdict:
    """A fault has one verdict, unless the warranty was asked about beside a return or a refund."""
    is_apart = "warranty" in asked and bool({"can_return", "refund_due"} & {*asked})
    is_plain = aspect == "can_cancel" or (aspect == "warranty" and is_apart)
    if is_plain or not case.reports_a_problem or case.order.stage == "unshipped":
        verdict = VERDICTS[aspect][0](case)
        is_refused = aspect == "can_return" and verdict.refuses and "warranty" not in asked
        return _or_warranty(verdict, case) if is_refused and case.is_letter else verdict
    verdict = case.settled() or on_a_fault(case, aspect == "warranty", is_apart)
    if aspect == "refund_due" and not case.settled() and all(item.value for item in case.items):
        paid = case.order.money(sum(item.value or 0 for item in case.items))
        verdict.note(f"the goods cost {paid}, should you refund them.")
    return verdict


def clauses_behind(verdict: Verdict, case: Case, aspect: str) -> list[Evidence]:
    """The first few clauses, and all the terms that a letter needs. With none, the nearest passage."""
    found = quoted(verdict.rules, verdict.terms)
    found[MOST_QUOTED:] = [each for each in found[MOST_QUOTED:] if case.is_letter and each.for_customer]
    if verdict.answer or found or case.reports_a_problem or case.order.is_void or not case.library.passages():
        return found
    found = policy_tool(case.library, case.shop).invoke({"question": VERDICTS[aspect][1]})
    return [passage for passage in found[:1] if not passage.unsure]


def _or_warranty(refusal: Verdict, case: Case) -> Verdict:
    """Tells a customer whose return is refused that a warranty may still cover the items."""
    if case.order.returned or not ((cover := warranty(case)).answer and cover.rules) or cover.refuses:
        return refusal
    rule = cover.rules[0]
    if not says(
        "wants to return it", case.said.replace("’", "'")
    ):  # it may be a fault that was not understood
        refusal.for_customer, refusal.terms = [], []
        ask = "if something is wrong with it, our warranty may cover it. Could you tell me what has happened?"
        return refusal.add("if this is about a fault, the warranty may cover it.", rule, customer=ask)
    # A warranty on "hardware" may not be for these items.
    is_vague = not rule.scopes and says("any goods", *words(subject_of(rule.clause)))
    if cover.answer != "Yes" or cover.for_staff[1:] or is_vague:
        offer = "if it has a fault, do tell me, as our warranty may still cover that."
        return refusal.add("", customer=offer)
    runs = cover.for_customer[0].removeprefix("good news: ").replace(f" on {case.name(case.items)}", " still")
    return refusal.add(f"should a fault appear, {runs}", rule)
