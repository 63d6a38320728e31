"""The figures that one piece of evidence holds, and whether a written figure is one of them."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from graph.previews import PREVIEW_ROWS
from graph.receipts.figures import Day, Figures, Number, figures_in
from tools.evidence import Cell, Evidence, is_number

Owners = dict[str, Figures]  # what each named row, or each named column, holds


class Facts:
    """Finding figures is slow, so each set of them is read only when a statement needs it."""

    def __init__(self, item: Evidence, language: str, is_lenient: bool = False) -> None:
        """If a model checks the statements next, the number 1 and differences between cells pass too."""
        self.item, self._language, self.is_lenient = item, language, is_lenient
        self._rows = item.rows[:PREVIEW_ROWS]
        names = [text for subject in item.subjects[:PREVIEW_ROWS] for text in (subject.value, subject.label)]
        cells = [cell for row in self._rows for cell in row]
        self._contents = [item.text, item.context, *names, *cells]
        self.labels = {cell.casefold() for cell in cells if isinstance(cell, str) and len(cell) > 1}
        self.words = " ".join([item.text, item.context, item.source, *map(str, cells), *names])

    @cached_property
    def _about(self) -> Figures:
        """The figures that describe the result, and belong to no row."""
        item, receipt = self.item, self.item.receipt
        about: list[Cell] = [*item.columns, *([item.total_rows] if self._rows else [])]
        if receipt:
            about += [receipt.computed, receipt.rows_counted, *receipt.filters, *receipt.notes]
            about += [*receipt.files, *(receipt.period or ()), *receipt.definitions.values()]
        about += [item.code or item.sql] * item.is_written  # its thresholds and periods
        return self._read([*about, *range(2, len(self._rows))])  # a reply may count rows: "the top 3"

    @cached_property
    def _all(self) -> Figures:
        own, about = self._read(self._contents), self._about
        files = figures_in(self.item.source).names  # but not its numbers: "p. 3" supports no "3 days"
        return Figures(own.numbers + about.numbers, own.dates + about.dates, own.names + about.names + files)

    def has_name(self, name: str) -> bool:
        return name in self._all.names

    def has_date(self, day: Day) -> bool:
        """A month counts as held if the evidence has a day in it, or days before and after it.

        A lenient check also takes the month before, which a change is measured from, and a day whose year
        stands elsewhere in the evidence.
        """
        year, month, of_month = day
        dates = self._all.dates
        if year and self.is_lenient and self.has_year(year):
            dates = [(y or year, m, d) for y, m, d in dates]
        if of_month is None:
            months = [(y or 0, m) for y, m, _ in dates if y] or [(0, m) for _, m, _ in dates]
            months += [(y, m - 1) if m > 1 else (y and y - 1, 12) for y, m in months if self.is_lenient]
            years = [year] if year else [y for y, _ in months]
            if months and any(min(months) <= (y, month) <= max(months) for y in years):
                return True
        return any(all(part in (None, held) for part, held in zip(day, d, strict=True)) for d in dates)

    def has_year(self, year: int | Decimal) -> bool:
        return 1900 <= year < 2100 and mentions(self.words, str(year))

    def has_number(self, readings: tuple[Number, ...]) -> bool:
        """Month names are known in English alone, so elsewhere a date's day stands as a number."""
        parts = {part for y, _, d in self._all.dates for part in (y, d if self._language != "en" else y)}
        if _holds(self._all, readings) or any(number.value in parts for number in readings):
            return True
        return self.is_lenient and _holds(self._read([1, *_steps(self._rows)]), readings)

    def misplaces(self, sentence: str) -> bool:
        """Whether a figure stands by the name of a row or column that is not its own."""
        return any(self._misplaces(sentence, *pair) for pair in self._owners)

    def _misplaces(self, sentence: str, owners: Owners, must_be_named: bool) -> bool:
        names = "|".join(map(re.escape, sorted(owners, key=len, reverse=True)))
        pieces = re.split(rf"(?<![a-z0-9])({names})(?![a-z0-9])", sentence.casefold())
        named, placed = pieces[1::2], []  # each figure's owner, and the names on either side of it
        for n, between in enumerate(pieces[::2]):
            for readings in figures_in(between, self._language).numbers:
                holders = [name for name, held in owners.items() if _holds(held, readings)]
                if len(holders) == 1 and not _holds(self._about, readings):
                    placed.append((holders[0], named[max(n - 1, 0) : n + 1]))
        order = list(dict.fromkeys(owner for owner, _ in placed))
        if not set(order) <= set(named):
            return must_be_named and bool(set(named) - set(order))
        in_step = order == [
            name for name in dict.fromkeys(named) if name in order
        ]  # listed in the same order
        return not in_step and any(owner not in beside for owner, beside in placed)

    @cached_property
    def _owners(self) -> list[tuple[Owners, bool]]:
        """A column is named by the end of its title: "weekends" in "Average order value, weekends"."""
        rows = self._rows if self.item.kind == "rows" else []
        labels = next((c for c in zip(*rows, strict=False) if all(isinstance(x, str) for x in c)), ())
        by_row = {str(name).casefold(): self._read(row[1:]) for name, row in zip(labels, rows, strict=False)}
        by_column = {
            title.rpartition(", ")[2].casefold(): self._read(column)
            for title, column in zip(self.item.columns, zip(*rows, strict=False), strict=False)
            if any(map(is_number, column))
        }
        kinds = [(by_row, True)] * (len(by_row) == len(rows)) + [(by_column, False)]
        return [(owners, must) for owners, must in kinds if len(owners) > 1 and min(map(len, owners)) > 1]

    def _read(self, cells: Iterable[Cell]) -> Figures:
        cells = list(cells)
        text = " ;\n".join(cell for cell in cells if isinstance(cell, str))
        found = figures_in(text, self._language) if text else Figures()
        numbers = [cell for cell in cells if is_number(cell)]
        found.numbers += [(Number(Decimal(str(number))),) for number in numbers if math.isfinite(number)]
        return found


def _steps(rows: Sequence[Sequence[Cell]]) -> Iterator[float]:
    """Each difference, as it is and as a share of either side. Between fractions, also in points."""
    for line in (*rows, *zip(*rows, strict=False)):
        for a, b in pairwise(cell for cell in line if is_number(cell)):
            step = round(abs(a - b), 9)
            yield from (step, *(step / abs(side) for side in (a, b) if side), *[step * 100] * (step < 1))


def mentions(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(words.casefold())}(?![a-z0-9])", text.casefold()))


def _holds(figures: Figures, readings: tuple[Number, ...]) -> bool:
    return any(_agrees(w, held) for options in figures.numbers for held in options for w in readings)


def _agrees(written: Number, held: Number) -> bool:
    values = [held.value]
    if written.percent and not held.percent and held.value != held.value.to_integral():  # a share, as 0.253
        values.append(held.value * 100)
    values += [-value for value in values if value < 0]  # "fell by 5" for -5
    return any(_rounds_to(value, written) for value in values)


def _rounds_to(value: Decimal, written: Number) -> bool:
    """Honest rounding keeps at least two digits, and drops whole ones only where it says so."""
    if value == written.value:
        return True
    _, digits, exponent = (written.value.normalize() if written.hedged else written.value).as_tuple()
    if len(digits) < 2 and not written.hedged:
        return False
    step = Decimal(1).scaleb(int(exponent) - (len(digits) < 2))
    return abs(value - written.value) <= step / 2
