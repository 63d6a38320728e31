"""From a question to a plan that is safe to run."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from graph.conversation import Turn
from graph.figures import has_figures
from graph.plan import Plan, Task
from graph.request_plans import plan_by_reading, plan_without_a_model
from graph.requests import asks_to_write, split_note
from graph.state import Crew
from models.errors import BadReplyError
from models.formats import Sparse
from models.prompt import Prompt
from workers.worker import Worker

NO_SOURCE = "I can't tell. I answer from the shop's own orders, tables and documents: try asking about those."
NOT_A_PLAN = "the model's reply was not a plan"

RULES = """\
- A worker sees only its task. Write one self-contained sentence: keep ids and names exactly, and replace \
words like "that product" with what they mean in the conversation.
- Facts, even ones given earlier, come only from workers. Never put customer data in a web task.
- advice: true if the user asks what to do. language: the question's ISO 639-1 code.
- Small talk: no tasks, and a short reply with no facts.
- A request to change data that no worker can do: no tasks, declined, and reply that you only read.
- remember: the user's exact words, only if asked to keep something in mind for later."""

PLANNER = """\
Plan how to answer a shop team's question, with as few tasks as will do. Workers:
{roster}

Reply on one line, like {{"tasks":[{{"worker":"...","task":"..."}}],"advice":false,"language":"en"}}. \
Add other keys only where a rule calls for them.
- Tasks count as t1, t2, ... and run at once. One that must see another's result adds, say, "needs":["t1"].
- Add "quote":true if the question only asks what the documents say, with nothing to judge or work out.
{rules}"""
# Only for a first turn: a later question may lean on the conversation, which no worker sees.
AS_ASKED = 'If a lone task would only repeat the question, write it as "".'


class WrittenTask(BaseModel):
    id: SkipJsonSchema[str] = ""  # not asked for, but `needs` refers to it if a model gives one
    worker: str
    task: str
    needs: list[str] = []


# A Plan in as few tokens as will do. What a model could overlook, it must always write.
class WrittenPlan(Sparse, title="Plan", json_schema_extra={"required": ["tasks", "advice", "language"]}):
    tasks: list[WrittenTask] = Field([])
    advice: bool = False
    language: str = "en"
    quote: bool = False
    reply: str = ""
    declined: bool = False
    remember: str = ""

    def in_full(self, as_asked: str) -> Plan:
        tasks = [task.model_dump() | {"id": task.id or f"t{n}"} for n, task in enumerate(self.tasks, 1)]
        if len(tasks) == 1:
            tasks[0]["task"] = tasks[0]["task"] or as_asked
        return Plan.model_validate(self.model_dump() | {"tasks": tasks})


def prompt_for(purpose: str, instructions: str, question: str, turns: Sequence[Turn], crew: Crew) -> Prompt:
    """What changes between calls follows the instructions, which a prompt cache can then keep."""
    roster = "\n".join(f"{name}: {worker.description}" for name, worker in crew.workers.items())
    notes = "".join(f"Keep in mind: {note}\n" for note in crew.notes.texts())
    return Prompt(
        purpose,
        system=instructions.format(roster=roster, rules=RULES),
        history=[(turn.question, _recap(turn)) for turn in turns],
        user=f"Today is {crew.shop.schema.today}.\n{notes}Question: {question}",
        max_tokens=1200,
    )


def _recap(turn: Turn) -> str:
    tasks = [f"Asked {task.worker}: {task.task}" for task in turn.tasks]
    subjects = [f"About {s.column} {s.value} {s.label}".rstrip() for s in turn.subjects]
    return "\n".join([*tasks, f"Answered: {turn.answer}", *subjects])


async def make_plan(question: str, turns: Sequence[Turn], crew: Crew, worker: str | None = None) -> Plan:
    if worker:
        return Plan(tasks=[Task(id="t1", worker=worker, task=question)])
    if crew.planner.guided:
        return _runnable(await plan_by_reading(question, turns, crew), crew)
    if plan := await plan_without_a_model(question, turns, crew):
        return _runnable(plan, crew)
    note, rest = split_note(question)
    if not rest:
        return Plan(remember=note)
    plan = await _free_plan(rest, turns, crew)
    return plan.model_copy(update={"remember": note}) if note else plan


def _runnable(plan: Plan, crew: Crew) -> Plan:
    problem = problem_in(plan.tasks, crew.workers, crew.budget.tasks)
    return refusal(problem) if problem else plan


async def _free_plan(question: str, turns: Sequence[Turn], crew: Crew) -> Plan:
    prompt = await asyncio.to_thread(prompt_for, "plan", PLANNER, question, turns, crew)
    as_asked = "" if turns else question
    if as_asked:
        prompt = replace(prompt, user=f"{AS_ASKED}\n{prompt.user}")
    try:
        for _ in range(2):
            plan = (await crew.planner.structured(prompt, WrittenPlan)).in_full(as_asked)
            if not (problem := problem_in(plan.tasks, crew.workers, crew.budget.tasks)):
                break
            prompt = sent_back(prompt, problem)
    except BadReplyError:
        problem = NOT_A_PLAN
    return refusal(problem) if problem else made_safe(plan, question)


def sent_back(prompt: Prompt, problem: str) -> Prompt:
    return replace(prompt, user=f"{prompt.user}\n\nYour last plan was refused: {problem}. Plan again.")


def cannot_comply(question: str, workers: Mapping[str, Worker]) -> bool:
    """The question asks to change something, and every worker only reads."""
    return asks_to_write(question) and not any(worker.may_write for worker in workers.values())


def refusal(problem: str) -> Plan:
    reply = f"I couldn't make a workable plan: {problem}. Try asking one thing at a time."
    return Plan(reply=reply, declined=True)


def made_safe(plan: Plan, question: str) -> Plan:
    """A model's `reply` has no evidence behind it, and its `remember` would steer every later thread."""
    if plan.remember.casefold() not in question.casefold():
        plan = plan.model_copy(update={"remember": ""})
    if not plan.tasks and has_figures(plan.reply, plan.language):
        plan = plan.model_copy(update={"reply": NO_SOURCE, "declined": True})
    return plan


def problem_in(tasks: Sequence[Task], workers: Mapping[str, Worker], limit: int) -> str | None:
    """Why these tasks cannot run, if they cannot."""
    if len(tasks) > limit:
        return f"it has {len(tasks)} tasks, and the limit is {limit}"
    ids = {task.id for task in tasks}
    if len(ids) < len(tasks):
        return "two tasks have the same id"
    for task in tasks:
        if task.worker not in workers:
            return f"there is no worker {task.worker[:40]!r}, only {', '.join(workers)}"
        if not task.task.strip():
            return f"task {task.id[:40]} has no text"
        if unknown := [need for need in task.needs if need not in ids]:
            return f"task {task.id[:40]} needs {unknown[0][:40]!r}, which is not in the plan"
    try:
        in_running_order(tasks)
    except CycleError:
        return "its tasks need each other in a cycle"
    return None


def in_running_order(tasks: Sequence[Task]) -> list[Task]:
    """Each task after those that it needs, and in the same order every time."""
    by_id = {task.id: task for task in tasks}
    return [by_id[id_] for id_ in TopologicalSorter({task.id: task.needs for task in tasks}).static_order()]
