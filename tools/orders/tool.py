"""The orders tool: what is asked about one order, as evidence."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from data.names import literal
from data.schema import Column
from data.shop import Shop
from tools.analysis.query import reference
from tools.evidence import MAX_EVIDENCE_ROWS, MAX_SUBJECTS, Evidence, Receipt, Subject
from tools.formats import capitalised
from tools.orders import aspects as say
from tools.orders.aspects import ASPECTS, Lacking
from tools.orders.columns import line_columns, own_columns
from tools.orders.record import Order, look_up_order
from tools.query import clause_evidence
from tools.sql.receipt import definition

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

CARD, WHOLE = "card", "whole"
_FOR_STAFF = ("customer", "email", "payment")


def orders_tool(shop: Shop) -> "BaseTool":
    from langchain_core.tools import StructuredTool

    def order(
        order_id: str, aspects: Sequence[str] = (WHOLE,), question: str = "", called: str = ""
    ) -> list[Evidence]:
        """Looks up one order by its id. An aspect is a built-in one, a role, a table or `table.column`."""
        found = look_up_order(shop, order_id)
        return order_evidence(found, aspects, question, called) if found else []

    return StructuredTool.from_function(order)


def order_evidence(
    order: Order, aspects: Sequence[str] = (WHOLE,), question: str = "", called: str = ""
) -> list[Evidence]:
    """A sentence for each aspect, then the clauses behind them. Raises Lacking if the data has none."""
    it, told, lacking = called or f"order {order.id}", [], []
    for aspect in aspects:
        try:
            told.append(capitalised(_sentence(order, "the order" if told else it, aspect, question)))
        except Lacking as lack:
            lacking.append(capitalised(str(lack)))
    if not told:
        raise Lacking(" ".join(lacking))
    if order.stage == "cancelled" and "cancelled" not in " ".join(told):
        told.append("It was cancelled.")
    text = _without_repeats([*told, *lacking], it)
    columns = [column for aspect in aspects if (column := _column(order, aspect))]
    evidence = _evidence(order, "\n".join([text, *(order.notes if WHOLE in aspects else [])]))
    evidence.for_customer = _for_customer(order, aspects)
    return [evidence, *clause_evidence([column for column in columns if not column.problem])]


def _column(order: Order, aspect: str) -> Column | None:
    named = (c for c in order.layout.schema.columns if aspect == f"{c.table}.{c.name}")
    return None if aspect in ASPECTS else order.roles.get(aspect) or next(named, None)


def _sentence(order: Order, it: str, aspect: str, question: str) -> str:
    if aspect in (CARD, WHOLE):
        return "\n".join([" ".join(say.card(order, it)), *(say.details(order) if aspect == WHOLE else [])])
    if aspect == "items":
        return say.items(order, it, question)
    if aspect in ASPECTS:
        return ASPECTS[aspect](order, it)
    if column := _column(order, aspect):
        return say.of_column(order, it, column, aspect.replace("_", " ") if aspect in order.roles else "")
    if aspect in order.layout.schema.tables:
        return say.of_table(order, it, aspect)
    if any(aspect.strip('"').lower() in item.name.lower() for item in order.items):
        return say.items(order, it, aspect)
    raise Lacking(f"The data on {it} has nothing called “{aspect.strip(chr(34))}”.")


def _for_customer(order: Order, aspects: Sequence[str]) -> str:
    """Built-in aspects only: any other column may be a cost, a risk score or a note about the customer."""
    it, told = f"your order {order.id}", []
    for aspect in aspects:
        if aspect in ("status", "shipped", "delivered", "refund", CARD, WHOLE):
            told += [say.progress(order, it), say.money_back(order, "It")]
        elif aspect in ASPECTS and aspect not in _FOR_STAFF:
            try:
                told.append(ASPECTS[aspect](order, it).partition(" The data ")[0])
            except Lacking:
                told.append(say.progress(order, it))
    return _without_repeats([capitalised(text) for text in told if text], it)


def _without_repeats(texts: Sequence[str], it: str) -> str:
    """Several aspects may each mention how far the order has got."""
    sentences: dict[str, str] = {}
    for sentence in (part for text in texts for part in re.split(r"(?<=\.) (?=It |The )", text)):
        sentences.setdefault(re.sub(f"(?i)^(it|the order|{re.escape(it)}) ", "", sentence), sentence)
    return " ".join(sentences.values())


def _evidence(order: Order, text: str) -> Evidence:
    layout, columns = order.layout, [column for column in line_columns(order) if not column.derived]
    part = layout.lines or layout.head
    rows = order.rows[part.table.name]
    lines = [f"- {say.priced(order, item)}" for item in order.items if item.name]
    card = [" ".join(say.card(order, f"Order {order.id}")), *say.details(order)]
    rest = [line for line in card if line[-60:] not in text]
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
        sql=f"SELECT {', '.join(map(reference, columns))} FROM {part.source(columns)} "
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
    def subject(field: str, column: Column, value: object, label: str = "", among: int = 1) -> Subject:
        return Subject(
            table=column.table, column=column.name, value=str(value), label=label, field=field, among=among
        )

    found = [subject("order", order.layout.head.id, order.id)]
    if key := order.text("customer_key"):
        found.append(subject("customer", order.roles["customer_key"], key, order.text("customer")))
    products = order.values("product")
    return found + [
        subject("product", order.roles["product"], name, among=len(products))
        for name in products[:MAX_SUBJECTS]
    ]
