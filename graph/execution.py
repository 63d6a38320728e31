"""Runs one task, for every graph: its approval, its time limit, its failures and one second try."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from langgraph.func import task as checkpointed
from pydantic import BaseModel

from data.errors import ShopError
from graph.events import TaskFinished, TaskResult, TaskStarted
from graph.plan import Task
from graph.review import approved
from graph.shop_context import extra_evidence
from graph.state import Crew, Json, Outcome, as_json, emit
from models.chat import Chat
from models.errors import ModelError, UnusableModelError
from models.usage import Usage, combined, metered
from tools.evidence import Evidence
from workers.worker import Brief, Call, Report, Worker

HANDOVER_CLAIM = 0.6
TICK = 0.25  # seconds

log = logging.getLogger(__name__)


class _Attempt(BaseModel):
    """One timed step of a worker. A step that only chose calls has no report."""

    report: Report | None = None
    calls: list[Call] = []
    usage: Usage = Usage()
    unusable_model: bool = False


async def run_task(
    task: Task, inputs: Sequence[Outcome], crew: Crew, *, after: Usage, others: Sequence[Task] | None
) -> Outcome:
    """Never raises for a worker's fault: that is the outcome.

    `inputs` are the outcomes of the tasks that it needs, `after` is the planner's usage, and `others`
    are the turn's tasks, whose workers have had or will have their try. With None, no other worker is tried.
    """
    waited = combined([after, *(outcome.usage for outcome in inputs)])
    notes = await asyncio.to_thread(crew.notes.texts)
    evidence = [item for outcome in inputs for item in outcome.evidence]
    if inputs and crew.writer and task.worker == "analyst" and not task.request:
        evidence += await asyncio.to_thread(extra_evidence, inputs, crew)
    brief = Brief(task.task, evidence, notes, request=task.request)
    reason = _reason_to_skip(task, inputs, evidence, waited, crew)
    attempt = _skipped(reason, Usage()) if reason else await _run(task, brief, waited, crew)
    report, usage = attempt.report or Report(status="empty"), attempt.usage
    result = TaskResult(**task.model_dump(), status=report.status, note=report.note)
    if report.status == "empty" and (worker := await _second_choice(task, others, crew)):
        second = await _run(task.model_copy(update={"worker": worker}), brief, usage, crew)
        usage = combined([usage, second.usage])
        if second.report and second.report.status == "done":
            # The first worker's note stays, in case this find turns out to be no help.
            report = second.report
            result.status, result.worker, result.handed_from = "done", worker, task.worker
    evidence = [item.model_copy(update={"task": task.id}) for item in report.evidence]
    emit(TaskFinished(task=result, evidence=evidence))
    return Outcome(task=result, evidence=evidence, usage=usage, unusable_model=attempt.unusable_model)


def _reason_to_skip(
    task: Task, inputs: Sequence[Outcome], evidence: Sequence[Evidence], waited: Usage, crew: Crew
) -> str | None:
    given = {item.task for item in evidence}  # short documents are given even where their search was empty
    unfinished = (outcome.task for outcome in inputs if outcome.task.status != "done")
    if missing := [each for each in unfinished if each.status != "empty" or each.id not in given]:
        return f"It needed a result from {missing[0].worker}, and there was none."
    scale = crew.budget.scale(crew.planner, crew.workers[task.worker].chat)
    if waited.seconds > crew.budget.turn_seconds * scale:
        return "The turn ran out of time before it could start. Ask it on its own."
    return None


def _skipped(note: str, usage: Usage) -> _Attempt:
    return _Attempt(report=Report(status="skipped", note=note), usage=usage)


async def _run(task: Task, brief: Brief, waited: Usage, crew: Crew) -> _Attempt:
    worker = crew.workers[task.worker]
    emit(TaskStarted(task=task))
    if not worker.choose:
        return await _attempt(worker, brief, waited, crew)
    choice = _Attempt.model_validate(await _choose(worker, brief, waited, crew))
    if choice.report:
        return choice
    if not all(call.read_only for call in choice.calls) and not approved(task, choice.calls):
        return _skipped("It needs a person's approval, and did not get it.", choice.usage)
    attempt = await _attempt(worker, replace(brief, calls=choice.calls), choice.usage, crew)
    return attempt.model_copy(update={"usage": combined([choice.usage, attempt.usage])})


@checkpointed
async def _choose(worker: Worker, brief: Brief, waited: Usage, crew: Crew) -> Json:
    """Saved before the pause, so that the calls which run are the very ones that were approved."""
    return as_json(await _attempt(worker, brief, waited, crew, choosing=True))


async def _attempt(
    worker: Worker, brief: Brief, waited: Usage, crew: Crew, choosing: bool = False
) -> _Attempt:
    """Has the worker do its task or, if `choosing`, only settle the calls that it would make."""
    seconds = crew.budget.task_seconds * crew.budget.scale(worker.chat)
    attempt = _Attempt()
    try:
        if worker.prepare:  # off the clock, since first use may download a model or build an index
            await asyncio.to_thread(worker.prepare)
        with metered(waited) as attempt.usage:
            async with _time_limit(seconds, worker.chat):
                if choosing and worker.choose:
                    attempt.calls = await worker.choose(worker, brief)
                else:
                    attempt.report = await worker.run(brief)
    except TimeoutError:
        attempt.report = Report(status="failed", note=f"It did not finish within {seconds:g} seconds.")
    except (ShopError, ModelError) as error:
        attempt.report = Report(status="failed", note=str(error))
        attempt.unusable_model = isinstance(error, UnusableModelError)
    except Exception as error:  # a worker may be the user's own code, and must not take the others down
        log.debug("Worker %s raised", worker.name, exc_info=True)
        attempt.report = Report(status="failed", note=f"{type(error).__name__}: {error}")
    if attempt.report and attempt.report.status == "done" and not attempt.report.evidence:
        attempt.report = Report(status="empty", note=attempt.report.note)
    return attempt


@asynccontextmanager
async def _time_limit(seconds: float, chat: Chat) -> AsyncIterator[None]:
    """The clock stops while an embedded model is being downloaded and loaded."""

    async def allow_for_loading() -> None:
        while chat.embedded:
            await asyncio.sleep(TICK)
            if chat.loading and not limit.expired():
                limit.reschedule((limit.when() or 0) + TICK)

    async with asyncio.timeout(seconds) as limit:
        watcher = asyncio.create_task(allow_for_loading())
        try:
            yield
        finally:
            watcher.cancel()


async def _second_choice(task: Task, others: Sequence[Task] | None, crew: Crew) -> str | None:
    """The untried worker that best recognises a task that came back empty."""
    # That there is no such order is an answer.
    if others is None or task.worker == "orders" or not crew.writes_plans:
        return None
    # Nothing leaves the machine, or changes anything, on a guess.
    ruled_out = {"web", task.worker, *(other.worker for other in others)}
    claims = [(0.0, "")]
    for name, worker in crew.workers.items():
        if worker.claim and not (name in ruled_out or worker.may_write):
            try:
                claims.append(((await asyncio.to_thread(worker.claim, task.task)).strength, name))
            except Exception:  # the first worker's report stands
                log.debug("Worker %s could not claim a task", name, exc_info=True)
    strength, name = max(claims, key=lambda claim: claim[0])
    return name if strength >= HANDOVER_CLAIM else None
