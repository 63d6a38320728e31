"""Writes to the terminal. Results go to standard output and progress to standard error, always as text."""

import io
import json
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout

import typer

# Control characters start terminal escapes, and bidirectional overrides reorder what is shown.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def use_utf8() -> None:
    """On Windows a pipe defaults to a code page, in which most of the world's text cannot be written."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def inert(text: str) -> str:
    """The text without any character that a terminal would act on."""
    return _CONTROLS.sub("", text)


def show(text: str = "", *, dim: bool = False, bold: bool = False) -> None:
    typer.secho(inert(text), dim=dim or None, bold=bold or None)


def tell(text: str = "") -> None:
    typer.echo(inert(text), err=True)


def show_json(value: object) -> None:
    """One line, flushed. Control characters are escaped rather than dropped, so the data is unchanged."""
    line = json.dumps(value, ensure_ascii=False, allow_nan=False)
    typer.echo(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", line))


def show_either(as_json: bool, value: object, text: str) -> None:
    if as_json:
        show_json(value)
    else:
        show(text)


def stray_output_to_stderr() -> AbstractContextManager[object]:
    """A `print` in a user's tool must not land among the results."""
    return redirect_stdout(sys.stderr)


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> bool:
    """Without a terminal nobody can agree, so the answer is no."""
    return is_interactive() and prompt(f"{question} [y/N]").lower() in ("y", "yes")


def prompt(question: str) -> str:
    """The line typed in reply. Ctrl-C or Ctrl-D raises `typer.Abort`."""
    with _interruptible():
        return typer.prompt(inert(question), default="", show_default=False, err=True).strip()


@contextmanager
def _interruptible() -> Iterator[None]:
    # asyncio takes Ctrl-C to cancel its task, which would leave the prompt waiting.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
