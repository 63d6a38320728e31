"""How a column of text becomes typed values: as SQL, so that DuckDB does the work."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from data.names import literal
from data.schema import Column, Kind

CELL = "{cell}"
_NULLS = ("", "NULL", "null", "\\N", "-", "--", "---", "–", "—")
# These mean "no value" only among numbers or dates. In a column of text, NA may be Namibia.
_NOT = ("stocked", "tracked", "available", "applicable", "set", "sold", "carried", "listed", "rated")
_PLACEHOLDERS = (
    *map(str.lower, _NULLS),
    *("n/a", "#n/a", "n.a.", "na", "nan", "nat", "none", "untracked", "no data"),
    *(f"not {word}" for word in _NOT),
)
NO_ID = ("n/a", "n.a.", "none", "nan", "?", "tbd", "tbc", "unknown", "not available", "not applicable")
_SPREADSHEET_ERRORS = "N/A REF! DIV/0! VALUE! NAME? NUM! NULL! SPILL! CALC! ERROR! NV BEZUG! WERT!"
ERRORS = frozenset(f"#{error}" for error in _SPREADSHEET_ERRORS.split())
_SPACES = " \t\r\n\u00a0\u202f\u3000\u200b\ufeff"


def one_of(sql: str, choices: Collection[str]) -> str:
    return f"{sql} IN ({', '.join(map(literal, choices))})"


TRIMMED = f"trim({CELL}, {literal(_SPACES)})"
TIDY_TEXT = (
    f"CASE WHEN NOT {one_of(TRIMMED, _NULLS)} THEN nfc_normalize(replace({TRIMMED}, chr(160), ' ')) END"
)
# Tidying is slow, and most cells are ASCII with nothing to trim.
IS_TIDY = (
    f"{CELL} >= '!' AND strlen({CELL}) = length({CELL}) AND ascii({CELL}[-1]) > 32 "
    f"AND NOT {one_of(CELL, _NULLS)}"
)
_BLANK = f"{CELL} IS NULL OR {one_of(f'lower({TRIMMED})', _PLACEHOLDERS)}"


@dataclass(frozen=True)
class CellFormat:
    """How a column's cells are written. It is chosen from a sample, then checked against every cell."""

    kind: Kind
    value: str  # SQL over CELL; NULL for a cell that does not fit
    shortcut: str = "NULL"  # cheaper SQL that gives the same value for ordinary cells, and NULL for others
    fits_all: bool = False
    problem: str | None = None
    remark: str | None = None
    percent: bool = False
    unit: str | None = None

    def column(self, table: str, name: str) -> Column:
        return Column(
            table, name, self.kind, "other", problem=self.problem, percent=self.percent, unit=self.unit
        )

    def sql(self, cell: str, otherwise: str) -> str:
        """The cell's value, NULL if it is empty, and `otherwise` if it does not fit."""
        checked = f"CASE WHEN {_BLANK} THEN NULL ELSE coalesce({self.value}, {otherwise}) END"
        return f"coalesce({self.shortcut}, {self.value if self.fits_all else checked})".replace(CELL, cell)

    def misfit(self, cell: str) -> str:
        """SQL that is true if the cell holds something that this format cannot read."""
        unread = f"CASE WHEN coalesce({self.shortcut}, {self.value}) IS NULL THEN NOT ({_BLANK}) END"
        return "false" if self.fits_all else unread.replace(CELL, cell)


def as_text(problem: str | None = None) -> CellFormat:
    return CellFormat(
        "text", TIDY_TEXT, f"CASE WHEN {IS_TIDY} THEN {CELL} END", fits_all=True, problem=problem
    )


def matching(pattern: str, value: str, cell: str = TRIMMED) -> str:
    """SQL for `value` where the cell fits the pattern, which must mean the same to Python and to RE2."""
    return f"CASE WHEN regexp_full_match({cell}, {literal(pattern)}) THEN {value} END"


def fits(pattern: str, cell: str) -> bool:
    return _compiled(pattern).fullmatch(cell) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def meaningful(cells: Collection[str | None]) -> list[str]:
    """The distinct cells that hold something, trimmed."""
    trimmed = dict.fromkeys(cell.strip(_SPACES) for cell in cells if cell)
    return [cell for cell in trimmed if cell.lower() not in _PLACEHOLDERS]
