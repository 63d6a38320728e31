"""What a shop's team should see today: the start screen, and `storedesk brief`."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from textwrap import indent

from pydantic import BaseModel

from app.team import Team
from data.errors import ShopError
from data.schema import Schema
from data.shop import Shop, one_version
from tools.analysis.findings import findings
from tools.analysis.overview import standing
from tools.evidence import Evidence
from tools.formats import day
from workers.pins import Pinned, pinned

MAX_FINDINGS = 5


class Finding(BaseModel):
    kind: str
    action: str
    evidence: Evidence


class Brief(BaseModel):
    shop: str
    today: date
    standing: list[Evidence] = []
    findings: list[Finding] = []
    pins: list[Pinned] = []


class Briefer:
    """Findings take many queries, so they are kept until the data or the day changes."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._kept: tuple[Schema, Brief] | None = None

    @one_version()
    def brief(self) -> Brief:
        shop = self._team.shop
        if not (self._kept and self._kept[0] is shop.schema and self._kept[1].today == shop.schema.today):
            self._kept = shop.schema, _found(shop)
        return self._kept[1].model_copy(update={"pins": pinned(shop, self._team.embedder)})


def _found(shop: Shop) -> Brief:
    brief = Brief(shop=shop.schema.name, today=shop.schema.today)
    if shop.schema.tables:
        with suppress(ShopError):  # a shop may have stock or reviews, and no sales
            brief.standing = standing(shop)
        found = findings(shop)[:MAX_FINDINGS]
        brief.findings = [
            Finding(kind=each.kind, action=each.action, evidence=each.evidence) for each in found
        ]
    return brief


def lines_of(brief: Brief) -> Iterator[str]:
    def told(pin: Pinned) -> str:
        return f"- {pin.title}\n" + indent(pin.problem or "\n".join(item.text for item in pin.evidence), "  ")

    yield f"{brief.shop}, {day(brief.today)}"
    yield from (item.text for item in brief.standing)
    sections = {
        "Thresholds crossed": [told(pin) for pin in brief.pins if pin.crossed],
        "Needs attention": [f"- {each.evidence.text} {each.action}." for each in brief.findings],
        "Pinned": [told(pin) for pin in brief.pins if pin.problem or not pin.alerts],
    }
    for title, lines in sections.items():
        if lines:
            yield from ("", title, *lines)
