"""Drives a graph through one turn on a thread: starting or resuming it, its pauses, and its filing."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, aclosing
from datetime import datetime
from time import time
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Interrupt

from app.pauses import close_pause, show_pause, waiting_pause
from app.threads import OpenThread
from graph.errors import RequestError, StalePauseError
from graph.events import Answer, AnswerText, Decision, Event, Finished, Pause
from graph.plan import problem_in
from graph.review import RUN
from graph.state import NEW_TURN, Crew, Json, Question, State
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


async def run_turn(
    graphs: Mapping[str, CompiledStateGraph],
    crew: Crew,
    opened_thread: AbstractAsyncContextManager[OpenThread],
    asked: Question | None,
    decision: Decision | None = None,
    decide: Decide | None = None,
    take_over: bool = False,
) -> AsyncGenerator[Event, None]:
    """Without `asked`, the unfinished turn goes on. `take_over` resumes another process's turn."""
    async with opened_thread as thread:
        saved = await thread.latest()
        state = cast(State, saved.checkpoint["channel_values"] if saved else {})
        start: Any = None if take_over else await _start(thread, state, asked, decision, crew)
        graph = graphs[(asked or state)["mode"]].copy({"checkpointer": thread.checkpointer})
        config: RunnableConfig = {
            "configurable": {"thread_id": thread.key},
            "recursion_limit": 3 * (crew.budget.steps + crew.budget.tasks) + 10,
        }
        while True:
            if decision:
                start, config["configurable"][RUN] = await _resumption(thread, decision, crew)
            interrupts: list[Interrupt] = []
            started = time()
            parts = graph.astream(
                start, config, stream_mode=["custom", "values"], durability="sync", version="v2"
            )
            async with aclosing(cast(AsyncGenerator[Any, None], parts)):
                async for part in parts:
                    if part["type"] == "custom":
                        yield part["data"]
                    elif part["type"] == "values":
                        state = part["data"]
                        interrupts += part["interrupts"]
            pause = await show_pause(thread, interrupts) if interrupts else None
            if not (pause and decide):
                break
            decision = await decide(pause)
        answer = _paused(state, pause) if pause else await _save_answer(thread, state, time() - started)
    yield AnswerText(text=answer.answer)
    yield Finished(answer=answer)  # once the thread is free, so that the next turn can follow at once


async def _start(
    thread: OpenThread, state: State, asked: Question | None, decision: Decision | None, crew: Crew
) -> Json | None:
    """The graph's input: a new turn, or None to go on from the checkpoint."""
    if state.get("answer"):
        await _save_answer(thread, state)  # in case its process ended between the last checkpoint and filing
    is_unfinished = "question" in state and not (state.get("answer") or state.get("error"))
    if is_unfinished and (not asked or await asyncio.to_thread(_repeats, asked, state, crew)):
        return None
    if asked:
        return {**NEW_TURN, **asked}
    if decision and decision.pause is not None:
        raise StalePauseError(STALE)
    raise RequestError("That thread has no unfinished turn. Ask it a new question.")


def _repeats(asked: Question, unfinished: State, crew: Crew) -> bool:
    """Whether it is the unfinished turn's question again, and that turn's results are still true."""
    if any(asked.get(key) != unfinished.get(key) for key in ("question", "mode", "worker", "review")):
        return False
    began = datetime.fromisoformat(unfinished["asked_at"]).timestamp()
    files = (path for path in crew.shop.folder.rglob("*") if path.exists())
    return time() - began < FRESH_SECONDS and all(path.stat().st_ctime <= began for path in files)


async def _resumption(thread: OpenThread, decision: Decision, crew: Crew) -> tuple[Command, str]:
    """The command that carries a decision, and its pause's id. If it is refused, the turn stays paused."""
    waiting = await waiting_pause(thread)
    if decision.pause not in (None, waiting.pause.id if waiting else None):
        raise StalePauseError(STALE)
    if not waiting:
        raise RequestError(
            "That turn is not waiting for a decision on anything that it has shown. Resume it without one."
        )
    pause = waiting.pause
    if decision.action == "edit":
        if pause.kind == "call":
            raise RequestError("A call can be approved or rejected, but not edited.")
        problem = problem_in(pause.ran + decision.tasks, crew.workers, crew.budget.tasks)
        if problem or not decision.tasks:
            raise RequestError(f"The edited plan can't run: {problem or 'it has no tasks'}.")
    await close_pause(thread, pause)  # first, so that no crash leaves it open to a second approval
    return Command(resume={waiting.interrupt: decision.model_dump() | {RUN: pause.id}}), pause.id


async def _save_answer(thread: OpenThread, state: State, seconds: float = 0) -> Answer:
    if error := state.get("error"):
        raise UnusableModelError(error)
    answer = Answer.model_validate(state["answer"])
    answer.usage.seconds = round(max(answer.usage.seconds, seconds), 3)  # includes the time between steps
    await thread.file(answer)
    return answer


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
