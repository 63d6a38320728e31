"""The embedded model: `python -m bench.embedded [MODEL]`, where MODEL is as in STOREDESK_MODEL.

It times Storedesk beside the usual chain of plan, tool call, report and synthesis, on the same model with
the same tools. The chain has no adapter. First it times `ask` in a new process, which is all that
`python -m bench.embedded start` does.
"""

import asyncio
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from app.evaluation.questions import Question, read_questions
from app.evaluation.scoring import score
from app.settings import Settings
from app.team import Team
from bench.measure import ROOT, STOREDESK, environment, median_cost, print_table, run, scratch
from bench.race.model import TOOLS
from bench.stand_in import ORDER, POLICY, TABLE
from data.errors import ShopError
from graph.previews import as_data, preview
from models.errors import BadReplyError
from models.prompt import Prompt
from models.trace import Call, traced
from workers.free_sql import query_prompt
from workers.link.lexicon import lexicon_of
from workers.worker import Brief

KINDS, EACH = ("order", "table", "policy", "multi"), 3
WORKERS = ("orders", "analyst", "policy")
STARTS = {"order": ORDER, "table": TABLE, "policy": POLICY}
IMPORTS = "import langgraph.graph, pandas"
WARM_UP = ("Which category has brought in the most revenue?", "What about gift cards?")
MOST_TOKENS, ROOM = 120, 400  # for a reply, and characters for each piece of evidence: both spare the chain


class Step(BaseModel):
    worker: Literal["orders", "analyst", "policy"]
    task: str


class Plan(BaseModel):
    tasks: list[Step] = Field(min_length=1, max_length=2)


class Argument(BaseModel):
    value: str


class Chain:
    """Plan, tool call, report and synthesis. A step that fails is not tried again."""

    def __init__(self, team: Team) -> None:
        self._chat, self._workers = team.chat("planner"), team.workers
        tables = query_prompt(lexicon_of(team.shop), Brief(""), "", pandas=False).system
        self._calling = {
            "orders": "Give the order id in the task as `value`.",
            "analyst": "Give one DuckDB SELECT for the task as `value`.\n" + tables.partition("\n")[2],
            "policy": "Give a search query for the task as `value`.",
        }

    async def ask(self, question: str) -> str:
        roster = "\n".join(f"{name}: {self._workers[name].description}" for name in WORKERS)
        prompt = Prompt(
            "plan", f"Plan as few tasks as will do for:\n{roster}", question, max_tokens=MOST_TOKENS
        )
        try:
            plan = await self._chat.structured(prompt, Plan)
        except BadReplyError:
            return ""
        reports = [await self.work(step.worker, step.task) for step in plan.tasks]
        return await self._tell("\n".join(reports), question)

    async def work(self, worker: str, task: str) -> str:
        try:
            prompt = Prompt(worker, self._calling[worker], task, max_tokens=MOST_TOKENS)
            argument = await self._chat.structured(prompt, Argument)
            evidence = await self._workers[worker].tool.ainvoke({TOOLS[worker][1]: argument.value})
            found = as_data([preview(item, ROOM) for item in evidence])
        except (ShopError, BadReplyError) as error:
            found = str(error)[:ROOM]
        return await self._tell(found, task)

    async def _tell(self, found: str, asked: str) -> str:
        system = "Answer the question in one sentence, from what was found."
        try:
            prompt = Prompt("report", system, f"Found:\n{found}\n\nQuestion: {asked}", max_tokens=MOST_TOKENS)
            return await self._chat.reply(prompt)
        except BadReplyError:
            return found


class Timed(NamedTuple):
    seconds: float
    calls: int  # the model serves one at a time, so each is a round
    right: bool


async def compare(team: Team, questions: Sequence[Question]) -> None:
    chain = Chain(team)

    async def storedesk(question: str) -> str:
        return (await team.ask(question)).answer

    await chain.ask("Where is order O000412?")
    for worker in WORKERS:
        await chain.work(worker, "How many members are there?")
    for text in WARM_UP:
        await storedesk(text)
    ways = {"Storedesk": storedesk, "Plan, tool call, report, synthesis": chain.ask}
    results: dict[str, list[Timed]] = {name: [] for name in ways}
    for question in questions:
        for name, ask in ways.items():
            calls: list[Call] = []
            started = time.perf_counter()
            with traced(calls.append):
                answer = await ask(question.turns[0])
            right = score(question, "answered", answer).verdict == "right"
            results[name].append(Timed(time.perf_counter() - started, len(calls), right))
            print(question.id, name, results[name][-1], file=sys.stderr)
    print_table(
        [
            "Embedded model",
            "Median seconds",
            "Slowest",
            "Median rounds, by kind",
            f"Right, of {len(questions)}",
        ],
        (_summary(name, timed, questions) for name, timed in results.items()),
    )


def _summary(name: str, timed: list[Timed], questions: Sequence[Question]) -> list[object]:
    kinds: dict[str, list[int]] = {}
    for question, each in zip(questions, timed, strict=True):
        kinds.setdefault(question.kind, []).append(each.calls)
    seconds = [each.seconds for each in timed]
    rounds = ", ".join(f"{statistics.median(calls):g}" for calls in kinds.values())
    return [name, statistics.median(seconds), max(seconds), rounds, sum(each.right for each in timed)]


def from_a_new_process(home: Path, model: str, repeats: int = 3) -> None:
    """With warm caches, beside the imports that any such program pays for."""
    env = environment(home, STOREDESK_MODEL=model)
    starts: dict[str, list[object]] = {
        f"`{IMPORTS}`": [sys.executable, "-c", IMPORTS],
        **{f"`ask`, {kind}": [*STOREDESK, "ask", question] for kind, question in STARTS.items()},
    }
    _, *rounds = ([run(command, env) for command in starts.values()] for _ in range(1 + repeats))
    costs = [median_cost(runs) for runs in zip(*rounds, strict=True)]
    print_table(
        ["Whole process", "Seconds", "CPU seconds", "Time, as a share", "Peak MB"],
        (
            [name, cost.seconds, cost.cpu_seconds, cost.seconds / costs[0].seconds, round(cost.megabytes)]
            for name, cost in zip(starts, costs, strict=True)
        ),
    )


async def main(model: str = "", each: int = EACH) -> None:
    every = read_questions(ROOT / "data" / "sample_questions.jsonl")
    questions = [q for kind in KINDS for q in [q for q in every if q.kind == kind][:each]]
    with scratch() as home:
        from_a_new_process(home, model)
        async with Team(Settings(home=home, model=model or None)) as team:
            await compare(team, questions)


if __name__ == "__main__":
    if sys.argv[1:] == ["start"]:
        with scratch() as folder:
            from_a_new_process(folder, "", repeats=7)
    else:
        asyncio.run(main(*sys.argv[1:2]))
