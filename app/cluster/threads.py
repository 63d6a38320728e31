"""One shop's threads in PostgreSQL.

A turn holds its thread by a lease, and every write checks the lease in the same transaction. So a process
that froze, and lost its thread to another, cannot write when it wakes.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from datetime import timedelta
from hashlib import sha256
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

from app.cluster.database import Connection, Database, database_errors
from app.threads import OpenThread, ThreadSummary, busy, unknown
from graph.errors import ClusterError, RequestError
from graph.events import Answer
from graph.serializer import PlainJson

LEASE = timedelta(seconds=15)

CLAIM = """
INSERT INTO threads VALUES (%(key)s, %(shop)s, %(name)s, %(run)s, %(holder)s, now() + %(lease)s)
ON CONFLICT (key) DO UPDATE SET run = excluded.run, holder = excluded.holder, held_until = excluded.held_until
WHERE threads.held_until <= now() OR threads.run = excluded.run
RETURNING key
"""
TAKE_OVER = """
UPDATE threads SET holder = %(holder)s, held_until = now() + %(lease)s WHERE key = %(key)s AND run = %(run)s
RETURNING key
"""
RENEW = "UPDATE threads SET held_until = now() + %(lease)s WHERE key = %(key)s AND holder = %(holder)s"
RELEASE = "UPDATE threads SET holder = NULL, held_until = now() WHERE key = %(key)s AND holder = %(holder)s"
FILE = "INSERT INTO turns VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING"
KEEP_LATEST = """
WITH latest AS (SELECT * FROM checkpoints WHERE thread_id = %(key)s ORDER BY checkpoint_id DESC LIMIT 1),
older AS (
    DELETE FROM checkpoints WHERE thread_id = %(key)s AND checkpoint_id < (SELECT checkpoint_id FROM latest)
),
writes AS (DELETE FROM checkpoint_writes WHERE thread_id = %(key)s)
DELETE FROM checkpoint_blobs WHERE thread_id = %(key)s
    AND version IS DISTINCT FROM (SELECT checkpoint -> 'channel_versions' ->> channel FROM latest)
"""
SUMMARIES = """
SELECT name,
    coalesce(last.turn, 0) AS turns,
    coalesce(last.asked_at, '') AS updated,
    coalesce((SELECT question FROM turns WHERE thread = key ORDER BY turn LIMIT 1), '') AS question,
    (SELECT count(*) > 1 FROM checkpoints WHERE thread_id = key) AS unfinished
FROM threads
LEFT JOIN LATERAL (SELECT * FROM turns WHERE thread = key ORDER BY turn DESC LIMIT 1) last ON true
WHERE shop = %(shop)s AND name IS NOT NULL
ORDER BY updated DESC
"""
LATEST_ANSWERS = "SELECT answer FROM turns WHERE thread = %(key)s ORDER BY turn DESC LIMIT %(last)s"


class PostgresThreads:
    def __init__(self, database: Database, shop: str) -> None:
        self._database, self._shop = database, shop

    def key(self, name: str | None) -> str:
        """A one-off turn, which has no name, gets a new key each time."""
        return sha256(json.dumps([self._shop, name]).encode()).hexdigest()[:32] if name else uuid4().hex

    def open(self, name: str) -> AbstractAsyncContextManager[OpenThread]:
        return self.hold(self.key(name), name, run=uuid4().hex)

    @asynccontextmanager
    async def hold(
        self, key: str, name: str | None, run: str, take_over: bool = False
    ) -> AsyncIterator[OpenThread]:
        """With `take_over`, from an earlier attempt at the same run, and only if no other came between."""
        lease = _Lease(self._database, key)
        renewing = asyncio.create_task(lease.keep())
        try:
            claim = TAKE_OVER if take_over else CLAIM
            if not await self._database.execute(claim, shop=self._shop, name=name, run=run, **lease.terms):
                raise _overtaken() if take_over else busy(name or key)
            yield OpenThread(key, _LeasedSaver(lease), lease.file)
        finally:
            renewing.cancel()
            await self._database.despite_cancellation(lease.release())

    async def summaries(self) -> list[ThreadSummary]:
        return [ThreadSummary(**row) for row in await self._database.execute(SUMMARIES, shop=self._shop)]

    async def answers(self, name: str, last: int | None = None) -> list[Answer]:
        rows = await self._database.execute(LATEST_ANSWERS, key=await self._existing(name), last=last)
        return [Answer.model_validate_json(row["answer"]) for row in reversed(rows)]

    async def delete(self, name: str) -> None:
        key = await self._existing(name)
        async with self.open(name):
            await self.erase(key)

    async def erase(self, key: str) -> None:
        async with self._database.transaction() as connection:
            await connection.execute("DELETE FROM threads WHERE key = %s", [key])
            await connection.execute("DELETE FROM runs WHERE thread = %s", [key])
            await AsyncPostgresSaver(connection).adelete_thread(key)

    async def erase_abandoned(self, after: timedelta) -> None:
        """One-off turns whose server died before it could erase them."""
        abandoned = "SELECT key FROM threads WHERE name IS NULL AND held_until < now() - %(after)s"
        for row in await self._database.execute(abandoned, after=after):
            await self.erase(row["key"])

    async def _existing(self, name: str) -> str:
        key = self.key(name)
        if not await self._database.execute("SELECT 1 FROM threads WHERE key = %(key)s", key=key):
            raise unknown(name)
        return key


class _Lease:
    def __init__(self, database: Database, key: str) -> None:
        self.database, self._key = database, key
        self.terms = {"key": key, "holder": uuid4().hex, "lease": LEASE}

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[Connection]:
        async with self.database.transaction() as connection:
            if not (await connection.execute(RENEW, self.terms)).rowcount:
                raise ClusterError("This turn stalled, and another process took its thread. Ask again.")
            yield connection

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(LEASE.total_seconds() / 3)
            with suppress(ClusterError):  # the turn's next write reports it
                await self.database.execute(RENEW, **self.terms)

    async def release(self) -> None:
        with suppress(ClusterError):  # then it runs out by itself
            await self.database.execute(RELEASE, **self.terms)

    async def file(self, answer: Answer) -> None:
        """The last checkpoint holds all that the next turn needs, so the others go."""
        row = [self._key, answer.turn, answer.asked_at, answer.question, answer.model_dump_json()]
        async with self.writing() as connection:
            if (await connection.execute(FILE, row)).rowcount:
                await connection.execute(KEEP_LATEST, self.terms)


class _LeasedSaver(AsyncPostgresSaver):
    def __init__(self, lease: _Lease) -> None:
        super().__init__(lease.database.pool, serde=PlainJson())
        self._lease = lease

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with database_errors():
            return await super().aget_tuple(config)

    async def aput(self, *arguments: Any, **options: Any) -> RunnableConfig:
        async with self._lease.writing() as connection:
            return await AsyncPostgresSaver(connection, serde=self.serde).aput(*arguments, **options)

    async def aput_writes(self, *arguments: Any, **options: Any) -> None:
        async with self._lease.writing() as connection:
            await AsyncPostgresSaver(connection, serde=self.serde).aput_writes(*arguments, **options)


def _overtaken() -> RequestError:
    return RequestError(
        "This turn's worker stopped, and its thread has since been used or deleted. Ask again."
    )
