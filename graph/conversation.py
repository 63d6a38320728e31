"""What a thread remembers of each finished turn."""

from collections.abc import Sequence

from pydantic import BaseModel

from graph.events import Answer
from graph.plan import Option, Task
from graph.receipts.figures import MARK
from tools.evidence import Subject
from workers.requests.request import Request

KEPT_TURNS = 8
KEPT_CHARACTERS = 600  # of each answer: enough to resolve "that product", and every prompt stays short
KEPT_SUBJECTS = 45


class Turn(BaseModel):
    question: str
    answer: str
    tasks: list[Task] = []
    subjects: list[Subject] = []
    requests: list[Request] = []
    options: list[Option] = []


def turn_of(answer: Answer) -> Turn:
    """What later turns are told of this one."""
    subjects = {(s.table, s.column, s.value): s for item in answer.evidence for s in item.subjects}
    return Turn(
        question=answer.question,
        answer=MARK.sub("", answer.answer)[:KEPT_CHARACTERS].strip(),
        tasks=[Task.model_validate(task.model_dump()) for task in answer.tasks],
        subjects=list(subjects.values())[:KEPT_SUBJECTS],
        requests=answer.requests,
        options=answer.options,
    )


def latest_subjects(turns: Sequence[Turn]) -> list[Subject]:
    """What "that" can refer to: the products, orders or customers that one of the last two answers named."""
    return next((turn.subjects for turn in reversed(turns[-2:]) if turn.subjects), [])
