"""Splits a sheet of rows into its tables, and keeps account of every row that it leaves out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path

from data.errors import ShopError
from data.reading.cell_format import ERRORS, meaningful
from data.reading.cells import Cells
from data.reading.file_names import plain_words
from data.reading.header import (
    HEAD_ROWS,
    TOTAL,
    Row,
    cells_of_records,
    column_names,
    filled,
    find_header,
    is_value,
)
from data.reading.months import month_columns, months_as_rows
from data.reading.numbers import is_number
from data.vocabulary import DATE, names_a_measure

MAX_TABLES = 50
SUMMED_CELLS = 500_000  # Python is too slow to sum more; a longer table's totals row is known by its gaps
_WORDS_ONLY = re.compile(r"\0[^\d\0]+\0")
_OVERFLOW = "has more cells than the header has names"
_SURPLUS = "has words beyond its last column"

Numbered = tuple[int, Row]


def cells_of_sheet(rows: Iterable[Row], scratch: Path, place: int = 0, year: int | None = None) -> Cells:
    """The sheet's table at `place`, counting down and then across. `year` is that of its months."""
    blocks = (block for side in _side_by_side(iter(rows)) for block in _stacked(side))
    block = next(islice(blocks, place, None))
    header, data = block.header, block.rows
    repeated: list[str] = []
    if months := month_columns(block.header, block.value_columns, year):
        header, data, repeated = months_as_rows(block.header, block.rows, months)
        block.remarks.append(f"Its {len(months)} columns of months are read as rows.")
    cells = cells_of_records(header, data, scratch)
    block.check()
    cells.follows = following.title if (following := next(blocks, None)) else None
    if cells.follows is not None and place + 1 == MAX_TABLES:
        raise ShopError(f"its sheet has more than the limit of {MAX_TABLES} tables. Split it.")
    cells.remarks, cells.gaps, cells.restarts = block.remarks, block.gaps, [] if months else block.restarts
    names = column_names(block.header)
    for column, found in block.errors.items():
        cells.errors.setdefault(months[column][1] if column in months else names[column], []).extend(found)
    cells.repeated = repeated
    return cells


def _side_by_side(rows: Iterator[Row]) -> Iterator[Iterable[Row]]:
    """Splits a sheet at an empty column, if the two sides differ in height or share a column name."""
    head = list(islice(rows, HEAD_ROWS))
    used = {place for row in head for place, cell in enumerate(row) if cell.strip()}
    runs = [[*run] for is_used, run in groupby(range(max(used, default=0) + 1), used.__contains__) if is_used]
    starts = [run[0] for run in runs if run[1:]][1:]
    if not starts:
        yield chain(head, rows)
        return
    sheet, left = [*head, *rows], 0
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        sides = [
            {number: cells for number, row in enumerate(sheet) if (cells := filled(row[span]))}
            for span in (slice(left, start), slice(start, end))
        ]
        ours, theirs = ({n: cells for n, cells in side.items() if cells[1:]} for side in sides)
        if len(ours) < 2 or len(theirs) < 2:
            continue
        is_solid = len(theirs) > max(theirs) - min(theirs) - 1  # notes on scattered rows are no table
        repeats_a_name = set(ours[min(ours)]) & set(theirs[min(theirs)])
        if repeats_a_name or (is_solid and (min(ours), max(sides[0])) != (min(theirs), max(sides[1]))):
            yield [row[left:start] for row in sheet]
            left = start
    yield [row[left:] for row in sheet]


def _stacked(rows: Iterable[Row]) -> Iterator["_Block"]:
    numbered: Iterator[Numbered] = enumerate(rows, 1)
    head = list(islice(numbered, HEAD_ROWS))
    first = [row for _, row in head[: _first_table_ends(head, least_width=3)]]
    start = find_header(first)
    titles = [" ".join(cells) for row in first[:start] if (cells := filled(row))]
    block: _Block | None = _Block(titles, chain(head[start:], numbered))
    while block:
        yield block
        for _ in block.rows:
            pass
        block = block.following


def _is_names(cells: Row) -> bool:
    return len(cells) > 1 and not is_value(cells[0]) and not any(map(is_number, cells))


def _first_table_ends(head: Sequence[Numbered], least_width: int = 2) -> int:
    """The place of the first row of names that stands apart, below rows with values."""
    with_values, apart = 0, False
    for place, (_, row) in enumerate(head):
        cells = filled(row)
        if apart and with_values > least_width - 2 and _is_names(cells) and not any(map(is_value, cells[:2])):
            return place
        with_values += len(cells) >= least_width and any(map(is_value, cells))
        apart = len(cells) < 2
    return len(head)


