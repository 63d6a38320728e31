"""The supervisor's decision: which transfers come next. Native tool calls are read, but never needed."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from pydantic import BaseModel

from graph.plan import Plan, Task
from graph.planning import NOT_A_PLAN, made_safe, make_plan, problem_in, prompt_for, refusal
from graph.previews import DATA_RULE, as_data, preview
from graph.requests import split_note
from graph.state import Crew, Outcome, State, history_of, outcomes_of
from models.errors import BadReplyError, ModelError
from models.parsing import MadeOfCalls
from workers.reader import AS_WRITTEN

TRANSFER, FINISH = "transfer_to_", "finish"

SUPERVISOR = f"""\
You supervise workers who answer a shop team's question. Choose the next calls, as few as will do. Workers:
{{roster}}

- A call's name is {TRANSFER}<worker>, with a task, or {FINISH}. needs: ids of reports it must see.
- Transfers made together run at once; then you see their reports. Add {FINISH} if none can follow them.
- Never repeat a task. {DATA_RULE}
{{rules}}"""


class Transfer(BaseModel):
    name: str
    task: str = ""
    needs: list[str] = []


class Step(MadeOfCalls):
    calls: list[Transfer]
    advice: bool = False
    reply: str = ""
    declined: bool = False
    remember: str = ""
    language: str = "en"


async def next_step(state: State, crew: Crew) -> State:
    """The turn's plan with any new tasks added, and whether they are the last."""
    question, so_far = state["question"], Plan.model_validate(state["plan"])
    note, rest = split_note(question)
    if crew.planner.guided or not rest or question.startswith(AS_WRITTEN):
        # A small model cannot choose freely: its transfers come from its plan, as reports make them ready.
        return State(plan=(await make_plan(question, history_of(state), crew)).model_dump(), closed=True)
    try:
        step, tasks, problem = await _choose(rest, state, so_far.tasks, crew)
    except ModelError as error:
        if any(outcome.evidence for outcome in outcomes_of(state)):
            return _cut_short(str(error))
        if not isinstance(error, BadReplyError):
            raise
        problem = NOT_A_PLAN
    if problem:
        declined = refusal(problem)
        return _cut_short(declined.reply) if so_far.tasks else State(plan=declined.model_dump(), closed=True)
    if not so_far.tasks:
        so_far = made_safe(Plan(tasks=tasks, **step.model_dump(exclude={"calls"})), question)
    update = {"tasks": tasks, "remember": note or so_far.remember, "advice": so_far.advice or step.advice}
    return State(
        plan=so_far.model_copy(update=update).model_dump(),
        closed=any(call.name == FINISH for call in step.calls),
    )


def _cut_short(why: str) -> State:
    return State(closed=True, cut_short=why)


async def _choose(
    question: str, state: State, earlier: list[Task], crew: Crew
) -> tuple[Step, list[Task], str | None]:
    """A step that cannot run goes back to the model once."""
    prompt = await asyncio.to_thread(prompt_for, "supervisor", SUPERVISOR, question, history_of(state), crew)
    user = prompt.user + _reports(outcomes_of(state), crew.planner.context_tokens)
    for _ in range(2):
        step = await crew.planner.structured(replace(prompt, user=user), Step)
        tasks = _with_transfers(earlier, step.calls[: crew.budget.tasks + 2])
        if not (problem := problem_in(tasks, crew.workers, crew.budget.tasks)):
            break
        user += f"\n\nYour last calls were refused: {problem}. Choose again."
    return step, tasks, problem


def _with_transfers(earlier: list[Task], calls: Sequence[Transfer]) -> list[Task]:
    """A repeated transfer adds nothing, so a model that loops has finished."""
    tasks = {(task.worker, task.task.casefold().strip(" .?")): task for task in earlier}
    ids = (id_ for n in count(1) if (id_ := f"t{n}") not in {task.id for task in earlier})
    for call in calls:
        worker = call.name.removeprefix(TRANSFER)
        if call.name != FINISH and (key := (worker, call.task.casefold().strip(" .?"))) not in tasks:
            tasks[key] = Task(id=next(ids), worker=worker, task=call.task, needs=call.needs)
    return earlier + [task for task in tasks.values() if task not in earlier]


def _reports(outcomes: Sequence[Outcome], room: int) -> str:
    pieces = sum(len(outcome.evidence) for outcome in outcomes)
    reports = [
        outcome.task.model_dump(include={"id", "worker", "task", "status", "note"})
        | {"evidence": [preview(item, room // pieces) for item in outcome.evidence]}
        for outcome in outcomes
    ]
    return f"\n\nReports:\n{as_data(reports)}" if reports else ""
