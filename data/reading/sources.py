"""Where a shop's tables come from, and how one is loaded into the store."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import duckdb

from data.config import ShopConfig, TableConfig
from data.errors import ShopError
from data.names import numbered_apart, resolve, toml_key
from data.reading.cells import Cells, create_typed
from data.reading.layout import EMPTY
from data.reading.parts import common_name
from data.reading.readers import is_workbook, read_file, sheet_widths, table_name
from data.reading.spelling import settled_table
from data.schema import Table
from data.store import TARGET, Store, Stored

Reader = Callable[[duckdb.DuckDBPyConnection, TableConfig, Path], Iterator[Cells]]


@dataclass(frozen=True)
class Source:
    name: str
    origin: str  # as shown to people
    version: object  # changes whenever the content does
    read: Reader
    is_file: bool = False

    @staticmethod
    def failed(name: str, origin: str, reason: str) -> "Source":
        def refuse(*_: object) -> Iterator[Cells]:
            raise ShopError(reason)

        return Source(name, origin, reason, refuse)


def file_sources(folder: Path, path: Path, version: object, store: Store) -> list[Source]:
    name, origin = table_name(path.stem), path.relative_to(folder).as_posix()

    def reader(sheet: str | None) -> Reader:
        return lambda db, settings, scratch: read_file(db, path, sheet, settings.encoding, scratch)

    if not is_workbook(path):
        return [Source(name, origin, version, reader(None), is_file=True)]
    try:
        sheets = store.remembered(f"sheets of {origin}", version, partial(sheet_widths, path))
    except ShopError as error:
        return [Source.failed(name, origin, str(error))]
    # A sheet of notes beside the data should not change the data's name.
    main = [sheet for sheet, width in sheets.items() if width > 1] or list(sheets)
    sources = [
        Source(
            name if [sheet] == main else table_name(f"{name}_{sheet}"),
            f"{origin} > {sheet}",
            version,
            reader(sheet),
            is_file=True,
        )
        for sheet in sheets
    ]
    return sources or [Source.failed(name, origin, EMPTY)]


def with_settings(sources: list[Source], config: ShopConfig) -> list[tuple[Source, TableConfig]]:
    """Each source under a name of its own, with its section of shop.toml or that of its whole export."""
    names = numbered_apart(source.name for source in sources)
    known = [*map(common_name, names), *names]
    settings = {
        resolve(key, known, "table", f"tables.{key}"): section for key, section in config.tables.items()
    }
    shared = {name: section for name, section in settings.items() if name not in names}
    return [
        (replace(source, name=name), settings.get(name) or shared.get(common_name(name), TableConfig()))
        for source, name in zip(sources, names, strict=True)
    ]


def load(source: Source, settings: TableConfig, store: Store) -> Stored:
    """The table, from the store if it is current there. A ShopError says why it cannot be read."""
    version = (source.origin, source.version, settings.model_dump())
    return store.table(source.name, version, partial(_build, source, settings))


def _build(source: Source, settings: TableConfig, db: duckdb.DuckDBPyConnection, scratch: Path) -> Table:
    failure = ""
    try:
        for cells in source.read(db, settings, scratch):
            try:
                return _table_of(db, source, cells, settings)
            except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
                failure = str(error)
    except UnicodeError:
        section = f"[tables.{toml_key(source.name)}]"
        raise ShopError(f"its encoding is unclear. Set encoding under {section} in shop.toml.") from None
    except (PermissionError, FileNotFoundError) as error:
        raise ShopError(f"{error.strerror}. Check the file and its permissions.") from None
    except (csv.Error, duckdb.Error) as error:
        if str(scratch) in str(error) and not isinstance(error, duckdb.InvalidInputException):
            raise  # the cache is at fault, not the file
        failure = str(error)
    raise ShopError(f"{failure.splitlines()[0].rstrip('.')}. Export it again.")


def _table_of(db: duckdb.DuckDBPyConnection, source: Source, cells: Cells, settings: TableConfig) -> Table:
    readings = dict(zip(cells.header, create_typed(db, TARGET, cells, source.name, settings), strict=True))
    table = settled_table(db, source.name, source.origin, readings)
    converted = [f"{name} {reading.remark}." for name, reading in readings.items() if reading.remark]
    return replace(table, remarks=(*cells.remarks, *converted, *table.remarks))
