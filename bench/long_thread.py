"""A saved thread of 1,000 turns, with the real workers: `python -m bench.long_thread`."""

import asyncio
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from app.settings import Settings
from app.team import Team
from bench.measure import print_table, require, scratch
from bench.stand_in import MIXED, instant_model
from tests.endpoint import KEY, Endpoint

MARKS = (10, 100, 500, 1000)
SAMPLES = 15


async def turn(team: Team, thread: str) -> float:
    started = time.perf_counter()
    answer = await team.ask(MIXED, thread)
    require(answer.status == "answered", answer.answer)
    return time.perf_counter() - started


async def grow(team: Team, threads: Path, marks: Sequence[int], samples: int) -> list[list[object]]:
    """At each mark the thread alternates with one of the first mark's length, under the same load."""
    rows: list[list[object]] = []
    turns = 0
    for mark in marks:
        for _ in range(mark - turns):
            await turn(team, "long")
        turns = max(turns, mark)
        kilobytes = sum(path.stat().st_size for path in threads.glob("*.sqlite*")) / 1000
        for _ in range(marks[0]):
            await turn(team, "short")
        pairs = [(await turn(team, "long"), await turn(team, "short")) for _ in range(samples)]
        long, short = (statistics.median(seconds) * 1000 for seconds in zip(*pairs, strict=True))
        rows.append([turns, round(kilobytes), kilobytes / turns, long, short, long / short])
        turns += samples
        await team.threads.delete("short")
    return rows


async def main(marks: Sequence[int] = MARKS, samples: int = SAMPLES) -> None:
    with scratch() as home, Endpoint(instant_model) as endpoint:
        settings = {"model": "openai:scripted", "openai_base_url": endpoint.url, "openai_api_key": KEY}
        async with Team(Settings(home=home, **settings)) as team:
            rows = await grow(team, team.state / "threads", marks, samples)
    print_table(["Turns", "Stored kB", "kB a turn", "A turn, ms", f"From turn {marks[0]}, ms", "Ratio"], rows)


if __name__ == "__main__":
    asyncio.run(main())
