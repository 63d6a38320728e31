"""Finds a folder's table files, and reads each kind into cells of text."""

import json
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from data.errors import ShopError
from data.files import is_shops_file, is_shops_folder, is_table_text
from data.names import quote, words
from data.reading.cell_format import ERRORS
from data.reading.cells import Cells
from data.reading.delimited import encoding_of, read_delimited
from data.reading.file_names import common_name
from data.reading.header import EMPTY, cells_of_records, column_names, exact_path
from data.reading.sheets import cells_of_sheet
from data.vocabulary import id_stem, names_an_id

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MAX_FILES = 500
MAX_FOLDER_ENTRIES = 50_000
MAX_FILE_BYTES = 10_000_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000  # unzipped: a workbook is read in memory
MAX_JSON_BYTES = 300_000_000  # a JSON file is read in memory too
NESTED = "[]."  # in the name of a list inside each object: orders[].line_items
MAX_RATIO = 200
ALWAYS_UNPACKED = 20_000_000  # bytes, whatever the ratio
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ARCHIVES = (".zip", ".gz")
UNSUPPORTED = (".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".numbers", ".mdb", ".accdb")
SUFFIXES = (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", *WORKBOOKS, *ARCHIVES, *UNSUPPORTED)
_FAR_CELL = "a sheet spans millions of empty cells. Delete the stray cell at its far end."


def table_files(folder: Path, cache: Path) -> list[Path]:
    """Table files at any depth, the shallowest first."""
    found, seen = [], 0
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = [f for f in folders if is_shops_folder(f) and here / f != cache]
        found += [here / f for f in files if is_shops_file(f) and _holds_tables(here, f)]
        seen += len(files) + len(folders)
        if len(found) > MAX_FILES or seen > MAX_FOLDER_ENTRIES:
            raise ShopError(
                f"{folder} is past the limit of {MAX_FILES} table files or {MAX_FOLDER_ENTRIES:,} files in "
                "all. Point --shop at a folder that holds only the shop's exports and documents."
            )
    return sorted(found, key=lambda path: (len(path.parts), path))


def _holds_tables(folder: Path, name: str) -> bool:
    lower = name.lower()
    return lower.endswith(SUFFIXES) or (lower.endswith(".txt") and is_table_text(folder / name))


def table_name(text: str) -> str:
    """A name that SQL takes without quotes: "Orders (March)" gives Orders_March."""
    return re.sub(r"\W+", "_", unicodedata.normalize("NFC", text)).strip("_") or "table"


def sheet_widths(path: Path) -> dict[str, int] | None:
    """The number of columns in each sheet of a workbook or list of a JSON file. None for JSON Lines."""
    if path.suffix.lower() == ".json":
        lists = json_tables(path)
        return None if lists is None else {key: 1 if NESTED in key else len(lists[key][0]) for key in lists}
    with _workbook(path) as workbook:
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
        if widths := {sheet.name: sheet.width for sheet in sheets if sheet.height}:
            return widths
    raise ShopError(EMPTY)


def read_file(
    db: duckdb.DuckDBPyConnection,
    path: Path,
    sheet: str | None,
    encoding: str | None,
    scratch: Path,
    place: int,
    year: int | None,
) -> Iterator[Cells]:
    """`sheet` is a workbook's sheet, or a JSON object's key. `place` counts the tables on a sheet."""
    check_file(path)
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        yield cells_of_sheet(_sheet_rows(path, sheet or ""), scratch, place, year)
    elif suffix == ".parquet":
        yield _read_parquet(db, path)
    elif suffix == ".json" and sheet is not None:
        records = list(map(_flattened, (json_tables(path) or {})[sheet]))
        yield _cells_of_objects(lambda: records, scratch)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        yield _cells_of_objects(partial(_records, path, encoding or encoding_of(path)), scratch)
    else:
        yield from read_delimited(path, encoding, scratch, place, year)


def check_file(path: Path) -> None:
    if not path.is_file():
        raise ShopError("it is not a regular file. Replace it with the export itself.")
    if not os.access(path, os.R_OK):
        raise ShopError("it may not be read. Check its permissions.")
    if path.suffix.lower() in UNSUPPORTED:
        raise ShopError("this format is not read. Unpack it, or save it as CSV.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ShopError(
            f"it is larger than the limit of {MAX_FILE_BYTES // 10**9} GB. Export a shorter period."
        )


def unpacked_limit(path: Path, most: int) -> int:
    """The most that a file may unpack to. Real tables grow about twentyfold, and zip bombs far more."""
    return min(most, max(ALWAYS_UNPACKED, MAX_RATIO * path.stat().st_size))


def as_cell(value: object) -> str:
    """A typed value as the text that reads back as the same value."""
    if value is None:
        return ""
    if isinstance(value, float):
        # Fifteen digits are all that a spreadsheet shows: 0.1 + 0.2 is 0.3.
        return f"{value:.0f}" if value.is_integer() else format(Decimal(f"{value:.15g}"), "f")
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).replace("\0", "")


@contextmanager
def _workbook(path: Path) -> Iterator["CalamineWorkbook"]:
    from python_calamine import CalamineError, CalamineWorkbook

    check_file(path)
    try:
        size = path.stat().st_size
        if zipfile.is_zipfile(path) and path.suffix.lower() != ".xls":
            with zipfile.ZipFile(path) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
        if size > (limit := unpacked_limit(path, MAX_WORKBOOK_BYTES)):
            raise ShopError(f"it unzips past its limit of {limit // 10**6:,} MB. Save it as CSV.")
        with CalamineWorkbook.from_path(path) as workbook:
            yield workbook
    except (zipfile.BadZipFile, CalamineError) as error:
        if "Cell limit" in str(error):
            raise ShopError(_FAR_CELL) from None
        raise ShopError("it is damaged, has a password, or is no workbook. Save it again as .xlsx.") from None


def _sheet_rows(path: Path, name: str) -> list[list[str]]:
    from python_calamine import CellError

    has_merges = path.suffix.lower() != ".ods"
    with _workbook(path) as workbook:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
    if sheet.height * sheet.width > max(2_000_000, 10 * path.stat().st_size):
        raise ShopError(_FAR_CELL)
    top, left = sheet.start or (0, 0)
    rows: list[list[str]] = [[] for _ in range(top)]  # so that messages give the sheet's own row numbers
    rows += [
        [_error(value.value) if isinstance(value, CellError) else as_cell(value) for value in row]
        for row in sheet.to_python(preserve_errors=True)
    ]
    for (first, column), (last, last_column) in sheet.merged_cell_ranges if has_merges else ():
        if column == last_column and top <= first < len(rows) and 0 <= column - left < len(rows[first]):
            for row in rows[first + 1 : last + 1]:  # a cell merged downwards belongs to each of its rows
                row[column - left] = rows[first][column - left]
    return rows


def _error(text: str) -> str:
    return text if text in ERRORS else "#ERROR!"


def _read_parquet(db: duckdb.DuckDBPyConnection, path: Path) -> Cells:
    source = f"read_parquet({exact_path(path)}, hive_partitioning=false)"
    described = [(row[0], row[1]) for row in db.execute(f"DESCRIBE FROM {source}").fetchall()]
    cells = [
        f"printf('%.15g', {quote(name)})" if sql_type == "DOUBLE" else f"{quote(name)}::VARCHAR"
        for name, sql_type in described
    ]
    columns = ", ".join(f"{cell} AS c{place}" for place, cell in enumerate(cells))
    return Cells(f"(SELECT {columns} FROM {source})", column_names([name for name, _ in described]))


def json_tables(path: Path) -> dict[str, list[dict[str, Any]]] | None:
    """The lists of objects in a JSON file, by their key: none in a file of settings. None for JSON Lines."""
    check_file(path)
    if path.stat().st_size > MAX_JSON_BYTES:
        raise ShopError(
            f"it is larger than the limit of {MAX_JSON_BYTES // 10**6} MB. Save it as JSON Lines."
        )
    try:
        whole = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        if str(error).startswith("Extra data"):
            return None
        raise ShopError(f"it is not valid JSON ({error}). Export it again.") from None
    while isinstance(whole, dict) and [type(inner) for inner in whole.values()] == [dict]:
        (whole,) = whole.values()  # {"data": {"orders": [...]}}
    lists = whole if isinstance(whole, dict) else {"": whole}
    shapes = [set(item) if isinstance(item, dict) else set() for item in lists.values()]
    if shapes[1:] and len(set.intersection(*shapes)) > 1:  # objects under their ids
        lists = {"": [o if key in map(str, o.values()) else {"id": key} | o for key, o in lists.items()]}
    tables = {key: items for key, items in lists.items() if _are_objects(items)}
    for key, records in list(tables.items()):
        subject = "_".join(words(common_name(key or path.stem))[:1])
        own = next(filter(names_an_id, records[0]), "")
        for record in records if own else ():
            link = {own if id_stem(own) else f"{subject}_{own}": record.get(own)}
            for name in [name for name, items in record.items() if _are_objects(items)]:
                tables.setdefault(f"{key}{NESTED}{name}", []).extend(link | item for item in record.pop(name))
    return tables


def _are_objects(items: object) -> bool:
    return isinstance(items, list) and bool(items) and all(isinstance(item, dict) for item in items)


def _cells_of_objects(records: Callable[[], Iterable[dict[str, object]]], scratch: Path) -> Cells:
    """Reads the objects twice, since any of them may bring a new key."""
    keys = list(dict.fromkeys(key for record in records() for key in record))
    if not keys:
        raise ShopError(EMPTY)
    rows = ([as_cell(record.get(key)) for key in keys] for record in records())
    return cells_of_records(keys, rows, scratch)


def _records(path: Path, encoding: str) -> Iterator[dict[str, object]]:
    with path.open(encoding=encoding) as file:
        for number, line in enumerate(file, 1):
            line = line.strip().lstrip("\ufeff").removesuffix(",")
            if line in ("", "[", "]"):
                continue
            try:
                parsed = json.loads(line)
            except (ValueError, RecursionError):
                parsed = None
            for record in parsed if isinstance(parsed, list) else [parsed]:
                if not isinstance(record, dict):
                    raise ShopError(f"line {number} is not a JSON object. Put one whole object on each line.")
                yield _flattened(record)


def _flattened(record: dict[str, object]) -> dict[str, object]:
    """{"customer": {"id": 1}} gives the column customer_id. Anything deeper stays JSON text."""
    flat = {key: value for key, value in record.items() if not isinstance(value, dict)}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}_{inner}": item for inner, item in value.items()} | flat
    return flat
