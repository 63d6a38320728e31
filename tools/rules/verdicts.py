"""Whether an order can be returned, and whether it is under warranty."""

from bisect import bisect_left
from datetime import date

from tools.formats import day, listed
from tools.orders.progress import came_back, money_back, progress
from tools.orders.record import Item, in_a_row
from tools.rules.cancelling import can_cancel
from tools.rules.case import MOST_OTHERS, MOST_TERMS, Case, Verdict
from tools.rules.concerns import for_customer
from tools.rules.cover import for_the_fault
from tools.rules.doubts import with_doubts
from tools.rules.quantities import LENGTH
from tools.rules.rule import FAULTY, Rule, Topic
from tools.rules.scopes import is_on_its_state
from tools.rules.windows import EVENTS, NEVER_SO_LONG, Ruling, closing, ruling
from tools.rules.wording import says

_DONE = {"delivery": "delivered", "shipping": "shipped", "order": "placed"}
_SORRY = "I'm sorry, but "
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
    return case.settled() or for_the_fault(_by_windows(case, "warranty"), case)


def _by_windows(case: Case, topic: Topic) -> Verdict:
    groups: dict[Ruling, list[Item]] = {}
    for item in case.items:
        groups.setdefault(ruling(case.of(topic, "window", "exclusion"), case.matcher, item), []).append(item)
    verdicts = [
        with_doubts(_ruled(case, topic, found, items), case, topic, items) for found, items in groups.items()
    ]
    answers = {verdict.answer for verdict in verdicts}
    if answers == {""}:
        verdict = case.unruled({"return": "returns", "warranty": "warranties"}[topic])
        # A window that seems to be for other goods is still the likeliest to decide.
        windows = [r for r in case.of("return", "window") if r.topic == topic and FAULTY not in r.scopes]
        verdict.rules = [*sorted(windows, key=lambda r: not case.is_about(r))[:1], *verdicts[0].rules]
        verdict.terms = verdicts[0].terms
        return verdict
    mixed = "Only in part" if answers & {"Yes", "Probably"} and answers & {"No", ""} else "It depends"
    alike = (each for each, flat in (("Probably", "Yes"), ("Probably not", "No")) if answers == {each, flat})
    whole = Verdict(answers.pop() if len(answers) == 1 else next(alike, mixed))
    for verdict in sorted(verdicts, key=lambda verdict: not verdict.allowed):
        if any(text.startswith(_SORRY) for text in whole.for_customer):  # one apology is enough
            verdict.for_customer = [text.removeprefix(_SORRY) for text in verdict.for_customer]
        whole.extend(verdict)
    whole.terms += _terms(case, topic, whole)[: max(MOST_TERMS - len(whole.terms), 0)]
    if opening := whole.for_customer and {"Yes": "good news:", "Probably": "it looks as though"}.get(
        whole.answer
    ):
        whole.for_customer[0] = f"{opening} {whole.for_customer[0]}"
    return whole


def _terms(case: Case, topic: Topic, verdict: Verdict) -> list[Rule]:
    """Beside a yes, the conditions that no data shows and the fees. Beside a no, what is offered instead."""
    if not verdict.allowed:
        return case.of(topic, "late")[:1]
    beside = [rule for rule in case.of(topic, "unread") if rule.source == verdict.rules[0].source]
    conditions = [
        r for r in beside if says("a condition", r.clause) and not says("beside the point", r.clause)
    ]
    terms, fees = case.of(topic, "term"), filter(case.is_sure, case.of(topic, "fee"))
    return [
        r for r in (*terms[:1], *fees, *terms[1:], *conditions) if case.is_about(r) and r not in verdict.terms
    ]


def _ruled(case: Case, topic: Topic, found: Ruling, items: list[Item]) -> Verdict:
    rule, (what, yours), others = found.rule, case.called(items), found.others[:MOST_OTHERS]
    if rule is None:
        if not any(other.kind == "window" and other.scopes != (FAULTY,) for other in others):
            return Verdict().add(f"I found no rule that fits {what}.", "", *others)
        may_be = any(closing(other, case.order).may_be_open(case.today) for other in found.others)
        verdict = Verdict("It depends" if may_be else "Probably not")
        verdict.add(
            progress(case.order, case.it) or f"no rule names {what}.", progress(case.order, case.yours)
        )
        verdict.terms += [other for other in others if other.kind == "window"]
    elif rule.kind == "exclusion":
        never = _WORDING[topic][3]
        why = f", since the policy excludes {case.scope(rule)}" if rule.scopes else ", under the policy"
        verdict = Verdict("No").add(
            f"{never.format(what)}{why}.",
            f"{_SORRY}{never.format(yours)}{why.replace(' the ', ' our ', 1)}.",
            rule,
        )
    else:
        verdict = _in_window(case, found, rule, items)
    is_open = bool(verdict.allowed)
    exceptions = [other for other in others if other.kind == "exclusion" and other.scopes]
    if exceptions:
        scopes = [case.scope(other) for other in exceptions]
        plain = in_a_row([case.scope(other) for other in exceptions if not other.is_conditional])
        told = f"the policy makes an exception for {in_a_row(scopes)}, and the data does not show whether "
        told += "that applies."
        if is_open:
            verdict, told = verdict.unless(scopes), ""
        verdict.add(told, plain and f"please note that this does not apply to {plain}.", *exceptions)
        verdict.terms += [other for other in exceptions if other.is_conditional]
    for other in found.others:
        if other in others and other not in exceptions:
            verdict.add(*_if_it_applies(case, other), other)
        if (
            rule
            and closing(other, case.order).may_be_open(case.today) != is_open
            and FAULTY not in other.scopes
            and not (is_open and other in exceptions and is_on_its_state(*other.scopes))
        ):
            verdict.hedge()
    if found.may_be_longer and verdict.answer == "Probably not":  # the documents disagree, or one was misread
        verdict.answer, verdict.for_customer = "It depends", []
    return verdict


