"""What a customer can do about goods that are faulty, damaged or not what was ordered."""

from collections.abc import Callable
from dataclasses import replace

from data.names import words
from tools.formats import capitalised, day
from tools.orders.progress import progress
from tools.rules.case import Case, Verdict
from tools.rules.extract import limits_in
from tools.rules.fit import Fit
from tools.rules.rule import FAULTY, Rule
from tools.rules.scopes import telling
from tools.rules.verdicts import can_return, warranty
from tools.rules.windows import closing
from tools.rules.wording import says


def on_a_fault(
    case: Case,
    remedies: list[Rule],
    search: Callable[[], list[Rule]],
    asks_warranty: bool,
    is_apart: bool = False,
) -> Verdict:
    """The first way that is open: the time to report it, the warranty, or an ordinary return.

    With `is_apart`, the warranty has a verdict of its own.
    """
    if (settled := case.settled()) or case.order.stage == "unshipped":
        return settled or can_return(case)
    is_broken = case.is_broken
    limits = [rule for rule in case.of("return", "window") if FAULTY in rule.scopes]
    limits = [rule for rule in limits if _is_meant(case, rule, is_broken)]
    reported, covered = _in_time(case, limits), warranty(case) if is_broken and not is_apart else Verdict()
    ways = [reported, covered] if says("on arrival", case.said) and not asks_warranty else [covered, reported]
    untimed = [rule for rule in remedies if _is_meant(case, rule, is_broken) and not _is_timed(case, rule)]
    priced = {rule.clause for rule in case.of("return", "fee", "payout") if not says("fault", rule.clause)}
    untimed = [rule for rule in untimed if rule.clause not in priced]
    untimed.sort(
        key=lambda rule: not says("fault", rule.clause)
    )  # before those that only a heading ties to it
    if verdict := next((way for way in ways if way.allowed), None):
        own = [rule for rule in untimed if verdict is reported or says("about warranty", rule.source)]
        beside = [rule for rule in untimed if verdict.rules and rule.source == verdict.rules[0].source]
        verdict.terms = [*(beside or own)[:1], *verdict.terms]
        return verdict.extend(reported) if says("on arrival", case.said) and not reported.answer else verdict
    if asks_warranty and covered.answer:
        return covered
    verdict = Verdict().extend(reported)
    if untimed and not limits:
        verdict.add(f"the policy on this is quoted below. {progress(case.order, capitalised(case.it))}", "")
        verdict.terms = untimed[:1]
        return verdict
    # Once a time for reporting has passed, only a best match with a limit of its own stands against it.
    found = [rule for rule in search()[:1] if limits_in(rule.clause)] if limits else search()
    offers = (rule for rule in found if says("offers a remedy", rule.clause))
    if offer := next((rule for rule in offers if case.is_about(rule) and not _is_timed(case, rule)), None):
        return _offered(case, offer)
    if (returned := can_return(case)).allowed:
        returned.terms = []  # they are the conditions for a change of mind
        returned.for_customer = [text.replace("good news:", "in any case,") for text in returned.for_customer]
        return (
            returned.extend(reported)
            if limits
            else returned.add("I found no rule on this kind of problem.", "")
        )
    verdict.extend(covered if covered.answer else Verdict())
    if is_apart:
        verdict.told += [f"as an ordinary return, {returned.told[0]}", *returned.told[1:]]
        return Verdict(told=verdict.told, rules=[*verdict.rules, *returned.rules])
    if not verdict.told:
        verdict.add(f"I found no rule on faults that fits {case.it}. {case.facts()}", "")
    verdict.for_customer = []  # a refusal is left to the shop: the law may give more than the policy
    return verdict.add("whether to help anyway is your call.", "")


def _offered(case: Case, remedy: Rule) -> Verdict:
    """No yes or no, as only a search ties it to the problem. The customer reads it if surely in time."""
    lengths = limits_in(remedy.clause)
    is_open = all(closing(replace(remedy, length=each), case.order).is_open(case.today) for each in lengths)
    timing = f"is within the {lengths[0]}" if lengths and is_open else "may be too late for it"
    told = "the policy has a remedy for this problem, quoted below"
    told += f", and {case.it} {timing}" * bool(lengths)
    verdict = Verdict(terms=[remedy] * is_open)
    return verdict.add(f"{told}. {case.facts()}", f"I have found {case.yours}.", remedy)


def _is_meant(case: Case, rule: Rule, is_broken: bool) -> bool:
    """A clause on "Broken glass" is not for a dead motor, nor one on faults for the wrong size."""
    heading = "".join(rule.headings[-1:])
    nouns = (
        {word for word in telling(heading) if not says("any trouble", word)}
        if says("fault", heading)
        else set()
    )
    known = case.matcher.heard.union(*(words(item.name) for item in case.items))
    return (
        case.is_about(rule)
        and nouns <= known
        and (is_broken or bool(says("of wrong goods", heading, rule.clause)))
    )


def _is_timed(case: Case, remedy: Rule) -> bool:
    return any(rule.clause == remedy.clause and rule.kind == "window" for rule in case.rules)


def _in_time(case: Case, limits: list[Rule]) -> Verdict:
    if not limits:
        return Verdict()
    rule = min(limits, key=lambda rule: -max(case.matcher.names(rule, item) for item in case.items))
    ends, (what, _) = closing(rule, case.order), case.called(case.items)
    in_time = f"I have found {case.yours}, and you are in good time to report this."
    if ends.is_open(case.today) and ends.earliest:
        last = day(ends.earliest) + " or later" * (not ends.is_exact)
        is_sure = len(limits) == 1 and (
            rule.scopes == (FAULTY,) or case.matcher.names(rule, case.items[0]) == Fit.YES
        )
        verdict = Verdict("Yes" if is_sure else "Probably").add(
            f"a problem with {what} can be reported until {last}. {case.facts()}",
            in_time,
            rule,
        )
    elif ends.may_be_open(case.today) and says("only just", case.said) and says("on arrival", case.said):
        told = (
            f"going by the message, {what} has only just arrived, so it is reported within the {rule.length}."
        )
        verdict = Verdict("Yes").add(told, in_time, rule)
    elif ends.may_be_open(case.today):
        verdict = Verdict("It depends").add(
            f"a problem must be reported within {rule.span}, and the data does not show when {what} arrived. "
            + case.facts(),
            "",
            rule,
        )
    else:
        return Verdict().add(
            f"the {rule.length} for reporting a problem have passed. {case.facts()}", "", rule
        )
    verdict.allowed, verdict.terms = case.items, [rule]
    return verdict
