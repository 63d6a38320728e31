"""Adds up a turn's model calls, and follows its longest chain of waiting."""

import asyncio
import time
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


def combined(steps: Sequence[Usage]) -> Usage:
    return Usage(
        model_calls=sum(step.model_calls for step in steps),
        cached_calls=sum(step.cached_calls for step in steps),
        prompt_tokens=sum(step.prompt_tokens for step in steps),
        completion_tokens=sum(step.completion_tokens for step in steps),
        rounds=max((step.rounds for step in steps), default=0),
        seconds=max((step.seconds for step in steps), default=0.0),
    )


@contextmanager
def metered(*earlier: Usage) -> Iterator[Usage]:
    """Counts one step's calls. Its rounds and seconds continue those of the `earlier` steps that it awaited.

    Steps that run at once each open their own.
    """
    usage, waited, start = Usage(), combined(earlier), time.monotonic()
    token = _meter.set(usage)
    try:
        yield usage
    finally:
        _meter.reset(token)
        usage.rounds += waited.rounds
        usage.seconds = round(waited.seconds + time.monotonic() - start, 3)


async def at_once(calls: Sequence[Awaitable[T]]) -> list[T]:
    """Runs the calls together, and counts them as one round."""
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
