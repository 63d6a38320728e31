"""The last node of both graphs: from the tasks' outcomes to the answer, and the thread's memory of it."""

import asyncio
from collections.abc import Sequence

from graph.conversation import KEPT_TURNS, remembered
from graph.events import Answer, TaskResult
from graph.further import beside
from graph.plan import Plan
from graph.second_look import looked_up
from graph.state import Crew, Json, Outcome, State, as_json, outcomes_of
from graph.wording import (
    BRIEF_WORDS,
    Draft,
    Findings,
    facts_of,
    in_its_own_words,
    needs_a_writer,
    translated,
    word,
)
from graph.written_plans import NO_SOURCE
from models.usage import Usage, combined, metered
from tools.evidence import Evidence
from tools.web_services import SWITCHED_OFF
from workers.pins import watch

QUOTE_CLAIM = 0.85  # below this, a model judges whether the passages answer


async def synthesize(state: State, crew: Crew) -> Json:
    plan, outcomes = Plan.model_validate(state["plan"]), outcomes_of(state)
    if not numbered(outcomes) and (unusable := [outcome for outcome in outcomes if outcome.unusable_model]):
        return {"error": unusable[0].task.note, "outcomes": None}
    for note in plan.forget:
        await asyncio.to_thread(crew.notes.remove, note)
    if plan.remember:
        await asyncio.to_thread(crew.notes.add, plan.remember)
    steps = [Usage.model_validate(state["usage"]), *(outcome.usage for outcome in outcomes)]
    with metered(*steps) as usage:
        draft = await _draft(state, plan, outcomes, crew, not (state.get("review") or state.get("worker")))
        if draft.wanted:
            more, cost = await looked_up(draft.wanted, outcomes, crew)
            steps.append(cost)
            usage.rounds += cost.rounds
            for outcome in outcomes if any(each.evidence for each in more) else more:
                outcome.task.optional = True
            outcomes, plan.explain = [*outcomes, *more], True
            draft = await _draft(state, plan, outcomes, crew, may_ask=False)
        tasks = [_as_it_served(outcome.task, draft) for outcome in outcomes]
        answer = _answer(plan, tasks, draft, state["cut_short"])
        aside = answer.answer.removeprefix(draft.text).strip()
        is_by_code = aside != plan.reply.strip() or plan.options or aside == NO_SOURCE
        if crew.writer and aside and is_by_code:
            aside = await translated(aside, state["question"], plan.language, crew.writer)
            answer.answer = f"{draft.text}\n\n{aside}".strip()
    if plan.draft and (answer.evidence or any(task.status == "empty" for task in tasks)):
        from graph.reply_draft import draft as reply_for

        answer.draft = await asyncio.to_thread(
            reply_for, state["question"], answer.evidence, crew.shop, tasks
        )
        answer.answer += f"\n\nA reply that you could send:\n\n{answer.draft}"
    for step in (each.step for each in plan.requests if each.verb == "watch" and each.step):
        if any(task.status != "skipped" for task in tasks):
            answer.answer += f"\n\n{await asyncio.to_thread(watch, crew.shop, step)}"
    answer.requests, answer.options = plan.requests, plan.options
    answer.usage = combined([*steps, usage])
    answer.question, answer.asked_at = state["question"], state.get("asked_at", "")
    answer.turn = state.get("turns", 0) + 1
    history = [*state.get("history", []), remembered(answer).model_dump()][-KEPT_TURNS:]
    return {
        "answer": as_json(answer),
        "history": history,
        "turns": answer.turn,
        "outcomes": None,
    }


