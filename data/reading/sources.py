"""Where a shop's tables come from, and how one is loaded into the store."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

import duckdb

from data.config import ShopConfig, TableConfig
from data.errors import ShopError
from data.names import numbered_apart, resolve, toml_key
from data.reading import archives
from data.reading.cells import Cells, create_typed
from data.reading.file_names import common_name, plain_words, year_in
from data.reading.months import VALUE
from data.reading.parts import Part, with_parts_joined
from data.reading.readers import ARCHIVES, NESTED, WORKBOOKS, read_file, sheet_widths, table_name
from data.reading.spelling import profiled_table
from data.reading.versions import without_repeats
from data.schema import Table
from data.storage import DiskError
from data.store import Store, Stored
from data.vocabulary import names_a_measure

Reader = Callable[..., Iterator[Cells]]  # given a connection, a table's settings and a scratch folder


@dataclass(frozen=True)
class Source:
    name: str
    origin: str  # as shown to people
    version: object  # changes whenever the content does
    read: Reader
    saved: float | None = None  # a file's modification time

    def stored_as(self, settings: TableConfig) -> object:
        return self.origin, self.version, settings.model_dump()

    @staticmethod
    def failed(name: str, origin: str, reason: str) -> "Source":
        def refuse(*_: object) -> Iterator[Cells]:
            raise ShopError(reason)

        return Source(name, origin, reason, refuse)


def file_sources(folder: Path, path: Path, version: tuple[int, ...], store: Store) -> list[Source]:
    saved = version[1] / 1e9 if version else 0.0

    def sources(origin: str, file: PurePosixPath, locate: Callable[[], Path], depth: int) -> list[Source]:
        """`locate` gives the file's path, unpacking it if need be. A load from the cache never calls it."""
        name, suffix = table_name(file.stem), file.suffix.lower()

        def source(name: str, origin: str, sheet: str | None) -> Source:
            def read(
                db: duckdb.DuckDBPyConnection, settings: TableConfig, scratch: Path, place: int = 0
            ) -> Iterator[Cells]:
                return read_file(db, locate(), sheet, settings.encoding, scratch, place, year_in(origin))

            return Source(name, origin, version, read, saved)

        def inside(member: str) -> list[Source]:
            unpacked = cache(lambda: archives.unpack(locate(), member, store.scratch()))
            shown = origin if suffix == ".gz" else f"{origin} > {member}"
            return sources(shown, PurePosixPath(member), unpacked, depth + 1)

        try:
            if suffix in ARCHIVES:
                if depth:
                    raise ShopError("it is an archive inside an archive. Unpack the outer one.")
                members = store.remembered(
                    f"members of {origin}", version, lambda: archives.members(locate())
                )
                return [found for member in members for found in inside(member)]
            has_sheets = suffix in (*WORKBOOKS, ".json")
            sheets = has_sheets and store.remembered(
                f"sheets of {origin}", version, lambda: sheet_widths(locate())
            )
        except ShopError as error:
            return [Source.failed(name, origin, str(error))]
        if not isinstance(sheets, dict):
            return [source(name, origin, None)]
        # A sheet of notes beside the data should not change the data's name.
        main = [sheet for sheet, width in sheets.items() if width > 1] or list(sheets)
        return [
            source(
                name if [sheet] == main else table_name(f"{name}_{sheet.rpartition(NESTED)[2]}"),
                f"{origin} > {sheet}" if sheet else origin,
                sheet,
            )
            for sheet in sheets
        ]

    return sources(path.relative_to(folder).as_posix(), PurePosixPath(path.name), lambda: path, 0)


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


