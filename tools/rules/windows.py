"""Which window an item of an order has, when it closes, and what else might apply."""

from dataclasses import dataclass
from datetime import date

from tools.formats import day
from tools.orders.record import Item, Order
from tools.rules.case import Case
from tools.rules.fit import Fit
from tools.rules.rule import FAULTY, HOLIDAY, Rule, Topic
from tools.rules.wording import says

LONG_TRANSIT, LONGEST_TRANSIT = 14, 60  # days: what a slow parcel takes, and what none exceeds
EVENTS = {"delivery": "delivered_date", "shipping": "shipped_date", "order": "order_date"}


@dataclass(frozen=True)
class Deadline:
    """A window's last day. If the date that it runs from is missing, the order's other dates bound it."""

    today: date
    earliest: date | None = None
    latest: date | None = None
    event: str = ""  # what `earliest` is counted from

    @property
    def is_open(self) -> bool | None:
        if self.earliest and self.today <= self.earliest:
            return True
        return False if self.latest and self.today > self.latest else None

    @property
    def may_be_open(self) -> bool:
        return self.is_open is not False and self.days_past <= LONG_TRANSIT

    @property
    def days_past(self) -> int:
        return (self.today - self.earliest).days if self.earliest else 0

    @property
    def is_exact(self) -> bool:
        return self.earliest is not None and self.earliest == self.latest

    @property
    def last_day(self) -> str:
        return day(self.earliest or date.min) + " or later" * (not self.is_exact)


@dataclass(frozen=True)
class Ruling:
    rule: Rule | None  # the window or exclusion that is applied
    others: tuple[Rule, ...]  # rules that may apply instead, and would change the outcome
    is_sure: bool = True
    may_be_longer: bool = False  # the documents state two usual windows


def deadline(rule: Rule, order: Order) -> Deadline:
    known = {event: when for event, role in EVENTS.items() if (when := order.day(role))}
    if order.stage != "delivered":
        known.pop("delivery", None)  # only expected
    today, events = order.today, list(EVENTS)
    if rule.kind == "exclusion":
        return Deadline(today, date.min, date.min)
    if rule.until and (placed := known.get("order")):
        year, *in_year = rule.until
        last = date(year or placed.year + (in_year < [placed.month, placed.day]), *in_year)
        return Deadline(today, last, last, "order")
    if rule.status and order.statuses and not rule.length:
        last = date.max if rule.status in order.statuses else date.min
        return Deadline(today, last, last)
    if not rule.length:
        return Deadline(today)
    if rule.length.unit == "lifetime":
        return Deadline(today, date.max, date.max)
    ends = {event: rule.length.after(when) for event, when in known.items()}
    before = next((e for e in events[events.index(rule.start or "order") :] if e in known), "")
    after = next((e for e in events[events.index(rule.start or "delivery") :: -1] if e in known), "")
    return Deadline(today, ends.get(before), ends.get(after), before)


def ruling(case: Case, topic: Topic, item: Item) -> Ruling:
    matcher = case.matcher
    fits = {rule: fit for rule in case.of(topic, "window", "exclusion") if (fit := matcher.fit(rule, item))}
    ends = {rule: deadline(rule, case.order) for rule in fits}
    last = {rule: ends[rule].earliest or date.min for rule in fits}
    sure = [rule for rule in fits if fits[rule] == Fit.YES and (rule.has_limit or rule.kind == "exclusion")]

    # A product's own rule goes before the usual one. A tier or a season only ever gives more time.
    longer = [rule for rule in sure if rule.season or matcher.tier(rule)]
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

    # Where a shop states one return window only, it is applied, and the verdict is hedged.
    likely = [r for r in fits if r.length and not (r.season or {FAULTY, HOLIDAY} & {*r.scopes})]
    likely = [
        r for r in likely if not says("often excluded goods", *r.scopes) and not says("people", *r.scopes)
    ]
    if not best and len(likely) == 1 and topic == "return" and matcher.mentions(likely[0], item):
        best = likely[0]

    def matters(rule: Rule) -> bool:
        if FAULTY in rule.scopes and not ends[rule].is_open:
            return False
        if best is None:
            return True
        is_replaced = rule in usual and best not in usual and "trial" not in best.clause  # a trial is extra
        if rule is best or ends[rule] == ends[best] or is_replaced:
            return False
        is_of_goods = rule.kind == "window" and rule.scopes and not says("not a product", *rule.scopes)
        if is_of_goods and best in own and fits[rule] == Fit.MAYBE and matcher.names(rule, item) != Fit.YES:
            return False  # the item has a rule by its own name, so this one is for other goods
        is_vague = rule.kind == "window" and not rule.has_limit
        if ends[best].is_open:
            only_adds = is_vague or rule.season or rule in longer or FAULTY in rule.scopes
            return last[rule] < last[best] and not only_adds
        return ends[rule].may_be_open and (is_vague or last[rule] > last[best])

    others = {(rule.scopes, rule.part, ends[rule]): rule for rule in fits if matters(rule)}
    rivals = (rule for rule in usual if best in usual and best and last[rule] > last[best])
    return Ruling(best, tuple(others.values()), best in sure, any(rivals))
