"""Keeps each typed table as a DuckDB file, beside a JSON record of what is known about it."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import duckdb

from data.errors import ShopError
from data.names import literal, quote
from data.schema import Column, Table
from data.storage import DiskError, cannot_use, make_private_folder, write_atomically

FORMAT = 6  # raise it whenever the same file would be read or understood differently
MEMORY_LIMIT = "2GB"
LOCK_SECONDS = 600
TARGET = "built.cells"  # the table that a builder creates
LOCKED_DOWN = "SET enable_external_access = false; SET lock_configuration = true"

Builder = Callable[[duckdb.DuckDBPyConnection, Path], Table]


@dataclass(frozen=True)
class Stored:
    table: Table
    path: Path

    def attach(self, db: duckdb.DuckDBPyConnection) -> str:
        """Open the file read-only, and return the name of its relation."""
        alias = f"file_{self.path.stem}"
        # ATTACH IF NOT EXISTS can spin for ever once other databases in this process have held the file.
        if (alias,) not in db.execute("SHOW DATABASES").fetchall():
            db.execute(f"ATTACH {literal(self.path)} AS {quote(alias)} (READ_ONLY)")
        return f"{quote(alias)}.cells"

    def query(self, db: duckdb.DuckDBPyConnection, table: Table) -> str:
        """A SELECT of all rows, with each id that a join has made text in `table` cast to text."""
        columns = ", ".join(
            f"{quote(column.name)}{'' if column.kind == own.kind else '::VARCHAR'} AS {quote(column.name)}"
            for column, own in zip(table.columns, self.table.columns, strict=True)
        )
        return f"SELECT {columns} FROM {self.attach(db)}"


def connect(spill: Path | None = None) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": str(spill or ""),
        }
    )
    db.execute("SET enable_progress_bar = false")
    return db


def scalar(db: duckdb.DuckDBPyConnection, query: str) -> Any:
    return db.execute(query).fetchall()[0][0]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr((FORMAT, duckdb.__version__, parts)).encode()).hexdigest()[:20]


class Store:
    """One shop's cache. An entry's slot says what it is, and its version what it was made from."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._used: set[str] = set()
        self._drafts = folder / "draft-tables"
        self._builder: duckdb.DuckDBPyConnection | None = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Processes take turns, so that none builds a table twice or removes one that another is opening."""
        from filelock import FileLock, Timeout

        try:
            make_private_folder(self._folder)
            with FileLock(self._folder / "lock", timeout=LOCK_SECONDS, mode=0o600):
                self._used.clear()
                try:
                    yield
                finally:
                    self._builder = None
        except Timeout:
            raise ShopError(
                "Another Storedesk process is still loading this shop. Try again later."
            ) from None
        except OSError as error:
            raise DiskError(cannot_use(self._folder, error.strerror or str(error))) from None

    def kept(self, slot: str, version: object) -> Stored | None:
        path = self._path(slot, version, ".duckdb")
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(path.with_suffix(".json").read_bytes())
            if _stamp(path) == record["stamp"]:
                return Stored(_table_from(record["table"]), path)
        return None

    def table(self, slot: str, version: object, build: Builder) -> Stored:
        if stored := self.kept(slot, version):
            return stored
        path = self._path(slot, version, ".duckdb")
        self._drafts.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._drafts) as scratch:
            draft = Path(scratch, "table.duckdb")
            try:
                with self._building(draft) as db:
                    table = build(db, draft.parent)
            except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
                raise DiskError(cannot_use(self._folder, str(error).splitlines()[0])) from None
            draft.chmod(0o600)
            draft.replace(path)
        record = {"stamp": _stamp(path), "table": asdict(table)}
        write_atomically(path.with_suffix(".json"), json.dumps(record).encode())
        return Stored(table, path)

    @contextmanager
    def _building(self, draft: Path) -> Iterator[duckdb.DuckDBPyConnection]:
        """Starting DuckDB takes longer than building a small table, so it is reused until a build fails."""
        builder, self._builder = self._builder or connect(self._drafts), None
        with ExitStack() as on_failure, closing(builder.cursor()) as db:
            on_failure.callback(builder.close)
            # Left to pack its row groups on closing, DuckDB would write a large table twice.
            db.execute(f"SET max_vacuum_tasks = 0; ATTACH {literal(draft)} AS built")
            db.execute("SET enable_progress_bar = false; ATTACH ':memory:' AS views; USE views")
            yield db
            db.execute("USE memory; RESET disabled_optimizers")
            for (name,) in db.execute("FROM (SHOW DATABASES) WHERE database_name <> 'memory'").fetchall():
                db.execute(f"DETACH {quote(name)}")
            on_failure.pop_all()
        self._builder = builder

    def remembered(self, slot: str, version: object, compute: Callable[[], Any]) -> Any:
        """A JSON value, computed once for each version."""
        path = self._path(slot, version, ".json")
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads(path.read_bytes())["value"]
        value = compute()
        write_atomically(path, json.dumps({"value": value}).encode())
        return value

    def scratch(self) -> Path:
        """A folder that lasts until the end of this load."""
        return Path(tempfile.mkdtemp(dir=self._folder, prefix="draft-"))

    def sweep(self) -> None:
        """Remove what this load did not use: old versions, deleted tables and the drafts of killed builds."""
        for path in self._folder.iterdir():
            if path.name.startswith("draft-"):
                shutil.rmtree(path, ignore_errors=True)
            elif path.name != "lock" and path.stem not in self._used:
                with suppress(OSError):  # Windows keeps a file that another process has open
                    path.unlink()

    def _path(self, slot: str, version: object, suffix: str) -> Path:
        stem = digest(slot, version)
        self._used.add(stem)
        return self._folder / (stem + suffix)


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _table_from(record: dict[str, Any]) -> Table:
    columns = tuple(Column(**_with_tuples(column)) for column in record["columns"])
    return Table(**_with_tuples(record | {"columns": columns}))


def _with_tuples(record: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in record.items()}
