"""Reads one whole order from the shop's tables."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from data.names import Vocabulary, literal, quote, words
from data.schema import Column, Join, Table
from data.shop import Shop
from data.vocabulary import PERSON, QUANTITY
from tools.evidence import Cell, Subject
from tools.order_layout import Layout, layout_of
from tools.result import Result
from tools.sql.lookup import run_lookup

MAX_PRODUCT_SUBJECTS = 12
PROMISED = Vocabulary("required promised due expected estimated deadline", "예정")


@dataclass(frozen=True)
class Fact:
    name: str
    value: Cell
    column: Column | None = None
    kind: Literal["own", "name", "related", "total"] = "own"  # related: another column of a row it points at
    note: str = ""


@dataclass(frozen=True)
class Gap:
    name: str
    days: int
    reference: str

    def __str__(self) -> str:
        length = f"{abs(self.days)} day{'' if abs(self.days) == 1 else 's'} "
        length += "after" if self.days > 0 else "before"
        return f"{self.name} is {length if self.days else 'the same day as'} {self.reference}"


@dataclass
class Order:
    id: str
    layout: Layout
    header: Result
    facts: list[Fact] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    lines: Result | None = None
    children: dict[str, Result] = field(default_factory=dict)
    subjects: list[Subject] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        def values(*kinds: str) -> dict[str, Cell]:
            return {fact.name: fact.value for fact in self.facts if fact.kind in kinds}

        columns = [fact.column for fact in self.facts if fact.column and fact.kind == "own"]
        return {
            "found": True,
            "id": self.id,
            "order": values("own"),
            "names": values("name"),
            **values("total"),
            "total_is": next(
                (fact.note for fact in self.facts if fact.kind == "total" and fact.name == "total"), None
            ),
            "lines": records(self.lines) if self.lines else [],
            "related": {name: records(rows) for name, rows in self.children.items()},
            "day_gaps": [str(gap) for gap in self.gaps],
            "clauses": {
                c.name: {"source": c.clause.source, "text": c.clause.text} for c in columns if c.clause
            },
            "files": self.files,
            "notes": self.notes,
        }


def records(result: Result) -> list[dict[str, Cell]]:
    return [dict(zip(result.columns, row, strict=True)) for row in result.rows]


def read_order(shop: Shop, order_id: str) -> Order | None:
    layout = layout_of(shop.schema)
    table = layout.header
    own = f"{_name(layout.id)} = {literal(order_id)}"
    header = run_lookup(shop, f"SELECT {_selection(table)} FROM {quote(table.name)} WHERE {own}")
    if not header.rows:
        return None
    order = Order(order_id, layout, header, files=list(header.receipt.files))
    order.subjects.append(Subject(table=table.name, column=layout.id.name, value=order_id))
    order.facts += _own_facts(layout, header)
    order.gaps = _day_gaps(order.facts, shop.schema.orders.date if shop.schema.orders else None)
    if unusable := [column.name for column in table.columns if column.problem]:
        order.notes.append(f"Left out, as `storedesk check` explains: {', '.join(unusable)}.")
    order.notes += [
        f"The table {name} could not be read, so any part of the order in it is missing."
        for name in shop.schema.unreadable
    ]
    order.notes += dict.fromkeys([*table.gaps, *(layout.lines.gaps if layout.lines else ())])
    if header.total_rows > 1 and layout.lines is not table:
        order.notes.append(f"{table.source} has {header.total_rows} rows with this id; the first is shown.")
    first = records(header)[0]
    for join in shop.schema.own_joins:
        if (
            join.many == table.name
            and join not in layout.product_path
            and first.get(join.many_column) is not None
        ):
            _add_parent(shop, order, join, first[join.many_column])
    for join in layout.children:
        child = shop.schema.tables[join.many]
        rows = run_lookup(
            shop, f"SELECT {_selection(child)} FROM {quote(child.name)} WHERE {_pointing(join, first)}"
        )
        if rows.rows:
            order.children[child.name] = rows
            order.files += child.files
    of_order = _pointing(layout.line_link, first) if layout.line_link else own
    if layout.lines:
        _add_lines(shop, order, layout.lines, of_order)
    order.facts += _total(
        shop, order, {table.name: own} | ({layout.lines.name: of_order} if layout.lines else {})
    )
    order.subjects += _own_subjects(shop, order)
    order.files = list(dict.fromkeys(order.files))
    return order


def _name(column: Column) -> str:
    return f"{quote(column.table)}.{quote(column.name)}"


def _selection(table: Table) -> str:
    """A field that only filters an id, to be counted, says nothing about one order."""
    return ", ".join(_name(c) for c in table.columns if not c.problem and not (c.sql and c.role == "id"))


def _pointing(join: Join, header: dict[str, Cell]) -> str:
    value = header[join.one_column]
    return f"{quote(join.many)}.{quote(join.many_column)} = {'NULL' if value is None else literal(value)}"


def _own_facts(layout: Layout, header: Result) -> list[Fact]:
    facts = []
    for index, column in enumerate(heading.column for heading in header.headings):
        if column is None or column in (layout.id, layout.product_name):
            continue
        if layout.lines is layout.header and layout.header.key != layout.id.name:
            describes_order = (
                column.role in ("date", "category", "flag") or column.personal or PERSON.within(column.name)
            )
            if not (column.once_per or (describes_order and len({row[index] for row in header.rows}) == 1)):
                continue
        facts.append(Fact(column.name, header.rows[0][index], column))
    return facts


def _own_subjects(shop: Shop, order: Order) -> list[Subject]:
    """Ids, names and categories that point at no table, as a flat export's customer does."""
    pointing = {(join.many, join.many_column) for join in shop.schema.own_joins}
    return [
        Subject(table=column.table, column=column.name, value=str(fact.value))
        for fact in order.facts
        if fact.kind == "own" and fact.value is not None and (column := fact.column)
        if column.role in ("id", "label", "category") and (column.table, column.name) not in pointing
    ]


