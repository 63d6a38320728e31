"""The process behind `--background`. It reads a job's id and the settings from standard input."""

import json
import sys
from contextlib import suppress

from app.cluster import runner_for, team_for
from app.jobs_runner import run_job
from app.settings import Settings
from app.store.jobs import Jobs
from graph.errors import ThreadBusyError


async def _work(settings: Settings, id_: str) -> None:
    async with team_for(settings, here=True) as team:
        with suppress(ThreadBusyError):  # the process that has the job will see the new request
            await run_job(Jobs(settings), id_, team)


if __name__ == "__main__":
    order = json.load(sys.stdin)
    settings = Settings(**order["settings"])
    with runner_for(settings) as runner:
        runner.run(_work(settings, order["job"]))
