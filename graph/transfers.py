"""The supervisor's decision: which transfers come next. Native tool calls are read, but never needed."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from pydantic import BaseModel

from graph.plan import Plan, Task, refusal
from graph.plan_prompts import NOT_A_PLAN, prompt_for, with_one_retry
from graph.previews import DATA_RULE, as_data, preview
from graph.state import Crew, Outcome, State, history_of, outcomes_of
from graph.written_plans import PlanMaker, UnfitPlan, Written, WrittenTask
from models.errors import BadReplyError, ModelError
from models.parsing import MadeOfCalls
from models.prompt import Prompt

TRANSFER, FINISH = "transfer_to_", "finish"

SUPERVISOR = f"""\
You supervise workers who answer a shop team's question. Choose the next calls, as few as will do. Workers:
{{roster}}

- A call's name is {TRANSFER}<worker>, with steps or a task in words, or {FINISH}. needs: ids of reports it \
must see.
- Transfers made together run at once; then you see their reports. Add {FINISH} if none can follow them.
- Never repeat a task. {DATA_RULE}
{{rules}}"""


class Transfer(BaseModel):
    name: str
    steps: str = ""
    task: str = ""
    needs: list[str] = []


class Step(MadeOfCalls, Written, json_schema_extra={"required": ["calls", "advice", "explain", "language"]}):
    calls: list[Transfer]


async def next_step(state: State, crew: Crew) -> State:
    """The turn's plan with any new tasks added, and whether they are the last."""
    question, so_far, turns = state["question"], Plan.model_validate(state["plan"]), history_of(state)
    is_finished = False

    async def attempt(prompt: Prompt, is_last: bool) -> Plan:
        nonlocal is_finished
        step = await crew.planner.structured(prompt, Step)
        is_finished = any(call.name == FINISH for call in step.calls)
        tasks = _new_tasks(so_far.tasks, step.calls[: crew.budget.tasks + 2])
        return await PlanMaker(question, turns, crew, is_last, so_far.tasks).plan(step, tasks)

    prompt = await asyncio.to_thread(prompt_for, "supervisor", SUPERVISOR, question, turns, crew)
    prompt = replace(prompt, user=prompt.user + _reports(outcomes_of(state), crew.planner.context_tokens))
    try:
        more = await with_one_retry(attempt, prompt)
    except UnfitPlan as problem:
        more = refusal(str(problem))
    except ModelError as error:
        if any(outcome.evidence for outcome in outcomes_of(state)):
            return State(closed=True, cut_short=str(error))
        if not isinstance(error, BadReplyError):
            raise
        more = refusal(NOT_A_PLAN)
    if not so_far.tasks:
        return State(plan=more.model_dump(), closed=is_finished)
    if more.reply:
        return State(closed=True, cut_short=more.reply)
    one_led_to_another = any(task.worker != "orders" for task in more.tasks)
    so_far.explain |= more.explain or one_led_to_another
    so_far.advice, so_far.draft = so_far.advice or more.advice, so_far.draft or more.draft
    so_far.tasks += more.tasks
    so_far.requests += [request for request in more.requests if request not in so_far.requests]
    return State(plan=so_far.model_dump(), closed=is_finished)


def _new_tasks(earlier: list[Task], calls: Sequence[Transfer]) -> list[WrittenTask]:
    """A repeated transfer adds nothing, so a model that loops has finished."""
    seen = {(task.worker, task.task.casefold().strip(" .?")) for task in earlier}
    ids = (id_ for n in count(1) if (id_ := f"t{n}") not in {task.id for task in earlier})
    tasks = []
    for call in calls:
        worker = call.name.removeprefix(TRANSFER)
        if (
            call.name != FINISH
            and (key := (worker, call.steps or call.task.casefold().strip(" .?"))) not in seen
        ):
            seen.add(key)
            tasks.append(WrittenTask(id=next(ids), worker=worker, **call.model_dump(exclude={"name"})))
    return tasks


def _reports(outcomes: Sequence[Outcome], room: int) -> str:
    pieces = sum(len(outcome.evidence) for outcome in outcomes)
    reports = [
        outcome.task.model_dump(include={"id", "worker", "task", "status", "note"})
        | {"evidence": [preview(item, room // pieces) for item in outcome.evidence]}
        for outcome in outcomes
    ]
    return f"\n\nReports:\n{as_data(reports)}" if reports else ""
