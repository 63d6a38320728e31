"""Whether an order can be returned, and whether it is under warranty."""

from bisect import bisect_left
from datetime import date

from tools.formats import day, listed
from tools.orders.progress import came_back, money_back
from tools.orders.record import Item, in_a_row
from tools.rules.cancelling import can_cancel
from tools.rules.case import MOST_OTHERS, MOST_TERMS, ORDER, SORRY, Case, Verdict
from tools.rules.concerns import for_customer
from tools.rules.cover import for_the_fault
from tools.rules.doubts import with_doubts
from tools.rules.quantities import LENGTH
from tools.rules.rule import FAULTY, Rule, Topic
from tools.rules.scopes import is_on_its_state
from tools.rules.windows import EVENTS, LONGEST_TRANSIT, Ruling, deadline, ruling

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
    order = case.order
    if order.stage == "unshipped":
        verdict, cancelling = Verdict("Not yet").add(case.progress(ORDER)), can_cancel(case)
        if cancelling.answer == "Yes":
            verdict.add("it can be cancelled instead.", *cancelling.rules)
        return verdict
    back = order.returned
    units_back, units = (sum(item.quantity or 1 for item in items) for items in (back, case.items))
    if back and units_back >= units and {i.name for i in case.items} <= {i.name for i in back}:
        told = came_back(order, ORDER).replace(" had ", " has already had ", 1)
        letter = f"our records show that {case.name(case.items)} has already been returned."
        return Verdict("No").add(told, customer=letter)
    verdict = _by_windows(case, "return").note(came_back(order, "it")).add(money_back(order, "it"))
    for rule in case.of("return", "keep")[:1]:
        if cheap := [i for i in verdict.allowed if i.value and i.value / (i.quantity or 1) < rule.amount]:
            what, limit = case.name(cheap), order.money(rule.amount)
            price = listed([order.money((i.value or 0) / (i.quantity or 1)) for i in cheap])
            told = f"{what} need not be sent back: at {price} each, it is under {limit}."
            verdict.add(told, rule, customer=f"there is no need to send back {what}.")
            verdict.terms = [] if len(cheap) == len(verdict.allowed) else verdict.terms
    return verdict


def warranty(case: Case) -> Verdict:
    return case.settled() or for_the_fault(_by_windows(case, "warranty"), case)


def _by_windows(case: Case, topic: Topic) -> Verdict:
    groups: dict[Ruling, list[Item]] = {}
    for item in case.items:
        groups.setdefault(ruling(case, topic, item), []).append(item)
    verdicts = [with_doubts(_ruled(case, topic, r, items), case, topic, items) for r, items in groups.items()]
    answers = {verdict.answer for verdict in verdicts}
    if answers == {""}:
        verdict = case.without_a_rule({"return": "returns", "warranty": "warranties"}[topic])
        # A window that seems to be for other goods is still the likeliest to decide.
        windows = [r for r in case.of("return", "window") if r.topic == topic and FAULTY not in r.scopes]
        verdict.rules = [*sorted(windows, key=lambda r: not case.is_about(r))[:1], *verdicts[0].rules]
        verdict.terms = verdicts[0].terms
        return verdict
    mixed = "Only in part" if answers & {"Yes", "Probably"} and answers & {"No", ""} else "It depends"
    alike = (each for each, flat in (("Probably", "Yes"), ("Probably not", "No")) if answers == {each, flat})
    whole = Verdict(answers.pop() if len(answers) == 1 else next(alike, mixed))
    for verdict in sorted(verdicts, key=lambda verdict: not verdict.allowed):
        if any(text.startswith(SORRY) for text in whole.for_customer):  # one apology is enough
            verdict.for_customer = [text.removeprefix(SORRY) for text in verdict.for_customer]
        whole.extend(verdict)
    whole.terms += _terms(case, topic, whole)[: max(MOST_TERMS - len(whole.terms), 0)]
    opening = {"Yes": "good news:", "Probably": "it looks as though"}.get(whole.answer)
    if opening and whole.for_customer:
        whole.for_customer[0] = f"{opening} {whole.for_customer[0]}"
    return whole


