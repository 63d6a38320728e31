"""The connections to PostgreSQL. Storedesk's tables are in a schema of their own, made on first use."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.resources import files
from typing import Any

import psycopg
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from app.errors import UsageError
from graph.errors import ClusterError, StorageError

Connection = psycopg.AsyncConnection[DictRow]

FORMAT = 1
CONNECTIONS = 8  # none is held while a model is waited for
WAIT_SECONDS = 15
SETUP_LOCK = int.from_bytes(b"storedsk")

# The address may set these differently.
DEFAULTS = {
    "application_name": "storedesk",
    "connect_timeout": "10",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "5",
    "tcp_user_timeout": f"{WAIT_SECONDS}000",
}
SESSION = (
    f"-c search_path=storedesk -c statement_timeout={WAIT_SECONDS}s "
    "-c idle_in_transaction_session_timeout=10s"  # a frozen process must not keep a thread's row locked
)
OPTIONS: dict[str, Any] = {"autocommit": True, "row_factory": dict_row}


class Database:
    def __init__(self, address: str) -> None:
        self._conninfo = _conninfo(address)
        sizes: dict[str, Any] = {"min_size": 1, "timeout": WAIT_SECONDS, "open": False, "kwargs": OPTIONS}
        self.pool: AsyncConnectionPool[Connection] = AsyncConnectionPool(
            self._conninfo, max_size=CONNECTIONS, check=AsyncConnectionPool.check_connection, **sizes
        )
        self._blocking: ConnectionPool[psycopg.Connection[DictRow]] = ConnectionPool(
            self._conninfo, max_size=2, check=ConnectionPool.check_connection, **sizes
        )
        self._chores: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        with database_errors():
            async with await self.connect() as connection:  # a pool would hide why it cannot connect
                await _set_up(connection)
        await self.pool.open()
        self._blocking.open()

    async def close(self) -> None:
        await asyncio.gather(*self._chores, return_exceptions=True)
        await self.pool.close()
        await asyncio.to_thread(self._blocking.close)

    async def connect(self) -> Connection:
        return await psycopg.AsyncConnection.connect(self._conninfo, **OPTIONS)

    async def execute(self, sql: str, **parameters: object) -> list[DictRow]:
        with database_errors():
            async with self.pool.connection() as connection:
                cursor = await connection.execute(sql, parameters)
                return await cursor.fetchall() if cursor.description else []

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        with database_errors():
            async with self.pool.connection() as connection, connection.transaction():
                yield connection

    @contextmanager
    def blocking(self) -> Iterator[psycopg.Connection[DictRow]]:
        """A connection for code that does not run on the event loop."""
        with database_errors(), self._blocking.connection() as connection:
            yield connection

    async def despite_cancellation(self, tidying: Coroutine[Any, Any, None]) -> None:
        """A web server cancels a request again at every await. The tidying goes on, and `close` waits."""
        chore = asyncio.create_task(tidying)
        self._chores.add(chore)
        chore.add_done_callback(self._chores.discard)
        await asyncio.shield(chore)


@contextmanager
def database_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")  # later lines may quote a row
        raise ClusterError(
            f"Can't use PostgreSQL: {cause}. What was saved before is unharmed. "
            "Check that it is running, and that STOREDESK_DATABASE is right."
        ) from None


def _conninfo(address: str) -> str:
    """libpq's messages quote the part that they cannot use, which may be a piece of the password."""
    try:
        given = {key: str(value) for key, value in conninfo_to_dict(address).items()}
    except (psycopg.Error, UnicodeError):
        given = {}
    if not given or any("@" in given.get(part, "") for part in ("host", "port", "dbname")):
        raise UsageError(
            "STOREDESK_DATABASE is not an address like postgresql://user:password@host:5432/name. "
            "In a password, write @ as %40, / as %2F and % as %25, or leave it out and set PGPASSWORD."
        )
    return make_conninfo(**DEFAULTS | given | {"options": f"{given.get('options', '')} {SESSION}"})


async def _set_up(connection: Connection) -> None:
    """Processes that start together take turns. The lock ends with the connection."""
    # Waiting inside pg_advisory_lock would deadlock with the checkpointer's CREATE INDEX CONCURRENTLY.
    for _ in range(WAIT_SECONDS * 10):
        if await _value(connection, f"SELECT pg_try_advisory_lock({SETUP_LOCK})"):
            break
        await asyncio.sleep(0.1)
    else:
        raise ClusterError("Another process is still creating Storedesk's tables. Try again in a minute.")
    if not await _value(connection, "SELECT to_regnamespace('storedesk')"):
        await connection.execute("CREATE SCHEMA storedesk")
    if not await _value(connection, "SELECT to_regclass('format')"):
        await connection.execute(files(__package__).joinpath("schema.sql").read_bytes())
    if await _value(connection, "SELECT version FROM format") > FORMAT:
        raise StorageError("This database was set up by a newer Storedesk. Upgrade, or use another database.")
    await AsyncPostgresSaver(connection).setup()


async def _value(connection: Connection, sql: str) -> Any:
    [row] = await (await connection.execute(sql)).fetchall()
    [value] = row.values()
    return value