def _in_window(case: Case, found: Ruling, rule: Rule, items: list[Item]) -> Verdict:
    until, always, ended, never = _WORDING[rule.topic]
    (what, yours), ends, reason = case.called(items), closing(rule, case.order), _reason(case, rule)
    is_open, last = ends.is_open(case.today), ends.earliest or date.min
    if is_open is None:
        verdict = _undated(case, rule, items, reason)
    else:
        if rule.stage and not rule.length:
            form, when = always if is_open else never, ""
            reason = f"it is marked as {listed(list(case.order.marks))}"
        elif is_open:
            form = always if last == date.max else until
            when = day(last) if ends.is_exact and not found.may_be_longer else f"{day(last)} or later"
        else:
            form, when = ended, day(ends.latest or last) + " at the latest" * (not ends.is_exact)
        span = f" ({rule.span})" if rule.length and not is_open else ""
        verdict = Verdict("Yes" if is_open else "No").add(
            f"{form.format(what, when)}: {reason}.",
            f"{_SORRY * (not is_open)}{form.format(yours, when)}{span}.",
            rule,
        )
    verdict.allowed = items if is_open else []
    if is_open and (rule.part or not found.is_sure or says("a condition", rule.clause)):
        verdict.terms.append(rule)
    if is_open and rule.part and not case.matcher.is_said(rule.part):
        verdict.hedge().add(f"this covers {rule.part} only.", "")
    if not found.is_sure:
        verdict.hedge()
    return verdict


def _undated(case: Case, rule: Rule, items: list[Item], reason: str) -> Verdict:
    """The day that the window runs from is missing, and the order's other dates do not settle it."""
    event, (what, yours) = _DONE[rule.start or "delivery"], case.called(items)
    name = "warranty" if rule.topic == "warranty" else "return window"
    ends, order = closing(rule, case.order), case.order
    ours = f"our {name} is {rule.span}"
    if order.stage in ("shipped", "unshipped") and "delivered_date" in order.roles and event == "delivered":
        told = f"no delivery is recorded for {what}, and the {name} is {rule.span}."
        return (
            Verdict("It depends").add(told, f"{ours}.", rule).add(case.facts(), progress(order, case.yours))
        )
    if ends.earliest and rule.length and (case.today - ends.earliest).days > NEVER_SO_LONG:
        closed = f"{_SORRY}{yours} is now outside our {name}, which is {rule.span}."
        return Verdict("No").add(f"the {name} on {what} has run out: {reason}.", closed, rule)
    verdict = Verdict("It depends" if ends.may_be_open(case.today) else "Probably not")
    if not (length := rule.length):
        return verdict.add(f"for {what}, {reason}.", f"{ours}.", rule)
    days = range(case.today.toordinal())
    needed = bisect_left(days, case.today, lo=1, key=lambda n: length.after(date.fromordinal(n)))
    test = f"is still in time only if it was {event} on or after {day(date.fromordinal(needed))}"
    asked = f"{ours}, so {yours} {test}. Could you tell me when it arrived?"
    return verdict.add(f"{what} {test}: {reason}.", asked, rule)


def _reason(case: Case, rule: Rule) -> str:
    order, ends = case.order, closing(rule, case.order)
    event = ends.event or next((event for event, role in EVENTS.items() if order.day(role)), "")
    when, scopes = order.day(EVENTS[event]) if event else None, listed(case.matcher.scopes(rule))
    noun = f"the {'warranty' if rule.topic == 'warranty' else 'window'}{f' for {scopes}' * bool(scopes)}"
    allowed = f"{noun} {'has' if ends.latest == date.max else 'is'} {rule.span}"
    if rule.season:
        allowed = "orders from that time of year have " + (rule.span if rule.length else "longer")
    elif tier := case.matcher.standing(rule):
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
    """Whether the quoted clause gives the window in so many words, and no other."""
    is_stated = f" {rule.length} " in rule.clause and rule.start and says(rule.start, rule.clause)
    return bool(is_stated) and len(LENGTH.findall(rule.clause)) == 1 and not rule.corrected


def _if_it_applies(case: Case, rule: Rule) -> tuple[str, str | None]:
    """What a rule that may apply would mean, for staff and for the customer."""
    ends, scope = closing(rule, case.order), case.scope(rule)
    if rule.kind == "exclusion":
        return "another clause may rule it out.", for_customer(rule.source, rule.clause)
    if scope == "some orders":
        return f"another clause gives {rule.span or 'another limit'}.", for_customer(rule.source, rule.clause)
    is_open = ends.is_open(case.today)
    if ends.earliest and date.min < ends.earliest < date.max and (ends.is_exact or is_open):
        last = day(ends.earliest) + " or later" * (not ends.is_exact)
        is_beside = rule.topic == "warranty" and is_open and not case.matcher.is_said(scope)
        return f"for {scope}, the last day {'is' if is_open else 'was'} {last}.", "" if is_beside else None
    return f"for {scope}, the policy gives {rule.span or 'another limit'}.", None
