"""The team's workers. The planner learns of each from its description."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from data.config import WorkerConfig
from data.shop import Shop
from index.library import Library
from models.chat import Chat
from models.embeddings import Embedder
from tools.policy import AS_THE_ANSWER, FOR_A_READER
from workers.analyst import analyst_worker, by_reading, by_writing
from workers.custom import check_names, customize
from workers.custom_calls import Caller, SmallCaller
from workers.orders import orders_worker
from workers.policy import policy_worker
from workers.web import web_worker
from workers.worker import Worker

ROSTER = ("orders", "analyst", "policy", "web")


def hire(
    shop: Shop,
    library: Library,
    embedder: Embedder,
    search: str | None,
    configs: Mapping[str, WorkerConfig],
    chat_for: Callable[[str, str | None], Chat],
) -> dict[str, Worker]:
    """The roster, as shop.toml changes it. Each worker is built here to suit the size of its model."""

    def built_in(name: str, chat: Chat) -> Worker:
        match name:
            case "orders":
                worker = orders_worker(shop, chat, library)
            case "analyst":
                worker = analyst_worker(
                    shop, embedder, chat, by_writing if chat.is_large else by_reading, library
                )
            case "policy":
                worker = policy_worker(library, chat, shop, FOR_A_READER if chat.is_large else AS_THE_ANSWER)
            case _:
                worker = web_worker(search, shop, chat)
        # Building the index or loading the tables for the first time does not count against a task's time.
        first_use = partial(library.search, "shop") if name == "policy" else lambda: shop.schema
        return replace(worker, prepare=first_use)

    check_names(configs, ROSTER)
    wanted = dict.fromkeys(ROSTER, WorkerConfig()) | dict(configs)
    wanted = {name: config for name, config in wanted.items() if config.enabled}
    chats = {name: chat_for(name, config.model) for name, config in wanted.items()}
    workers = {name: built_in(name, chat) for name, chat in chats.items() if name in ROSTER}
    callers = {name: Caller(c) if c.is_large else SmallCaller(c, embedder) for name, c in chats.items()}
    return customize(workers, wanted, callers, shop.folder, embedder)
