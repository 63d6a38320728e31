"""One order before the rules, and a verdict worded twice: for staff, and for the customer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from data.names import words
from data.shop import Shop
from tools.formats import capitalised, listed
from tools.orders.progress import money_back, progress, stage
from tools.orders.record import Item, Order, in_a_row
from tools.rules.concerns import concerns_in
from tools.rules.fit import Fit, Matcher, head_of
from tools.rules.rule import HOLIDAY, Rule, Topic
from tools.rules.wording import says

MOST_OTHERS, MOST_TERMS, MOST_QUOTED, MOST_NAMED = 3, 3, 3, 4


@dataclass
class Verdict:
    answer: str = ""  # Yes, No, Probably, Probably not, It depends, Not yet, Only in part; empty with no rule
    told: list[str] = field(default_factory=list)
    for_customer: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    terms: list[Rule] = field(default_factory=list)  # which the customer should read too
    allowed: list[Item] = field(default_factory=list)

    @property
    def text(self) -> str:
        first, *rest = self.told
        if self.answer in ("Yes", "No"):
            return " ".join([f"{self.answer}, {first}", *map(capitalised, rest)])
        return " ".join([*[f"{self.answer}."] * bool(self.answer), *map(capitalised, self.told)])

    def add(self, told: str, for_customer: str | None = None, *rules: Rule) -> "Verdict":
        """With None, the customer is told the same."""
        self.told += filter(None, [told])
        self.for_customer += filter(None, [told if for_customer is None else for_customer])
        self.rules += rules
        return self

    def hedge(self) -> "Verdict":
        self.answer = {"Yes": "Probably", "No": "Probably not"}.get(self.answer, self.answer)
        return self

    def unless(self, scopes: Sequence[str]) -> "Verdict":
        """Puts what would rule it out in the first sentence, before the reason."""
        had = {scope: found[1] for scope in scopes if (found := says("things that have", scope))}
        had |= {scope: found[1] for scope in scopes if (found := says("things that have been", scope))}
        tests = [f"it has {what}".replace(" their ", " its ") for what in had.values()]
        if rest := [scope for scope in scopes if scope not in had]:
            tests.append(f"the exception for {in_a_row(rest)} applies")
        ruling, *reason = self.told[0].removesuffix(".").rsplit(": ", 1)
        ruling += f", {'or' if ', unless ' in ruling else 'unless'} {' or '.join(tests)}"
        self.told[0] = ": ".join([ruling, *reason]) + "."
        return self

    def extend(self, other: "Verdict") -> "Verdict":
        for name in ("told", "for_customer", "rules", "terms", "allowed"):
            getattr(self, name).extend(
                each for each in getattr(other, name) if name == "allowed" or each not in getattr(self, name)
            )
        return self


class Case:
    """`it` is what to call the order. Where `said` names some of its items, the verdict is on those."""

    def __init__(self, shop: Shop, order: Order, rules: Sequence[Rule], it: str, said: str = "") -> None:
        self.order, self.it, self.yours = order, it, f"your order {order.id}"
        self.rules, self.today = [rule for rule in rules if not rule.off], shop.schema.today
        heard = frozenset(words(said))
        self.said, self.matcher = said, Matcher(shop, order, heard)
        self.everything = order.items if order.has_products else [Item("", None, order.goods, order.head)]
        named = [
            i
            for i in self.everything
            if head_of(i.name) in heard or len(heard & {w for w in words(i.name) if len(w) > 3}) > 1
        ]
        self.items = named or self.everything

    @property
    def is_broken(self) -> bool:
        return "fault" in concerns_in(self.said, is_a_claim=True)

    def of(self, topic: Topic, *kinds: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.topic == topic and rule.kind in kinds]

    def fitting(self, rules: Sequence[Rule], items: Sequence[Item]) -> list[Rule]:
        return [rule for rule in rules if any(self.matcher.fit(rule, item) for item in items)]

    def is_sure(self, rule: Rule) -> bool:
        return all(self.matcher.fit(rule, item) == Fit.YES for item in self.items)

    def is_about(self, rule: Rule) -> bool:
        """Whether a clause may be about the items, and names no other product instead."""
        return any(self.matcher.fit(rule, item) and self.matcher.names(rule, item) for item in self.items)

    def called(self, items: Sequence[Item]) -> tuple[str, str]:
        if len(items) == len(self.everything):
            return self.it, self.yours
        names = list(dict.fromkeys(item.name for item in items))
        more = [f"{len(names) - MOST_NAMED} more"] * (len(names) > MOST_NAMED)
        named = f"the {in_a_row([*names[:MOST_NAMED], *more])}"
        return f"{named} in {self.it}", f"{named} in {self.yours}"

    def scope(self, rule: Rule) -> str:
        season = [HOLIDAY] * bool(rule.season)
        scopes = (self.matcher.open_parts(scope, self.items) for scope in self.matcher.scopes(rule))
        first, *rest = [*scopes, *season, *filter(None, [rule.manual])] or [""]
        scope = f"{first} ({listed(rest)})" if rest else first
        return " on ".join(filter(None, [rule.part, scope])) or "some orders"

    def facts(self) -> str:
        return progress(self.order, "It")

    def settled(self) -> Verdict | None:
        """An order that was cancelled or refunded in full has nothing left to decide."""
        order = self.order
        is_repaid = (
            "refunded" in order.marks.values()
            or (order.total("refund") or 0) >= (order.paid or float("inf")) - 0.005
        )
        if order.stage in ("cancelled", "unsold"):
            verdict = Verdict("No").add(f"{self.it} {stage(order)}.", f"{self.yours} {stage(order)}.")
            return verdict.add(money_back(order, "it"))
        if is_repaid:
            return Verdict("No").add(
                money_back(order, self.it).replace(" was ", " was already ", 1), money_back(order, self.yours)
            )
        return None

    def unruled(self, subject: str) -> Verdict:
        verdict = Verdict().add(
            f"I found no rule on {subject} that fits {self.it}, so I can't say yes or no.", ""
        )
        return verdict.add(self.facts(), progress(self.order, self.yours))
