"""Runs a team's turns from a command: shows their progress, and asks the user for decisions."""

import os
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine
from contextlib import AsyncExitStack, aclosing, nullcontext
from contextvars import copy_context
from typing import Any, Self, TypeVar

from app.cluster import runner_for, team_for
from app.settings import Settings
from app.terminal.checklist import Checklist
from app.terminal.console import confirm, is_interactive, prompt, stray_output_to_stderr, tell
from app.terminal.display import describe_pause
from app.terminal.trace import tracing
from app.threads import MemoryThreads
from app.turn import refuse
from graph.events import Answer, Decision, Event, Pause, answer_of
from graph.plan import Task

T = TypeVar("T")


class Terminal:
    """Blocking, over one event loop. Ctrl-C cancels the running turn and leaves the terminal usable."""

    def __init__(self, settings: Settings, *, saved: bool, trace: bool = False) -> None:
        """Named threads are kept if `saved`, and otherwise last as long as the terminal."""
        self.team = team_for(settings, here=True)
        if not saved:
            self.team.threads = MemoryThreads()
        self.checklist = Checklist(in_place=not trace)
        self._trace = trace
        # With nobody to ask, only a saved thread can wait for a decision.
        self.decide = self._ask_user if is_interactive() else None if saved else refuse
        self._runner = runner_for(settings)
        self._stack = AsyncExitStack()

    def __enter__(self) -> Self:
        self.run(self._stack.enter_async_context(self.team))
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with self._runner:
            self.run(self._stack.aclose())
            if isinstance(error, KeyboardInterrupt):
                # A normal exit waits for a download or an index build, though either survives being cut off.
                tell("\nCancelled.")
                os._exit(130)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            with stray_output_to_stderr(), tracing() if self._trace else nullcontext():
                return self._runner.run(work, context=copy_context())
        finally:
            self.checklist.stop()

    def follow(self, events: AsyncGenerator[Event, None]) -> Answer:
        """Runs a turn to its answer, and shows its tasks as a checklist meanwhile."""

        async def shown() -> AsyncIterator[Event]:
            async with aclosing(events):
                async for event in events:
                    self.checklist.update(event)
                    yield event

        return self.run(answer_of(shown()))

    async def _ask_user(self, pause: Pause) -> Decision:
        self.checklist.stop()
        tell(describe_pause(pause))
        if pause.kind == "call":
            return Decision(action="approve" if confirm("Allow it?") else "reject")
        choice = prompt("Run this plan? [y]es, [e]dit, [N]o").lower()
        if choice in ("e", "edit"):
            return _edited(pause.tasks)
        return Decision(action="approve" if choice in ("y", "yes") else "reject")


def _edited(tasks: list[Task]) -> Decision:
    tell("Type new words for a task, - to drop it, or nothing to keep it.")
    wording = {task.id: prompt(f"{task.id} {task.worker}") or task.task for task in tasks}
    kept = {task_id for task_id, words in wording.items() if words != "-"}
    edited = [
        task.model_copy(update={"task": wording[task.id], "needs": [n for n in task.needs if n in kept]})
        for task in tasks
        if task.id in kept
    ]
    return Decision(action="edit", tasks=edited) if edited else Decision(action="reject")
