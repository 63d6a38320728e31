"""Gives each column of text its type.

Python chooses a format from a sample, and DuckDB applies it to every row. Cells that do not fit join the
sample and the choice is made again, so a late oddity changes the type instead of being lost.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import duckdb

from data.config import TableConfig
from data.names import quote, toml_key
from data.reading import dates, numbers
from data.reading.cell_format import TRIMMED, CellFormat, as_text, fits, meaningful
from data.schema import Written
from data.store import TARGET
from data.vocabulary import DATE, names_a_code, names_a_measure

SAMPLE_ROWS = 1_000
MAX_ROUNDS = 6
_MISFIT = "a cell does not fit its column"


@dataclass
class Cells:
    """A table before typing: a SQL relation whose columns c0, c1, ... hold text."""

    relation: str
    header: Sequence[str]
    european: bool = False  # separated by semicolons, so the point in 1.234 may separate thousands
    remarks: Sequence[str] = ()
    gaps: Sequence[str] = ()  # rows of data that were left out
    errors: dict[str, list[tuple[int, str]]] = field(default_factory=dict)  # by column: row, and #REF!
    restarts: Sequence[int] = ()  # the rows that come straight after a repeated header
    repeated: Sequence[str] = ()  # the columns copied onto each month, where months were columns
    follows: str | None = None  # the title of the sheet's next table, if it has one


def create_typed(
    db: duckdb.DuckDBPyConnection, cells: Cells, table: str, settings: TableConfig
) -> tuple[list[CellFormat], Written]:
    """Builds the table from the cells. Returns each column's format, and the file's conventions."""
    samples = samples_of(db, cells)
    misfits: list[list[str]] = [[] for _ in samples]
    for attempt in range(MAX_ROUNDS + 1):
        chooser = _FormatChooser(table, settings, cells.european, samples)
        formats = chooser.choose(cells.header)
        for place, unread in enumerate(misfits):
            # The misfits were in the sample and still do not fit, as February 30 would not.
            if unread and (attempt == MAX_ROUNDS or _misfits_among(db, formats[place], unread)):
                formats[place] = as_text(_stray(unread[0], "value of this column's type"))
        columns = ", ".join(
            f"{typed(form, place)} AS {quote(name)}"
            for place, (name, form) in enumerate(zip(cells.header, formats, strict=True))
        )
        try:
            db.execute(f"CREATE TABLE {TARGET} AS SELECT {columns} FROM {cells.relation}")
            break
        except duckdb.Error as error:
            if _MISFIT not in str(error) or attempt == MAX_ROUNDS:
                raise
        for place, found in enumerate(_find_misfits(db, cells.relation, formats)):
            misfits[place] = found or misfits[place]
            samples[place] += meaningful(found)
    return formats, Written(date_order=chooser.order, offset=chooser.offset, follows=cells.follows)


def typed(form: CellFormat, place: int) -> str:
    """SQL for a column's values, which fails at a cell that does not fit."""
    return form.sql(f"c{place}", f"error({_MISFIT!r})")


def independent_formats(header: Sequence[str], samples: list[list[str]]) -> dict[str, CellFormat]:
    """The formats of those columns that no convention shown by another column could change."""
    opposites = (
        TableConfig(decimal=".", date_order="day-first"),
        TableConfig(decimal=",", date_order="month-first"),
    )
    found = {}
    for name, sample in zip(header, samples, strict=True):
        one, other = (
            _FormatChooser("", settings, False, [sample]).choose([name])[0] for settings in opposites
        )
        if one == other and one.kind != "timestamp":
            found[name] = one
        elif one == other and dates.usual_offset(sample) is None:
            found[name] = replace(one, value="NULL")  # a time with an offset follows the whole table's clock
    return found


def samples_of(db: duckdb.DuckDBPyConnection, cells: Cells) -> list[list[str]]:
    # This optimizer would run each format's slow branch on every cell.
    db.execute("SET disabled_optimizers = 'common_subexpressions'")
    rows = db.execute(f"FROM {cells.relation} LIMIT {SAMPLE_ROWS}").fetchall()
    return [meaningful([row[place] for row in rows]) for place in range(len(cells.header))]


def _find_misfits(
    db: duckdb.DuckDBPyConnection, relation: str, formats: Sequence[CellFormat]
) -> list[list[str]]:
    """For each column, cells that do not fit: from both ends of the sorted order, and the longest."""
    # One test for each kind of format, over the cells in one long column: a test for each column
    # would cost DuckDB the square of their number.
    tests = {place: form.misfit("cell") for place, form in enumerate(formats) if not form.fits_all}
    kinds = {test: kind for kind, test in enumerate(dict.fromkeys(tests.values()))}
    cells = (
        f"SELECT unnest({list(tests)}) AS place, unnest({[kinds[test] for test in tests.values()]}) AS kind, "
        f"unnest([{', '.join(f'c{place}' for place in tests)}]) AS cell FROM {relation}"
    )
    is_misfit = " ".join(f"WHEN {kind} THEN {test}" for test, kind in kinds.items())
    ends = "list_concat(min(cell, 50), max(cell, 50), arg_max(cell, strlen(cell), 50))"
    query = f"SELECT place, {ends} FROM ({cells}) WHERE CASE kind {is_misfit} END GROUP BY place"
    found = dict(db.execute(query).fetchall())
    return [list(dict.fromkeys(found.get(place, ()))) for place in range(len(formats))]


