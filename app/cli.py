"""The `storedesk` command."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from app.commands import ask, demo, evaluate, memory, report, rules, serve, shop, tools
from app.errors import explain
from app.terminal.console import show, tell, use_utf8

cli = typer.Typer(
    name="storedesk",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help, which does not wait for rich to load
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (ask, tools, shop, rules, evaluate, memory, report, serve, demo):
    cli.add_typer(group.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show(f"storedesk {version('storedesk')}")
        raise typer.Exit


@cli.callback()
def _storedesk(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Answers a shop team's questions from the shop's own orders, tables and documents."""


def _collect_garbage_rarely(arguments: list[str]) -> None:
    """Imports make a great many objects that last. Searching them, then and at exit, is a third of a run."""
    ends_soon = arguments[:1] in (["ask"], ["order"], ["query"], ["search"])
    gc.set_threshold(1_000_000 if ends_soon else 50_000, 2, 2)  # at 10 and 10, old garbage would pile up
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    # The README's install compiles nothing ahead, so without this every start could compile it all.
    sys.dont_write_bytecode = False
    _collect_garbage_rarely(arguments or sys.argv[1:])
    use_utf8()
    try:
        cli(arguments, prog_name="storedesk")
    except Exception as error:
        tell(f"Error: {explain(error)}")
        sys.exit(1)
