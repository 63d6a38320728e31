"""Whether an order can be cancelled."""

from datetime import datetime, timedelta

from tools.formats import day, listed
from tools.rules.case import MOST_OTHERS, MOST_TERMS, Case, Verdict
from tools.rules.fit import Fit
from tools.rules.rule import Rule


def can_cancel(case: Case) -> Verdict:
    it = case.it
    if settled := case.settled():
        return settled
    rules = case.fitting(case.of("cancel", "window", "exclusion"), case.items)
    sure = [rule for rule in rules if all(case.matcher.fit(rule, item) == Fit.YES for item in case.items)]
    if not sure:
        verdict = case.unruled("cancelling")
        verdict.rules = rules[:MOST_OTHERS]
        return verdict
    tests = sorted(
        ((*_answer(case, rule), rule) for rule in sure),
        key=lambda test: ("No", "It depends", "Yes").index(test[0]),
    )
    answer, why, rule = tests[0]
    form = {"Yes": "{} can be cancelled: {}.", "No": "{} cannot be cancelled: {}."}.get(
        answer, "{} can be cancelled only {}."
    )
    sorry = "I'm sorry, but " * (answer == "No")
    verdict = Verdict(answer).add(form.format(it, why), sorry + form.format(case.yours, why), rule)
    if answer != "No":
        verdict.allowed, verdict.terms = case.items, case.of("cancel", "term", "fee")[:MOST_TERMS]
        for other in [rule for rule in rules if rule not in sure and _answer(case, rule)[0] != "Yes"][
            :MOST_OTHERS
        ]:
            verdict.answer = "Probably" if answer == "Yes" else answer
            verdict.add(f"the policy makes an exception for {case.scope(other)}.", None, other)
    return verdict


def _answer(case: Case, rule: Rule) -> tuple[str, str]:
    """One rule's answer, and why."""
    order = case.order
    if rule.kind == "exclusion":
        return "No", f"the policy does not allow it{f' for {case.scope(rule)}' if rule.scopes else ''}"
    if rule.stage.startswith("status: "):
        wanted = rule.stage.removeprefix("status: ")
        if not order.marks:
            return "It depends", f"while it is {wanted}"
        return (
            ("Yes", f"it is still {wanted}")
            if wanted in order.marks
            else ("No", f"it is {listed(list(order.marks))}, and no longer {wanted}")
        )
    if order.stage in ("shipped", "delivered", "part shipped"):
        return "No", case.latest("it").rstrip(".")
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
        limit = f"it was placed on {day(placed)}, and the limit is {rule.length}"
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
