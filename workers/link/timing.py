"""Fits a request's periods to its message, and to the days that the shop's data covers."""

import re
from dataclasses import replace
from datetime import timedelta

from tools.analysis.period import Period
from tools.analysis.query import Condition, Query
from tools.formats import MONTH_NAMES, day
from workers.link.errors import Ambiguous, Unlinked
from workers.link.periods import Calendar
from workers.requests.names import HOLIDAYS, MONTHS
from workers.requests.request import Request

JUST_BEGUN = timedelta(14)
MOSTLY = 0.8  # of its days, for a month to be ranked beside whole ones
MOST_MONTHS = 4  # side by side

_A_DATE = re.compile(rf"({'|'.join(HOLIDAYS)}|\d\d? [a-z]{{3}})( \d{{4}}| this year| last year)?")
_NAMED = rf"(?:{'|'.join(MONTHS)}|q[1-4]|h[12]|spring|summer|autumn|fall|winter)"
_A_NAMED_PERIOD = re.compile(rf"{_NAMED}( \d{{4}}| this year| last year)?( to .+)?")
_EARLIER = r"(?:prev(?:ious)?|prior|preceding|last)"
_UNIT = r"(?:\w+ )?(?:day|week|month|mo|quarter|qtr|half|season)s?"
_THE_UNIT_BEFORE = re.compile(
    rf"(?i)\b((prev(ious)?|prior|preceding|(than|vs|versus|against|to|with|on|from)( the)? last) {_UNIT}"
    rf"|{_UNIT} (before|earlier|prior)|mom|qoq|(month|quarter).(on|over).(month|quarter))\b"
)


def against_its_namesake(request: Request) -> Request:
    """The November before a November is a year away, where the reader writes `previous`."""
    if request.versus != "previous" or not _A_NAMED_PERIOD.fullmatch(request.period):
        return request
    name = rf"\b{request.period.split()[0]}[a-z]*"
    is_twice = len(re.findall(f"(?i){name}", request.said)) > 1
    is_earlier = re.search(rf"(?i){_EARLIER} {name}|{name} (before|prior)\b", request.said)
    return request.but(versus="year before") if is_twice and is_earlier else request


def _may_mean_year_before(request: Request) -> bool:
    """ "October against the one before" may, as may "why was October slow"."""
    if request.said[:1] in ("", "/") or _THE_UNIT_BEFORE.search(request.said):
        return False
    if request.verb == "why" and not request.versus:
        return True
    is_vague = re.search(rf"(?i)\b({_EARLIER}|before|earlier)\b", request.said)
    return bool(request.versus == "previous" and is_vague and _A_NAMED_PERIOD.fullmatch(request.period))


def timed(query: Query, request: Request, calendar: Calendar, notes: list[str]) -> Query:
    """The query with its period, and the one to compare that with."""
    query = replace(query, or_year_before=_may_mean_year_before(request))
    if not (request.period or request.versus):
        return query
    if not (span := query.span):
        raise Unlinked("The shop's data has no dates, so I can't tell one period from another.")
    _refuse_day_or_year(request, calendar, span)
    text, other = request.period or "this year" * (request.versus == "year before"), request.versus
    if text.startswith("this ") and len(text.split()) == 2:
        unit = text.removeprefix("this ")
        other = "previous" if other == f"last {unit}" else other
        if _has_only_begun(unit, calendar, span):
            text = f"last {unit}"
            name = text if unit == "week" else calendar.period(text).name
            notes.append(f"The data ends on {day(span.end)}, before this {unit} began, so I went by {name}.")
        elif _is_too_soon(unit, request, calendar, span):
            text, other = "last month", "year before"
            notes.append(f"This {unit} has only just begun, so I went by the last whole month.")
    if other and other not in ("previous", "year before"):
        # "December against last year" is against its December.
        is_a_part = other == "last year" and calendar.period(text).days < 365
        other = "year before" if is_a_part or text == other else other
    period, versus = calendar.pair(text, other) if other else (calendar.period(text), None)
    if date := _A_DATE.fullmatch(text):
        if other == "year before":  # Black Friday and Easter move
            versus = calendar.period(f"{date[1]} {period.start.year - 1}")
        period = _around(period, date[1], request.said)
        versus = versus and _around(versus, date[1], request.said)
        versus = period.shifted("week", -1) if period.days > 1 and other == "previous" else versus
    return replace(query, period=period, versus=versus)


def _has_only_begun(unit: str, calendar: Calendar, span: Period) -> bool:
    """With no data yet, "this year" on 4 January is about the year that has just ended."""
    start = calendar.period(f"this {unit}").start
    before = calendar.period(f"last {unit}")
    return before.start <= span.end < start and calendar.today - start < JUST_BEGUN


