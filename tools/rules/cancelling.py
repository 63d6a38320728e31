"""Whether an order can be cancelled."""

import re
from datetime import datetime, timedelta

from tools.formats import day, listed
from tools.orders.progress import stage
from tools.rules.case import MOST_OTHERS, MOST_TERMS, Case, Verdict
from tools.rules.doubts import with_doubts
from tools.rules.rule import Rule
from tools.rules.windows import closing, ruling
from tools.rules.wording import says


def can_cancel(case: Case) -> Verdict:
    it = case.it
    if settled := case.settled():
        return settled
    rules = case.fitting(case.of("cancel", "window", "exclusion"), case.items)
    sure = [rule for rule in rules if case.is_sure(rule)]
    if not sure and case.order.stage in ("shipped", "delivered"):
        late = f"it is too late to cancel {{}}: it {stage(case.order)}."
        return _or_return(
            Verdict("No").add(late.format(it), "I'm sorry, but " + late.format(case.yours)), case
        )
    if not rules and case.order.stage == "unshipped":
        told = f"{it} has not shipped yet, so there is time to stop it. I found no rule on cancelling."
        return with_doubts(
            Verdict().add(told, f"{case.yours} has not shipped yet."), case, "cancel", case.items
        )
    if not sure:
        verdict = case.unruled("cancelling")
        verdict.rules = rules[:MOST_OTHERS]
        return with_doubts(verdict, case, "cancel", case.items)
    tests = sorted(
        ((*_answer(case, rule), rule) for rule in sure),
        key=lambda test: ("No", "It depends", "Yes").index(test[0]),
    )
    answer, why, rule = tests[0]
    form = {"Yes": "{} can be cancelled: {}.", "No": "{} cannot be cancelled: {}."}.get(
        answer, "{} can be cancelled only {}."
    )
    opening = {"Yes": "no problem, ", "No": "I'm sorry, but "}.get(answer, "")
    verdict = Verdict(answer).add(form.format(it, why), opening + form.format(case.yours, why), rule)
    if answer == "No" and case.order.stage == "unshipped":
        verdict.add("it has not shipped yet, though.", "")
        if rule.length and says("soft limit", rule.clause):  # a later one may only cost more
            verdict.hedge().for_customer = [f"{case.yours} has not shipped yet."]
            verdict.terms.append(rule)
    if answer != "No":
        verdict.allowed, verdict.terms = (
            case.items,
            case.fitting(case.of("cancel", "term", "fee"), case.items)[:MOST_TERMS],
        )
        for other in [rule for rule in rules if rule not in sure and _answer(case, rule)[0] != "Yes"][
            :MOST_OTHERS
        ]:
            verdict.hedge().add(f"the policy makes an exception for {case.scope(other)}.", None, other)
    is_gone = case.order.stage in ("shipped", "delivered", "part shipped")
    verdict = verdict if is_gone else with_doubts(verdict, case, "cancel", case.items)
    return _or_return(verdict, case) if verdict.answer == "No" else verdict


def _or_return(verdict: Verdict, case: Case) -> Verdict:
    """Points to the return window, where every item has the same one and it is open."""
    rules = case.of("return", "window", "exclusion")
    found, *differing = {ruling(rules, case.matcher, item) for item in case.items}
    if (rule := found.rule) and found.is_sure and not (differing or found.others):
        verdict.terms += [rule] if closing(rule, case.order).is_open(case.today) else []
    return verdict


def _by_its_status(case: Case, rule: Rule) -> tuple[str, str] | None:
    """The answer of a clause whose only test is a status that the order has."""
    if rule.length or case.order.stage not in ("unshipped", ""):
        return None
    clause = re.sub(r"[\"“”*‘]|(?<!\w)'|['’](?!\w)", "", rule.clause).replace("-", " ")
    for mark in case.order.marks:
        text = re.sub(rf"(?i)\b{re.escape(mark.replace('-', ' '))}\b", "STATUS", clause)
        found = says("at its status", text)
        if not (found and "STATUS" in found[0]) or says("a further condition", text.replace(found[0], "")):
            continue
        is_a_limit, refuses = found["word"].lower() in ("until", "before"), says("excludes cancel", text)
        if is_a_limit != bool(refuses):
            return None if says("soft limit", text) else ("No", f"it is already marked as {mark}")
        if not refuses:
            return "Yes", f"it is still marked as {mark}"
    return None


def _answer(case: Case, rule: Rule) -> tuple[str, str]:
    """One rule's answer, and why."""
    order = case.order
    if rule.kind == "exclusion":
        return "No", f"the policy does not allow it{f' for {case.scope(rule)}' if rule.scopes else ''}"
    if by_status := _by_its_status(case, rule):
        return by_status
    if rule.stage.startswith("status: "):
        wanted = rule.stage.removeprefix("status: ")
        if not order.marks:
            return "It depends", f"while it is {wanted}"
        if wanted not in order.marks and order.stage == "unshipped" and says("early status", *order.marks):
            return "It depends", f"while it is {wanted}, and it is still {listed(list(order.marks))}"
        return (
            ("Yes", f"it is still {wanted}")
            if wanted in order.marks
            else ("No", f"it is {listed(list(order.marks))}, and no longer {wanted}")
        )
    if order.stage in ("shipped", "delivered", "part shipped"):
        return "No", f"it {stage(order)}"
    if rule.length:
        if not order.day("order_date"):
            return "It depends", f"within {rule.length} of being placed"
        placed = datetime.fromisoformat(order.text("order_date")[:19])
        is_short = rule.length.unit in ("hour", "minute")
        ends = (
            placed + timedelta(**{f"{rule.length.unit}s": rule.length.count})
            if is_short
            else rule.length.after(placed.date())
        )
        last = ends.date() if isinstance(ends, datetime) else ends
        limit = f"it was placed on {day(placed)}, and the time allowed is {rule.length}"
        if last < case.today:
            return "No", limit
        if last == case.today and is_short:
            hour = f" at {placed:%H:%M}" * bool(placed.hour or placed.minute)
            return "It depends", f"within {rule.length} of being placed, on {day(placed)}{hour}"
        if not rule.stage:
            return "Yes", limit
    if rule.stage == "unstarted":
        return "It depends", "if work on it has not started"
    return (
        ("Yes", "it has not shipped yet")
        if order.stage == "unshipped"
        else ("It depends", "if it has not shipped")
    )
