"""Finds the header of a table, and hands its rows to DuckDB."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from data.errors import ShopError
from data.names import literal, numbered_apart
from data.reading.cells import Cells
from data.reading.dates import is_date
from data.reading.numbers import is_number

MAX_COLUMNS = 2_000
MAX_ROW_BYTES = 2_000_000
HEAD_ROWS = 50
EMPTY = "it is empty. Export it again, or remove it."
TOTAL = re.compile(
    r"(?:(?:grand|sub)[- ]?)?(?:totals?|sum|summe|gesamt(?:summe)?|totaal|totale"
    r"|합\s*계|총\s*계|소\s*계|총합|合[计計]|总计)"
    r"\s*(?:\(.*\))?\s*:?",
    re.IGNORECASE,
)
Row = Sequence[str]


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def is_value(cell: str) -> bool:
    return not cell.isalpha() and (is_number(cell) or is_date(cell))


def find_header(head: Sequence[Row]) -> int:
    """The first row that is about as wide as the table, and is not the upper tier of a two-row header."""
    rows = [(place, cells) for place, row in enumerate(head) if (cells := filled(row))]
    if not rows:
        raise ShopError(EMPTY)
    usual = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    for (place, cells), (next_place, following) in zip(rows, [*rows[1:], (0, [])], strict=True):
        wider_names_follow = len(following) > len(cells) and not any(map(is_value, following))
        stands_apart = next_place > place + 1 or len(cells) <= max(2, usual / 2) or not head[place][0].strip()
        spans = "" in head[place][: len(cells)] and wider_names_follow
        is_comment = cells[0].startswith("# ") and len(cells) < usual
        narrow = len(cells) < usual and (
            len(cells) == 1 or any(map(is_value, cells)) or len(cells) < usual / 2
        )
        if not (narrow or is_comment or spans or (wider_names_follow and stands_apart)):
            return place
    return rows[0][0]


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
    """The path as SQL, escaped, since DuckDB would take "sales [old].csv" for a pattern."""
    return literal(re.sub(r"([\[*?])", r"[\1]", str(path)))


def cells_of_records(header: Row, rows: Iterable[Row], scratch: Path) -> Cells:
    """Cells from rows that are all data. Short rows are padded."""
    names, path = column_names(header), scratch / "rows.csv"
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
            [*row, *[""] * (len(names) - len(row))] for row in chain([names], rows)
        )
    return Cells(csv_relation(path, len(names), "header=true, delim=',', new_line='\\r\\n'"), names)
