"""Whether an order can be cancelled."""

import re
from datetime import datetime, timedelta

from tools.formats import day, listed
from tools.orders.progress import stage
from tools.rules.case import MOST_OTHERS, MOST_TERMS, ORDER, SORRY, Case, Verdict
from tools.rules.doubts import with_doubts
from tools.rules.rule import Rule
from tools.rules.windows import deadline, ruling
from tools.rules.wording import says

# For each answer, strictest first: how a letter opens, and the words before the reason.
_WORDING = {
    "No": (SORRY, "cannot be cancelled:"),
    "It depends": ("", "can be cancelled only"),
    "Yes": ("no problem, ", "can be cancelled:"),
}


def can_cancel(case: Case) -> Verdict:
    if settled := case.settled():
        return settled
    order, rules = case.order, case.fitting(case.of("cancel", "window", "exclusion"), case.items)
    if any(map(case.is_sure, rules)):
        verdict = _by_rules(case, rules)
    elif order.has_left:
        late = f"it is too late to cancel {ORDER}: it {stage(order)}."
        verdict = Verdict("No").add(late, customer=SORRY + late)
    elif not rules and order.stage == "unshipped":
        verdict = with_doubts(Verdict(), case, "cancel", case.items)
        told = f"{ORDER} has not shipped yet, so there is time to stop it. I found no rule on cancelling."
        if any(rule.says("about cancel") for rule in verdict.rules):
            told = f"{ORDER} has not shipped yet. The policy on cancelling is quoted below."
        return verdict.add(told, customer=f"{ORDER} has not shipped yet.")
    else:
        verdict = case.without_a_rule("cancelling").note("", *rules[:MOST_OTHERS])
    if not (verdict.answer and (order.has_left or order.stage == "part shipped")):
        verdict = with_doubts(verdict, case, "cancel", case.items)
    if verdict.answer == "No":  # point to the return window, if all the items share one that is open
        found, *differing = {ruling(case, "return", item) for item in case.items}
        if found.rule and found.is_sure and not (differing or found.others):
            verdict.terms += [found.rule] if deadline(found.rule, order).is_open else []
    return verdict


def _by_rules(case: Case, rules: list[Rule]) -> Verdict:
    """The strictest answer among the rules that surely apply."""
    sure = {rule: _answer(case, rule) for rule in rules if case.is_sure(rule)}
    rule = min(sure, key=lambda rule: list(_WORDING).index(sure[rule][0]))
    answer, reason = sure[rule]
    opening, verb = _WORDING[answer]
    told = f"{ORDER} {verb} {reason}."
    verdict = Verdict(answer).add(told, rule, customer=opening + told)
    if answer != "No":
        verdict.allowed = case.items
        verdict.terms = case.fitting(case.of("cancel", "term", "fee"), case.items)[:MOST_TERMS]
        for other in [r for r in rules if r not in sure and _answer(case, r)[0] != "Yes"][:MOST_OTHERS]:
            verdict.hedge().add(f"the policy makes an exception for {case.scope(other)}.", other)
    elif case.order.stage == "unshipped":
        verdict.note("it has not shipped yet, though.")
        if rule.length and rule.says("soft limit"):  # cancelling later may only cost more
            verdict.hedge().for_customer = [f"{ORDER} has not shipped yet."]
            verdict.terms.append(rule)
    return verdict


def _by_its_status(case: Case, rule: Rule) -> tuple[str, str] | None:
    """The answer of a clause whose only test is a status that the order has."""
    if rule.length or case.order.stage not in ("unshipped", ""):
        return None
    clause = re.sub(r"[\"“”*‘]|(?<!\w)'|['’](?!\w)", "", rule.clause).replace("-", " ")
    for status in case.order.statuses:
        text = re.sub(rf"(?i)\b{re.escape(status.replace('-', ' '))}\b", "STATUS", clause)
        found = says("at its status", text)
        if not (found and "STATUS" in found[0]) or says("a further condition", text.replace(found[0], "")):
            continue
        is_a_limit, refuses = found["word"].lower() in ("until", "before"), says("excludes cancel", text)
        if is_a_limit != bool(refuses):
            return None if says("soft limit", text) else ("No", f"it is already marked as {status}")
        if not refuses:
            return "Yes", f"it is still marked as {status}"
    return None


def _answer(case: Case, rule: Rule) -> tuple[str, str]:
    """One rule's answer, and its reason."""
    order, statuses = case.order, list(case.order.statuses)
    if rule.kind == "exclusion":
        return "No", f"the policy does not allow it{f' for {case.scope(rule)}' if rule.scopes else ''}"
    if by_status := _by_its_status(case, rule):
        return by_status
    if rule.status:
        if not statuses:
            return "It depends", f"while it is {rule.status}"
        if rule.status in statuses:
            return "Yes", f"it is still {rule.status}"
        if order.stage == "unshipped" and says("early status", *statuses):
            return "It depends", f"while it is {rule.status}, and it is still {listed(statuses)}"
        return "No", f"it is {listed(statuses)}, and no longer {rule.status}"
    if order.has_left or order.stage == "part shipped":
        return "No", f"it {stage(order)}"
    if length := rule.length:
        if not order.day("order_date"):
            return "It depends", f"within {length} of being placed"
        placed = datetime.fromisoformat(order.text("order_date")[:19])
        is_short, last = length.unit in ("hour", "minute"), length.after(placed.date())
        if is_short:
            last = (placed + timedelta(**{f"{length.unit}s": length.count})).date()
        if last == order.today and is_short:
            hour = f" at {placed:%H:%M}" * bool(placed.hour or placed.minute)
            return "It depends", f"within {length} of being placed, on {day(placed)}{hour}"
        if last < order.today or not rule.stage:
            limit = f"it was placed on {day(placed)}, and the time allowed is {length}"
            return "No" if last < order.today else "Yes", limit
    if rule.stage == "unstarted":
        return "It depends", "if work on it has not started"
    if order.stage == "unshipped":
        return "Yes", "it has not shipped yet"
    return "It depends", "if it has not shipped"
