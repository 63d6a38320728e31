"""Revises the list of todos as results come in. Code sets every status, from what the tools returned."""

from collections.abc import Iterator, Mapping, Sequence

from data.vocabulary import names_a_code
from graph.report.todos import ROW, Todo
from graph.state import Outcome
from tools.evidence import Evidence
from workers.requests.request import Filter, Term, rewritten

MAX_FAN_OUT = 20
MAX_TODOS = 120

_SETTLED = ("completed", "failed")


def revised(todos: Sequence[Todo], outcomes: Mapping[str, Outcome]) -> list[Todo]:
    """Repeats until nothing changes, as settling one todo may settle those that wait for it."""
    while True:
        by_id = {todo.id: todo for todo in todos}
        after: list[Todo] = []
        for todo in todos:
            room = MAX_TODOS - len(after) - len(todos[todos.index(todo) :])
            after += _advanced(todo, by_id, outcomes, room)
        if after == todos:
            return after
        todos = after


def ready(todos: Sequence[Todo]) -> list[Todo]:
    completed = {todo.id for todo in todos if todo.status == "completed"}
    return [t for t in todos if t.status == "pending" and not t.for_each and completed.issuperset(t.needs)]


def inputs_of(todo: Todo, outcomes: Mapping[str, Outcome]) -> list[Outcome]:
    """A todo that fanned out stands for its repeats."""
    done = (outcome for outcome in outcomes.values() if outcome.task.status == "done")
    return [outcome for outcome in done if outcome.task.id.partition(".")[0] in todo.needs]


def settled(todo: Todo, outcome: Outcome) -> Todo:
    if outcome.task.status == "done" and outcome.evidence:
        return todo.model_copy(update={"status": "completed"})
    return _failed(todo, outcome.task.note or "Nothing was found.")


def _advanced(
    todo: Todo, todos: Mapping[str, Todo], outcomes: Mapping[str, Outcome], room: int
) -> Iterator[Todo]:
    if todo.status not in _SETTLED and todo.id in outcomes:
        yield settled(todo, outcomes[todo.id])
    elif todo.status == "pending" and any(todos[need].status == "failed" for need in todo.needs):
        yield _failed(todo, "It needed another result, and there was none.")
    elif (
        todo.for_each and todo.status == "pending" and all(todos[n].status == "completed" for n in todo.needs)
    ):
        found = [item for outcome in inputs_of(todo, outcomes) for item in outcome.evidence]
        tables = [
            item for item in found if item.kind == "rows" and item.task.partition(".")[0] == todo.for_each
        ]
        yield from _fanned_out(todo, tables, max(0, min(room, MAX_FAN_OUT)))
    elif todo.for_each and todo.status == "in_progress":
        repeats = {other.status for other in todos.values() if other.id.startswith(f"{todo.id}.")}
        status = (
            "in_progress" if repeats - {*_SETTLED} else "completed" if "completed" in repeats else "failed"
        )
        yield todo.model_copy(update={"status": status})
    else:
        yield todo


def _fanned_out(todo: Todo, tables: Sequence[Evidence], cap: int) -> Iterator[Todo]:
    names = list(dict.fromkeys(name for table in tables for name in _row_names(table)))
    if not names:
        yield _failed(todo, "There were no rows to look into.")
        return
    total = len(names) + sum(max(0, table.total_rows - len(table.rows)) for table in tables)
    note = (
        f"Only the first {cap} of {total:,} rows were looked into: that is the limit." if total > cap else ""
    )
    yield todo.model_copy(update={"status": "in_progress", "note": note})
    for number, name in enumerate(names[:cap], 1):
        named = Filter(op="is", term=Term(words=name))
        yield Todo(
            id=f"{todo.id}.{number}",
            worker=todo.worker,
            task=todo.task.replace(ROW, name),
            needs=[need for need in todo.needs if need != todo.for_each],
            request=todo.request and rewritten(todo.request, Filter(op="that"), named),
            section=todo.section,
            title=f"{todo.title}: {name}",
            row=name,
        )


def _row_names(table: Evidence) -> list[str]:
    """What the rows are about: its first kind of subject, or else its first column of names."""
    if len(table.rows) <= MAX_FAN_OUT and table.subjects and (first := table.subjects[0]).field:
        return [subject.label or subject.value for subject in table.subjects if subject.field == first.field]
    worded = (
        at
        for at, column in enumerate(table.columns)
        if not names_a_code(column) and all(isinstance(row[at], str) for row in table.rows)
    )
    at = next(worded, 0)
    return [str(row[at]) for row in table.rows if row[at] is not None]


def _failed(todo: Todo, note: str) -> Todo:
    return todo.model_copy(update={"status": "failed", "note": note})
