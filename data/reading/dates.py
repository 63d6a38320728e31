"""Reads dates as people write them. A time is on the clock of the file's usual offset."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from data.names import literal
from data.reading.cell_format import CELL, TRIMMED, CellFormat, fits, matching, one_of

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR_FIRST = r"(\d{4})(?:[-/.년年] ?)(\d\d?)(?:[-/.월月] ?)(\d\d?)[.일日]?"
_YEAR_LAST = r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_MONTH_NAME_FIRST = rf"{_WEEKDAY}({_MONTH})[- ](\d\d?)(?:st|nd|rd|th)?,?[- ](\d{{4}}|\d\d)"
_MONTH_NAME_SECOND = rf"{_WEEKDAY}(\d\d?)(?:st|nd|rd|th|\.)?[- /]({_MONTH}),?[- /](\d{{4}}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +)(오전 |오후 )?(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?[ "
    "\u202f"
    r"]?([ap]m)?"
    r" ?(?:z|utc|gmt|[a-z]{1,3}t)?(?:[-+]\d\d(?::?\d\d)?)?)?"
)
_FORMS = (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAME_FIRST, _MONTH_NAME_SECOND)
_OFFSET = r":\d\d(?:[.,]\d+)? ?(?:[ap]m)? ?(z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?$"
SUMMER_TIME = 60  # in minutes: offsets this close are one place's summer and winter time
DAY_FIRST, MONTH_FIRST = "day-first", "month-first"


def is_date(cell: str) -> bool:
    return any(fits(form + _TIME, cell.lower()) for form in _FORMS)


def _leading_pairs(cells: Sequence[str]) -> list[tuple[int, int]]:
    found = (re.match(_YEAR_LAST, cell, re.ASCII) for cell in cells)
    return [(int(match[1]), int(match[2])) for match in found if match]


def possible_orders(cells: Sequence[str]) -> set[str]:
    pairs = _leading_pairs(cells)
    fitting = {DAY_FIRST: all(b <= 12 for _, b in pairs), MONTH_FIRST: all(a <= 12 for a, _ in pairs)}
    return {order for order, fit in fitting.items() if fit}


def order_matters(cells: Sequence[str]) -> bool:
    return any(a != b for a, b in _leading_pairs(cells))


def left_unread(problem: str) -> CellFormat:
    """Keeps dates of unknown order as text. A date that shows the order is a misfit, so gets sampled."""
    either_way = r"(?:0?[1-9]|1[0-2])[-/.] ?(?:0?[1-9]|1[0-2])[-/.].*|\d{4}.*"
    return CellFormat("text", matching(either_way, TRIMMED), problem=problem)


def _offset(cell: str) -> int | None:
    """Minutes east of Greenwich."""
    match = re.search(_OFFSET, cell.lower())
    if not match or not (match[1] or match[2]):
        return None
    return (int(match[3] or 0) * 60 + int(match[4] or 0)) * (-1 if match[2] == "-" else 1)


def usual_offset(cells: Iterable[str]) -> int | None:
    return commonest_offset(map(_offset, cells))


def commonest_offset(offsets: Iterable[int | None]) -> int | None:
    """A tie goes against UTC, which is seldom a shop's own clock."""
    seen = Counter(offset for offset in offsets if offset is not None)
    return max(seen, key=lambda offset: (seen[offset], offset != 0), default=None)


def _on_clock(value: str, home: int) -> str:
    parts = f"regexp_extract(lower({TRIMMED}), {literal(_OFFSET)}, ['utc', 'sign', 'hours', 'minutes'])"
    own = "(('0' || o.hours)::INT * 60 + ('0' || o.minutes)::INT) * if(o.sign = '-', -1, 1)"
    far = f"o.utc || o.sign <> '' AND abs({home} - {own}) > {SUMMER_TIME}"
    return f"{value} + to_minutes(list_transform([{parts}], lambda o: if({far}, {home} - {own}, 0))[1])"


