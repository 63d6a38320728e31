"""The chat model, embedded or behind an endpoint: a prompt goes in, text or a Pydantic object comes out."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path
from pydantic import BaseModel

from models.addresses import OPENAI_URL
from models.embedded import Embedded, shared_model
from models.endpoint import Endpoint
from models.errors import BadReplyError, ModelError, UnusableModelError
from models.failures import PassingError, RejectedError, TooLongError
from models.formats import JsonMode, asking_for
from models.messages import estimate_tokens, fitted, messages_of, room_needed, shortened
from models.parsing import parse, without_reasoning
from models.prompt import Completion, Prompt
from models.reader import Candidate, Reader, shared_reader
from models.replies import ReplyCache
from models.trace import Call, announce
from models.usage import count_call
from models.weights import DEFAULT_MODEL, Weights

T = TypeVar("T", bound=BaseModel)

_EMBEDDED_CONTEXT, _ENDPOINT_CONTEXT = 4096, 32_768
_EMBEDDED_SECONDS, _ENDPOINT_SECONDS = 600.0, 120.0
_REASONING_TOKENS = 6000


class Chat:
    def __init__(
        self,
        source: Endpoint | Embedded,
        guided: bool,
        context_tokens: int,
        timeout: float,
        replies: Path | None = None,
        reader: Reader | None = None,
    ) -> None:
        self.guided = guided  # a small model, which code holds to grammars
        self.context_tokens = context_tokens
        self._source = source
        self._reader = reader
        self._timeout = timeout
        self._replies = ReplyCache(replies) if replies else None
        self._json_mode = JsonMode.SCHEMA
        self._reasons = False
        self._loads = 0

    @property
    def name(self) -> str:
        return self._source.name

    @property
    def embedded(self) -> bool:
        return isinstance(self._source, Embedded)

    @property
    def reads_requests(self) -> bool:
        """Whether this is the trained reader, which needs no prompt and gives `candidates`."""
        return self._reader is not None

    @property
    def is_large(self) -> bool:
        """Whether the model can be trusted to plan in its own words, and to write prose."""
        return not self.guided

    @property
    def is_slow(self) -> bool:
        """Whether the model probably runs on a CPU, where calls queue behind each other."""
        return self.embedded or self.guided

    @property
    def loading(self) -> bool:
        """Whether the model is being downloaded, converted or started. Time limits leave that time out."""
        return self._loads > 0

    async def reply(self, prompt: Prompt) -> str:
        """Raises BadReplyError if the reply was cut off: half a query or sentence can mislead."""
        grammar = {"grammar": prompt.grammar} if self.guided and prompt.grammar else {}
        return await self._reply(prompt, grammar)

    async def candidates(self, model_input: str, grammar: str) -> AsyncGenerator[Candidate, None]:
        """Distinct readings, each found when asked for: the greedy one, then by falling probability."""
        if self._reader is None:
            raise UnusableModelError(f"{self.name} is not the trained reader. Unset STOREDESK_MODEL.")
        await self.load()
        async for candidate in self._reader.candidates(model_input, grammar):
            yield candidate

    async def structured(self, prompt: Prompt, schema: type[T]) -> T:
        """A reply that does not fit the schema goes back to the model once, with what is wrong."""
        text = await self._json_text(prompt, schema)
        try:
            return parse(text, schema)
        except BadReplyError as problem:
            complaint = f"That reply cannot be used: {problem}. Reply again, with the JSON object alone."
        if not self.guided:
            self._json_mode = self._json_mode.after_bad_reply(text)
        # In one message with the question, which is never dropped for lack of room.
        repair = replace(prompt, user=f"{prompt.user}\n\nYou replied:\n{text}\n\n{complaint}")
        text = await self._json_text(repair, schema)
        try:
            return parse(text, schema)
        except BadReplyError as problem:
            raise BadReplyError(
                f"The model's {prompt.purpose} reply cannot be used: {problem}. "
                "Ask again in other words, or set STOREDESK_MODEL to a stronger model."
            ) from None

    async def load(self) -> None:
        """Download and load an embedded model now, rather than in the first call."""
        await self._while_loading((self._reader or self._source).start())

    async def _while_loading(self, loading: Awaitable[None]) -> None:
        self._loads += 1
        try:
            await loading
        finally:
            self._loads -= 1

    async def probe(self) -> str:
        """One line on the model that is set. An endpoint is asked something; nothing is downloaded."""
        if isinstance(self._source, Embedded):
            path = self._source.weights.on_disk()
            state = f"{path.stat().st_size / 1e9:.1f} GB on disk" if path else "fetched on first use"
            return f"{self.name}, embedded ({state})"
        await self._fitting(Prompt("check", "Reply in one word.", "Say OK.", max_tokens=200), {})
        return f"{self._source.identity} (answers)"

    async def _json_text(self, prompt: Prompt, schema: type[BaseModel]) -> str:
        """Asks in the strictest mode that the endpoint takes, and remembers it."""
        mode = self._json_mode
        while True:
            try:
                text = await self._reply(*asking_for(schema, prompt, mode))
            except (RejectedError, PassingError) as error:
                if mode is JsonMode.TEXT or (isinstance(error, PassingError) and error.status != 500):
                    raise
                mode = mode.simpler()
            else:
                self._json_mode = max(self._json_mode, mode)
                return text

    async def _reply(self, prompt: Prompt, extra: dict[str, Any]) -> str:
        completion = await self._with_room_to_reason(prompt, extra)
        if completion.cut_off:
            raise BadReplyError(
                f"The model's {prompt.purpose} reply was cut off at its length limit. Ask for less at once."
            )
        return completion.text if "grammar" in extra else without_reasoning(completion.text)

    async def _with_room_to_reason(self, prompt: Prompt, extra: dict[str, Any]) -> Completion:
        """Reasoning counts against the token limit, so a model seen to reason is given more."""
        if not self._reasons:
            completion = await self._fitting(prompt, extra)
            if self.guided or not (completion.cut_off and _spent_on_reasoning(completion)):
                return completion
            self._reasons = True
        room = min(_REASONING_TOKENS, self.context_tokens // 4)
        return await self._fitting(replace(prompt, max_tokens=prompt.max_tokens + room), extra)

    async def _fitting(self, prompt: Prompt, extra: dict[str, Any]) -> Completion:
        while True:
            prompt = fitted(prompt, self.context_tokens)
            try:
                return await self._recorded(prompt, extra)
            except TooLongError as error:
                limit = error.limit or room_needed(prompt) * 3 // 4
                self.context_tokens = min(self.context_tokens, limit)
                if not (shorter := shortened(prompt)):
                    raise
                prompt = shorter

    async def _recorded(self, prompt: Prompt, extra: dict[str, Any]) -> Completion:
        call = Call(model=self.name, purpose=prompt.purpose, messages=messages_of(prompt))
        started = time.monotonic()
        try:
            request = (self._source.identity, call.messages, prompt.max_tokens, extra)
            if not (completion := self._replies and self._replies.get(request)):
                completion = await self._complete(prompt, extra)
                if self._replies:
                    self._replies.put(request, completion)
        except ModelError as error:
            call.error = str(error)
            raise
        else:
            count_call(completion.prompt_tokens, completion.completion_tokens, completion.replayed)
            call.reply, call.cached_tokens = completion.text, completion.cached_tokens
            call.prompt_tokens = completion.prompt_tokens
            call.completion_tokens = completion.completion_tokens
            return completion
        finally:
            call.seconds = time.monotonic() - started
            announce(call)

    async def _complete(self, prompt: Prompt, extra: dict[str, Any]) -> Completion:
        await self._while_loading(self._source.start())
        deadline = asyncio.get_running_loop().time() + self._timeout
        try:
            async with asyncio.timeout_at(deadline), self._source.ready_for(prompt) as client:
                return await client.complete(prompt, extra, deadline)
        except TimeoutError:
            raise ModelError(
                f"The model gave no reply within {self._timeout:g} seconds. "
                "Try again, or raise STOREDESK_TIMEOUT."
            ) from None


def _spent_on_reasoning(completion: Completion) -> bool:
    """Whether more tokens were used than the reply shows. Not every server reports reasoning."""
    shown = without_reasoning(completion.text)
    return not shown or completion.completion_tokens > estimate_tokens(shown)


def open_chat(
    spec: str | None,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    cache: Path | None = None,
    guided: bool | None = None,
    context_tokens: int | None = None,
    timeout: float | None = None,
    replies: Path | None = None,
) -> Chat:
    """The model that `spec` names, as in STOREDESK_MODEL. Nothing loads until the first call.

    `cache` holds an embedded model's evaluated prefixes. With `replies`, a folder, a repeated
    prompt is answered from disk.
    """
    kind, _, name = (part.strip() for part in (spec or f"local:{DEFAULT_MODEL}").partition(":"))
    if kind == "openai" and name:
        url = (base_url or OPENAI_URL).strip().rstrip("/").removesuffix("/chat/completions")
        endpoint = Endpoint(name, url, (api_key or "").strip() or None)
        context_tokens = context_tokens or _ENDPOINT_CONTEXT
        return Chat(endpoint, bool(guided), context_tokens, timeout or _ENDPOINT_SECONDS, replies)
    if kind == "local" and name:
        weights = Weights(name)
        context_tokens = context_tokens or _EMBEDDED_CONTEXT
        embedded = shared_model(weights, (cache or user_cache_path("storedesk")) / "prefixes", context_tokens)
        guided = weights.small if guided is None else guided
        reader = shared_reader() if name == DEFAULT_MODEL else None
        return Chat(embedded, guided, context_tokens, timeout or _EMBEDDED_SECONDS, replies, reader)
    raise UnusableModelError(
        "STOREDESK_MODEL must be openai:NAME, local:PATH or local:HUB_REPO. Unset it for the embedded model."
    )
