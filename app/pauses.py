"""Records which pause a person was shown, so that a decision applies to that pause alone, and only once.

An interrupt's id will not do: it stays the same when a run dies in the approved call, and several wait at
once. So each showing gets an id of its own, saved beside the checkpoint that it belongs to.
"""

from collections.abc import Sequence
from secrets import token_hex
from typing import NamedTuple

from langgraph.checkpoint.base import PendingWrite
from langgraph.types import Interrupt

from app.threads import OpenThread
from graph.events import Pause

SHOWN, CLOSED = "pause_shown", "pause_closed"


class Showing(NamedTuple):
    pause: Pause
    interrupt: str  # the id by which the graph resumes it


async def waiting_pause(thread: OpenThread) -> Showing | None:
    saved = await thread.latest()
    writes = (saved.pending_writes or []) if saved else []
    closed = {value for _, channel, value in writes if channel == CLOSED}
    shown = [Showing(Pause(**value[0]), value[1]) for _, channel, value in writes if channel == SHOWN]
    return next((s for s in shown or _unrecorded(writes) if s.pause.id not in closed), None)


async def show_pause(thread: OpenThread, interrupts: Sequence[Interrupt]) -> Pause:
    """A pause that still waits keeps its id. Otherwise the first task's is shown, whichever came first."""
    if last := await waiting_pause(thread):
        if last in [_showing(interrupt, last.pause.id) for interrupt in interrupts]:
            return last.pause
        await close_pause(thread, last.pause)
    new = (_showing(interrupt, token_hex(6)) for interrupt in interrupts)
    pause, interrupt = min(new, key=lambda s: (len(s.pause.tasks[0].id), s.pause.tasks[0].id))
    await _record(thread, SHOWN, pause, [pause.model_dump(mode="json"), interrupt])
    return pause


async def close_pause(thread: OpenThread, pause: Pause) -> None:
    await _record(thread, CLOSED, pause, pause.id)


async def _record(thread: OpenThread, channel: str, pause: Pause, value: object) -> None:
    """Saved as the write of a task that the graph does not have, so the graph ignores it."""
    if saved := await thread.latest():
        await thread.checkpointer.aput_writes(saved.config, [(channel, value)], f"{channel}:{pause.id}")


def _showing(interrupt: Interrupt, id_: str) -> Showing:
    return Showing(Pause.model_validate(interrupt.value | {"id": id_}), interrupt.id)


def _unrecorded(writes: Sequence[PendingWrite]) -> list[Showing]:
    """An older thread has no showings, and a blank id in its interrupts. A lone one is what it showed."""
    found = {i.id: i for _, channel, value in writes if channel == "__interrupt__" for i in value}
    return [_showing(i, i.id) for i in found.values() if "id" in i.value] if len(found) == 1 else []
