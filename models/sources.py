"""Where a chat's replies come from: an endpoint, or a model embedded in this process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from models.errors import UnusableModelError
from models.prompt import Prompt
from models.weights import QUANTISATION, Weights

if TYPE_CHECKING:  # both import langchain_openai, which takes a second
    from models.client import Client
    from models.embedded import EmbeddedServer

OPENAI_URL = "https://api.openai.com/v1"


@dataclass
class Endpoint:
    name: str
    base_url: str
    api_key: str | None = field(repr=False)

    def __post_init__(self) -> None:
        if not _is_web_address(self.base_url):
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
        """An endpoint is already running, but importing its client takes time that is not the model's."""
        _ = self._client

    @asynccontextmanager
    async def ready_for(self, prompt: Prompt) -> AsyncIterator["Client"]:
        yield self._client

    @cached_property
    def _client(self) -> "Client":
        from models.client import Client

        return Client(self.name, self.base_url, self.api_key, f"The endpoint {self.address}")


@dataclass
class Embedded:
    weights: Weights
    prefixes: Path
    context_tokens: int
    _server: "EmbeddedServer" = field(init=False, repr=False)

    @property
    def name(self) -> str:
        return self.weights.name

    @property
    def identity(self) -> str:
        return f"{self.name} {QUANTISATION}"

    async def start(self) -> None:
        """Download, convert and load the model, as far as that is not done yet."""
        if not hasattr(self, "_server"):
            from models.embedded import embedded_server

            self._server = await embedded_server(self.weights, self.prefixes, self.context_tokens)

    @asynccontextmanager
    async def ready_for(self, prompt: Prompt) -> AsyncIterator["Client"]:
        async with self._server.ready_for(prompt) as client:
            yield client


def split_query(url: str) -> tuple[str, dict[str, str]]:
    """A route goes after the path and before the query, such as Azure's `?api-version=`."""
    address, _, query = url.partition("?")
    return address.rstrip("/").removesuffix("/chat/completions"), dict(parse_qsl(query))


def is_loopback(url: str) -> bool:
    """A proxy cannot reach a server on this machine, and has no business reading what is sent to it."""
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
