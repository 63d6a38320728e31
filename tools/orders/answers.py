"""What is asked about one order, worded for staff and for the customer, and the order as evidence."""

from contextlib import suppress
from typing import Any

from data.names import literal, quote
from data.schema import Column
from tools.analysis.query import reference
from tools.evidence import MAX_EVIDENCE_ROWS, MAX_SUBJECTS, Evidence, Receipt, Subject
from tools.formats import spaced
from tools.orders import named
from tools.orders.aspects import ASPECTS, card, items, priced, tracking
from tools.orders.columns import label, line_columns, own_columns
from tools.orders.progress import money_back, progress
from tools.orders.record import Lacking, Order
from tools.sql.receipt import definition

CARD, WHOLE = "card", "whole"
OF_PROGRESS = ("status", "shipped", "delivered", CARD, WHOLE)
_FOR_STAFF = ("customer", "email")


def whole_card(order: Order) -> str:
    return order_evidence(order, for_staff(order, WHOLE, f"Order {order.id}")).context


def aspect_for(column: Column, name: str = "") -> str:
    """The aspect that asks for a column. `name` replaces a heading that is abbreviated."""
    return f"{column.table}.{column.name}" + f"\t{name}" * (name not in ("", label(column.name)))


def column_of(order: Order, aspect: str) -> Column | None:
    meant = (c for c in order.layout.schema.columns if aspect.partition("\t")[0] == aspect_for(c))
    return None if aspect in ASPECTS else order.roles.get(aspect) or next(meant, None)


def for_staff(order: Order, aspect: str, it: str, question: str = "") -> str:
    if aspect in (CARD, WHOLE):
        more = [*named.details(order), *order.notes] if aspect == WHOLE else []
        return "\n".join([" ".join(card(order, it)), *more])
    if aspect == "status" and not (order.stage or order.statuses):
        return f"{ASPECTS[aspect](order, it)} The data has no status or shipping date for it."
    if aspect == "items":
        return items(order, it, question)
    if aspect in ASPECTS:
        return ASPECTS[aspect](order, it)
    if column := column_of(order, aspect):
        name = label(aspect) if aspect in order.roles else aspect.partition("\t")[2]
        return named.of_column(order, it, column, name)
    if aspect in order.layout.schema.tables:
        return named.of_table(order, it, aspect)
    return named.of_words(order, it, aspect.strip('"'))


def for_customer(order: Order, aspect: str) -> str:
    """Built-in aspects and dates only: another column may be a cost, a risk score or a staff note."""
    it = f"your order {order.id}"
    if aspect == "refund":
        nothing = f"I can't see a refund for {it} yet." if "refund" in order.roles else progress(order, it)
        return money_back(order, it) or nothing
    if aspect in (*OF_PROGRESS, "payment"):
        told = [progress(order, it), money_back(order, "It")]
        with suppress(Lacking):
            told += [tracking(order, "it")] if order.stage == "shipped" else []
        if aspect == "payment" and (paid := next((s for s in order.statuses if s.endswith("paid")), "")):
            told.append(f"Our records show it as {paid}.")
        return spaced(*told)
    if (column := column_of(order, aspect)) and column.role == "date" and order.layout.distance(column) == 0:
        return for_staff(order, aspect, it)
    is_told = aspect in ASPECTS and aspect not in _FOR_STAFF
    return ASPECTS[aspect](order, it).partition("The data ")[0].strip() if is_told else ""


def order_evidence(order: Order, text: str) -> Evidence:
    columns = [column for column in line_columns(order) if not column.derived]
    part = order.layout.lines or order.layout.head
    rows = order.rows[part]
    lines = [f"- {priced(order, item)}" for item in order.items if item.name]
    summary = [" ".join(card(order, f"Order {order.id}")), *named.details(order)]
    rest = [line for line in summary if line[-60:] not in text]
    rest += lines if any(line[2:] not in text for line in lines) else []
    held = (row for rows in order.rows.values() for row in rows[:MAX_EVIDENCE_ROWS])
    personal = (str(value) for row in held for c, value in row.items() if c.personal and value is not None)
    return Evidence(
        kind="order",
        source=", ".join(order.files),
        text=text,
        context="\n".join([text, *rest]),
        columns=[column.name for column in columns],
        rows=[[row[column] for column in columns] for row in rows[:MAX_EVIDENCE_ROWS]],
        total_rows=len(rows),
        sql=f"SELECT {', '.join(map(reference, columns))} FROM {quote(part.table.name)}{part.joins(columns)} "
        f"WHERE {reference(part.id)} = {literal(order.id)}",
        receipt=Receipt(
            computed=f"order {order.id}, with the rows that belong to it",
            definitions={c.name: definition(c) for c in (*own_columns(order), *columns) if c.sql},
            filters=[f"{part.id.name} is {order.id}"],
            rows_counted=len(rows),
            files=order.files,
            notes=order.notes,
        ),
        subjects=_subjects(order),
        personal=list(dict.fromkeys(personal)),
    )


def _subjects(order: Order) -> list[Subject]:
    def subject(field: str, column: Column, value: object, **more: Any) -> Subject:
        return Subject(table=column.table, column=column.name, value=str(value), field=field, **more)

    found, products = [subject("order", order.layout.head.id, order.id)], order.values("product")
    if key := order.text("customer_key"):
        found.append(subject("customer", order.roles["customer_key"], key, label=order.text("customer")))
    for name in products[:MAX_SUBJECTS]:
        found.append(subject("product", order.roles["product"], name, among=len(products)))
    return found
