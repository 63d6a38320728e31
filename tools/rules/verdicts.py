"""Whether an order can be returned, and whether it is under warranty."""

from bisect import bisect_left
from datetime import date

from tools.formats import day, listed
from tools.orders.aspects import came_back, money_back, progress
from tools.orders.record import Item
from tools.rules.cancelling import can_cancel
from tools.rules.case import MOST_OTHERS, MOST_TERMS, Case, Verdict
from tools.rules.rule import FAULTY, Rule, Topic
from tools.rules.windows import EVENTS, Ruling, closing, ruling

_DONE = {"delivery": "delivered", "shipping": "shipped", "order": "placed"}
_WORDING = {  # open until, open with no limit, closed on, excluded
    "return": (
        "{} can be returned until {}",
        "{} can be returned",
        "the last day to return {} was {}",
        "{} cannot be returned",
    ),
    "warranty": (
        "the warranty on {} runs until {}",
        "the warranty on {} has no time limit",
        "the warranty on {} ended on {}",
        "no warranty covers {}",
    ),
}


def can_return(case: Case) -> Verdict:
    if settled := case.settled():
        return settled
    if case.order.stage == "unshipped":
        verdict = Verdict("Not yet").add(progress(case.order, case.it), progress(case.order, case.yours))
        cancelling = can_cancel(case)
        return (
            verdict.add("it can be cancelled instead.", None, *cancelling.rules)
            if cancelling.answer == "Yes"
            else verdict
        )
    back = case.order.returned
    units = sum(item.quantity or 1 for item in back)
    if (
        back
        and {i.name for i in case.items} <= {i.name for i in back}
        and units >= sum(i.quantity or 1 for i in case.items)
    ):
        return Verdict("No").add(
            came_back(case.order, case.it).replace(" had ", " has already had ", 1),
            f"our records show that {case.called(case.items)[1]} has already been returned.",
        )
    verdict = _by_windows(case, "return")
    verdict.add(came_back(case.order, "it"), "").add(money_back(case.order, "it"))
    for rule in case.of("return", "keep")[:1]:
        if cheap := [i for i in verdict.allowed if i.value and i.value / (i.quantity or 1) < rule.amount]:
            (what, yours), limit = case.called(cheap), case.order.money(rule.amount)
            price = listed([case.order.money((i.value or 0) / (i.quantity or 1)) for i in cheap])
            verdict.add(
                f"{what} need not be sent back: at {price} each, it is under {limit}.",
                f"there is no need to send back {yours}.",
                rule,
            )
            verdict.terms = [] if len(cheap) == len(verdict.allowed) else verdict.terms
    return verdict


def warranty(case: Case) -> Verdict:
    if settled := case.settled():
        return settled
    verdict = _by_windows(case, "warranty")
    if verdict.answer != "Yes":
        for rule in [rule for rule in case.of("return", "window") if rule.scopes == (FAULTY,)][:1]:
            if closing(rule, case.order).may_be_open(case.today):
                verdict.add(_if_it_applies(case, rule), None, rule)
    return verdict


def _by_windows(case: Case, topic: Topic) -> Verdict:
    groups: dict[Ruling, list[Item]] = {}
    for item in case.items:
        groups.setdefault(ruling(case.of(topic, "window", "exclusion"), case.matcher, item), []).append(item)
    verdicts = [_ruled(case, topic, found, items) for found, items in groups.items()]
    answers = {verdict.answer for verdict in verdicts}
    if answers == {""}:
        return case.unruled({"return": "returns", "warranty": "warranties"}[topic])
    mixed = "Only in part" if answers & {"Yes", "Probably"} and answers & {"No", ""} else "It depends"
    whole = Verdict(
        answers.pop() if len(answers) == 1 else "Probably" if answers == {"Yes", "Probably"} else mixed
    )
    for verdict in sorted(verdicts, key=lambda verdict: not verdict.allowed):
        whole.extend(verdict)
    if whole.allowed:
        whole.terms = case.fitting(case.of(topic, "term"), whole.allowed)[:MOST_TERMS]
    else:
        whole.terms = case.of(topic, "late")[:1]
    return whole


