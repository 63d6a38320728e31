"""Scores the endpoint path with a model that has no endpoint: it reads requests and types replies.

python -m evals.relay run QUEUE OUT FOLDER ...   asks each FOLDER/questions.jsonl of FOLDER/shop
python -m evals.relay next QUEUE                 waits for requests, and prints them
python -m evals.relay reply QUEUE                reads {"NUMBER": reply, ...} from standard input
"""

import asyncio
import json
import sys
from pathlib import Path

import typer

from evals.relay.mailbox import Mailbox

commands = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None)


@commands.command()
def run(queue: Path, out: Path, folders: list[Path], at_once: int = 20) -> None:
    """Run it again to go on: questions that OUT has are skipped, and replies in QUEUE are reused."""
    from evals.relay.asking import score_all

    asyncio.run(score_all(Mailbox(queue), out, folders, at_once))


@commands.command("next")
def next_requests(queue: Path, wait: float = 240, full: bool = False) -> None:
    """--full prints instructions that were printed before, for a replier who starts midway."""
    print(Mailbox(queue).printed(wait, full))


@commands.command()
def reply(queue: Path) -> None:
    """A reply is text, or the JSON object that the request's schema asks for."""
    try:
        Mailbox(queue).answer(dict(json.load(sys.stdin)))
    except (ValueError, TypeError) as error:
        sys.exit(f"No reply was taken: {error}")


commands()
