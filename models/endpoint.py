"""A model behind an OpenAI-compatible address."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from models.addresses import OPENAI_URL, is_web_address
from models.errors import UnusableModelError
from models.prompt import Prompt

if TYPE_CHECKING:  # it imports langchain_openai, which takes a second
    from models.client import Client


@dataclass
class Endpoint:
    name: str
    base_url: str
    api_key: str | None = field(repr=False)

    def __post_init__(self) -> None:
        if not is_web_address(self.base_url):
            raise UnusableModelError(
                "OPENAI_BASE_URL is no web address. Write it like http://localhost:11434/v1."
            )
        if self.base_url == OPENAI_URL and not self.api_key:
            raise UnusableModelError(
                "OpenAI needs a key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server."
            )
        if self.api_key and not (self.api_key.isascii() and self.api_key.isprintable()):
            raise UnusableModelError("OPENAI_API_KEY holds a character that no key has. Copy it again.")

    @property
    def address(self) -> str:
        """Without the password or query, either of which may be a secret."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def identity(self) -> str:
        return f"{self.name} at {self.address}"

    async def start(self) -> None:
        """Imports the client now, so that the import is not counted as the model's time."""
        _ = self._client

    @asynccontextmanager
    async def ready_for(self, prompt: Prompt) -> AsyncIterator["Client"]:
        yield self._client

    @cached_property
    def _client(self) -> "Client":
        from models.client import Client

        return Client(self.name, self.base_url, self.api_key, f"The endpoint {self.address}")