def _is_too_soon(unit: str, request: Request, calendar: Calendar, span: Period) -> bool:
    """A few days against the same a year before are noise, unless the message asks for just those."""
    is_open = request.said and not re.search(
        r"(?i)\b(th?is|so far|to date|[ymq]td|current|\d{4})\b", request.said
    )
    if (
        not is_open
        or request.versus not in ("year before", "last year")
        or unit not in ("month", "quarter", "year")
    ):
        return False
    gone = calendar.latest - calendar.period(f"this {unit}").start
    is_early = timedelta(0) <= gone < (JUST_BEGUN / 2 if unit == "month" else JUST_BEGUN)
    return is_early and calendar.period("last month").shifted("year", -1).is_covered_by(span)


def _around(when: Period, name: str, said: str) -> Period:
    """The language names only a day, where the message may name its week or weekend."""
    unit = re.search(r"(?i)\b(?:we*k( ?e?nd\b)?(?!day|ly)|w/c\b)", said)
    is_a_season = name == "christmas" and not re.search(r"(?i)\bday\b", said)
    if when.days > 1 or not (unit or is_a_season):
        return when
    if not (unit and unit[1]):
        is_first = when.start.day == 1 and name not in HOLIDAYS  # "the first week of December"
        return (
            Period(when.start, when.start + timedelta(6)) if is_first else Period.around(when.start, "week")
        )
    if name in ("black_friday", "cyber_monday", "easter"):  # from Friday to Monday
        friday = when.start - timedelta((when.start.weekday() - 4) % 7)
        return Period(friday, friday + timedelta(3))
    weekend = Period.around(when.start, "weekend")
    return Period(min(when.start, weekend.start), weekend.end)


def _refuse_day_or_year(request: Request, calendar: Calendar, span: Period) -> None:
    """ "Nov 26" is a day, or that month of 2026."""
    found = re.fullmatch(r"(\d\d) ([a-z]{3})", request.period)
    is_a_year = found and span.start.year <= 2000 + int(found[1]) <= span.end.year
    if found and is_a_year and re.search(rf"(?i)(?<!on )\b{found[2]}\w* {found[1]}\b", request.said):
        periods = (re.sub(r"^(\d\d) (\w+)$", r"\2 20\1", text) for text in (request.period, request.versus))
        as_year = request.but(**dict(zip(("period", "versus"), periods, strict=True)))
        as_day = request.but(period=f"{request.period} {calendar.period(request.period).start.year}")
        choices = [(calendar.period(each.period).name, each) for each in (as_year, as_day)]
        raise Ambiguous("Do you mean the month or the day?", request, choices)


def in_whole_periods(query: Query, notes: list[str]) -> Query:
    """A month or a week that is cut short would always be the worst."""
    grain = next((field.grain for field in query.fields if field.name in ("week", "month", "quarter")), "")
    covered = query.span and (query.period or Period()).within(query.span)
    if not (grain and covered and query.ranking and query.ranking.end != "top") or query.versus:
        return query
    first, last = Period.around(covered.start, grain), Period.around(covered.end, grain)
    cut = [each for each in (first, last) if (each.within(covered) or each).days < MOSTLY * each.days]
    if not cut or covered.count(grain) < 4:
        return query
    notes.append(f"Only whole {grain}s are ranked.")
    tests = (Condition(f"NOT ({each.sql(query.date)})", "") for each in cut)
    return replace(query, conditions=(*query.conditions, *tests))


def month_by_month(query: Query, request: Request) -> Query:
    """A message that names each month of a range may want each one's figure, as well as that of all."""
    period = query.period
    is_plain = not (query.fields or query.versus or query.sides) and query.share is None
    if not (is_plain and period and 1 < period.months <= MOST_MONTHS) or request.said.startswith("/"):
        return query
    months = [Period.around(period.start, "month").shifted("month", n) for n in range(period.months)]
    names = (f"{MONTHS[m.start.month - 1]}t?|{MONTH_NAMES[m.start.month - 1]}" for m in months)
    if any(f.per or f.over for f in query.figures) or not all(
        re.search(rf"(?i)\b({name})\b", request.said) for name in names
    ):
        return query
    named = ((month, MONTH_NAMES[month.start.month - 1]) for month in months)
    sides = [Condition(month.sql(query.date), f"in {name}", name) for month, name in named]
    return replace(query, sides=(*sides, Condition(period.sql(query.date), "in all", "together")))
