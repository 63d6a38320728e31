"""`--trace`: every prompt, reply, tool call and token count, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from app.terminal.console import tell
from graph.trace import ToolCall, traced_tools
from models.trace import Call, traced


@contextmanager
def tracing() -> Iterator[None]:
    with traced(_show_model_call), traced_tools(_show_tool_call):
        yield


def _show_model_call(call: Call) -> None:
    tokens = f"{call.prompt_tokens} tokens in ({call.cached_tokens} cached), {call.completion_tokens} out"
    lines = [
        f"── model call: {call.purpose} on {call.model}, {tokens}, {call.seconds:.2f} s",
        *(f"[{message['role']}] {message['content']}" for message in call.messages),
        f"[error] {call.error}" if call.error else f"[reply] {call.reply}",
    ]
    tell("\n".join(lines))


def _show_tool_call(call: ToolCall) -> None:
    outcome = f"[error] {call.error}" if call.error else f"[output] {call.output}"
    tell(f"── tool call: {call.tool}, {call.seconds:.2f} s\n[input] {call.input}\n{outcome}")
