"""The sentences that were not read as rules, yet may bear on a verdict. Any one keeps it from being flat."""

from collections.abc import Sequence
from datetime import timedelta

from tools.orders.record import Item
from tools.rules.case import MOST_OTHERS, Case, Verdict
from tools.rules.extract import limits_in
from tools.rules.fit import Fit
from tools.rules.rule import Rule, Topic
from tools.rules.windows import LONGEST_WAIT
from tools.rules.wording import pattern, says


def with_doubts(verdict: Verdict, case: Case, topic: Topic, items: Sequence[Item]) -> Verdict:
    applied = verdict.rules[0] if verdict.rules else None
    is_open = verdict.answer not in ("No", "Probably not")
    found = {
        rule.clause: rule
        for rule in case.of(topic, "unread", "aside", "term")
        if any(_bears_on(case, rule, item, applied, is_open) for item in items)
    }
    named = [
        rule for rule in found.values() if any(case.matcher.names(rule, item) == Fit.YES for item in items)
    ]
    doubts = list(dict.fromkeys([*named, *found.values()]))
    if verdict.allowed and any(says(f"excludes {topic}", rule.clause) for rule in named):
        verdict.answer, verdict.for_customer = "It depends", []
        verdict.told[0] = f"a clause quoted below may rule it out. If it does not, {verdict.told[0]}"
    elif doubts and verdict.answer:
        verdict.hedge().add("the policy has more on this, quoted below, which may change the answer.", "")
    verdict.terms += doubts[:MOST_OTHERS]
    return verdict


def _bears_on(case: Case, rule: Rule, item: Item, applied: Rule | None, is_open: bool) -> bool:
    text, named = pattern("unless faulty").sub("", rule.clause), case.matcher.names(rule, item)
    if not (named and case.matcher.fit(rule, item)) or (
        rule.topic != "warranty" and says("on a remedy", text)
    ):
        return False
    limits = [length for length in limits_in(text) if not applied or length != applied.length]
    if is_open:
        is_condition = rule.topic == "warranty" or says("a condition", text) or says("beside the point", text)
        refuses = says("refusal", pattern("supposed").sub("", text)) and not is_condition
        return bool(limits or refuses or says("special goods", text) or named == Fit.YES)
    if applied and applied.kind == "exclusion":
        return bool((named == Fit.YES and not says("refusal", text)) or (limits and not applied.scopes))
    days = (case.order.day(role) for role in ("delivered_date", "shipped_date", "order_date"))
    start = next(filter(None, days), case.today) + timedelta(LONGEST_WAIT)
    return bool(says("more time", text)) or any(length.after(start) >= case.today for length in limits)
