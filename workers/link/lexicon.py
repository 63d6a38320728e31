"""What one shop calls things: its tables, columns, values and dates, indexed for linking."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property, lru_cache
from itertools import chain, islice, product
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from data.catalogue.measures import measures
from data.errors import ShopError
from data.names import TRADE, literal, quote, singular, with_terms
from data.schema import Column, Table
from data.shop import Shop
from tools.analysis.builder import Test, select
from tools.analysis.period import Period
from tools.analysis.query import Query, reference
from tools.sql.run import run_query
from workers.link.errors import Unlinked
from workers.link.words import (
    BUILT_IN,
    OPTIONAL,
    SYNONYMS,
    Stems,
    fold,
    holds,
    is_typo,
    name_stems,
    other_forms,
    other_names,
    spoken,
    stems,
    synonyms,
)
from workers.requests.names import FIELDS

MOST_VALUES = 30_000  # of a column, commonest first; a rarer one is found only when it is typed whole
MOST_FORMS = 50  # of some words, tried in turn
MOST_WORDS = 40  # in a value
GOOD_FIT, WEAK_FIT = 0.8, 0.35  # of words to a name, where 1 is the very name
SYNONYM, TYPO = 0.15, 0.1  # what each costs a fit
LEFT_OUT, OPTIONAL_LEFT_OUT, OPTIONAL_ADDED = 0.3, 0.05, 0.1
IN_A_LONG_NAME = 0.36  # the least that words fit a name that holds them all
NUMBERS, DATES = ("integer", "number"), ("date", "timestamp")
GOODS, PLACES = ("product", "variant", "sku", "category", "vendor"), ("country", "region", "city")
_OF_ANY_TABLE = stems("record table data member")


class Match(NamedTuple):
    """Values of one column that some words name, wholly or in part."""

    column: Column
    values: tuple[str, ...]
    whole: bool
    role: str  # the column's, in the catalogue


class Lexicon:
    def __init__(self, shop: Shop) -> None:
        self.shop, self.schema = shop, shop.schema
        self.roles = self.schema.catalogue.roles
        self.measures = measures(self.schema)
        self.tables = list(self.schema.own_tables.values())
        self.linked: dict[object, Query | Unlinked] = {}  # the latest requests, and what each was linked to
        self._spans: dict[Column, Period | None] = {}
        # A column with two roles, such as a customer's name that is also the key, goes by the built-in one.
        roles = sorted(self.roles.items(), key=lambda pair: pair[0] not in FIELDS)
        self._role_names = {(column.table, column.name): role for role, column in reversed(roles)}

    def has(self, measure: str) -> bool:
        return measure in self.measures and self.measures[measure].available

    def columns_for(self, *roles: str) -> list[Column]:
        return [self.roles[role] for role in roles if role in self.roles]

    def first_role(self, *roles: str) -> Column | None:
        return next(iter(self.columns_for(*roles)), None)

    def role_of(self, column: Column) -> str:
        return self._role_names.get((column.table, column.name), "")

    def exactly(self, words: str) -> Column | None:
        """The column that `table.column` names, as the options of a question back do."""
        columns = (c for table in self.schema.tables.values() for c in (*table.columns, *table.derived))
        return next((c for c in columns if words == f"{c.table}.{c.name}"), None) if "." in words else None

    def columns_named(self, words: str, kinds: Collection[str] = ()) -> list[tuple[float, Column]]:
        """Each column that the words could name, with its fit."""
        said, found = name_stems(words), []
        for column in (c for c in self.schema.columns if not kinds or c.kind in kinds):
            title, role = name_stems(self.schema.tables[column.table].title), self.role_of(column)
            fit = max(_fit(said, name_stems(name), title) for name in (column.name, *column.synonyms))
            if fit := max(fit, _fit(said, name_stems(role), ()) - SYNONYM if role else 0):
                found.append((fit, column))
        return found

    def table_named(self, words: str) -> tuple[float, Table | None]:
        """Every word must be of the table's name: "product type" is not the products."""
        fits = []
        for table in self.tables:
            title = name_stems(title_of(table))
            said = tuple(word for word in name_stems(words) if word in title or word not in _OF_ANY_TABLE)
            are_known = all(any(t in synonyms(word) or _is_near(word, t) for t in title) for word in said)
            if "".join(said) == "".join(title) or (said and are_known):
                is_its_noun = said[-1:] == title[-1:]  # "transactions", of the financial transactions
                fits.append((max(_fit(said, title, ()), 0.85 * is_its_noun), table.rows, table.name))
        fit, _, name = max(fits, default=(0.0, 0, ""))
        return fit, self.schema.tables[name] if fit else None

    def measure_named(self, words: str) -> str:
        for name, measure in self.measures.items():
            others = [*TRADE["measure_names"].get(name, ()), *with_terms(f"@{singular(name)}")]
            if name_stems(words) in map(name_stems, (name, measure.label, *measure.synonyms, *others)):
                return name
        return ""

    def matches(self, words: str) -> list[Match]:
        """The best kind of match that any column has: whole, then by place name, in part, and mistyped."""
        said = stems(words)
        found = self._holding(said)
        whole = [match for match in found if match.whole] or self._places(words) or self._unindexed(words)
        found = whole + [match for match in found if not match.whole] or self._in_another_form(said)
        return found or self._holding(self._mended(said)) or self._inside(words)

    def is_value(self, words: str) -> bool:
        return any(match.whole for match in self.matches(words))

    def _matches(self, found: Iterable[tuple[Column, Iterable[str]]], whole: bool = True) -> list[Match]:
        matches = (Match(column, tuple(values), whole, self.role_of(column)) for column, values in found)
        return [match for match in matches if match.values]

    def _in_another_form(self, said: Stems) -> list[Match]:
        """Tries other forms of sizes and colours: "blk beanie". A lone letter needs two words beside it."""
        forms = [[word, *(f for f in other_forms(word) if len(f) > 1 or len(said) > 2)] for word in said]
        others = islice(product(*forms), 1, MOST_FORMS)
        return next(filter(None, (self._holding(stems(" ".join(words))) for words in others)), [])

    def own_amount(self, words: str) -> Column | None:
        """A column of figures by this very name, which is behind no measure."""
        named = (column for fit, column in self.columns_named(words) if fit == 1)
        return next((c for c in named if c.role == "measure" and not self.role_of(c)), None)

    def kind_of_stock(self, words: str) -> list[Column]:
        """The columns that add up to "inbound" or "FBA" stock: those that can be sold, if any can."""
        stock = self.roles.get("stock")
        said = set(stems(words)) - synonyms("stock") - synonyms("unit")
        named = [
            column
            for column in (self.schema.tables[stock.table].columns if stock and said else ())
            if column.kind == "integer" and column.role == "measure"
            if all(synonyms(word) & set(name_stems(column.name)) for word in said)
        ]
        sellable = [column for column in named if stock and (column == stock or column.name in stock.about)]
        return sellable or (named if len(named) <= 3 else [])

    def values_in(self, said: Stems) -> Iterator[tuple[Column, str]]:
        """The names and categories that stand whole among these words."""
        entries, by_word = self._index
        for number in {number for word in said for number in by_word.get(word, ())}:
            column, value, parts = entries[number]
            if column.role in ("label", "category") and holds(said, parts):
                yield column, value

    def named_with(self, word: str) -> Column | None:
        """A column of names or categories that has this stem in one of them."""
        entries, by_word = self._index
        columns = (entries[number][0] for number in by_word.get(word, ()))
        return next((column for column in columns if column.role in ("label", "category")), None)

    @cached_property
    def name_words(self) -> frozenset[str]:
        """The stems in the names of tables and columns."""
        return frozenset(word for c in self.schema.columns for word in name_stems(f"{c.table} {c.name}"))

    @cached_property
    def figure_words(self) -> frozenset[str]:
        """The stems in the names of the columns that hold figures."""
        return frozenset(w for c in self.schema.columns if c.role == "measure" for w in name_stems(c.name))

    def stored_as(self, column: Column, words: str) -> Match | None:
        """The column's values that are these words but for case, leading zeros or a "#"."""
        text = f"CAST({reference(column)} AS VARCHAR)"
        same = f"ltrim(lower({text}), '#0') = {literal(words.lower().lstrip('#0'))}"
        values = tuple(value for (value,) in self.rows(f"DISTINCT {text}", same, limit=5))
        return Match(column, values, True, self.role_of(column)) if values else None

    def rows(self, items: str, *tests: Test, order: str = "", limit: int | None = 1) -> list[list]:
        """A look at the data. A column that cannot be used holds nothing to find."""
        with suppress(ShopError):
            return run_query(self.shop, select(items, *tests, order=order, limit=limit)).rows
        return []

    def span(self, column: Column | None) -> Period | None:
        """From a date column's first day to its last."""
        if column and column not in self._spans:
            [ends] = self.rows(f"min({reference(column)}), max({reference(column)})", limit=None) or [[None]]
            self._spans[column] = ends[0] and Period(*(date.fromisoformat(end[:10]) for end in ends))
        return self._spans[column] if column else None

    @cached_property
    def _searched(self) -> list[Column]:
        derived = [column for column in self.roles.values() if column.derived]
        columns = dict.fromkeys([*derived, *self.schema.columns])
        return [c for c in columns if c.kind == "text" and c.role != "prose" and not c.problem]

    @cached_property
    def _index(self) -> tuple[list[tuple[Column, str, Stems]], dict[str, list[int]]]:
        entries: list[tuple[Column, str, Stems]] = []
        by_word: dict[str, list[int]] = defaultdict(list)
        for column in filter(self._is_indexed, self._searched):
            for value in self.shop.values(column, MOST_VALUES):
                if 0 < len(parts := stems(value)) <= MOST_WORDS:
                    for word in set(parts):
                        by_word[word].append(len(entries))
                    entries.append((column, value, parts))
        return entries, by_word

    def _is_indexed(self, column: Column) -> bool:
        """Ids and contact details are left out, as they are many and are typed whole."""
        is_a_name = self.role_of(column) in ("product", "variant", "customer", "city", "discount_code")
        is_open = column.role in ("label", "category") or (column.role == "other" and not column.personal)
        return is_a_name or is_open or column.distinct <= 300

    def _holding(self, said: Stems) -> list[Match]:
        entries, by_word = self._index
        found: dict[tuple[Column, bool], list[str]] = defaultdict(list)
        numbers = [set(by_word.get(word, ())) for word in said]
        for number in sorted(set.intersection(*numbers)) if numbers else ():
            column, value, parts = entries[number]
            levels = map(stems, value.split(">")) if self.role_of(column) == "category" else ()
            is_whole = set(parts) == set(said) or said in levels  # "Rugs > Wool" is wholly within Rugs
            found[column, is_whole].append(value)
        return [Match(c, tuple(values), whole, self.role_of(c)) for (c, whole), values in found.items()]

    def _mended(self, said: Stems) -> Stems:
        """Mends typos, words that were split or run together, and a last word cut short: "Mill St"."""
        known = self._index[1]
        if "".join(said) in known:
            return ("".join(said),)
        mended: list[str] = []
        for word in said:
            if word in known:
                mended.append(word)
                continue
            halves = ((word[:n], word[n:]) for n in range(1, len(word) - 2))
            near = process.extract(word, known.keys(), scorer=OSA.distance, score_cutoff=2)
            typo = next((other for other, _, _ in near if is_typo(word, other)), word)
            mended += next((parts for parts in halves if self._holding(parts)), [typo])
        *first, last = mended or [""]
        longer = (word for word in known if first and last not in known and word.startswith(last))
        return next((whole for word in longer if self._holding(whole := (*first, word))), tuple(mended))

    def _places(self, words: str) -> list[Match]:
        """Finds a country or a region that the shop's files call by another of its names."""
        return self._matches(
            (column, (value for value in self.shop.values(column, MOST_VALUES) if fold(value) in names))
            for kind in PLACES
            if (names := set(map(fold, other_names(kind, words.replace(".", "")))))
            for column in self._searched
            if self.role_of(column) == kind or set(BUILT_IN[kind]) & set(name_stems(column.name))
        )

    def _unindexed(self, words: str) -> list[Match]:
        """Finds an id or an email by reading each file's column itself, with no joins to work out."""
        if words.replace(" ", "").isalpha():
            return []
        columns = (c for c in self._searched if not self._is_indexed(c) or c.distinct > MOST_VALUES)
        sql = "SELECT DISTINCT {0} FROM {1} WHERE lower({0}) = ? LIMIT 5"
        queries = {c: sql.format(quote(c.name), quote(c.table)) for c in columns if not c.sql}
        with self.shop.cursor() as cursor:
            rows = {c: cursor.execute(query, [words.lower()]).fetchall() for c, query in queries.items()}
        return self._matches((column, chain(*found)) for column, found in rows.items())

    def _inside(self, words: str) -> list[Match]:
        """Finds the end of a word in a product's name, as in "Smartwatch", or part of text with no spaces."""
        column, part = self.roles.get("product"), "".join(stems(words))
        if not column or len(part) < (4 if part.isascii() else 2):
            return []
        ending = (lambda w: w.endswith(part)) if part.isascii() else (lambda w: part in w)
        values = (value for value in self.shop.values(column, MOST_VALUES) if any(map(ending, stems(value))))
        return self._matches([(column, values)], whole=False)


