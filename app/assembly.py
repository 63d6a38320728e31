"""Builds the parts that the settings describe, each when it is first needed."""

from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from app.errors import UsageError
from app.settings import Settings
from app.trust import Trust, shop_permissions
from data.config import ShopConfig, load_config
from data.errors import ShopError
from data.storage import disk_errors, make_private_folder

if TYPE_CHECKING:
    from data.shop import Shop
    from data.store import Store
    from index.clauses import Clauses
    from index.library import Library
    from models.chat import Chat
    from models.embeddings import Embedder
    from workers.worker import Worker


class Assembly:
    """A Team without its graphs. Imports wait too: `order` and `query` need neither LangChain nor a model."""

    def __init__(self, settings: Settings) -> None:
        if not settings.shop.is_dir():
            raise UsageError(
                f"{settings.shop} is not a folder. Point --shop at the folder with your exports."
            )
        self.settings = settings
        self._trust = Trust(settings.home)
        self._chats: dict[str | None, Chat] = {}

    @cached_property
    def state(self) -> Path:
        """This shop's own folder under the home, for threads, notes and reports."""
        digest = sha256(bytes(self.settings.shop)).hexdigest()[:12]
        return _made(self.settings.home / "shops" / f"{self.settings.shop.name[:40]}-{digest}")

    @cached_property
    def cache(self) -> Path:
        """What can be deleted and is then rebuilt."""
        return _made(self.state / "cache")

    @cached_property
    def shop(self) -> "Shop":
        from data.shop import Shop

        return Shop(
            self.settings.shop,
            self.cache,
            self._is_trusted,
            self._team_state(),
            self._still_says,
            self._stated_currency,
        )

    def _team_state(self) -> Path:
        """Where pins and corrections are kept. Machines that share a folder know a shop by its name."""
        if not (self.settings.shared and (name := load_config(self.settings.shop).name)):
            return self.state
        return _made(self.settings.shared / f"shop-{sha256(name.encode()).hexdigest()[:16]}")

    @cached_property
    def _clauses(self) -> "Clauses":
        from index.clauses import Clauses

        return Clauses(self.settings.shop, self.cache)

    def _stated_currency(self, store: "Store") -> str | None:
        from index.amounts import currency_in_documents
        from index.documents import find_files

        with suppress(ShopError):
            where = self.settings.shop, self.cache
            return store.remembered("currency", find_files(*where), lambda: currency_in_documents(*where))
        return None

    def _still_says(self, source: str, text: str) -> bool:
        return self._clauses.stands(source, text)

    @cached_property
    def embedder(self) -> "Embedder":
        from models.embeddings import load_embeddings

        return load_embeddings(self.settings.embeddings, self.settings.openai_base_url, self._api_key)

    @cached_property
    def library(self) -> "Library":
        from index.library import Library

        return Library(self.settings.shop, self.cache / "index", self.embedder)

    @cached_property
    def workers(self) -> "dict[str, Worker]":
        from workers.roster import hire

        config = self.shop.config
        self._trust.require(shop_permissions(self.settings.shop, config))
        return hire(self.shop, self.library, self.embedder, self.settings.search, config.workers, self.chat)

    def chat(self, role: str, own: str | None = None) -> "Chat":
        """The model of "planner", "synthesis" or a worker. Roles with the same model share it."""
        from models.chat import open_chat

        spec = self.settings.model_for(role, own)
        if spec not in self._chats:
            self._chats[spec] = open_chat(
                spec,
                base_url=self.settings.openai_base_url,
                api_key=self._api_key,
                cache=self.cache,
                guided=self.settings.guided,
                context_tokens=self.settings.context,
                timeout=self.settings.timeout,
                replies=self.cache / "replies" if self.settings.cache_replies else None,
            )
        return self._chats[spec]

    async def aclose(self) -> None:
        """Lets go of the loaded tables, index and models. They are built again if needed."""
        self._chats.clear()
        for part in ("workers", "library", "embedder", "shop"):
            vars(self).pop(part, None)

    @property
    def _api_key(self) -> str | None:
        key = self.settings.openai_api_key
        return key.get_secret_value() if key else None

    def _is_trusted(self, config: ShopConfig) -> bool:
        return not self._trust.pending(shop_permissions(self.settings.shop, config))


def _made(folder: Path) -> Path:
    with disk_errors(folder):
        make_private_folder(folder)
    return folder
