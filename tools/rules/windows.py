"""Which window an item of an order has, when it closes, and what else might apply."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from tools.orders.record import Item, Order
from tools.rules.fit import Fit, Matcher
from tools.rules.rule import FAULTY, HOLIDAY, Rule
from tools.rules.wording import says

LONGEST_WAIT, NEVER_SO_LONG = 14, 60  # days that a parcel is likely to take, and that none takes
EVENTS = {"delivery": "delivered_date", "shipping": "shipped_date", "order": "order_date"}


@dataclass(frozen=True)
class Closing:
    """Where the day that a window runs from is missing, the order's other dates bound it."""

    earliest: date | None = None
    latest: date | None = None
    event: str = ""  # the one that `earliest` is counted from

    def is_open(self, today: date) -> bool | None:
        if self.earliest and today <= self.earliest:
            return True
        return False if self.latest and today > self.latest else None

    def may_be_open(self, today: date) -> bool:
        is_long_past = self.earliest and (today - self.earliest).days > LONGEST_WAIT
        return self.is_open(today) is not False and not is_long_past

    @property
    def is_exact(self) -> bool:
        return self.earliest is not None and self.earliest == self.latest


@dataclass(frozen=True)
class Ruling:
    rule: Rule | None  # the window or exclusion that is applied
    others: tuple[Rule, ...]  # those that may apply instead, and would change the outcome
    is_sure: bool = True
    may_be_longer: bool = False  # the documents state two usual windows


def closing(rule: Rule, order: Order) -> Closing:
    known = {event: when for event, role in EVENTS.items() if (when := order.day(role))}
    if order.stage != "delivered":
        known.pop("delivery", None)  # only expected
    if rule.kind == "exclusion":
        return Closing(date.min, date.min)
    if rule.until and (placed := known.get("order")):
        year, month, day = rule.until
        last = date(year or placed.year + ((month, day) < (placed.month, placed.day)), month, day)
        return Closing(last, last, "order")
    if rule.stage.startswith("status: ") and not rule.length:
        last = date.max if rule.stage.removeprefix("status: ") in order.marks else date.min
        return Closing(last, last) if order.marks else Closing()
    if not rule.length:
        return Closing()
    if rule.length.unit == "lifetime":
        return Closing(date.max, date.max)
    events = list(EVENTS)
    before = [event for event in events[events.index(rule.start or "order") :] if event in known]
    after = [event for event in events[: events.index(rule.start or "delivery") + 1] if event in known]
    earliest, latest = (
        rule.length.after(known[found[0]]) if found else None for found in (before, after[::-1])
    )
    return Closing(earliest, latest, before[0] if before else "")


def ruling(rules: Sequence[Rule], matcher: Matcher, item: Item) -> Ruling:
    today = matcher.order.layout.schema.today
    fits = {rule: fit for rule in rules if (fit := matcher.fit(rule, item))}
    ends = {rule: closing(rule, matcher.order) for rule in fits}
    last = {rule: ends[rule].earliest or date.min for rule in fits}
    sure = [r for r in fits if fits[r] == Fit.YES and (r.span or r.stage or r.kind == "exclusion")]

    # A product's own rule goes before the usual one. A tier or a season only ever gives more time.
    longer = [rule for rule in sure if rule.season or matcher.standing(rule)]
    whole = [rule for rule in sure if rule not in longer and not rule.part]
    own = [rule for rule in whole if rule.manual or matcher.scopes(rule)]
    usual = [rule for rule in whole if rule not in own]
    if excluded := [rule for rule in own if rule.kind == "exclusion"]:
        return Ruling(excluded[0], ())
    if own:
        best: Rule | None = min(own, key=lambda rule: (-len(matcher.scopes(rule)), last[rule]))
    else:
        shortest = sorted([rule for rule in usual if rule.length] or usual, key=last.__getitem__)[:1]
        best = max([*shortest, *longer], key=last.__getitem__, default=next(iter(sure), None))

    # Where a shop states one return window only, it is applied, with a reserve.
    likely = [r for r in fits if r.length and not (r.season or {FAULTY, HOLIDAY} & {*r.scopes})]
    likely = [r for r in likely if not says("special goods", *r.scopes) and not says("people", *r.scopes)]
    if not best and len(likely) == 1 and likely[0].topic == "return" and matcher.mentions(likely[0], item):
        best = likely[0]

    def matters(rule: Rule) -> bool:
        if FAULTY in rule.scopes and not ends[rule].is_open(today):
            return False
        if best is None:
            return True
        is_replaced = rule in usual and best not in usual and "trial" not in best.clause  # a trial is extra
        if rule is best or ends[rule] == ends[best] or is_replaced:
            return False
        is_of_goods = rule.kind == "window" and rule.scopes and not says("of a circumstance", *rule.scopes)
        if is_of_goods and best in own and fits[rule] == Fit.MAYBE and matcher.names(rule, item) != Fit.YES:
            return False  # the item has a rule by its own name, so this one is for other goods
        is_vague = rule.kind == "window" and not (rule.span or rule.stage)
        if ends[best].is_open(today):
            return last[rule] < last[best] and not (
                is_vague or rule.season or rule in longer or FAULTY in rule.scopes
            )
        return ends[rule].may_be_open(today) and (is_vague or last[rule] > last[best])

    others = {(rule.scopes, rule.part, ends[rule]): rule for rule in fits if matters(rule)}
    rivals = (rule for rule in usual if best in usual and best and last[rule] > last[best])
    return Ruling(best, tuple(others.values()), best in sure, any(rivals))
