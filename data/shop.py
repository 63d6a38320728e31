"""A shop folder, as the rest of Storedesk sees it: always current, and only for reading."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

import duckdb

from data.config import FILE_NAME, ShopConfig, load_config
from data.corrections import read_choices, store_choice
from data.databases import DatabaseTable
from data.errors import ShopError
from data.files import file_version
from data.loading import load_shop
from data.names import quote
from data.reading.readers import table_files
from data.reading.sources import Source, file_sources, with_settings
from data.schema import Column, Schema
from data.store import Store, digest


@dataclass(frozen=True)
class Loaded:
    version: object
    schema: Schema
    db: duckdb.DuckDBPyConnection
    values: dict[object, tuple[int, list[str]]] = field(default_factory=dict)  # by column: limit, values


_held: ContextVar[dict["Shop", Loaded] | None] = ContextVar("held", default=None)


@contextmanager
def one_version() -> Iterator[None]:
    """Inside, a shop's files are checked at the first use only, so that every read sees the same tables."""
    held = _held.get()
    token = _held.set({} if held is None else held)
    try:
        yield
    finally:
        _held.reset(token)


class Shop:
    """Reads nothing until it is used. Databases that shop.toml names are reached only if `trusted`."""

    def __init__(
        self,
        folder: Path,
        cache: Path,
        trusted: bool | Callable[[ShopConfig], bool] = False,
        state: Path | None = None,
        still_says: Callable[[str, str], bool] = lambda source, text: True,
        stated_currency: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.folder = folder.resolve()
        self._is_trusted = trusted if callable(trusted) else lambda _: trusted
        self.still_says, self._stated_currency = still_says, stated_currency
        self.cache = cache.resolve()
        self.state = state or self.cache
        self._choices_file = self.state / "choices.json"
        self._store = Store(self.cache / "tables" / digest(self.folder))
        self._database_table = lru_cache(None)(partial(DatabaseTable, self.folder))
        self._lock = threading.RLock()
        self._config: tuple[object, ShopConfig] | None = None
        self._loaded: Loaded | None = None

    @property
    def config(self) -> ShopConfig:
        version = file_version(self.folder / FILE_NAME)
        with self._lock:
            if self._config is None or self._config[0] != version:
                self._config = version, load_config(self.folder)
            return self._config[1]

    @property
    def schema(self) -> Schema:
        """The same object for as long as nothing has changed."""
        return self._current().schema

    @contextmanager
    def cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A cursor that sees each table by name, and no files, network, extensions or settings."""
        loaded = self._current()
        with self._lock:
            cursor = loaded.db.cursor()
        with closing(cursor):
            yield cursor

    def values(self, column: Column, limit: int) -> list[str]:
        """A column's distinct values as text, commonest first."""
        loaded = self._current()
        key = column.table, column.name, column.sql, column.where
        asked, values = loaded.values.get(key, (0, []))
        if asked < limit and asked == len(values):
            with self.cursor() as cursor:
                try:
                    values = [value for (value,) in cursor.execute(_values_query(column, limit)).fetchall()]
                except duckdb.BinderException:  # a field that reads several tables
                    values = []
            loaded.values[key] = limit, values
        return values[:limit]

    def settle(self, key: str, option: str | None) -> None:
        """Keeps the user's answer to one of the catalogue's doubts, or a correction. None removes it."""
        doubts = self.schema.catalogue.doubts if option and key not in self.choices else ()
        if (doubt := next((d for d in doubts if d.key == key), None)) and option not in doubt.options:
            raise ShopError(f"{doubt.question} Choose one of: {', '.join(doubt.options)}.")
        store_choice(self._choices_file, key, option)
        (_held.get() or {}).pop(self, None)

    @property
    def choices(self) -> dict[str, str]:
        return read_choices(self._choices_file)

    def _current(self) -> Loaded:
        if (held := _held.get()) is None:
            return self._checked()
        return held.get(self) or held.setdefault(self, self._checked())

    def _checked(self) -> Loaded:
        if not self.folder.is_dir():
            raise ShopError(f"{self.folder} is not a folder. Point --shop at the folder with your exports.")
        # Unlocked where nothing has changed: a busy server's threads would queue behind each other's checks.
        if (loaded := self._loaded) and loaded.version == (*self._inputs(), []):
            return loaded
        with self._lock:
            config, files, choices, outdated = inputs = self._inputs()
            tables = [self._database_table(name, table) for name, table in config.tables.items() if table.url]
            databases = [table.source(self._is_trusted(config)) for table in tables]
            version = (*inputs, [source.version for source in databases])
            if self._loaded is None or self._loaded.version != version:
                with self._store.locked():
                    sources = with_settings(databases + self._sources(files), config)
                    schema, db = load_shop(self.folder.name, sources, config, self._store, choices, outdated)
                    if not schema.currency and "currency" not in schema.catalogue.roles:
                        schema = replace(schema, currency=self._stated_currency())
                    self._store.sweep()
                self._loaded = Loaded(version, schema, db)
            return self._loaded

    def _sources(self, files: dict[Path, tuple[int, ...]]) -> list[Source]:
        found = (file_sources(self.folder, path, stamp, self._store) for path, stamp in files.items())
        return [source for sources in found for source in sources]

    def _inputs(self) -> tuple[ShopConfig, dict[Path, tuple[int, ...]], dict[str, str], set[str]]:
        """What a load depends on: shop.toml, files, choices, and the fields whose clause has changed."""
        config = self.config
        quoted = (
            (name, f.clause, f.clause_text) for name, f in config.fields.items() if f.clause and f.clause_text
        )
        outdated = {name for name, source, text in quoted if not self.still_says(source, text)}
        files = {path: file_version(path) for path in table_files(self.folder, self.cache)}
        return config, files, self.choices, outdated


def _values_query(column: Column, limit: int) -> str:
    value = column.sql or quote(column.name)
    return (
        f"SELECT value::VARCHAR FROM (SELECT {value} AS value FROM {quote(column.table)} "
        f"WHERE {column.where or 'true'}) WHERE value IS NOT NULL GROUP BY value "
        f"ORDER BY count(*) DESC, value LIMIT {int(limit)}"
    )
