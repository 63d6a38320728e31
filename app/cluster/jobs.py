"""Jobs on workers. A job is a folder of files, so all machines mount one place for them."""

import asyncio
from uuid import uuid4

from app.cluster.team import name_of
from app.cluster.temporal import Temporal
from app.settings import Settings
from app.store.jobs import Job, Jobs
from data.storage import write_atomically
from graph.errors import ClusterError


class RemoteJobs(Jobs):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._shop = name_of(settings)
        assert settings.shared, "check_setup requires it"
        self._root = settings.shared / Temporal(settings, self._shop).queue

    def launch(self, id_: str) -> Job:
        folder = self.folder(id_)
        if not folder.is_running():
            write_atomically(folder.starting, b"")
            try:
                asyncio.run(self._hand_over(id_))
            except ClusterError:
                folder.starting.unlink(missing_ok=True)  # it shows as interrupted, and can be resumed
                raise
        return self.show(id_)

    async def _hand_over(self, id_: str) -> None:
        temporal = Temporal(self._settings, self._shop)
        await temporal.connect()
        # Any id will do: the job's lock admits one run at a time.
        await temporal.start("job", id_, workflow_id=f"job-{uuid4().hex}")
