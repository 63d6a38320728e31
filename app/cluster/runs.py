"""A request's way to a worker and its events' way back. Both pass through PostgreSQL, never Temporal."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from hashlib import sha256
from typing import Any, Literal

import psycopg
from pydantic import BaseModel, TypeAdapter

from app.cluster.database import Database
from app.errors import UsageError, explain
from data.errors import ShopError
from graph.errors import (
    ClusterError,
    NotFoundError,
    RequestError,
    StalePauseError,
    StorageError,
    ThreadBusyError,
)
from graph.events import Decision, Event, Finished
from models.errors import ModelError, UnusableModelError

CHANNEL = "storedesk_events"
PASSED_ON = {
    kind.__name__: kind
    for kind in (
        RequestError,
        NotFoundError,
        StalePauseError,
        ThreadBusyError,
        StorageError,
        ShopError,
        UnusableModelError,
        ModelError,
        UsageError,
    )
}

# The row lock keeps numbers in the order of their commits, even while two attempts overlap.
PUBLISH = f"""
WITH added AS (
    INSERT INTO events (run, mark, body) SELECT id, %(mark)s, %(body)s FROM runs WHERE id = %(run)s FOR UPDATE
    ON CONFLICT DO NOTHING RETURNING run
)
SELECT pg_notify('{CHANNEL}', run) FROM added
"""
EVENTS = "SELECT number, body FROM events WHERE run = %(run)s AND number > %(after)s ORDER BY number"


class RunRequest(BaseModel):
    """A new turn if it has `asked`. Otherwise the thread's unfinished one goes on."""

    key: str
    thread: str | None
    asked: dict[str, Any] | None = None  # a Question
    decision: Decision | None = None


class Failed(BaseModel):
    """In place of `Finished`: the error that the turn would have raised in the client's own process."""

    type: Literal["failed"] = "failed"
    kind: str
    message: str

    @classmethod
    def of(cls, error: Exception) -> "Failed":
        kinds = (kind.__name__ for kind in type(error).__mro__ if kind in PASSED_ON.values())
        return cls(kind=next(kinds, ""), message=explain(error))

    def error(self) -> Exception:
        return PASSED_ON.get(self.kind, ClusterError)(self.message)


_MESSAGES: TypeAdapter[Event | Failed] = TypeAdapter(Event | Failed)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._watched: dict[str, asyncio.Event] = {}

    async def add(self, run: str, request: RunRequest) -> None:
        await self._database.execute(
            "INSERT INTO runs (id, thread, request) VALUES (%(run)s, %(key)s, %(request)s)",
            run=run,
            key=request.key,
            request=request.model_dump_json(),
        )

    async def get(self, run: str) -> tuple[RunRequest, str | None] | None:
        """The request, and where its thread stood when an earlier attempt began. None if withdrawn."""
        rows = await self._database.execute("SELECT * FROM runs WHERE id = %(run)s", run=run)
        return (RunRequest.model_validate_json(rows[0]["request"]), rows[0]["began_at"]) if rows else None

    async def begin(self, run: str, position: str) -> None:
        begin = "UPDATE runs SET began_at = %(position)s WHERE id = %(run)s"
        await self._database.execute(begin, run=run, position=position)

    async def remove(self, run: str) -> None:
        await self._database.execute("DELETE FROM runs WHERE id = %(run)s", run=run)

    async def remove_abandoned(self, after: timedelta) -> None:
        await self._database.execute("DELETE FROM runs WHERE created < now() - %(after)s", after=after)

    async def publish(self, run: str, message: Event | Failed) -> None:
        await self._database.execute(PUBLISH, run=run, mark=_mark(message), body=message.model_dump_json())

    async def published(self, run: str, after: int) -> dict[int, Event | Failed]:
        rows = await self._database.execute(EVENTS, run=run, after=after)
        return {row["number"]: _MESSAGES.validate_json(row["body"]) for row in rows}

    @contextmanager
    def watching(self, run: str) -> Iterator[asyncio.Event]:
        """A flag that `listen` raises when the run has news. A notice can be lost, so look anyway too."""
        news = self._watched[run] = asyncio.Event()
        try:
            yield news
        finally:
            del self._watched[run]

    async def listen(self) -> None:
        """One connection serves all of a process's streams. Runs until it is cancelled."""
        while True:
            with suppress(psycopg.Error):
                async with await self._database.connect() as connection:
                    await connection.execute(f"LISTEN {CHANNEL}")
                    async for notice in connection.notifies():
                        if news := self._watched.get(notice.payload):
                            news.set()
            await asyncio.sleep(1)


def _mark(message: Event | Failed) -> str:
    """A key that drops repeats: a worker that takes a run over sends some of its events again."""
    if isinstance(message, Finished | Failed):
        return "end"
    named = message.model_dump_json(include={"type": True, "tasks": True, "task": {"id", "worker", "task"}})
    return sha256(named.encode()).hexdigest()
