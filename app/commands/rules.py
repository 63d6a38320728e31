"""`rules`: what was read from the shop's policies, and the user's corrections."""

from typing import Annotated

import typer
from typer import Argument, Option

from app.commands.options import JsonOption, ShopOption, local_team
from app.errors import UsageError
from app.terminal.console import show_either

commands = typer.Typer()


@commands.command()
def rules(
    rule_id: Annotated[str | None, Argument(metavar="[ID]", help="The rule to correct.")] = None,
    off: Annotated[bool | None, Option("--off/--on", help="Stop applying it, or apply it again.")] = None,
    length: Annotated[str | None, Option(help='Such as "45 days", "18 months" or lifetime.')] = None,
    start: Annotated[str | None, Option("--from", help="delivery, shipping or order.")] = None,
    scope: Annotated[str | None, Option("--for", help='Such as "Gold members"; "" for every order.')] = None,
    fee: Annotated[str | None, Option(help="Such as 10% or 6.50.")] = None,
    reset: Annotated[bool, Option("--reset", help="Drop your corrections to it.")] = False,
    shop: ShopOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the return, warranty and cancellation rules in the documents, or correct one."""
    from tools.rules.book import correct, listed_lines, listing

    team = local_team(shop)
    changes = {"off": off, "length": length, "start": start, "scope": scope, "fee": fee}
    if rule_id:
        correct(team.shop, team.library, rule_id, reset, **changes)
    elif reset or any(value is not None for value in changes.values()):
        raise UsageError("Give the id of the rule to correct. `storedesk rules` lists them.")
    found = [rule for rule in listing(team.shop, team.library) if rule_id in (None, rule["id"])]
    show_either(as_json, {"rules": found}, "\n".join(listed_lines(found)) or "No rules were found.")
