"""The one stream of events behind the terminal, the web page and the APIs. `Finished` is always last."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from graph.plan import Option, Task
from models.usage import Usage
from tools.evidence import Evidence
from workers.requests.request import Request
from workers.worker import Call, Status

Mode = Literal["planner", "supervisor"]


class TaskResult(Task):
    status: Status
    note: str = ""  # for the user: why there is no evidence
    handed_from: str = ""  # the worker that was asked first and found nothing


class Pause(BaseModel):
    """A turn waits for a person: to review a plan, or to approve one call of a worker."""

    id: str = ""  # new each time that a person is asked, even about the same call
    kind: Literal["plan", "call"]
    tasks: list[Task]
    ran: list[Task] = []  # the turn's earlier tasks, which an edited plan may need
    calls: list[Call] = []


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `pause` must not approve whatever waits

    action: Literal["approve", "edit", "reject"]
    pause: str | None = None  # the id of the pause that it answers. Without it, the one last shown
    tasks: list[Task] = []  # with "edit": the tasks to run in place of those shown


class Answer(BaseModel):
    status: Literal["answered", "partial", "declined", "paused"]
    answer: str
    tasks: list[TaskResult] = []
    evidence: list[Evidence] = []
    usage: Usage = Usage()
    question: str = ""
    asked_at: str = ""  # ISO, in UTC
    turn: int = 1  # its place in the thread
    replaced: int = 0  # sentences of the model's that failed the receipts check
    pause: Pause | None = None
    requests: list[Request] = []  # how the message was read
    options: list[Option] = []  # of a question back
    draft: str = ""  # the reply for a customer, with which `answer` ends


class Planned(BaseModel):
    """Tasks to add to the checklist. One whose id is already there replaces it."""

    type: Literal["planned"] = "planned"
    tasks: list[Task]


class TaskStarted(BaseModel):
    type: Literal["task_started"] = "task_started"
    task: Task


class TaskFinished(BaseModel):
    type: Literal["task_finished"] = "task_finished"
    task: TaskResult
    evidence: list[Evidence] = []  # not numbered yet: the answer's evidence is


class AnswerText(BaseModel):
    """The answer's text, once it has passed the receipts check."""

    type: Literal["answer_text"] = "answer_text"
    text: str


class Finished(BaseModel):
    type: Literal["finished"] = "finished"
    answer: Answer


Event = Annotated[Planned | TaskStarted | TaskFinished | AnswerText | Finished, Field(discriminator="type")]


async def answer_of(events: AsyncIterator[Event]) -> Answer:
    [answer] = [event.answer async for event in events if isinstance(event, Finished)]
    return answer
