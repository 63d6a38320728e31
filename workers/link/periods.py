"""From the language's periods to days."""

import math
import re
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil import parser
from dateutil.easter import easter
from dateutil.relativedelta import TH, relativedelta

from tools.analysis.period import ONE_DAY, Period, step
from tools.formats import day
from workers.link.errors import Unlinked
from workers.requests.names import BOUNDS, HOLIDAYS, MONTHS, SEASONS, WEEKDAYS

_YEAR = re.compile(r"(?:^| )(\d{4}|this year|last year)$")
_LATE_THIS_YEAR = re.compile("(oct|nov|dec|q4|christmas|black_friday) this year")
_FIXED_DAYS = {
    **{"christmas_eve": (12, 24), "christmas": (12, 25), "christmas_day": (12, 25), "boxing_day": (12, 26)},
    **{"new_years_eve": (12, 31), "new_year": (1, 1), "halloween": (10, 31), "valentines": (2, 14)},
}
_DAYS_AFTER_THANKSGIVING = {"thanksgiving": 0, "black_friday": 1, "cyber_monday": 4}
_LONG_WEEKENDS = ("black_friday", "cyber_monday", "thanksgiving", "easter")  # from Friday to Monday
RELATIVE = ("previous", "year before", "earlier")  # what a period can be compared with, unnamed
RECENT_DAYS = 30


@dataclass(frozen=True)
class Calendar:
    today: date
    latest: date  # a month with no year is the last one that had begun by this day

    def period(self, text: str) -> Period:
        try:
            return self._as_meant(text)._shifted(text)
        except (ValueError, OverflowError):
            raise Unlinked(f"I can't read “{text.strip(chr(34))}” as a date.") from None

    def pair(self, text: str, versus: str) -> tuple[Period, Period]:
        """A period and the one that it is compared with. One that is under way meets as many days."""
        if (meant := self._as_meant(text)) != self:
            return meant.pair(text, versus)
        if versus not in RELATIVE:
            first, second = self.period(text), self.period(versus)
            if _lacks_year(versus) and not _lacks_year(text):  # "dec 2025 vs nov"
                second = Calendar(self.today, max(first.end, date(first.start.year, 12, 31))).period(versus)
            elif _lacks_year(text) and not _lacks_year(versus) and re.search(r"\d{4}$", versus):
                first = Calendar(self.today, date(second.start.year, 12, 31)).period(text)
                first = self.period(text) if first == second else first
            return (first, second) if first.start >= second.start else (second, first)
        whole = self.period(text or ("last month" if versus != "year before" else "this year"))
        whole = Period(whole.start, self.today) if whole.end == date.max else whole
        if whole.is_open:
            raise Unlinked("I can't tell which two periods to compare. Name both.")
        before = self._before(text, whole, versus)
        if not whole.start <= self.today < whole.end:
            return whole, before
        is_stale = whole.start <= self.latest < self.today - ONE_DAY  # days with no export are not zeros
        so_far = Period(whole.start, self.latest if is_stale else self.today)
        return so_far, Period(before.start, min(before.start + timedelta(so_far.days - 1), before.end))

    def _as_meant(self, text: str) -> "Calendar":
        """In January, "this December" is the one just gone, and "last December" the one before it."""
        if self.today.month > 1 or not _LATE_THIS_YEAR.fullmatch(text):
            return self
        return Calendar(date(self.today.year - 1, 12, 31), self.latest)

    def _before(self, text: str, period: Period, versus: str) -> Period:
        is_one_point = not re.search(r" (to|and|minus|plus) |^(since|after) ", text)
        is_short = is_one_point and 1 < period.days <= 7
        if versus != "year before":
            is_weekly = is_short and ("week" in text or "christmas" in text)
            return period.shifted("week", -1) if is_weekly else period.previous()
        if is_one_point and any(name in text for name in HOLIDAYS):  # Black Friday and Easter move
            day_named = self._point(text.rpartition(" of ")[2], exact=True).start
            return self.period(f"{_YEAR.sub('', text)} {day_named.year - 1}")
        return period.shifted("year", -1)

    def _shifted(self, text: str) -> Period:
        if shift := re.fullmatch(r"(.+) (minus|plus) (\w+)", text):
            return self._shifted(shift[1]).shifted(shift[3], 1 if shift[2] == "plus" else -1)
        bound, _, rest = text.partition(" ")
        if bound in BOUNDS:
            point = self._point(rest, exact=True)
            return {
                "since": Period(point.start),
                "after": Period(point.end + ONE_DAY),
                "before": Period(end=point.start - ONE_DAY),
                "until": Period(end=point.end),
            }[bound]
        ends = re.fullmatch(r'("[^"]+"|[^"]+) to (.+)', text) or re.fullmatch(r"(\w+).* and (.+)", text)
        return self._range(ends[1], ends[2]) if ends else self._point(text)

    def _range(self, first: str, last: str) -> Period:
        # A range of days that began in the data, and is over by today, may end after the data does.
        for latest in (self.today, self.latest):
            end = Calendar(self.today, latest)._point(last, exact=last.startswith("christmas"))
            start = Calendar(self.today, end.end)._point(first, exact=True)
            if start.start <= self.latest and end.end < self.today and end.days == 1:
                break
        if _lacks_year(last) and not _lacks_year(first):
            end = Calendar(self.today, start.start + relativedelta(years=1, days=-1))._point(last)
        return Period(min(start.start, end.start), max(start.end, end.end))

    def _point(self, text: str, exact: bool = False) -> Period:
        """With `exact`, "2 weeks ago" is a day, and not that calendar week. So is Christmas."""
        today = self.today
        match text.split():
            case _ if text.startswith('"'):
                return self._typed(text.strip('"'))
            case ["today" | "yesterday" as name]:
                return Period.around(today - ONE_DAY * (name == "yesterday"), "day")
            case ["now"]:
                return self._point("this year")
            case ["lately"]:
                return Period(self.latest - timedelta(RECENT_DAYS - 1), self.latest)
            case ["day", number]:
                days = [today - timedelta(back) for back in range(62)]
                return Period.around(days[[each.day for each in days].index(int(number))], "day")
            case ["first" | "last" as end, "week", "of", *rest]:
                whole, days_more = self._point(" ".join(rest)), timedelta(6)
                first = whole.start if end == "first" else whole.end - days_more
                return Period(first, first + days_more)
            case ["week" | "weekend" as unit, "of", name, *rest]:
                return _around(self._point(" ".join((name, *rest)), exact=True).start, unit, name)
            case ["christmas", *_] if not exact:
                return self._point(f"week of {text}")
            case ["last", number, "hours"]:  # the whole days that they can touch
                return Period(today - timedelta(math.ceil(int(number) / 24)), today)
            case ["this" | "last" as which, unit]:
                this = Period.around(today, unit)
                return this if which == "this" and this.start <= today else this.shifted(unit, -1)
            case ["last", number, units]:
                return Period(today - step(units[:-1], int(number)) + ONE_DAY, today)
            case [number, units, "ago"]:
                return Period.around(today - step(units[:-1], int(number)), "day" if exact else units[:-1])
            case [name] if name in WEEKDAYS:
                return Period.around(today - timedelta((today.weekday() - WEEKDAYS.index(name)) % 7), "day")
        if year := _YEAR.search(text):
            meant = int(year[1]) if year[1].isdigit() else today.year - (year[1] == "last year")
            return _in_year(text[: year.start()], meant)
        found = _in_year(text, self.latest.year)
        return found if found.start <= self.latest else _in_year(text, self.latest.year - 1)

    def _typed(self, text: str) -> Period:
        if quarter := re.fullmatch(r"(?i)(\d{4})\W?q([1-4])|q([1-4])\W?(\d{4})", text):
            return _in_year(f"q{quarter[2] or quarter[3]}", int(quarter[1] or quarter[4]))
        if re.fullmatch(r"\d{4}", text):
            return _in_year("", int(text))
        unit = "month" if re.fullmatch(r"\d{4}\W\d\d?|\w{1,9}\W\d{4}", text) else "day"
        default = parser.parse(self.latest.replace(day=1).isoformat())
        orders = (False,) if re.match(r"\d{4}", text) else (False, True)
        days = sorted({parser.parse(text, default=default, dayfirst=first).date() for first in orders})
        if unit == "day" and len(days) > 1:
            raise Unlinked(f"Is {text} {day(days[0])} or {day(days[1])}? Ask again with the month's name.")
        found = Period.around(days[0], unit)
        has_year = unit == "month" or len(re.findall(r"\w+", text)) > 2
        return found if has_year or found.start <= self.latest else found.shifted("year", -1)