def _terms(case: Case, topic: Topic, verdict: Verdict) -> list[Rule]:
    """Beside a yes, the conditions that no data shows and the fees. Beside a no, what is offered instead."""
    if not verdict.allowed:
        return case.of(topic, "late")[:1]
    beside = (r for r in case.of(topic, "unread") if r.source == verdict.rules[0].source)
    conditions = (r for r in beside if r.says("state of the goods") and not r.says("on payment or gifts"))
    terms, fees = case.of(topic, "term"), filter(case.is_sure, case.of(topic, "fee"))
    found = [*terms[:1], *fees, *terms[1:], *conditions]
    return [rule for rule in found if case.is_about(rule) and rule not in verdict.terms]


def _ruled(case: Case, topic: Topic, found: Ruling, items: list[Item]) -> Verdict:
    rule, what, others = found.rule, case.name(items), found.others[:MOST_OTHERS]
    if rule is None:
        if not any(other.kind == "window" and other.scopes != (FAULTY,) for other in others):
            return Verdict().note(f"I found no rule that fits {what}.", *others)
        may_be, facts = any(deadline(r, case.order).may_be_open for r in found.others), case.progress(ORDER)
        verdict = Verdict("It depends" if may_be else "Probably not")
        verdict.add(facts or f"no rule names {what}.", customer=facts)
        verdict.terms += [other for other in others if other.kind == "window"]
    elif rule.kind == "exclusion":
        never = _WORDING[topic][3].format(what)
        why = f", since the policy excludes {case.scope(rule)}." if rule.scopes else ", under the policy."
        letter = SORRY + never + why.replace(" the ", " our ", 1)
        verdict = Verdict("No").add(never + why, rule, customer=letter)
    else:
        is_dated = deadline(rule, case.order).is_open is not None
        verdict = _in_window(case, found, rule, items) if is_dated else _undated(case, rule, what)
        verdict = verdict if found.is_sure else verdict.hedge()
    is_open = bool(verdict.allowed)
    if exceptions := [other for other in others if other.kind == "exclusion" and other.scopes]:
        scopes = [case.scope(other) for other in exceptions]
        if is_open:
            verdict.unless(scopes)
        else:
            told = f"the policy makes an exception for {in_a_row(scopes)}, and the data does not show"
            verdict.note(f"{told} whether that applies.")
        plain = in_a_row([case.scope(other) for other in exceptions if not other.is_conditional])
        verdict.add("", *exceptions, customer=plain and f"please note that this does not apply to {plain}.")
        verdict.terms += [other for other in exceptions if other.is_conditional]
    for other in found.others:
        if other in others and other not in exceptions:
            _add_alternative(verdict, case, other)
        differs = rule and deadline(other, case.order).may_be_open != is_open and FAULTY not in other.scopes
        if differs and not (is_open and other in exceptions and is_on_its_state(*other.scopes)):
            verdict.hedge()
    # Either the documents disagree, or one of them was misread.
    return verdict.leave_open() if found.may_be_longer and verdict.answer == "Probably not" else verdict


def _in_window(case: Case, found: Ruling, rule: Rule, items: list[Item]) -> Verdict:
    until, always, ended, never = _WORDING[rule.topic]
    ends, reason = deadline(rule, case.order), _reason(case, rule)
    if rule.status and not rule.length:
        form, when = always if ends.is_open else never, ""
        reason = f"it is marked as {listed(list(case.order.statuses))}"
    elif ends.is_open:
        form = always if ends.earliest == date.max else until
        when = ends.last_day + " or later" * (ends.is_exact and found.may_be_longer)
    else:
        form, when = ended, day(ends.latest or date.min) + " at the latest" * (not ends.is_exact)
    told = form.format(case.name(items), when)
    if not ends.is_open:
        span = f" ({rule.span})" if rule.length else ""
        return Verdict("No").add(f"{told}: {reason}.", rule, customer=f"{SORRY}{told}{span}.")
    verdict = Verdict("Yes", allowed=items).add(f"{told}: {reason}.", rule, customer=f"{told}.")
    if rule.part or not found.is_sure or rule.says("state of the goods"):
        verdict.terms.append(rule)
    if rule.part and not case.matcher.is_said(rule.part):
        verdict.hedge().note(f"this covers {rule.part} only.")
    return verdict


