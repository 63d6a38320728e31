"""The last node of both graphs: from the tasks' outcomes to the answer, and the thread's memory of it."""

import asyncio
from collections.abc import Sequence

from graph.conversation import KEPT_TURNS, turn_of
from graph.events import Answer, TaskResult
from graph.plan import Plan
from graph.reply_draft import draft
from graph.second_look import second_look
from graph.shop_context import extra_evidence
from graph.state import Crew, Json, Outcome, State, as_json, outcomes_of
from graph.weighing import in_the_documents
from graph.wording import (
    BRIEF_WORDS,
    Material,
    Wording,
    facts_of,
    needs_a_writer,
    quote_evidence,
    translated,
    write_answer,
)
from graph.written_plans import NO_SOURCE
from models.usage import Usage, combined, metered
from tools.evidence import Evidence
from tools.web_services import SWITCHED_OFF
from workers.pins import watch

QUOTE_CLAIM = 0.85  # below this, a model judges whether the passages answer


async def synthesize(state: State, crew: Crew) -> Json:
    plan, outcomes = Plan.model_validate(state["plan"]), outcomes_of(state)
    unusable = [outcome for outcome in outcomes if outcome.unusable_model]
    if unusable and not any(outcome.evidence for outcome in outcomes):
        return {"error": unusable[0].task.note, "outcomes": None}
    for note in plan.forget:
        await asyncio.to_thread(crew.notes.remove, note)
    if plan.remember:
        await asyncio.to_thread(crew.notes.add, plan.remember)
    steps = [Usage.model_validate(state["usage"]), *(outcome.usage for outcome in outcomes)]
    with metered(*steps) as usage:
        may_ask = not (state.get("review") or state.get("worker"))
        wording = await _wording(state, plan, outcomes, crew, may_ask)
        if wording.wanted:
            more, cost = await second_look(wording.wanted, outcomes, crew)
            steps.append(cost)
            usage.rounds += cost.rounds
            for outcome in outcomes if any(each.evidence for each in more) else more:
                outcome.task.optional = True
            outcomes, plan.explain = [*outcomes, *more], True
            wording = await _wording(state, plan, outcomes, crew, may_ask=False)
        tasks = [_with_final_status(outcome.task, wording) for outcome in outcomes]
        answer = _answer(plan, tasks, wording, state["cut_short"])
        trailing = answer.answer.removeprefix(wording.text).strip()
        needs_translation = trailing != plan.reply.strip() or plan.options or trailing == NO_SOURCE
        if crew.writer and trailing and needs_translation:
            trailing = await translated(trailing, state["question"], plan.language, crew.writer)
            answer.answer = f"{wording.text}\n\n{trailing}".strip()
    if plan.draft and (answer.evidence or any(task.status == "empty" for task in tasks)):
        answer.draft = await asyncio.to_thread(draft, state["question"], answer.evidence, crew.shop, tasks)
        answer.answer += f"\n\nA reply that you could send:\n\n{answer.draft}"
    for step in (each.step for each in plan.requests if each.verb == "watch" and each.step):
        if any(task.status != "skipped" for task in tasks):
            answer.answer += f"\n\n{await asyncio.to_thread(watch, crew.shop, step)}"
    answer.requests, answer.options = plan.requests, plan.options
    answer.usage = combined([*steps, usage])
    answer.question, answer.asked_at = state["question"], state.get("asked_at", "")
    answer.turn = state.get("turns", 0) + 1
    history = [*state.get("history", []), turn_of(answer).model_dump()][-KEPT_TURNS:]
    return {"answer": as_json(answer), "history": history, "turns": answer.turn, "outcomes": None}


