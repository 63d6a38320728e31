"""The web worker. Its task is already a query, so it calls no model."""

from data.errors import ShopError
from data.shop import Shop
from models.chat import Chat
from tools.web import web_tool
from tools.web_services import SWITCHED_OFF
from workers.worker import Brief, Report, Worker

DESCRIPTION = (
    "Searches the public web for what the shop's own data cannot hold: competitors and their prices, "
    "outside reviews, recalls, market news. Write the task as a short search query that names the product "
    "or topic. It cannot look up customers or orders."
)
MAX_SUBJECTS = 3


def web_worker(search_setting: str | None, shop: Shop, chat: Chat) -> Worker:
    return Worker(
        "web", DESCRIPTION, web_tool(search_setting, shop), chat, _search if search_setting else _skip
    )


async def _skip(worker: Worker, brief: Brief) -> Report:
    return Report(status="skipped", note=f"That is not in the shop's data. {SWITCHED_OFF}")


async def _search(worker: Worker, brief: Brief) -> Report:
    private = [value for evidence in brief.inputs for value in evidence.personal]
    try:
        evidence = await worker.tool.ainvoke({"query": _query(brief), "private": private})
    except ShopError as error:
        return Report(status="failed", note=str(error))
    return Report.of(evidence, "The web search found nothing.")


def _query(brief: Brief) -> str:
    """The task, with the names that earlier tasks found: "our best seller" means nothing to the web."""
    subjects = [subject for evidence in brief.inputs for subject in evidence.subjects]
    names = list(dict.fromkeys(subject.label or subject.value for subject in subjects))
    if any(name.casefold() in brief.task.casefold() for name in names):
        return brief.task
    return " ".join([brief.task, *names[:MAX_SUBJECTS]])
