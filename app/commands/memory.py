"""`threads` and `notes`: what Storedesk keeps about a shop."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from app.commands.options import (
    JsonOption,
    ReceiptsOption,
    ShopOption,
    TraceOption,
    list_by_default,
    settings_for,
)
from app.errors import UsageError
from app.terminal.console import show, show_either, show_json

if TYPE_CHECKING:
    from app.terminal.runner import Terminal
    from graph.events import Decision

commands = typer.Typer()
threads = typer.Typer(help="List, show, export, resume or delete saved conversations.")
notes = typer.Typer(help="List or forget what Storedesk was asked to remember.")
commands.add_typer(threads, name="threads")
commands.add_typer(notes, name="notes")

ThreadName = Annotated[str, Argument(metavar="ID")]


def _terminal(shop: Path | None, trace: bool = False) -> "Terminal":
    from app.terminal.runner import Terminal

    return Terminal(settings_for(shop), saved=True, trace=trace)


@threads.command("list")
def list_threads(shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """List this shop's threads, the latest first."""
    from textwrap import shorten

    from app.terminal.tables import aligned

    with _terminal(shop) as terminal:
        found = terminal.run(terminal.team.threads.summaries())
    rows = [
        [t.name, t.turns, t.updated[:10], "unfinished" * t.unfinished, shorten(t.question, 60)] for t in found
    ]
    table = aligned(["thread", "turns", "last asked", "", "first question"], rows)
    none = "This shop has no saved threads. `ask --thread ID` starts one."
    show_either(as_json, {"threads": [t.model_dump() for t in found]}, table if found else none)


list_by_default(threads, list_threads)


@threads.command("show")
def show_thread(
    name: ThreadName, shop: ShopOption = None, receipts: ReceiptsOption = False, as_json: JsonOption = False
) -> None:
    """Show a thread's questions and answers."""
    from app.terminal.display import show_answer

    with _terminal(shop) as terminal:
        answers = terminal.run(terminal.team.threads.answers(name))
    if as_json:
        show_json({"thread": name, "turns": [answer.model_dump(mode="json") for answer in answers]})
        return
    for answer in answers:
        show(f"> {answer.question}", bold=True)
        show_answer(answer, receipts=receipts)
        show()


@threads.command("export")
def export(
    name: ThreadName,
    shop: ShopOption = None,
    form: Annotated[Literal["markdown", "json"], Option("--format")] = "markdown",
    as_json: JsonOption = False,
) -> None:
    """Print a thread as Markdown or JSON, to be saved or sent."""
    from app.threads import export_thread

    with _terminal(shop) as terminal:
        answers = terminal.run(terminal.team.threads.answers(name))
    show(export_thread(name, answers, "json" if as_json else form).rstrip())


@threads.command()
def resume(
    name: ThreadName,
    shop: ShopOption = None,
    approve: Annotated[bool, Option("--approve", help="Run the plan or the call that waits.")] = False,
    reject: Annotated[bool, Option("--reject", help="Do not run it.")] = False,
    edit: Annotated[Path | None, Option(metavar="FILE", help="Run this JSON list of tasks instead.")] = None,
    pause: Annotated[
        str | None, Option(metavar="ID", help="Decide only if this pause is still the one that waits.")
    ] = None,
    trace: TraceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Go on with a turn that waits for a decision, or was cut short."""
    from app.terminal.display import show_result

    decision = _decision(approve, reject, edit)
    if decision:
        decision.pause = pause
    elif pause is not None:
        raise UsageError("--pause goes with --approve, --reject or --edit.")
    with _terminal(shop, trace) as terminal:
        show_result(
            terminal.follow(terminal.team.resume(name, decision, terminal.decide)), name, as_json=as_json
        )


def _decision(approve: bool, reject: bool, edit: Path | None) -> "Decision | None":
    from pydantic import TypeAdapter, ValidationError

    from app.errors import first_problem
    from graph.events import Decision
    from graph.plan import Task

    if approve + reject + bool(edit) > 1:
        raise UsageError("Give only one of --approve, --reject and --edit.")
    if not edit:
        return Decision(action="approve" if approve else "reject") if approve or reject else None
    try:
        tasks = TypeAdapter(list[Task]).validate_json(edit.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        example = '[{"id": "t1", "worker": "analyst", "task": "..."}]'
        raise UsageError(f"{edit}: {first_problem(error)}. Write it as {example}.") from None
    return Decision(action="edit", tasks=tasks)


@threads.command()
def delete(name: ThreadName, shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """Delete a thread for good."""
    with _terminal(shop) as terminal:
        terminal.run(terminal.team.threads.delete(name))
    show_either(as_json, {"deleted": name}, f"Deleted thread {name}.")


@notes.command("list")
def list_notes(shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """List this shop's notes."""
    with _terminal(shop) as terminal:
        texts = terminal.team.notes.texts()
    lines = "\n".join(f"{number}. {text}" for number, text in enumerate(texts, start=1))
    none = 'This shop has no notes. Ask "Remember that ..." to add one.'
    show_either(as_json, {"notes": texts}, lines or none)


list_by_default(notes, list_notes)


@notes.command()
def forget(
    number: Annotated[int | None, Argument(help="The note's number in the list.")] = None,
    everything: Annotated[bool, Option("--all", help="Forget every note.")] = False,
    shop: ShopOption = None,
) -> None:
    """Forget one note, or all of them."""
    if (number is not None) == everything:
        raise UsageError("Give either a note's number or --all. `storedesk notes` lists them.")
    with _terminal(shop) as terminal:
        if number is None:
            terminal.team.notes.clear()
            show("Forgot every note.")
        else:
            show(f"Forgot: {terminal.team.notes.forget(number)}")