async def _draft(state: State, plan: Plan, outcomes: Sequence[Outcome], crew: Crew, may_ask: bool) -> Draft:
    tasks, evidence = [outcome.task for outcome in outcomes], numbered(outcomes)
    if not crew.writer:
        return in_its_own_words(evidence, 0 if plan.draft else BRIEF_WORDS)  # a draft says it again
    if evidence and await _can_be_quoted(plan, tasks, crew):
        return in_its_own_words(evidence)
    more = enumerate(await asyncio.to_thread(beside, outcomes, crew), len(evidence) + 1)
    spare = [item.model_copy(update={"id": f"e{n}"}) for n, item in more]
    is_missed = any(task.status == "empty" and task.id == item.task for task in tasks for item in spare)
    if not is_missed and not (evidence and needs_a_writer(plan, tasks, evidence)):
        return Draft(facts_of(evidence), evidence)
    question = f"{state['question']}\n(Today is {await asyncio.to_thread(lambda: crew.shop.schema.today)}.)"
    return await word(Findings(question, plan, tasks, evidence, spare, may_ask), crew.writer)


async def _can_be_quoted(plan: Plan, tasks: Sequence[TaskResult], crew: Crew) -> bool:
    """The planner wrote steps and asked for no explanation, and any search of the documents is sure."""
    if not plan.quote or plan.advice or plan.explain or plan.language != "en":
        return False
    searches = [task for task in tasks if task.worker in ("policy", "web") or not task.request]
    if not searches or any(task.worker not in ("policy", "web") or task.handed_from for task in searches):
        return False
    for task in (task for task in searches if task.worker == "policy"):
        claim = crew.workers["policy"].claim
        if not claim or (await asyncio.to_thread(claim, task.task)).strength < QUOTE_CLAIM:
            return False
    return True


def numbered(outcomes: Sequence[Outcome]) -> list[Evidence]:
    """The turn's evidence as e1, e2, ... in plan order, each fact once."""
    unique: dict[tuple[str, str], Evidence] = {}
    for outcome in outcomes:
        for item in outcome.evidence:
            unique.setdefault((item.source, item.text), item)
    return [item.model_copy(update={"id": f"e{n}"}) for n, item in enumerate(unique.values(), 1)]


def _answer(plan: Plan, tasks: list[TaskResult], draft: Draft, cut_short: str) -> Answer:
    noted = plan.remarks or (f"I'll keep in mind: {plan.remember}" if plan.remember else "")
    if not tasks:
        text = noted or plan.reply.strip()
        return Answer(
            status="declined" if plan.declined or not text else "answered", answer=text or NO_SOURCE
        )
    undone = (task for task in tasks if task.status != "done" and not task.optional)
    gaps = "\n".join(
        dict.fromkeys(
            _gap(task)
            for task in undone
            if not (draft.lack and task.id in draft.unanswered and task.status == "empty")
        )
    )
    gaps += f"\nThe supervisor stopped early. {cut_short}" if cut_short else ""
    return Answer(
        status="declined"
        if not draft.evidence
        else "partial"
        if gaps or draft.lack or (noted and plan.declined)
        else "answered",
        answer="\n\n".join(part for part in (draft.text, draft.trouble, gaps.strip(), noted) if part),
        tasks=tasks,
        evidence=draft.evidence,
        replaced=draft.replaced,
    )


def _as_it_served(task: TaskResult, draft: Draft) -> TaskResult:
    """The writer may find that a task's evidence is no help, or find in a document what its search missed."""
    if task.status == "empty" and any(item.task == task.id for item in draft.evidence):
        return task.model_copy(update={"status": "done", "note": ""})
    if task.id not in draft.unanswered or task.status != "done":
        return task
    own = draft.lack or (
        "That is not in the documents." if task.worker == "policy" else "What was found does not answer this."
    )
    return task.model_copy(update={"status": "empty", "note": (task.handed_from and task.note) or own})


def _gap(task: TaskResult) -> str:
    note = task.note or "Nothing was found."
    if task.status == "empty" or note.endswith(SWITCHED_OFF):
        return note
    return f"The {task.worker} task {'failed' if task.status == 'failed' else 'was skipped'}. {note}"
