"""A turn that one worker may begin and another finish."""

from collections.abc import AsyncGenerator
from typing import cast

from app.cluster.runs import RunRequest
from app.turn import Run
from graph.events import Event
from graph.state import Question


class SharedRun(Run):
    async def position(self) -> str:
        """The latest checkpoint's id, which changes as soon as a question has been taken in."""
        saved = await self._thread.checkpointer.aget(self._config)
        return saved["id"] if saved else ""

    def begin(self, request: RunRequest) -> AsyncGenerator[Event, None]:
        return self.ask(cast(Question, request.asked)) if request.asked else self.resume(request.decision)

    async def take_over(self, request: RunRequest, began_at: str) -> AsyncGenerator[Event, None]:
        """No question is asked twice, and no decision is given twice: an approved call may have run."""
        saved = await self._thread.checkpointer.aget(self._config)
        if not saved or (request.asked and saved["id"] == began_at):
            return self.begin(request)
        return self._drive((request.asked or saved["channel_values"])["mode"], None)
