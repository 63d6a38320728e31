"""The orders tool: what is asked about one order, as evidence."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from data.names import literal
from data.schema import Column
from data.shop import Shop
from tools.analysis.query import reference
from tools.evidence import MAX_EVIDENCE_ROWS, MAX_SUBJECTS, Evidence, Receipt, Subject
from tools.formats import capitalised, spaced
from tools.orders import aspects as say
from tools.orders import named
from tools.orders.aspects import ASPECTS
from tools.orders.columns import label, line_columns, own_columns
from tools.orders.progress import money_back, progress, stage
from tools.orders.record import Lacking, Order, listed_elsewhere, look_up_order
from tools.query import clause_evidence
from tools.sql.receipt import definition

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from index.library import Library
    from tools.rules.answers import Enquiry

CARD, WHOLE = "card", "whole"
VERDICTS = ("can_return", "can_cancel", "warranty", "refund_due")
_OF_PROGRESS = ("status", "shipped", "delivered", CARD, WHOLE)
_FOR_STAFF = ("customer", "email")


class Answer(NamedTuple):
    text: str
    for_customer: str
    passages: list[Evidence]


def orders_tool(shop: Shop, library: "Library") -> "BaseTool":
    from langchain_core.tools import StructuredTool

    def order(
        order_id: str, aspects: Sequence[str] = (WHOLE,), question: str = "", called: str = ""
    ) -> list[Evidence]:
        """Looks up one order by its id. An aspect is a built-in one, a role, a table or `table.column`."""
        if not (found := look_up_order(shop, order_id)):
            if elsewhere := listed_elsewhere(shop, order_id):
                raise Lacking(elsewhere)
            return []
        from tools.rules.answers import Enquiry

        enquiry = Enquiry(shop, library, found, question, is_a_claim=not {*aspects}.isdisjoint(VERDICTS))
        if found.total("refund") and enquiry.looks_back:  # what was paid back needs no verdict
            aspects = list(dict.fromkeys("refund" if each == "refund_due" else each for each in aspects))
        return _answered(found, aspects, called or f"order {found.id}", enquiry, question)

    return StructuredTool.from_function(order)


def whole_card(order: Order) -> str:
    return _evidence(order, _answer(order, WHOLE, f"Order {order.id}").text).context


def _answered(order: Order, aspects: Sequence[str], it: str, enquiry: "Enquiry", said: str) -> list[Evidence]:
    """A sentence for each aspect, then the clauses behind them. Raises Lacking if the data has none."""

    def wanted() -> Iterator[str]:
        if enquiry.is_fault and list(aspects) == ["status"] and order.stage in ("shipped", "delivered"):
            yield "can_return"  # the verdict leads
        yield from aspects
        covered = {*aspects, *["status"] * bool(answers and {*aspects} & {*_OF_PROGRESS})}
        yield from (each for each in dict.fromkeys(enquiry.unasked(bool(answers))) if each not in covered)

    answers: list[Answer] = []
    told: list[str] = []
    for aspect in wanted():
        called = "the order" if answers else it
        try:
            answers.append(
                enquiry.verdict(aspect, called, aspects)
                if aspect in VERDICTS
                else _answer(order, aspect, called, said)
            )
            told.append(answers[-1].text)
            if enquiry.is_fault and aspect in _OF_PROGRESS:  # they know that it came
                answers[-1] = answers[-1]._replace(for_customer="")
        except Lacking as lack:
            told.append(str(lack))
    if not answers:
        raise Lacking(_joined(told, it))
    is_lacking = len(told) > len(answers)
    if order.stage in ("cancelled", "unsold") and not re.search("cancelled|marked as", " ".join(told)):
        told.append(f"It {stage(order)}.")
    evidence, (clauses, next_step) = _evidence(order, _joined(told, it)), enquiry.follow_up(is_lacking)
    facts = _joined([each.for_customer for each in answers], f"your order {order.id}")
    facts = re.sub(rf"(?<=\. )Your order {re.escape(order.id)}\b", "It", facts)
    evidence.for_customer = f"{facts}\n\n{next_step}"
    passages = [*(passage for each in answers for passage in each.passages), *clauses]
    once = {p.text: p for p in passages} | {p.text: p for p in passages if p.for_customer}
    return [evidence, *once.values()]


def _answer(order: Order, aspect: str, it: str, question: str = "") -> Answer:
    column = _column(order, aspect)
    text = _sentence(order, it, aspect, question)
    return Answer(text, _for_customer(order, aspect), clause_evidence([column] if column else []))


def aspect_for(column: Column, name: str = "") -> str:
    """`name` is what to call it, where its own is abbreviated."""
    return f"{column.table}.{column.name}" + f"\t{name}" * (name not in ("", label(column.name)))


def _column(order: Order, aspect: str) -> Column | None:
    meant = (c for c in order.layout.schema.columns if aspect.partition("\t")[0] == aspect_for(c))
    return None if aspect in ASPECTS else order.roles.get(aspect) or next(meant, None)


def _sentence(order: Order, it: str, aspect: str, question: str) -> str:
    if aspect in (CARD, WHOLE):
        return "\n".join(
            [
                " ".join(say.card(order, it)),
                *([*named.details(order), *order.notes] if aspect == WHOLE else []),
            ]
        )
    if aspect == "status" and not (order.stage or order.marks):
        return f"{ASPECTS[aspect](order, it)} The data has no status or shipping date for it."
    if aspect == "items":
        return say.items(order, it, question)
    if aspect in ASPECTS:
        return ASPECTS[aspect](order, it)
    if column := _column(order, aspect):
        return named.of_column(
            order, it, column, label(aspect) if aspect in order.roles else aspect.partition("\t")[2]
        )
    if aspect in order.layout.schema.tables:
        return named.of_table(order, it, aspect)
    return named.of_words(order, it, aspect.strip('"'))


def _for_customer(order: Order, aspect: str) -> str:
    """Built-in aspects and dates only: another column may be a cost, a risk score or a staff note."""
    it = f"your order {order.id}"
    if aspect == "refund":
        nothing = f"I can't see a refund for {it} yet." if "refund" in order.roles else progress(order, it)
        return money_back(order, it) or nothing
    if aspect in (*_OF_PROGRESS, "payment"):
        told = [progress(order, it), money_back(order, "It")]
        with suppress(Lacking):
            told += [ASPECTS["tracking"](order, "it")] if order.stage == "shipped" else []
        if aspect == "payment" and (paid := next((m for m in order.marks if m.endswith("paid")), "")):
            told.append(f"Our records show it as {paid}.")
        return spaced(*told)
    if (column := _column(order, aspect)) and column.role == "date" and order.layout.distance(column) == 0:
        return _sentence(order, it, aspect, "")
    is_told = aspect in ASPECTS and aspect not in _FOR_STAFF
    return ASPECTS[aspect](order, it).partition("The data ")[0].strip() if is_told else ""


def _joined(texts: Sequence[str], it: str) -> str:
    """Several aspects may each mention how far the order has got."""
    sentences: dict[str, str] = {}
    for sentence in (
        part
        for text in texts
        for part in re.split(
            r"(?<=\.) (?=It |The |For |This |No |Order |Your |I |Good |That )", capitalised(text)
        )
    ):
        sentences.setdefault(
            re.sub(f"(?i)\\b(it|the order|{re.escape(it)})\\b|^(yes|no), ", "", sentence).lower(), sentence
        )
    return spaced(*sentences.values())


def _evidence(order: Order, text: str) -> Evidence:
    layout, columns = order.layout, [column for column in line_columns(order) if not column.derived]
    part = layout.lines or layout.head
    rows = order.rows[part.table.name]
    lines = [f"- {say.priced(order, item)}" for item in order.items if item.name]
    card = [" ".join(say.card(order, f"Order {order.id}")), *named.details(order)]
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
