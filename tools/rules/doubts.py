"""Hedges a verdict when a sentence that was not read as a rule may bear on it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from data.names import words
from tools.orders.record import Item
from tools.rules.case import MOST_OTHERS, Case, Verdict
from tools.rules.extract import limits_in
from tools.rules.fit import Fit
from tools.rules.rule import Rule, Topic
from tools.rules.scopes import is_on_its_state, key_words, subject_of, tidy
from tools.rules.windows import LONG_TRANSIT
from tools.rules.wording import pattern, says


def with_doubts(verdict: Verdict, case: Case, topic: Topic, items: Sequence[Item]) -> Verdict:
    applied = verdict.rules[0] if verdict.rules else None
    is_open = not verdict.refuses
    unread = case.of(topic, "unread", "aside", "term")
    found = [rule for rule in unread if any(_bears_on(case, rule, item, applied, is_open) for item in items)]
    others = (r for r in case.of(topic, "exclusion", "window") if not applied or r.clause != applied.clause)
    found += [rule for rule in others if any(_also_names(case, rule, item) for item in items)]
    named = [rule for rule in found if any(case.matcher.names(rule, item) == Fit.YES for item in items)]
    against = [rule for rule in named if verdict.allowed and _may_refuse(case, rule)]
    # The customer reads only the clauses that name the topic.
    plain = [rule for rule in (*named, *found) if rule.says(f"about {topic}")]
    doubts = list({rule.clause: rule for rule in (*against, *plain, *found)}.values())[:MOST_OTHERS]
    if against:
        first = verdict.leave_open().for_staff[0]
        verdict.for_staff[0] = f"a clause quoted below may rule it out. If it does not, {first}"
    elif verdict.answer == "Probably not" and any(limits_in(rule.clause) for rule in plain):
        verdict.leave_open().note("a clause quoted below may give more time.")
    elif doubts and verdict.answer:
        barred = [goods for rule in doubts if verdict.allowed and (goods := _barred(rule))]
        verdict = verdict.unless(barred) if barred else verdict
        more = "the policy has more on this, quoted below, which may change the answer."
        if len(barred) < len(doubts) or not all(map(is_on_its_state, barred)):
            verdict.hedge().note(more * (len(barred) < len(doubts)))
    verdict.rules += doubts
    verdict.terms += [rule for rule in doubts if rule in (*against, *plain)]
    return verdict


def _barred(rule: Rule) -> str:
    """The goods that a sentence rules out, in its own words. Empty if it has any other condition."""
    subject = subject_of(rule.clause)
    rest = rule.clause.replace(subject, "x", 1)
    is_plain = not (limits_in(rule.clause) or says("a condition of use", rest))
    is_barred = is_plain and key_words(subject) and rule.says(f"excludes {rule.topic}")
    return tidy(subject) if is_barred else ""


def _bears_on(case: Case, rule: Rule, item: Item, applied: Rule | None, is_open: bool) -> bool:
    text, named = pattern("unless faulty").sub("", rule.clause), case.matcher.names(rule, item)
    is_a_remedy = rule.topic != "warranty" and says("on a remedy", text)
    if is_a_remedy or not (named and case.matcher.fit(rule, item)):
        return False
    is_tied = says(f"about {rule.topic}", text) or says("refers to another rule", text)
    if says("another matter", text) and not is_tied:
        return False
    limits = [length for length in limits_in(text) if not applied or length != applied.length]
    if is_open:
        is_for_staff = says("staff wording", text) and not says(f"excludes {rule.topic}", text)
        is_harmless = _is_on_condition(text) or says("on payment or gifts", text) or is_for_staff
        refuses = rule.topic != "warranty" and says("refusal", pattern("opening if").sub("", text))
        may_limit = (refuses or named == Fit.YES) and not is_harmless
        is_proviso = applied and applied.clause == rule.clause and says("a proviso", text)
        return bool(limits or says("often excluded goods", text) or is_proviso or may_limit)
    if applied and applied.kind == "exclusion":
        return bool((named == Fit.YES and not says("refusal", text)) or (limits and not applied.scopes))
    start = _last_event(case) + timedelta(0 if case.order.day("delivered_date") else LONG_TRANSIT)
    return bool(says("more time", text)) or any(each.after(start) >= case.order.today for each in limits)


def _last_event(case: Case) -> date:
    days = (case.order.day(role) for role in ("delivered_date", "shipped_date", "order_date"))
    return next(filter(None, days), case.order.today)


def _may_refuse(case: Case, rule: Rule) -> bool:
    has_run_out = any(each.after(_last_event(case)) < case.order.today for each in limits_in(rule.clause))
    return has_run_out or rule.says(f"excludes {rule.topic}")


def _is_on_condition(text: str) -> bool:
    """Whether the sentence only says what state the goods must be in, and is no list of goods."""
    is_a_demand = says("a condition of use", text) or says("an obligation", text)
    is_a_list = re.search(r",| and ", text) and not is_a_demand
    return bool(says("state of the goods", pattern("in any condition").sub("", text))) and not is_a_list


def _also_names(case: Case, rule: Rule, item: Item) -> bool:
    """Whether a rule that was read as being for other goods also names this item."""
    scoped = words(" ".join([*rule.scopes, rule.part]))
    rest = replace(rule, clause=" ".join(w for w in words(rule.clause) if w not in scoped), scopes=())
    is_for_others = rule.scopes and case.matcher.fit(rule, item) != Fit.YES
    return bool(is_for_others and case.matcher.fit(rest, item)) and case.matcher.names(rest, item) == Fit.YES
