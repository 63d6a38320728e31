"""A job's todos, and the progress that it streams."""

from typing import Literal

from pydantic import BaseModel

from graph.plan import Task

ROW = "{row}"  # in a todo that fans out: the name of each row


class Todo(Task):
    section: str
    title: str  # what a reader is shown of the task
    status: Literal["pending", "in_progress", "completed", "failed"] = "pending"
    note: str = ""  # why it failed, or what a cap left out
    for_each: str = ""  # the todo whose rows this one is repeated for
    row: str = ""  # the row that this one was made for


class Progress(BaseModel):
    """Streamed beside `TaskStarted` and `TaskFinished`, at each stage and each change to the list."""

    type: Literal["progress"] = "progress"
    stage: str
    todos: list[Todo] | None = None  # None: as they were
