"""The writer may ask one more question, once it has seen the results. It is planned like any other."""

from collections.abc import Sequence

from graph.events import Planned
from graph.execution import run_task
from graph.plan import Plan, in_running_order, problem_in
from graph.planning import plan
from graph.state import Crew, Outcome, Question, emit
from models.errors import ModelError
from models.usage import Usage, combined

READERS = ("orders", "analyst", "policy")  # evidence may have swayed the question, so nothing else runs


async def second_look(question: str, earlier: Sequence[Outcome], crew: Crew) -> tuple[list[Outcome], Usage]:
    """The new tasks' outcomes, and what planning and running them cost."""
    try:
        planned = await plan(Question(question=question), crew)
    except ModelError:
        return [], Usage()
    wanted, planning = Plan.model_validate(planned["plan"]).tasks, Usage.model_validate(planned["usage"])
    readers = [name for name in READERS if name in crew.workers and not crew.workers[name].may_write]
    if not wanted or problem_in(wanted, readers, crew.budget.tasks - len(earlier)):
        return [], planning
    tasks = [
        task.model_copy(update={"id": f"more-{task.id}", "needs": [f"more-{id_}" for id_ in task.needs]})
        for task in in_running_order(wanted)
    ]
    emit(Planned(tasks=tasks))
    planning.seconds += combined([outcome.usage for outcome in earlier]).seconds
    done: dict[str, Outcome] = {}
    for task in tasks:
        done[task.id] = await run_task(
            task, [done[id_] for id_ in task.needs], crew, after=planning, others=None
        )
    return list(done.values()), combined([planning, *(outcome.usage for outcome in done.values())])
