"""What Storedesk understood of a shop's tables."""

from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from data.config import MeasureConfig

EXACT_ROWS = 200_000  # in a longer table, distinct values are estimated; keys are always checked exactly

Kind = Literal["text", "integer", "number", "date", "timestamp", "boolean"]
Role = Literal[
    "id",  # identifies something: a key, a reference to one, a code. Never summed
    "label",  # names something: a product or company name
    "category",  # one of a few values: a status, a country
    "measure",  # a number that can be summed or averaged
    "date",
    "flag",  # true or false, 1 or 0
    "prose",  # sentences: a review, a note
    "other",
]


@dataclass(frozen=True)
class Clause:
    """The passage of a document that a field implements."""

    source: str  # "returns.md > Return window"
    text: str  # the words that the field was written against


@dataclass(frozen=True)
class Column:
    """A column of a file or, when `sql` is set, a named field that is usable like one."""

    table: str  # for a field, the finest table that its expression reads
    name: str
    kind: Kind
    role: Role
    distinct: int = 0
    nulls: int = 0
    personal: bool = False  # a person's name or contact details, or a secret
    sql: str | None = None
    where: str | None = None
    about: str = ""
    synonyms: tuple[str, ...] = ()
    clause: Clause | None = None
    once_per: str | None = None  # the id column whose rows all repeat this value, as an order's total does
    problem: str | None = None  # why it cannot be computed with, such as dates in an unknown order
    percent: bool = False  # written as 5%, and held as 0.05
    unit: str | None = None  # written in its cells: $, EUR, kg
    derived: bool = False  # worked out for the catalogue, and in no file
    gap: str | None = None  # a sentence on cells that are missing or in doubt, for answers that read it


class Written(TypedDict, total=False):
    """What a file showed of its conventions, for reading the files beside it."""

    date_order: str | None
    offset: int | None  # of its times, in minutes east of Greenwich
    follows: str | None  # the title of the next table on its sheet


@dataclass(frozen=True)
class Table:
    name: str
    source: str  # the file, relative to the shop folder, or the database
    rows: int
    columns: tuple[Column, ...]  # the file's columns, then the fields of this table
    key: str | None = None  # the column that identifies a row
    label: tuple[str, ...] = ()  # the columns that name a row: ("ProductName",), ("FirstName", "LastName")
    remarks: tuple[str, ...] = ()  # what reading it left out or changed: a totals row, percentages
    parts: tuple[str, ...] = ()  # the files, where several were read as one table
    derived: tuple[Column, ...] = ()  # usable by name, and never listed
    gaps: tuple[str, ...] = ()  # sentences on rows that are missing or in doubt, for answers that read it
    written: Written = field(default_factory=Written, compare=False)

    @property
    def files(self) -> tuple[str, ...]:
        return self.parts or (self.source,)

    @property
    def title(self) -> str:
        """The table's name in a sentence. A sheet goes by its own name, without its workbook's."""
        sheet = self.source.partition(" > ")[2]
        return sheet if sheet and self.name.endswith(f"_{sheet.replace(' ', '_')}") else self.name

    @property
    def amounts(self) -> list[Column]:
        return [column for column in self.columns if column.role == "measure"]

    def has_no_repeats(self, column: Column) -> bool:
        return column.distinct == self.rows - column.nulls

    def column(self, name: str) -> Column:
        return next(column for column in (*self.columns, *self.derived) if column.name == name)


@dataclass(frozen=True)
class Join:
    """Each row of the `many` table points at no more than one row of the `one` table."""

    many: str
    many_column: str
    one: str
    one_column: str

    def __str__(self) -> str:
        return f"{self.many}.{self.many_column} = {self.one}.{self.one_column}"


@dataclass(frozen=True)
class Orders:
    table: str  # holds one row an order, or one row a line
    id: str
    date: str | None = None


@dataclass(frozen=True)
class Export:
    platform: str  # "Shopify", or empty for a layout of the shop's own
    kind: str  # orders, lines, products, inventory, customers, returns, refunds, payments or reviews


@dataclass(frozen=True)
class Doubt:
    """Money that could be read two ways. Until the user chooses, the roles follow the first option."""

    key: str
    question: str
    options: tuple[str, ...]
    roles: tuple[str, ...]


@dataclass(frozen=True)
class Catalogue:
    """What the columns mean. docs/platforms.md lists the roles."""

    roles: dict[str, Column] = field(default_factory=dict)
    exports: dict[str, Export] = field(default_factory=dict)  # by table
    doubts: tuple[Doubt, ...] = ()
    left_out: str = ""  # a sentence on which orders are not counted as sales
    notes: tuple[str, ...] = ()  # caveats for any figure of sales
    wanted: dict[str, str] = field(default_factory=dict)  # absent role -> what would supply it
    settled: tuple[Doubt, ...] = ()

    def missing(self, role: str) -> str:
        return self.wanted.get(role, "")


@dataclass(frozen=True, eq=False)  # by identity, so that what is worked out from one can be cached
class Schema:
    name: str
    tables: dict[str, Table]
    joins: tuple[Join, ...] = ()
    orders: Orders | None = None
    currency: str | None = None
    fixed_today: date | None = None
    notes: str = ""
    unreadable: dict[str, str] = field(default_factory=dict)  # table name -> why its file did not load
    catalogue: Catalogue = field(default_factory=Catalogue)
    measures: dict[str, "MeasureConfig"] = field(default_factory=dict)  # the shop's own, from shop.toml

    @property
    def own_tables(self) -> dict[str, Table]:
        """The tables from files and databases, without those that the catalogue derives."""
        return {name: table for name, table in self.tables.items() if table.columns}

    @property
    def own_joins(self) -> tuple[Join, ...]:
        return tuple(j for j in self.joins if not self.tables[j.one].column(j.one_column).derived)

    @property
    def today(self) -> date:
        return self.fixed_today or date.today()

    @property
    def columns(self) -> list[Column]:
        return [column for table in self.tables.values() for column in table.columns]


def role_of_kind(kind: Kind) -> Role:
    roles: dict[Kind, Role] = {"boolean": "flag", "date": "date", "timestamp": "date", "text": "category"}
    return roles.get(kind, "measure")
