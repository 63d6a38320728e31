"""What would be refunded on an order, after fees."""

from dataclasses import replace

from tools.formats import listed, spaced
from tools.rules.cancelling import can_cancel
from tools.rules.case import MOST_TERMS, Case, Verdict
from tools.rules.fit import Fit
from tools.rules.quantities import money_in, percent_in
from tools.rules.rule import Rule, Topic
from tools.rules.verdicts import can_return

_REFUSALS = {"No": "No refund is due", "Probably not": "Probably no refund is due"}


def refund_due(case: Case) -> Verdict:
    order = case.order
    if settled := case.settled():
        if order.total("refund") or "refunded" in order.statuses.values():
            return replace(settled, answer="Nothing more is due")
        if "refund" in order.roles:
            return replace(settled, answer="").note("no refund is recorded for it.")
        return replace(settled, answer="").note("the data does not show refunds.")
    topic: Topic = "cancel" if order.stage == "unshipped" else "return"
    verdict = can_cancel(case) if topic == "cancel" else can_return(case)
    if not verdict.allowed:
        return replace(verdict, answer=_REFUSALS.get(verdict.answer, verdict.answer))
    values = [item.value for item in verdict.allowed]
    if len(values) == len(case.all_items):
        values = [order.paid if topic == "cancel" else order.goods]
    if None in values:
        return verdict.note("the data has no price for it, so I can't work out the refund.")
    return _refund(case, topic, verdict, sum(filter(None, values)))


def _refund(case: Case, topic: Topic, allowed: Verdict, value: float) -> Verdict:
    order, money, items = case.order, case.order.money, allowed.allowed
    is_kept = any(rule.kind == "keep" for rule in allowed.rules) and len(items) == 1
    fees: dict[str, tuple[float, Rule]] = {}
    possible = Verdict()  # what may come off too
    for rule in sorted(case.fitting(case.of(topic, "fee"), items), key=lambda rule: -len(rule.scopes)):
        fits = [case.matcher.fit(rule, item) for item in items]
        base = value if all(fits) else sum(i.value or 0 for i, fit in zip(items, fits, strict=True) if fit)
        cost = round(rule.amount or base * rule.percent / 100, 2)
        if Fit.MAYBE in fits or (rule.label in fees and fees[rule.label][0] != cost):
            possible.add(f"for {case.scope(rule)}, {rule.label} of {money(cost)} also comes off.", rule)
            possible.terms.append(rule)
        elif cost and not is_kept:
            fees[rule.label] = cost, rule
    others = filter(case.is_about, case.of(topic, "unread", "term"))
    if unread := [rule for rule in others if money_in(rule.clause) or percent_in(rule.clause)]:
        possible.note("the policy names another amount, quoted below, which may also come off.")
        possible.terms += unread[:MOST_TERMS]
    waivers = (rule for rule in case.rules if fees and rule.topic == topic and rule.says("a waiver"))
    for rule in [rule for rule in waivers if case.matcher.names(rule, items[0]) == Fit.YES][:1]:
        possible.note("a clause quoted below may waive the fee.", rule)
        unread.append(rule)

    less = {f"{money(cost)} for {label}": cost for label, (cost, _) in fees.items()}
    if (repaid := order.total("refund")) and len(items) == len(case.all_items):
        less[f"the {money(repaid)} already refunded"] = repaid
    occasion = "if it is cancelled" if topic == "cancel" else "for a change of mind" if fees else ""
    amount = spaced(money(max(value - sum(less.values()), 0)), occasion)
    whole = f"{money(value)} for the {'order' if topic == 'cancel' else 'goods'}"
    amount += f": {whole}, less {listed(list(less))}" if less else ""
    is_vague = unread or any(case.scope(rule) == "some orders" for rule in possible.rules)
    verb = "is" if allowed.answer in ("Yes", "Only in part") and not is_vague else "would be"
    subject, rules = f"the refund on {case.name(items)}", (rule for _, rule in fees.values())
    verdict = Verdict().add(f"{subject} {verb} {amount}.", *rules, customer=f"{subject} would be {amount}.")
    charges = [f"{money(n)} {role}" for role in ("shipping", "tax") if (n := order.total(role))]
    if charges and topic == "return":
        verdict.add(f"that leaves out the {listed(charges)} paid on the order.")
    verdict.extend(possible).extend(allowed)
    paid_shipping = order.total("shipping")
    payouts = [r for r in case.of("return", "payout") if paid_shipping or "shipping" not in r.clause.lower()]
    verdict.terms = [*possible.terms, *(rule for rule in allowed.terms if rule.kind != "fee"), *payouts[:2]]
    return verdict
