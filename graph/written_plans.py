"""A plan as a large model writes it, in steps and in words, and the Plan that code makes of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema

from data.errors import ShopError
from data.shop import one_version
from graph.conversation import Turn, latest_subjects
from graph.plan import Option, Plan, Task, problem_in, question_back
from graph.receipts.claims import check_statements
from graph.request_plans import plan_of
from graph.state import Crew
from models.formats import Sparse
from tools.analysis.builder import sql_of
from tools.sql.run import prepare, query_errors
from workers.link.errors import Ambiguous
from workers.link.link import QUERIES, link
from workers.link.references import refers_back, with_subjects
from workers.link.taught import expanded, meanings_in
from workers.reader import AS_WRITTEN
from workers.requests.names import ANALYSES
from workers.requests.request import Request
from workers.requests.syntax import RequestSyntaxError, parse

NO_SOURCE = "I can't tell. I answer from the shop's own orders, tables and documents: try asking about those."
MEND = "Mend the steps, put the task in words, or repeat them if the shop lacks this"


class WrittenTask(BaseModel):
    id: SkipJsonSchema[str] = ""  # not asked for, but `needs` refers to it if a model gives one
    steps: str = ""
    worker: str = ""
    task: str = ""
    needs: list[str] = []


class Written(Sparse):
    """What the planner and the supervisor say beside their tasks."""

    advice: bool = False
    language: str = "en"
    explain: bool = False
    reply: str = ""
    declined: bool = False
    remember: str = ""


class UnfitPlan(Exception):
    """A plan that cannot run. The message says why, for the model."""


@dataclass
class PlanMaker:
    """Turns one reply into a Plan. Unless it is the last try, steps that cannot run raise UnfitPlan."""

    question: str
    turns: Sequence[Turn]
    crew: Crew
    is_last_try: bool
    earlier: Sequence[Task] = ()  # the supervisor's tasks so far

    async def plan(self, written: Written, tasks: Sequence[WrittenTask]) -> Plan:
        said = written.model_dump(include=set(Written.model_fields))
        if written.remember.casefold() not in self.question.casefold():  # it would steer every later thread
            said["remember"] = ""
        plan = Plan.model_validate(said)
        read = [await asyncio.to_thread(self._requests, task, plan.remember) for task in tasks]
        requests = [request for steps, _ in read for request in steps]
        is_whole = not self.earlier and all(
            steps for steps, _ in read
        )  # so an option can hold the whole plan
        if is_whole and (doubt := next((doubt for _, doubt in read if doubt), None)):
            options = [Option(label=label, requests=steps) for label, steps in doubt.readings(requests)]
            return question_back(doubt.question, options).model_copy(update={"language": plan.language})
        drafts = any(request.verb == "draft" for request in requests)
        requests = [request for request in requests if is_whole or request.verb not in ("draft", "chat")]
        made = await plan_of(requests, self.turns, self.crew) if requests else Plan()
        if made.options:
            return made.model_copy(update={"language": plan.language})
        made.tasks = self._numbered(tasks, [steps for steps, _ in read], made.tasks)
        if problem := problem_in([*self.earlier, *made.tasks], self.crew.workers, self.crew.budget.tasks):
            raise UnfitPlan(problem)
        if not tasks and not self.earlier:
            made.reply = await self._without_facts(plan)
            made.declined = plan.declined or made.reply != plan.reply
        if plan.remember and made.remarks and not made.remember:
            made.remarks += f"\nI'll keep in mind: {plan.remember}"
        made.explain = plan.explain or (plan.advice and not made.advice)
        made.remember, made.advice = made.remember or plan.remember, made.advice or plan.advice
        made.quote, made.language, made.draft = bool(requests), plan.language, made.draft or drafts
        return made

    @one_version()
    def _requests(self, task: WrittenTask, note: str) -> tuple[list[Request], Ambiguous | None]:
        requests: list[Request] = []
        doubt = None
        try:
            parsed = parse(task.steps.removeprefix(AS_WRITTEN)) if task.steps.strip() else []
        except RequestSyntaxError as error:
            if not self.is_last_try:
                raise UnfitPlan(f"in {task.steps[:200]!r}, {error}. {MEND}") from None
            task.worker, task.task = (
                "analyst",
                task.task or f"{self.question} ({task.steps})",
            )  # SQL may answer
            return [], None
        meanings = meanings_in(self.crew.notes.texts())
        for request in parsed:
            said = note if note and request.verb == "remember" else self.question
            request = expanded(request.but(said=said, knows_shop=True), meanings)
            try:
                if refers_back(request) and not requests and not task.needs:
                    request = with_subjects(request, latest_subjects(self.turns))
                self._try(request)
            except Ambiguous as error:
                doubt = doubt or error
            except ShopError as error:  # on the last try, its worker tells the user what is missing
                if not self.is_last_try:
                    raise UnfitPlan(f"in {str(request)!r}: {str(error).rstrip('.')}. {MEND}") from None
            requests.append(request)
        return requests, doubt

    def _try(self, request: Request) -> None:
        if request.verb in (*QUERIES, *ANALYSES) and request.verb != "themes" and not refers_back(request):
            query = link(request, self.crew.shop)
            if request.verb in QUERIES:
                with query_errors():
                    prepare(self.crew.shop.schema, sql_of(query))

    def _numbered(
        self, written: Sequence[WrittenTask], read: Sequence[list[Request]], made: list[Task]
    ) -> list[Task]:
        """Steps may make several tasks, or none, so ids are given anew. A repeated task is dropped."""
        if not any(read):
            return [Task(id=t.id, worker=t.worker, task=t.task, needs=t.needs) for t in written]
        for task in made:  # kept apart from the ids that the model wrote
            task.id, task.needs = f"={task.id}", [f"={need}" for need in task.needs]
        known = {_key(task): task.id for task in self.earlier}
        fresh = (id_ for n in count(1) if (id_ := f"t{n}") not in known.values())
        tasks, new_ids = [], dict[str, list[str]]()
        for at, (each, requests) in enumerate(zip(written, read, strict=True)):
            own = [] if requests else [Task(id=f"~{at}", worker=each.worker, task=each.task)]
            own += _take_tasks(made, requests, is_last=not any(read[at + 1 :]))
            for task in own:
                id_ = known.get(_key(task)) or next(fresh)
                new_ids[task.id] = [id_]
                if id_ not in known.values():
                    tasks.append(task.model_copy(update={"id": id_, "needs": task.needs or each.needs}))
            new_ids[each.id] = [new_ids[task.id][0] for task in own if not task.optional]
        for task in tasks:
            task.needs = [id_ for need in task.needs for id_ in new_ids.get(need, [need])]
        return tasks

    async def _without_facts(self, plan: Plan) -> str:
        """A reply with no task has no evidence, and is checked against none."""
        statements = await check_statements(plan.reply, self.question, [], plan.language, self.crew.planner)
        return NO_SOURCE if any(statement.fault for statement in statements) else plan.reply


def _take_tasks(made: list[Task], requests: list[Request], is_last: bool) -> list[Task]:
    """Takes these steps' tasks off the front of `made`, with any that code added before or after them."""
    verbs, end = [task.request and task.request.verb for task in made], len(made) if is_last else 0
    for verb in ((request.step or request).verb for request in requests):
        end = verbs.index(verb, end) + 1 if verb in verbs[end:] else end
    while end < len(made) and made[end].optional:
        end += 1
    return [made.pop(0) for _ in range(end)]


def _key(task: Task) -> tuple[str, str, str]:
    return task.worker, task.task, str(task.request or "")
