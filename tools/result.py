"""What the analyst's tool gives, before it is worded."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from data.names import words
from data.schema import Column
from data.vocabulary import names_a_code
from tools.evidence import MAX_EVIDENCE_ROWS, Cell, Evidence, Receipt, Subject


@dataclass(frozen=True)
class Heading:
    """What is known of one column of a result."""

    title: str  # for a sentence: "total Revenue"
    column: Column | None = None  # the shop's column, where it is shown unchanged
    reads: tuple[Column, ...] = ()  # the shop's columns that it is computed from
    verbatim: bool = False  # an id or a year: no thousands separators
    figure: bool = False  # an aggregate
    unit: str = ""  # the shop's currency, "days", or "%" for a fraction
    names_customers: bool = False  # private even where they are firms or numbers


def is_verbatim(column: Column | None) -> bool:
    """Whether a column's numbers spell something, as ids and years do, rather than measure it."""
    return column is not None and (
        column.role != "measure" or (column.kind == "integer" and "year" in words(column.name))
    )


def names_an_id_or_year(name: str) -> bool:
    """Whether a column's name alone says that it holds ids or years. `count(order_id)` holds neither."""
    return (names_a_code(name) and "(" not in name) or words(name)[:1] == ("year",)


@dataclass(frozen=True)
class Order:
    """A query's LIMIT, OFFSET and first sort key."""

    limit: int = 0
    skip: int = 0
    title: str = ""
    descending: bool = False


@dataclass
class Result:
    columns: list[str]
    rows: list[list[Cell]]
    total_rows: int  # more than len(rows) where the rows were capped
    headings: list[Heading]
    receipt: Receipt
    sql: str = ""
    code: str = ""
    fields: list[Column] = field(default_factory=list)  # the named fields that were used
    matched: list[tuple[Column, str]] = field(default_factory=list)  # from filters such as Country = 'France'
    warnings: list[str] = field(default_factory=list)  # the receipt's notes that must be in the answer too
    order: Order = field(default_factory=Order)
    is_nested: bool = False  # it has subqueries, so a filter may apply to only a part of it

    def evidence(self, text: str = "", computed: str = "", subjects: Sequence[Subject] = ()) -> Evidence:
        """The first rows under their wording. `computed` replaces the receipt's title."""
        people = (s for s in subjects if s.field in ("customer", "email"))
        names = [name for subject in people for name in (subject.value, subject.label) if name]
        return Evidence(
            kind="rows",
            source=", ".join(self.receipt.files) or "calculation",
            text=text,
            columns=self.columns,
            units=[heading.unit for heading in self.headings],
            rows=self.rows[:MAX_EVIDENCE_ROWS],
            total_rows=self.total_rows,
            sql=self.sql,
            code=self.code,
            receipt=self.receipt.model_copy(update={"computed": computed or self.receipt.computed}),
            subjects=list(subjects),
            personal=list(dict.fromkeys([*personal_values(self), *names])),
        )


def personal_values(result: Result) -> list[str]:
    """The customer data in a result's first rows and in its filters."""
    private = [
        i for i, h in enumerate(result.headings) if h.names_customers or any(c.personal for c in h.reads)
    ]
    values = [
        str(value)
        for row in result.rows[:MAX_EVIDENCE_ROWS]
        for index in private
        if (value := row[index]) is not None and (isinstance(value, str) or result.headings[index].column)
    ]
    return list(dict.fromkeys([*values, *(value for column, value in result.matched if column.personal)]))


def clause_evidence(fields: list[Column]) -> list[Evidence]:
    """The passages of the shop's documents that these fields implement."""
    clauses = dict.fromkeys(field.clause for field in fields if field.clause)
    return [Evidence(kind="passage", source=clause.source, text=clause.text) for clause in clauses]
