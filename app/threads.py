"""Where threads are kept: the graph's checkpoint, and the answer of each finished turn."""

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from graph.errors import NotFoundError, ThreadBusyError
from graph.events import Answer
from graph.report.markdown import literal
from graph.serializer import PlainJson

FORMAT = 1


class ThreadSummary(BaseModel):
    name: str
    turns: int
    updated: str = ""  # when the last turn was asked
    question: str = ""  # the first one
    unfinished: bool = False  # a turn is running, paused or was cut short


@dataclass(frozen=True)
class OpenThread:
    """A thread that one turn holds."""

    key: str  # the checkpointer's thread id
    checkpointer: BaseCheckpointSaver
    file: Callable[[Answer], Awaitable[None]]  # keeps a finished turn; filing one twice changes nothing

    async def latest(self) -> CheckpointTuple | None:
        return await self.checkpointer.aget_tuple({"configurable": {"thread_id": self.key}})


class Threads(Protocol):
    """One shop's threads. Another checkpointer, such as PostgreSQL's, plugs in here."""

    def open(self, name: str) -> AbstractAsyncContextManager[OpenThread]:
        """Raises ThreadBusyError while another turn holds the thread."""

    async def summaries(self) -> list[ThreadSummary]:
        """The latest first."""

    async def answers(self, name: str, last: int | None = None) -> list[Answer]:
        """The finished turns, or the `last` few, oldest first. Raises NotFoundError for an unknown name."""

    async def delete(self, name: str) -> None: ...


def busy(name: str) -> ThreadBusyError:
    return ThreadBusyError(
        f"Thread {name!r} is answering another question. Wait for it, or use another thread."
    )


def unknown(name: str) -> NotFoundError:
    return NotFoundError(f"This shop has no thread {name!r}. `storedesk threads` lists those that it has.")


@dataclass
class _Kept:
    checkpointer: InMemorySaver = field(default_factory=lambda: InMemorySaver(serde=PlainJson()))
    answers: dict[int, Answer] = field(default_factory=dict)
    held: bool = False

    async def file(self, answer: Answer) -> None:
        self.answers.setdefault(answer.turn, answer)


class MemoryThreads:
    """Threads that last as long as this object."""

    def __init__(self) -> None:
        self._threads: dict[str, _Kept] = {}

    @asynccontextmanager
    async def open(self, name: str) -> AsyncIterator[OpenThread]:
        thread = self._threads.setdefault(name, _Kept())
        if thread.held:
            raise busy(name)
        thread.held = True
        try:
            yield OpenThread(name, thread.checkpointer, thread.file)
        finally:
            thread.held = False

    async def summaries(self) -> list[ThreadSummary]:
        found = [
            ThreadSummary(
                name=name,
                turns=len(answers),
                updated=answers[-1].asked_at,
                question=answers[0].question,
                unfinished=thread.held,
            )
            for name, thread in self._threads.items()
            if (answers := list(thread.answers.values()))
        ]
        return sorted(found, key=lambda summary: summary.updated, reverse=True)

    async def answers(self, name: str, last: int | None = None) -> list[Answer]:
        if name not in self._threads:
            raise unknown(name)
        return list(deque(self._threads[name].answers.values(), last))

    async def delete(self, name: str) -> None:
        if name not in self._threads:
            raise unknown(name)
        async with self.open(name):
            del self._threads[name]


class _Export(BaseModel):
    format: int = FORMAT
    thread: str
    turns: Sequence[Answer]


def export_thread(name: str, answers: Sequence[Answer], form: Literal["markdown", "json"]) -> str:
    if form == "json":
        return _Export(thread=name, turns=answers).model_dump_json(indent=2) + "\n"
    return "\n\n".join([f"# {literal(name)}", *map(_in_markdown, answers)]) + "\n"


def _in_markdown(answer: Answer) -> str:
    sources = [
        f"- [{item.id}] {literal(' '.join(filter(None, [item.source, item.sql and f'({item.sql})'])))}"
        for item in answer.evidence
    ]
    text = "  \n".join(map(literal, answer.answer.splitlines()))
    parts = [
        f"## {literal(answer.question)}",
        f"*{answer.asked_at}, {answer.status}*",
        text,
        "\n".join(sources),
    ]
    return "\n\n".join(part for part in parts if part)
