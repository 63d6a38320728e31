"""Tables that live in a SQL database. Each is copied into the store, and again whenever it has changed."""

import hashlib
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from data.config import TableConfig
from data.errors import ShopError
from data.files import file_version
from data.reading.cells import Cells
from data.reading.header import cells_of_records
from data.reading.readers import as_cell
from data.reading.sources import Source

if TYPE_CHECKING:
    from sqlalchemy import Connection, CursorResult, Engine

CONNECT_SECONDS = 5
READ_SECONDS = 300
MAX_ROWS = 20_000_000


class DatabaseTable:
    """Keeps its connections open between questions."""

    def __init__(self, folder: Path, name: str, settings: TableConfig) -> None:
        self._name, self._settings, self._folder = name, settings, folder
        self._engine: Engine | None = None
        # The server's state, and the table's checksum then.
        self._checked: tuple[object, object] = (None, None)

    def source(self, trusted: bool) -> Source:
        origin = f"{self._settings.url} > {self._settings.table or self._name}"
        if not trusted:
            command = f"storedesk trust {shlex.quote(str(self._folder))}"
            return Source.failed(
                self._name, origin, f"the folder is not trusted. To allow it, run: {command}"
            )
        try:
            return Source(self._name, origin, self._version(), self._read)
        except ShopError as error:
            return Source.failed(self._name, origin, str(error))

    def _version(self) -> object:
        with self._connection() as connection:
            if connection.dialect.name == "sqlite":
                path = self._sqlite_file()
                return file_version(path), file_version(path.with_name(f"{path.name}-wal"))[:2]
            if connection.dialect.name != "postgresql":
                checksum = hashlib.sha256()
                for row in self._select(connection):
                    checksum.update(repr(row).encode())
                return checksum.hexdigest()
            # The snapshot moves with every write on the server; only then is the table worth a scan.
            state = connection.exec_driver_sql("SELECT pg_current_snapshot()::text").scalar()
            if state != self._checked[0]:
                columns = self._select(connection, "* FROM {} LIMIT 0").keys()
                content = self._select(
                    connection, "count(*), sum(hashtextextended(t::text, 0)) FROM {} t"
                ).one()
                self._checked = state, (*columns, *content)
            return self._checked[1]

    def _read(self, _db: object, _settings: object, scratch: Path) -> Iterator[Cells]:
        with self._connection() as connection:
            if self._select(connection, "count(*) FROM {}").scalar_one() > MAX_ROWS:
                raise ShopError(
                    f"it is past the limit of {MAX_ROWS:,} rows. Point `table` at a smaller view."
                )
            result = self._select(connection.execution_options(yield_per=10_000))
            cells = cells_of_records(list(result.keys()), ([*map(as_cell, row)] for row in result), scratch)
        yield cells

    def _select(self, connection: "Connection", what: str = "* FROM {}") -> "CursorResult":
        quote = connection.dialect.identifier_preparer.quote
        table = ".".join(map(quote, (self._settings.table or self._name).split(".")))
        return connection.exec_driver_sql(f"SELECT {what.format(table)}")

    @contextmanager
    def _connection(self) -> Iterator["Connection"]:
        from sqlalchemy.exc import SQLAlchemyError

        variable = self._settings.password_env
        password = os.environ.get(variable) if variable else None
        if variable and password is None:
            raise ShopError(
                f"the environment variable {variable} is not set. Set it to the database's password."
            )
        try:
            self._engine = self._engine or self._create_engine(password)
            with self._engine.connect() as connection:
                if connection.dialect.name == "postgresql":
                    # For this transaction alone: a pooler refuses startup options, and shares its sessions.
                    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                    connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{READ_SECONDS}s'")
                yield connection
        except ImportError as error:
            extra = "storedesk[postgres]" if "psycopg" in str(error) else error.name
            raise ShopError(f"its database driver is missing. Install {extra}.") from None
        except (SQLAlchemyError, ValueError) as error:
            reason = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            reason = reason.replace(password, "***") if password else reason
            raise ShopError(
                f"{reason}. Check the database, and [tables.{self._name}] in shop.toml."
            ) from None

    def _sqlite_file(self) -> Path:
        from sqlalchemy import make_url

        return self._folder / (make_url(self._settings.url or "").database or "")

    def _create_engine(self, password: str | None) -> "Engine":
        from sqlalchemy import NullPool, create_engine, make_url

        url = make_url(self._settings.url or "")
        if url.get_backend_name() == "sqlite":
            read_only = url.set(database=self._sqlite_file().as_uri(), query={"mode": "ro", "uri": "true"})
            return create_engine(read_only, poolclass=NullPool)  # the file may be replaced
        url = url.set(password=password)
        if url.get_backend_name() not in ("postgres", "postgresql"):
            return create_engine(url, pool_pre_ping=True)
        limits = {
            "connect_timeout": CONNECT_SECONDS,
            "tcp_user_timeout": READ_SECONDS * 1000,
            "prepare_threshold": None,  # a prepared statement would belong to one of a pooler's sessions
        }
        return create_engine(
            url.set(drivername="postgresql+psycopg"), connect_args=limits, pool_pre_ping=True
        )
