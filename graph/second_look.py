"""The writer may ask one more question, once it has seen the results. It is planned like any other."""

from collections.abc import Sequence

from graph.events import Planned
from graph.execution import run_task
from graph.plan import in_running_order, problem_in
from graph.state import Crew, Outcome, emit
from models.errors import ModelError
from models.usage import Usage, combined

READERS = ("orders", "analyst", "policy")  # evidence may have swayed the question, so nothing else runs


async def looked_up(question: str, earlier: Sequence[Outcome], crew: Crew) -> list[Outcome]:
    """Their rounds count from nothing, as the caller is still counting its own."""
    try:
        plan = await crew.planning.plan(question, [], crew)
    except ModelError:
        return []
    readers = [name for name in READERS if name in crew.workers and not crew.workers[name].may_write]
    if not plan.tasks or problem_in(plan.tasks, readers, crew.budget.tasks - len(earlier)):
        return []
    tasks = [
        task.model_copy(update={"id": f"more-{task.id}", "needs": [f"more-{id_}" for id_ in task.needs]})
        for task in in_running_order(plan.tasks)
    ]
    emit(Planned(tasks=tasks))
    after = Usage(seconds=combined([outcome.usage for outcome in earlier]).seconds)
    done: dict[str, Outcome] = {}
    for task in tasks:
        done[task.id] = await run_task(
            task, [done[id_] for id_ in task.needs], crew, after=after, others=None
        )
    return list(done.values())
