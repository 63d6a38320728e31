"""`--trace`: every prompt, reply, tool call and token count, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from app.terminal.console import tell
from models.trace import Call, traced
from tools.evidence import Evidence

_tool_tracer: ContextVar[BaseCallbackHandler | None] = ContextVar("tool_tracer", default=None)
register_configure_hook(_tool_tracer, inheritable=True)


@contextmanager
def tracing() -> Iterator[None]:
    """Tasks started inside the block are heard too."""
    token = _tool_tracer.set(_ToolTracer())
    try:
        with traced(_show_model_call):
            yield
    finally:
        _tool_tracer.reset(token)


def _show_model_call(call: Call) -> None:
    tokens = f"{call.prompt_tokens} tokens in ({call.cached_tokens} cached), {call.completion_tokens} out"
    lines = [
        f"── model call: {call.purpose} on {call.model}, {tokens}, {call.seconds:.2f} s",
        *(f"[{message['role']}] {message['content']}" for message in call.messages),
        f"[error] {call.error}" if call.error else f"[reply] {call.reply}",
    ]
    tell("\n".join(lines))


class _ToolTracer(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self._running: dict[UUID, tuple[str, str, float]] = {}

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **_: Any) -> None:
        self._running[run_id] = serialized["name"], input_str, time.monotonic()

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        items = output if isinstance(output, list) else [output]
        texts = (item.text if isinstance(item, Evidence) else str(item) for item in items)
        self._show(run_id, "[output] " + "\n".join(texts))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._show(run_id, f"[error] {error}")

    def _show(self, run_id: UUID, outcome: str) -> None:
        tool, given, started = self._running.pop(run_id)
        tell(f"── tool call: {tool}, {time.monotonic() - started:.2f} s\n[input] {given}\n{outcome}")
