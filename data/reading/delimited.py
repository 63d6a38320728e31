"""Reads CSV and TSV files."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from data.errors import ShopError
from data.names import literal
from data.reading.cell_format import ERRORS
from data.reading.cells import Cells
from data.reading.header import HEAD_ROWS, MAX_ROW_BYTES, TOTAL, column_names, csv_relation, find_header
from data.reading.months import month_columns
from data.reading.numbers import is_number
from data.reading.sheets import cells_of_sheet

DELIMITERS = ",;\t|"
# Offered every code page, chardet takes a Western file's few accents for Turkish, Baltic or Hebrew.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
ENCODINGS = (*_UNICODE, "cp1252", "cp1251", "cp949", "cp932", "gb18030", "big5")
BLOCK_BYTES = 200_000
DIRECT_BYTES = 1_000_000  # above this size, a regular file is worth handing straight to DuckDB
_DECLARED = re.compile(r'"?sep=(.)"?[\r\n]')  # Excel's way of naming the separator


def encoding_of(path: Path) -> str:
    import chardet

    with path.open("rb") as file:
        blocks = iter(lambda: file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES), b"")
        head = next(blocks, b"")
        # ASCII says nothing of the encoding, and the first accent may come late.
        sample = next((block for block in chain([head], blocks) if not block.isascii()), head)
    found = chardet.detect(
        sample, max_bytes=2 * BLOCK_BYTES, prefer_superset=True, include_encodings=ENCODINGS
    )
    return found["encoding"] or "utf-8"


def read_delimited(
    path: Path, encoding: str | None, scratch: Path, place: int, year: int | None
) -> Iterator[Cells]:
    """Ways to read the file, the fastest first. The caller takes the next if DuckDB refuses one."""
    csv.field_size_limit(MAX_ROW_BYTES)
    encoding = encoding or encoding_of(path)
    with path.open(encoding=encoding, newline="") as file:
        is_large = not place and path.stat().st_size > DIRECT_BYTES
        if is_large and (direct := read_directly(path, encoding)) and not holds_errors(path):
            yield direct
        delimiter = _delimiter(file.read(BLOCK_BYTES))
        file.seek(0)
        yield replace(cells_of_sheet(_rows(file, delimiter), scratch, place, year), european=delimiter == ";")


def _rows(file: io.TextIOBase, delimiter: str) -> Iterator[list[str]]:
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        for line in iter(lambda: file.readline(MAX_ROW_BYTES), ""):
            if len(line) == MAX_ROW_BYTES:
                raise ShopError(
                    f"a row is longer than the limit of {MAX_ROW_BYTES:,} characters. Shorten it."
                )
            yield "\n" if _DECLARED.match(line) else line.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
        ended = True

    for number, row in enumerate(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 1):
        if ended:  # the reader only looks past a row's last line while a quote is open
            raise ShopError(
                f"a quote opened in row {number} is never closed. Close it, or export the file again."
            )
        yield row


def _head(start: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(start, newline=""), delimiter=delimiter, skipinitialspace=True)
    return list(islice(reader, HEAD_ROWS))


def _delimiter(start: str) -> str:
    """The separator that splits the most rows, header included, into the same number of cells."""
    if declared := _DECLARED.match(start):
        return declared[1]
    header, *lines = start.strip().splitlines()[:HEAD_ROWS] or [""]
    if not set(header) & set(DELIMITERS) and lines and all(map(is_number, lines)):
        return "\t"  # one column, whose commas are inside its numbers

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in _head(start, delimiter) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return max(DELIMITERS, key=regularity)


def read_directly(path: Path, encoding: str) -> Cells | None:
    """The file as DuckDB reads it, if neither end shows a title, a total or padding."""
    with path.open(encoding=encoding, newline="") as text:
        start = text.read(BLOCK_BYTES)
    delimiter = _delimiter(start)
    reads_as_utf8 = start.encode(encoding).removeprefix(codecs.BOM_UTF8) == start.encode()
    if not reads_as_utf8:  # should a later byte differ, DuckDB refuses it
        return None
    with path.open("rb") as file:
        file.seek(-4096, io.SEEK_END)
        tail = _head(file.read().decode(errors="replace").partition("\n")[2], delimiter)[-5:]
    head = _head(start.lstrip("\ufeff"), delimiter)
    header = head[0]
    if find_header(head) or not all(header) or f'{delimiter} "' in start:
        return None
    rows = filter(None, head + tail)
    if any(not first or TOTAL.fullmatch(first.strip()) or not any(rest) for first, *rest in rows):
        return None
    if month_columns(header, range(len(header)), None):
        return None
    relation = csv_relation(
        path, len(header), f"header=true, delim={literal(delimiter)}, buffer_size=8000000"
    )
    # A row that needs judgement sends the file the slow way, where rows are accounted for.
    usual = f"c0 IS NOT NULL AND c0 NOT IN ({literal(header[0])}, 'Total', 'TOTAL', 'Subtotal')"
    checked = f"(FROM {relation} WHERE CASE WHEN {usual} THEN true ELSE error('irregular row') END)"
    return Cells(checked, column_names(header), european=delimiter == ";")


def holds_errors(path: Path) -> bool:
    error = re.compile(b"#(?:%b)" % b"|".join(re.escape(text[1:]).encode() for text in ERRORS))
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES), b"")
        return any(b"#" in block and error.search(block) for block in blocks)
