"""Finds the table in a sheet of rows: below any title, above any totals."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from data.errors import ShopError
from data.names import literal, numbered_apart
from data.reading.cells import Cells
from data.reading.dates import is_date
from data.reading.numbers import is_number
from data.reading.readings import meaningful

MAX_COLUMNS = 2_000
MAX_ROW_BYTES = 2_000_000
HEAD_ROWS = 50
SUMMED_ROWS = 50_000  # Python is too slow to sum more; a longer table's totals row is known by its gaps
EMPTY = "it is empty. Export it again, or remove it."
TOTAL = re.compile(
    r"(?:(?:grand|sub)[- ]?)?(?:totals?|sum|summe|gesamt(?:summe)?|totaal|totale"
    r"|합\s*계|총\s*계|소\s*계|총합|合[计計]|总计)"
    r"\s*(?:\(.*\))?\s*:?",
    re.IGNORECASE,
)
Row = Sequence[str]


def _filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def find_header(head: Sequence[Row]) -> int:
    """The first row that is about as wide as the table, and is not the upper tier of a two-row header."""
    rows = [(place, cells) for place, row in enumerate(head) if (cells := _filled(row))]
    if not rows:
        raise ShopError(EMPTY)
    usual = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    for (place, cells), (next_place, following) in zip(rows, [*rows[1:], (0, [])], strict=True):
        wider_names_follow = len(following) > len(cells) and not any(map(_is_value, following))
        stands_apart = next_place > place + 1 or len(cells) <= max(2, usual / 2) or not head[place][0].strip()
        spans = "" in head[place][: len(cells)] and wider_names_follow
        is_comment = cells[0].startswith("# ") and len(cells) < usual
        narrow = len(cells) < usual and (
            len(cells) == 1 or any(map(_is_value, cells)) or len(cells) < usual / 2
        )
        if not (narrow or is_comment or spans or (wider_names_follow and stands_apart)):
            return place
    return rows[0][0]


def _is_data(row: Row) -> bool:
    """Years, months and sizes can head columns. An amount cannot, nor does a table begin with them."""
    cells = _filled(row)
    has_amount = any(is_number(cell) and re.search(r"[.,]\d\d", cell) for cell in cells)
    return has_amount or _is_value(row[0].strip()) or all(map(_is_value, cells))


def column_names(header: Row) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise ShopError(f"it has more than the limit of {MAX_COLUMNS:,} columns. Export fewer.")
    tidy = (" ".join(unicodedata.normalize("NFC", cell.strip("\ufeff")).split()) for cell in header)
    return numbered_apart(name or f"column_{place}" for place, name in enumerate(tidy, 1))


def csv_relation(path: Path, width: int, options: str) -> str:
    columns = {f"c{place}": "VARCHAR" for place in range(width)}
    return (
        f"read_csv({exact_path(path)}, columns={columns}, auto_detect=false, quote='\"', escape='\"', "
        f"hive_partitioning=false, {options})"
    )


def exact_path(path: Path) -> str:
    """DuckDB takes paths as patterns, and "sales [old].csv" is none."""
    return literal(re.sub(r"([\[*?])", r"[\1]", str(path)))


def cells_of_records(header: Row, rows: Iterable[Row], scratch: Path) -> Cells:
    """Cells from rows that are all data. Short rows are padded."""
    names, path = column_names(header), scratch / "rows.csv"
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
            [*row, *[""] * (len(names) - len(row))] for row in chain([names], rows)
        )
    return Cells(csv_relation(path, len(names), "header=true, delim=',', new_line='\\r\\n'"), names)


def cells_of_sheet(rows: Iterable[Row], scratch: Path, european: bool = False) -> Cells:
    rows = iter(rows)
    head = list(islice(rows, HEAD_ROWS))
    start = find_header(head)
    header = list(head[start])
    if _is_data(header):
        raise ShopError("its first row holds values, not names. Add a row of column names.")
    while not header[-1].strip() and not any(_filled(row[len(header) - 1 :]) for row in head[start:]):
        header.pop()
    body = _Body(header, head[start + 1 :], start + 2)
    cells = cells_of_records(header, body.data_rows(chain(head[start + 1 :], rows)), scratch)
    titles = sum(1 for row in head[:start] if _filled(row))
    remarks = [f"Left out {titles} title row(s) above the header."] if titles else []
    return Cells(cells.relation, cells.header, remarks + body.remarks(), european)


class _Body:
    """The rows under the header. It keeps account of every row that it leaves out."""

    def __init__(self, header: Row, sample: Sequence[Row], first_number: int) -> None:
        self._width = len(header)
        self._names = _filled(header)
        self._first_number = first_number
        self._left_out: dict[str, list[int]] = {}
        rows = [row for row in sample if len(_filled(row)) > 1 and not TOTAL.fullmatch(_filled(row)[0])]
        self._narrowest = min((len(_filled(row)) for row in rows), default=0)
        self._sums = [0.0] * self._width
        self._kept = 0
        self._sample = [row for row in sample if _filled(row)]

    def remarks(self) -> list[str]:
        return [
            f"Left out {len(numbers)} {kind}, the first at row {numbers[0]}."
            for kind, numbers in self._left_out.items()
        ]

    def data_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        after_gap = False
        for number, row in enumerate(rows, self._first_number):
            cells = _filled(row)
            if not cells:
                after_gap = True
            elif kind := self._not_data(row, cells, after_gap):
                self._left_out.setdefault(kind, []).append(number)
                after_gap = True
            else:
                after_gap = False
                yield self._checked(row, number)

    def _checked(self, row: Row, number: int) -> Row:
        if _filled(row[self._width :]):
            raise ShopError(
                f"row {number} has more cells than the header has names. "
                "Name the extra column, or put quotes around cells that contain the separator."
            )
        self._kept += 1
        if self._kept <= SUMMED_ROWS:
            for place, cell in enumerate(row[: self._width]):
                self._sums[place] += _magnitude(cell)
        return row[: self._width]

    def _not_data(self, row: Row, cells: list[str], after_gap: bool) -> str | None:
        if cells == self._names:
            return "repeated header(s)"
        if TOTAL.fullmatch(cells[0]):
            only_figures = not any(re.search(r"[^\W\d]{4}", cell) for cell in cells[1:])
            if only_figures and (len(cells) < self._narrowest or self._adds_up(row)):
                return "totals row(s)"
        elif not row[0].strip() and len(cells) < self._narrowest and self._kept > 2:
            if all(map(is_number, cells)) and self._adds_up(row):
                return "totals row(s)"
        elif (
            len(cells) == 1 and self._narrowest > 2 and " " in cells[0] and (after_gap or cells[0][0] == "#")
        ):
            return "note(s)"
        if cells[0].startswith(("---", "===", "```")) and not "".join(cells).strip("-=+`"):
            return "ruled line(s)"
        if not self._kept and self._is_units(row):
            return "row(s) of units"
        return None

    def _is_units(self, row: Row) -> bool:
        """Units such as "kg" or "(EUR)" under the names, in columns that otherwise hold figures."""
        units = {place for place, cell in enumerate(row) if meaningful([cell])}
        below = [other[place] for other in self._sample[1:] for place in units if place < len(other)]
        only_words = len(row) > 1 and not any(map(str.isdigit, "".join(row)))
        return only_words and bool(meaningful(below)) and all(map(_is_value, meaningful(below)))

    def _adds_up(self, row: Row) -> bool:
        """Tells a row of totals from a product called Total."""
        pairs = zip(map(_magnitude, row), self._sums, strict=False)
        return any(value and abs(value - total) < 0.005 for value, total in pairs)


def _magnitude(cell: str) -> float:
    """A cell's value, roughly: it only has to agree with its column's total."""
    match = re.fullmatch(r"(\D{0,4}?)(\d[\d., ]{0,20}?)(?:[.,](\d\d?))?\D{0,4}", cell)
    if not match:
        return 0.0
    value = float(re.sub(r"\D", "", match[2]) + "." + (match[3] or "0"))
    return -value if re.search("[-(]", match[1]) else value
