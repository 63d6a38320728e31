"""A plan as a large model writes it, in steps and in words, and the Plan that code makes of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema

from data.errors import ShopError
from data.shop import one_version
from graph.claims import examined
from graph.conversation import Turn, latest_subjects
from graph.plan import Option, Plan, Task, question_back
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


class UnfitSteps(Exception):
    """Steps that do not parse, or that name what the shop lacks. The message is for the model."""


@dataclass
class PlanMaker:
    """Turns one reply into a Plan. Unless it is the last try, steps that cannot run raise UnfitSteps."""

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
        is_whole = not self.earlier and all(steps for steps, _ in read)  # an option can hold all of it
        if is_whole and (doubt := next((doubt for _, doubt in read if doubt), None)):
            options = [Option(label=label, requests=steps) for label, steps in doubt.readings(requests)]
            return question_back(doubt.question, options).model_copy(update={"language": plan.language})
        drafts = any(request.verb == "draft" for request in requests)
        requests = [request for request in requests if is_whole or request.verb not in ("draft", "chat")]
        made = await plan_of(requests, self.turns, self.crew) if requests else Plan()
        if made.options:
            return made.model_copy(update={"language": plan.language})
        made.tasks = self._numbered(tasks, [steps for steps, _ in read], made.tasks)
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
                raise UnfitSteps(f"in {task.steps[:200]!r}, {error}") from None
            task.worker, task.task = "analyst", task.task or f"{self.question} ({task.steps})"  # SQL may do
            return [], None
        meanings = meanings_in(self.crew.notes.texts())
        for request in parsed:
            said = note if note and request.verb == "remember" else self.question
            request = expanded(request.but(said=said), meanings)
            try:
                if refers_back(request) and not requests and not task.needs:
                    request = with_subjects(request, latest_subjects(self.turns))
                self._try(request)
            except Ambiguous as error:
                doubt = doubt or error
            except ShopError as error:  # on the last try, its worker tells the user what is missing
                if not self.is_last_try:
                    raise UnfitSteps(f"in {str(request)!r}: {str(error).rstrip('.')}") from None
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
        """Steps may make several tasks, or none, so ids are given anew. A repeat of an earlier task is it."""
        if not any(read):
            return [Task(id=t.id, worker=t.worker, task=t.task, needs=t.needs) for t in written]
        known = {_key(task): task.id for task in self.earlier}
        fresh = (id_ for n in count(1) if (id_ := f"t{n}") not in known.values())
        tasks, names = [], dict[str, list[str]]()
        verbs = {(r.step or r).verb for requests in read for r in requests}
        for each, requests in zip(written, read, strict=True):
            own = [] if requests else [Task(id=each.id, worker=each.worker, task=each.task)]
            for request in requests:
                verb = request.step.verb if request.verb == "watch" and request.step else request.verb
                is_next = bool(made) and _verb(made[0]) == verb
                while made and (is_next or made[0].optional or _verb(made[0]) not in verbs):
                    task = made.pop(0)  # code may have added one before it, or after
                    is_next = _verb(task) != verb and not own and bool(made) and _verb(made[0]) == verb
                    own.append(task.model_copy(update={"id": f"={task.id}", "needs": _own_ids(task.needs)}))
            names[each.id] = []
            for task in own:
                id_ = known.get(_key(task)) or next(fresh)
                names[task.id] = [id_]
                names[each.id] = [*names[each.id], id_] if requests and not task.optional else names[each.id]
                if id_ not in known.values():
                    tasks.append(task.model_copy(update={"id": id_, "needs": task.needs or each.needs}))
        for task in tasks:
            task.needs = [id_ for need in task.needs for id_ in names.get(need, [need])]
        return tasks

    async def _without_facts(self, plan: Plan) -> str:
        """A reply with no task has no evidence, and is checked against none."""
        statements = await examined(plan.reply, self.question, [], plan.language, self.crew.planner)
        return NO_SOURCE if any(statement.fault for statement in statements) else plan.reply


def _verb(task: Task) -> str:
    return task.request.verb if task.request else ""


def _own_ids(ids: Sequence[str]) -> list[str]:
    """Kept apart from the ids that the model wrote."""
    return [f"={id_}" for id_ in ids]


def _key(task: Task) -> tuple[str, str, str]:
    return task.worker, task.task, str(task.request or "")
