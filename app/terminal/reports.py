"""A job at a terminal: its todos as a checklist, and its requests for approval."""

from app.cluster import jobs_for
from app.jobs_runner import run_job
from app.settings import Settings
from app.store.jobs import Job
from app.terminal.runner import Terminal
from graph.events import Event, Planned, TaskFinished, TaskStarted
from graph.plan import Task
from graph.report.todos import Progress


def follow(settings: Settings, id_: str, trace: bool) -> Job:
    """Ctrl-C leaves the job interrupted, to be resumed."""
    titles: dict[str, str] = {}

    def titled(task: Task) -> Task:
        return task.model_copy(update={"task": titles.get(task.id, task.task)})

    def listen(event: Event | Progress) -> None:
        if isinstance(event, Progress):
            todos = [todo for todo in event.todos or [] if not todo.for_each]
            titles.update((todo.id, todo.title) for todo in todos)
            terminal.checklist.update(Planned(tasks=[titled(t) for t in todos if t.status == "pending"]))
        elif isinstance(event, TaskStarted | TaskFinished):
            terminal.checklist.update(event.model_copy(update={"task": titled(event.task)}))

    with Terminal(settings, saved=False, trace=trace) as terminal:
        return terminal.run(run_job(jobs_for(settings), id_, terminal.team, listen, terminal.decide))
