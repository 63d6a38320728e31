"""An order with the rules and the message that bear on it, and the verdict that is reached."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from data.names import words
from data.shop import Shop
from index.library import Library
from tools.formats import capitalised, listed, spaced
from tools.orders.progress import money_back, progress, stage
from tools.orders.record import Item, Order, in_a_row
from tools.rules.book import rules_of
from tools.rules.concerns import concerns_in
from tools.rules.fit import Fit, Matcher, noun_of
from tools.rules.rule import HOLIDAY, Rule, Topic
from tools.rules.wording import says

MOST_OTHERS, MOST_TERMS, MOST_QUOTED, MOST_NAMED = 3, 3, 3, 4
ORDER = "<order>"  # in a verdict's sentences, until they are worded for staff or for the customer
SORRY = "I'm sorry, but "
PROBLEMS = ("fault", "wrong item")


@dataclass
class Verdict:
    answer: str = ""  # Yes, No, Probably, Probably not, It depends, Not yet, Only in part; empty with no rule
    for_staff: list[str] = field(default_factory=list)
    for_customer: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    terms: list[Rule] = field(default_factory=list)  # the clauses that the customer should read too
    allowed: list[Item] = field(default_factory=list)

    @property
    def refuses(self) -> bool:
        return self.answer in ("No", "Probably not")

    def worded(self, for_staff: str, for_customer: str) -> tuple[str, str]:
        """Both texts, given what each reader calls the order."""
        first, *rest = (text.replace(ORDER, for_staff) for text in self.for_staff)
        is_flat = self.answer in ("Yes", "No")
        opening = [f"{self.answer}, {first}"] if is_flat else [self.answer and f"{self.answer}.", first]
        letter = (text.replace(ORDER, for_customer) for text in self.for_customer)
        return spaced(*map(capitalised, [*opening, *rest])), spaced(*map(capitalised, letter))

    def add(self, text: str, *rules: Rule, customer: str | None = None) -> "Verdict":
        """Adds a sentence for both readers, unless the customer is given another."""
        self.for_customer += filter(None, [text if customer is None else customer])
        return self.note(text, *rules)

    def note(self, text: str, *rules: Rule) -> "Verdict":
        """Adds a sentence for staff alone."""
        self.for_staff += filter(None, [text])
        self.rules += rules
        return self

    def hedge(self) -> "Verdict":
        self.answer = {"Yes": "Probably", "No": "Probably not"}.get(self.answer, self.answer)
        return self

    def leave_open(self) -> "Verdict":
        self.answer, self.for_customer = "It depends", []
        return self

    def unless(self, scopes: Sequence[str]) -> "Verdict":
        """Names the exceptions in the first sentence, before its reason."""
        found = {s: says("things that have been", s) or says("things that have", s) for s in scopes}
        tests = [f"it has {match[1]}".replace(" their ", " its ") for match in found.values() if match]
        if rest := [scope for scope, match in found.items() if not match]:
            tests.append(f"the exception for {in_a_row(rest)} applies")
        ruling, *reason = self.for_staff[0].removesuffix(".").rsplit(": ", 1)
        if tests := [test for test in tests if test not in ruling]:
            ruling += f", {'or' if ', unless ' in ruling else 'unless'} {' or '.join(tests)}"
        self.for_staff[0] = ": ".join([ruling, *reason]) + "."
        return self

    def extend(self, other: "Verdict") -> "Verdict":
        for name in ("for_staff", "for_customer", "rules", "terms"):
            own = getattr(self, name)
            own.extend(each for each in getattr(other, name) if each not in own)
        self.allowed += other.allowed
        return self


class Case:
    """`said` is the message, and `is_a_claim` is set when it asks for a verdict."""

    def __init__(self, shop: Shop, library: Library, order: Order, said: str, is_a_claim: bool) -> None:
        self.shop, self.library, self.order, self.said = shop, library, order, said
        self.concerns = concerns_in(said, is_a_claim)
        self.concern = next(iter(self.concerns), "")
        self.reports_a_problem = self.concern in PROBLEMS
        self.is_letter = bool(says("a customer speaks", said))
        self.matcher = Matcher(shop, order, frozenset(words(said)))
        self.all_items = order.items if order.has_products else [Item("", None, order.goods, order.head)]
        # A verdict is on the items that the message names, or else on all of them.
        self.items = [item for item in self.all_items if self._is_named(item.name)] or self.all_items

    def _is_named(self, name: str) -> bool:
        said = self.matcher.message_words
        return noun_of(name) in said or len({word for word in words(name) if len(word) > 3} & said) > 1

    @cached_property
    def rules(self) -> list[Rule]:
        return [rule for rule in rules_of(self.shop, self.library) if not rule.off]

    def of(self, topic: Topic, *kinds: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.topic == topic and rule.kind in kinds]

    def fitting(self, rules: Sequence[Rule], items: Sequence[Item]) -> list[Rule]:
        return [rule for rule in rules if any(self.matcher.fit(rule, item) for item in items)]

    def is_sure(self, rule: Rule) -> bool:
        return all(self.matcher.fit(rule, item) == Fit.YES for item in self.items)

    def is_about(self, rule: Rule) -> bool:
        """Whether a clause may be about the items, and names no other product instead."""
        return any(self.matcher.fit(rule, item) and self.matcher.names(rule, item) for item in self.items)

    def name(self, items: Sequence[Item]) -> str:
        """What to call these items: the order itself, if they are all of it."""
        if len(items) == len(self.all_items):
            return ORDER
        names = list(dict.fromkeys(item.name for item in items))
        more = [f"{len(names) - MOST_NAMED} more"] * (len(names) > MOST_NAMED)
        return f"the {in_a_row([*names[:MOST_NAMED], *more])} in {ORDER}"

    def scope(self, rule: Rule) -> str:
        """In words, what the rule is for."""
        scopes = (self.matcher.possible_parts(scope, self.items) for scope in self.matcher.scopes(rule))
        first, *rest = [*scopes, *filter(None, [HOLIDAY if rule.season else "", rule.manual])] or [""]
        scope = f"{first} ({listed(rest)})" if rest else first
        return " on ".join(filter(None, [rule.part, scope])) or "some orders"

    def progress(self, it: str = "It") -> str:
        return progress(self.order, it)

    def settled(self) -> Verdict | None:
        """The verdict on an order that was cancelled or refunded in full, where nothing is left to decide."""
        order, repaid = self.order, money_back(self.order, ORDER)
        if order.is_void:
            return Verdict("No").add(f"{ORDER} {stage(order)}.").add(money_back(order, "it"))
        is_covered = order.paid and (order.total("refund") or 0) >= order.paid - 0.005
        if is_covered or "refunded" in order.statuses.values():
            return Verdict("No").add(repaid.replace(" was ", " was already ", 1), customer=repaid)
        return None

    def without_a_rule(self, subject: str) -> Verdict:
        verdict = Verdict().note(f"I found no rule on {subject} that fits {ORDER}, so I can't say yes or no.")
        return verdict.add(self.progress(), customer=self.progress(ORDER))
