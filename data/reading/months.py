"""Turns a column for each month into a row for each month."""

import re
from collections.abc import Collection, Iterable, Iterator

from data.names import Vocabulary
from data.reading.file_names import MONTH, month_number
from data.reading.header import Row

VALUE = "value"
_NAMED = re.compile(
    rf"(?i)(.*?)(?:(20\d\d)[-/ _])?(?<![a-z])({MONTH})(?![a-z])\.?(?:[-/ _']*((?:20)?\d\d))?(.*)"
)
_NUMBERED = (
    re.compile(
        r"(?P<what>\D*)(?P<year>20\d\d)[-/._](?P<month>0?[1-9]|1[0-2])(?:-(?:01|2[89]|3[01])(?: 00:00:00)?)?"
    ),
    re.compile(r"(?P<what>\D*)(?P<month>0?[1-9]|1[0-2])[-/.](?P<year>20\d\d)"),
)
_ACROSS = Vocabulary("total sum ytd year annual average avg q1 q2 q3 q4 h1 h2", "합계 合计 gesamt summe")

Months = dict[int, tuple[str, str]]  # by column: the month, and the name of what it measures


def month_columns(header: Row, with_values: Collection[int], year: int | None) -> Months:
    """The columns that are months, if there are several, none repeats, and some hold figures."""
    found = {place: month for place, name in enumerate(header) if (month := _month(name.strip(), year))}
    measures = [what for _, what in found.values()]
    found = {place: month for place, month in found.items() if measures.count(month[1]) > 1}
    is_table = len(set(found.values())) == len(found) and any(place in with_values for place in found)
    return found if is_table else {}


def _month(name: str, year: int | None) -> tuple[str, str] | None:
    if match := _NAMED.fullmatch(name):
        what, month, written = match[1] + match[5], month_number(match[3]), match[2] or match[4]
    elif match := _NUMBERED[0].fullmatch(name) or _NUMBERED[1].fullmatch(name):
        what, month, written = match["what"], int(match["month"]), match["year"]
    else:
        return None
    year = 2000 + int(written) % 100 if written else year
    if re.search(r"\d", what):
        return None
    return f"{year}-{month:02}-01" if year else match[3], what.strip(" _-:()") or VALUE


def months_as_rows(
    header: Row, rows: Iterable[Row], months: Months
) -> tuple[list[str], Iterator[Row], list[str]]:
    """The new header, its rows, and the names of the other columns. Totals across months are dropped."""
    kept = [
        place
        for place, name in enumerate(header)
        if place not in months and not (place > min(months) and _ACROSS.within(name))
    ]
    measures = list(dict.fromkeys(what for _, what in months.values()))
    places: dict[str, dict[str, int]] = {}
    for place, (month, what) in months.items():
        places.setdefault(month, {})[what] = place

    def long_rows() -> Iterator[Row]:
        for row in rows:
            cells = dict(enumerate(row))
            own = [cells.get(place, "") for place in kept]
            for month, place_of in places.items():
                yield [*own, month, *(cells.get(place_of.get(what, -1), "") for what in measures)]

    names = [header[place].strip() for place in kept]
    return [*names, "month", *measures], long_rows(), names
