"""Questions to start with, drawn from this shop's catalogue and documents."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from data.catalogue.measures import groups, measures
from data.names import quote
from data.shop import Shop
from index.library import Library
from workers.reader import AS_WRITTEN

FIGURES, HEADINGS = 6, 2
_TOPIC = re.compile(r"[^\W\d]+(?: [^\W\d]+){0,2}")  # up to three plain words; more is a title
# The measures and groups that each needs, the question and its steps. The first that fit are offered.
_STARTERS = (
    ("sales date", "Sales by month", "show sales by month"),
    ("sales product", "Top 5 products by sales", "show sales by product top 5"),
    ("stock", "What should we reorder?", "restock"),
    ("review_text", "What do customers complain about?", "themes bad"),
    ("margin category", "Margin by category", "show margin by category"),
    ("sales customer", "Top 5 customers by sales", "show sales by customer top 5"),
    ("returns product", "Which products come back most?", "show returns by product top 5"),
    ("sales country", "Sales by country", "show sales by country"),
    ("orders date", "Orders by month", "show orders by month"),
    ("orders status", "Orders by status", "show orders by status"),
    ("", "What data is there?", "describe"),
)


@dataclass(frozen=True)
class Suggestion:
    worker: str
    question: str
    message: str  # the same as steps, which need no model


def suggestions(shop: Shop, library: Library) -> list[Suggestion]:
    found = {
        "analyst": islice(_about_tables(shop), FIGURES),
        "orders": _about_an_order(shop),
        "policy": islice(_about_documents(library), HEADINGS),
    }
    return [
        Suggestion(worker, question, AS_WRITTEN + steps)
        for worker, questions in found.items()
        for question, steps in questions
    ]


def _about_tables(shop: Shop) -> Iterator[tuple[str, str]]:
    schema = shop.schema
    has = {name for name, measure in measures(schema).items() if measure.available}
    has |= {name for name, column in groups(schema).items() if column.distinct != 1}
    has |= {"review_text"} & set(schema.catalogue.roles)
    for needs, question, steps in _STARTERS:
        if schema.tables and has >= set(needs.split()):
            yield question, steps


def _about_an_order(shop: Shop) -> Iterator[tuple[str, str]]:
    if orders := shop.schema.orders:
        key = quote(orders.id)
        latest = f"{quote(orders.date)} DESC NULLS LAST, {key} DESC" if orders.date else f"{key} DESC"
        sql = f"SELECT {key} FROM {quote(orders.table)} WHERE {key} IS NOT NULL ORDER BY {latest} LIMIT 1"
        with shop.cursor() as cursor:
            found = cursor.execute(sql).fetchall()
        yield from ((f"Where is order {id_}?", f"order {_quoted(id_)} ask status") for (id_,) in found)


def _about_documents(library: Library) -> Iterator[tuple[str, str]]:
    """The first section of each document. Those at the top of the folder are likeliest to be policies."""
    sections: dict[str, str] = {}
    for passage in sorted(library.passages(), key=lambda passage: passage.file.count("/")):
        if len(passage.headings) > 1:
            sections.setdefault(passage.file, passage.headings[-1].lstrip("0123456789.) "))
    for heading in dict.fromkeys(sections.values()):
        if heading.endswith("?") or _TOPIC.fullmatch(heading):
            question = heading if heading.endswith("?") else f"What is our policy on {heading.lower()}?"
            yield question, f"docs {_quoted(question)}"


def _quoted(words: object) -> str:
    return '"' + str(words).replace('"', "") + '"'
