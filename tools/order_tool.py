"""The orders tool: the facts and verdicts that are asked for about one order, as evidence."""

import re
from collections.abc import Iterator, Sequence

from langchain_core.tools import BaseTool, StructuredTool

from data.shop import Shop
from index.library import Library
from tools.evidence import Evidence
from tools.formats import capitalised, spaced
from tools.orders.answers import OF_PROGRESS, WHOLE, column_of, for_customer, for_staff, order_evidence
from tools.orders.progress import stage
from tools.orders.record import Lacking, listed_elsewhere, look_up_order
from tools.result import clause_evidence
from tools.rules.answers import VERDICTS, clauses_behind, decide
from tools.rules.case import Case, Verdict
from tools.rules.letters import aspects_needed, clause_on_concern, next_step
from tools.rules.wording import says

_NEW_SENTENCE = re.compile(r"(?<=\.) (?=It |The |For |This |No |Order |Your |I |Good |That )")
_WILL_CHECK = "I don't have that detail to hand, so I will check and come back to you."


def orders_tool(shop: Shop, library: Library) -> BaseTool:
    def order(
        order_id: str, aspects: Sequence[str] = (WHOLE,), question: str = "", called: str = ""
    ) -> list[Evidence]:
        """Looks up one order by its id. An aspect is a built-in one, a role, a table or `table.column`."""
        if not (found := look_up_order(shop, order_id)):
            if elsewhere := listed_elsewhere(shop, order_id):
                raise Lacking(elsewhere)
            return []
        case = Case(shop, library, found, question, is_a_claim=not {*aspects}.isdisjoint(VERDICTS))
        if found.total("refund") and says("asks of a past refund", " ".join(question.split())):
            aspects = list(dict.fromkeys("refund" if each == "refund_due" else each for each in aspects))
        return _answer(case, aspects, called or f"order {found.id}")

    return StructuredTool.from_function(order)


def _answer(case: Case, asked: Sequence[str], it: str) -> list[Evidence]:
    """The order with a sentence for each aspect, then the clauses. Raises Lacking if the data has none."""
    order, yours = case.order, f"your order {case.order.id}"
    told: list[str] = []
    letter: list[str] = []  # one entry for each aspect that was answered
    passages: list[Evidence] = []
    verdicts: dict[str, Verdict] = {}

    def aspects() -> Iterator[str]:
        if case.reports_a_problem and list(asked) == ["status"] and order.has_left:
            yield "can_return"
        yield from asked
        covered = {*asked, "status"} if letter and {*asked} & {*OF_PROGRESS} else asked
        yield from (a for a in aspects_needed(case, bool(letter), bool(verdicts)) if a not in covered)

    for aspect in aspects():
        called = "the order" if letter else it
        try:
            if aspect in VERDICTS:
                verdict = verdicts[aspect] = decide(case, aspect, asked)
                staff, customer = verdict.worded(called, yours)
                passages += clauses_behind(verdict, case, aspect)
            else:
                staff, customer = for_staff(order, aspect, called, case.said), for_customer(order, aspect)
                passages += clause_evidence([column] if (column := column_of(order, aspect)) else [])
        except Lacking as lack:
            told.append(str(lack))
            continue
        told.append(staff)
        # A customer who reports a fault knows that the parcel came.
        letter.append("" if case.reports_a_problem and aspect in OF_PROGRESS else customer)
    if not letter:
        raise Lacking(_joined(told, it))
    ending = next_step(case, verdicts) or _WILL_CHECK * (len(told) > len(letter))
    if order.is_void and not re.search("cancelled|marked as", " ".join(told)):
        told.append(f"It {stage(order)}.")
    evidence = order_evidence(order, _joined(told, it))
    facts = re.sub(rf"(?<=\. )Your order {re.escape(order.id)}\b", "It", _joined(letter, yours))
    evidence.for_customer = f"{facts}\n\n{ending}"
    passages += clause_on_concern(case)
    once = {p.text: p for p in passages} | {p.text: p for p in passages if p.for_customer}
    return [evidence, *once.values()]


def _joined(texts: Sequence[str], it: str) -> str:
    """Joins the texts, and drops a sentence that repeats another under a different name for the order."""
    ignored = re.compile(rf"(?i)\b(it|the order|{re.escape(it)})\b|^(yes|no), ")
    sentences: dict[str, str] = {}
    for text in texts:
        for sentence in _NEW_SENTENCE.split(capitalised(text)):
            sentences.setdefault(ignored.sub("", sentence).lower(), sentence)
    return spaced(*sentences.values())
