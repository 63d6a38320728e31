"""What the report graph remembers of the request that it is working on. Plain JSON throughout."""

from typing import Annotated, TypedDict

from graph.report.changes import Edit
from graph.report.stored import StoredReport
from graph.report.todos import Todo
from graph.report.writing import Draft
from graph.state import Json, Outcome


def _merged(old: dict[str, Json], new: dict[str, Json] | None) -> dict[str, Json]:
    return {} if new is None else old | new


class ReportState(TypedDict, total=False):
    job_request: str  # its id
    request: str
    edits: list[Json]
    found: str  # the Markdown, as the request found it
    document: str  # the Markdown that the edits apply to
    report: Json  # a StoredReport, with a part for each section of `document`, and then the new ones
    todos: list[Json]
    outcomes: Annotated[dict[str, Json], _merged]  # by todo; writing None clears them
    revisions: int  # of the todos, by the model
    drafts: list[Json]
    rounds: int
    sources: str  # Markdown for the new evidence
    message: str  # for the user, once the request is over


def new_request(id_: str, text: str) -> Json:
    empty: Json = {"todos": [], "outcomes": None, "revisions": 0, "drafts": [], "rounds": 0, "sources": ""}
    return empty | {"job_request": id_, "request": text, "message": ""}


def todos_of(state: ReportState) -> list[Todo]:
    return [Todo.model_validate(todo) for todo in state["todos"]]


def outcomes_of(state: ReportState) -> dict[str, Outcome]:
    """In the todos' order, whichever finished first."""
    found = state["outcomes"]
    return {t["id"]: Outcome.model_validate(found[t["id"]]) for t in state["todos"] if t["id"] in found}


def drafts_of(state: ReportState) -> list[Draft]:
    return [Draft.model_validate(draft) for draft in state["drafts"]]


def report_of(state: ReportState) -> StoredReport:
    return StoredReport.model_validate(state["report"])


def edits_of(state: ReportState) -> list[Edit]:
    return [Edit.model_validate(edit) for edit in state["edits"]]
