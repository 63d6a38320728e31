"""What both graphs work with (the crew) and what they remember (the state)."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, TypedDict

from langgraph.config import get_stream_writer
from pydantic import BaseModel

from data.shop import Shop
from graph.conversation import Turn
from graph.events import Event, Mode, TaskResult
from graph.plan import Task
from index.passages import Passage
from models.chat import Chat
from models.usage import Usage
from tools.evidence import Evidence
from workers.worker import Worker

Json = dict[str, Any]


@dataclass(frozen=True)
class Budget:
    tasks: int = 12  # in one turn
    steps: int = 6  # the supervisor's decisions in one turn
    task_seconds: float = 180
    turn_seconds: float = 600  # no task starts once the work that it waited for has taken this long
    embedded_factor: float = 20  # on a CPU, model calls are slow and queue behind each other

    @classmethod
    def for_calls_of(cls, seconds: float | None) -> "Budget":
        """Where one model call is allowed this long, a task must have time for one and its repairs."""
        factor = max(1, 3 * (seconds or 0) / cls.task_seconds)
        return cls(task_seconds=cls.task_seconds * factor, turn_seconds=cls.turn_seconds * factor)

    def scale(self, *chats: Chat) -> float:
        return self.embedded_factor if any(chat.is_slow for chat in chats) else 1


class Notebook(Protocol):
    """What the shop's team asked Storedesk to keep in mind."""

    def texts(self) -> list[str]: ...

    def add(self, text: str) -> None: ...

    def remove(self, text: str) -> None: ...


@dataclass(frozen=True)
class Crew:
    """The part of a Team that the graphs see."""

    shop: Shop
    workers: Mapping[str, Worker]
    notes: Notebook
    planner: Chat  # also the supervisor's model
    writes_plans: bool  # the planner is trusted to plan in its own words; otherwise it only reads requests
    writer: Chat | None  # without one, code words every answer
    budget: Budget
    passages: Callable[[], Sequence[Passage]] = list  # blocking: all that the documents say


class Outcome(BaseModel):
    """What became of one task."""

    task: TaskResult
    evidence: list[Evidence] = []
    usage: Usage = Usage()  # its own calls; `rounds` and `seconds` include the steps that it waited for
    unusable_model: bool = False


def _gather(outcomes: list[Json], more: list[Json] | None) -> list[Json]:
    return [] if more is None else outcomes + more


class Question(TypedDict, total=False):
    question: str
    worker: str | None  # run this worker alone, with no planner
    review: bool  # pause for a person before any task runs
    mode: Mode
    asked_at: str
    history: list[Json]  # the latest Turns: the thread's own, unless a caller with no thread gives them


class State(Question, total=False):
    """Plain JSON throughout. Only `history` and `turns` outlive a turn."""

    turns: int
    plan: Json  # a Plan
    outcomes: Annotated[list[Json], _gather]  # Outcomes; writing None clears them
    usage: Json  # the Usage of the planner or the supervisor
    answer: Json | None  # the Answer, once the turn has one
    error: str | None  # in place of an answer: why the model cannot be used
    steps: int  # the supervisor's decisions so far
    closed: bool  # the supervisor adds no more tasks
    cut_short: str  # why it stopped before it had finished


NEW_TURN: Json = {
    "outcomes": None,
    "answer": None,
    "error": None,
    "steps": 0,
    "closed": False,
    "cut_short": "",
}


def as_json(model: BaseModel) -> Json:
    """Unlike `model_dump(mode="json")`, this turns NaN into null."""
    return json.loads(model.model_dump_json())


def history_of(state: Question) -> list[Turn]:
    return [Turn.model_validate(turn) for turn in state.get("history", [])]


def outcomes_of(state: State) -> list[Outcome]:
    """In plan order, whichever finished first."""
    found = {outcome["task"]["id"]: outcome for outcome in state["outcomes"]}
    return [Outcome.model_validate(found[t["id"]]) for t in state["plan"]["tasks"] if t["id"] in found]


def pending_of(state: State) -> list[Task]:
    ran = {outcome["task"]["id"] for outcome in state["outcomes"]}
    return [Task.model_validate(task) for task in state["plan"]["tasks"] if task["id"] not in ran]


def emit(event: Event) -> None:
    get_stream_writer()(event)
