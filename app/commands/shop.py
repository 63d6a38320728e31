"""`init` and `check`: what Storedesk makes of a shop folder."""

from pathlib import Path
from typing import Annotated

import typer

from app.commands.options import JsonOption, ShopOption, local_team
from app.errors import UsageError
from app.terminal.console import show, show_either

commands = typer.Typer()


@commands.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of exports.")] = Path(),
) -> None:
    """Write a commented shop.toml of what was inferred. Never overwrites one."""
    from data.config import FILE_NAME
    from data.starter import starter_toml

    path = folder / FILE_NAME
    if path.exists():
        raise UsageError(f"{path} exists already and was left as it is. Edit it, or move it away first.")
    shop = local_team(folder).shop
    content = starter_toml(shop)
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(content)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Check the folder's permissions.") from None
    show(f"Wrote {path}. Look it over, then run `storedesk check --shop {folder}`.")
    if not shop.schema.tables:
        show("No table could be read in the folder. Add CSV, TSV, xlsx, Parquet or JSON Lines files.")


@commands.command()
def check(shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """Show what was understood, test the settings, and warn of what would make an answer wrong."""
    from app.views.checkup import check_up, lines_of

    report = check_up(local_team(shop))
    show_either(as_json, report, "\n".join(lines_of(report)))
    if report["errors"]:
        raise typer.Exit(1)
