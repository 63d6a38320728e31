"""`serve`, `brief`, `mcp` and `worker`: Storedesk for browsers, cron, other programs and a cluster."""

import signal
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from app.cluster import check_setup, runner_for, team_for
from app.commands.options import JsonOption, ShopOption, local_team, settings_for
from app.errors import UsageError
from app.terminal.console import is_interactive, show, show_either, tell

if TYPE_CHECKING:
    from socket import socket

    from app.settings import Settings

commands = typer.Typer()


@commands.command()
def serve(
    shop: ShopOption = None,
    host: Annotated[str, Option(help="Any address but loopback needs STOREDESK_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name by which people reach this server.")
    ] = None,
    browser: Annotated[bool, Option(help="At a terminal, open the page.")] = True,
) -> None:
    """Serve the web page, the HTTP API and an OpenAI-compatible API."""
    from app.server.listening import listen, require_token
    from app.server.uploads import OWN_SHOP

    settings, hosts = settings_for(shop), [host, *(allow_host or [])]
    require_token(settings, hosts)
    if shop is None and not settings.database and any((own := settings.home / OWN_SHOP).glob("[!.]*")):
        settings = settings_for(own)
    with listen(host, port) as listener, suppress(KeyboardInterrupt), runner_for(settings) as runner:
        runner.run(_serve(settings, listener, hosts, browser and is_interactive()))


async def _serve(settings: "Settings", listener: "socket", hosts: list[str], browser: bool) -> None:
    import webbrowser

    from app.server.application import create_app
    from app.server.listening import address_of, server_for

    async with team_for(settings) as team:
        name, _ = team.shop.schema.name, team.graphs  # a folder that can't be used is refused now
        app = create_app(team, hosts=hosts)
        server, address = server_for(app), address_of(listener)
        app.state.services.load_model()
        tell(f"Serving {name}. Ctrl-C stops it.")
        show(address)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        await server.serve([listener])


@commands.command()
def brief(shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """Print today's findings, crossed thresholds and pins, as the start screen shows them."""
    from app.views.brief import Briefer, lines_of

    today = Briefer(local_team(shop)).brief()
    show_either(as_json, today.model_dump(mode="json"), "\n".join(lines_of(today)))


@commands.command()
def mcp(shop: ShopOption = None) -> None:
    """Offer ask, order, query and search as MCP tools, on standard input and output."""
    from app.server.mcp_server import mcp_server

    settings = settings_for(shop)
    with suppress(KeyboardInterrupt), runner_for(settings) as runner:
        runner.run(mcp_server(team_for(settings)).run_stdio_async())


@commands.command()
def worker(
    shop: ShopOption = None,
    slots: Annotated[int, Option(min=1, max=1000, help="How many turns and jobs run at once.")] = 50,
) -> None:
    """Run this shop's turns and jobs from Temporal, until stopped."""

    settings = settings_for(shop)
    if not settings.temporal:
        raise UsageError("A worker takes its work from Temporal. Set STOREDESK_TEMPORAL, as in host:7233.")
    check_setup(settings)

    from app.cluster.worker import work

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())  # on Windows an event loop takes no signal handlers
    with runner_for(settings) as runner:
        runner.run(work(settings, slots, stop, lambda name: tell(f"Working for {name}. Ctrl-C stops.")))
