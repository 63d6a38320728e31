"""The orders worker: it looks up every order that its task names, and needs no chat model to do so."""

import asyncio

from data.shop import Shop, one_version
from models.chat import Chat
from tools.evidence import Evidence
from tools.order_ids import MAX_IDS, Mention, order_ids_in, orders_of
from tools.orders import orders_tool
from tools.sql.file_caveats import missing_order
from workers.worker import Brief, Claim, Report, Worker

DESCRIPTION = (
    "Looks up orders by id: status, dates, customer, carrier, lines, products, total, payments, tracking. "
    "Needs the order's id. Does not count, search or compare across orders."
)
AT_ONCE = 2  # more lookups would only fight over the interpreter, and all finish later


def orders_worker(shop: Shop, chat: Chat) -> Worker:
    places = asyncio.Semaphore(AT_ONCE)

    async def work(worker: Worker, brief: Brief) -> Report:
        with one_version():
            return await look_up(worker, brief)

    async def look_up(worker: Worker, brief: Brief) -> Report:
        mentions = await asyncio.to_thread(_wanted, shop, brief)
        if not mentions:
            return Report(status="empty", note="No order id was given. Which order do you mean?")
        if len(mentions) > MAX_IDS:
            return Report(status="failed", note=f"At most {MAX_IDS} orders can be looked up at once.")
        evidence: list[Evidence] = []
        missing = []
        for mention in mentions:
            async with places:
                found = await worker.tool.ainvoke(
                    {"order_id": mention.id or mention.typed, "question": brief.task}
                )
            evidence += [item for item in found if item not in evidence]
            missing += [] if found else [mention.typed]
        note = missing_order(shop.schema, " or ".join(missing)) if missing else ""
        if evidence and missing:  # beside the orders found, a missing one is a fact of the answer
            schema = shop.schema
            evidence.append(
                Evidence(kind="value", source=schema.tables[orders_of(schema).table].source, text=note)
            )
        return Report(status="done" if evidence else "empty", evidence=evidence, note=note)

    def claim(text: str) -> Claim:
        mentions = order_ids_in(shop, text)
        if any(mention.id for mention in mentions):
            return Claim(1.0)
        return Claim(0.9) if mentions else Claim(0)

    return Worker("orders", DESCRIPTION, orders_tool(shop), chat, work, claim=claim)


def _wanted(shop: Shop, brief: Brief) -> list[Mention]:
    """The orders in the task or, where it names none, those that earlier tasks found."""
    if mentions := order_ids_in(shop, brief.task):
        return mentions
    schema = shop.schema
    orders = orders_of(schema)
    names = {orders.id, *(join.many_column for join in schema.joins if join.one == orders.table)}
    ids: list[object] = []
    for item in brief.inputs:
        places = [index for index, name in enumerate(item.columns) if name in names]
        ids += [row[index] for row in item.rows for index in places[:1]]
        ids += [s.value for s in item.subjects if (s.table, s.column) == (orders.table, orders.id)]
        ids += [] if item.rows else [mention.id for mention in order_ids_in(shop, item.text)]
    return [Mention(text, text) for text in dict.fromkeys(str(value) for value in ids if value is not None)]
