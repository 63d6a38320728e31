"""An embedded model's chat completions."""

import asyncio
import secrets
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from models.background import in_background
from models.client import Client, PerLoop
from models.llama import start_server
from models.prefixes import Prefixes
from models.prompt import Prompt
from models.weights import Weights


class EmbeddedServer:
    """One slot serves one call at a time; each call's stable prefix is swapped in from disk."""

    def __init__(self, gguf: Path, folder: Path, context_tokens: int) -> None:
        with suppress(OSError):  # then prefixes cannot be saved, which is reported when one is
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        key = secrets.token_urlsafe()
        self._server = start_server(gguf, context_tokens, key, folder)
        self.address: str = self._server.listening_address
        self._client = Client(gguf.stem, f"{self.address}/v1", key, "The embedded model")
        stat = gguf.stat()
        self._prefixes = Prefixes(self._client, folder, f"{gguf} {stat.st_size} {stat.st_mtime_ns}")
        self._slot = PerLoop(asyncio.Lock)

    @asynccontextmanager
    async def ready_for(self, prompt: Prompt) -> AsyncIterator[Client]:
        async with self._slot.get():
            await self._prefixes.load(prompt)
            yield self._client


_servers: WeakValueDictionary[tuple[Weights, Path, int], EmbeddedServer] = WeakValueDictionary()
_starting = threading.Lock()


async def embedded_server(weights: Weights, folder: Path, context_tokens: int) -> EmbeddedServer:
    """This model's server, shared by every chat in the process that uses it."""

    def find_or_start() -> EmbeddedServer:
        key = (weights, folder, context_tokens)
        with _starting:
            server = _servers.get(key) or EmbeddedServer(weights.obtain(), folder, context_tokens)
            _servers[key] = server
            return server

    return await in_background(find_or_start)
