"""LangGraph's SQLite checkpointer, for a graph that runs on an event loop.

Its own async one goes to a thread and back four times for each write, and on a busy server every trip queues.
"""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver

from graph.serializer import PlainJson

T = TypeVar("T")


class OneTripSaver(SqliteSaver):
    """Calls run in order on a thread of its own, and whole: cancelling never leaves a write half made."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection, serde=PlainJson())
        self._executor = ThreadPoolExecutor(1)

    async def run(self, call: Callable[..., T], *args: Any, **options: Any) -> T:
        return await asyncio.wrap_future(self._executor.submit(call, *args, **options))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self.run(self.get_tuple, config)

    async def aput(self, *args: Any, **options: Any) -> RunnableConfig:
        return await self.run(self.put, *args, **options)

    async def aput_writes(self, *args: Any, **options: Any) -> None:
        await self.run(self.put_writes, *args, **options)

    async def adelete_thread(self, thread_id: str) -> None:
        await self.run(self.delete_thread, thread_id)

    async def aclose(self) -> None:
        try:
            await self.run(self.conn.close)
        finally:
            self._executor.shutdown(wait=False)
