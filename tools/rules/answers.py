"""Verdicts, and the rest of what a customer's message calls for, with their clauses as evidence."""

from collections.abc import Iterable, Sequence
from itertools import islice

from data.names import words
from data.shop import Shop
from index.library import Library
from index.passages import SENTENCE_END
from models.errors import ModelError
from tools.evidence import Evidence
from tools.formats import capitalised, spaced
from tools.orders.record import Order
from tools.orders.tool import Answer
from tools.rules.book import rules_of
from tools.rules.cancelling import can_cancel
from tools.rules.case import MOST_QUOTED, Case, Verdict
from tools.rules.concerns import clauses_on, concerns_in, for_customer
from tools.rules.extract import sentences_in
from tools.rules.faults import on_a_fault
from tools.rules.refunds import refund_due
from tools.rules.rule import Rule
from tools.rules.scopes import subject_of
from tools.rules.verdicts import can_return, warranty
from tools.rules.wording import says

# Each with what to search the documents for, where no rule fits.
_VERDICTS = {
    "can_return": (can_return, "Can an order be returned, and for how long?"),
    "can_cancel": (can_cancel, "Can an order be cancelled?"),
    "warranty": (warranty, "How long is the warranty, and what does it cover?"),
    "refund_due": (refund_due, "How much is refunded, and when?"),
}
_FAULTS = ("fault", "wrong item")
_REFUSALS = ("No", "Probably not")


class Enquiry:
    """A message about one order."""

    def __init__(self, shop: Shop, library: Library, order: Order, said: str, is_a_claim: bool) -> None:
        self._shop, self._library, self._order, self._said = shop, library, order, said
        self._concerns = concerns_in(said, is_a_claim)
        self.is_fault = any(concern in _FAULTS for concern in self._concerns)
        self.looks_back = bool(says("asks of a past refund", " ".join(said.split())))
        self._decided: dict[str, Verdict] = {}

    def _case(self, it: str) -> Case:
        return Case(self._shop, self._order, rules_of(self._shop, self._library), it, self._said)

    def _decide(self, aspect: str, case: Case, asked: Sequence[str]) -> Verdict:
        """A fault has one verdict, unless the warranty was asked about beside a return or a refund."""
        is_apart = "warranty" in asked and bool({"can_return", "refund_due"} & {*asked})
        is_plain = aspect == "can_cancel" or (aspect == "warranty" and is_apart)
        if is_plain or not self.is_fault or self._order.stage == "unshipped":
            verdict = _VERDICTS[aspect][0](case)
            is_refused = aspect == "can_return" and verdict.answer in _REFUSALS and "warranty" not in asked
            return (
                _or_warranty(verdict, case)
                if is_refused and says("a customer speaks", case.said)
                else verdict
            )
        remedies = list(clauses_on("remedy", self._library))
        verdict = on_a_fault(case, remedies, self._searched, aspect == "warranty", is_apart)
        if aspect == "refund_due" and not case.settled() and all(item.value for item in case.items):
            paid = self._order.money(sum(item.value or 0 for item in case.items))
            verdict.add(f"the goods cost {paid}, should you refund them.", "")
        return verdict

    def _searched(self) -> list[Rule]:
        """The sentences that the documents' search is sure of, for the words that report the problem."""
        from tools.policy import relevant_hits

        parts = SENTENCE_END.split(self._said)
        report = next((part for part in parts if {*concerns_in(part, True)} & {*_FAULTS}), self._said)
        try:
            sure = [hit for hit in relevant_hits(self._library, self._shop, report) if hit.score >= 0]
        except ModelError:  # the rules need no model
            return []
        return [
            rule for hit in sure for rule in sentences_in(hit.passage) if hit.sentence.text in rule.clause
        ]

    def verdict(self, aspect: str, it: str, asked: Sequence[str]) -> Answer:
        question = _VERDICTS[aspect][1]
        verdict = self._decided[aspect] = self._decide(aspect, self._case(it), asked)
        passages = _quoted(verdict.rules, verdict.terms)
        is_a_letter = says("a customer speaks", self._said)  # which needs all its terms
        passages[MOST_QUOTED:] = [
            each for each in passages[MOST_QUOTED:] if is_a_letter and each.for_customer
        ]
        if not (verdict.answer or passages or self.is_fault or self._is_over) and self._library.passages():
            from tools.policy import policy_tool

            found = policy_tool(self._library, self._shop).invoke({"question": question})
            passages = [passage for passage in found[:1] if not passage.unsure]
        return Answer(verdict.text, " ".join(map(capitalised, verdict.for_customer)), passages)

    def unasked(self, has_answer: bool) -> list[str]:
        """The aspects that a customer's concern needs, whichever were read from the message."""
        if not says("a customer speaks", self._said):
            return []
        needs = {"late parcel": "status", "new address": "status", "refund chase": "refund"}
        needs |= {} if self._decided else dict.fromkeys(_FAULTS, "can_return") | {"cancelling": "can_cancel"}
        needed = [needs[concern] for concern in self._concerns[:1] if concern in needs]
        return needed if has_answer else [*needed, "status"]

    def follow_up(self, is_lacking: bool) -> tuple[list[Evidence], str]:
        """The clauses on a customer's concern, and what to tell them happens next."""
        concern, stage = next(iter(self._concerns), ""), self._order.stage
        subject = {
            "late parcel": {"unshipped": "dispatch", "shipped": "lost", "delivered": "lost"}.get(stage),
            "new address": "address" if stage == "unshipped" else "",
            "refund chase": "payout",
        }.get(concern)
        clauses: list[Rule] = []
        if subject and says("a customer speaks", self._said):
            case = self._case("")
            clauses = list(islice(filter(case.is_about, clauses_on(subject, self._library)), 1))
        checking = "I don't have that detail to hand, so I will check and come back to you." * is_lacking
        return _quoted([], clauses), self._next_step(concern) or checking

    @property
    def _is_over(self) -> bool:
        return self._order.stage in ("cancelled", "unsold")

    def _next_step(self, concern: str) -> str:
        """Never more than the agent's own time: a remedy comes only from a clause."""
        stage, verdicts = self._order.stage, self._decided.values()
        has_left = stage in ("shipped", "delivered")
        if concern == "refund chase":
            if self._order.total("refund"):
                return "If it does not reach your account, let me know and I will look into it."
            proof = " If you have tracking or proof of postage for a return, please send it over."
            return "I will look into this and come back to you." + proof * (not self._is_over)
        if self._is_over:
            return "If you would still like the items, you are very welcome to order again." * (
                concern in ("", "late parcel")
            )
        if self.is_fault:
            told = " ".join(for_customer(r.source, r.clause) for each in verdicts for r in each.terms)
            return ask_for_a_photo(self._said, told, concern)
        if concern == "new address":
            if has_left:
                return "As it has already left us, I'm afraid that I can't change the address from here."
            return "I will see whether the address can still be changed, and confirm as soon as I know."
        if concern == "late parcel":
            return {
                "unshipped": "I will check on it, and let you know as soon as I have news.",
                "delivered": "Could you check with your neighbours and any safe place? If it is not there, "
                "tell me and I will look into it.",
            }.get(stage, "I will look into where it has got to, and come back to you.")
        if any(each.allowed and each.answer != "It depends" for each in verdicts):
            if "can_cancel" in self._decided and says("asks to cancel", self._said):
                is_sure = self._decided["can_cancel"].answer == "Yes"
                return f"I will {'cancel it' if is_sure else 'see to it'} and confirm once that is done."
            is_sure = all(each.answer != "Probably" for each in verdicts)
            then = "take it from there" if is_sure else "confirm the details"
            return f"If you would like to go ahead, just reply and I will {then}."
        if concern == "cancelling" and stage == "unshipped" and not any(v.answer == "No" for v in verdicts):
            return "I will see whether we can stop it before it leaves, and confirm as soon as I know."
        is_open = any(
            each.answer in ("", "It depends") and "?" not in spaced(*each.for_customer) for each in verdicts
        )
        return "I will check what we can do, and come back to you as soon as I can." * is_open


