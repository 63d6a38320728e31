"""The `chat` loop."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import typer

from app.errors import UsageError, explain
from app.terminal.console import is_interactive, show, tell
from app.terminal.display import show_result
from app.terminal.outputs import Outputs, save_as_asked
from app.terminal.runner import Terminal
from app.views.receipts import receipt_of
from graph.events import Answer, Mode
from models.errors import UnusableModelError

HELP = """\
/receipt [e1]   how the last answer's figures were computed
/export FILE    save its table as .csv or .xlsx
/chart FILE     draw it as .png or .svg
/show sales     run steps as they are written, with no model
/quit           leave, as Ctrl-D does. Ctrl-C cancels only the question being answered"""
_COMMANDS = ("/receipt", "/receipts", "/export", "/chart", "/help", "/?", "/")


@dataclass
class Conversation:
    terminal: Terminal
    thread: str
    mode: Mode
    worker: str | None
    review_plan: bool
    receipts: bool
    _last: Answer | None = None

    def hold(self) -> None:
        if is_interactive():
            tell("Ask about orders, figures or policies. /help lists what else you can type.")
        for line in _typed_lines():
            if line.lower() in ("/quit", "/exit", "quit", "exit"):
                return
            try:
                self._obey(line) if line.split()[0] in _COMMANDS else self._answer(line)
            except (KeyboardInterrupt, typer.Abort):
                tell("\nCancelled.")
            except (UnusableModelError, BrokenPipeError):
                raise
            except Exception as error:
                tell(f"Error: {explain(error)}")

    def _answer(self, question: str) -> None:
        team, decide = self.terminal.team, self.terminal.decide
        events = team.stream(question, self.thread, self.mode, self.worker, self.review_plan, decide)
        self._last = self.terminal.follow(events)
        show_result(self._last, self.thread, receipts=self.receipts)
        for line in save_as_asked(self._last, team.shop, team.settings.home):
            show(line)
        show()

    def _obey(self, line: str) -> None:
        command, _, argument = (part.strip() for part in line.partition(" "))
        if command in ("/receipt", "/receipts"):
            self._show_receipts(argument.strip("[]"))
        elif command in ("/export", "/chart") and argument:
            path, shop = Path(argument.strip("\"'")).expanduser(), self.terminal.team.shop
            export, chart = (path, None) if command == "/export" else (None, path)
            Outputs(export, chart, shop.folder).save_answer(self._answered(), shop)
        else:
            tell(HELP)

    def _show_receipts(self, wanted: str) -> None:
        evidence = self._answered().evidence
        chosen = [item for item in evidence if wanted in ("", item.id)]
        if not chosen:
            choices = ", ".join(item.id for item in evidence) or "none"
            raise UsageError(f"The last answer has no such source. Its sources: {choices}.")
        show("\n".join(map(receipt_of, chosen)))

    def _answered(self) -> Answer:
        if self._last is None:
            raise UsageError("Ask a question first.")
        return self._last


def _typed_lines() -> Iterator[str]:
    if not is_interactive():
        yield from filter(None, map(str.strip, sys.stdin))
        return
    with suppress(ImportError):  # Windows has none
        import readline  # noqa: F401  (importing it gives `input` line editing and history)
    while True:
        try:
            if line := input("> ").strip():
                yield line
        except KeyboardInterrupt:
            tell("\nCtrl-D or /quit leaves.")
        except EOFError:
            tell()
            return
