"""What data a shop has, and what could be asked of it."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from data.names import quote, singular, words
from index.documents import find_files
from tools.analysis.builder import select
from tools.analysis.figures import NoData
from tools.analysis.inquiry import Inquiry
from tools.analysis.remarks import left_out
from tools.evidence import Evidence
from tools.formats import counted, day, first_of, listed, sentence

NAMED = 5
_HELD = {"orders": "orders", "customers": "customers", "reviews": "reviews", "returns": "returned units"}
KINDS_OF_DATA = {"stock": "stock levels", "profit": "costs", "refunds": "refunds", "rating": "reviews"}


def contents(inquiry: Inquiry) -> list[Evidence]:
    tables, folder = inquiry.schema.own_tables, inquiry.shop.folder
    documents = [PurePosixPath(file.name).stem for file in find_files(folder, folder / ".storedesk")]
    papers = f"{counted(len(documents), 'document')} ({_some(documents)})" if documents else ""
    if not tables:
        raise NoData(
            f"The shop has {papers and f'{papers}, but '}no tables yet. Add your exports to its folder."
        )
    is_shop = inquiry.has("orders")
    counts = {noun: f"measure.{name}" for name, noun in _HELD.items() if is_shop and inquiry.has(name)}
    if is_shop and inquiry.has("product_key"):
        counts = {"orders": "", "products": "count(DISTINCT by.product_key)"} | counts
    parts = {noun: f"({select(sql)})" for noun, sql in counts.items()}
    parts = parts or {name: f"(SELECT count(*) FROM {quote(name)})" for name in list(tables)[:NAMED]}
    result, [row] = inquiry.run(
        "SELECT " + ", ".join(f"{sql} AS {quote(noun)}" for noun, sql in parts.items())
    )
    held = [
        counted(n, singular(noun)) if is_shop else f"{counted(n, 'row')} in {noun}"
        for noun, n in row.items()
        if n
    ]
    span = inquiry.span
    also = [label for name, label in KINDS_OF_DATA.items() if inquiry.has(name) and label not in counts]
    lacking = [label for name, label in KINDS_OF_DATA.items() if is_shop and not inquiry.has(name)]
    files = [
        *{PurePosixPath(f.partition(" > ")[0]).name: 1 for table in tables.values() for f in table.files}
    ]
    said = [
        sentence(
            "The data holds",
            listed(held or ["no rows"]) + (f", from {day(span.start)} to {day(span.end)}" if span else ""),
        ),
        left_out(inquiry.schema),
        sentence("It also has", listed(list(filter(None, [*also, papers])))) if also or papers else "",
        sentence("It has no", listed(lacking, "or")) if lacking else "",
        sentence("The tables come from", _some(files)),
        "You could ask:",
    ]
    text = "\n".join([" ".join(filter(None, said)), *(f"- {q}" for q in list(_questions(inquiry))[:3])])
    return [inquiry.evidence(result, text, "What the shop's files hold")]


def _some(names: list[str]) -> str:
    return listed(first_of(names, NAMED))


def _questions(inquiry: Inquiry) -> Iterator[str]:
    """Example questions that this shop's data can answer."""
    if inquiry.has("sales", "order_date") and inquiry.span and inquiry.periods[1]:
        yield f"Why did sales change {inquiry.periods[0].phrase}?"
    if inquiry.has("stock", "product"):
        yield "What do we need to reorder?"
    if inquiry.has("review_text"):
        yield "What do customers complain about?"
    if inquiry.has("return_reason"):
        yield "Why do things get returned?"
    if inquiry.has("profit", "product"):
        yield "Which products make the most profit?"
    if inquiry.has("sales", "customer"):
        yield "Who are our best customers?"
    if inquiry.has("units", "product", "order"):
        yield from ("What are our best sellers?", "Which products are bought together?")
    if inquiry.has("average_order_value"):
        yield "What is our average order value?"
    for table in sorted(inquiry.schema.own_tables.values(), key=lambda table: -table.rows):
        kinds = [" ".join(words(c.name)) for c in table.columns if c.role == "category"]
        numbers = [" ".join(words(c.name)) for c in table.columns if c.role == "measure"]
        yield from (f"What is the most common {kind}?" for kind in kinds[:1])
        yield from (f"What is the average {number}?" for number in numbers[:1])
        yield f"How many rows does {table.title} have?"
