"""Works through a job's requests."""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from app.errors import explain
from app.store.jobs import Job, JobFolder, Jobs
from app.store.saved_threads import SavedThreads
from app.team import Team
from app.threads import OpenThread
from app.turn import Decide, refuse
from graph.errors import RequestError
from graph.events import Event, Pause, TaskFinished, TaskStarted
from graph.report.graph import MAX_STEPS, report_graph
from graph.report.schedule import settled
from graph.report.todos import Progress
from graph.review import RUN
from graph.state import Outcome
from models.usage import Usage, combined, metered
from tools.workspace_tools import WORKSPACE_KEY

POLL_SECONDS = 0.25

Listener = Callable[[Event | Progress], object]


async def run_job(
    jobs: Jobs, id_: str, team: Team, listener: Listener | None = None, decide: Decide | None = None
) -> Job:
    """Raises ThreadBusyError if the job is running elsewhere. Any other failure is the job's status.

    `decide` answers a worker that needs approval. Without it, the answer is no.
    """
    folder = jobs.folder(id_)
    while True:
        with folder.held():
            folder.starting.unlink(missing_ok=True)
            stopped = await _Runner(folder, team, listener, decide or refuse).run()
        if stopped or not folder.requests():  # one may have come while the lock was being given up
            return await asyncio.to_thread(jobs.show, id_)


class _Runner:
    def __init__(self, folder: JobFolder, team: Team, listener: Listener | None, decide: Decide) -> None:
        self._folder, self._team, self._listener, self._decide = folder, team, listener, decide
        self._job = folder.load()
        self._spent: list[Usage] = []
        self._current = ""  # the id of the request that is being carried out
        self._stamp = {RUN: uuid4().hex}
        self._config: RunnableConfig = {
            "configurable": {"thread_id": "report", WORKSPACE_KEY: str(folder.workspace.root), **self._stamp},
            "recursion_limit": MAX_STEPS,
        }

    async def run(self) -> bool:
        """Whether it stopped with requests left: it was cancelled, or it failed."""
        working = asyncio.create_task(self._work())
        try:
            while not (working.done() or self._is_cancelled()):
                await asyncio.wait([working], timeout=POLL_SECONDS)
        finally:
            working.cancel()
            await asyncio.wait([working])
        if not working.cancelled() and (error := working.exception()):
            self._save(status="failed", message=explain(error), stage="")
        return self._folder.cancelled.exists() or self._job.status == "failed"

    def _is_cancelled(self) -> bool:
        """A new request removes the cancellation mark, but also drops the request that was cancelled."""
        return self._folder.cancelled.exists() or self._current not in ("", *self._folder.requests())

    async def _work(self) -> None:
        crew = await asyncio.to_thread(lambda: self._team.crew)
        async with SavedThreads(self._folder.path / "graph").open("report") as thread:
            graph = report_graph(crew, self._folder.workspace).compile(thread.checkpointer, name="report")
            while (waiting := self._folder.requests()) and not self._folder.cancelled.exists():
                id_, request = next(iter(waiting.items()))
                self._current = id_
                self._save(status="running", message="")
                started, self._spent = monotonic(), []
                with metered() as own:
                    try:
                        status, message = "done", await self._carry_out(graph, thread, id_, request)
                    except RequestError as error:  # asking again would not help
                        status, message = "declined", str(error)
                usage = combined([own, *self._spent])
                usage.seconds = round(monotonic() - started, 3)
                self._save(status=status, message=message, stage="", usage=usage)
                self._current = ""
                self._folder.drop_request(id_)
                # The files hold all that the next request needs.
                await thread.checkpointer.adelete_thread(thread.key)

    async def _carry_out(self, graph: CompiledStateGraph, thread: OpenThread, id_: str, request: str) -> str:
        start: Any = None
        saved = await thread.latest()
        if not saved or saved.checkpoint["channel_values"].get("job_request") != id_:
            await thread.checkpointer.adelete_thread(thread.key)  # what a cancelled request left
            start = {"job_request": id_, "request": request}
        while True:
            async for part in graph.astream(
                start, self._config, stream_mode="custom", durability="sync", version="v2"
            ):
                if part["type"] == "custom":
                    self._note(part["data"])
            state = await graph.aget_state(self._config)
            if not state.interrupts:
                break
            waiting = state.interrupts[0]
            decision = await self._decide(Pause.model_validate(waiting.value))
            start = Command(resume={waiting.id: decision.model_dump() | self._stamp})
        self._spent = [Outcome.model_validate(outcome).usage for outcome in state.values["outcomes"].values()]
        self._job.title, self._job.request = (state.values["report"][key] for key in ("title", "request"))
        return state.values["message"]

    def _note(self, event: Event | Progress) -> None:
        todos = self._job.todos
        match event:
            case Progress():
                self._save(stage=event.stage, todos=todos if event.todos is None else event.todos)
            case TaskStarted(task=task):
                started = {"status": "in_progress"}
                self._save(todos=[t.model_copy(update=started) if t.id == task.id else t for t in todos])
            case TaskFinished(task=result, evidence=evidence):
                outcome = Outcome(task=result, evidence=evidence)
                self._save(todos=[settled(t, outcome) if t.id == result.id else t for t in todos])
        if self._listener:
            self._listener(event)

    def _save(self, **changes: object) -> None:
        self._job = self._job.model_copy(update=changes)
        self._folder.save(self._job)
