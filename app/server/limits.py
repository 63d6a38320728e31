"""How much the server takes on, and the queue that holds it to that."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from app.server.problems import RefusedError


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 1_000_000
    upload_bytes: int = 500_000_000  # one file, or what a zip unpacks to
    body_seconds: float = 30
    turns: int = 128  # at once; they mostly wait for a model
    tools: int = 4  # queries, searches, charts and downloads at once; they use the processor
    waiting: int = 256  # for each of the two
    waiting_seconds: float = 300
    jobs: int = 4  # reports at once; each is a process, which may load the embedded model


class Queue:
    def __init__(self, at_once: int, limits: Limits) -> None:
        self._places = asyncio.Semaphore(at_once)
        self._room, self._patience = at_once + limits.waiting, limits.waiting_seconds
        self._admitted = 0

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        if self._admitted >= self._room:
            raise _full()
        self._admitted += 1
        try:
            await self._wait()
            try:
                yield
            finally:
                self._places.release()
        finally:
            self._admitted -= 1

    async def _wait(self) -> None:
        try:
            async with asyncio.timeout(self._patience):
                await self._places.acquire()
        except TimeoutError:
            raise _full() from None


def _full() -> RefusedError:
    return RefusedError(429, "Storedesk is busy and its queue is full. Try again in a few seconds.")
