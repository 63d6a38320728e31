"""What is sent to a chat model, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Prompt:
    """Stable text comes first, so that the model's prompt cache can keep it."""

    purpose: str  # "plan", "analyst", "synthesis", ...: names the call in traces and its cached prefix
    system: str
    user: str
    examples: Sequence[tuple[str, str]] = ()  # (user, assistant) pairs; the same on every call
    history: Sequence[tuple[str, str]] = ()  # (user, assistant) pairs; the oldest go first if room is short
    max_tokens: int = 600
    grammar: str | None = None  # GBNF; only a guided model is given one


@dataclass(frozen=True)
class Completion:
    """What the server sent."""

    text: str  # as it came, reasoning included
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0
    replayed: bool = False  # from the reply cache
