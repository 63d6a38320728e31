"""One rule of a policy, with the clause that it was read from."""

import calendar
from dataclasses import dataclass
from datetime import date, timedelta
from hashlib import sha256
from typing import Literal

from tools.formats import MONTH_NAMES, listed
from tools.rules.wording import pattern

Topic = Literal["return", "warranty", "cancel"]
Kind = Literal[
    "window",  # allowed for so long, until a day of the year, or up to a stage
    "exclusion",  # never allowed
    "fee",
    "keep",  # goods under this price are refunded without coming back
    "term",  # a condition that no data shows, which is quoted beside a yes
    "late",  # what is offered once the window has closed
    "payout",  # how a refund is paid, and whether shipping is
    "unread",  # on the topic, with a time, an amount or a refusal, but not understood
    "aside",  # on the topic, with no time, amount or refusal
]
STARTS = {"delivery": "delivery", "shipping": "shipping", "order": "the order date"}
FAULTY, HOLIDAY = "faulty items", "holiday orders"
Yearly = tuple[int, int, int]  # the year or 0, the month and the day


@dataclass(frozen=True)
class Length:
    count: int
    unit: str  # hour, day, business day, week, month, year or lifetime

    def __str__(self) -> str:
        counted = f"{self.count} {self.unit}{'s' * (self.count != 1)}"
        return "unlimited" if self.unit == "lifetime" else counted

    def after(self, start: date) -> date:
        """The last day. The day after the start is day one."""
        if self.unit == "lifetime":
            return date.max
        if self.unit in ("month", "year"):
            months = self.count * (12 if self.unit == "year" else 1)
            year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
            return date(year, month + 1, min(start.day, calendar.monthrange(year, month + 1)[1]))
        if self.unit == "business day":
            days = (start + timedelta(n) for n in range(1, self.count * 2 + 4))
            return [start, *(day for day in days if day.weekday() < 5)][self.count]
        return start + timedelta(**{f"{self.unit}s": self.count})


@dataclass(frozen=True)
class Rule:
    topic: Topic
    kind: Kind
    source: str = ""
    clause: str = ""
    lead: str = ""  # the line that introduces the clause's list, with which the clause begins
    place: int = 0  # its position among the rules read from one clause
    scopes: tuple[str, ...] = ()  # all must hold: ("electronics", "opened items")
    headings: tuple[str, ...] = ()  # these narrow it too, where they name the shop's products or customers
    manual: str = ""  # the title of the product manual that holds the clause
    part: str = ""  # the only part that a warranty covers, such as "zips and seams"
    length: Length | None = None
    start: str = ""  # one of STARTS, or empty where the clause does not say
    season: tuple[Yearly, Yearly] | None = None  # for orders placed on these days
    until: Yearly | None = None
    stage: str = ""  # allowed while the order is "unshipped", or "unstarted" (work has not begun)
    status: str = ""  # allowed while the order has this status
    amount: float = 0
    percent: float = 0
    label: str = ""  # what a fee is called
    is_conditional: bool = False  # the clause has a condition that was not understood
    corrected: bool = False
    off: bool = False

    @property
    def id(self) -> str:
        """Changes with the clause's words, so that a correction does not outlive them."""
        return sha256(f"{self.clause} {self.topic} {self.kind} {self.place}".encode()).hexdigest()[:6]

    @property
    def span(self) -> str:
        if self.length and self.length.unit == "lifetime":
            return "no time limit"
        if self.length:
            return f"{self.length}{f' from {STARTS[self.start]}' if self.start else ''}"
        return f"until {_yearly(self.until)}" if self.until else ""

    def says(self, wording: str) -> bool:
        return bool(pattern(wording).search(self.clause))

    @property
    def has_limit(self) -> bool:
        return bool(self.span or self.stage or self.status)

    def __str__(self) -> str:
        stages = {"unshipped": "until it ships", "unstarted": "until work on it starts"}
        stage = f"while its status is {self.status}" if self.status else stages.get(self.stage)
        cost = f"{self.percent:g}%" if self.percent else f"{self.amount:.2f}"
        what = {
            "window": ", ".join(filter(None, [self.span, stage])) or "another limit",
            "exclusion": "excluded",
            "fee": f"{cost} off for {self.label}",
            "keep": f"refunded without a return under {cost}",
            "unread": "not understood, so quoted",
        }.get(self.kind, "quoted")
        what += ", on a condition in the clause" * self.is_conditional
        season = [f"orders placed from {' to '.join(map(_yearly, self.season))}"] if self.season else []
        scope = listed([*filter(None, [self.part, self.manual]), *self.scopes, *season])
        topic = {"return": "Returns", "warranty": "Warranty", "cancel": "Cancelling"}[self.topic]
        return f"{topic}{f', for {scope}' if scope else ''}: {what}"


def _yearly(when: Yearly) -> str:
    return f"{when[2]} {MONTH_NAMES[when[1] - 1]} {when[0] or ''}".strip()
