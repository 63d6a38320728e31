"""What a thread remembers of each finished turn."""

from pydantic import BaseModel

from graph.plan import Option, Task
from tools.evidence import Subject
from workers.requests.request import Request


class Turn(BaseModel):
    question: str
    answer: str
    tasks: list[Task] = []
    subjects: list[Subject] = []
    requests: list[Request] = []
    options: list[Option] = []
