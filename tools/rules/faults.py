"""What a customer can do about goods that are faulty, damaged or not what was ordered."""

from dataclasses import replace

from data.names import words
from index.passages import SENTENCE_END
from models.errors import ModelError
from tools.policy import relevant_hits
from tools.rules.case import ORDER, PROBLEMS, Case, Verdict
from tools.rules.concerns import clauses_on, concerns_in
from tools.rules.extract import limits_in, sentences_in
from tools.rules.fit import Fit
from tools.rules.rule import FAULTY, Rule
from tools.rules.scopes import key_words
from tools.rules.verdicts import can_return, warranty
from tools.rules.windows import deadline
from tools.rules.wording import says


def on_a_fault(case: Case, asks_warranty: bool, is_apart: bool) -> Verdict:
    """The first way that is open: the time to report it, the warranty, a remedy, or an ordinary return.

    With `is_apart`, the warranty has a verdict of its own.
    """
    limits = [r for r in case.of("return", "window") if FAULTY in r.scopes and _fits_the_problem(case, r)]
    reported = _reported_in_time(case, limits) if limits else Verdict()
    covered = warranty(case) if "fault" in case.concerns and not is_apart else Verdict()
    on_arrival, remedies = says("on arrival", case.said), _untimed_remedies(case)
    ways = [reported, covered] if on_arrival and not asks_warranty else [covered, reported]
    if verdict := next((way for way in ways if way.allowed), None):
        own = [rule for rule in remedies if verdict is reported or says("about warranty", rule.source)]
        beside = [rule for rule in remedies if verdict.rules and rule.source == verdict.rules[0].source]
        verdict.terms = [*(beside or own)[:1], *verdict.terms]
        return verdict.extend(reported) if on_arrival and not reported.answer else verdict
    if asks_warranty and covered.answer:
        return covered
    if remedies and not limits:
        verdict = Verdict(terms=remedies[:1]).note("the policy on this is quoted below.")
        return verdict.note(case.progress(ORDER))
    # Once the time for reporting has passed, only the best match counts, and only with a limit of its own.
    for rule in _searched(case)[: 1 if limits else None]:
        is_an_offer = rule.says("offers a remedy") and (not limits or limits_in(rule.clause))
        if is_an_offer and case.is_about(rule) and not _is_a_window(case, rule):
            return _offered(case, rule)
    if (returned := can_return(case)).allowed:
        returned.terms = []  # they are the conditions for a change of mind
        returned.for_customer = [text.replace("good news:", "in any case,") for text in returned.for_customer]
        return returned.extend(reported).note("" if limits else "I found no rule on this kind of problem.")
    verdict = Verdict().extend(reported).extend(covered if covered.answer else Verdict())
    if is_apart:
        first, *rest = returned.for_staff
        told = [*verdict.for_staff, f"as an ordinary return, {first}", *rest]
        return Verdict(for_staff=told, rules=[*verdict.rules, *returned.rules])
    if not verdict.for_staff:
        verdict.note(f"I found no rule on faults that fits {ORDER}. {case.progress()}")
    verdict.for_customer = []  # a refusal is left to the shop: the law may give more than the policy
    return verdict.note("whether to help anyway is your call.")


def _untimed_remedies(case: Case) -> list[Rule]:
    """Clauses that offer a remedy and set no window. Those that name a fault come first."""
    priced = {rule.clause for rule in case.of("return", "fee", "payout") if not rule.says("fault")}
    found = (r for r in clauses_on("remedy", case.library) if r.clause not in priced)
    fitting = (rule for rule in found if _fits_the_problem(case, rule) and not _is_a_window(case, rule))
    return sorted(fitting, key=lambda rule: not rule.says("fault"))


def _searched(case: Case) -> list[Rule]:
    """The sentences that a search of the documents is sure of, for the words that report the problem."""
    parts = SENTENCE_END.split(case.said)
    report = next((part for part in parts if {*concerns_in(part, True)} & {*PROBLEMS}), case.said)
    try:
        sure = [hit for hit in relevant_hits(case.library, case.shop, report) if hit.score >= 0]
    except ModelError:  # the rules work without a model
        return []
    return [rule for hit in sure for rule in sentences_in(hit.passage) if hit.sentence.text in rule.clause]


def _offered(case: Case, remedy: Rule) -> Verdict:
    """Gives no yes or no, as only a search found the remedy. The customer reads it if surely in time."""
    lengths = limits_in(remedy.clause)
    is_open = all(deadline(replace(remedy, length=each), case.order).is_open for each in lengths)
    told = "the policy has a remedy for this problem, quoted below"
    if lengths:
        told += f", and {ORDER} {f'is within the {lengths[0]}' if is_open else 'may be too late for it'}"
    verdict = Verdict(terms=[remedy] * is_open)
    return verdict.add(f"{told}. {case.progress()}", remedy, customer=f"I have found {ORDER}.")


def _fits_the_problem(case: Case, rule: Rule) -> bool:
    """A clause under "Broken glass" is not for a dead motor, nor is one on faults for a wrong item."""
    heading = "".join(rule.headings[-1:])
    named = key_words(heading) if says("fault", heading) else ()
    nouns = {word for word in named if not says("general word for trouble", word)}
    known = case.matcher.message_words.union(*(words(item.name) for item in case.items))
    is_its_kind = "fault" in case.concerns or bool(says("of wrong goods", heading, rule.clause))
    return is_its_kind and nouns <= known and case.is_about(rule)


def _is_a_window(case: Case, remedy: Rule) -> bool:
    return any(rule.clause == remedy.clause and rule.kind == "window" for rule in case.rules)


def _reported_in_time(case: Case, limits: list[Rule]) -> Verdict:
    rule = max(limits, key=lambda rule: max(case.matcher.names(rule, item) for item in case.items))
    ends, what, facts = deadline(rule, case.order), case.name(case.items), case.progress()
    in_time = f"I have found {ORDER}, and you are in good time to report this."
    if not ends.may_be_open:
        return Verdict().note(f"the {rule.length} for reporting a problem have passed. {facts}", rule)
    verdict = Verdict("Yes", terms=[rule], allowed=case.items)
    if ends.is_open:
        is_its_own = rule.scopes == (FAULTY,) or case.matcher.names(rule, case.items[0]) == Fit.YES
        told = f"a problem with {what} can be reported until {ends.last_day}. {facts}"
        verdict.add(told, rule, customer=in_time)
        return verdict if is_its_own and len(limits) == 1 else verdict.hedge()
    if says("arrived today", case.said) and says("on arrival", case.said):
        told = f"going by the message, {what} has only just arrived, so it is reported within the"
        return verdict.add(f"{told} {rule.length}.", rule, customer=in_time)
    told = f"a problem must be reported within {rule.span}, and the data does not show when {what} arrived."
    return verdict.leave_open().note(f"{told} {facts}", rule)
