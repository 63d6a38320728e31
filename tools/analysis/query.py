"""A request once it is linked: every part is SQL of the `shop` dialect, with the words to say it in."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from data.names import quote
from data.schema import Column
from tools import formats
from tools.analysis.period import Period
from tools.evidence import Cell, Subject

# Rewordings of conditions' labels, some of which read better another way once they stand together.
_PLAINER = {
    r"with (\w[\w ]*) of at least (\S+) and \1 of at most": r"with \1 from \2 to",
    r"with hour below (\d+)": r"before \1:00",
    r"with hour of at least (\d+)": r"from \1:00 on",
    r"with profit below \D?0(?![.,\d])": "at a loss",
    r"(than|least) 1 (order|unit|review)s": r"\1 1 \2",
    r"(below|above) total ": r"\1 the ",
    r"with (?=(rating|price|margin) )": "with a ",
    r"with (?=(order total|order value|age) )": "with an ",
    r"\b(in|outside) (?=(United|Netherlands|Philippines|UK|US|USA)\b)": r"\1 the ",
}


def plainer(tests: str) -> str:
    for pattern, wording in _PLAINER.items():
        tests = re.sub(pattern, wording, tests)
    return tests


def reference(column: Column) -> str:
    return f"{quote(column.table)}.{quote(column.name)}"


@dataclass(frozen=True)
class Field:
    """Something to group by or to list."""

    sql: str
    label: str
    name: str = ""  # its built-in name, if it has one
    column: Column | None = None
    table: str = ""
    key: str = ""  # what tells namesakes apart, where `sql` does not
    grain: str = ""  # day, week, month, quarter or year: the value is that period's first day
    unit: str = ""

    @property
    def identity(self) -> str:
        return self.key or self.sql


@dataclass(frozen=True)
class Figure:
    """A number for each group. `formula` joins the aggregates, so that each can take a FILTER."""

    aggregates: tuple[str, ...]
    label: str
    unit: str = ""  # "currency", "%", "days" or nothing
    formula: str = "{0}"
    measure: str = ""  # the catalogue's measure that it rests on
    table: str = ""
    counts: bool = False  # the label is a plural noun: "280 orders"
    dated: bool = False  # it is a total over a period, unlike today's stock
    per: str = ""  # divided by the number of days, weeks, ... in the period
    over: tuple[str, Field] | None = None  # an aggregate of its totals, as in the largest order
    change: bool = False  # from one period to the next
    currency: str | None = field(default=None, compare=False)  # known only once the query has run

    def priced_in(self, currency: str | None) -> "Figure":
        return replace(self, currency=currency)

    def show(self, cell: Cell) -> str:
        return "none" if cell is None else formats.figure(cell, self.unit, self.currency)

    def sql(self, condition: str = "") -> str:
        suffix = f" FILTER (WHERE {condition})" if condition else ""
        return self.formula.format(*(aggregate + suffix for aggregate in self.aggregates))


@dataclass(frozen=True)
class Condition:
    sql: str
    label: str  # follows a noun: "in Japan", "with stock below 10"
    name: str = ""  # stands alone: "Japan"
    subjects: tuple[Subject, ...] = ()  # the values that it keeps
    column: Column | None = None  # the column that holds those values
    shown: tuple[Field | Figure, ...] = ()  # what it tests, where a list should give that too
    is_dated: bool = False  # its label ends in a period of its own, which the query's must not follow
    columns: tuple[Column, ...] = ()  # any other columns that it tests, in subqueries too
    states: tuple[str, ...] = ()  # the built-in states that it tests, such as "cancelled"

    @property
    def tested(self) -> tuple[Column, ...]:
        return (self.column, *self.columns) if self.column else self.columns

    def __str__(self) -> str:
        return self.sql


NOT_CANCELLED = Condition("NOT by.is_cancelled", "", states=("cancelled",))


@dataclass(frozen=True)
class Ranking:
    by: Field | Figure
    end: Literal["top", "bottom", "ends"] = "top"
    limit: int | None = None
    skip: int = 0
    each: bool = False  # within each value of the first field


@dataclass(frozen=True)
class Query:
    figures: tuple[Figure, ...] = ()
    fields: tuple[Field, ...] = ()  # the groups, or what is listed
    conditions: tuple[Condition, ...] = ()
    period: Period | None = None
    versus: Period | None = None
    or_year_before: bool = False  # the message leaves open whether it means the same period of that year
    having: tuple[Condition, ...] = ()
    ranking: Ranking | None = None
    sides: tuple[Condition, ...] = ()  # compared side by side
    share: tuple[Condition, ...] | None = None  # the part whose share is asked; empty for each group's
    subject: Field | None = None  # of a list: what a row is
    date: str = "by.date"  # what the periods apply to
    date_label: str = ""  # where that is not the obvious date
    span: Period | None = None  # the days that the data covers
    notes: tuple[str, ...] = ()  # how the words were taken, where that is not plain from the labels

    @property
    def periods(self) -> list[Period]:
        return [period for period in (self.period, self.period and self.versus) if period]

    @property
    def is_compared(self) -> bool:
        return bool(self.versus or self.sides) or self.share is not None

    def is_about(self, *kinds: str) -> bool:
        """Whether a filter names a thing of one of these kinds, such as "product"."""
        return any(subject.field in kinds for test in self.conditions for subject in test.subjects)

    def a_year_apart(self, period: Period | None) -> "Query | None":
        """The comparison with a year before, if the message may mean that and the data has it."""
        if not (self.or_year_before and period and self.span) or period.is_open:
            return None
        before = period.shifted("year", -1)
        is_other = before != (self.versus or period.previous()) and before.is_covered_by(self.span)
        return replace(self, period=period, versus=before, or_year_before=False) if is_other else None

    @property
    def buyer(self) -> str:
        """The one customer whose products it lists, if it does no more than that."""
        named = [condition for condition in (*self.conditions, *self.having) if condition.label]
        is_plain = self.having and not (self.figures or self.ranking) and len(named) == 1
        if not (is_plain and self.subject and self.subject.name == self.fields[0].name == "product"):
            return ""
        is_one = [subject.field for subject in named[0].subjects] in (["customer"], ["email"])
        return named[0].name if is_one and named[0].label.startswith("for ") else ""

    @property
    def tests(self) -> tuple[Condition, ...]:
        """Every condition on rows: the filters, the sides and the part of a share."""
        return (*self.conditions, *self.sides, *(self.share or ()))

    @property
    def reads_status(self) -> bool:
        """Whether it groups by, or tests, an order's status or cancellation."""
        columns = [*(field.column for field in self.fields), *(c for test in self.tests for c in test.tested)]
        names = [f"{column.table} {column.name}" for column in columns if column]
        names += [field.name for field in self.fields] + [
            state for test in self.tests for state in test.states
        ]
        return self.is_about("status") or bool(re.search("(?i)status|cancel", " ".join(names)))

    @property
    def where(self) -> str:
        """The conditions and the period, as SQL."""
        tests = [condition.sql for condition in self.conditions]
        tests += [self.period.sql(self.date)] if self.period else []
        return " AND ".join(f"({test})" for test in tests) or "true"

    @property
    def scope(self) -> str:
        """The conditions and the period in words, to follow a noun: "for Kettle in Japan in May 2026"."""
        when = [self.date_label, self.period.phrase] if self.period else []
        labels = [test.label for test in self.conditions if not test.is_dated] + when
        labels = list(filter(None, labels + [test.label for test in self.conditions if test.is_dated]))
        for place in range(len(labels) - 1, 0, -1):
            if labels[place].startswith("with ") and labels[place - 1].startswith("with "):
                labels[place] = f"and {labels[place].removeprefix('with ')}"
        return plainer(" ".join(labels))
