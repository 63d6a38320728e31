"""A large model plans: it writes steps, or tasks in words, and mends a plan that cannot run."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from pydantic import Field

from data.shop import one_version
from graph.conversation import Turn
from graph.plan import Plan, refusal
from graph.shop_context import shop_outline
from graph.state import Crew
from graph.written_plans import PlanMaker, UnfitPlan, Written, WrittenTask
from models.errors import BadReplyError
from models.prompt import Prompt
from workers.requests.prompt import LANGUAGE
from workers.requests.request import written

T = TypeVar("T")

NOT_A_PLAN = "the model's reply was not a plan"

RULES = f"""\
- Prefer steps: code runs them at once, exactly, on the right worker. Quote values as the shop's data \
spells them, and give docs its own question for each rule, in the documents' language. Steps that use \
`that` share one string.
- Steps must say exactly what is asked, with every condition. `contains` also matches inside words, `that` \
is never a period, and `themes` knows only common topics.
- with() and without() test the thing listed, counted or grouped by, else the order; `customer with(..)` \
names it. Not bought since: without(order during since mar 2026). First bought in: cohort during 2025. A \
period always follows `during`. `having` tests each thing listed or counted, else the last `by` field; \
`each` ranks within the first. change() needs `by` a time field and takes no `vs`, which gives the change \
itself.
- Write a task in words only for what steps cannot say (the analyst then writes SQL or pandas, or reads \
many texts), for the web and for other workers. A worker sees only its task: write one self-contained \
sentence, with exact ids and names. One that applies a rule of the documents needs a docs task. Never put \
customer data in a web task.
- advice: true if the user asks what to do. language: the question's ISO 639-1 code.
- explain: false if the results of steps, quoted one after another as found, are the answer. True if they \
must be compared, combined, applied to a case or summed up, if the analyst has a task in words, if a \
verdict is not the very thing asked, or if the question assumes what may be false. The writer can do sums \
with figures and dates, and ask once more after seeing the results.
- Facts, even ones given earlier or listed below, come only from tasks. For small talk, a question back, or \
what no table or document could hold, give no task and a short "reply" with no fact: it may, and should, \
name the data that the shop lacks. Add "declined":true unless it is small talk.
- A request to change data that no worker can do is the step `write`.
- "remember": the user's exact words, only if asked to keep something in mind for later.

{LANGUAGE}"""

PLANNER = """\
Plan how to answer a shop team's question, with as few tasks as will do. Workers:
{roster}

Reply on one line, like {{"tasks":[{{"steps":"show units where \\"kettles\\" during last month"}}],\
"advice":false,"explain":false,"language":"en"}}. A task in words is {{"worker":"...","task":"..."}}. Add \
other keys only where a rule calls for them.
- Tasks count as t1, t2, ... and run at once. One that must see another's result adds, say, "needs":["t1"].
{rules}"""
# Only for a first turn: a later question may lean on the conversation, which no worker sees.
AS_ASKED = 'If your only task is in words and would repeat the question, give its worker and "task":"".'


# A Plan in as few tokens as will do. The keys that a model tends to overlook are required.
class WrittenPlan(
    Written, title="Plan", json_schema_extra={"required": ["tasks", "advice", "explain", "language"]}
):
    tasks: list[WrittenTask] = Field([])


@one_version()
def prompt_for(purpose: str, instructions: str, question: str, turns: Sequence[Turn], crew: Crew) -> Prompt:
    """Blocking. What changes between calls follows the instructions, which a prompt cache can then keep."""
    roster = "\n".join(f"{name}: {worker.description}" for name, worker in crew.workers.items())
    notes = "".join(f"Keep in mind: {note}\n" for note in crew.notes.texts())
    return Prompt(
        purpose,
        system=f"{instructions.format(roster=roster, rules=RULES)}\n\nThe shop:\n{shop_outline(crew.shop)}",
        history=[(turn.question, _recap(turn)) for turn in turns],
        user=f"Today is {crew.shop.schema.today}.\n{notes}Question: {question}",
        max_tokens=min(1200, crew.planner.context_tokens // 8),  # leaves room for the last turn
    )


def _recap(turn: Turn) -> str:
    tasks = [f"Steps: {written(turn.requests)}"] if turn.requests else []
    tasks += [f"Asked {task.worker}: {task.task}" for task in turn.tasks if not task.request]
    subjects = [f"About {s.column} {s.value} {s.label}".rstrip() for s in turn.subjects]
    return "\n".join([*tasks, f"Answered: {turn.answer}", *subjects])


async def plan_by_writing(question: str, turns: Sequence[Turn], crew: Crew) -> Plan:
    prompt = await asyncio.to_thread(prompt_for, "plan", PLANNER, question, turns, crew)
    if not turns:
        prompt = replace(prompt, user=f"{AS_ASKED}\n{prompt.user}")

    async def attempt(prompt: Prompt, is_last: bool) -> Plan:
        reply = await crew.planner.structured(prompt, WrittenPlan)
        for number, task in enumerate(reply.tasks, 1):
            task.id = task.id or f"t{number}"
            if len(reply.tasks) == 1 and not (turns or task.task or task.steps):
                task.task = question
        return await PlanMaker(question, turns, crew, is_last).plan(reply, reply.tasks)

    try:
        return await with_one_retry(attempt, prompt)
    except UnfitPlan as problem:
        return refusal(str(problem))
    except BadReplyError:
        return refusal(NOT_A_PLAN)


async def with_one_retry(attempt: Callable[[Prompt, bool], Awaitable[T]], prompt: Prompt) -> T:
    """A plan that cannot run goes back to the model once. `attempt` is told whether it is the last."""
    try:
        return await attempt(prompt, False)
    except UnfitPlan as problem:
        again = f"{prompt.user}\n\nYour last plan was refused: {problem}. Plan again."
    return await attempt(replace(prompt, user=again), True)
