"""Drives a graph through one turn on a thread: starting or resuming it, its pauses, and its filing."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from datetime import datetime
from time import time
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Interrupt

from app.pauses import Pauses
from app.threads import OpenThread
from graph.errors import RequestError, StalePauseError
from graph.events import Answer, AnswerText, Decision, Event, Pause
from graph.plan import problem_in
from graph.review import RUN
from graph.state import NEW_TURN, Crew, Question, State
from models.errors import UnusableModelError

Decide = Callable[[Pause], Awaitable[Decision]]

FRESH_SECONDS = 3600  # how long a cut-short turn's results may serve when its question is asked again
STALE = (
    "That plan or call is no longer waiting, so this decision changed nothing. "
    "Someone may have decided it already. Read the thread, or resume it without a decision."
)

# A planner turn that follows an abandoned supervisor turn drops its transfers, as it should.
logging.getLogger("langgraph").addFilter(lambda record: "in pending sends" not in record.getMessage())


async def refuse(pause: Pause) -> Decision:
    return Decision(action="reject")


class Run:
    answer: Answer  # once its events have ended

    def __init__(
        self, graphs: Mapping[str, CompiledStateGraph], crew: Crew, thread: OpenThread, decide: Decide | None
    ) -> None:
        self._graphs, self._crew, self._thread, self._decide = graphs, crew, thread, decide
        self._config: RunnableConfig = {
            "configurable": {"thread_id": thread.key},
            "recursion_limit": 3 * (crew.budget.steps + crew.budget.tasks) + 10,
        }
        self._pauses = Pauses(thread.checkpointer, self._config)

    async def ask(self, asked: Question) -> AsyncGenerator[Event, None]:
        unfinished = await self._unfinished()
        again = unfinished is not None and await asyncio.to_thread(self._repeats, asked, unfinished)
        start = None if again else {**NEW_TURN, **asked}
        async with aclosing(self._drive(asked["mode"], start)) as events:
            async for event in events:
                yield event

    async def resume(self, decision: Decision | None) -> AsyncGenerator[Event, None]:
        unfinished = await self._unfinished()
        if not unfinished:
            if decision and decision.pause is not None:
                raise StalePauseError(STALE)
            raise RequestError("That thread has no unfinished turn. Ask it a new question.")
        start = await self._command(decision) if decision else None
        async with aclosing(self._drive(unfinished["mode"], start)) as events:
            async for event in events:
                yield event

    async def _drive(self, mode: str, start: Any) -> AsyncGenerator[Event, None]:
        while True:
            state: State = {}
            interrupts: list[Interrupt] = []
            started = time()
            parts = self._graph(mode).astream(
                start, self._config, stream_mode=["custom", "values"], durability="sync", version="v2"
            )
            async with aclosing(cast(AsyncGenerator[Any, None], parts)):
                async for part in parts:
                    if part["type"] == "custom":
                        yield part["data"]
                    elif part["type"] == "values":
                        state = part["data"]
                        interrupts += part["interrupts"]
            pause = await self._pauses.show(interrupts) if interrupts else None
            if not (pause and self._decide):
                break
            start = await self._command(await self._decide(pause))
        self.answer = _paused(state, pause) if pause else await self._filed(state, time() - started)
        yield AnswerText(text=self.answer.answer)

    def _graph(self, mode: str) -> CompiledStateGraph:
        return self._graphs[mode].copy({"checkpointer": self._thread.checkpointer})

    async def _unfinished(self) -> State | None:
        saved = await self._thread.checkpointer.aget(self._config)
        state = cast(State, saved["channel_values"] if saved else {})
        if state.get("answer"):
            await self._filed(state)  # in case its process ended between the last checkpoint and filing
        return state if "question" in state and not (state.get("answer") or state.get("error")) else None

    async def _filed(self, state: State, seconds: float = 0) -> Answer:
        if error := state.get("error"):
            raise UnusableModelError(error)
        answer = Answer.model_validate(state["answer"])
        answer.usage.seconds = round(max(answer.usage.seconds, seconds), 3)  # with what no step timed
        await self._thread.file(answer)
        return answer

    def _repeats(self, asked: Question, unfinished: State) -> bool:
        """The same request as the unfinished turn's, whose results are still true."""
        if any(asked.get(key) != unfinished.get(key) for key in ("question", "mode", "worker", "review")):
            return False
        began = datetime.fromisoformat(unfinished["asked_at"]).timestamp()
        files = (path for path in self._crew.shop.folder.rglob("*") if path.exists())
        return time() - began < FRESH_SECONDS and all(path.stat().st_ctime <= began for path in files)

    async def _command(self, decision: Decision) -> Command:
        """A decision that cannot be used is refused here, and the turn stays paused."""
        waiting = await self._pauses.waiting()
        if decision.pause not in (None, waiting.pause.id if waiting else None):
            raise StalePauseError(STALE)
        if not waiting:
            raise RequestError(
                "That turn is not waiting for a decision on anything that it has shown. "
                "Resume it without one."
            )
        pause = waiting.pause
        if decision.action == "edit":
            if pause.kind == "call":
                raise RequestError("A call can be approved or rejected, but not edited.")
            problem = problem_in(pause.ran + decision.tasks, self._crew.workers, self._crew.budget.tasks)
            if problem or not decision.tasks:
                raise RequestError(f"The edited plan can't run: {problem or 'it has no tasks'}.")
        await self._pauses.close(pause)  # first, so that no crash leaves it open to a second approval
        self._config["configurable"][RUN] = pause.id
        return Command(resume={waiting.interrupt: decision.model_dump() | {RUN: pause.id}})


def _paused(state: State, pause: Pause) -> Answer:
    tasks = "".join(f"\n{task.id} {task.worker}: {task.task}" for task in pause.tasks)
    tasks += "".join(f"\n{call}" for call in pause.calls)
    return Answer(
        status="paused",
        answer=f"This {pause.kind} is waiting for your approval:{tasks}",
        question=state["question"],
        asked_at=state["asked_at"],
        turn=state.get("turns", 0) + 1,
        pause=pause,
    )
