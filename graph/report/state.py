"""What the report graph remembers of the request that it is working on. Nodes write it as plain JSON."""

import operator
from typing import Annotated

from pydantic import BaseModel

from graph.report.changes import Edit
from graph.report.stored import StoredReport
from graph.report.todos import Todo
from graph.report.writing import Draft
from graph.state import Outcome


class ReportState(BaseModel):
    job_request: str = ""  # its id
    request: str = ""
    edits: list[Edit] = []
    found: str = ""  # the Markdown, as the request found it
    document: str = ""  # the Markdown that the edits apply to
    # It has a part for each section of `document`, and then the new ones.
    report: StoredReport = StoredReport(request="", title="")
    todos: list[Todo] = []
    outcomes: Annotated[dict[str, Outcome], operator.or_] = {}  # by todo
    revisions: int = 0  # of the todos, by the model
    drafts: list[Draft] = []
    rounds: int = 0
    sources: str = ""  # Markdown for the new evidence
    message: str = ""  # for the user, once the request is over

    @property
    def ordered_outcomes(self) -> dict[str, Outcome]:
        """In the todos' order, whichever finished first."""
        return {todo.id: self.outcomes[todo.id] for todo in self.todos if todo.id in self.outcomes}
