"""A worker process: it takes one shop's turns from Temporal and runs them on the same compiled graphs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, nullcontext, suppress
from datetime import timedelta
from threading import Event
from time import monotonic
from typing import cast

from temporalio import activity
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from app.cluster.jobs import RemoteJobs
from app.cluster.runs import Failed, RunRequest, Runs
from app.cluster.team import SharedTeam
from app.cluster.temporal import Temporal
from app.cluster.workflow import LONGEST, Finish
from app.jobs_runner import run_job
from app.settings import Settings
from app.turn import run_turn
from graph.errors import ClusterError, NotFoundError
from graph.events import AnswerText, Finished
from graph.state import Question

BEAT = timedelta(seconds=1)  # a stop reaches the worker in the reply to a heartbeat
GRACE = timedelta(seconds=20)  # on shutdown, what has not finished by then goes to another worker
POLLS = PollerBehaviorSimpleMaximum(2)  # few: a lost machine's open polls each use up an attempt
SWEEP_SECONDS = 3600

log = logging.getLogger(__name__)


async def work(settings: Settings, slots: int, stop: Event, ready: Callable[[str], None]) -> None:
    """Runs up to `slots` turns and jobs at once, until `stop` is set."""
    team = SharedTeam(settings)
    temporal = Temporal(settings, team.shop_name)
    await temporal.connect()
    async with team:
        await asyncio.to_thread(lambda: (team.graphs, team.shop.schema))  # a bad shop fails here, not a turn
        activities = Activities(team)
        worker = Worker(
            temporal.client,
            task_queue=temporal.queue,
            workflows=[Finish],
            activities=[activities.turn, activities.job],
            max_concurrent_activities=slots,
            max_heartbeat_throttle_interval=BEAT,
            graceful_shutdown_timeout=GRACE,
            # Any worker can take the next step of any workflow, so none waits for one that has died.
            max_cached_workflows=0,
            disable_eager_activity_execution=True,
            workflow_task_poller_behavior=POLLS,
            activity_task_poller_behavior=POLLS,
            workflow_runner=UnsandboxedWorkflowRunner(),  # a sandbox would import the package for each run
        )
        async with worker:
            ready(team.shop_name)
            next_sweep = monotonic()
            while not stop.is_set():
                if monotonic() >= next_sweep:
                    await activities.sweep()
                    next_sweep = monotonic() + SWEEP_SECONDS
                await asyncio.sleep(0.25)  # on Windows a signal does not wake a waiting loop


class Activities:
    def __init__(self, team: SharedTeam) -> None:
        self._team, self._runs = team, Runs(team.database)
        self._jobs = RemoteJobs(team.settings)

    @activity.defn
    async def turn(self, run: str) -> None:
        """Only trouble with the cluster is tried again. Any other error is the turn's ending."""
        async with _heartbeats():
            if not (found := await self._runs.get(run)):
                return
            try:
                ending: Finished | Failed = await self._answer(run, *found)
            except ClusterError:
                raise
            except Exception as error:
                ending = Failed.of(error)
                if not ending.kind:
                    log.exception("A turn failed")
            await self._runs.publish(run, ending)

    @activity.defn
    async def job(self, id_: str) -> None:
        """`starting` is kept fresh: if this worker dies, the job shows as queued until the next has it."""
        try:
            folder = await asyncio.to_thread(self._jobs.folder, id_)
        except NotFoundError:  # deleted while it was queued
            return

        def refresh(*_: object) -> None:
            with suppress(OSError):
                folder.starting.touch(mode=0o600)

        async with _heartbeats(refresh):
            # A network folder frees a dead machine's lock late.
            while await asyncio.to_thread(folder.is_running):
                await asyncio.sleep(BEAT.total_seconds())
            if folder.requests() and not folder.cancelled.exists():
                await run_job(self._jobs, id_, self._team, listener=refresh)
        folder.starting.unlink(missing_ok=True)

    async def sweep(self) -> None:
        with suppress(ClusterError):
            await self._runs.remove_abandoned(LONGEST)
            await self._team.threads.erase_abandoned(LONGEST)

    async def _answer(self, run: str, request: RunRequest, began_at: str | None) -> Finished:
        team = self._team
        async with team.threads.hold(request.key, request.thread, run, began_at is not None) as held:
            saved = await held.latest()
            position = saved.checkpoint["id"] if saved else ""  # changes once a question has been taken in
            if began_at is None:
                await self._runs.begin(run, position)
            # No question is asked twice, and no decision is given twice: an approved call may have run.
            is_begun = bool(saved) and began_at is not None and not (request.asked and position == began_at)
            asked, decision = cast(Question | None, request.asked), None if is_begun else request.decision
            events = run_turn(team.graphs, team.crew, nullcontext(held), asked, decision, take_over=is_begun)
            async with aclosing(events):
                async for event in events:
                    if not isinstance(event, AnswerText | Finished):  # the client ends the stream
                        await self._runs.publish(run, event)
        return cast(Finished, event)


@asynccontextmanager
async def _heartbeats(also: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
    async def beat() -> None:
        while True:
            activity.heartbeat()
            also()
            await asyncio.sleep(BEAT.total_seconds())

    beating = asyncio.create_task(beat())
    try:
        yield
    finally:
        beating.cancel()
