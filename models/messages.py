"""A prompt as chat messages, cut to fit the model's context."""

import re
from collections.abc import Iterable
from dataclasses import replace

from models.prompt import Prompt

Message = dict[str, str]

_BYTES_A_TOKEN = 3  # prose takes about 4; tables and code take fewer
_TOKENS_A_MESSAGE = 5
_CONTROL_TOKEN = re.compile(r"<(?=\|\w+\|>)")


def stable_messages(prompt: Prompt) -> list[Message]:
    return [_message("system", prompt.system), *_exchanges(prompt.examples)]


def messages_of(prompt: Prompt) -> list[Message]:
    return [*stable_messages(prompt), *_exchanges(prompt.history), _message("user", prompt.user)]


def estimate_tokens(*texts: str) -> int:
    """An estimate on the high side, since the model's own tokenizer is not available."""
    return sum(len(text.encode(errors="replace")) // _BYTES_A_TOKEN + _TOKENS_A_MESSAGE for text in texts)


def room_needed(prompt: Prompt) -> int:
    return estimate_tokens(*(message["content"] for message in messages_of(prompt))) + prompt.max_tokens


def fitted(prompt: Prompt, context_tokens: int) -> Prompt:
    """The prompt with as much of its newest history as there is room for."""
    room = context_tokens - room_needed(replace(prompt, history=()))
    first = len(prompt.history)
    while first and (room := room - estimate_tokens(*prompt.history[first - 1])) >= 0:
        first -= 1
    return replace(prompt, history=prompt.history[first:])


def shortened(prompt: Prompt) -> Prompt | None:
    """The prompt with half its history, or else half its examples. None: nothing is left to drop."""
    if prompt.history:
        return replace(prompt, history=prompt.history[(len(prompt.history) + 1) // 2 :])
    if prompt.examples:
        return replace(prompt, examples=prompt.examples[: len(prompt.examples) // 2])
    return None


def _exchanges(pairs: Iterable[tuple[str, str]]) -> list[Message]:
    return [
        _message(role, text) for pair in pairs for role, text in zip(("user", "assistant"), pair, strict=True)
    ]


def _message(role: str, text: str) -> Message:
    text = _CONTROL_TOKEN.sub("< ", text)  # or llama.cpp would let a quoted <|im_end|> end the message
    # Undecodable bytes on a command line arrive as lone surrogates, which JSON cannot carry.
    return {"role": role, "content": text.encode(errors="replace").decode()}