def as_date(cells: Sequence[str], order: str | None, home: int | None) -> CellFormat:
    timed = any(re.search(r":\d*[1-9]|[1-9]\d?:|:\d\d[.,]\d*[1-9]", cell) for cell in cells)
    places = {_YEAR_FIRST: "ymd", _MONTH_NAME_FIRST: "mdy", _MONTH_NAME_SECOND: "dmy"}
    places[_YEAR_LAST] = "mdy" if order == MONTH_FIRST else "dmy"
    used = [form for form in _FORMS if any(fits(form + _TIME, cell.lower()) for cell in cells)]
    value = f"coalesce({', '.join(_timestamp(form, places[form]) for form in used)})"
    if order is None and _YEAR_LAST in used:
        either_way = f"day({value}) = month({value}) OR {TRIMMED} SIMILAR TO '\\d{{4}}.*'"
        value = f"CASE WHEN {either_way} THEN {value} END"
    offsets = {cell[19:]: _offset(cell) for cell in cells}
    far = [e for e, own in offsets.items() if own is not None and abs(own - (home or 0)) > SUMMER_TIME]
    if timed or far:
        endings = [e for e in offsets if e not in far and fits(r" ?(?:Z|UTC|[-+][\d:]+)", e)]
        is_iso = f"{CELL} LIKE '____-__-_____:__:__%' AND {one_of(f'{CELL}[20:]', ['', *endings])}"
        iso = f"CASE WHEN {is_iso} THEN try_cast({CELL}[:19] AS TIMESTAMP) END"
        return CellFormat("timestamp", value if home is None else _on_clock(value, home), iso)
    is_iso = f"{CELL} LIKE '____-__-__' OR {CELL} LIKE '____-__-__ 00:00:00'"
    iso = f"CASE WHEN {is_iso} THEN try_cast({CELL} AS DATE) END"
    return CellFormat("date", f"list_transform([{value}], lambda t: if(t = t::DATE, t::DATE, NULL))[1]", iso)


def _timestamp(form: str, places: str) -> str:
    groups = [*places, "korean_half", "hour", "minute", "second", "half"]
    parts = f"regexp_extract(lower({TRIMMED}), {literal(f'^{form}{_TIME}$')}, {groups})"
    year = "p.y::INT + CASE WHEN length(p.y) = 4 THEN 0 WHEN p.y::INT < 69 THEN 2000 ELSE 1900 END"
    month = f"coalesce(try_cast(p.m AS INT), list_position({_MONTHS}, p.m[:3]))"
    hour = """CASE WHEN p.half = 'pm' OR p.korean_half = '오후 ' THEN p.hour::INT % 12 + 12
        WHEN p.half || p.korean_half <> '' THEN p.hour::INT % 12 ELSE ('0' || p.hour)::INT END"""
    clock = f"{hour}, ('0' || p.minute)::INT, ('0' || replace(p.second, ',', '.'))::DOUBLE"
    # The lambda only gives the match a name, so that the pattern runs once.
    return f"try(list_transform([{parts}], lambda p: make_timestamp({year}, {month}, p.d::INT, {clock}))[1])"


def as_counted_date(cells: Sequence[str]) -> CellFormat | None:
    """Dates written as one number, which only a column's name tells from other numbers."""
    serial = f"TIMESTAMP '1899-12-30' + to_seconds(round({TRIMMED}::DOUBLE * 86400))"
    forms: tuple[tuple[str, CellFormat], ...] = (
        (r"(?:19|20)\d\d[01]\d[0-3]\d", CellFormat("date", f"try_strptime({TRIMMED}, '%Y%m%d')::DATE")),
        (r"[345]\d{4}", CellFormat("date", f"({serial})::DATE", remark="holds spreadsheet day numbers")),
        (r"[345]\d{4}(?:\.\d+)?", CellFormat("timestamp", serial, remark="holds spreadsheet day numbers")),
        (r"[6-9]\d{8}|[12]\d{9}", CellFormat("timestamp", f"epoch_ms({TRIMMED}::BIGINT * 1000)")),
        (r"[6-9]\d{11}|[12]\d{12}", CellFormat("timestamp", f"epoch_ms({TRIMMED}::BIGINT)")),
    )
    for pattern, reading in forms:
        if all(fits(pattern, cell) for cell in cells):
            return CellFormat(reading.kind, matching(pattern, reading.value), remark=reading.remark)
    return None
