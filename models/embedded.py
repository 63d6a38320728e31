"""A chat model that runs inside this process."""

import asyncio
import secrets
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from models.background import PerLoop, in_background
from models.llama import start_server
from models.prompt import Prompt
from models.weights import QUANTISATION, Weights

if TYPE_CHECKING:  # it imports langchain_openai, which takes a second
    from models.client import Client


class Embedded:
    """One slot serves one call at a time; each call's stable prefix is swapped in from disk."""

    def __init__(self, weights: Weights, prefixes: Path, context_tokens: int) -> None:
        self.weights, self.name, self.identity = weights, weights.name, f"{weights.name} {QUANTISATION}"
        self._folder, self._context_tokens = prefixes, context_tokens
        self._slot = PerLoop(asyncio.Lock)
        self._starting = threading.Lock()
        self.address = ""  # of its server, once that runs

    async def start(self) -> None:
        """Download, convert and load the model, as far as that is not done yet."""
        if not self.address:
            await in_background(self._start)

    @asynccontextmanager
    async def ready_for(self, prompt: Prompt) -> AsyncIterator["Client"]:
        async with self._slot.get():
            await self._prefixes.load(prompt)
            yield self._client

    def _start(self) -> None:
        from models.client import Client
        from models.prefixes import Prefixes

        with self._starting:
            if self.address:
                return
            gguf, key = self.weights.obtain(), secrets.token_urlsafe()
            with suppress(OSError):  # then prefixes cannot be saved, which is reported when one is
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._server = start_server(gguf, self._context_tokens, key, self._folder)
            address, stat = self._server.listening_address, gguf.stat()
            self._client = Client(gguf.stem, f"{address}/v1", key, "The embedded model")
            self._prefixes = Prefixes(self._client, self._folder, f"{gguf} {stat.st_size} {stat.st_mtime_ns}")
            self.address = address


_in_use: WeakValueDictionary[tuple[Weights, Path, int], Embedded] = WeakValueDictionary()


def shared_model(weights: Weights, prefixes: Path, context_tokens: int) -> Embedded:
    """Every chat in the process that uses this model shares one copy of it."""
    key = (weights, prefixes, context_tokens)
    return _in_use.setdefault(key, Embedded(*key))
