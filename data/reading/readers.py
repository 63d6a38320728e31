"""Finds a folder's table files, and reads each kind into cells of text."""

import json
import os
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from data.errors import ShopError
from data.files import is_shops_file, is_shops_folder, is_table_text
from data.names import quote
from data.reading.cells import Cells
from data.reading.delimited import encoding_of, read_delimited
from data.reading.layout import EMPTY, cells_of_records, cells_of_sheet, column_names, exact_path

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MAX_FILES = 500
MAX_FOLDER_ENTRIES = 50_000
MAX_FILE_BYTES = 10_000_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000  # unzipped: a workbook is read in memory
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", ".jsonl", ".ndjson")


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


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def sheet_widths(path: Path) -> dict[str, int]:
    """The sheets that hold anything, and the number of columns in each."""
    with _workbook(path) as workbook:
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
        return {sheet.name: sheet.width for sheet in sheets if sheet.height}


def read_file(
    db: duckdb.DuckDBPyConnection, path: Path, sheet: str | None, encoding: str | None, scratch: Path
) -> Iterator[Cells]:
    _check_file(path)
    suffix = path.suffix.lower()
    if sheet is not None:
        yield cells_of_sheet(_sheet_rows(path, sheet), scratch)
    elif suffix == ".parquet":
        yield _read_parquet(db, path)
    elif suffix in (".jsonl", ".ndjson"):
        yield _read_json_lines(path, encoding or encoding_of(path), scratch)
    else:
        yield from read_delimited(path, encoding, scratch)


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise ShopError("it is not a regular file. Replace it with the export itself.")
    if not os.access(path, os.R_OK):
        raise ShopError("it may not be read. Check its permissions.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ShopError(
            f"it is larger than the limit of {MAX_FILE_BYTES // 10**9} GB. Export a shorter period."
        )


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

    _check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise ShopError(
                    f"it unzips past the limit of {MAX_WORKBOOK_BYTES // 10**9} GB. Save it as CSV."
                )
        with CalamineWorkbook.from_path(path) as workbook:
            yield workbook
    except (zipfile.BadZipFile, CalamineError):
        raise ShopError("it is damaged, has a password, or is no workbook. Save it again as .xlsx.") from None


def _sheet_rows(path: Path, name: str) -> list[list[str]]:
    with _workbook(path) as workbook:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    top, left = sheet.start or (0, 0)
    rows: list[list[str]] = [[] for _ in range(top)]  # so that messages give the sheet's own row numbers
    rows += [[as_cell(value) for value in row] for row in sheet.to_python()]
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        if column == last_column and top <= first < len(rows) and 0 <= column - left < len(rows[first]):
            for row in rows[first + 1 : last + 1]:  # a cell merged downwards belongs to each of its rows
                row[column - left] = rows[first][column - left]
    return rows


def _read_parquet(db: duckdb.DuckDBPyConnection, path: Path) -> Cells:
    source = f"read_parquet({exact_path(path)}, hive_partitioning=false)"
    described = [(row[0], row[1]) for row in db.execute(f"DESCRIBE FROM {source}").fetchall()]
    cells = [
        f"printf('%.15g', {quote(name)})" if sql_type == "DOUBLE" else f"{quote(name)}::VARCHAR"
        for name, sql_type in described
    ]
    columns = ", ".join(f"{cell} AS c{place}" for place, cell in enumerate(cells))
    return Cells(f"(SELECT {columns} FROM {source})", column_names([name for name, _ in described]))


def _read_json_lines(path: Path, encoding: str, scratch: Path) -> Cells:
    """Two passes, since any line may bring a new key."""
    keys = list(dict.fromkeys(key for record in _records(path, encoding) for key in record))
    if not keys:
        raise ShopError(EMPTY)
    rows = ([as_cell(record.get(key)) for key in keys] for record in _records(path, encoding))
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
