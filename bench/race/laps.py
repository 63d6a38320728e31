"""One system on its own endpoint, and what each of its answers cost."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from app.settings import Settings
from app.team import Team
from bench.measure import require
from bench.race.meter import Charge, Meter, Prices, longest_chain
from bench.race.model import PerfectModel
from bench.race.questions import Question
from tests.endpoint import KEY, Endpoint
from tests.search_service import SearchService

Ask = Callable[[str], Awaitable[str]]


@dataclass(frozen=True)
class Lap:
    question: Question
    seconds: float
    cpu_seconds: float
    charges: list[Charge]

    @property
    def rounds(self) -> int:
        return int(longest_chain(self.charges, lambda _: 1))

    @property
    def model_seconds(self) -> float:
        """The endpoint's part of the wait, which is the same on any machine."""
        return longest_chain(self.charges, lambda charge: charge.ended - charge.started)


def storedesk(team: Team) -> Ask:
    async def ask(question: str) -> str:
        answer = await team.ask(question)
        require(answer.status == "answered" and not answer.replaced, f"Storedesk said: {answer.answer}")
        return answer.answer

    return ask


@asynccontextmanager
async def entered(
    build: Callable[[Team], Ask], home: Path, prices: Prices
) -> AsyncIterator[Callable[[Question], Awaitable[Lap]]]:
    """Each system has tools and a prompt cache of its own, so that none gains from another's work."""
    model = PerfectModel()
    meter = Meter(model, prices)

    async def lap(question: Question) -> Lap:
        model.question, before = question, len(meter.charges)
        started, cpu_started = time.perf_counter(), time.process_time()
        answer = await ask(question.text)
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        for job in question.jobs:
            require(job.fact in answer, f"{question.text!r} should give {job.fact}, but gave: {answer}")
        return Lap(question, seconds, cpu_seconds, meter.charges[before:])

    with Endpoint(meter) as endpoint, SearchService() as search:
        endpoint.checker = None  # the receipts check's calls are charged like any other
        settings = {"model": "openai:scripted", "openai_base_url": endpoint.url, "openai_api_key": KEY}
        async with Team(Settings(home=home, search=search.url, **settings)) as team:
            ask = build(team)
            yield lap
