"""What the analyst's tool gives, before it is worded."""

from dataclasses import dataclass, field

from data.names import words
from data.schema import Column
from data.vocabulary import names_a_code
from tools.evidence import Cell, Receipt


@dataclass(frozen=True)
class Heading:
    """What is known of one column of a result."""

    title: str  # for a sentence: "total Revenue"
    column: Column | None = None  # the shop's column, where it is shown unchanged
    reads: tuple[Column, ...] = ()  # the shop's columns that it is computed from
    verbatim: bool = False  # an id or a year: no thousands separators
    figure: bool = False  # an aggregate
    unit: str = ""  # the shop's currency, "days", or "%" for a fraction


def is_verbatim(column: Column | None) -> bool:
    """Whether a column's numbers spell something, as ids and years do, rather than measure it."""
    return column is not None and (
        column.role != "measure" or (column.kind == "integer" and "year" in words(column.name))
    )


def names_an_id_or_year(name: str) -> bool:
    """The same, where only the name is known. `count(order_id)` names neither."""
    return (names_a_code(name) and "(" not in name) or words(name)[:1] == ("year",)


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
