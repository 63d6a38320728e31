"""`trust`: agree to what a shop folder asks for, where there is no terminal to ask at."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from app.terminal.console import show

commands = typer.Typer()


@commands.command()
def trust(
    folder: Annotated[Path, Argument(metavar="DIR", exists=True, file_okay=False, resolve_path=True)],
    revoke: Annotated[bool, Option("--revoke", help="Take back all that was agreed for it.")] = False,
) -> None:
    """Let a shop folder run the code, and reach the servers, that it names."""
    from contextlib import suppress

    from app.env_file import env_permissions
    from app.errors import UsageError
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
