"""Whether a rule is about an item of an order: surely, surely not, or the data cannot tell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

from data.names import Vocabulary, stem, words
from data.schema import Column
from data.shop import Shop
from tools.evidence import Cell
from tools.formats import listed
from tools.orders.record import Item, Order
from tools.rules.quantities import meets_cutoff
from tools.rules.recorded import remarks, roots
from tools.rules.rule import HOLIDAY, Rule
from tools.rules.scopes import key_words, subject_of
from tools.rules.wording import pattern, says

MOST_NAMES = 30_000
_KINDS = Vocabulary("category type tag collection department group brand")
_TIERS = Vocabulary("tier level membership member loyalty segment group tag plan type vip")
_ALWAYS_NAMED = ({"gift", "card"}, {"gift", "voucher"}, {"voucher"})  # never sold under another name
_CODE = re.compile(r"\b[A-Z][A-Z\d_-]{2,}[A-Z\d]\b")
Words = frozenset[str]


class Fit(IntEnum):
    NO, MAYBE, YES = range(3)


@lru_cache(maxsize=100_000)
def nouns_of(name: str) -> tuple[str, ...]:
    """The nouns that say what a product is: "stud" and "earring" in "Moon Studs, Tiny Earrings"."""
    title = re.split(r"\(| [-–] | (?:with|for|set|pack)\b", name, flags=re.IGNORECASE)[0]
    nouns = ([word for word in words(part) if word.isalpha() and len(word) > 2] for part in title.split(","))
    return tuple(found[-1] for found in nouns if found)


def noun_of(name: str) -> str:
    return "".join(nouns_of(name)[:1])


@lru_cache(maxsize=100_000)
def _words(text: str) -> Words:
    return frozenset(words(text))


def alternatives(scope: str) -> list[Words]:
    """The key words of each entry in a list."""
    parts = re.split(r"[,/()&]|\b(?:and|or|such as|including|like)\b", scope)
    return [frozenset(found) for part in parts if (found := key_words(part))]


def _among(wanted: Words, texts: Iterable[object]) -> bool:
    return any(wanted <= _words(str(text)) for text in texts if text is not None)


@dataclass(frozen=True)
class Matcher:
    shop: Shop
    order: Order
    message_words: Words

    def is_said(self, scope: str) -> bool:
        """Whether the message names the scope. It may have "zip" for "zipper"."""
        said = {*self.message_words, *(f"{word}{word[-1]}er" for word in self.message_words)}
        return any(found <= said for found in alternatives(scope))

    def possible_parts(self, scope: str, items: Iterable[Item]) -> str:
        """Shortens a list such as "earrings and engraved pieces" to the entries that the items may be."""
        parts = re.split(r",? (?:and|or) |, ", scope) if "(" not in scope else [scope]
        kept = [part for part in parts if any(self._fit(part, item) for item in items)]
        return listed(kept) if kept and kept != parts and all(map(key_words, parts)) else scope

    def fit(self, rule: Rule, item: Item) -> Fit:
        if any(map(self._is_for_others, rule.scopes or [subject_of(rule.clause)] * (not rule.corrected))):
            return Fit.NO
        fits = []
        for scope in self.scopes(rule):
            fit = self._fit(scope, item) or self._by_trade(scope, rule)
            # No data lists a product's parts, so the message decides which part a warranty is for.
            is_named = fit and (rule.topic, rule.kind) == ("warranty", "window") and self.is_said(scope)
            fits.append(Fit.YES if is_named else fit)
        if rule.manual:
            title, name = frozenset(key_words(rule.manual)), _words(item.name)
            is_its_own = title and item.name and (title <= name or name <= _words(rule.manual))
            fits.append(Fit.YES if is_its_own else Fit.MAYBE if noun_of(item.name) in title else Fit.NO)
        if rule.season:
            fits.append(self._in_season(rule))
        # A clause that names only other products may have a scope that was missed.
        is_unscoped = not fits and rule.kind in ("window", "exclusion", "fee")
        names_others = is_unscoped and not self.mentions(rule, item)
        if names_others and rule.is_conditional and rule.kind == "window":
            return Fit.NO
        fits += [Fit.MAYBE] * ((rule.is_conditional or names_others) and not rule.corrected)
        return min(fits, default=Fit.YES)

    def names(self, rule: Rule, item: Item) -> Fit:
        """As `mentions`, but a list of other products gives MAYBE, since it may hold this one too."""
        fit = self.mentions(rule, item)
        return Fit.MAYBE if fit == Fit.NO and re.search(r",| (?:and|or) ", rule.clause) else fit

    def mentions(self, rule: Rule, item: Item) -> Fit:
        """YES if the clause names the item, or its buyer's tier or country. NO if it names other products."""
        clause = pattern("except").sub(" ", rule.clause) if rule.kind == "window" else rule.clause
        said = frozenset(key_words(clause))
        buyer = (value for value in self._buyer_values if len(str(value)) > 2)
        own = filter(None, [*nouns_of(item.name), *self._kinds_of(item), *buyer])
        if any(found <= said for value in own for found in alternatives(str(value))):
            return Fit.YES
        trade = map(stem, words(self._shop_name(rule)))  # at "Ash Lighting", a light is anything it sells
        others = set(map(stem, said & self._nouns)).difference(trade)
        return Fit.NO if item.name and others else Fit.MAYBE

    def _by_trade(self, scope: str, rule: Rule) -> Fit:
        """At "Ash Luggage", any item may be "luggage", though only a luggage tag has the word in its name."""
        trade = _words(self._shop_name(rule))
        is_trade = any(found <= trade and not self._is_known(found) for found in alternatives(scope))
        return Fit.MAYBE if is_trade else Fit.NO

    def _shop_name(self, rule: Rule) -> str:
        """The shop's name in a title such as "Ash Hats & Scarves: returns", or else nothing."""
        found = re.match(r"([A-Z][\w'’]+) [A-Z&].*?(?=:| [-–—|] )", "".join(rule.headings[:1]))
        if not (found and (first := frozenset(key_words(found[1])))) or says("not a product", found[0]):
            return ""
        makers = self.shop.values(vendor, 2) if (vendor := self.order.roles.get("vendor")) else []
        is_own_brand = len(makers) == 1 and _among(first, makers)
        return found[0] if is_own_brand or not self._is_sold(first) else ""

    @cached_property
    def _nouns(self) -> Words:
        return frozenset(map(noun_of, self._products))

    @cached_property
    def _products(self) -> list[str]:
        return self.shop.values(product, MOST_NAMES) if (product := self.order.roles.get("product")) else []

    def scopes(self, rule: Rule) -> list[str]:
        """The rule's own scopes, and those of its headings that name the shop's products or customers."""
        headings = rule.headings[bool(self._shop_name(rule)) :]
        known = (h for h in headings if (found := alternatives(h)) and any(map(self._is_known, found)))
        if any(self._is_sold(found) for scope in rule.scopes for found in alternatives(scope)):
            known = (h for h in known if self._is_about_people(h))  # it names its own goods
        said = _words(" ".join([*rule.scopes, rule.manual]))
        return [*rule.scopes, *(heading for heading in known if not said.issuperset(key_words(heading)))]

    def tier(self, rule: Rule) -> str:
        """The customer's tier, where that is what the rule goes by."""
        wanted = [a for s in self.scopes(rule) if self._is_about_people(s) for a in alternatives(s)]
        held = (str(v) for c in self._customer_columns if _TIERS.within(c.name) for v in self.order.values(c))
        return next((value for value in held if any(_among(each, [value]) for each in wanted)), "")

    def _in_season(self, rule: Rule) -> Fit:
        if not (rule.season and (placed := self.order.day("order_date"))):
            return Fit.MAYBE
        (from_year, *first), (to_year, *last) = rule.season
        day, wraps = [placed.month, placed.day], last < first
        is_inside = (day >= first or day <= last) if wraps else first <= day <= last
        began = placed.year - (day < first)
        stated = from_year or (to_year and to_year - wraps)
        if not stated and rule.until and rule.until[0]:
            stated = rule.until[0] - (list(rule.until[1:]) < first)
        return Fit.YES if is_inside and (stated or began) == began else Fit.NO

    def _is_for_others(self, phrase: str) -> bool:
        """Whether the phrase is about a customer group, such as trade, and the buyer is in another."""
        groups = re.findall(rf"(\w+) {pattern('of a group').pattern}\b", " ".join(words(phrase)))
        if not (wanted := frozenset(key_words(" ".join(groups)))) or says("wider than a group", phrase):
            return False
        own = {c: self.order.values(c) for c in self._customer_columns if _TIERS.within(c.name)}
        return not any(_among(wanted, values) for values in own.values()) and any(
            values and wanted in map(_words, self.shop.values(column, 300)) for column, values in own.items()
        )

    def _is_about_people(self, scope: str) -> bool:
        found = alternatives(scope)
        if says("people", scope):
            return True
        return not any(map(self._is_sold, found)) and any(map(self._is_held, found))

    def _fit(self, scope: str, item: Item) -> Fit:
        placed = self.order.day("order_date")
        if scope == HOLIDAY:
            return Fit.NO if placed and placed.month < 10 else Fit.MAYBE
        if scope.startswith("orders placed") and (is_met := meets_cutoff(scope, placed)) is not None:
            return Fit.YES if is_met else Fit.NO
        if says("abroad", scope) and (country := self.order.roles.get("country")):
            return Fit.NO if self.order.values(country) == self.shop.values(country, 300)[:1] else Fit.MAYBE
        if (by_code := self._by_code(scope, item)) is not None:
            return by_code
        found = alternatives(scope)
        if self._is_about_people(scope):
            if any(_among(each, self._buyer_values) for each in found):
                return Fit.YES
            return Fit.NO if found and all(self._is_held(each, filled=True) for each in found) else Fit.MAYBE
        fits = [self._of_item(each, item) for each in found]
        if re.search(r"\(|such as|\blike\b", scope) and fits[1:] and fits[0] == Fit.MAYBE:
            fits = fits[1:]  # the examples say what is meant
        return max(fits, default=Fit.MAYBE)

    def _by_code(self, scope: str, item: Item) -> Fit | None:
        """None, unless the scope names a discount code and the data holds the orders' codes."""
        if not (column := self.order.roles.get("discount_code")) or says("not", scope):
            return None
        known = {str(code).upper() for code in self.shop.values(column, MOST_NAMES)}
        codes = {c for c in _CODE.findall(scope) if c in known or re.search(rf"(?i)code \W?{c}", scope)}
        if not codes:
            return None
        rest = pattern("a code").sub("", _CODE.sub(lambda found: found[0] * (found[0] not in codes), scope))
        goods = max((self._of_item(each, item) for each in alternatives(rest)), default=None)
        is_used = codes & {c for text in self.order.values(column) for c in _CODE.findall(str(text).upper())}
        if goods is not None and re.search(r",| (?:and|or) ", rest):  # a list, of which the code is one entry
            return Fit.MAYBE if is_used else goods
        return Fit.NO if not is_used else Fit.YES if goods is None else goods

    def _of_item(self, wanted: Words, item: Item) -> Fit:
        """Goes by the item's name and category, or else by what the order's rows say was done to it."""
        fit, asked = self._by_name(wanted, item), " ".join(wanted - self._nouns)
        if fit == Fit.YES or not asked or says("state", asked) or wanted in _ALWAYS_NAMED:
            return fit
        if (goods := wanted & self._nouns) and self._by_name(goods, item) != Fit.YES:
            return fit
        is_special = says("often excluded goods", asked) or says("made for the buyer", asked)
        for text, is_its_own in remarks(self.order, item):
            if roots(asked) <= roots(text) and (is_special or fit):
                fit = max(fit, Fit.YES if is_its_own else Fit.MAYBE)
            elif says("made for the buyer", asked) and says("made for the buyer", text):
                fit = max(fit, Fit.MAYBE)
        return fit

    def _by_name(self, wanted: Words, item: Item) -> Fit:
        if (goods := frozenset(word for word in wanted if not says("state", word))) and goods != wanted:
            return min(self._of_item(goods, item), Fit.MAYBE)  # no data says what was opened
        name, head = _words(item.name), noun_of(item.name)
        if _among(wanted, self._kinds_of(item)):
            return Fit.YES
        if wanted <= name:  # "Candle holder" is no candle
            return Fit.YES if len(wanted) > 1 or wanted & set(nouns_of(item.name)) else Fit.MAYBE
        own = _words(" ".join([item.name, *map(str, self._kinds_of(item))]))
        if wanted <= own and head in wanted:
            return Fit.YES
        is_near = head in wanted or any(len(word) > 3 and head.endswith(word) for word in wanted)
        if not item.name or (is_near and not (len(wanted) > 1 and self._is_sold(wanted))):
            return Fit.MAYBE
        is_another = wanted & self._nouns and not wanted & own  # it names a product that this is not
        return Fit.NO if is_another or wanted in _ALWAYS_NAMED or self._is_sold(wanted) else Fit.MAYBE

    def _is_known(self, wanted: Words) -> bool:
        return self._is_sold(wanted, whole=True) or self._is_held(wanted)

    def _is_sold(self, wanted: Words, whole: bool = False) -> bool:
        """Whether a category or a product has the words. With `whole`, one word must be its noun."""
        if any(_among(wanted, self.shop.values(column, MOST_NAMES)) for column in self._product_columns):
            return True
        names = (name for name in self._products if wanted <= _words(name))
        return any(not whole or len(wanted) > 1 or noun_of(name) in wanted for name in names)

    def _is_held(self, wanted: Words, filled: bool = False) -> bool:
        """Whether any customer has this value. With `filled`, the column must be known for the buyer too."""
        columns = (c for c in self._customer_columns if not filled or self._is_filled(c))
        return any(_among(wanted, self.shop.values(column, 300)) for column in columns)

    def _is_filled(self, column: Column) -> bool:
        """An empty cell counts as known if the buyer has a row in that table."""
        table = self.order.layout.schema.tables[column.table]
        return bool(self.order.values(column) or (table.key and self.order.values(table.column(table.key))))

    def _kinds_of(self, item: Item) -> list[Cell]:
        return [item.row.get(column) for column in self._product_columns]

    @cached_property
    def _buyer_values(self) -> list[Cell]:
        return [value for column in self._customer_columns for value in self.order.values(column)]

    @cached_property
    def _product_columns(self) -> list[Column]:
        order, head, lines = self.order, self.order.layout.head, self.order.layout.lines
        above = [c for c in lines.columns if lines is head or c.table not in head.paths] if lines else []
        own = (c for c in above if c.kind == "text" and not (c.once_per or c.sql) and _KINDS.ends(c.name))
        return [*own, *(order.roles[role] for role in ("category", "vendor") if role in order.roles)]

    @cached_property
    def _customer_columns(self) -> list[Column]:
        order, buyers = self.order, self.order.roles.get("customer_id")
        tiers = (c for c in order.layout.head.columns if c.kind == "text" and _TIERS.within(c.name))
        own = (c for c in tiers if (buyers and c.table == buyers.table) or says("people", *words(c.name)))
        return [*own, *([order.roles["country"]] if "country" in order.roles else [])]