async def _wording(
    state: State, plan: Plan, outcomes: Sequence[Outcome], crew: Crew, may_ask: bool
) -> Wording:
    tasks, evidence = [outcome.task for outcome in outcomes], number_evidence(outcomes)
    if not crew.writer:
        return quote_evidence(evidence, 0 if plan.draft else BRIEF_WORDS)  # a drafted reply repeats them
    may_quote = _may_quote(plan, tasks)
    if evidence and may_quote and await asyncio.to_thread(_searches_are_sure, tasks, crew):
        return quote_evidence(evidence)
    more = enumerate(await asyncio.to_thread(extra_evidence, outcomes, crew), len(evidence) + 1)
    spare = [item.model_copy(update={"id": f"e{n}"}) for n, item in more]
    is_missed = any(task.status == "empty" and task.id == item.task for task in tasks for item in spare)
    if not is_missed and not (evidence and needs_a_writer(plan, tasks, evidence)):
        return Wording(facts_of(evidence), evidence)
    question = f"{state['question']}\n(Today is {await asyncio.to_thread(lambda: crew.shop.schema.today)}.)"
    only_quote = may_quote and crew.writes_plans  # the reader never says whether to explain
    material = Material(question, plan, tasks, evidence, spare, may_ask, only_quote)
    return await write_answer(material, crew.writer)


def _may_quote(plan: Plan, tasks: Sequence[TaskResult]) -> bool:
    """Whether the plan has only steps and searches, and asks for no explanation of their results."""
    if not plan.quote or plan.advice or plan.explain or plan.language != "en":
        return False
    searches = [task for task in tasks if task.worker in ("policy", "web") or not task.request]
    return bool(searches) and all(t.worker in ("policy", "web") and not t.handed_from for t in searches)


def _searches_are_sure(tasks: Sequence[TaskResult], crew: Crew) -> bool:
    return all(in_the_documents(task.task, crew) >= QUOTE_CLAIM for task in tasks if task.worker == "policy")


def number_evidence(outcomes: Sequence[Outcome]) -> list[Evidence]:
    """The turn's evidence as e1, e2, ... in plan order, each fact once."""
    unique: dict[tuple[str, str], Evidence] = {}
    for outcome in outcomes:
        for item in outcome.evidence:
            unique.setdefault((item.source, item.text), item)
    return [item.model_copy(update={"id": f"e{n}"}) for n, item in enumerate(unique.values(), 1)]


def _answer(plan: Plan, tasks: list[TaskResult], wording: Wording, cut_short: str) -> Answer:
    noted = plan.remarks or (f"I'll keep in mind: {plan.remember}" if plan.remember else "")
    if not tasks:
        text = noted or plan.reply.strip()
        return Answer(
            status="declined" if plan.declined or not text else "answered", answer=text or NO_SOURCE
        )
    undone = [task for task in tasks if task.status != "done" and not task.optional]
    explained = wording.unanswered if wording.lack else ()  # the writer has said what these lack
    lines = [_gap(task) for task in undone if not (task.id in explained and task.status == "empty")]
    lines += [f"The supervisor stopped early. {cut_short}"] if cut_short else []
    gaps = "\n".join(dict.fromkeys(lines))
    is_partial = gaps or wording.lack or (noted and plan.declined)
    return Answer(
        status="declined" if not wording.evidence else "partial" if is_partial else "answered",
        answer="\n\n".join(part for part in (wording.text, wording.trouble, gaps, noted) if part),
        tasks=tasks,
        evidence=wording.evidence,
        replaced=wording.replaced,
    )


def _with_final_status(task: TaskResult, wording: Wording) -> TaskResult:
    """The writer may find that a task's evidence is no help, or find in a document what its search missed."""
    if task.status == "empty" and any(item.task == task.id for item in wording.evidence):
        return task.model_copy(update={"status": "done", "note": ""})
    if task.id not in wording.unanswered or task.status != "done":
        return task
    own = wording.lack or (
        "That is not in the documents." if task.worker == "policy" else "What was found does not answer this."
    )
    return task.model_copy(update={"status": "empty", "note": (task.handed_from and task.note) or own})


def _gap(task: TaskResult) -> str:
    note = task.note or "Nothing was found."
    if task.status == "empty" or note.endswith(SWITCHED_OFF):
        return note
    return f"The {task.worker} task {'failed' if task.status == 'failed' else 'was skipped'}. {note}"
