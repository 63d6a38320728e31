"""Asking, resuming, and the threads that hold the answers."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal, Self, TypeVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.sse import format_sse_event
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from app.limits import MAX_QUESTION, MAX_THREAD_NAME
from app.server.downloads import attachment
from app.server.problems import Failed, RefusedError
from app.server.services import Served
from app.server.steering import plain_title
from app.server.turns import Progress, event_stream
from app.team import Team
from app.threads import ThreadSummary, busy, export_thread
from data.shop import Shop
from graph.errors import NotFoundError
from graph.events import Answer, Decision, Event, Mode, answer_of

routes = APIRouter(prefix="/api", tags=["threads"])

OVERTAKEN = "Someone else has asked on this thread. Read their turn, then ask again."

Titled = TypeVar("Titled", Answer, ThreadSummary)
QuestionText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_QUESTION)]
ThreadName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_THREAD_NAME)
]

_ANSWER_OR_EVENTS: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The answer or, with `stream`, server-sent events that end in `finished` or `error`.",
        "model": Answer | Event,
        "content": {"text/event-stream": {"schema": {"type": "string"}}},
    }
}


class TurnRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    stream: bool = Field(False, description="Send the turn's events as they happen.")


class Ask(TurnRequest):
    question: QuestionText
    thread: ThreadName | None = Field(None, description="Made on first use. Without it, nothing is kept.")
    mode: Mode = "planner"
    worker: str | None = Field(None, max_length=100, description="Run this worker alone.")
    after: int | None = Field(
        None, ge=0, description="The last turn seen. If the thread has a later one, 409."
    )
    review_plan: bool = Field(False, description="Pause for a decision before any task runs.")

    @model_validator(mode="after")
    def _can_wait(self) -> Self:
        if self.review_plan and not self.thread:
            raise ValueError("review_plan needs a thread on which to wait")
        return self


class Resume(TurnRequest):
    thread: ThreadName
    decision: Decision | None = Field(None, description="For a paused turn. One that was stopped needs none.")


class Thread(BaseModel):
    thread: str
    turns: list[Answer]
    running: bool = False
    progress: Progress | None = None


@routes.post("/ask", responses=_ANSWER_OR_EVENTS)
async def ask(asked: Ask, request: Request, services: Served) -> Response:
    """One turn. Closing the connection stops it."""
    # A stream would refuse an unknown worker only after its status had been sent.
    await services.team.prepare(asked.worker)
    events = services.team.stream(asked.question, asked.thread, asked.mode, asked.worker, asked.review_plan)
    check = partial(_refuse_if_overtaken, services.team, asked)
    relayed = await services.turns.start(request, asked.thread, events, asked.question, check)
    return await _reply(relayed, asked.stream)


@routes.post("/resume", responses=_ANSWER_OR_EVENTS)
async def resume(asked: Resume, request: Request, services: Served) -> Response:
    """Go on with a thread's paused or stopped turn. No finished task runs again."""
    if asked.decision and asked.decision.pause is None and services.turns.has(asked.thread):
        raise busy(asked.thread)  # if it waited its turn, it would answer a pause that is yet to be shown
    events = services.team.resume(asked.thread, asked.decision)
    return await _reply(await services.turns.start(request, asked.thread, events), asked.stream)


@routes.get("/threads")
async def list_threads(services: Served, limit: Annotated[int, Query(ge=1)] = 200) -> list[ThreadSummary]:
    """The latest first."""
    summaries = (await services.team.threads.summaries())[:limit]
    return await asyncio.to_thread(lambda: [_titled(each, services.team.shop) for each in summaries])


@routes.get("/threads/{name:path}", response_model=Thread)
async def read_thread(
    name: str,
    services: Served,
    last: Annotated[int | None, Query(ge=0, le=1_000_000)] = None,
    format: Literal["json", "markdown"] = "json",
) -> Thread | Response:
    """The finished turns, or the `last` few, oldest first."""
    answers = await services.team.threads.answers(name, last)
    if format == "json":
        return Thread(
            thread=name,
            turns=answers,
            running=services.turns.has(name),
            progress=services.turns.progress.get(name),
        )
    answers = await services.compute(lambda: [_titled(each, services.team.shop) for each in answers])
    return attachment(await services.compute(export_thread, name, answers, format), "thread.md")


@routes.delete("/threads/{name:path}", status_code=204)
async def delete_thread(name: str, services: Served) -> None:
    await services.turns.released(name)
    await services.team.threads.delete(name)
    services.turns.progress.pop(name, None)


def _titled(asked: Titled, shop: Shop) -> Titled:
    return asked.model_copy(update={"question": plain_title(asked.question, shop)})


async def _refuse_if_overtaken(team: Team, asked: Ask) -> None:
    """A follow-up would be read against a turn that its asker has not seen."""
    if asked.thread and asked.after is not None:
        with suppress(NotFoundError):  # a new thread
            if any(latest.turn > asked.after for latest in await team.threads.answers(asked.thread, last=1)):
                raise RefusedError(409, OVERTAKEN)


async def _reply(events: AsyncIterator[Event], stream: bool) -> Response:
    if stream:
        return event_stream((_frame(event) async for event in events), _frame)
    return Response((await answer_of(events)).model_dump_json(), media_type="application/json")


def _frame(event: Event | Failed) -> bytes:
    return format_sse_event(event=event.type, data_str=event.model_dump_json())
