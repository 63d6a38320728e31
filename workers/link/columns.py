"""Chooses the column or table that a term names."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from data.catalogue.measures import definitions
from data.joins import reached_from
from data.names import singular
from data.schema import Column, Table
from data.vocabulary import PRICE
from tools.analysis.query import reference
from tools.sql.totals import route
from workers.link.errors import Ambiguous, Unlinked
from workers.link.lexicon import Lexicon
from workers.link.words import (
    FIELD_WORDS,
    MEASURE_WORDS,
    OPTIONAL,
    Stems,
    holds,
    name_stems,
    spoken,
    stems,
    synonyms,
)
from workers.requests.names import FIELDS, MEASURES
from workers.requests.request import Term

GOOD_FIT, WEAKEST_FIT, CLOSE, TIE = 0.8, 0.35, 0.06, 0.015
NUMBERS, DATES = ("integer", "number"), ("date", "timestamp")

# The catalogue's roles behind the language's words, where their names differ.
ROLES = {"review": "review_text", "cohort": "order_date"}
ROW_ROLES = {"units": "quantity", "discounts": "discount", "fees": "fee", "refunds": "refund"}
KEYS = {"customer": ("customer_id", "customer_key"), "product": ("product_key",)}
COUNTS = {"orders": "order", "customers": "customer", "reviews": "review"}


def _may_hold(column: Column, field: str) -> bool:
    """A name that only shares a word: "customer comments" and "payment id" are no customer or method."""
    *first, last = name_stems(column.name)
    if field == "customer":
        return column.role != "prose" and last not in synonyms("type") | synonyms("comment")
    if field == "category":
        return not set(first) & {"order", "payment", "event", "list"}
    return not field.endswith("_method") or column.role != "id"


@dataclass
class Columns:
    """For one request, whose message and other terms settle which column is meant."""

    lexicon: Lexicon
    said: Stems  # the message
    quoted: Collection[Stems]  # the words that the request quotes
    home: str = ""  # the table of the things that are listed or counted
    by_measure: bool = False  # that is a measure's table
    date: Column | None = None  # where periods do not go by each measure's own date
    notes: list[str] = field(default_factory=list)

    @property
    def date_sql(self) -> str:
        return reference(self.date) if self.date else "by.date"

    def column(self, term: Term, kinds: Collection[str] = ()) -> Column:
        if column := self.find_column(term, kinds):
            return column
        if known := self.lexicon.measures.get(term.name):
            raise Unlinked(f"The shop's data has nothing on {known.label}. {known.missing}".strip())
        words = term.words or spoken(term.name)
        raise Unlinked(f"The shop's data has nothing called “{words}”.", term.words)

    def find_column(
        self, term: Term, kinds: Collection[str] = (), least: float = WEAKEST_FIT
    ) -> Column | None:
        if term.name:
            return self._built_in_column(term.name, kinds)
        if column := self.lexicon.exactly(term.words):
            return column
        found = [
            (fit, c) for fit, c in self.lexicon.columns_named(term.words) if not kinds or c.kind in kinds
        ]
        if len(name_stems(term.words)) > 1:  # several words say which column they mean, wherever it is
            least = max([least, *(fit - CLOSE for fit, _ in found)])
        return self._best(
            term,
            [(fit, c) for fit, c in found if fit + self._also_said(c) * (least < CLOSE + GOOD_FIT) >= least],
        )

    def clear_column(self, term: Term) -> Column | None:
        """Only where the term plainly names one."""
        with suppress(Ambiguous):
            return None if term.of else self.find_column(term, least=GOOD_FIT)
        return None

    def _best(self, term: Term, found: list[tuple[float, Column]]) -> Column | None:
        scored = sorted(
            ((fit + self.nearness(c) + self._also_said(c), c) for fit, c in found), key=lambda p: -p[0]
        )
        tied = self.distinct([column for score, column in scored if score > scored[0][0] - TIE])
        if len(tied) > 1:
            choices = [(self.full_label(c), Term(words=f"{c.table}.{c.name}")) for c in tied[:3]]
            raise Ambiguous(f"Which {term.words or spoken(term.name)} do you mean?", term, choices)
        return tied[0] if tied else None

    def _also_said(self, column: Column) -> float:
        """Words of the column's name that stand elsewhere in the message: "price (in euros)"."""
        quoted = {word for words in self.quoted for word in words}
        rest = set(name_stems(column.name)) - quoted - OPTIONAL - set(name_stems(column.table))
        return 0.2 * sum(not synonyms(word).isdisjoint(set(self.said) - quoted) for word in rest)

    def nearness(self, column: Column) -> float:
        """How much the request's subject, the message and the catalogue favour a column."""
        schema = self.lexicon.schema
        table = schema.tables[column.table]
        chain = reached_from(schema.joins, self.home) if self.home else []
        near = 0.1 - 0.02 * chain.index(table.name) if table.name in chain else 0
        is_empty = not column.sql and column.nulls >= table.rows > 0
        favours = [
            (0.2, column.table == self.home),
            (0.12, holds(self.said, name_stems(table.title))),
            (0.05, bool(self.lexicon.role_of(column))),
            (0.05, table.key == column.name),
            (0.03, column.distinct != 1),
            (0.03, column.kind == "text" and "ship" in name_stems(column.name)),  # rather than billing
        ]
        return near + sum(weight for weight, applies in favours if applies) - is_empty

    def reaches(self, column: Column) -> bool:
        """Whether the request's measure can be told apart by a column: stock cannot, by an order's."""
        shop = definitions(self.lexicon.schema)
        return not (self.by_measure and self.home) or route(shop, self.home, column.table) is not None

    def distinct(self, columns: list[Column]) -> list[Column]:
        """Without the far side of a join, which holds the same values."""
        sides = {(c.table, c.name) for c in columns}
        same = {(j.many, j.many_column) for j in self.lexicon.schema.joins if (j.one, j.one_column) in sides}
        return [column for column in dict.fromkeys(columns) if (column.table, column.name) not in same]

    def _built_in_column(self, name: str, kinds: Collection[str]) -> Column | None:
        """The catalogue's column, unless the message or the request's subject has one of its own."""
        role = self.lexicon.roles.get(ROLES.get(name) or ROW_ROLES.get(name, name))
        called = FIELD_WORDS.get(name) or MEASURE_WORDS.get(name, [])
        if role and role.role == "prose":
            return role
        if own := self._named_in_message(name, called, role, kinds):
            return own
        found = [
            (fit - 0.1 * (stems(word)[0] not in self.said), column)
            for word in called
            for fit, column in self.lexicon.columns_named(word)
            if (not kinds or column.kind in kinds) and stems(word)[0] in name_stems(column.name)
            if _may_hold(column, name)
            if name in FIELDS or stems(word)[0] in self.said or word in (called[0], "income", "freight")
        ]
        if role:
            at_home = [(fit, c) for fit, c in found if c.table == self.home != role.table and fit > 0.6]
            return (
                role
                if name in ("product", "customer", "order") or self.by_measure
                else self._best(Term(name=name), at_home) or role
            )
        return self._best(Term(name=name), [(fit, column) for fit, column in found if fit >= WEAKEST_FIT])

    def _named_in_message(
        self, name: str, called: list[str], role: Column | None, kinds: Collection[str]
    ) -> Column | None:
        """The reader does not know this shop, so it may write `product` for its "product line"."""
        words = set(stems(" ".join(called)))
        known = {*(name_stems(role.name) if role else ()), *stems("name total in on of")}
        found = []
        for column in self.lexicon.schema.columns:
            own = name_stems(column.name)
            telling = set(own) - known - (words if name in (*KEYS, "order", *MEASURES) and role else set())
            fits = column.kind in kinds if kinds else column.role not in ("measure", "date", "prose")
            if name == "units" and PRICE.ends(column.name):  # "unit cost" is no kind of units
                continue
            if fits and telling and column.role != "flag" and words & set(own) and holds(self.said, own):
                found += (
                    [] if any(holds(q, own) or holds(own, q) for q in self.quoted) else [(len(own), column)]
                )
        return self._best(Term(name=name), [(float(size), column) for size, column in found])

    def table(self, term: Term) -> Table | None:
        """The table of the kind of thing that a term names, unless a column has a better claim."""
        lexicon = self.lexicon
        if term.words:
            fit, table = lexicon.table_named(term.words)
            titles = ((name_stems(other.title), other) for other in lexicon.tables if table)
            whole = (
                t for title, t in titles if holds(title, name_stems(term.words)) and holds(self.said, title)
            )
            is_cut = table and sum(holds((word,), name_stems(term.words)) for word in self.said) == 1
            table = max(whole, key=lambda each: len(each.title), default=table) if is_cut else table
            columns = [
                fit
                for fit, c in lexicon.columns_named(term.words)
                if c.role != "id" and c.table != getattr(table, "name", "")
            ]
            return table if fit >= max([0.6, *columns]) - (0.1 if fit >= GOOD_FIT else 0) else None
        name = COUNTS.get(term.name, term.name)
        if name == "order" and (other := self.other_ledger()):
            return other
        if name in (*KEYS, "order", "review"):
            for role in (*KEYS.get(name, ()), ROLES.get(name, name)):
                if column := lexicon.roles.get(role):
                    return lexicon.schema.tables[column.table]
        fits = [lexicon.table_named(word) for word in FIELD_WORDS.get(name, [])]
        fit, table = max(fits, key=lambda pair: pair[0], default=(0, None))
        return table if fit >= GOOD_FIT else None

    def other_ledger(self) -> Table | None:
        """The reader takes transactions and invoices for orders, but this shop may keep them apart."""
        orders = self.lexicon.schema.orders
        if not orders or "order" not in name_stems(orders.table) or "order" in self.said:
            return None
        said = (word for word in FIELD_WORDS["order"] if stems(word)[0] in self.said)
        tables = (self.lexicon.table_named(word)[1] for word in said)
        return next((table for table in tables if table and "order" not in name_stems(table.name)), None)

    def date_of(self, table: str) -> Column | None:
        """The date of a table's rows: its own, best named by the message, or that of a table it points at."""
        schema, usual = self.lexicon.schema, self.lexicon.roles.get("order_date")
        for name in reached_from(schema.joins, table):
            if usual and name == usual.table:
                return usual
            if dates := [c for c in schema.tables[name].columns if c.kind in DATES and not c.sql]:
                return max(dates, key=lambda column: (self._also_said(column), -column.nulls))
        return usual

    def date_named(self) -> Column | None:
        """The date column whose telling words are all in the message: "the latest shipment"."""
        said = set(self.said).difference(*(words for words in self.quoted if len(words) > 1))
        heard = {other for word in said for other in synonyms(word)}
        heard -= synonyms("order") - said  # an order's date is not its invoice's
        found = []
        for column in (c for c in self.lexicon.schema.columns if c.kind in DATES and not c.sql):
            telling = set(name_stems(column.name)) - OPTIONAL - set(stems("order latest"))
            found += [(len(telling) + self.nearness(column), column)] if telling and telling <= heard else []
        return max(found, key=lambda pair: pair[0])[1] if found else None

    def label(self, column: Column) -> str:
        table = self.lexicon.schema.tables[column.table]
        if column.name.lower() in ("name", "title") and table.label == (column.name,) and not column.derived:
            return singular(spoken(table.title))
        return spoken(self.lexicon.role_of(column) or column.name if column.derived else column.name)

    def full_label(self, column: Column) -> str:
        table = self.lexicon.schema.tables[column.table]
        title = " ".join(word for word in spoken(table.title).split() if not re.search(r"\d|^export$", word))
        return f"{self.label(column)} in {title}" if title and self.lexicon.tables[1:] else self.label(column)
