"""Finds the trend or the ranking in a table. Every point is one of its values."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import pairwise

from data.names import words
from data.vocabulary import names_a_code
from tools.analysis.period import Period, step
from tools.evidence import Cell, Evidence, is_number
from tools.formats import MONTH_NAMES, capitalised, listed, show
from tools.result import names_an_id_or_year

MAX_BARS, MAX_SERIES, MAX_PANELS, MAX_POINTS = 20, 8, 3, 20_000
GRAINS = ("year", "quarter", "month", "week", "day")
_PERIOD = re.compile(r"([12]\d{3})(?:-(\d\d)(?:-(\d\d)(?:[T ]00:00:00)?)?)?")
_WORKING = ("Change in ", "All ")  # columns beside a comparison or a share, which would only crowd it


@dataclass(frozen=True)
class Series:
    name: str
    unit: str
    values: list[float | None]


@dataclass(frozen=True)
class Plot:
    title: str
    labels: list[str]
    series: list[Series]
    is_trend: bool = False

    @property
    def panels(self) -> list[list[Series]]:
        """Figures in different units cannot share an axis."""
        units = list(dict.fromkeys(series.unit for series in self.series))[:MAX_PANELS]
        return [[series for series in self.series if series.unit == unit] for unit in units]


def plot_of(table: Evidence) -> Plot | None:
    if table.kind != "rows" or not table.rows:
        return None
    columns, rows, units = table.columns, table.rows, table.units or [""] * len(table.columns)
    figures = [at for at, name in enumerate(columns) if _is_figure(name, [row[at] for row in rows])]
    figures = figures[1:] if len(rows) > 1 and figures[:1] == [0] else figures
    if not figures:
        return None
    groups = figures[0]
    figures = [at for at in figures if not columns[at].startswith(_WORKING)][:MAX_SERIES] or figures[:1]
    computed = table.receipt.computed if table.receipt else ""
    is_plain = computed and not re.search(r"\w\(|::", computed)
    title = show(capitalised(computed if is_plain else listed([columns[at] for at in figures])))
    if len(rows) == 1:  # periods or values side by side
        if len(figures) < 2 or len({(units[at], columns[at].partition(", ")[0]) for at in figures}) > 1:
            return None
        bars = Series(title, units[figures[0]], [_number(rows[0][at]) for at in figures])
        return Plot(title, [columns[at].partition(", ")[2] for at in figures], [bars])
    if table.total_rows > len(rows):
        title += f" (the first {len(rows):,} of {table.total_rows:,} rows)"
    series = [Series(columns[at], units[at], [_number(row[at]) for row in rows]) for at in figures]
    names, keys = columns[:groups], [row[:groups] for row in rows]
    if [words(name)[:1] for name in names[:2]] == [("year",), ("month",)] and all(
        type(key[1]) is int for key in keys
    ):
        names, keys = names[1:], [[f"{key[0]}-{key[1]:02}", *key[2:]] for key in keys]
    return _trend(title, names, keys, series, table.sparse) or _ranking(title, keys, series)


def _ranking(title: str, keys: list[list[Cell]], series: list[Series]) -> Plot | None:
    labels = list(map(_label, keys))
    if len(set(labels)) < len(labels) and not any(each.unit for each in series):
        return None  # repeated labels mean a plain list, unless they are namesakes with a measure
    if len(labels) > MAX_BARS:
        title = f"{title.partition(' (the first ')[0]} (the first {MAX_BARS})"
    return Plot(title, labels[:MAX_BARS], [Series(s.name, s.unit, s.values[:MAX_BARS]) for s in series])


def _trend(
    title: str, names: list[str], keys: list[list[Cell]], series: list[Series], sparse: bool
) -> Plot | None:
    for at, name in enumerate(names):
        days = [day for key in keys if (day := first_day(key[at]))]
        if len(days) == len(keys) and not names_a_code(name):
            break
    else:
        return None
    groups = [_label(key[:at] + key[at + 1 :]) for key in keys]
    is_ranked = len(names) == 1 and days not in (sorted(days), sorted(days, reverse=True))
    is_list = len(set(groups)) == len(groups) or title.startswith(("Top ", "Bottom "))
    grain = _grain(name, sorted(set(days)))
    if is_ranked or (is_list and len(names) > 1) or len(set(zip(days, groups, strict=True))) < len(days):
        for key, day in zip(keys, days, strict=True):
            key[at] = _period_name(day, grain)
        return None
    axis, last = [min(days)], max(days)
    while axis[-1] < last and len(axis) < MAX_POINTS:
        axis.append(axis[-1] + step(grain))
    if axis[-1] < last:
        return None
    # Several groups show their first figure; one group shows them all.
    lines: dict[tuple[str, str], dict[date, float | None]] = {}
    for each in series[: 1 if len(names) > 1 else None]:
        for group, day, value in zip(groups, days, each.values, strict=True):
            lines.setdefault((group or each.name, each.unit), {})[day] = value
    kept = list(lines)
    if len(kept) > MAX_SERIES:
        title += f" (the largest {MAX_SERIES} of {len(kept):,})"
        kept = sorted(kept, key=lambda key: -sum(filter(None, lines[key].values())))[:MAX_SERIES]
    absent = 0 if sparse and "(the first" not in title else None
    drawn = [Series(*key, [lines[key].get(day, absent) for day in axis]) for key in kept]
    return Plot(title, [_period_name(day, grain) for day in axis], drawn, is_trend=True)


def _grain(name: str, days: Sequence[date]) -> str:
    """The time grain that the column is named for, or else the longest one that every day begins."""
    fitting = [grain for grain in GRAINS if all(Period.around(day, grain).start == day for day in days)]
    return name.lower() if name.lower() in fitting else fitting[0]


def _period_name(day: date, grain: str) -> str:
    if grain in ("year", "quarter"):
        return Period.around(day, grain).name
    return f"{f'{day.day} ' * (grain != 'month')}{MONTH_NAMES[day.month - 1][:3]} {day.year}"


def first_day(cell: Cell) -> date | None:
    text = str(cell)
    with suppress(ValueError):
        if (period := _PERIOD.fullmatch(text)) and text[:2] in ("19", "20"):
            return date(*(int(part or 1) for part in period.groups()))
        return datetime.strptime(text, "%B %Y").date()
    return None


def _number(cell: Cell) -> float | None:
    return cell if is_number(cell) else None


def _is_figure(name: str, cells: list[Cell]) -> bool:
    values = [cell for cell in cells if cell is not None]
    is_key = names_an_id_or_year(name) or words(name)[:1] in (("month",), ("quarter",), ("hour",))
    return bool(values) and not is_key and all(map(is_number, values))


def _label(cells: list[Cell]) -> str:
    """Joins a row's names, leaving out a product's where its variant's starts with it."""
    parts = [re.sub(r"[\x00-\x1f]", "", show(cell, verbatim=True)) for cell in cells]
    return ", ".join(part for part, after in pairwise([*parts, ""]) if not after.startswith(f"{part} "))
