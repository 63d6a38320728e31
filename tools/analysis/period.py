"""A span of whole days."""

from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from tools.formats import MONTH_NAMES, day

ONE_DAY = timedelta(days=1)
QUIET_DAYS = 3  # orders may pause for so long without making a month incomplete
_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}


def step(unit: str, times: int = 1) -> relativedelta:
    if unit in _MONTHS_IN:
        return relativedelta(months=_MONTHS_IN[unit] * times)
    return relativedelta(days=times * (1 if unit == "day" else 7))


@dataclass(frozen=True)
class Period:
    """Both ends are included. An open end is date.min or date.max."""

    start: date = date.min
    end: date = date.max

    @classmethod
    def around(cls, when: date, unit: str) -> "Period":
        """The calendar day, week (from Monday), weekend, month, quarter, half or year of a date."""
        if unit in _MONTHS_IN:
            when = when.replace(month=when.month - (when.month - 1) % _MONTHS_IN[unit], day=1)
        elif unit != "day":
            when -= timedelta(when.weekday())
        return cls(when + timedelta(5 * (unit == "weekend")), when + step(unit) - ONE_DAY)

    @property
    def is_open(self) -> bool:
        return self.start == date.min or self.end == date.max

    @property
    def days(self) -> int:
        return (self.end - self.start).days + 1

    @property
    def months(self) -> int:
        """How many whole calendar months it is; 0 if it is not."""
        if self.is_open or self.start.day != 1 or (self.end + ONE_DAY).day != 1:
            return 0
        return (self.end.year - self.start.year) * 12 + self.end.month - self.start.month + 1

    def shifted(self, unit: str, times: int) -> "Period":
        by = step(unit, times)
        start = self.start if self.start == date.min else self.start + by
        return Period(start, self.end if self.end == date.max else self.end + ONE_DAY + by - ONE_DAY)

    def previous(self) -> "Period":
        return self.shifted("month", -self.months) if self.months else self.shifted("day", -self.days)

    def within(self, other: "Period") -> "Period | None":
        start, end = max(self.start, other.start), min(self.end, other.end)
        return Period(start, end) if start <= end else None

    def missing_from(self, span: "Period") -> tuple[int, int]:
        """How many of its first days, and of its last, the data lacks."""
        if self.is_open:
            return 0, 0
        quiet = QUIET_DAYS * (self.days > 14)
        late, early = (span.start - self.start).days, (self.end - span.end).days
        return late * (late > 2 * quiet), early * (early > quiet)

    def is_covered_by(self, span: "Period") -> bool:
        return not any(self.missing_from(span))

    def count(self, unit: str) -> float:
        """How many days, weeks, months, quarters or years it touches."""
        if unit not in _MONTHS_IN:
            return self.days if unit == "day" else max(self.days / 7, 1)
        whole = Period(Period.around(self.start, unit).start, Period.around(self.end, unit).end)
        return whole.months // _MONTHS_IN[unit]

    def sql(self, column: str = "by.date") -> str:
        tests = [f"{column} >= '{self.start}'"] if self.start != date.min else []
        tests += [f"{column} < '{self.end + ONE_DAY}'"] if self.end != date.max else []
        return " AND ".join(tests) or "true"

    @property
    def name(self) -> str:
        """The period in words, such as "November 2026", "Q3 2026" or "5 to 11 October 2026"."""
        start, end, months = self.start, self.end, self.months
        if self.is_open:
            return f"since {day(start)}" if end == date.max else f"before {day(end + ONE_DAY)}"
        if months == 12 and start.month == 1:
            return str(start.year)
        if months == 3 and start.month % 3 == 1:
            return f"Q{start.month // 3 + 1} {start.year}"
        first, last = day(start).split()[bool(months) :], day(end).split()[bool(months) :]
        while first and first[-1] == last[len(first) - 1]:
            first.pop()
        return " ".join([*first, "to", *last] if first else last)

    @property
    def short_name(self) -> str:
        """The subject of a sentence about a period that has already been named."""
        return "The period" if " to " in self.name else self.name

    @property
    def phrase(self) -> str:
        """The name with its preposition."""
        if self.is_open:
            return self.name
        return f"{'from' if ' to ' in self.name else 'on' if self.days == 1 else 'in'} {self.name}"


def bucket_name(start: str, unit: str) -> str:
    """The name of a group by time, from its first day as ISO text."""
    when = date.fromisoformat(start[:10])
    if unit == "week":
        return f"Week of {day(when)}"
    if unit == "month":
        return f"{MONTH_NAMES[when.month - 1]} {when.year}"
    return Period.around(when, unit).name
