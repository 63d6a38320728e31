"""Works out where a shop keeps the parts of an order: its lines, their products, and its total."""

from collections.abc import Callable
from dataclasses import dataclass

from data.joins import reachable
from data.names import Vocabulary, words
from data.schema import Column, Join, Schema, Table
from data.vocabulary import PERSON, PRICE, QUANTITY, REVENUE, TOTAL
from tools.order_ids import orders_of

_LINES = Vocabulary("line lineitem item detail product position", "상품 품목 商品")
_PART_OF_TOTAL = Vocabulary(
    "tax vat discount shipping freight weight refund refunded fee tip cost unit quantity",
    "steuer mwst rabatt versand",
)
_ITEM_NAME = Vocabulary("name title description product item artikel produkt", "상품명 품명 商品 bezeichnung")


@dataclass(frozen=True)
class Layout:
    header: Table
    id: Column
    lines: Table | None  # the header itself, where one file holds orders and lines
    line_link: Join | None
    children: list[Join]  # the other tables that point at an order
    product_path: list[Join]  # from a line to the table that names its product
    product_name: Column | None
    quantity: Column | None
    price: Column | None
    revenue: Column | None
    stored_total: Column | None


def layout_of(schema: Schema) -> Layout:
    orders = orders_of(schema)
    header = schema.tables[orders.table]
    children = [join for join in schema.own_joins if join.one == header.name != join.many]
    link = max(children, key=lambda join: _likeness(schema.tables[join.many]), default=None)
    link = link if link and any(_likeness(schema.tables[link.many])) else None
    own_lines = header.key != orders.id or _measure(header, QUANTITY.within)
    lines = schema.tables[link.many] if link else header if own_lines else None
    path, name = _product(schema, lines, header) if lines else ([], None)
    holders = [header, *([lines] if link and lines else [])]
    return Layout(
        header=header,
        id=header.column(orders.id),
        lines=lines,
        line_link=link,
        children=[join for join in children if join is not link],
        product_path=path,
        product_name=name,
        quantity=_measure(lines, QUANTITY.within) if lines else None,
        price=_measure(lines, _is_price) if lines else None,
        revenue=next((c for table in holders for c in table.columns if _is_revenue(c)), None),
        stored_total=next(
            filter(None, (_measure(table, _is_total, per_order=True) for table in holders)), None
        ),
    )


def _likeness(table: Table) -> tuple[bool, ...]:
    """How much a table looks like the lines of an order."""
    named, priced = _LINES.ends(table.name), bool(_measure(table, _is_price))
    return any(map(_is_revenue, table.columns)), named, priced


def _measure(table: Table, fits: Callable[[str], bool], per_order: bool = False) -> Column | None:
    found = [c for c in table.columns if c.role == "measure" and not c.sql and fits(c.name)]
    found = [column for column in found if per_order or not column.once_per]
    return min(found, key=lambda column: (not column.once_per, len(words(column.name))), default=None)


def _is_price(name: str) -> bool:
    return (
        PRICE.within(name) and not TOTAL.within(name) and not {"tax", "shipping", "cost"} & set(words(name))
    )


def _is_total(name: str) -> bool:
    plain = {"order", "line", "total", "amount"}
    qualified = words(name)[-1:] == ("amount",) and not set(words(name)) <= plain
    return TOTAL.within(name) and not _PART_OF_TOTAL.within(name) and not qualified


def _is_revenue(column: Column) -> bool:
    if not column.sql or column.role != "measure" or QUANTITY.within(column.name):
        return False
    names = (column.name, *column.synonyms)
    return any(REVENUE.ends(name) or words(name) in (("total",), ("order", "total")) for name in names)


def _product(schema: Schema, lines: Table, header: Table) -> tuple[list[Join], Column | None]:
    """The nearest column that names what a line sold."""
    beside = reachable(schema.own_joins, header.name) if lines is not header else {header.name}
    pending: list[tuple[Table, list[Join]]] = [(lines, [])]
    for table, path in pending:
        texts = [c for c in table.columns if c.kind == "text" and c.role in ("label", "category", "prose")]
        names = [
            c
            for c in texts
            if not (c.personal or c.once_per) and (_ITEM_NAME.ends(c.name) or c.name in table.label)
        ]
        if names:
            return path, max(
                names, key=lambda column: (_LINES.within(column.name), column.name in table.label)
            )
        joins = [
            j
            for j in schema.own_joins
            if j.many == table.name and j.one not in beside and not PERSON.ends(j.one)
        ]
        for join in sorted(joins, key=lambda join: not _LINES.within(join.one)):
            beside.add(join.one)
            pending.append((schema.tables[join.one], [*path, join]))
    return [], None
