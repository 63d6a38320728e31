"""What tools return: facts with their source, as plain JSON."""

from typing import Literal, TypeGuard

from pydantic import BaseModel, Field

Cell = str | int | float | bool | None  # dates are ISO strings

MAX_EVIDENCE_ROWS = 200
MAX_SUBJECTS = 20  # of one kind


def is_number(cell: Cell) -> TypeGuard[int | float]:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


class Subject(BaseModel):
    """Something that the evidence is about, so that a later "that customer" can be resolved."""

    table: str
    column: str
    value: str
    label: str = ""  # its name, where the value is an id
    field: str = ""  # its built-in kind, if it has one: order, customer, product, ...
    among: int = 1  # how many of its kind the result named


class Receipt(BaseModel):
    """How a figure was computed."""

    computed: str = ""  # in plain words: "the sum of Revenue where Country is France"
    definitions: dict[str, str] = {}  # each named field used, with its expression and filter
    filters: list[str] = []
    period: tuple[str, str] | None = None  # first and last day
    rows_counted: int | None = None
    files: list[str] = []
    notes: list[str] = []  # anything that a reader must know, such as rows without a match


class Evidence(BaseModel):
    id: str = ""  # "e1": given by the graph
    task: str = ""  # "t1": given by the graph
    kind: Literal["order", "rows", "passage", "web", "value"]
    source: str  # "orders.csv", "returns.md > Return window", "manual.pdf p. 3", or an address
    text: str  # the fact as the user reads it: worded by code, or quoted
    context: str = ""  # the whole passage around a quotation
    for_customer: str = ""  # what may be told to the customer; an order's second paragraph is the next step
    unsure: bool = False  # a quotation that may only share the question's topic
    columns: list[str] = []
    units: list[str] = []  # where known, each column's: a currency, "%" for a fraction, "days" or ""
    rows: list[list[Cell]] = []
    total_rows: int = 0
    sparse: bool = False  # a group that has no row is zero
    sql: str = ""  # reruns under `storedesk query`
    is_written: bool = Field(default=False, exclude_if=lambda flag: not flag)  # a model wrote the query
    code: str = ""  # reruns under `storedesk query --pandas`
    receipt: Receipt | None = None
    subjects: list[Subject] = []
    personal: list[str] = []  # customer data held here, which no web query may carry
