"""One OpenAI-compatible server, reached through ChatOpenAI: bounded waits, retries and clear errors."""

import asyncio
import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import openai
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

from models.addresses import OPENAI_URL, is_loopback, key_header, split_query, tls_context
from models.background import PerLoop
from models.errors import ModelError, UnusableModelError
from models.failures import (
    OutOfRoomError,
    PassingError,
    RejectedError,
    brief,
    failure_behind,
    failure_of,
    status_in,
)
from models.messages import Message, estimate_tokens, messages_of
from models.prompt import Completion, Prompt

_ATTEMPTS = 3
_FIRST_PAUSE_SECONDS = 0.5
_CONNECT_SECONDS = 10
_SHORTEST_KEY = 8
_OTHER_SPELLING = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class Client:
    """Remembers which parameters its server rejects. The caller limits how long a call may take."""

    def __init__(self, model: str, base_url: str, api_key: str | None, where: str) -> None:
        self._model = model
        self._base_url = base_url
        self._key = api_key
        self._where = where  # how messages name the server
        self._llm = PerLoop(lambda: _connect(model, base_url, api_key))
        # Ollama and DeepSeek read only the old spelling; OpenAI's reasoning models only the new one.
        self._limit_name = "max_completion_tokens" if base_url == OPENAI_URL else "max_tokens"
        self._takes_temperature = True
        self._has_answered = False

    async def complete(self, prompt: Prompt, extra: dict[str, Any], deadline: float) -> Completion:
        for _ in range(_ATTEMPTS):
            limit_name = self._limit_name
            body = {limit_name: prompt.max_tokens, **extra}
            if self._takes_temperature:
                body["temperature"] = 0.0
            try:
                return await self._retrying(prompt, body, deadline)
            except OutOfRoomError:
                spent = estimate_tokens(*(message["content"] for message in messages_of(prompt)))
                return Completion("", True, spent, prompt.max_tokens)
            except RejectedError as error:
                rejection = error
            if "temperature" in body and "temperature" in str(rejection).lower():
                self._takes_temperature = False
            elif limit_name in str(rejection):
                self._limit_name = _OTHER_SPELLING[limit_name]
            else:
                break
        raise rejection

    async def post(self, path: str, **body: Any) -> Any:
        """One of llama.cpp's own routes, which lie beside /v1."""
        with self._errors_explained():
            url = self._base_url.removesuffix("/v1") + path
            return await self._llm.get().root_async_client.post(url, body=body, cast_to=object)

    async def _retrying(self, prompt: Prompt, body: dict[str, Any], deadline: float) -> Completion:
        for attempt in range(_ATTEMPTS - 1):
            try:
                return await self._send(prompt, body)
            except PassingError as error:
                pause = error.wait or _FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.5, 1)
                if asyncio.get_running_loop().time() + pause >= deadline:
                    raise
                await asyncio.sleep(pause)
        return await self._send(prompt, body)

    async def _send(self, prompt: Prompt, body: dict[str, Any]) -> Completion:
        messages = messages_of(prompt)
        with self._errors_explained():
            # In extra_body, parameters keep their spelling and the reply is left for us to parse.
            answer = await self._llm.get().ainvoke(messages, {"run_name": prompt.purpose}, extra_body=body)
            completion = _completion_of(answer, messages)
        self._has_answered = True
        if failure := failure_behind(answer.response_metadata.get("finish_reason"), self._where):
            raise failure
        return completion

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        """Turns the client's errors into ours, without their causes: those may hold the key."""
        try:
            yield
        except openai.APIStatusError as error:
            said, headers = self._without_key(_error_text(error.body)), error.response.headers
            raise failure_of(error.status_code, said, headers, self._where, self._model) from None
        except openai.APIConnectionError as error:
            raise self._connection_failure(error) from None
        except (ValueError, TypeError, LookupError, AttributeError, openai.OpenAIError) as error:
            # ChatOpenAI raises these for a 200 with another body, such as a proxy's sign-in page.
            said = brief(self._without_key(str(error)))
            raise ModelError(
                f"{self._where} sent no chat completion ({said}). Check OPENAI_BASE_URL."
            ) from None

    def _connection_failure(self, error: BaseException) -> ModelError:
        while isinstance(error, openai.APIConnectionError) and error.__cause__:
            error = error.__cause__
        reason = brief(self._without_key(str(error))) or type(error).__name__
        unreached = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
        if not unreached:
            return PassingError(f"{self._where} broke off its reply ({reason}). Try again.")
        message = (
            f"{self._where} cannot be reached ({reason}). Check OPENAI_BASE_URL, and that it is running."
        )
        return PassingError(message) if self._has_answered else UnusableModelError(message)

    def _without_key(self, text: str) -> str:
        """Hides the key, unless it is a short placeholder such as "x", which would garble the text."""
        return text.replace(self._key, "[key]") if self._key and len(self._key) >= _SHORTEST_KEY else text


def _connect(model: str, base_url: str, api_key: str | None) -> ChatOpenAI:
    async def key() -> str:  # given as a coroutine, so that no blocking client is built beside ours
        return api_key or "none"

    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    address, query = split_query(base_url)
    trust_env, hooks = not is_loopback(base_url), {"response": [_correct_status]}
    return ChatOpenAI(
        model=model,
        base_url=address,
        default_query=query,
        default_headers=key_header(base_url, api_key),
        api_key=key,
        timeout=timeout,
        max_retries=0,
        use_responses_api=False,
        disable_streaming=True,
        openai_proxy=None,
        http_socket_options=(),
        http_async_client=openai.DefaultAsyncHttpxClient(
            trust_env=trust_env, verify=tls_context(trust_env), timeout=timeout, event_hooks=hooks
        ),
    )


def _completion_of(answer: AIMessage, messages: list[Message]) -> Completion:
    # No tools are offered, yet some servers turn a reply into tool calls. They are read like written ones.
    calls = [json.dumps({"name": call["name"], "arguments": call["args"]}) for call in answer.tool_calls]
    text = "\n".join(filter(None, [answer.text, *calls]))
    usage: Any = answer.usage_metadata or {}
    # Gemini counts its thinking only in the total.
    unprompted = usage["total_tokens"] - usage["input_tokens"] if usage.get("input_tokens") else 0
    return Completion(
        text=text.encode(errors="replace").decode(),  # a server may cut an emoji in half
        cut_off=answer.response_metadata.get("finish_reason") == "length",
        prompt_tokens=usage.get("input_tokens") or estimate_tokens(*(m["content"] for m in messages)),
        completion_tokens=max(usage.get("output_tokens") or 0, unprompted) or estimate_tokens(text),
        cached_tokens=usage.get("input_token_details", {}).get("cache_read") or 0,
    )


async def _correct_status(response: httpx2.Response) -> None:
    if response.status_code == 200:
        response.status_code = status_in(await response.aread()) or 200


def _error_text(body: object) -> str:
    """The server's own words first, then whatever else it sent."""
    if isinstance(body, dict) and isinstance(body.get("message"), str):
        rest = (f"{name}={value}" for name, value in body.items() if name != "message" and value)
        return " ".join((body["message"], *rest))
    return str(body)
