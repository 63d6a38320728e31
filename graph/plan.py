"""A plan: tasks, each for one worker, with the tasks that it needs."""

from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from pydantic import BaseModel, field_validator

from workers.requests.request import Request


class Task(BaseModel):
    id: str
    worker: str
    task: str  # one self-contained sentence
    needs: list[str] = []
    request: Request | None = None  # if the task was given as steps
    optional: bool = False  # background: the answer is whole without it


class Option(BaseModel):
    """One reading that a question back offers. Its number or its label, as the next message, picks it."""

    label: str
    requests: list[Request] = []
    settles: str = ""  # the key of the catalogue's doubt, if picking this option answers one


class Plan(BaseModel):
    tasks: list[Task] = []
    advice: bool = False  # the question asks what to do, so the answer ends in recommendations
    explain: bool = False  # the results need interpreting, so a model words them
    quote: bool = False  # the documents' own words would answer the question
    draft: bool = False  # the answer ends in a reply for the customer
    requests: list[Request] = []  # what was read, for a follow-up to edit
    reply: str = ""  # with no tasks: small talk, a question back, or why the request is declined
    remarks: str = ""  # code's replies to steps that need no worker; shown beside any result
    options: list[Option] = []
    declined: bool = False
    remember: str = ""  # what the user asked Storedesk to keep in mind, in the user's own words
    forget: list[str] = []  # the notes to drop
    language: str = "en"  # the question's, as an ISO 639-1 code

    @field_validator("language")
    @classmethod
    def _two_letters(cls, language: str) -> str:
        return language.strip().lower()[:2] or "en"  # models also write "en-US" and "English"


def question_back(question: str, options: list[Option]) -> Plan:
    """Options are listed only if there are several: the question itself names a lone one."""
    listed = [f"{number}. {option.label}" for number, option in enumerate(options, 1) if options[1:]]
    return Plan(reply="\n".join([question, *listed]), declined=True, options=options)


def refusal(problem: str) -> Plan:
    reply = f"I couldn't make a workable plan: {problem}. Try asking one thing at a time."
    return Plan(reply=reply, declined=True)


def problem_in(tasks: Sequence[Task], workers: Collection[str], limit: int) -> str | None:
    """Why these tasks cannot run, if they cannot."""
    if len(tasks) > limit:
        return f"it has {len(tasks)} tasks, and the limit is {limit}"
    ids = {task.id for task in tasks}
    if len(ids) < len(tasks):
        return "two tasks have the same id"
    for task in tasks:
        if task.worker not in workers:
            return f"there is no worker {task.worker[:40]!r}, only {', '.join(workers)}"
        if not task.task.strip():
            return f"task {task.id[:40]} has no text"
        if unknown := [need for need in task.needs if need not in ids]:
            return f"task {task.id[:40]} needs {unknown[0][:40]!r}, which is not in the plan"
    try:
        in_running_order(tasks)
    except CycleError:
        return "its tasks need each other in a cycle"
    return None


def in_running_order(tasks: Sequence[Task]) -> list[Task]:
    """Each task after those that it needs, and in the same order every time."""
    by_id = {task.id: task for task in tasks}
    return [by_id[id_] for id_ in TopologicalSorter({task.id: task.needs for task in tasks}).static_order()]
