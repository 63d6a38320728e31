"""Fits a request's periods to the days that the shop's data covers."""

import re
from dataclasses import replace
from datetime import timedelta

from tools.analysis.period import Period
from tools.analysis.query import Condition, Query
from tools.formats import MONTH_NAMES, day
from workers.link.errors import Ambiguous, Unlinked
from workers.link.periods import RELATIVE, Calendar
from workers.requests.request import Request

JUST_BEGUN = timedelta(14)
MOSTLY = 0.8  # of its days, for a month to be ranked beside whole ones
RECENT_GROUPS = 6  # weeks or months, in a trend that asks about "lately"


def timed(query: Query, request: Request, calendar: Calendar, notes: list[str]) -> Query:
    """The query with its period, and the one to compare that with."""
    is_vague = request.versus == "earlier" or (request.verb == "why" and not request.versus)
    query = replace(query, or_year_before=is_vague)
    if not (request.period or request.versus):
        return query
    if not (span := query.span):
        raise Unlinked("The shop's data has no dates, so I can't tell one period from another.")
    _refuse_day_or_year(request, calendar, span)
    text, other = _settled(request, calendar, span, notes)
    if other and other not in RELATIVE:
        # "December against last year" is against its December.
        is_a_part = other == "last year" and calendar.period(text).days < 365
        other = "year before" if is_a_part or text == other else other
    period, versus = calendar.pair(text, other) if other else (calendar.period(text), None)
    if " and " in text and period.months > text.count(" and ") + 1:  # months with a gap between them
        if other or text.count(" and ") > 1:
            raise Unlinked("Ask for months in a row, for two months, or for each month of a year.")
        period, versus = calendar.pair(*text.split(" and "))
    return replace(query, period=period, versus=versus)


def _settled(request: Request, calendar: Calendar, span: Period, notes: list[str]) -> tuple[str, str]:
    """The request's two periods, where what they mean depends on today's date and on the data."""
    text, other = request.period or "now" * (request.versus == "year before"), request.versus
    if text == "lately":
        grain = next((term.name for term in request.by if term.name in ("week", "month")), "")
        first = grain and Period.around(calendar.latest, grain).shifted(grain, 1 - RECENT_GROUPS).start
        return f'since "{first}"' if first else text, other
    if text == "now" and other not in ("year before", "last year"):
        return "lately" if other else "today", other
    if not (found := re.fullmatch(r"now|this (\w+)", text)):
        return text, other
    unit = found[1] or "year"
    other = "previous" if found[1] and other == f"last {unit}" else other
    this, before = calendar.period(f"this {unit}"), calendar.period(f"last {unit}")
    has_no_data = before.start <= span.end < this.start and calendar.today - this.start < JUST_BEGUN
    # A few days against the same days of last year are noise, and a whole year may have nothing before it.
    is_early = timedelta(0) <= calendar.latest - this.start < JUST_BEGUN
    is_early = is_early or (has_no_data and not before.shifted(unit, -1).is_covered_by(span))
    if text == "now" and is_early and calendar.period("last month").shifted("year", -1).is_covered_by(span):
        notes.append("This year has only just begun, so I went by the last whole month.")
        return "last month", "year before"
    if has_no_data:  # "this year" on 4 January is about the year that has just ended
        name = f"last {unit}" if unit == "week" else before.name
        notes.append(f"The data ends on {day(span.end)}, before this {unit} began, so I went by {name}.")
        return f"last {unit}", "year before" if text == "now" else other
    return text, "year before" if text == "now" else other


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
    """Months that are named one by one each get their figure, beside that of all."""
    period = query.period
    is_plain = not (query.fields or query.versus or query.sides) and query.share is None
    if not (is_plain and period and " and " in request.period) or any(f.per or f.over for f in query.figures):
        return query
    months = [Period.around(period.start, "month").shifted("month", n) for n in range(period.months)]
    named = ((month, MONTH_NAMES[month.start.month - 1]) for month in months)
    sides = [Condition(month.sql(query.date), f"in {name}", name) for month, name in named]
    return replace(query, sides=(*sides, Condition(period.sql(query.date), "in all", "together")))
