"""Writes a table as CSV or xlsx. Text that looks like a formula stays text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from data.errors import ShopError
from data.shop import Shop
from data.storage import write_atomically
from tools.evidence import Cell, Evidence, is_number
from tools.formats import DAYS, PERCENT, capitalised
from tools.query import run_pandas, run_query
from tools.result import Result

MAX_ROWS = 1_048_575  # a sheet's rows, less the header
_MAX_SHEET_COLUMNS = 16_384
_MAX_CELL_CHARACTERS = 32_767
_EXACT_IN_A_SHEET = 10**15
_MOMENT = re.compile(r"(19|2\d)\d\d-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?)?")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")  # a terminal would act on them


class DataChangedError(ShopError):
    """The rows of an answer are not what its query gives now."""


def table_of(result: Result) -> Evidence:
    """All of a result's rows, with a plain title for each column that is named by its formula."""
    pairs = zip(result.columns, result.headings, strict=True)
    columns = [capitalised(h.title) if "(" in name and not h.column else name for name, h in pairs]
    return result.evidence().model_copy(update={"columns": columns, "rows": result.rows, "personal": []})


def in_full(shown: Evidence, shop: Shop) -> Evidence:
    """Evidence holds only a table's first rows. For the rest its query runs again, and must agree."""
    if shown.total_rows <= len(shown.rows) or not (shown.sql or shown.code):
        return shown
    now = (run_pandas if shown.code else run_query)(shop, shown.code or shown.sql, max_rows=MAX_ROWS)
    if now.total_rows != shown.total_rows or not holds(now.rows, shown.rows):
        raise DataChangedError(
            "The shop's data has changed since this answer. Ask again for today's figures."
        )
    return shown.model_copy(update={"rows": now.rows})


def holds(rows: list[list[Cell]], some: list[list[Cell]]) -> bool:
    """Whether all of `some` are among `rows`."""

    def key(row: list[Cell]) -> tuple[Cell, ...]:  # a sum's last digits depend on its order
        return tuple(f"{cell:.11g}" if is_number(cell) else cell for cell in row)

    return set(map(key, some)) <= set(map(key, rows))


def file_name(table: Evidence, ending: str) -> str:
    """A name from the table's title, such as sales-by-month-in-2026.xlsx."""
    title = table.receipt.computed if table.receipt else ""
    words = re.findall(r"[^\W_]+", (title or " ".join(table.columns)).lower())
    return f"{'-'.join(words)[:70].strip('-') or 'table'}.{ending}"


def export(result: Result | Evidence, path: Path) -> None:
    """Writes the whole result, in the format that the file's name ends with."""
    content = export_bytes(result, path.suffix.lower().lstrip("."))
    try:
        write_atomically(path, content)
    except OSError as error:
        raise ShopError(f"{path} cannot be written: {error.strerror}. Choose another place.") from None


def export_bytes(result: Result | Evidence, format: str) -> bytes:
    """`result` must have been run with `max_rows=MAX_ROWS`: part of a result is never exported."""
    if format not in ("csv", "xlsx"):
        raise ShopError("A table is exported as .csv or .xlsx. End the file's name with one of them.")
    if result.total_rows > len(result.rows):
        raise ShopError(
            f"The result has {result.total_rows:,} rows; the limit is {len(result.rows):,}. Narrow it."
        )
    table = table_of(result) if isinstance(result, Result) else result
    return _csv(table) if format == "csv" else _xlsx(table)


def _rows(table: Evidence) -> Iterator[list[Cell]]:
    """The rows with money rounded to cents, or to four decimals below 1."""
    money = [at for at, unit in enumerate(table.units) if unit not in ("", PERCENT, DAYS)]
    for row in table.rows:
        yield [
            round(cell, 2 if abs(cell) >= 1 else 4) if isinstance(cell, float) and at in money else cell
            for at, cell in enumerate(row)
        ]


def _csv(table: Evidence) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_defused, table.columns))
    writer.writerows(map(_defused, row) for row in _rows(table))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel reads it in the local code page


def _xlsx(table: Evidence) -> bytes:
    import xlsxwriter

    columns = table.columns
    if len(columns) > _MAX_SHEET_COLUMNS:
        raise ShopError(f"A sheet holds {_MAX_SHEET_COLUMNS:,} columns. Export as .csv.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"constant_memory": True}) as book:
        patterns = ("yyyy-mm-dd", "yyyy-mm-dd hh:mm", "#,##0.00", "0.0%")
        day, moment, cents, percent = (book.add_format({"num_format": pattern}) for pattern in patterns)
        styles = [
            {"": None, PERCENT: percent}.get(unit, cents) for unit in table.units or [""] * len(columns)
        ]
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns) - 1, 18)
        for x, name in enumerate(columns):
            sheet.write_string(0, x, name, bold)
        for y, row in enumerate(_rows(table), 1):
            for x, cell in enumerate(row):
                if isinstance(cell, str) and len(cell) > _MAX_CELL_CHARACTERS:
                    raise ShopError(f"A cell of {columns[x]} is too long for a sheet. Export as .csv.")
                if isinstance(cell, str) and (when := _moment(cell)):
                    sheet.write_datetime(y, x, when, moment if ":" in cell else day)
                elif isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= _EXACT_IN_A_SHEET):
                    sheet.write_string(y, x, str(cell))
                else:
                    sheet.write(y, x, cell, styles[x])
    return content.getvalue()


def _moment(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text) if _MOMENT.fullmatch(text) else None
    return None


def _defused(cell: Cell) -> Cell:
    """A CSV cell has no type, so a spreadsheet needs a leading apostrophe to take it as text."""
    if not isinstance(cell, str):
        return cell
    text = _CONTROLS.sub("", cell)
    is_risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{text}" if is_risky else text
