"""The one object behind every way in."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from langgraph.graph.state import CompiledStateGraph

from app.assembly import Assembly
from app.limits import MAX_QUESTION, MAX_THREAD_NAME, checked_text
from app.settings import Settings
from app.store.notes import Notes
from app.store.saved_threads import SavedThreads
from app.threads import MemoryThreads, Threads
from app.turn import Decide, Run, refuse
from graph.conversation import Turn
from graph.errors import RequestError
from graph.events import Answer, Decision, Event, Finished, Mode
from graph.planner import planner_graph
from graph.planning import plan_by_writing
from graph.request_plans import plan_by_reading
from graph.state import Budget, Crew, Planning, Question
from graph.supervisor import supervisor_graph
from graph.synthesis import KEPT_TURNS
from graph.transfers import next_step, whole_plan

GRAPHS = {"planner": planner_graph, "supervisor": supervisor_graph}
BY_READING = Planning(plan_by_reading, whole_plan)
BY_WRITING = Planning(plan_by_writing, next_step, hands_over=True, outlines_reports=True)


class Team(Assembly):
    """Named threads are saved in SQLite, unless `threads` is another store, such as `MemoryThreads()`."""

    def __init__(
        self, settings: Settings, threads: Threads | None = None, budget: Budget | None = None
    ) -> None:
        super().__init__(settings)
        self.threads = threads or SavedThreads(self.state / "threads")
        self.notes = Notes(self.state / "notes.json")
        self._budget = budget or Budget.for_calls_of(settings.timeout)
        self._hiring = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    @cached_property
    def crew(self) -> Crew:
        """A small model only reads. Even with every figure right, its own wording can be wrong."""
        planner, writer = self.chat("planner"), self.chat("synthesis")
        return Crew(
            shop=self.shop,
            workers=self.workers,
            notes=self.notes,
            planning=BY_WRITING if planner.is_large else BY_READING,
            planner=planner,
            writer=writer if writer.is_large else None,
            budget=self._budget,
            passages=lambda: self.library.passages(),
        )

    @cached_property
    def graphs(self) -> dict[str, CompiledStateGraph]:
        """Compiled without a checkpointer: each turn brings its thread's."""
        return {mode: build(self.crew).compile(name=mode) for mode, build in GRAPHS.items()}

    def mermaid(self, mode: Mode = "planner") -> str:
        return self.graphs[_known(mode)].get_graph().draw_mermaid()

    async def ask(self, question: str, thread: str | None = None, *args: Any, **options: Any) -> Answer:
        """Takes the arguments of `stream`."""
        return await answer_of(self.stream(question, thread, *args, **options))

    async def stream(
        self,
        question: str,
        thread: str | None = None,
        mode: Mode = "planner",
        worker: str | None = None,
        review_plan: bool = False,
        decide: Decide | None = None,
        history: Sequence[Turn] = (),
    ) -> AsyncGenerator[Event, None]:
        """One turn. Close the stream (`contextlib.aclosing`) to stop it early and free its thread.

        `decide` answers each pause. Without it, a named thread stays paused until `resume`, and a
        one-off turn refuses. `history` is for a one-off turn whose caller keeps the conversation.
        """
        if review_plan and thread is None and decide is None:
            raise RequestError("A plan can only wait for review on a named thread. Add --thread NAME.")
        asked = await self.question(question, mode, worker, review_plan)
        if thread is None:
            asked["history"] = [turn.model_dump() for turn in history[-KEPT_TURNS:]]
        else:
            thread = checked_text(thread, "thread's name", MAX_THREAD_NAME)
        async with aclosing(self._turn(thread, decide or (None if thread else refuse), asked)) as events:
            async for event in events:
                yield event

    async def resume(
        self, thread: str, decision: Decision | None = None, decide: Decide | None = None
    ) -> AsyncGenerator[Event, None]:
        """Go on with a turn that was cut short or, given a `decision`, one that is paused."""
        await self._hire()
        await self.threads.answers(thread, last=0)  # refuses an unknown name, which opening would create
        async with aclosing(self._turn(thread, decide, decision=decision)) as events:
            async for event in events:
                yield event

    async def question(self, question: str, mode: Mode, worker: str | None, review_plan: bool) -> Question:
        """A request as the graphs take it, once it has been checked."""
        asked = Question(
            question=checked_text(question, "question", MAX_QUESTION),
            mode="planner" if worker else _known(mode),
            worker=worker,
            review=review_plan,
            asked_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
        )
        await self._hire()
        if worker and worker not in self.workers:
            raise RequestError(f"There is no worker {worker!r}. Choose one of: {', '.join(self.workers)}.")
        return asked

    async def _hire(self) -> None:
        """First use imports much and may read the shop, which must not hold up a server's other requests."""
        if "graphs" not in self.__dict__:
            async with self._hiring:
                await asyncio.to_thread(lambda: self.graphs)

    async def _turn(
        self,
        thread: str | None,
        decide: Decide | None,
        asked: Question | None = None,
        decision: Decision | None = None,
    ) -> AsyncGenerator[Event, None]:
        """Runs a checked request in this process. Without `asked`, the unfinished turn goes on."""
        async with self.threads.open(thread) if thread else MemoryThreads().open("once") as held:
            run = Run(self.graphs, self.crew, held, decide)
            async with aclosing(run.ask(asked) if asked else run.resume(decision)) as events:
                async for event in events:
                    yield event
        yield Finished(answer=run.answer)  # once the thread is free, so that the next turn can follow at once


async def answer_of(events: AsyncIterator[Event]) -> Answer:
    [answer] = [event.answer async for event in events if isinstance(event, Finished)]
    return answer


def _known(mode: Mode) -> Mode:
    if mode not in GRAPHS:
        raise RequestError(f"There is no mode {mode!r}. Choose one of: {', '.join(GRAPHS)}.")
    return mode