def load_tables(
    sources: Sequence[tuple[Source, TableConfig]], config: ShopConfig, store: Store
) -> tuple[dict[str, Stored], dict[str, str]]:
    """The tables, each export's parts as one; and for those that did not load, the reason."""
    loaded: dict[str, tuple[Source, TableConfig, Stored]] = {}
    unreadable = {}
    names = [source.name for source, _ in sources]
    for first, settings in sources:
        source, place = first, 0
        while True:
            try:
                stored = load(source, settings, store)
            except DiskError:
                raise
            except ShopError as error:
                unreadable[source.name] = f"{source.origin}: {error}"
                break
            loaded[source.name] = source, settings, stored
            if (title := stored.table.written.get("follows")) is None:
                break
            place += 1
            name = table_name(f"{first.name}_{title[:40]}")
            names.append(numbered_apart([*names, name])[-1])
            origin = f"{first.origin} > {title[:40] or f'table {place + 1}'}"
            source = replace(first, name=names[-1], origin=origin, read=partial(first.read, place=place))

    # The first days of a month cannot show their order, but the export's other parts can.
    orders: dict[object, set[str | None]] = {}
    for source, _, stored in loaded.values():
        orders.setdefault(plain_words(source.origin), set()).add(stored.table.written.get("date_order"))
    tables, parts = {}, []
    for source, settings, stored in loaded.values():
        shown = orders[plain_words(source.origin)] - {None}
        if len(shown) == 1 and any("date_order" in (column.problem or "") for column in stored.table.columns):
            stored = load(source, settings.model_copy(update={"date_order": shown.pop()}), store)
        if source.saved is None:
            tables[source.name] = stored
        else:
            parts.append(Part(stored, source.saved))
    declared = repr([config.orders, config.joins, config.fields])
    pinned = [name for name in loaded if re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", declared)]
    return tables | with_parts_joined(parts, [*tables, *unreadable], pinned, store), unreadable


def load(source: Source, settings: TableConfig, store: Store) -> Stored:
    """The table, from the store if it is current there. A ShopError says why it cannot be read."""
    return store.table(source.name, source.stored_as(settings), partial(_build, source, settings))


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
        if str(scratch.parent) in str(error) and not isinstance(error, duckdb.InvalidInputException):
            raise  # the cache is at fault, not the file
        failure = str(error)
    raise ShopError(f"{failure.splitlines()[0].rstrip('.')}. Export it again.")


def _table_of(db: duckdb.DuckDBPyConnection, source: Source, cells: Cells, settings: TableConfig) -> Table:
    errors = dict(cells.errors)
    header = list(cells.header)
    subject = common_name(source.name).rpartition("_")[2].lower()
    is_unnamed = cells.repeated and VALUE in header and subject not in map(str.lower, header)
    if is_unnamed and names_a_measure(subject):  # the months of sales.csv hold sales
        header[header.index(VALUE)], errors[subject] = subject, errors.get(VALUE, [])
    formats, written = create_typed(db, replace(cells, header=header), source.name, settings)
    typed = [
        replace(each.column(source.name, name), gap=_errors(source.origin, name, errors.get(name, [])))
        for name, each in zip(header, formats, strict=True)
    ]
    table = profiled_table(db, source.name, source.origin, typed)
    notes = without_repeats(db, table, cells.restarts) if source.saved is not None else table
    if notes.rows != table.rows:
        table = profiled_table(db, source.name, source.origin, typed)
    converted = [f"{name} {each.remark}." for name, each in zip(header, formats, strict=True) if each.remark]
    return replace(
        table,
        columns=tuple(
            replace(c, once_per=header[0]) if c.name in cells.repeated[1:] and c.role == "measure" else c
            for c in table.columns
        ),
        remarks=(*cells.remarks, *converted, *notes.remarks),
        gaps=(*(f"In {source.origin}, {gap}" for gap in cells.gaps), *notes.gaps),
        written=written,
    )


def _errors(origin: str, column: str, errors: Sequence[tuple[int, str]]) -> str | None:
    if not errors:
        return None
    row, error = min(errors)
    return (
        f"In {origin}, {len(errors):,} cell(s) of {column} hold errors and count as empty, "
        f"the first {error} in row {row}."
    )
