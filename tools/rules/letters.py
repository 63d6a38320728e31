"""What a reply to a customer needs beside the verdict: more facts, a clause, and the next step."""

from collections.abc import Sequence

from tools.evidence import Evidence
from tools.formats import spaced
from tools.rules.case import PROBLEMS, Case, Verdict
from tools.rules.concerns import clauses_on, for_customer
from tools.rules.rule import Rule
from tools.rules.wording import says

_FACTS = {"late parcel": "status", "new address": "status", "refund chase": "refund"}
_VERDICTS = dict.fromkeys(PROBLEMS, "can_return") | {"cancelling": "can_cancel"}
_ON_A_LATE_PARCEL = {
    "unshipped": "I will check on it, and let you know as soon as I have news.",
    "delivered": "Could you check with your neighbours and any safe place? If it is not there, "
    "tell me and I will look into it.",
}


def aspects_needed(case: Case, has_answer: bool, has_verdict: bool) -> list[str]:
    """What the customer's concern needs, whether or not it was asked for."""
    needed = (_FACTS if has_verdict else _FACTS | _VERDICTS).get(case.concern)
    return [a for a in dict.fromkeys([needed, None if has_answer else "status"]) if a and case.is_letter]


def quoted(rules: Sequence[Rule], terms: Sequence[Rule]) -> list[Evidence]:
    """The clauses as evidence. Only the terms are passed on to the customer."""
    told = {term.clause: for_customer(term.source, term.clause) for term in terms}
    sources = {rule.clause: rule.source for rule in (*rules, *terms)}
    return [
        Evidence(kind="passage", source=source, text=clause, for_customer=told.get(clause, ""))
        for clause, source in sources.items()
    ]


def clause_on_concern(case: Case) -> list[Evidence]:
    subject = {
        "late parcel": "lost" if case.order.has_left else "dispatch" * (case.order.stage == "unshipped"),
        "new address": "address" * (case.order.stage == "unshipped"),
        "refund chase": "payout",
    }.get(case.concern)
    clauses = clauses_on(subject, case.library) if subject and case.is_letter else ()
    return next((quoted([], [clause]) for clause in clauses if case.is_about(clause)), [])


def next_step(case: Case, verdicts: dict[str, Verdict]) -> str:
    """The letter's last line. It promises only the writer's time, since a remedy must come from a clause."""
    order, concern, answers = case.order, case.concern, [each.answer for each in verdicts.values()]
    if concern == "refund chase":
        if order.total("refund"):
            return "If it does not reach your account, let me know and I will look into it."
        proof = " If you have tracking or proof of postage for a return, please send it over."
        return "I will look into this and come back to you." + proof * (not order.is_void)
    if order.is_void:
        again = "If you would still like the items, you are very welcome to order again."
        return again if concern in ("", "late parcel") else ""
    if case.reports_a_problem:
        if says("photo sent", case.said):
            return "I will look at what you have sent, and come back to you as soon as I can."
        if says("photo", *(for_customer(r.source, r.clause) for v in verdicts.values() for r in v.terms)):
            return "You can simply attach the photo to your reply, and I will take it from there."
        shown = "what arrived" if concern == "wrong item" else "the problem"
        return f"Could you send me a photo of {shown}? I will then come back to you with the next step."
    if concern == "new address":
        if order.has_left:
            return "As it has already left us, I'm afraid that I can't change the address from here."
        return "I will see whether the address can still be changed, and confirm as soon as I know."
    if concern == "late parcel":
        in_transit = "I will look into where it has got to, and come back to you."
        return _ON_A_LATE_PARCEL.get(order.stage, in_transit)
    if any(each.allowed and each.answer != "It depends" for each in verdicts.values()):
        if "can_cancel" in verdicts and says("asks to cancel", case.said):
            action = "cancel it" if verdicts["can_cancel"].answer == "Yes" else "see to it"
            return f"I will {action} and confirm once that is done."
        then = "confirm the details" if "Probably" in answers else "take it from there"
        return f"If you would like to go ahead, just reply and I will {then}."
    if concern == "cancelling" and order.stage == "unshipped" and "No" not in answers:
        return "I will see whether we can stop it before it leaves, and confirm as soon as I know."
    undecided = (verdict for verdict in verdicts.values() if verdict.answer in ("", "It depends"))
    is_ours_to_check = any("?" not in spaced(*verdict.for_customer) for verdict in undecided)
    return "I will check what we can do, and come back to you as soon as I can." * is_ours_to_check
