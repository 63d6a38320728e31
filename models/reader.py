"""The trained reader: the default model with our adapter, and a search through what it might write."""

import asyncio
import heapq
import math
import os
import threading
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from models.background import in_background
from models.errors import ModelError
from models.llama import start_server
from models.llama_process import ServerProcess
from models.trace import Call, announce
from models.usage import count_call
from models.weights import DEFAULT_MODEL, Weights

ADAPTER = Path(__file__).with_name("reader.gguf")
START_TOKEN = 1  # <|im_start|>, before every input, as in training

_CONTEXT_TOKENS, _MAX_TOKENS = 2048, 200
_CHOICES = 6  # tokens considered in each place
_MAX_DETOURS = 8
_LEAST_SHARE = 0.001  # no detour is taken below this share of the first candidate's probability
_HEAD_START = math.log(3)  # a whole line goes before a beginning that is up to three times as likely
_ANY_LINE = r'root ::= [^\n]* "\n"'


class Candidate(NamedTuple):
    text: str
    probability: float  # the model's own, not rescaled for what the grammar forbids


@dataclass(frozen=True)
class _Path:
    surprise: float = 0.0  # the negative log probability
    tokens: tuple[int, ...] = ()
    written: bytes = b""

    def then(self, token: dict[str, Any]) -> "_Path":
        surprise = self.surprise - token["logprob"]
        return _Path(surprise, (*self.tokens, token["id"]), self.written + bytes(token["bytes"]))

    @property
    def finished(self) -> bool:
        return self.written.endswith(b"\n")

    def __lt__(self, other: "_Path") -> bool:
        return self.surprise - self.finished * _HEAD_START < other.surprise - other.finished * _HEAD_START


class Reader:
    def __init__(self, adapter: Path) -> None:
        self._adapter, self._weights = adapter, Weights(DEFAULT_MODEL)
        self._server: Any = None
        self._early: ServerProcess | None = None
        self._starting = threading.Lock()

    async def start(self) -> None:
        if self._server is None:
            await in_background(self._start)

    def start_early(self, text: str = "", grammar: str = "") -> None:
        """Loads the model and reads `text` in a child process, while this one imports.

        It downloads nothing, and leaves errors to `start`.
        """
        if self._server is None and self._early is None and (gguf := self._weights.on_disk()):
            first = _request(text, _Path(), grammar) if text else {}
            self._early = ServerProcess(gguf, _CONTEXT_TOKENS, self._adapter, first)

    def _start(self) -> None:
        with self._starting:
            if self._server is None and self._early and self._early.wait_until_loaded():
                self._server = self._early
            if self._server is None:
                self._server = start_server(self._weights.obtain(), _CONTEXT_TOKENS, adapter=self._adapter)

    async def candidates(self, text: str, grammar: str) -> AsyncIterator[Candidate]:
        """The greedy line, then the best of those that take another token somewhere along an earlier one."""
        first, *detours = await self._continued(text, _Path(), grammar)
        if first.finished:
            yield _candidate(first)
        from models.gbnf import pattern_of

        # llama.cpp cannot start a grammar in mid-text, so a detour runs free and is tested here.
        allowed = partial((await in_background(partial(pattern_of, grammar))).fullmatch, partial=True)
        limit = first.surprise - math.log(_LEAST_SHARE)
        seen, taken = {first.written}, 0
        heapq.heapify(detours)
        while detours and (path := heapq.heappop(detours)).surprise < limit:
            if path.written in seen or not allowed(path.written):
                continue
            seen.add(path.written)
            if path.finished:
                yield _candidate(path)
            elif (taken := taken + 1) <= _MAX_DETOURS:
                for onward in await self._continued(text, path, _ANY_LINE):
                    heapq.heappush(detours, onward)

    async def _continued(self, text: str, path: _Path, grammar: str) -> list[_Path]:
        """The path continued greedily to its end, then each path that takes another token on the way."""
        request, started = _request(text, path, grammar), time.monotonic()
        # Not on a daemon thread: a process that ends in the middle of this short call would crash.
        reply = await asyncio.to_thread(self._server.handle_completions, request)
        if "error" in reply:
            raise ModelError(
                f"The message could not be read ({reply['error']['message']}). Try a shorter one."
            )
        turnings = []
        for token in reply["choices"][0]["logprobs"]["content"]:
            if not path.finished:
                turnings += [
                    path.then(other) for other in token["top_logprobs"] if other["id"] != token["id"]
                ]
                path = path.then(token)
        _record(request["prompt"][1], path, reply, time.monotonic() - started)
        return [path, *turnings]


def _request(text: str, path: _Path, grammar: str) -> dict[str, Any]:
    text = text.encode(errors="replace").decode().replace("<|", "< |")  # a control token stays text
    return {
        "prompt": [START_TOKEN, text, *path.tokens],
        "grammar": grammar,
        "max_tokens": _MAX_TOKENS,
        "temperature": 0,
        "samplers": ["temperature"],
        "n_probs": _CHOICES,
    }


def _candidate(path: _Path) -> Candidate:
    return Candidate(path.written.decode(errors="replace").strip(), math.exp(-path.surprise))


def _record(text: str, path: _Path, reply: dict[str, Any], seconds: float) -> None:
    call = Call(
        model=DEFAULT_MODEL,
        purpose="read",
        messages=[{"role": "user", "content": text}],
        reply=_candidate(path).text,
        prompt_tokens=reply["usage"]["prompt_tokens"],
        cached_tokens=reply["timings"]["cache_n"],
        completion_tokens=reply["usage"]["completion_tokens"],
        seconds=seconds,
    )
    count_call(call.prompt_tokens, call.completion_tokens)
    announce(call)


def shared_reader() -> Reader:
    """One for the process. STOREDESK_ADAPTER names an adapter to try in place of the shipped one."""
    return _reader_with(Path(os.environ.get("STOREDESK_ADAPTER") or ADAPTER))


_reader_with = cache(Reader)
