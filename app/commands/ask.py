"""`ask`, `chat`, `batch` and `graph`: questions for the team."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from app.commands.options import (
    ChartOption,
    ExportOption,
    JsonOption,
    ModeOption,
    ReceiptsOption,
    ShopOption,
    TraceOption,
    local_team,
    settings_for,
)
from app.errors import UsageError
from app.terminal.console import is_interactive, show, show_either, show_json, tell

commands = typer.Typer()

ThreadOption = Annotated[
    str | None,
    Option("--thread", metavar="ID", help="Save the conversation under this name, or go on with it."),
]
WorkerOption = Annotated[
    str | None, Option("--worker", metavar="NAME", help="Give the question to this worker, with no planner.")
]
ReviewOption = Annotated[
    bool, Option("--review-plan", help="Approve, edit or reject the plan before it runs.")
]


@commands.command()
def ask(
    question: Annotated[list[str], Argument(metavar="QUESTION")],
    shop: ShopOption = None,
    thread: ThreadOption = None,
    mode: ModeOption = "planner",
    worker: WorkerOption = None,
    review_plan: ReviewOption = False,
    receipts: ReceiptsOption = False,
    export: ExportOption = None,
    chart: ChartOption = None,
    trace: TraceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Answer one question."""
    _check_reviewable(review_plan, thread)
    settings = settings_for(shop)
    message = " ".join(question)
    if not settings.model_for("planner") and not message.startswith("/"):
        from models.reader import shared_reader
        from workers.requests.grammar import grammar, model_input

        # The reader starts while this process imports. In a thread it only loads, as it needs the last turn.
        shared_reader().start_early(model_input(message) if thread is None else "", grammar(message, ""))
    from app.terminal.display import show_result
    from app.terminal.outputs import Outputs, save_as_asked
    from app.terminal.runner import Terminal

    outputs = Outputs(export, chart, settings.shop)
    with Terminal(settings, saved=thread is not None, trace=trace) as terminal:
        events = terminal.team.stream(message, thread, mode, worker, review_plan, terminal.decide)
        answer = terminal.follow(events)
        show_result(answer, thread, receipts=receipts, as_json=as_json)
        outputs.save_answer(answer, terminal.team.shop)
        if not (export or chart):
            for line in save_as_asked(answer, terminal.team.shop, settings.home):
                (tell if as_json else show)(line)


@commands.command()
def chat(
    shop: ShopOption = None,
    thread: ThreadOption = None,
    mode: ModeOption = "planner",
    worker: WorkerOption = None,
    review_plan: ReviewOption = False,
    receipts: ReceiptsOption = False,
    trace: TraceOption = False,
) -> None:
    """Hold a conversation."""
    from app.terminal.conversation import Conversation
    from app.terminal.runner import Terminal

    _check_reviewable(review_plan, thread)
    with Terminal(settings_for(shop), saved=thread is not None, trace=trace) as terminal:
        name = "chat" if thread is None else thread
        Conversation(terminal, name, mode, worker, review_plan, receipts).hold()


@commands.command()
def batch(
    shop: ShopOption = None,
    mode: ModeOption = "planner",
    worker: WorkerOption = None,
    trace: TraceOption = False,
    as_json: Annotated[bool, Option("--json", help="The answers are JSON with or without this.")] = True,
) -> None:
    """Answer {"question", "thread"} lines from standard input, one JSON answer a line."""
    from app.terminal.batch import answer_lines
    from app.terminal.runner import Terminal

    with Terminal(settings_for(shop), saved=False, trace=trace) as terminal:
        for answer in answer_lines(sys.stdin.buffer, terminal, mode, worker):
            show_json(answer)


@commands.command()
def graph(shop: ShopOption = None, mode: ModeOption = "planner", as_json: JsonOption = False) -> None:
    """Print the compiled graph as Mermaid text."""
    mermaid = local_team(shop).mermaid(mode)
    show_either(as_json, {"mode": mode, "mermaid": mermaid}, mermaid.rstrip())


def _check_reviewable(review_plan: bool, thread: str | None) -> None:
    if review_plan and thread is None and not is_interactive():
        raise UsageError("--review-plan needs a terminal, or --thread ID so that you can decide later.")