def _around(when: date, unit: str, name: str) -> Period:
    """The week or the weekend of a holiday or a date. A date's week starts on it."""
    if unit == "week":
        return Period.around(when, unit) if name in HOLIDAYS else Period(when, when + timedelta(6))
    weekend = Period.around(when - ONE_DAY * (when.weekday() == 0), unit)
    if name in _LONG_WEEKENDS:
        return Period(min(when, weekend.start - ONE_DAY), weekend.end + ONE_DAY)
    return Period(min(when, weekend.start), max(when, weekend.end))


def _lacks_year(text: str) -> bool:
    return not re.search(r'\d{4}|"|this|last(?! week of)|ago|lately|now|\b[a-z]*day\b', text)


def _in_year(name: str, year: int) -> Period:
    """A month, a day, a quarter, a half, a northern season or a holiday. With no name, the year."""
    if not name:
        return Period.around(date(year, 1, 1), "year")
    if name[0] in "qh" and name[1:].isdigit():
        months, unit = (3, "quarter") if name[0] == "q" else (6, "half")
        return Period.around(date(year, int(name[1]) * months, 1), unit)
    if name in SEASONS:
        start = date(year, 3 + 3 * SEASONS.index(name), 1)
        return Period(start, start + relativedelta(months=3, days=-1))
    number, _, month = name.rpartition(" ")
    if month in MONTHS:
        return Period.around(
            date(year, MONTHS.index(month) + 1, int(number or 1)), "day" if number else "month"
        )
    thanksgiving = date(year, 11, 1) + relativedelta(weekday=TH(4))
    moving = {holiday: thanksgiving + timedelta(days) for holiday, days in _DAYS_AFTER_THANKSGIVING.items()}
    when = date(year, *_FIXED_DAYS[name]) if name in _FIXED_DAYS else moving.get(name) or easter(year)
    return Period(when, when)
