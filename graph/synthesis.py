"""The last node of both graphs: from the tasks' outcomes to the answer, and the thread's memory of it."""

import asyncio
from collections.abc import Sequence

from graph.conversation import Turn
from graph.events import Answer, TaskResult
from graph.figures import MARK
from graph.plan import Plan, Task
from graph.state import Crew, Json, Outcome, State, as_json, outcomes_of
from graph.wording import BRIEF_WORDS, Draft, in_its_own_words, translated, word
from graph.written_plans import NO_SOURCE
from models.usage import Usage, combined, metered
from tools.evidence import Evidence
from workers.pins import watch

KEPT_TURNS = 8
KEPT_CHARACTERS = 600  # of each answer: enough to resolve "that product", and every prompt stays short
KEPT_SUBJECTS = 45
QUOTE_CLAIM = 0.95  # below this, a model judges whether the passages answer


async def synthesize(state: State, crew: Crew) -> Json:
    plan, outcomes = Plan.model_validate(state["plan"]), outcomes_of(state)
    evidence = numbered(outcomes)
    if not evidence and (unusable := [outcome for outcome in outcomes if outcome.unusable_model]):
        return {"error": unusable[0].task.note, "outcomes": None}
    for note in plan.forget:
        await asyncio.to_thread(crew.notes.remove, note)
    if plan.remember:
        await asyncio.to_thread(crew.notes.add, plan.remember)
    steps = [Usage.model_validate(state["usage"]), *(outcome.usage for outcome in outcomes)]
    tasks = [outcome.task for outcome in outcomes]
    with metered(*steps) as usage:
        if not evidence:
            draft = Draft()
        elif not crew.writer:
            draft = in_its_own_words(evidence, 0 if plan.draft else BRIEF_WORDS)  # a draft says it again
        elif await _can_be_quoted(plan, tasks, crew):
            draft = in_its_own_words(evidence)
        else:
            draft = await word(state["question"], plan, tasks, evidence, crew.writer)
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


async def _can_be_quoted(plan: Plan, tasks: Sequence[TaskResult], crew: Crew) -> bool:
    """The planner asked for the documents' own words, and the search is sure that it found them."""
    if not plan.quote or plan.advice or plan.explain or plan.language != "en":
        return False
    searches = [task for task in tasks if task.worker in ("policy", "web") or not task.request]
    if not searches or any(task.worker != "policy" or task.handed_from for task in searches):
        return False
    claim = crew.workers["policy"].claim
    return claim is not None and all(
        [(await asyncio.to_thread(claim, task.task)).strength >= QUOTE_CLAIM for task in searches]
    )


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
    tasks = [_in_vain(task) if task.id in draft.unanswered else task for task in tasks]
    gaps = "\n".join(
        dict.fromkeys(_gap(task) for task in tasks if task.status != "done" and not task.optional)
    )
    gaps += f"\nThe supervisor stopped early. {cut_short}" if cut_short else ""
    return Answer(
        status="declined"
        if not draft.evidence
        else "partial"
        if gaps or (noted and plan.declined)
        else "answered",
        answer="\n\n".join(part for part in (draft.text, draft.trouble, gaps.strip(), noted) if part),
        tasks=tasks,
        evidence=draft.evidence,
        replaced=draft.replaced,
    )


def _in_vain(task: TaskResult) -> TaskResult:
    note = (task.handed_from and task.note) or "What was found does not answer this."
    return task.model_copy(update={"status": "empty", "note": note})


def _gap(task: TaskResult) -> str:
    note = task.note or "Nothing was found."
    if task.status == "empty":
        return note
    return f"The {task.worker} task {'failed' if task.status == 'failed' else 'was skipped'}. {note}"


def remembered(answer: Answer) -> Turn:
    """What later turns are told of this one."""
    subjects = {(s.table, s.column, s.value): s for item in answer.evidence for s in item.subjects}
    return Turn(
        question=answer.question,
        answer=MARK.sub("", answer.answer)[:KEPT_CHARACTERS].strip(),
        tasks=[Task.model_validate(task.model_dump()) for task in answer.tasks],
        subjects=list(subjects.values())[:KEPT_SUBJECTS],
        requests=answer.requests,
        options=answer.options,
    )
