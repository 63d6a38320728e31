"""`init`, `check` and `trust`: what Storedesk makes of a shop folder, and what the folder may do."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from app.commands.options import JsonOption, ShopOption, local_team
from app.errors import UsageError
from app.terminal.console import show, show_either

commands = typer.Typer()


@commands.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder of exports.")] = Path(),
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


@commands.command()
def trust(
    folder: Annotated[Path, Argument(metavar="DIR", exists=True, file_okay=False, resolve_path=True)],
    revoke: Annotated[bool, Option("--revoke", help="Take back all that was agreed for it.")] = False,
) -> None:
    """Let a shop folder run the code, and reach the servers, that it names."""
    from app.env_file import env_permissions
    from app.settings import Settings
    from app.trust import Trust, describe, shop_permissions
    from data.config import load_config

    # A `.env` can move the home, so agreement to that file is kept in the home that holds without it.
    first = Trust(Settings.from_environment(folder).home)
    if revoke:
        with suppress(UsageError):  # its `.env` is not trusted now, so the home has not moved
            Trust(Settings.load(folder).home).revoke(folder)
        first.revoke(folder)
        show(f"{folder} is no longer trusted.")
        return
    of_env, of_shop = env_permissions(folder), shop_permissions(folder, load_config(folder))
    first.grant(of_env)
    Trust(Settings.load(folder).home).grant(of_shop)
    if permissions := of_env + of_shop:
        show(f"{describe(permissions)}\nTrusted, until any of that changes.")
    else:
        show(f"{folder} names no code and no server, so it needs no trust.")
