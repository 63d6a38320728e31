"""The orders worker: it finds the orders that are meant and what is asked of them, with no chat model."""

import asyncio
from collections.abc import Sequence

from data.shop import Shop, one_version
from index.library import Library
from models.chat import Chat
from tools.evidence import Evidence
from tools.order_tool import orders_tool
from tools.orders.ids import MAX_IDS, Mention, order_ids_in, orders_of
from tools.orders.record import Lacking
from tools.sql.file_caveats import missing_order
from workers.link.errors import Unlinked
from workers.link.orders import aspects_of, order_at_end
from workers.worker import Brief, Claim, Report, Worker

DESCRIPTION = (
    "Looks up orders by id: status, dates, customer, carrier, lines, products, total, payments, tracking. "
    "Needs the order's id. Does not count, search or compare across orders."
)
AT_ONCE = 2  # more lookups would only fight over the interpreter, and all finish later


def orders_worker(shop: Shop, chat: Chat, library: Library) -> Worker:
    places = asyncio.Semaphore(AT_ONCE)

    async def work(worker: Worker, brief: Brief) -> Report:
        with one_version():
            try:
                return await look_up(worker, brief)
            except Unlinked as error:
                return Report(status="empty", note=str(error))

    async def look_up(worker: Worker, brief: Brief) -> Report:
        ids, called = await asyncio.to_thread(_wanted, shop, brief)
        if not ids:
            return Report(status="empty", note="No order id was given. Which order do you mean?")
        if len(ids) > MAX_IDS:
            return Report(status="failed", note=f"At most {MAX_IDS} orders can be looked up at once.")
        question = brief.request.said if brief.request else brief.task
        aspects = await asyncio.to_thread(aspects_of, brief.request, question, shop)
        evidence: list[Evidence] = []
        missing, notes = [], []
        for typed in ids:
            call = {"order_id": typed, "aspects": aspects, "question": question, "called": called}
            try:
                async with places:
                    found = await worker.tool.ainvoke(call)
            except Lacking as lack:
                notes.append(str(lack))
                continue
            evidence += [item for item in found if item not in evidence]
            missing += [] if found else [typed]
        notes += [missing_order(shop.schema, " or ".join(missing))] if missing else []
        note = " ".join(notes)
        if evidence and note:  # when other orders were found, the answer must mention the missing ones
            source = shop.schema.tables[orders_of(shop.schema).table].source
            evidence.append(Evidence(kind="value", source=source, text=note))
        return Report(status="done" if evidence else "empty", evidence=evidence, note=note)

    def claim(text: str) -> Claim:
        mentions = order_ids_in(shop, text)
        return Claim(1.0 if any(mention.id for mention in mentions) else 0.9 if mentions else 0)

    return Worker("orders", DESCRIPTION, orders_tool(shop, library), chat, work, claim=claim)


def _wanted(shop: Shop, brief: Brief) -> tuple[list[str], str]:
    """The ids, and what to call an order that was not asked for by its id."""
    request = brief.request
    if request and request.kind in ("latest", "first"):
        found, called = order_at_end(request, shop)
        return [found], called
    mentions: Sequence[Mention] = () if request else order_ids_in(shop, brief.task)
    typed = [term.words for term in request.terms] if request else [m.id or m.typed for m in mentions]
    ids = list(dict.fromkeys(typed or _found_earlier(shop, brief.inputs)))
    return (ids[request.number - 1 : request.number] if request and request.number else ids), ""


def _found_earlier(shop: Shop, inputs: Sequence[Evidence]) -> list[str]:
    orders = orders_of(shop.schema)
    names = {orders.id, *(join.many_column for join in shop.schema.joins if join.one == orders.table)}
    key = orders.table, orders.id
    ids: list[object] = []
    for item in inputs:
        places = [index for index, name in enumerate(item.columns) if name in names]
        ids += [row[index] for row in item.rows for index in places[:1]]
        ids += [s.value for s in item.subjects if s.field == "order" or (s.table, s.column) == key]
        ids += [] if item.rows else [mention.id for mention in order_ids_in(shop, item.text)]
    return [str(value) for value in ids if value is not None]