def _misfits_among(db: duckdb.DuckDBPyConnection, form: CellFormat, cells: list[str]) -> bool:
    query = f"SELECT cell FROM unnest(?::VARCHAR[]) t(cell) WHERE {form.misfit('cell')}"
    return bool(db.execute(query, [cells]).fetchall())


def _stray(cell: str, expected: str) -> str:
    return f'it holds "{cell[:40]}", which is not a {expected}. Correct or empty that cell.'


def _agreed(possibilities: Iterable[set[str]]) -> str | None:
    """The one convention shown by the columns that can tell."""
    shown = {next(iter(possible)) for possible in possibilities if len(possible) == 1}
    return shown.pop() if len(shown) == 1 else None


class _FormatChooser:
    """Chooses each column's format. A column that cannot tell its conventions follows the others."""

    def __init__(self, table: str, settings: TableConfig, european: bool, samples: list[list[str]]) -> None:
        self._section = f"[tables.{toml_key(table)}]"
        self._settings = settings
        self._european = european
        self._samples = samples
        self._marks = [numbers.possible_marks(cells) for cells in samples]
        dated = [cells for cells in samples if all(map(dates.is_date, cells))]
        self.order = _agreed(map(dates.possible_orders, dated))
        self.offset = dates.usual_offset(cell for cells in dated for cell in cells)

    def choose(self, header: Sequence[str]) -> list[CellFormat]:
        shown = _agreed(
            marks for name, marks in zip(header, self._marks, strict=True) if not names_a_code(name)
        )
        return [self._read(*column, shown) for column in zip(header, self._samples, self._marks, strict=True)]

    def _read(self, name: str, cells: list[str], marks: set[str], table_mark: str | None) -> CellFormat:
        if not cells:
            return _empty(name)
        if all(cell.lower() in ("true", "false") for cell in cells):
            return CellFormat(
                "boolean", f"CASE lower({TRIMMED}) WHEN 'true' THEN true WHEN 'false' THEN false END"
            )
        if names_a_code(name):
            return numbers.as_code(cells)
        if all(map(dates.is_date, cells)):
            return self._date(cells)
        if DATE.within(name) and not names_a_measure(name) and (counted := dates.as_counted_date(cells)):
            return counted
        if marks and not names_a_measure(name):
            if any(fits(r"0\d+(?:\.0)?|\d{16,}", cell) for cell in cells):
                return numbers.as_code(cells)
            if numbers.has_units(cells):
                return as_text()
        if marks:
            return self._number(cells, marks, table_mark)
        return as_text(_why_not_typed(name, cells))

    def _number(self, cells: list[str], marks: set[str], table_mark: str | None) -> CellFormat:
        marked = next((cell for cell in cells if re.search("[.,．，]", cell)), None)
        if marked is None:
            return numbers.as_number(cells, None)
        if len(marks) == 1:
            return numbers.as_number(cells, next(iter(marks)))
        mark = self._settings.decimal or table_mark
        if mark is None and (self._european or "€" in marked):
            return as_text(
                f'"{marked}" could have a decimal mark or a thousands separator. '
                f'Set decimal = "." or "," under {self._section} in shop.toml.'
            )
        return numbers.as_number(cells, mark or ".")

    def _date(self, cells: list[str]) -> CellFormat:
        orders = dates.possible_orders(cells)
        if not orders:
            return as_text("it mixes day-first and month-first dates. Write them all one way.")
        if len(orders) == 1:
            return dates.as_date(cells, orders.pop(), self.offset)
        dotted = all(fits(r"\d+\. ?\d+\..*", cell) for cell in cells)  # no country writes month.day.year
        order = self._settings.date_order or self.order or (dates.DAY_FIRST if dotted else None)
        if order is None and dates.order_matters(cells):
            return dates.left_unread(
                f'dates such as "{cells[0]}" could be day-first or month-first. '
                f'Set date_order = "day-first" or "month-first" under {self._section} in shop.toml.'
            )
        return dates.as_date(cells, order, self.offset)


def _empty(name: str) -> CellFormat:
    """With no cell to go by, the name gives the type, so that fields over the column still work."""
    if names_a_measure(name):
        return CellFormat("integer", "NULL::BIGINT")
    return CellFormat("date", "NULL::DATE") if DATE.within(name) else CellFormat("text", "NULL::VARCHAR")


def _why_not_typed(name: str, cells: list[str]) -> str | None:
    """Why a column that is meant to hold numbers or dates cannot be read as such."""
    expectations: tuple[tuple[str, bool, Callable[[str], bool]], ...] = (
        ("number", names_a_measure(name), numbers.is_number),
        ("date", DATE.within(name), dates.is_date),
    )
    for expected, named, is_fit in expectations:
        strays = [cell for cell in cells if not is_fit(cell)] if named else cells
        if not strays:
            return "it mixes decimal points and decimal commas. Write them all one way."
        if len(strays) <= len(cells) / 2:
            return _stray(strays[0], expected)
    return None
