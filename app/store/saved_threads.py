"""Threads on disk: one SQLite file each, so that none waits for another and deleting leaves nothing."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path

from filelock import AcquireReturnProxy, FileLock, Timeout
from pydantic import ValidationError

from app.store.folders import file_errors
from app.store.sqlite_saver import OneTripSaver
from app.threads import FORMAT, OpenThread, ThreadSummary, busy, unknown
from data.storage import cannot_use, make_private_folder
from graph.errors import StorageError
from graph.events import Answer

# Beside the checkpointer's own tables.
TABLES = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS thread (name TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS turns (turn INTEGER PRIMARY KEY, answer TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
"""
SUMMARY = """
WITH latest AS (
    SELECT json_extract(CAST(checkpoint AS TEXT), '$.channel_values') AS state FROM checkpoints
    WHERE (SELECT count(*) > 1 FROM checkpoints) AND json_valid(CAST(checkpoint AS TEXT))
    ORDER BY checkpoint_id DESC LIMIT 1
)
SELECT name,
    (SELECT coalesce(max(turn), 0) FROM turns) AS turns,
    coalesce(
        (SELECT json_extract(state, '$.asked_at') FROM latest),
        (SELECT json_extract(answer, '$.asked_at') FROM turns ORDER BY turn DESC), '') AS updated,
    coalesce(
        (SELECT json_extract(answer, '$.question') FROM turns ORDER BY turn),
        (SELECT json_extract(state, '$.question') FROM latest), '') AS question,
    (SELECT count(*) > 1 FROM checkpoints) AS unfinished
FROM thread
"""


class SavedThreads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @asynccontextmanager
    async def open(self, name: str) -> AsyncIterator[OpenThread]:
        path = self._path(name)
        with file_errors(path):
            make_private_folder(self.folder)
            path.touch(mode=0o600)  # SQLite gives its journal files the same mode
            held = self._hold(name)
        with _database_errors(path), ExitStack() as until_open:
            until_open.push(held)
            saver = OneTripSaver(sqlite3.connect(path, check_same_thread=False))
            until_open.pop_all()
            try:
                await saver.run(_set_up, saver, name, path)
                yield OpenThread(name, saver, partial(saver.run, _file, saver.conn))
            finally:
                await _despite_cancelling(asyncio.create_task(_close(saver, held)))

    async def summaries(self) -> list[ThreadSummary]:
        def read_all() -> list[ThreadSummary]:
            return [summary for path in self.folder.glob("*.sqlite") for summary in _summary(path)]

        return sorted(await asyncio.to_thread(read_all), key=lambda summary: summary.updated, reverse=True)

    async def answers(self, name: str, last: int | None = None) -> list[Answer]:
        path = self._existing(name)
        latest = "SELECT answer FROM turns ORDER BY turn DESC LIMIT ?"
        rows = await asyncio.to_thread(_read, path, latest, -1 if last is None else last)
        try:
            return [Answer.model_validate_json(row["answer"]) for row in reversed(rows)]
        except ValidationError:
            raise _damaged(path) from None

    async def delete(self, name: str) -> None:
        path = self._existing(name)
        with file_errors(path), self._hold(name):
            for suffix in (".sqlite-wal", ".sqlite-shm", ".sqlite"):
                path.with_suffix(suffix).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        """Hashed, since a name may hold anything, and some file systems ignore case."""
        return self.folder / f"{sha256(name.encode()).hexdigest()[:32]}.sqlite"

    def _existing(self, name: str) -> Path:
        if not self._path(name).exists():
            raise unknown(name)
        return self._path(name)

    def _hold(self, name: str) -> AcquireReturnProxy:
        """The operating system frees the lock of a process that is killed."""
        lock = FileLock(self._path(name).with_suffix(".lock"), mode=0o600, thread_local=False)
        try:
            return lock.acquire(timeout=0)
        except Timeout:
            raise busy(name) from None


def _set_up(saver: OneTripSaver, name: str, path: Path) -> None:
    [(version,)] = saver.conn.execute("PRAGMA user_version")
    _check_format(version, path)
    if not version:
        saver.setup()
        saver.conn.executescript(TABLES)
        saver.conn.execute("INSERT INTO thread VALUES (?)", [name])
        saver.conn.commit()
    saver.is_setup = True


async def _despite_cancelling(cleanup: asyncio.Task[None]) -> None:
    """A cancelled turn waits for its clean-up, so that the thread is free. A second cancel stops waiting."""
    try:
        await asyncio.shield(cleanup)
    except asyncio.CancelledError:
        await asyncio.wait([cleanup])
        raise


async def _close(saver: OneTripSaver, held: AcquireReturnProxy) -> None:
    with held:
        await saver.aclose()


def _file(connection: sqlite3.Connection, answer: Answer) -> None:
    """The last checkpoint holds all that the next turn needs, so the others go."""
    with connection:
        row = [answer.turn, answer.model_dump_json()]
        if not connection.execute("INSERT OR IGNORE INTO turns VALUES (?, ?)", row).rowcount:
            return
        connection.execute(
            "DELETE FROM checkpoints WHERE checkpoint_id < (SELECT max(checkpoint_id) FROM checkpoints)"
        )
        connection.execute("DELETE FROM writes")


def _summary(path: Path) -> list[ThreadSummary]:
    try:
        return [ThreadSummary(**row) for row in _read(path, SUMMARY)]
    except StorageError:  # one bad file must not hide the other threads; using it names the fault
        return []


def _read(path: Path, sql: str, *parameters: int) -> list[sqlite3.Row]:
    with _database_errors(path):
        try:
            return _query(path, "mode=rw", sql, parameters)
        except sqlite3.OperationalError:  # on a full disk, SQLite cannot make the index that readers share
            return _query(path, "immutable=1", sql, parameters)


def _query(path: Path, mode: str, sql: str, parameters: tuple[int, ...]) -> list[sqlite3.Row]:
    with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as connection:
        [(version,)] = connection.execute("PRAGMA user_version")
        _check_format(version, path)
        connection.row_factory = sqlite3.Row
        return connection.execute(sql, parameters).fetchall() if version else []


def _check_format(version: int, path: Path) -> None:
    if version > FORMAT:
        raise StorageError(f"{path} was saved by a newer Storedesk. Upgrade, or use another thread.")


@contextmanager
def _database_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StorageError(cannot_use(path, str(error))) from error
    except sqlite3.DatabaseError as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> StorageError:
    return StorageError(f"{path} is damaged. Delete that thread, or use another name.")
