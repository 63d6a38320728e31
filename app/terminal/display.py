"""An answer as people read it: the text, its sources or full receipts, and what it cost."""

import shlex
from textwrap import indent

from app.terminal.console import show, show_json
from app.views.receipts import receipt_of, source_of
from graph.events import Answer, Pause
from models.usage import Usage


def show_result(answer: Answer, thread: str | None, *, receipts: bool = False, as_json: bool = False) -> None:
    if as_json:
        show_json(answer.model_dump(mode="json"))
    elif answer.pause:
        show(describe_pause(answer.pause))
        resume = f"storedesk threads resume {shlex.quote(thread or '')} --pause {answer.pause.id}"
        show(f"\nIt waits for you. With the same --shop, run `{resume}` with --approve or --reject.")
    else:
        show_answer(answer, receipts=receipts)


def show_answer(answer: Answer, *, receipts: bool = False) -> None:
    show(answer.answer)
    if answer.evidence:
        show("\nSources", bold=True)
    for evidence in answer.evidence:
        show(indent(receipt_of(evidence) if receipts else source_of(evidence), "  "))
    show(f"\n{_cost(answer.usage)}", dim=True)


def describe_pause(pause: Pause) -> str:
    if pause.kind == "plan":
        return "\n".join(["The plan:", *(f"  {task.id} {task.worker}: {task.task}" for task in pause.tasks)])
    calls = (f"  {call}" for call in pause.calls)
    return "\n".join([f"The {pause.tasks[0].worker} worker wants to call:", *calls])


def _cost(usage: Usage) -> str:
    calls = "1 model call" if usage.model_calls == 1 else f"{usage.model_calls} model calls"
    return f"{calls}, {usage.prompt_tokens + usage.completion_tokens:,} tokens, {usage.seconds:.1f} s"
