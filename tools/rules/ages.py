"""A verdict with no order, from the age that a message gives: "I bought it 7 months ago"."""

from collections.abc import Sequence
from datetime import date

from data.names import words
from data.shop import Shop
from index.library import Library
from tools.evidence import Evidence
from tools.orders.ids import order_ids_in
from tools.rules.book import rules_of
from tools.rules.concerns import concerns_in
from tools.rules.extract import limits_in
from tools.rules.fit import alternatives
from tools.rules.quantities import LENGTH, length_of, masked
from tools.rules.rule import FAULTY, Length, Rule, Topic
from tools.rules.windows import LONG_TRANSIT
from tools.rules.wording import says

LONGEST_SEASON = 120  # days that a holiday window may add up to
_ANY_DAY = date(2001, 1, 1)


def by_its_age(shop: Shop, library: Library, said: str) -> list[Evidence]:
    """The verdict and its clause. Nothing, unless every rule that could apply gives the same answer."""
    ages, concerns = [length_of(found) for found in LENGTH.finditer(said)], concerns_in(said)
    if len(ages) != 1 or not says("an age", masked(said)) or "refund chase" in concerns:
        return []
    if any(mention.id for mention in order_ids_in(shop, said)):  # the order's own dates decide
        return []
    is_warranty = "fault" in concerns or says("about warranty", said)
    if not (is_warranty or "sending back" in concerns):
        return []
    topic: Topic = "warranty" if is_warranty else "return"
    rules = [rule for rule in rules_of(shop, library) if rule.topic == topic and not rule.off]
    windows = _possible(rules, set(words(said)))
    seasons = [rule for rule in windows if rule.season]
    windows = [rule for rule in windows if not rule.season]
    outcomes = {_is_within(ages[0], rule) for rule in windows}
    outcomes |= {True} if seasons and _days(ages[0]) < LONGEST_SEASON else set()
    unread = (rule for rule in rules if rule.kind in ("unread", "term") and not rule.says("fault"))
    if len(outcomes) != 1 or None in outcomes or any(limits_in(rule.clause) for rule in unread):
        return []
    is_within = outcomes.pop()
    usual = [rule for rule in windows if not rule.scopes] or windows
    rule = (min if is_within else max)(usual, key=lambda rule: _days(rule.length))
    limit = f"{'warranty' if is_warranty else 'return window'} ({rule.span})"
    place, opening = ("still within", "Good news:") if is_within else ("past", "I'm sorry, but")
    text = f"At {ages[0]}, it is {place} the {limit}. That goes by the message, not by an order."
    letter = f"{opening} at {ages[0]}, it is {place} our {limit}."
    exceptions = [rule for rule in rules if rule.kind == "exclusion" and is_within][:1]
    clauses = (Evidence(kind="passage", source=each.source, text=each.clause) for each in (rule, *exceptions))
    return [Evidence(kind="value", source=rule.source, text=text, for_customer=letter), *clauses]


def _possible(rules: Sequence[Rule], said: set[str]) -> list[Rule]:
    """The rules for what the message names or, if it names nothing, every window."""
    limits = [rule for rule in rules if rule.kind in ("window", "exclusion") and FAULTY not in rule.scopes]
    named = [r for r in limits if any(a <= said for s in (*r.scopes, r.part) for a in alternatives(s))]
    windows = [rule for rule in limits if rule.kind == "window" or not rule.scopes]
    is_general = any(not (rule.scopes or rule.manual or rule.is_conditional) for rule in windows)
    longer = [rule for rule in windows if rule.season or says("people", *rule.scopes)]
    return [*named, *longer] if named else windows * is_general


def _days(length: Length | None) -> int:
    return (length.after(_ANY_DAY) - _ANY_DAY).days if length else 0


def _is_within(age: Length, rule: Rule) -> bool | None:
    """None if it is too close to call: "a month ago" is no exact day, and delivery takes time."""
    if not rule.length:
        return None
    old, limit = _days(age), _days(rule.length)
    slack = _days(Length(1, age.unit)) / 2
    return True if old + slack <= limit else False if old - slack > limit + LONG_TRANSIT / 2 else None
