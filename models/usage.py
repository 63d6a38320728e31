"""Counts the model calls made inside a block of code."""

import asyncio
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from pydantic import BaseModel

T = TypeVar("T")


class Usage(BaseModel):
    model_calls: int = 0
    cached_calls: int = 0  # of those, the ones answered from the reply cache
    rounds: int = 0  # the longest chain of calls that waited on each other
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0


_meter: ContextVar[Usage | None] = ContextVar("meter", default=None)


@contextmanager
def metered() -> Iterator[Usage]:
    """Count one step's calls, which follow each other. Steps that run at once each open their own."""
    usage = Usage()
    token = _meter.set(usage)
    try:
        yield usage
    finally:
        _meter.reset(token)


async def at_once(calls: Sequence[Awaitable[T]]) -> list[T]:
    """Calls that run together are one round."""
    usage = _meter.get() or Usage()
    before = usage.rounds
    results = await asyncio.gather(*calls)
    usage.rounds = min(usage.rounds, before + 1)
    return results


def count_call(prompt_tokens: int, completion_tokens: int, cached: bool = False) -> None:
    if usage := _meter.get():
        usage.model_calls += 1
        usage.cached_calls += cached
        usage.rounds += 1
        usage.prompt_tokens += prompt_tokens
        usage.completion_tokens += completion_tokens
