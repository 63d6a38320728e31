"""`worker`: runs turns and jobs for the servers in front of it."""

from typing import Annotated

import typer

from app.commands.options import ShopOption, settings_for
from app.errors import UsageError
from app.terminal.console import tell

commands = typer.Typer()


@commands.command()
def worker(
    shop: ShopOption = None,
    slots: Annotated[int, typer.Option(min=1, max=1000, help="How many turns and jobs run at once.")] = 50,
) -> None:
    """Run this shop's turns and jobs from Temporal, until stopped."""
    import signal
    import threading

    from app.cluster import check_setup, runner_for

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
