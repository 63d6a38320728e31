"""The team. Adding a worker is one entry in ROSTER: the planner learns of it from its description."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from data.config import WorkerConfig
from data.shop import Shop
from index.library import Library
from models.chat import Chat
from models.embeddings import Embedder
from workers.analyst import analyst_worker
from workers.custom import check_names, customize
from workers.orders import orders_worker
from workers.policy import policy_worker
from workers.web import web_worker
from workers.worker import Worker


@dataclass(frozen=True)
class Kit:
    """What workers are built from."""

    shop: Shop
    library: Library
    embedder: Embedder
    search: str | None


ROSTER: dict[str, Callable[[Kit, Chat], Worker]] = {
    "orders": lambda kit, chat: orders_worker(kit.shop, chat, kit.library),
    "analyst": lambda kit, chat: analyst_worker(kit.shop, kit.embedder, chat),
    "policy": lambda kit, chat: policy_worker(kit.library, chat, kit.shop),
    "web": lambda kit, chat: web_worker(kit.search, kit.shop, chat),
}


def hire(
    kit: Kit, configs: Mapping[str, WorkerConfig], chat_for: Callable[[str, str | None], Chat]
) -> dict[str, Worker]:
    """The roster, as the [workers] sections of shop.toml change it."""
    check_names(configs, ROSTER)
    wanted = dict.fromkeys(ROSTER, WorkerConfig()) | dict(configs)
    wanted = {name: config for name, config in wanted.items() if config.enabled}
    chats = {name: chat_for(name, config.model) for name, config in wanted.items()}
    built_in = {name: _build(name, kit, chats[name]) for name in wanted if name in ROSTER}
    return customize(built_in, wanted, chats, kit.shop.folder, kit.embedder)


def _build(name: str, kit: Kit, chat: Chat) -> Worker:
    worker = ROSTER[name](kit, chat)
    # Building the index or loading the tables for the first time does not count against a task's time.
    first_use = partial(kit.library.search, "shop") if name == "policy" else lambda: kit.shop.schema
    return replace(worker, prepare=first_use)
