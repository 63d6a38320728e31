"""`eval`: how often the team is right."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from app.commands.options import JsonOption, ModeOption, ShopOption, TraceOption, settings_for
from app.errors import UsageError
from app.terminal.console import show, show_json

commands = typer.Typer()


@commands.command("eval")
def evaluate(
    file: Annotated[Path, Argument(help="Questions with expected answers, one JSON object a line.")],
    shop: ShopOption = None,
    mode: ModeOption = "planner",
    kind: Annotated[list[str] | None, Option(help="Only questions of this kind. May be repeated.")] = None,
    ids: Annotated[list[str] | None, Option("--id", help="Only this question. May be repeated.")] = None,
    cache: Annotated[bool, Option(help="Reuse the model's earlier replies to the same prompts.")] = True,
    trace: TraceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Score the team on a file of questions."""
    from app.evaluation.questions import read_questions
    from app.evaluation.run import run_questions
    from app.evaluation.summary import as_text, summarize
    from app.terminal.runner import Terminal

    questions = read_questions(file)
    chosen = [q for q in questions if (not kind or q.kind in kind) and (not ids or q.id in ids)]
    if not chosen:
        kinds = ", ".join(sorted({question.kind for question in questions})) or "none"
        raise UsageError(f"{file} holds no such question. Its kinds: {kinds}.")
    settings = settings_for(shop, cache_replies=cache)
    with Terminal(settings, saved=False, trace=trace) as terminal:
        records = run_questions(terminal, chosen, mode)
    if as_json:
        questions_json = [record.model_dump(mode="json") for record in records]
        show_json({"mode": mode, **summarize(records), "questions": questions_json})
    else:
        show(as_text(records))
