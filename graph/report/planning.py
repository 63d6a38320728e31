"""A report's todos with a large model: the first list, and additions to it once results are in."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from graph.errors import RequestError
from graph.plan import problem_in
from graph.plan_prompts import prompt_for, with_one_retry
from graph.previews import DATA_RULE, as_data
from graph.report.results import previews
from graph.report.todos import ROW, Todo
from graph.state import Crew, Outcome
from graph.written_plans import UnfitPlan
from models.errors import BadReplyError
from models.prompt import Prompt
from workers.reader import AS_WRITTEN
from workers.requests.syntax import RequestSyntaxError, parse
from workers.titles import title_of

MAX_PLANNED = 30  # before any fans out

_RULES = """
Workers:
{roster}

- A worker sees only its task: write one self-contained sentence, with ISO dates and exact names.
- section: the heading that the result goes under. Give each topic of the request its own, in the order asked.
- Nobody calculates later, so ask for each total, change and percentage that the report should state.
- A result with several rows becomes a table, and a trend or a ranking becomes a chart too.
- The analyst has built-in analyses. Write just /overview, /why sales, /themes bad, /themes returns, \
/restock or /advise, then, if needed, where "a name", and during "2026-11-01" to "2026-11-30".
- needs: the todos whose results a todo must see; the rest run at once.
- To repeat a task for each row of a result, set for_each to its id and write {{row}} for the row's name.
- Never put customer data in a web task."""
PLANNER = f"Plan the research for a report to a shop's owner, as todos t1, t2, ...{_RULES}"
REVISER = (
    "A report's todos have run. Add a todo, with a new id, only where a result calls for it: to reword one "
    f"that failed, or to explain a large change. Usually add none. {DATA_RULE}{_RULES}"
)


class Step(BaseModel):
    id: str
    worker: str
    task: str
    needs: list[str] = []
    section: str
    for_each: str = ""


class Outline(BaseModel):
    todos: list[Step] = []


async def planned_todos(request: str, crew: Crew) -> list[Todo]:
    async def attempt(prompt: Prompt, _is_last: bool) -> list[Todo]:
        return await asyncio.to_thread(_todos, await crew.planner.structured(prompt, Outline), [], crew)

    prompt = await asyncio.to_thread(prompt_for, "report_plan", PLANNER, request, [], crew)
    try:
        return await with_one_retry(attempt, replace(prompt, max_tokens=3000))
    except UnfitPlan as problem:
        advice = "Ask for fewer topics at a time."
        raise RequestError(f"I couldn't make a workable plan: {problem}. {advice}") from None


async def further_todos(
    request: str, todos: Sequence[Todo], outcomes: Mapping[str, Outcome], crew: Crew
) -> list[Todo]:
    """A revision that cannot be used adds nothing: the report is written from what there is."""
    listed = [
        todo.model_dump(include={"id", "section", "worker", "task", "status", "note"}) for todo in todos
    ]
    evidence = [item for outcome in outcomes.values() for item in outcome.evidence]
    found = as_data([*listed, *previews(evidence, crew.planner.context_tokens)])
    prompt = await asyncio.to_thread(prompt_for, "report_revision", REVISER, request, [], crew)
    try:
        outline = await crew.planner.structured(replace(prompt, user=f"{found}\n\n{prompt.user}"), Outline)
        return await asyncio.to_thread(_todos, outline, todos, crew)
    except (BadReplyError, UnfitPlan):
        return []


def _todos(outline: Outline, earlier: Sequence[Todo], crew: Crew) -> list[Todo]:
    """The outline's new todos. Raises UnfitPlan if they cannot run beside the earlier ones."""
    asked = {(todo.worker, todo.task) for todo in earlier}
    steps = (step for step in outline.todos if (step.worker, step.task) not in asked)
    todos = [Todo(**step.model_dump(), title=step.task.replace(ROW, "each")) for step in steps]
    for todo in todos:
        if todo.task.startswith(AS_WRITTEN) and not todo.for_each:
            with suppress(RequestSyntaxError):  # its worker will say what is wrong
                todo.request = parse(todo.task.removeprefix(AS_WRITTEN))[0]
                todo.title = title_of(todo.request, crew.shop)
        todo.section = " ".join(todo.section.split()) or "Findings"
        todo.needs = list(dict.fromkeys([*todo.needs, *filter(None, [todo.for_each])]))
        if not (todo.id.isascii() and todo.id.isalnum() and len(todo.id) < 20):  # it names a file
            raise UnfitPlan("an id is not like t1")
        if bool(todo.for_each) != (ROW in todo.task):
            raise UnfitPlan(f"todo {todo.id} must have both for_each and {ROW}, or neither")
    if problem := problem_in(
        [*(todo for todo in earlier if not todo.row), *todos], crew.workers, MAX_PLANNED
    ):
        raise UnfitPlan(problem)
    return todos
