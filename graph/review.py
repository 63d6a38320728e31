"""Where a graph stops for a person. When it is resumed, the node starts again and gets the decision."""

from collections.abc import Sequence

from langgraph.config import get_config
from langgraph.types import interrupt

from graph.events import Decision, Pause, TaskResult
from graph.plan import Task
from graph.state import Json, Outcome, State, outcomes_of, pending_of
from workers.worker import Call

REJECTED = "The plan was rejected."
RUN = "storedesk_run"  # names a run, in its config and in each decision that it is given


async def review(state: State) -> Json:
    """The node that lets a person approve, edit or reject the tasks that have not run."""
    ran, pending = [Task(**outcome.task.model_dump()) for outcome in outcomes_of(state)], pending_of(state)
    decision, _ = _ask(Pause(kind="plan", tasks=pending, ran=ran))
    if decision.action == "reject":
        skipped = [TaskResult(**task.model_dump(), status="skipped", note=REJECTED) for task in pending]
        return {"outcomes": [Outcome(task=task).model_dump() for task in skipped], "closed": True}
    if decision.action == "edit":
        edited = [_as_edited(task, pending) for task in decision.tasks]
        return {"plan": state["plan"] | {"tasks": [task.model_dump() for task in ran + edited]}}
    return {}


def _as_edited(task: Task, shown: list[Task]) -> Task:
    """A reworded task loses its request, which its worker would otherwise run in place of the new words."""
    same = [each for each in shown if (each.worker, each.task) == (task.worker, task.task)]
    same.sort(key=lambda each: each.id != task.id)
    return task.model_copy(update={"request": same[0].request if same else None})


def approved(task: Task, calls: Sequence[Call]) -> bool:
    """A run that was cut short may have made the call, so a later run asks for approval again."""
    while True:
        decision, run = _ask(Pause(kind="call", tasks=[task], calls=list(calls)))
        if decision.action != "approve":
            return False
        if run == get_config()["configurable"].get(RUN):
            return True


def _ask(pause: Pause) -> tuple[Decision, str]:
    reply = dict(interrupt(pause.model_dump(mode="json", exclude={"id"})))
    run = reply.pop(RUN, "")
    return Decision.model_validate(reply), run