class _Block:
    """One table: a header, and the rows under it down to the next table's title or header."""

    def __init__(self, titles: list[str], numbered: Iterator[Numbered]) -> None:
        head = list(islice(numbered, HEAD_ROWS))
        sample = [row for _, row in head[1 : _first_table_ends(head)] if filled(row)]
        self.header = header = list(head[0][1])
        while not header[-1].strip() and not any(filled(row[len(header) - 1 :]) for row in sample):
            header.pop()
        self.title = titles[-1] if titles else ""
        self.remarks = [f"Left out {len(titles)} title row(s) above the header."] if titles else []
        self.gaps: list[str] = []
        self.errors: dict[int, list[tuple[int, str]]] = {}  # by column: the row and the error
        self.restarts: list[int] = []  # how many rows came before each repeated header
        self.following: _Block | None = None
        self.rows = self._data_rows(chain(head[1:], numbered))

        self._width, self._names, self._sample = len(header), filled(header), sample
        self._title_words = plain_words(" ".join(titles))
        usual = [row for row in sample if len(filled(row)) > 1 and not TOTAL.fullmatch(filled(row)[0])]
        self._narrowest = min((len(filled(row)) for row in usual), default=0)
        length, count = next(iter(Counter(map(len, usual)).most_common(1)), (0, 0))
        self._length = length if count >= 0.75 * len(usual) else 0  # some exports trim empty last cells
        regular = [row for row in usual if self._length in (0, len(row))][:20]
        shares = {place: _share_of_values(regular, place) for place in range(self._width)}
        self.value_columns = [place for place, share in shares.items() if share and share >= 0.75]
        self._word_columns = [place for place, share in shares.items() if share is not None and share <= 0.25]
        self._empty_columns = [place for place, share in shares.items() if share is None]
        self._left_out: dict[str, list[int]] = {}
        self._faults: dict[str, list[int]] = {}
        self._sums = [0.0] * self._width
        self._unsummed: list[Row] = []
        self._kept = 0

    def check(self) -> None:
        """Call it after reading the rows. Refuses a table with no header or many shifted rows."""
        amounts = any(is_number(cell) and re.search(r"[.,]\d\d", cell) for cell in self._names)
        if amounts or is_value(self.header[0].strip()) or all(map(is_value, self._names)):
            raise ShopError("its first row holds values, not names. Add a row of column names.")
        for fault, numbers in self._faults.items():
            if len(numbers) > self._kept / 3:
                raise ShopError(
                    f"row {numbers[0]} {fault}. "
                    "Name the extra column, or put quotes around cells that contain the separator."
                )
            result = "counts without them" if fault == _SURPLUS else "is left out"
            more = f", as with {len(numbers) - 1:,} more" if numbers[1:] else ""
            self.gaps.append(f"row {numbers[0]} {fault}, and {result}{more}. Correct the file.")
        self.remarks += [
            f"Left out {len(numbers)} {kind}, the first at row {numbers[0]}."
            for kind, numbers in self._left_out.items()
        ]

    def _data_rows(self, rows: Iterator[Numbered]) -> Iterator[Row]:
        held: list[tuple[int, Row, bool]] = []  # lone cells, until it is seen whether a header follows
        after_gap = False
        for number, row in rows:
            cells = filled(row)
            if not cells:
                after_gap = True
                continue
            if len(cells) == 1 < self._width:
                held.append((number, row, after_gap))
                continue
            titles = [text for _, lone, _ in held[-3:] if not is_value(text := filled(lone)[0])]
            if self._kept and self._starts_a_table(row, cells, titles, after_gap):
                self.following = _Block(titles, chain([(number, row)], rows))
                held, cells = held[: len(held) - len(titles)], []
            elif cells == self._names and titles:
                self._left_out.setdefault("title row(s)", []).append(held[-1][0])
                del held[-len(titles) :]
            for lone in held:
                yield from self._kept_row(*lone)
            held.clear()
            if not cells:
                return
            kept = self._kept
            yield from self._kept_row(number, row, after_gap, cells)
            after_gap = kept == self._kept
        for lone in held:
            yield from self._kept_row(*lone)

    def _starts_a_table(self, row: Row, cells: list[str], titles: list[str], after_gap: bool) -> bool:
        if cells == self._names:  # under a month or a page heading, the same table goes on
            return bool(titles) and not plain_words(titles[-1]) <= self._title_words
        if cells[0] == self._names[0] and len({*cells} & {*self._names}) > max(1, self._width / 2):
            return True  # another export was pasted below
        if not (after_gap or titles) or not _is_names(cells) or TOTAL.fullmatch(cells[0]):
            return False
        over_values = meaningful([row[place] for place in self.value_columns if place < len(row)])
        if any(map(is_value, over_values)) and not month_columns(row, range(len(row)), None):
            return False
        is_named = any(names_a_measure(cell) or DATE.within(cell) for cell in cells[1:])
        return len(cells) > self._width or (bool(over_values) and (is_named or bool(titles)))

    def _kept_row(self, number: int, row: Row, after_gap: bool, cells: Row = ()) -> tuple[Row, ...]:
        if kind := self._not_data(row, cells or filled(row), after_gap):
            self._left_out.setdefault(kind, []).append(number)
            self.restarts += [self._kept] if filled(row) == self._names else []
            return ()
        if not ERRORS.isdisjoint(row):
            for place, cell in enumerate(row[: self._width]):
                if cell in ERRORS:
                    self.errors.setdefault(place, []).append((number, cell))
            row = ["" if cell in ERRORS else cell for cell in row]
        if fault := self._fault(row):
            self._faults.setdefault(fault, []).append(number)
            if fault != _SURPLUS:
                return ()
        self._kept += 1
        if self._kept * self._width <= SUMMED_CELLS:
            self._unsummed.append(row)
        return (row[: self._width],)

    def _fault(self, row: Row) -> str | None:
        """What is wrong with a row that overflows, or fits its columns only with a cell added or removed."""
        if len(row) > self._width and (beyond := filled(row[self._width :])):
            fits = not (_misfits(row, dict.fromkeys(self.value_columns, True)) or any(map(is_value, beyond)))
            return _SURPLUS if fits and self._width - 1 in self.value_columns else _OVERFLOW
        extra = len(row) - self._length if self._length else 0
        if not extra:
            values = "\0".join([row[place] for place in self.value_columns if place < len(row)])
            if not _WORDS_ONLY.search(f"\0{values}\0"):
                return None
        words = self._word_columns + (self._empty_columns if extra > 0 else [])
        expected = dict.fromkeys(self.value_columns, True) | dict.fromkeys(words, False)
        misfits = _misfits(row, expected)
        if not misfits:
            return None
        before, after = row[: misfits[0]], row[misfits[0] :]
        mended = [[*before, *[""] * max(1, -extra), *after]] if extra <= 0 else []
        mended += [[*before, *after[max(1, extra) :]]] if extra >= 0 else []
        for other in mended:
            # One word among numbers is no shift, though taking it out leaves nothing wrong.
            gained = _values_in(other, self.value_columns) > _values_in(row, self.value_columns)
            is_better = extra or misfits[1:] or gained
            if is_better and not _misfits(other, expected) and not filled(other[self._width :]):
                return "has its cells in the wrong columns"
        return None

    def _not_data(self, row: Row, cells: Row, after_gap: bool) -> str | None:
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
        if (cells[1:] or cells[0].startswith(("---", "===", "```"))) and not "".join(cells).strip("-=+`"):
            return "ruled line(s)"
        if not self._kept and self._is_units(row):
            return "row(s) of units"
        return None

    def _is_units(self, row: Row) -> bool:
        """Whether the row holds units such as "kg" or "(EUR)", above columns of figures."""
        units = {place for place, cell in enumerate(row) if meaningful([cell])}
        below = [other[place] for other in self._sample[1:] for place in units if place < len(other)]
        only_words = len(row) > 1 and not any(map(str.isdigit, "".join(row)))
        return only_words and bool(meaningful(below)) and all(map(is_value, meaningful(below)))

    def _adds_up(self, row: Row) -> bool:
        """Whether the row holds the sum of a column above it, unlike a product that is called Total."""
        for earlier in self._unsummed:
            for place, cell in enumerate(earlier[: self._width]):
                self._sums[place] += _magnitude(cell)
        self._unsummed.clear()
        pairs = zip(map(_magnitude, row), self._sums, strict=False)
        return any(value and abs(value - total) < 0.005 for value, total in pairs)


def _share_of_values(rows: Sequence[Row], place: int) -> float | None:
    cells = [row[place].strip() for row in rows if meaningful(row[place : place + 1])]
    return sum(map(is_value, cells)) / len(cells) if cells else None


def _values_in(row: Row, places: Sequence[int]) -> int:
    return sum(is_value(row[place].strip()) for place in places if place < len(row))


def _misfits(row: Row, holds_values: dict[int, bool]) -> list[int]:
    return [
        place
        for place, cell in enumerate(row)
        if place in holds_values and meaningful([cell]) and is_value(cell.strip()) != holds_values[place]
    ]


def _magnitude(cell: str) -> float:
    """A cell's value, roughly: it only has to agree with its column's total."""
    match = re.fullmatch(r"(\D{0,4}?)(\d[\d., ]{0,20}?)(?:[.,](\d\d?))?\D{0,4}", cell)
    if not match:
        return 0.0
    value = float(re.sub(r"\D", "", match[2]) + "." + (match[3] or "0"))
    return -value if re.search("[-(]", match[1]) else value
