"""Reads numbers as people write them: -$1,234.50, (12.00), 1.234,50 €, 15%."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TypeGuard

from data.names import literal
from data.reading.cell_format import (
    CELL,
    NO_ID,
    TIDY_TEXT,
    TRIMMED,
    CellFormat,
    as_text,
    fits,
    matching,
    one_of,
)
from data.schema import Kind

_CODES = "USD|EUR|GBP|JPY|KRW|CNY|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|INR|BRL|MXN|HKD|SGD"
CURRENCY = rf"(?:US|CA|AU|NZ|HK|[ACRS])?\$|[€£¥￥₩￦₹₽₺원円元]|zł|kr|{_CODES}"
_SIGNS = {
    "$": "USD CAD AUD NZD MXN HKD SGD",
    "kr": "SEK NOK DKK",
    **dict.fromkeys("¥￥円元", "JPY CNY"),
    **dict.fromkeys("₩￦원", "KRW"),
    **{"€": "EUR", "£": "GBP", "₹": "INR", "zł": "PLN", "US$": "USD", "CA$": "CAD", "AU$": "AUD"},
}
_UNIT = rf"{CURRENCY}|%|kg|g|lbs?|oz|cm|mm|ml|pcs|ea|units?|개"
_GAP = "[ \u00a0\u202f]*"
_GROUP_SPACE = " \u00a0\u202f'’"
_WIDE, _NARROW = "０１２３４５６７８９．，−–", "0123456789.,--"
_TO_NARROW = str.maketrans(_WIDE, _NARROW)
_WHOLE = r"-?(?:0|[1-9]\d{0,17})(?:\.0+)?"
_EXPONENT = r"[-+]?\d+(?:\.\d+)?[eE][-+]?\d{1,2}"
_DISGUISED_CODE = r"""^(?:(\d+)\.0|'([\d+].*)|="(.*)")$"""  # the last two stop Excel from dropping zeros
_PERCENTAGES = "holds percentages: 5% is read as 0.05"
MAX_CHARACTERS = 60
MAX_EXACT_PLACES = 8  # more decimal places than this are floating-point noise


def _digits(mark: str) -> str:
    group = "," if mark == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{_GROUP_SPACE}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"


@cache
def _pattern(mark: str, unit: str = _UNIT) -> str:
    amount = rf"(?:(?:{unit}){_GAP})?-?{_digits(mark)}(?:{_GAP}(?:{unit}))?"
    return rf"[-+]?{_GAP}{amount}|{amount}-|(?:(?:{unit}){_GAP})?\({amount}\)"


def is_number(cell: str, marks: str = ".,") -> bool:
    if len(cell) > MAX_CHARACTERS:
        return False
    if cell.isascii() and (cell.isdigit() or ("." in marks and cell.replace(".", "", 1).isdigit())):
        return True
    cell = cell.translate(_TO_NARROW)
    return any(fits(_pattern(mark), cell) for mark in marks) or ("." in marks and fits(_EXPONENT, cell))


def possible_marks(cells: Sequence[str]) -> set[str]:
    """The decimal marks under which every cell is a number."""
    return {mark for mark in ".," if all(is_number(cell, mark) for cell in cells)}


def has_units(cells: Sequence[str]) -> bool:
    """Whether cells end in a unit of measure, which sizes and product names do too."""
    return any(not re.fullmatch(f"{CURRENCY}|%", unit) for unit in _units(cells))


def _units(cells: Sequence[str]) -> list[str]:
    return sorted(
        set(re.findall(f"(?:{_UNIT})(?![a-z])", "\n".join({cell.strip("0123456789.,-") for cell in cells})))
    )


def as_code(cells: Sequence[str]) -> CellFormat:
    """Ids lose the ".0" that a spreadsheet added, and are integers only if that drops no leading zero."""
    if all(fits(_WHOLE, cell) for cell in cells):
        value = matching(_WHOLE, f"split_part({TRIMMED}, '.', 1)::BIGINT")
        return CellFormat("integer", value, _shortcut(0))
    if any(fits(r"\d+\.[1-9]\d*", cell) for cell in cells):  # codes such as 2.0 and 2.1
        return as_text()
    # Printable ASCII that opens with no quote or equals sign, and ends in a digit or is too long for a word.
    plain = (
        f"(ascii({CELL}[-1]) BETWEEN 48 AND 57 OR strlen({CELL}) > 14 AND ascii({CELL}[-1]) > 32) "
        f"AND {CELL} >= '!' AND strlen({CELL}) = length({CELL}) AND ascii({CELL}) NOT IN (39, 61) "
        f"AND NOT suffix({CELL}, '.0')"
    )
    value = rf"regexp_replace({TIDY_TEXT}, {literal(_DISGUISED_CODE)}, '\1\2\3')"
    value = f"CASE WHEN NOT {one_of(f'lower({TRIMMED})', NO_ID)} THEN {value} END"
    return CellFormat("text", value, f"CASE WHEN {plain} THEN {CELL} END", fits_all=True)


def as_number(cells: Sequence[str], mark: str | None) -> CellFormat:
    """`mark` is the decimal mark. While it is None, a cell that has one is a misfit, so gets sampled."""
    units = _units(cells)
    if len(units) > 1:
        return as_text(f"it mixes {' and '.join(units)}. Put the currency or unit in a column of its own.")
    if any(fits(_EXPONENT, cell) for cell in cells):
        return CellFormat("number", matching(f"{_EXPONENT}|[-+]?[0-9.]+", f"try_cast({TRIMMED} AS DOUBLE)"))
    cells = [cell.translate(_TO_NARROW) for cell in cells]
    point = mark or "."
    places = max(len(digits) for cell in cells for digits in re.findall(rf"[{point}](\d+)", cell) or [""])
    if places < 2 and not any(re.search(rf"[{point}][1-9]", cell) for cell in cells):
        places = 0  # 12.0 is a count that went through a spreadsheet
    sql_type = _type(places, cells)

    surprises = [] if mark else ["[.,]"]
    if sql_type != "DOUBLE":  # a cast would round further places away
        surprises.append(rf"[{point}]\d{{{places}}}\d*[1-9]")
    if not any(fits(r"0\d+", cell) for cell in cells):  # the column may be a code after all
        surprises.append(r"^0\d+$")
    value = _value(point, units[0] if units else None, sql_type, surprises)
    if units == ["%"]:
        return CellFormat("number", f"({value}) * 0.01", remark=_PERCENTAGES, percent=True)
    kind: Kind = "integer" if sql_type == "BIGINT" else "number"
    is_plain = kind == "integer" or (point == "." and sql_type.startswith("DECIMAL(18"))
    return CellFormat(kind, value, _shortcut(places) if is_plain else "NULL", unit=next(iter(units), None))


def is_currency(unit: str | None) -> TypeGuard[str]:
    return bool(unit and re.fullmatch(CURRENCY, unit))


def one_currency(signs: Iterable[str]) -> bool:
    """Whether the signs could all stand for the same currency, as $ and CAD can."""
    meanings = [set(_SIGNS.get(sign, sign).split()) for sign in signs]
    return not meanings or bool(set.intersection(*meanings))


def _value(mark: str, unit: str | None, sql_type: str, surprises: Sequence[str]) -> str:
    cell = f"translate({TRIMMED}, {literal(_WIDE)}, {literal(_NARROW)})"
    digits = f"replace(regexp_replace({cell}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    value = f"try_cast(if(regexp_matches({cell}, '[-(]'), '-', '') || {digits} AS {sql_type})"
    if surprises:
        value = f"CASE WHEN NOT regexp_matches({cell}, {literal('|'.join(surprises))}) THEN {value} END"
    return matching(_pattern(mark, re.escape(unit or "+")), value, cell)


def _type(places: int, cells: Sequence[str]) -> str:
    longest = max(len(re.sub(r"\D", "", cell)) for cell in cells)
    if places > MAX_EXACT_PLACES or longest > 18:
        return "DOUBLE"
    if not places:
        return "BIGINT"
    # DuckDB multiplies DECIMAL(18) within 18 digits, which many places soon use up.
    return f"DECIMAL(18,{places})" if places <= 3 and longest < 13 else f"DECIMAL(28,{places})"


def _shortcut(places: int) -> str:
    """DuckDB's own cast, for cells in which it has nothing to round or reinterpret."""
    if not places:
        cast = f"try_cast({CELL} AS BIGINT)"
        return f"CASE WHEN {cast}::VARCHAR = {CELL} THEN {cast} END"
    exact = f"{CELL} NOT LIKE '%.{'_' * (places + 1)}%' AND {CELL} NOT LIKE '%e%' AND {CELL} NOT LIKE '%E%'"
    return f"CASE WHEN {exact} THEN try_cast({CELL} AS DECIMAL(18,{places})) END"
