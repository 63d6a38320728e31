"""The plan node: from a message to the tasks that answer it."""

import asyncio
from collections.abc import Sequence

from graph.conversation import Turn, latest_subjects
from graph.own_workers import own_worker_for
from graph.plan import Option, Plan, Task, problem_in, question_back, refusal
from graph.plan_prompts import plan_by_writing
from graph.reading import Reading, read
from graph.request_plans import plan_of
from graph.state import NEW_TURN, Crew, Json, Question, history_of
from models.usage import metered
from workers.reader import AS_WRITTEN
from workers.requests.request import Request, written

KEPT_CONTEXT = 300  # characters of the messages that a follow-up builds on


async def plan(state: Question, crew: Crew) -> Json:
    message, turns = state["question"], history_of(state)
    with metered() as usage:
        if worker := state.get("worker"):
            made = _for_worker(worker, message)
        elif option := _option_named(message, turns):
            made = await _for_option(option, turns, crew)
        elif model_plans(message, turns, crew):
            made = await plan_by_writing(message, turns, crew)
        else:
            previous = await _previous_requests(message, turns, crew)
            reading = await read(message, written(previous), crew, latest_subjects(turns))
            made = await _for_reading(reading, message, previous, turns, crew)
    if problem := problem_in(made.tasks, crew.workers, crew.budget.tasks):
        made = refusal(problem)
    return NEW_TURN | {"plan": made.model_dump(), "usage": usage.model_dump()}


def model_plans(message: str, turns: Sequence[Turn], crew: Crew) -> bool:
    """Whether a large model writes the plan. A "/" message, or a choice among options, needs none."""
    return crew.writes_plans and not (message.startswith(AS_WRITTEN) or _option_named(message, turns))


def _for_worker(worker: str, message: str) -> Plan:
    return Plan(tasks=[Task(id="t1", worker=worker, task=message)])


def _option_named(message: str, turns: Sequence[Turn]) -> Option | None:
    for number, option in enumerate(turns[-1].options if turns else (), 1):
        if message.strip(" .)").casefold() in (str(number), option.label.strip(" .)").casefold()):
            return option
    return None


async def _for_option(option: Option, turns: Sequence[Turn], crew: Crew) -> Plan:
    if option.settles:
        await asyncio.to_thread(crew.shop.settle, option.settles, option.label)
    return await plan_of(option.requests, turns, crew)


def _last_question(turns: Sequence[Turn]) -> Turn | None:
    """The latest turn that was more than small talk."""
    return next((turn for turn in reversed(turns) if turn.requests or turn.tasks or turn.options), None)


async def _previous_requests(message: str, turns: Sequence[Turn], crew: Crew) -> list[Request]:
    """What a follow-up edits. A turn that was planned without requests is read now."""
    if not (last := _last_question(turns)):
        return []
    if last.requests or message.startswith(AS_WRITTEN):
        return last.requests
    return last.options[0].requests if last.options else (await read(last.question, "", crew)).requests


async def _for_reading(
    reading: Reading, message: str, previous: Sequence[Request], turns: Sequence[Turn], crew: Crew
) -> Plan:
    requests, options = reading.requests, turns[-1].options if turns else []
    if not message.startswith(AS_WRITTEN):
        if options and [request.verb for request in requests] in (["pick"], ["confirm"]):
            number = requests[0].number or int(len(options) == 1)
            if not 0 < number <= len(options):
                return question_back("Which of these do you mean?", options)
            return await _for_option(options[number - 1], turns, crew)
        if own := await asyncio.to_thread(own_worker_for, message, reading, _last_question(turns), crew):
            return _for_worker(own, message)
        requests = [_in_context(request, previous) for request in requests]
    if not requests:
        return question_back(reading.problem, reading.options)
    made = await plan_of(requests, turns, crew)
    made.remarks = "\n".join(filter(None, [made.remarks, reading.remark]))
    return made


def _in_context(request: Request, previous: Sequence[Request]) -> Request:
    """A short follow-up keeps the earlier message, whose words may have chosen the column to group by."""
    kept = next((p for p in previous if p.verb == request.verb and p.by and p.by == request.by), None)
    is_edit = kept and len(request.said.split()) <= 5
    return request.but(said=f"{kept.said[:KEPT_CONTEXT]} {request.said}") if kept and is_edit else request
