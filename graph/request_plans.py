"""A plan from a message's requests: its tasks, what it teaches, and the replies that need no worker."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress

from data.errors import ShopError
from data.shop import one_version
from graph.conversation import Turn
from graph.plan import Option, Plan, question_back
from graph.reply_draft import for_a_letter
from graph.standing_notes import NoteFilters, note_filters, with_notes_applied
from graph.state import Crew
from graph.tasks import tasks_for
from workers.link.link import QUERIES, link
from workers.link.taught import note_for, words_of
from workers.link.words import holds, stems
from workers.reader import AS_WRITTEN
from workers.requests.request import Request
from workers.titles import title_of

OFFER = "Ask me about an order, the shop's figures or its documents."
READ_ONLY = "I only read the shop's data, so I can't change it. Nothing was changed."
_DECLINES = {
    "write": READ_ONLY,
    "forecast": "I can't tell the future, but I can show the trend: ask for sales by month.",
    "other": f"That is not in the shop's data. {OFFER}",
    "pick": "There is nothing to choose from just now. Ask the whole question.",
    "draft": "Paste the customer's message, or name the order, and I will draft a reply.",
}


async def plan_of(requests: list[Request], turns: Sequence[Turn], crew: Crew) -> Plan:
    requests = await asyncio.to_thread(for_a_letter, requests, crew.shop)
    if [request.verb for request in requests] == ["draft"] and turns and turns[-1].requests:
        return await plan_of([*turns[-1].requests, *requests], turns[:-1], crew)
    return await asyncio.to_thread(_plan, requests, await note_filters(requests, crew), turns, crew)


@one_version()
def _plan(requests: list[Request], filters: NoteFilters, turns: Sequence[Turn], crew: Crew) -> Plan:
    if asking := _question_on_doubts(requests, crew):
        return asking
    steps, remarks = with_notes_applied(requests, filters, crew)
    remarks += _linking_notes(steps, crew)
    earlier = next((task.task for turn in turns[-1:] for task in turn.tasks if task.worker == "policy"), "")
    tasks = tasks_for(steps, crew, earlier)
    verbs = [request.verb for request in requests]
    plan = Plan(tasks=tasks, advice="advise" in verbs, draft="draft" in verbs, quote=True)
    kept = (step if step.verb == "watch" else asked for asked, step in zip(requests, steps, strict=True))
    plan.requests = [request for request in kept if tasks and request.verb != "draft"]
    done = {task.request.verb for task in tasks if task.request}
    done |= {"draft", "watch", "chat"} if tasks else set()
    remarks += [_without_a_worker(each, plan, turns, crew) for each in requests if each.verb not in done]
    plan.remarks = "\n".join(dict.fromkeys(filter(None, remarks)))
    return plan


def _linking_notes(requests: list[Request], crew: Crew) -> list[str]:
    """Notes on how an analysis's words were linked. A query's answer already has its own."""
    notes: list[str] = []
    for request in requests:
        with suppress(ShopError):
            notes += link(request, crew.shop).notes if request.verb in ("why", "overview", "advise") else ()
    return notes


def _question_on_doubts(requests: list[Request], crew: Crew) -> Plan | None:
    """Where the shop's money can be read in two ways, the first question about it asks which."""
    for doubt in crew.shop.schema.catalogue.doubts:
        for request in requests:
            with suppress(ShopError):
                figures = link(request, crew.shop).figures if request.verb in QUERIES else ()
                if request.verb in ("why", "overview", "advise") or any(
                    f.measure and f.unit for f in figures
                ):
                    options = [Option(label=o, requests=requests, settles=doubt.key) for o in doubt.options]
                    return question_back(doubt.question, options)
    return None


def _without_a_worker(request: Request, plan: Plan, turns: Sequence[Turn], crew: Crew) -> str:
    """The reply to a step that is no task. What it teaches or forgets is put in the plan."""
    notes, words = crew.notes.texts(), request.terms[0].words if request.terms else ""
    match request.verb:
        case "remember":
            told = [part for part in re.split(r"(?<=[.!;])\s+", request.said) if not part.endswith("?")]
            plan.remember = re.sub(
                r"(?i)^\W*(please\W+)?remember\W+(that )?", "", " ".join(told) or request.said
            )
            return f"I'll keep in mind: {plan.remember}"
        case "define" if request.step and not _links(request.step, crew):
            plan.declined = not plan.tasks
            return f"I can't find that in the shop's data, so I have not kept “{words}”."
        case "define" if request.step:
            return _taught(words, [request.step], plan, crew)
        case "confirm" if turns and turns[-1].requests:
            last, is_steps = turns[-1], turns[-1].question.startswith(AS_WRITTEN)
            if not (is_steps or (turns[1:] and len(last.question.split()) <= 5)):
                return _taught(last.question, last.requests, plan, crew)
            if turns[1:] and (is_steps or turns[-2].options):  # it settled what the question before meant
                return _taught(turns[-2].question, last.requests, plan, crew)
            return "Good. That was a follow-up, so there is no wording to keep."
        case "chat" | "confirm":
            return f"Glad to help. {OFFER}"
        case "terms":
            return _listing("I keep in mind:", notes)
        case "forget":
            named = [note for note in notes if words and stems(words_of(note)) == stems(words)]
            named = named or [note for note in notes if words and holds(stems(note), stems(words))]
            if len(named) == 1:
                plan.forget = named
                return f"Forgotten: {named[0]}"
            plan.declined = not plan.tasks
            return _listing("Which should I forget? Give its words.", named or notes)
    plan.declined = True
    return _DECLINES.get(request.verb, "The worker for that is switched off.")


def _listing(opening: str, notes: list[str]) -> str:
    return "\n- ".join([opening, *notes]) if notes else "I have been taught nothing yet."


def _taught(words: str, meaning: list[Request], plan: Plan, crew: Crew) -> str:
    plan.forget = [
        note for note in crew.notes.texts() if words_of(note) and stems(words_of(note)) == stems(words)
    ]
    plan.remember = note_for(words, meaning)
    titles = "; and ".join(title_of(step, crew.shop) for step in meaning)
    moves = any(re.search(r"this|last|ago|day$", step.period) for step in meaning)
    return f"From now on, “{words}” means: {titles}." + " Its dates will move with the calendar." * moves


def _links(request: Request, crew: Crew) -> bool:
    with suppress(ShopError):
        return request.verb not in QUERIES or bool(link(request, crew.shop))
    return False
