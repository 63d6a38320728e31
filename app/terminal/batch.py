"""One answer for each line of questions, whatever the line holds."""

import codecs
from collections.abc import Iterator
from typing import Any, BinaryIO

from pydantic import BaseModel, ValidationError

from app.errors import UsageError, explain, first_problem
from app.terminal.runner import Terminal
from graph.events import Answer, Mode

MAX_LINE_BYTES = 1_000_000


class _Line(BaseModel, coerce_numbers_to_str=True):
    question: str
    thread: str | None = None


def answer_lines(
    stream: BinaryIO, terminal: Terminal, mode: Mode, worker: str | None
) -> Iterator[dict[str, Any]]:
    """Reads a line only once the last is answered, so a program can hold a conversation over pipes."""
    for line in _lines(stream):
        try:
            asked = _parsed(line)
            turn = terminal.team.ask(
                asked.question, asked.thread or None, mode, worker, decide=terminal.decide
            )
            answer = terminal.run(turn).model_dump(mode="json")
        except Exception as error:
            message = explain(error)
            answer = Answer(status="declined", answer=message).model_dump(mode="json") | {"error": message}
        yield answer


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """Blank lines are passed over. Of one that is too long, only enough is kept to tell."""
    while line := stream.readline(MAX_LINE_BYTES + 1):
        rest = line
        while len(rest) > MAX_LINE_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(MAX_LINE_BYTES + 1)
        if line.strip():
            yield line.removeprefix(codecs.BOM_UTF8)


def _parsed(line: bytes) -> _Line:
    if len(line) > MAX_LINE_BYTES:
        raise UsageError(f"The line is over {MAX_LINE_BYTES:,} bytes. Put one question on each line.")
    try:
        return _Line.model_validate_json(line)
    except ValidationError as error:
        raise UsageError(f'{first_problem(error)}. Write each line as {{"question": "..."}}.') from None
