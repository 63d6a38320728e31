"""What the routes share."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from app.cluster import jobs_for
from app.server.limits import Limits, Queue
from app.server.recall import Recall
from app.server.turns import Turns
from app.team import Team
from app.views.brief import Briefer
from models.errors import ModelError

T = TypeVar("T")


class Services:
    def __init__(self, team: Team, limits: Limits) -> None:
        self.limits = limits
        self._take(team)
        self.adding = asyncio.Lock()  # so that one upload or correction changes the shop at a time
        self.launching = threading.Lock()  # so that two requests cannot both take the last place for a job
        self.turns = Turns(limits)
        self.tools = Queue(limits.tools, limits)

    def _take(self, team: Team) -> None:
        self.team, self.jobs = team, jobs_for(team.settings)
        self.briefer, self.recall = Briefer(team), Recall()

    async def serve(self, folder: Path) -> None:
        """From now on, answers from this shop. Turns that are running end on the old one."""
        if folder != (old := self.team).settings.shop:
            self._take(Team(old.settings.model_copy(update={"shop": folder})))
            await old.aclose()
            self.load_model()

    def load_model(self) -> None:
        """In the background, so that the first question need not wait for it, nor the page."""
        self._loading = asyncio.create_task(_load(self.team))

    async def compute(self, work: Callable[..., T], *arguments: Any) -> T:
        """Blocking work, off the event loop and a few at a time."""
        async with self.tools.place():
            return await asyncio.to_thread(work, *arguments)


async def _load(team: Team) -> None:
    if not team.settings.temporal:  # there, the workers read the questions
        with suppress(ModelError):  # the first question tries again, and names the cause
            await team.chat("planner").load()


async def _services(request: Request) -> Services:
    return request.app.state.services


async def _with_a_place(request: Request) -> AsyncIterator[Services]:
    async with (services := request.app.state.services).tools.place():
        yield services


Served = Annotated[Services, Depends(_services)]
# For a route that is a plain function. FastAPI runs it off the event loop, and only a few run at once.
Computing = Annotated[Services, Depends(_with_a_place, scope="function")]
