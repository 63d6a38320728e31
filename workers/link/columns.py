"""Chooses the column or table that a term names."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

from data.catalogue.layouts import slots_named
from data.catalogue.measures import definitions
from data.joins import reached_from
from data.names import singular
from data.schema import Column, Table
from tools.analysis.query import reference
from tools.formats import plural
from tools.sql.totals import route
from workers.link.errors import Ambiguous, Unlinked
from workers.link.lexicon import DATES, GOOD_FIT, WEAK_FIT, Lexicon, title_of
from workers.link.words import BUILT_IN, OPTIONAL, Stems, holds, name_stems, spoken, stems, synonyms
from workers.requests.names import FIELDS, MEASURES
from workers.requests.request import Term

CLOSE, TIE = 0.06, 0.015  # differences between two fits

# The catalogue's roles behind the language's words, where their names differ.
ROLES = {"review": "review_text", "cohort": "order_date"}
ROLES |= {"units": "quantity", "discounts": "discount", "fees": "fee", "refunds": "refund"}
KEYS = {"customer": ("customer_id", "customer_key"), "product": ("product_key",)}
COUNTS = {"orders": "order", "customers": "customer", "reviews": "review"}
_MEASURE_NOUNS = {word for name in MEASURES for word in BUILT_IN.get(name, ())}


@dataclass
class Columns:
    """The first layer of the linker. It holds what one request says, which settles the column meant."""

    lexicon: Lexicon
    said: Stems  # the message
    quoted: Collection[Stems]  # the words that the request quotes
    knows_shop: bool  # the request's writer saw the columns, and so means each built-in word as it stands
    notes: list[str] = field(default_factory=list)
    home: str = ""  # the table of the things that are listed or counted
    by_measure: bool = False  # whether `home` is a measure's table
    date: Column | None = None  # set where periods do not go by each measure's own date

    def __post_init__(self) -> None:
        self.schema, self.roles = self.lexicon.schema, self.lexicon.roles

    @property
    def date_column(self) -> Column | None:
        return self.date or self.roles.get("order_date")

    @property
    def date_sql(self) -> str:
        return reference(self.date) if self.date else "by.date"

    def lacking(self, term: Term, wording: str = "nothing called") -> Unlinked:
        """The error for a term that the shop has no data for, with the file that would supply it."""
        what, hint = f"{wording} “{term.words or spoken(term.name)}”", ""
        if measure := self.lexicon.measures.get(term.name):
            what, hint = f"{'no' if term.name in COUNTS else 'nothing on'} {measure.label}", measure.missing
        elif term.name in FIELDS:
            what = f"no {plural(spoken(term.name))}"
            hint = self.schema.catalogue.missing(ROLES.get(term.name, term.name))
        return Unlinked(f"The shop's data has {what}. {hint}".strip(), term.words)

    def column(self, term: Term, kinds: Collection[str] = ()) -> Column:
        if column := self.find_column(term, kinds):
            return column
        raise self.lacking(term)

    def find_column(self, term: Term, kinds: Collection[str] = (), least: float = WEAK_FIT) -> Column | None:
        if term.name:
            return self._built_in_column(term.name, kinds)
        if column := self.lexicon.exactly(term.words):
            return column
        found = self.lexicon.columns_named(term.words, kinds)
        if len(name_stems(term.words)) > 1:  # several words say which column they mean, wherever it is
            least = max([least, *(fit - CLOSE for fit, _ in found)])
        weight = least < CLOSE + GOOD_FIT  # the rest of the message cannot make up for an exact name
        return self._best(term, [(fit, c) for fit, c in found if fit + weight * self._also_said(c) >= least])

    def year_column(self, term: Term) -> Column | None:
        """A column of years that stands in for a date, as Year Opened does for "opened"."""
        column = self.find_column(term, ("integer",))
        return column if column and "year" in name_stems(column.name) else None

    def clear_column(self, term: Term | None) -> Column | None:
        """The column that a term names beyond doubt, if there is one."""
        with suppress(Ambiguous):
            return self.find_column(term, least=GOOD_FIT) if term and not term.of else None
        return None

    def _best(self, term: Term, found: Iterable[tuple[float, Column]]) -> Column | None:
        scored = [(fit + self.nearness(c) + self._also_said(c), c) for fit, c in found]
        scored.sort(key=lambda pair: -pair[0])
        tied = self.distinct([column for score, column in scored if score > scored[0][0] - TIE])
        if len(tied) > 1:
            choices = [(self.full_label(c), term_for(c)) for c in tied[:3]]
            raise Ambiguous(f"Which {term.words or spoken(term.name)} do you mean?", term, choices)
        return tied[0] if tied else None

    def _also_said(self, column: Column) -> float:
        """A bonus for words of the column's name that stand elsewhere in the message: "price (in euros)"."""
        quoted = {word for words in self.quoted for word in words}
        rest = set(name_stems(column.name)) - quoted - OPTIONAL - set(name_stems(column.table))
        return 0.2 * sum(bool(synonyms(word) & (set(self.said) - quoted)) for word in rest)

    def nearness(self, column: Column) -> float:
        """How much the request's subject, the message and the catalogue favour a column."""
        table = self.schema.tables[column.table]
        chain = self.reached_from(self.home) if self.home else []
        near = 0.1 - 0.02 * chain.index(table.name) if table.name in chain else 0
        favours = [
            (0.2, column.table == self.home),
            (0.12, holds(self.said, name_stems(table.title))),
            (0.05, bool(self.lexicon.role_of(column))),
            (0.05, table.key == column.name),
            (0.03, column.distinct != 1),
            (0.03, column.kind == "text" and "ship" in name_stems(column.name)),  # rather than billing
            (-1, not column.sql and column.nulls >= table.rows > 0),
        ]
        return near + sum(weight for weight, applies in favours if applies)

    def reached_from(self, table: str) -> list[str]:
        return reached_from(self.schema.joins, table)

    def reaches(self, column: Column) -> bool:
        """Whether the request's measure can be split by a column. Stock cannot be, by an order's."""
        shop = definitions(self.schema)
        return not (self.by_measure and self.home) or route(shop, self.home, column.table) is not None

    def distinct(self, columns: list[Column]) -> list[Column]:
        """The columns, less any that only repeats another's values across a join."""
        sides = {(c.table, c.name) for c in columns}
        same = {(j.many, j.many_column) for j in self.schema.joins if (j.one, j.one_column) in sides}
        return [column for column in dict.fromkeys(columns) if (column.table, column.name) not in same]

    def role(self, name: str) -> Column | None:
        """The catalogue's column for a built-in word."""
        return self.roles.get(ROLES.get(name, name))

    def _built_in_column(self, name: str, kinds: Collection[str]) -> Column | None:
        """The catalogue's column, unless the message or the request's subject has one of its own."""
        role, called = self.role(name), BUILT_IN.get(name, ())
        if role and role.role == "prose":
            return role
        if own := self._named_in_message(name, kinds):
            return own
        if role and (name in (*KEYS, "order") or self.by_measure):
            return role
        found = [
            (fit - 0.1 * (word not in self.said), column)
            for word in called
            for fit, column in self.lexicon.columns_named(word, kinds)
            if word in name_stems(column.name) and _may_hold(column, name)
            if name != "region" or column != self.roles.get("status")
            if name in FIELDS or word in (called[0], *self.said, *stems("income freight"))
        ]
        if role:
            found = [(fit, c) for fit, c in found if c.table == self.home != role.table and fit > 0.6]
        return self._best(Term(name=name), [pair for pair in found if pair[0] >= WEAK_FIT]) or role

    def _named_in_message(self, name: str, kinds: Collection[str]) -> Column | None:
        """A column that the reader took for a built-in word, not knowing the shop: its "product line"."""
        role, called = self.role(name), set(BUILT_IN.get(name, ()))
        known = {*(name_stems(role.name) if role else ()), *stems("name total in on of")}
        known |= called if role and name in (*KEYS, "order", *MEASURES) else set()
        found = []
        for column in () if self.knows_shop else self.schema.columns:
            own = name_stems(column.name)
            fits = column.kind in kinds if kinds else column.role not in ("measure", "date", "prose")
            is_named = called & set(own) and set(own) - known and holds(self.said, own)
            if not (fits and is_named) or column.role == "flag":
                continue
            is_quoted = any(holds(words, own) or holds(own, words) for words in self.quoted)
            if not is_quoted and (name not in MEASURES or self._stands_for(column, name)):
                found.append((len(own), column))
        return self._best(Term(name=name), found)

    def _stands_for(self, column: Column, measure: str) -> bool:
        """Whether a column is a kind of the measure, and the message's only mention of it.

        A name's noun gives its kind: Units on Order is a kind of units, and Unit Cost is a kind of cost.
        """
        own, called = name_stems(column.name), set(BUILT_IN[measure])
        phrase = takewhile(lambda word: word not in ("in", "on", "of", "per"), own)
        noun = {*[word for word in phrase if word not in OPTIONAL][-1:]}
        is_alike = not noun & (_MEASURE_NOUNS - called) or slots_named(column.name) & slots_named(measure)
        rest = f" {' '.join(self.said)} ".replace(f" {' '.join(own)} ", " ").split()
        return bool(is_alike) and (called - OPTIONAL).isdisjoint(rest)

    def table(self, term: Term) -> Table | None:
        """The table of the kind of thing that a term names, unless a column has a better claim."""
        if term.words:
            return self._quoted_table(term.words)
        name = COUNTS.get(term.name, term.name)
        if name == "order" and (other := self.other_ledger()):
            return other
        key = self.lexicon.first_role(*KEYS.get(name, ())) or self.role(name)
        if key and name in (*KEYS, "order", "review"):
            return self.schema.tables[key.table]
        fits = map(self.lexicon.table_named, BUILT_IN.get(name, ()) if name in FIELDS else ())
        fit, table = max(fits, key=lambda pair: pair[0], default=(0, None))
        return table if fit >= GOOD_FIT else None

    def _quoted_table(self, words: str) -> Table | None:
        fit, table = self.lexicon.table_named(words)
        if not table:
            return None
        if sum((word,) == name_stems(words) for word in self.said) == 1:  # it may be part of a longer title
            titles = ((name_stems(other.title), other) for other in self.lexicon.tables)
            longer = (t for title, t in titles if holds(title, name_stems(words)) and holds(self.said, title))
            table = max(longer, key=lambda each: len(each.title), default=table)
        rivals = (f for f, c in self.lexicon.columns_named(words) if c.role != "id" and c.table != table.name)
        return table if fit >= max([0.6, *rivals]) - (0.1 if fit >= GOOD_FIT else 0) else None

    def other_ledger(self) -> Table | None:
        """The reader takes transactions and invoices for orders, but this shop may keep them apart."""
        orders = self.schema.orders
        if self.knows_shop or not orders or "order" not in name_stems(orders.table) or "order" in self.said:
            return None
        tables = (self.lexicon.table_named(word)[1] for word in BUILT_IN["order"] if word in self.said)
        return next((table for table in tables if table and "order" not in name_stems(table.name)), None)

    def date_of(self, table: str) -> Column | None:
        """The date of a table's rows: its own, best named by the message, or that of a table it points at."""
        usual = self.roles.get("order_date")
        for name in takewhile(lambda name: not usual or name != usual.table, self.reached_from(table)):
            if dates := [c for c in self.schema.tables[name].columns if c.kind in DATES and not c.sql]:
                return max(dates, key=lambda column: (self._also_said(column), -column.nulls))
        return usual

    def date_named(self) -> Column | None:
        """The date column whose telling words are all in the message: "the latest shipment"."""
        said = set(self.said).difference(*(words for words in self.quoted if len(words) > 1))
        heard = {other for word in said for other in synonyms(word)}
        heard -= synonyms("order") - said  # an order's date is not its invoice's
        dates = (column for column in self.schema.columns if column.kind in DATES and not column.sql)
        telling = {c: set(name_stems(c.name)) - OPTIONAL - {"order", "latest"} for c in dates}
        named = (column for column, words in telling.items() if words and words <= heard)
        return max(named, key=lambda column: len(telling[column]) + self.nearness(column), default=None)

    def label(self, column: Column) -> str:
        table = self.schema.tables[column.table]
        if column.name.lower() in ("name", "title") and table.label == (column.name,) and not column.derived:
            return singular(spoken(table.title))
        return spoken(self.lexicon.role_of(column) or column.name if column.derived else column.name)

    def full_label(self, column: Column) -> str:
        title = title_of(self.schema.tables[column.table])
        return f"{self.label(column)} in {title}" if title and self.lexicon.tables[1:] else self.label(column)


def term_for(column: Column) -> Term:
    """A term that names just this column."""
    return Term(words=f"{column.table}.{column.name}")


def _may_hold(column: Column, field: str) -> bool:
    """Rules out a name that only shares a word: Customer Comments holds no customers."""
    *first, last = name_stems(column.name)
    if field == "customer":
        return column.role != "prose" and last not in synonyms("type") | synonyms("comment")
    if field == "category":
        return not set(first) & {"order", "payment", "event", "list"}
    return not field.endswith("_method") or column.role != "id"