def _undated(case: Case, rule: Rule, what: str) -> Verdict:
    """For when the date that the window runs from is missing, and the other dates do not settle it."""
    order, ends, reason = case.order, deadline(rule, case.order), _reason(case, rule)
    event, name = _DONE[rule.start or "delivery"], "warranty" if rule.topic == "warranty" else "return window"
    ours = f"our {name} is {rule.span}"
    if order.stage in ("shipped", "unshipped") and "delivered_date" in order.roles and event == "delivered":
        told = f"no delivery is recorded for {what}, and the {name} is {rule.span}."
        verdict = Verdict("It depends").add(told, rule, customer=f"{ours}.")
        return verdict.add(case.progress(), customer=case.progress(ORDER))
    if ends.days_past > LONGEST_TRANSIT:
        closed = f"{SORRY}{what} is now outside our {name}, which is {rule.span}."
        return Verdict("No").add(f"the {name} on {what} has run out: {reason}.", rule, customer=closed)
    verdict = Verdict("It depends" if ends.may_be_open else "Probably not")
    if not (length := rule.length):
        return verdict.add(f"for {what}, {reason}.", rule, customer=f"{ours}.")
    days = range(order.today.toordinal())
    needed = bisect_left(days, order.today, lo=1, key=lambda n: length.after(date.fromordinal(n)))
    test = f"{what} is still in time only if it was {event} on or after {day(date.fromordinal(needed))}"
    asked = f"{ours}, so {test}. Could you tell me when it arrived?"
    return verdict.add(f"{test}: {reason}.", rule, customer=asked)


def _reason(case: Case, rule: Rule) -> str:
    order, ends = case.order, deadline(rule, case.order)
    event = ends.event or next((event for event, role in EVENTS.items() if order.day(role)), "")
    when, scopes = order.day(EVENTS[event]) if event else None, listed(case.matcher.scopes(rule))
    noun = f"the {'warranty' if rule.topic == 'warranty' else 'window'}{f' for {scopes}' * bool(scopes)}"
    allowed = f"{noun} {'has' if ends.latest == date.max else 'is'} {rule.span}"
    if rule.season:
        allowed = "orders from that time of year have " + (rule.span if rule.length else "longer")
    elif tier := case.matcher.tier(rule):
        name = order.text("customer") if "@" not in order.text("customer") else ""
        given = rule.length if rule.length and rule.length.count else rule.span
        allowed = f"{name or 'the customer'} is a {tier} member, who has {given}"
    elif when and ends.is_exact and _is_plain(rule):
        return f"it was {_DONE[event]} on {day(when)}"
    text = f"it was {_DONE[event]} on {day(when)}, and {allowed}" if when else allowed
    if rule.length and rule.start and not ends.is_exact:
        text += f" (the data has no {rule.start} date)"
    return text + " (as you corrected it)" * rule.corrected


def _is_plain(rule: Rule) -> bool:
    """Whether the clause states this window word for word, and states no other."""
    is_stated = f" {rule.length} " in rule.clause and rule.start and rule.says(rule.start)
    return bool(is_stated) and len(LENGTH.findall(rule.clause)) == 1 and not rule.corrected


def _add_alternative(verdict: Verdict, case: Case, rule: Rule) -> Verdict:
    """Adds what another rule would mean, if it applies."""
    ends, scope, limit = deadline(rule, case.order), case.scope(rule), rule.span or "another limit"
    if rule.kind == "exclusion" or scope == "some orders":
        effect = "may rule it out" if rule.kind == "exclusion" else f"gives {limit}"
        told = f"{'another' if verdict.rules else 'one'} clause {effect}."
        return verdict.add(told, rule, customer=for_customer(rule.source, rule.clause))
    if ends.earliest in (None, date.min, date.max) or not (ends.is_exact or ends.is_open):
        return verdict.add(f"for {scope}, the policy gives {limit}.", rule)
    told = f"for {scope}, the last day {'is' if ends.is_open else 'was'} {ends.last_day}."
    is_unasked = rule.topic == "warranty" and ends.is_open and not case.matcher.is_said(scope)
    return verdict.note(told, rule) if is_unasked else verdict.add(told, rule)
