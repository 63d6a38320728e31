"""A shop whose one large file is not in the cache yet, read only as far as one query needs.

One pass types the columns that the query may read. Meanwhile the first rows are loaded as usual, to learn
what the columns mean. Whatever the full load might read otherwise raises NeedsFullLoad.
"""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from data.corrections import corrected_sources
from data.money import CURRENCY, currency_columns
from data.names import quote
from data.reading.cell_format import as_text
from data.reading.cells import SAMPLE_ROWS, independent_formats, samples_of, typed
from data.reading.delimited import holds_errors, read_directly
from data.reading.parts import lookalikes
from data.reading.profile import all_differ
from data.reading.sources import Source, file_sources, with_settings
from data.reading.spelling import MAX_CATEGORIES, folded
from data.schema import Column, Schema, Table
from data.shop import Loaded, Shop
from data.store import LOCKED_DOWN, TARGET, Store, connect, scalar
from data.vocabulary import STATUS

LARGE_BYTES = 50_000_000  # a smaller file loads whole in under a second
MAX_BYTES = 2_000_000_000  # the columns are held in memory
OTHERS_SHARE = 0.02  # the other files are loaded whole, so may total only this share of its size
FEW_VALUES = 100  # with so few in the first rows, each value is checked once, not once a row
_KEY = "__key"


class NeedsFullLoad(Exception):
    pass


def require(holds: object) -> None:
    if not holds:
        raise NeedsFullLoad


class Preview(Shop):
    def __init__(self, shop: Shop, scratch: Path, sql: str) -> None:
        super().__init__(shop.folder, shop.cache, state=shop.state, still_says=shop.still_says)
        config, files, choices, _ = self._inputs()
        require(files and not any(settings.url for settings in config.tables.values()))
        sizes = {path: path.stat().st_size for path in files}
        path = max(sizes, key=sizes.__getitem__)
        require(LARGE_BYTES < sizes[path] < MAX_BYTES)
        require(sum(sizes.values()) <= sizes[path] * (1 + OTHERS_SHARE))
        require(path.suffix.lower() in (".csv", ".tsv", ".txt"))
        cache, self._store = self._store, Store(scratch)
        (large,) = file_sources(self.folder, path, files[path], self._store)
        named = corrected_sources(with_settings(super()._sources(files), config), choices)
        self._source, settings = next(pair for pair in named if pair[0].origin == large.origin)
        require(not cache.kept(self._source.name, self._source.stored_as(settings)))
        if not (cells := read_directly(path, settings.encoding or "utf-8-sig")):
            raise NeedsFullLoad
        self._path, self._cells, self._db = path, cells, connect()
        self._read: set[str] = set()
        self._untidied: set[str] = set()
        self._thread = ThreadPoolExecutor(1)
        self._pass = self._thread.submit(self._db.execute, self._statement(sql.lower()))

    def _statement(self, sql: str) -> str:
        header, samples = self._cells.header, samples_of(self._db, self._cells)
        formats = independent_formats(header, samples)
        require(header[0] in formats and len(samples[0]) == SAMPLE_ROWS)
        key = typed(formats[header[0]], 0)
        items = [f"hash(coalesce({key}, error('a row has no key'))) AS {_KEY}"]
        for place, name in enumerate(header):
            if name in formats and (name.lower() in sql or STATUS.within(name) or CURRENCY.within(name)):
                self._read.add(name)
                if formats[name] == as_text() and len(samples[place]) <= FEW_VALUES:
                    self._untidied.add(name)
                value = f"c{place}" if name in self._untidied else typed(formats[name], place)
                items.append(f"{value} AS {quote(name)}")
        select = f"SELECT {', '.join(items)} FROM {self._cells.relation}"
        return f"ATTACH ':memory:' AS built; CREATE TABLE {TARGET} AS {select}"

    def close(self) -> None:
        while not self._pass.done():
            self._db.interrupt()
            wait([self._pass], 0.01)
        self._thread.shutdown()
        self._db.close()

    def read_whole(self, tables: Collection[str], names: Collection[str]) -> None:
        """Waits for the pass. The shop then has only the large table, with all its rows and some columns."""
        schema = self.schema
        require(list(tables) == [self._source.name])
        table = schema.tables[self._source.name]
        always = [*currency_columns(table), schema.catalogue.roles.get("status")]
        used = [c for c in (*table.columns, *table.derived) if c.name in names or c in always]
        require(self._read >= {column.name for column in used} and _stands_alone(schema, table, used))
        # An integer with two values in the first rows may or may not turn out to be a flag.
        require(not any(c.problem or (c.kind == "integer" and c.distinct <= 2) for c in used))
        require(not holds_errors(self._path))

        self._pass.result()
        keys_differ = self._thread.submit(all_differ, self._db.cursor(), f"SELECT {_KEY} FROM {TARGET}")
        self._db.execute(f"CREATE VIEW {quote(table.name)} AS FROM {TARGET}; {LOCKED_DOWN}")
        rows = scalar(self._db, f"SELECT count(*) FROM {TARGET}")
        self._loaded = Loaded(None, schema, self._db)
        distinct = {c.name: self._spellings(c) for c in used if c.kind == "text" and c.name != table.key}
        require(keys_differ.result())
        distinct[table.columns[0].name] = rows
        columns = tuple(replace(c, distinct=distinct.get(c.name, c.distinct)) for c in table.columns)
        whole = {table.name: replace(table, rows=rows, columns=columns)}
        self._loaded = replace(self._loaded, schema=replace(schema, tables=schema.tables | whole))

    def _spellings(self, column: Column) -> int:
        """Counts a column's values, and requires that the full load would not tidy or merge any of them."""
        limit = 4 * MAX_CATEGORIES
        values = self.values(column, limit)
        require(len(values) == limit or len(set(map(folded, values))) == len(values))
        if column.name in self._untidied:
            untidy = f"FROM unnest(?::VARCHAR[]) t(c0) WHERE c0 IS DISTINCT FROM {typed(as_text(), 0)}"
            require(len(values) < limit and not self._db.execute(untidy, [values]).fetchall())
        return len(values)

    def _sources(self, files: dict[Path, tuple[int, ...]]) -> list[Source]:
        head = replace(self._cells, relation=f"(FROM {self._cells.relation} LIMIT {SAMPLE_ROWS})")
        return [
            replace(source, read=lambda *_: iter([head])) if source.origin == self._source.origin else source
            for source in super()._sources(files)
        ]

    def _checked(self) -> Loaded:
        return self._loaded or super()._checked()


def _stands_alone(schema: Schema, table: Table, used: Collection[Column]) -> bool:
    """Whether neither its own later rows nor another file can change what a row means."""
    # Without a key, a file may repeat its rows, or an order's total on each of its lines.
    if table.key != table.columns[0].name or table.parts or lookalikes(schema, table):
        return False
    if schema.orders and schema.orders.table == table.name and schema.orders.id != table.key:
        return False
    others = [other for other in schema.own_tables.values() if other is not table]
    may_be_joined = any(c.role == "id" and c.kind != "text" for c in used)  # a join may make it text
    return not others or not (may_be_joined or any(map(currency_columns, others)))
