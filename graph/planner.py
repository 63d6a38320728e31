"""The planner graph: plan -> execute -> synthesize."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from typing import Literal

from langgraph.func import task as checkpointed
from langgraph.graph import END, START, StateGraph

from graph.events import Planned
from graph.execution import run_task
from graph.plan import Task, in_running_order
from graph.planning import plan
from graph.review import review
from graph.state import Crew, Json, Outcome, State, as_json, emit, pending_of
from graph.synthesis import synthesize
from models.usage import Usage


def planner_graph(crew: Crew) -> StateGraph:
    graph = StateGraph(State)
    graph.add_node("plan", partial(plan, crew=crew))
    graph.add_node("review", review)
    graph.add_node("execute", partial(execute, crew=crew))
    graph.add_node("synthesize", partial(synthesize, crew=crew))
    graph.add_edge(START, "plan")
    graph.add_conditional_edges("plan", after_plan)
    graph.add_edge("review", "execute")
    graph.add_edge("execute", "synthesize")
    graph.add_edge("synthesize", END)
    return graph


async def after_plan(state: State) -> Literal["review", "execute"]:
    return "review" if state.get("review") and state["plan"]["tasks"] else "execute"


async def execute(state: State, crew: Crew) -> Json:
    """Each task starts once its inputs exist, and is saved as it ends: a resumed turn does not repeat it."""
    tasks, planning = pending_of(state), Usage.model_validate(state["usage"])
    if tasks:
        emit(Planned(tasks=tasks))
    others = None if state.get("worker") else tasks
    running: dict[str, Awaitable[Json]] = {}
    for task in in_running_order(tasks):  # saved results are matched by call order, so it must never vary
        running[task.id] = work(task, [running[need] for need in task.needs], crew, planning, others)
    await asyncio.gather(*running.values(), return_exceptions=True)  # one task's pause stops no other
    return {"outcomes": [await outcome for outcome in running.values()]}


@checkpointed
async def work(
    task: Task, needs: list[Awaitable[Json]], crew: Crew, after: Usage, others: list[Task] | None
) -> Json:
    inputs = [Outcome.model_validate(await need) for need in needs]
    return as_json(await run_task(task, inputs, crew, after=after, others=others))