def _add_parent(shop: Shop, order: Order, join: Join, key: Cell) -> None:
    table = shop.schema.tables[join.one]
    match = f"{quote(join.one_column)} = {literal(key)}"
    found = run_lookup(shop, f"SELECT {_selection(table)} FROM {quote(table.name)} WHERE {match}")
    row = next(iter(records(found)), {})
    label = " ".join(str(row[name]) for name in table.label if row.get(name) is not None)
    order.subjects.append(Subject(table=table.name, column=join.one_column, value=str(key), label=label))
    if not row:
        order.notes.append(f"{join.many_column} {key} is not in {table.source}.")
        return
    order.files += table.files
    noun = " ".join(words(table.title))
    if sum(other.many == join.many and other.one == join.one for other in shop.schema.own_joins) > 1:
        noun += f" ({join.many_column})"
    if label:
        order.facts.append(Fact(noun, label, table.column(table.label[0]), "name", join.many_column))
    others = (name for name in row if name not in (*table.label, join.one_column))
    order.facts += [Fact(f"{noun} {name}", row[name], table.column(name), "related") for name in others]


def _add_lines(shop: Shop, order: Order, table: Table, of_order: str) -> None:
    layout = order.layout
    joins = "".join(
        f" LEFT JOIN {quote(j.one)} ON {quote(j.many)}.{quote(j.many_column)} = "
        f"{quote(j.one)}.{quote(j.one_column)}"
        for j in layout.product_path
    )
    name = f"{_name(layout.product_name)}, " if layout.product_path and layout.product_name else ""
    sql = f"SELECT {name}{_selection(table)} FROM {quote(table.name)}{joins} WHERE {of_order}"
    lines = order.header if sql == order.header.sql else run_lookup(shop, sql)  # the same, in a flat export
    order.lines = lines
    order.files += lines.receipt.files
    order.facts.append(Fact("line_count", lines.total_rows, kind="total"))
    units = _sum(shop, lines, table.name, _name(layout.quantity), of_order) if layout.quantity else None
    if units is not None:
        order.facts.append(Fact("total_units", units, kind="total"))
    order.subjects += _products(layout, lines)[:MAX_PRODUCT_SUBJECTS]


def _products(layout: Layout, lines: Result) -> list[Subject]:
    name, path = layout.product_name, layout.product_path
    if name is None:
        return []
    at = [heading.column for heading in lines.headings].index(name)
    if len(path) == 1:
        key = lines.columns.index(path[0].many_column)
        pairs = dict.fromkeys((row[key], row[at]) for row in lines.rows if row[key] is not None)
        return [
            Subject(table=name.table, column=path[0].one_column, value=str(k), label=str(v or ""))
            for k, v in pairs
        ]
    labels = dict.fromkeys(row[at] for row in lines.rows if row[at] is not None)
    return [Subject(table=name.table, column=name.name, value=str(label)) for label in labels]


def _sum(shop: Shop, read: Result, table: str, value: str, condition: str) -> Cell:
    """`read` holds the rows that meet the condition. A stored value in a lone row needs no query."""
    for index, heading in enumerate(read.headings if read.total_rows == 1 else ()):
        if (column := heading.column) and not column.sql and _name(column) == value:
            return read.rows[0][index]
    rows = run_lookup(shop, f"SELECT sum({value}) FROM {quote(table)} WHERE {condition}").rows
    return rows[0][-1] if len(rows) == 1 else None  # one row for each currency


def _total(shop: Shop, order: Order, conditions: dict[str, str]) -> list[Fact]:
    """The first of these ways to total an order that gives a value."""
    layout, ways = order.layout, []
    if revenue := layout.revenue:
        ways.append((revenue.table, _name(revenue), revenue.name))
        ways.append(
            (revenue.table, revenue.sql or "", f"the value of its lines, which {revenue.name} does not count")
        )
    if stored := layout.stored_total:
        ways.append((stored.table, _name(stored), f"the stored {stored.name}"))
    if (price := layout.price) and (quantity := layout.quantity):
        ways.append((price.table, f"{_name(quantity)} * {_name(price)}", f"{quantity.name} x {price.name}"))
    elif price and not any(
        QUANTITY.within(column.name) for column in shop.schema.tables[price.table].columns
    ):
        ways.append((price.table, _name(price), f"the sum of its lines' {price.name}"))
    for table, value, meaning in ways:
        read = order.lines if order.lines and table != layout.header.name else order.header
        if (total := _sum(shop, read, table, value, conditions[table])) is not None:
            return [Fact("total", total, kind="total", note=meaning)]
    return []


def _day_gaps(facts: list[Fact], placed: str | None) -> list[Gap]:
    """Each stored date against the order's date, and against the date in the column before it."""
    days = {
        fact.name: date.fromisoformat(str(fact.value)[:10])
        for fact in facts
        if fact.value and fact.column and fact.column.kind in ("date", "timestamp") and not fact.column.sql
    }
    others = [name for name in days if name != placed]
    pairs = [
        *zip(others[1:], others, strict=False),
        *((name, placed) for name in others if placed and placed in days),
    ]
    ordered = ((b, a) if PROMISED.within(a) and b != placed else (a, b) for a, b in pairs)
    return [Gap(name, (days[name] - days[reference]).days, reference) for name, reference in ordered]