def title_of(table: Table) -> str:
    """A table's title as it would be said, without the numbers and the "export" of its file's name."""
    return " ".join(word for word in spoken(table.title).split() if not word.isdigit() and word != "export")


def _is_near(word: str, other: str) -> bool:
    """Whether a name's word is a typo, another form or a short form of one that was said."""
    short, long = sorted((word, other), key=len)
    is_mistyped = is_typo(word, other) and word not in SYNONYMS  # a county is no country
    if is_mistyped or (len(short) >= 5 and long.startswith(short) and short != "count"):
        return True
    has_no_vowel = len(other) >= 2 and other.isalpha() and not set(other) & set("aeiou")  # Pd Dt, Cr Lmt
    return has_no_vowel and len(word) > 3 and re.match(".*".join(other), word) is not None


def _fit(said: Stems, name: Stems, table: Sequence[str]) -> float:
    """Every telling word must be in the name or its table's. Those of the name that are left out cost."""
    if "".join(said) == "".join(name):
        return 1.0
    cost, unsaid = 0.02, set(name)
    for word in said:
        options = [(0.0, {word}), (0.02 if word in OPTIONAL else SYNONYM, synonyms(word))]
        options.append((TYPO, {other for other in (*name, *table) if _is_near(word, other)}))
        found = [(price, words & unsaid) for price, words in options if words & unsaid or words & set(table)]
        if found:
            cost, unsaid = cost + found[0][0], unsaid - set(sorted(found[0][1])[:1])
        elif word in OPTIONAL:
            cost += OPTIONAL_ADDED if len(word) > 3 else 0.01
        elif word not in name:
            return 0.0
    matched = set(name) - unsaid
    if not matched or (matched <= OPTIONAL and not set(said) <= OPTIONAL | set(table) | set(name)):
        return 0.0
    cost += sum(
        0.01 if word in table else OPTIONAL_LEFT_OUT if word in OPTIONAL else LEFT_OUT for word in unsaid
    )
    return max(1 - cost, IN_A_LONG_NAME if set(said) <= set(name) and not set(said) <= OPTIONAL else 0.0)


def lexicon_of(shop: Shop) -> Lexicon:
    """The same object for as long as the shop's files are the same."""
    return _lexicon(shop, id(shop.schema))  # a lexicon keeps its schema alive, so the id is not reused


@lru_cache(maxsize=2)
def _lexicon(shop: Shop, _version: int) -> Lexicon:
    return Lexicon(shop)