def _ruled(case: Case, topic: Topic, found: Ruling, items: list[Item]) -> Verdict:
    rule, (what, yours), order = found.rule, case.called(items), case.order
    until, always, ended, never = _WORDING[topic]
    others = found.others[:MOST_OTHERS]
    if rule is None:
        if not any(other.kind == "window" and other.scopes != (FAULTY,) for other in others):
            return Verdict().add(f"I found no rule that fits {what}.", "")
        verdict = Verdict("It depends").add(f"the data does not show which rule fits {what}.", "")
        verdict.add(progress(order, "it"), progress(order, case.yours))
    elif rule.kind == "exclusion":
        why = f", since the policy excludes {case.scope(rule)}" if rule.scopes else ", under the policy"
        verdict = Verdict("No").add(
            f"{never.format(what)}{why}.",
            f"I'm sorry, but {never.format(yours)}{why.replace(' the ', ' our ', 1)}.",
            rule,
        )
    else:
        ends, reason = closing(rule, order), _reason(case, rule)
        is_open, last = ends.is_open(case.today), ends.earliest or date.min
        part = f" This covers {rule.part} only." if rule.part else ""
        if rule.stage and not rule.length and is_open is not None:
            form, why = always if is_open else never, f"it is marked as {listed(list(order.marks))}"
            verdict = Verdict("Yes" if is_open else "No").add(
                f"{form.format(what)}: {why}.", f"{form.format(yours)}.", rule
            )
        elif is_open and last == date.max:
            verdict = Verdict("Yes").add(
                f"{always.format(what)}: {reason}.{part}", f"{always.format(yours)}.{part}", rule
            )
        elif is_open:
            when = day(last) if ends.is_exact else f"at least {day(last)}"
            verdict = Verdict("Yes").add(
                f"{until.format(what, when)}: {reason}.{part}",
                f"{until.format(yours, when)}.{part}",
                rule,
            )
        elif is_open is False and ends.latest:
            when = day(ends.latest) + " at the latest" * (not ends.is_exact)
            verdict = Verdict("No").add(
                f"{ended.format(what, when)}: {reason}.",
                f"I'm sorry, but {ended.format(yours, when)}.",
                rule,
            )
        else:
            verdict = _undated(case, rule, what, reason)
        verdict.allowed = items if is_open else []
        verdict.answer = "Probably" if rule.part and is_open else verdict.answer
    was_open = bool(verdict.allowed)
    for other in others:
        verdict.add(_if_it_applies(case, other), None, other)
        if rule and closing(other, order).may_be_open(case.today) != was_open and FAULTY not in other.scopes:
            verdict.answer = {"Yes": "Probably", "No": "Probably not"}.get(verdict.answer, verdict.answer)
    return verdict


def _undated(case: Case, rule: Rule, what: str, reason: str) -> Verdict:
    event, name = (
        _DONE[rule.start or "delivery"],
        "the warranty" if rule.topic == "warranty" else "the return window",
    )
    ends, order = closing(rule, case.order), case.order
    if order.stage in ("shipped", "unshipped") and "delivered_date" in order.roles and event == "delivered":
        told = f"no delivery is recorded for {what}, and {name} is {rule.span}."
        return (
            Verdict("It depends")
            .add(told, f"{name} is {rule.span}.", rule)
            .add(progress(order, "it"), progress(order, case.yours))
        )
    verdict = Verdict("It depends" if ends.may_be_open(case.today) else "Probably not")
    verdict.add(f"for {what}, {reason}.", f"{name} is {rule.span}.", rule)
    if length := rule.length:
        days = range(case.today.toordinal())
        needed = date.fromordinal(
            bisect_left(days, case.today, lo=1, key=lambda n: length.after(date.fromordinal(n)))
        )
        test = f"is still covered only if it was {event} on or after {day(needed)}."
        verdict.add(f"it {test}", f"{case.yours} {test} Could you tell me when it arrived?")
    return verdict


def _reason(case: Case, rule: Rule) -> str:
    order, ends = case.order, closing(rule, case.order)
    event = ends.event or next((event for event, role in EVENTS.items() if order.day(role)), "")
    when, scopes = order.day(EVENTS[event]) if event else None, listed(case.matcher.scopes(rule))
    noun = f"the {'cover' if rule.topic == 'warranty' else 'window'}{f' for {scopes}' * bool(scopes)}"
    allowed = f"{noun} {'has' if ends.latest == date.max else 'is'} {rule.span}"
    if rule.season:
        allowed = "orders placed then have " + (rule.span if rule.length else "an extended window")
    elif tier := case.matcher.standing(rule):
        name = order.text("customer") if "@" not in order.text("customer") else ""
        given = rule.length if rule.length and rule.length.count else rule.span
        allowed = f"{name or 'the customer'} is a {tier} member, who has {given}"
    text = f"it was {_DONE[event]} on {day(when)}, and {allowed}" if when else allowed
    if rule.length and not ends.is_exact:
        unknown = f", but the data has no {rule.start} date"
        text += unknown if rule.start else ", from a day that the policy does not name"
    return text + " (as you corrected it)" * rule.corrected


def _if_it_applies(case: Case, rule: Rule) -> str:
    """What a rule that may apply would mean."""
    ends, scope = closing(rule, case.order), case.scope(rule)
    if rule.kind == "exclusion":
        return (
            f"the policy makes an exception for {scope}."
            if rule.scopes
            else "another clause rules it out altogether."
        )
    if ends.is_exact and ends.earliest and date.min < ends.earliest < date.max:
        return (
            f"for {scope}, the last day {'is' if ends.is_open(case.today) else 'was'} {day(ends.earliest)}."
        )
    if ends.is_open(case.today) and ends.earliest and ends.earliest < date.max:
        return f"for {scope}, the policy gives {rule.span}, so until at least {day(ends.earliest)}."
    return (
        f"for {scope}, the policy gives {rule.span}."
        if rule.span
        else f"for {scope}, the policy has another limit."
    )
