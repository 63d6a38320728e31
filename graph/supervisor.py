"""The supervisor graph: a supervisor hands out tasks, reads the reports, and decides what comes next."""

from functools import partial
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

from graph.events import Planned
from graph.execution import run_task
from graph.plan import Plan, Task
from graph.planning import model_plans, plan
from graph.review import review
from graph.state import (
    NEW_TURN,
    Crew,
    Json,
    Outcome,
    State,
    as_json,
    emit,
    history_of,
    outcomes_of,
    pending_of,
)
from graph.synthesis import synthesize
from graph.transfers import FINISH, TRANSFER, next_step
from models.usage import Usage, combined, metered


class Assignment(TypedDict):
    """All that a worker's node is given: never the conversation."""

    task: Json
    inputs: list[Json]
    after: Json
    others: list[Json]


def supervisor_graph(crew: Crew) -> StateGraph:
    routes = {_node(name): TRANSFER + name for name in crew.workers}
    routes |= {"review": "review", "synthesize": FINISH}
    graph = StateGraph(State)
    graph.add_node("begin", begin)
    graph.add_node("supervisor", partial(supervise, crew=crew), destinations=routes)
    graph.add_node("review", review)
    graph.add_node("synthesize", partial(synthesize, crew=crew))
    for name in crew.workers:
        graph.add_node(_node(name), partial(work, crew=crew), input_schema=Assignment)
        graph.add_edge(_node(name), "supervisor")
    graph.add_edge(START, "begin")
    graph.add_edge("begin", "supervisor")
    graph.add_edge("review", "supervisor")
    graph.add_edge("synthesize", END)
    return graph


async def begin(state: State) -> Json:
    return NEW_TURN | {"plan": Plan().model_dump(), "usage": {}}


async def supervise(state: State, crew: Crew) -> Command:
    """Send out the transfers that are ready. With none waiting, choose more, or finish."""
    if pending_of(state):
        return Command(goto=_transfers(state))
    if state["closed"]:
        return Command(goto="synthesize")
    if state["steps"] >= crew.budget.steps:
        return Command(update={"cut_short": "It used up its steps. Ask for less at once."}, goto="synthesize")
    if model_plans(state["question"], history_of(state), crew):
        spent = Usage.model_validate(state["usage"])
        with metered(spent, *(outcome.usage for outcome in outcomes_of(state))) as usage:
            update = await next_step(state, crew)
        update |= {"usage": combined([spent, usage]).model_dump(), "steps": state["steps"] + 1}
    else:  # the whole plan is made at once, and its tasks go out as the reports make them ready
        planned = await plan(state, crew)
        update = State(plan=planned["plan"], usage=planned["usage"], closed=True)
    if not pending_of(state | update):
        return Command(update=update, goto="synthesize")
    return Command(update=update, goto="review" if state.get("review") else _transfers(state | update))


async def work(given: Assignment, crew: Crew) -> Json:
    outcome = await run_task(
        Task.model_validate(given["task"]),
        [Outcome.model_validate(outcome) for outcome in given["inputs"]],
        crew,
        after=Usage.model_validate(given["after"]),
        others=[Task.model_validate(task) for task in given["others"]],
    )
    return {"outcomes": [as_json(outcome)]}


def _transfers(state: State) -> list[Send]:
    reports = {outcome["task"]["id"]: outcome for outcome in state["outcomes"]}
    ready = [task for task in pending_of(state) if all(need in reports for need in task.needs)]
    emit(Planned(tasks=ready))
    after = combined(
        [Usage.model_validate(state["usage"]), *(o.usage for o in outcomes_of(state))]
    ).model_dump()
    others = state["plan"]["tasks"] + [report["task"] for report in reports.values()]
    return [
        Send(
            _node(task.worker),
            Assignment(
                task=task.model_dump(),
                inputs=[reports[need] for need in task.needs],
                after=after,
                others=others,
            ),
        )
        for task in ready
    ]


def _node(worker: str) -> str:
    return f"{worker}_worker"  # a user's worker may be named like another node