def _or_warranty(refusal: Verdict, case: Case) -> Verdict:
    """What is left to a customer whose return is refused, where a warranty may cover the items."""
    if case.order.returned or (cover := warranty(case)).answer in ("", *_REFUSALS) or not cover.rules:
        return refusal
    rule = cover.rules[0]
    if not says("wants rid of it", case.said.replace("’", "'")):  # it may be a fault that was not understood
        refusal.for_customer, refusal.terms = [], []
        asked = (
            "if something is wrong with it, our warranty may cover it. Could you tell me what has happened?"
        )
        return refusal.add("if this is about a fault, the warranty may cover it.", asked, rule)
    is_vague = not rule.scopes and says(
        "wares", *words(subject_of(rule.clause))
    )  # "hardware" may not be these
    if cover.answer != "Yes" or cover.told[1:] or is_vague:
        return refusal.add("", "if it has a fault, do tell me, as our warranty may still cover that.")
    runs = (
        cover.for_customer[0]
        .removeprefix("good news: ")
        .replace(f" on {case.called(case.items)[1]}", " still")
    )
    return refusal.add(f"should a fault appear, {runs}", None, rule)


def ask_for_a_photo(said: str, told: str, concern: str) -> str:
    """`told` is what the letter already says."""
    if says("photo sent", said):
        return "I will look at what you have sent, and come back to you as soon as I can."
    if says("photo", told):
        return "You can simply attach the photo to your reply, and I will take it from there."
    shown = "what arrived" if concern == "wrong item" else "the problem"
    return f"Could you send me a photo of {shown}? I will then come back to you with the next step."


def _quoted(rules: Iterable[Rule], terms: list[Rule]) -> list[Evidence]:
    """The customer reads only the terms."""
    told = {term.clause: for_customer(term.source, term.clause) for term in terms}
    sources = {rule.clause: rule.source for rule in (*rules, *terms)}
    return [
        Evidence(kind="passage", source=source, text=clause, for_customer=told.get(clause, ""))
        for clause, source in sources.items()
    ]
