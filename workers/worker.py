"""What a worker is: one tool, its own rules, a model, and no memory."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from langchain_core.tools import BaseTool
from pydantic import BaseModel

from models.chat import Chat
from tools.evidence import Evidence
from workers.requests.request import Request

Status = Literal["done", "empty", "failed", "skipped"]


class Call(BaseModel):
    """One use of a tool, settled before it runs so that a person can approve it."""

    tool: str
    arguments: dict[str, Any]
    read_only: bool = False

    def __str__(self) -> str:
        return f"{self.tool} {json.dumps(self.arguments, ensure_ascii=False)}"


@dataclass(frozen=True)
class Brief:
    """All that a worker is told. It never sees the conversation."""

    task: str
    inputs: Sequence[Evidence] = ()  # from the tasks that this one needs
    remembered: Sequence[str] = ()  # what the team asked Storedesk to keep in mind about this shop
    calls: Sequence[Call] = ()  # what the worker's `choose` gave, approved where that is needed
    request: Request | None = None  # if the task was given as steps


class Report(BaseModel):
    """Code sets the status from what the tool returned, never from what a model claims."""

    status: Status
    evidence: list[Evidence] = []
    note: str = ""  # for the user: why there is no evidence

    @classmethod
    def of(cls, evidence: list[Evidence], if_empty: str) -> Self:
        return cls(status="done", evidence=evidence) if evidence else cls(status="empty", note=if_empty)


@dataclass(frozen=True)
class Claim:
    """How much of a text a worker recognises, found without a chat model. It guides routing."""

    strength: float  # 0: nothing here for this worker; 1 or more: certainly its job
    is_addressed: bool = False  # the text asks for this worker or its tool by name
    reads: bool = True  # it has a read-only tool
    writes: bool = False  # it has a tool that is not read-only


@dataclass(frozen=True)
class Worker:
    name: str
    description: str  # all that the planner knows of this worker
    tool: BaseTool
    chat: Chat
    work: Callable[["Worker", Brief], Awaitable[Report]]
    rules: str = ""  # added to the worker's own prompt
    claim: Callable[[str], Claim] | None = None  # blocking
    # With this, `work` runs only `Brief.calls`, and a person is shown those that are not read-only.
    choose: Callable[["Worker", Brief], Awaitable[list[Call]]] | None = None
    prepare: Callable[[], object] | None = None  # blocking, untimed: first-use work, such as an index

    @property
    def may_write(self) -> bool:
        return self.choose is not None

    async def run(self, brief: Brief) -> Report:
        return await self.work(self, brief)
