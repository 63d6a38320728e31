"""`order`, `query` and `search`: the workers' tools, with no chat model."""

import os
import sys
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from app.commands.options import ChartOption, ExportOption, JsonOption, ReceiptsOption, ShopOption, local_team
from app.errors import UsageError
from app.terminal.console import show, show_json, tell

if TYPE_CHECKING:
    from tools.result import Result

commands = typer.Typer()

ROWS_SHOWN = 100


@commands.command()
def order(
    words: Annotated[list[str], Argument(metavar="ID")], shop: ShopOption = None, as_json: JsonOption = False
) -> None:
    """Look up one order, with no chat model."""
    from app.views.lookups import order_json
    from tools.orders.answers import whole_card
    from tools.orders.record import look_up_order
    from tools.sql.file_caveats import missing_order

    typed, team = " ".join(words), local_team(shop)
    if as_json:
        show_json(order_json(team.shop, typed))
    elif found := look_up_order(team.shop, typed):
        show(whole_card(found))
    else:
        show(missing_order(team.shop.schema, typed))


# SQL may open with a `--` comment, which is not an option.
@commands.command(context_settings={"ignore_unknown_options": True})
def query(
    text: Annotated[str, Argument(metavar="SQL", help="One SELECT. With --pandas, code that sets `result`.")],
    pandas: Annotated[bool, Option("--pandas", help="Run pandas code, confined, in place of SQL.")] = False,
    shop: ShopOption = None,
    receipts: ReceiptsOption = False,
    export: ExportOption = None,
    chart: ChartOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compute over the tables, with no chat model."""
    from tools.first_query import query_file

    team = local_team(shop)
    if not (pandas or export or chart) and (result := query_file(team.shop, text)):
        _show_result(result, receipts, as_json)
        _load_in_background(team.settings.shop, team.settings.home.resolve())
        return
    from app.terminal.outputs import Outputs

    outputs = Outputs(export, chart, team.settings.shop)
    result = outputs.run(team.shop, text, pandas)
    outputs.save(result, team.shop)
    _show_result(result, receipts, as_json)


def _show_result(result: "Result", receipts: bool, as_json: bool) -> None:
    from app.terminal.tables import aligned
    from app.views.lookups import result_json
    from app.views.receipts import receipt_lines

    if as_json:
        show_json(result_json(result))
        return
    shown = result.rows[:ROWS_SHOWN]
    show(aligned(result.columns, shown))
    if result.total_rows > len(shown):
        show(f"The first {len(shown)} of {result.total_rows:,} rows. --export FILE saves them all.")
    if notes := receipt_lines(result.receipt) if receipts else result.warnings:
        show("\n" + "\n".join(notes))


def _load_in_background(shop: Path, home: Path) -> None:
    """Fills the table cache in a new process, with a query that cannot take the single-file shortcut."""
    start = "import sys; sys.path.insert(0, sys.argv.pop(1)); from app.cli import main; main()"
    root = str(Path(__file__).parents[2])
    Popen(
        [sys.executable, "-P", "-c", start, root, "query", "SELECT 1", "--shop", str(shop)],
        cwd=home,  # the caller's may be gone in a moment
        env=os.environ | {"STOREDESK_HOME": str(home)},
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )


@commands.command()
def search(
    words: Annotated[list[str], Argument(metavar="TEXT")],
    shop: ShopOption = None,
    limit: Annotated[int, Option(min=1, help="The most passages to show.")] = 5,
    as_json: JsonOption = False,
) -> None:
    """Search the documents, with no chat model."""
    from textwrap import indent

    from app.views.lookups import passages_json

    if not (text := " ".join(words).strip()):
        raise UsageError("Give some words to search for.")
    library = local_team(shop).library
    for problem in library.problems:
        tell(f"Warning: {problem}")
    if as_json:
        show_json(passages_json(library, text, limit))
        return
    if not (passages := library.search(text, limit)):
        show("No passage was found.")
    for passage in passages:
        show(passage.source, bold=True)
        show(indent(passage.text, "  ") + "\n")
