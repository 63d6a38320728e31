"""The one pause that a thread has put before people. A decision can reach no other, and reaches it once.

An interrupt's id will not do: it stays the same when a run dies in the approved call, and several wait at
once. So each showing gets an id of its own, saved beside the checkpoint that it belongs to.
"""

from collections.abc import Sequence
from secrets import token_hex
from typing import NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, PendingWrite
from langgraph.types import Interrupt

from graph.events import Pause

SHOWN, CLOSED = "pause_shown", "pause_closed"


class Showing(NamedTuple):
    pause: Pause
    interrupt: str  # the id by which the graph resumes it


class Pauses:
    """For the turn that holds the thread."""

    def __init__(self, checkpointer: BaseCheckpointSaver, config: RunnableConfig) -> None:
        self._checkpointer, self._config = checkpointer, config

    async def waiting(self) -> Showing | None:
        saved = await self._checkpointer.aget_tuple(self._config)
        writes = (saved.pending_writes or []) if saved else []
        closed = {value for _, channel, value in writes if channel == CLOSED}
        shown = [Showing(Pause(**value[0]), value[1]) for _, channel, value in writes if channel == SHOWN]
        return next((s for s in shown or _unrecorded(writes) if s.pause.id not in closed), None)

    async def show(self, interrupts: Sequence[Interrupt]) -> Pause:
        """What is waiting keeps its place and its id. Otherwise the first task's, whichever arrived first."""
        if last := await self.waiting():
            if last in [_showing(interrupt, last.pause.id) for interrupt in interrupts]:
                return last.pause
            await self.close(last.pause)
        new = (_showing(interrupt, token_hex(6)) for interrupt in interrupts)
        pause, interrupt = min(new, key=lambda s: (len(s.pause.tasks[0].id), s.pause.tasks[0].id))
        await self._note(SHOWN, pause, [pause.model_dump(mode="json"), interrupt])
        return pause

    async def close(self, pause: Pause) -> None:
        await self._note(CLOSED, pause, pause.id)

    async def _note(self, channel: str, pause: Pause, value: object) -> None:
        """As the write of a task that the graph does not have, so it passes over it."""
        if saved := await self._checkpointer.aget_tuple(self._config):
            await self._checkpointer.aput_writes(saved.config, [(channel, value)], f"{channel}:{pause.id}")


def _showing(interrupt: Interrupt, id_: str) -> Showing:
    return Showing(Pause.model_validate(interrupt.value | {"id": id_}), interrupt.id)


def _unrecorded(writes: Sequence[PendingWrite]) -> list[Showing]:
    """An older thread has no showings, and a blank id in its interrupts. A lone one is what it showed."""
    found = {i.id: i for _, channel, value in writes if channel == "__interrupt__" for i in value}
    return [_showing(i, i.id) for i in found.values() if "id" in i.value] if len(found) == 1 else []
