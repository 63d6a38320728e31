"""The options that several commands share, and the settings that they lead to."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Context, Option, Typer

from app.terminal.console import confirm, is_interactive

if TYPE_CHECKING:
    from app.settings import Settings
    from app.team import Team
    from app.trust import Permission, Trust

ShopOption = Annotated[
    Path | None,
    Option("--shop", metavar="DIR", help="The folder of tables and documents. Default: the sample shop."),
]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
ModeOption = Annotated[Literal["planner", "supervisor"], Option("--mode", help="The graph that answers.")]
TraceOption = Annotated[bool, Option("--trace", help="Show every prompt, reply, tool call and token count.")]
ReceiptsOption = Annotated[bool, Option("--receipts", help="Show how each figure was computed.")]
ExportOption = Annotated[
    Path | None, Option("--export", metavar="FILE", help="Save the whole table as .csv or .xlsx.")
]
ChartOption = Annotated[
    Path | None, Option("--chart", metavar="FILE", help="Draw the trend or ranking as .png or .svg.")
]


def settings_for(shop: Path | None, **overrides: Any) -> "Settings":
    """At a terminal, first asks about whatever the folder wants that the user has not yet agreed to."""
    from app.env_file import working_env_permissions
    from app.settings import Settings
    from app.trust import Trust, shop_permissions
    from data.config import load_config

    if not is_interactive():
        return Settings.load(shop, **overrides)
    before = Settings.from_environment(shop)
    _offer(Trust(before.home), working_env_permissions(before.shop))
    settings = Settings.load(shop, **overrides)
    _offer(Trust(settings.home), shop_permissions(settings.shop, load_config(settings.shop)))
    return settings


def list_by_default(group: Typer, listing: Callable[[Path | None, bool], None]) -> None:
    """A group with no command lists. Options given before a command are that command's."""

    @group.callback(invoke_without_command=True)
    def begin(context: Context, shop: ShopOption = None, as_json: JsonOption = False) -> None:
        if command := context.invoked_subcommand:
            # `threads --shop DIR delete ID` must not delete the sample shop's thread.
            context.default_map = {command: {"shop": shop, "as_json": as_json}}
        else:
            listing(shop, as_json)


def local_team(shop: Path | None) -> "Team":
    from app.team import Team

    return Team(settings_for(shop))


def _offer(trust: "Trust", permissions: "list[Permission]") -> None:
    from app.trust import describe

    if (pending := trust.pending(permissions)) and confirm(f"{describe(pending)}\nTrust this folder?"):
        trust.grant(pending)
