"""What would be refunded on an order, after fees."""

from tools.formats import listed
from tools.rules.cancelling import can_cancel
from tools.rules.case import MOST_TERMS, Case, Verdict
from tools.rules.fit import Fit
from tools.rules.quantities import money_in, percent_in
from tools.rules.rule import Rule, Topic
from tools.rules.verdicts import can_return


def refund_due(case: Case) -> Verdict:
    order = case.order
    if settled := case.settled():
        if order.total("refund") or "refunded" in order.marks.values():
            settled.answer = "Nothing more is due"
            return settled
        settled.answer = ""
        return settled.add(
            "no refund is recorded for it." if "refund" in order.roles else "the data does not show refunds.",
            "",
        )
    topic: Topic = "cancel" if order.stage == "unshipped" else "return"
    verdict = can_cancel(case) if topic == "cancel" else can_return(case)
    if not verdict.allowed:
        verdict.answer = {"No": "No refund is due", "Probably not": "Probably no refund is due"}.get(
            verdict.answer, verdict.answer
        )
        return verdict
    is_whole = len(verdict.allowed) == len(case.everything)
    values = (
        [(order.paid if topic == "cancel" else order.goods)]
        if is_whole
        else [item.value for item in verdict.allowed]
    )
    if None in values:
        return verdict.add("the data has no price for it, so I can't work out the refund.", "")
    return _refund(case, topic, verdict, sum(value or 0 for value in values))


def _refund(case: Case, topic: Topic, allowed: Verdict, value: float) -> Verdict:
    order, money, items = case.order, case.order.money, allowed.allowed
    is_kept = any(rule.kind == "keep" for rule in allowed.rules) and len(items) == 1
    taken: dict[str, tuple[float, Rule]] = {}
    possible = Verdict()
    for rule in sorted(case.fitting(case.of(topic, "fee"), items), key=lambda rule: -len(rule.scopes)):
        fits = [case.matcher.fit(rule, item) for item in items]
        base = (
            value if all(fits) else sum(item.value or 0 for item, fit in zip(items, fits, strict=True) if fit)
        )
        cost = round(rule.amount or base * rule.percent / 100, 2)
        if Fit.MAYBE in fits or (rule.label in taken and taken[rule.label][0] != cost):
            possible.add(f"for {case.scope(rule)}, {rule.label} of {money(cost)} also comes off.", None, rule)
            possible.terms.append(rule)
        elif cost and not is_kept:
            taken[rule.label] = cost, rule
    repaid = order.total("refund") or 0
    less = [f"{money(cost)} for {label}" for label, (cost, _) in taken.items()]
    less += [f"the {money(repaid)} already refunded"] * bool(repaid and len(items) == len(case.everything))
    due = max(
        value - sum(cost for cost, _ in taken.values()) - repaid * (len(items) == len(case.everything)), 0
    )
    sum_ = (
        f": {money(value)} for the {'order' if topic == 'cancel' else 'goods'}, less {listed(less)}"
        if less
        else ""
    )
    occasion = "if it is cancelled" if topic == "cancel" else "for a change of mind" if taken else ""
    unread = [
        rule
        for rule in case.of(topic, "unread", "term")
        if (money_in(rule.clause) or percent_in(rule.clause)) and case.is_about(rule)
    ]
    if unread:
        possible.add("the policy names another amount, quoted below, which may also come off.", "")
        possible.terms += unread[:MOST_TERMS]
    is_sure = allowed.answer in ("Yes", "Only in part") and not unread
    what, yours = case.called(items)
    amount = " ".join(filter(None, ["is" if is_sure else "would be", money(due), occasion]))
    verdict = Verdict().add(
        f"the refund on {what} {amount}{sum_}.",
        f"the refund on {yours} {amount.replace('is', 'would be', 1) if is_sure else amount}{sum_}.",
        *(rule for _, rule in taken.values()),
    )
    charges = [
        f"{money(n)} {role}" for role in ("shipping", "tax") if topic == "return" and (n := order.total(role))
    ]
    verdict.add(f"that leaves out the {listed(charges)} paid on the order." if charges else "")
    verdict.extend(possible).extend(allowed)
    payouts = [
        rule
        for rule in case.of("return", "payout")
        if order.total("shipping") or "shipping" not in rule.clause.lower()
    ]
    terms = [rule for rule in allowed.terms if rule.kind != "fee"]
    verdict.terms = [*possible.terms, *terms, *payouts[:2]]
    return verdict
