"""The plan as a checklist on standard error: redrawn in place at a terminal, a line a change elsewhere."""

from rich.console import Console
from rich.live import Live
from rich.text import Text

from app.terminal.console import inert, tell
from graph.events import Event, Planned, TaskFinished, TaskStarted
from graph.plan import Task

MARKS = {
    "waiting": ("○", "dim"),
    "running": ("▸", "cyan"),
    "done": ("✓", "green"),
    "empty": ("–", "yellow"),
    "skipped": ("–", "yellow"),
    "failed": ("✗", "red"),
}


class Checklist:
    def __init__(self, *, in_place: bool) -> None:
        self._console = Console(stderr=True)
        self._in_place = in_place and self._console.is_terminal
        self._lines: dict[str, Text] = {}
        self._live: Live | None = None

    def update(self, event: Event) -> None:
        match event:
            case Planned(tasks=tasks):
                for task in tasks:
                    self._mark(task, "waiting")
            case TaskStarted(task=task):
                self._mark(task, "running")
            case TaskFinished(task=finished):
                self._mark(finished, finished.status)

    def stop(self) -> None:
        """Leaves the list as it stands. A later event starts a new one below."""
        if self._live:
            self._live.stop()
        self._live, self._lines = None, {}

    def _mark(self, task: Task, state: str) -> None:
        mark, style = MARKS[state]
        outcome = f" ({state})" if state in ("empty", "skipped", "failed") else ""
        words = inert(" ".join(task.task.split()))
        line = Text.assemble((mark, style), " ", (inert(task.worker), "bold"), ": ", words, (outcome, style))
        self._lines[task.id] = line
        if self._in_place:
            self._redraw()
        elif state not in ("waiting", "running"):
            tell(line.plain)

    def _redraw(self) -> None:
        if not self._live:
            self._live = Live(
                console=self._console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
            )
            self._live.start()
        # The empty last line is where a download or an index build draws its progress bar.
        self._live.update(Text("\n").join([*self._lines.values(), Text()]), refresh=True)
