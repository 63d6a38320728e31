"""Storedesk as a model named `storedesk`, for OpenAI clients and chat front ends."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from itertools import pairwise
from time import time
from typing import Literal
from uuid import uuid4

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from fastapi.sse import format_sse_event
from pydantic import BaseModel, Field

from app.limits import MAX_QUESTION
from app.server.problems import Failed, RefusedError
from app.server.recall import Recall
from app.server.services import Served
from app.server.turns import event_stream
from app.views.lookups import Json
from graph.conversation import KEPT_TURNS, Turn
from graph.events import Answer, Event, Finished, answer_of
from graph.report.markdown import prose

routes = APIRouter(prefix="/v1", tags=["openai"])

MODEL = "storedesk"

_CARD = {"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}
# How Open WebUI asks a chat's own model for a title, tags, follow-ups or search queries.
_CHORE = re.compile(r"### Task:.*?<chat_history>\s*(?:USER: )?([^\n]*)", re.DOTALL)


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        parts = self.content or ""
        return (parts if isinstance(parts, str) else "\n".join(part.text for part in parts)).strip()


class StreamOptions(BaseModel):
    include_usage: bool = False


class Completion(BaseModel):
    """Other keys, such as `temperature` and `tools`, are accepted and have no effect."""

    model: str
    messages: list[Message] = Field(min_length=1)
    n: Literal[1] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None


@routes.get("/models")
async def list_models() -> Json:
    return {"object": "list", "data": [_CARD]}


@routes.get("/models/{name}")
async def read_model(name: str) -> Json:
    _check_model(name)
    return _CARD


@routes.post("/chat/completions")
async def complete(asked: Completion, request: Request, services: Served) -> Response:
    """The last message is the question, and those before it are the conversation. No thread is kept."""
    _check_model(asked.model)
    if chore := _CHORE.match(asked.messages[-1].text):
        events = _chore_done(chore[1])
    else:
        question, history = _question(asked.messages[-1]), _history(asked.messages[:-1], services.recall)
        events = await services.turns.start(request, None, services.team.stream(question, history=history))
    head = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time()), "model": MODEL}
    if asked.stream:
        return event_stream(_frames(head, events, services.recall, asked.stream_options), _failure_frame)
    answer = await answer_of(events)
    choices = _choice("stop", message={"role": "assistant", "content": _reply(answer, services.recall)})
    return JSONResponse(head | {"object": "chat.completion"} | choices | _usage(answer) | _details(answer))


def _check_model(name: str) -> None:
    if name != MODEL:
        raise RefusedError(404, f"There is no such model here. Ask for {MODEL!r}.")


async def _chore_done(first_line: str) -> AsyncIterator[Event]:
    """It is no question about the shop, so no model or worker hears of it."""
    title = " ".join(re.findall(r"[^\W_]+", first_line)[:8])[:60]
    done = {"title": title or "Storedesk", "tags": [], "follow_ups": [], "queries": []}
    yield Finished(answer=Answer(status="answered", answer=json.dumps(done, ensure_ascii=False)))


def _question(last: Message) -> str:
    if last.role != "user" or not last.text:
        raise RefusedError(422, "The last message must be the user's question, as text.")
    if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
        raise RefusedError(422, "Storedesk reads only text. Ask without the attachment.")
    if len(last.text) > MAX_QUESTION:
        raise RefusedError(422, f"A question may have {MAX_QUESTION:,} characters. Shorten it.")
    return last.text


def _history(messages: Sequence[Message], recall: Recall) -> list[Turn]:
    spoken = [message for message in messages if message.role in ("user", "assistant") and message.text]
    pairs = [(a.text, b.text) for a, b in pairwise(spoken) if (a.role, b.role) == ("user", "assistant")]
    return [recall.turn(question[:MAX_QUESTION], reply) for question, reply in pairs[-KEPT_TURNS:]]


def _reply(answer: Answer, recall: Recall) -> str:
    """Chat front ends render Markdown, so whatever they would fetch or run is escaped."""
    sources = "".join(f"\n- [{item.id}] {item.source}" for item in answer.evidence)
    reply = prose(answer.answer + (f"\n\nSources:{sources}" if sources else ""))
    recall.keep(answer, reply)
    return reply


async def _frames(
    head: Json, events: AsyncIterator[Event], recall: Recall, options: StreamOptions | None
) -> AsyncIterator[bytes]:
    def frame(chunk: Json) -> bytes:
        return format_sse_event(data_str=json.dumps(head | {"object": "chat.completion.chunk"} | chunk))

    yield frame(_choice(None, delta={"role": "assistant", "content": ""}))
    answer = await answer_of(events)
    for line in _reply(answer, recall).splitlines(keepends=True):
        yield frame(_choice(None, delta={"content": line}))
    yield frame(_choice("stop", delta={}) | _details(answer))
    if options and options.include_usage:
        yield frame({"choices": []} | _usage(answer))
    yield format_sse_event(data_str="[DONE]")


def _failure_frame(failure: Failed) -> bytes:
    return format_sse_event(data_str=failure.model_dump_json())


def _choice(finish_reason: str | None, **content: Json) -> Json:
    return {"choices": [{"index": 0, "finish_reason": finish_reason, "logprobs": None} | content]}


def _usage(answer: Answer) -> Json:
    counts = answer.usage.model_dump(include={"prompt_tokens", "completion_tokens"})
    return {"usage": counts | {"total_tokens": sum(counts.values())}}


def _details(answer: Answer) -> Json:
    return {MODEL: json.loads(answer.model_dump_json(include={"status", "tasks", "evidence"}))}
