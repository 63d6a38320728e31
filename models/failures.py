"""Reads an endpoint's error and says which kind it is: one to retry, to work around, or to report."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import time

from models.errors import ModelError, UnusableModelError

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum (model|prompt) length|(prompt|input) is too long"
    r"|model token limit|input token count",
    re.I,
)
_LIMIT = re.compile(
    r"(?:n_ctx|context (?:length|size|window)(?: is| of)?(?: only)?|model length of|tokens >)\W+(\d{3,})",
    re.I,
)
_UNKNOWN_MODEL = re.compile(
    r"(unknown|invalid|no such) model|model_not_found|model( \S+)? (does |is )?not (exist|found)", re.I
)
# Gemini refuses a key with status 400.
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|pass a valid API key", re.I)
_ABOUT_FORMAT = re.compile(r"response_format|json_schema|json_object", re.I)
_MINIMAX_STATUS = {  # its other codes are temporary faults
    **dict.fromkeys([1026, 1027, 1042, 2013], 400),
    **dict.fromkeys([1004, 2049], 401),
    **dict.fromkeys([1008, 1028, 1030], 402),
    **dict.fromkeys([1002, 1039, 2045, 2056], 429),
}
_SHOWN_CHARACTERS = 300


class PassingError(ModelError):
    """The same request may work in a moment."""

    def __init__(self, message: str, status: int = 0, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait


class RejectedError(ModelError):
    """The endpoint will not take this request; it may take a simpler one."""


class OutOfRoomError(ModelError):
    """The token limit went on reasoning, which OpenAI may report as a 400 in place of a `length` finish."""


class TooLongError(ModelError):
    """The prompt does not fit the model's context."""

    def __init__(self, limit: int | None) -> None:
        size = f" of {limit:,} tokens" if limit else ""
        super().__init__(
            f"The question and its evidence do not fit the model's context{size}. "
            "Ask something shorter, or give the model a larger context (STOREDESK_CONTEXT)."
        )
        self.limit = limit


def failure_of(status: int, said: str, headers: Mapping[str, str], where: str, model: str) -> ModelError:
    """`said` is the endpoint's error text, with the key already removed."""
    quoted = f"HTTP {status}: {brief(said)}"
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        return UnusableModelError(f"{where} refused the key (HTTP {status}). Check OPENAI_API_KEY.")
    if status == 402 or "insufficient_quota" in said:
        return UnusableModelError(
            f"The account behind OPENAI_API_KEY is out of credit at {where}. Top it up."
        )
    if status in (404, 405) or (status < 429 and _UNKNOWN_MODEL.search(said)):
        return UnusableModelError(
            f"{where} has no model '{model}' ({quoted}). Check the name in STOREDESK_MODEL, "
            "and OPENAI_BASE_URL, which usually ends in /v1."
        )
    if status == 400 and "model output limit was reached" in said:
        return OutOfRoomError(quoted)
    if status == 413 or (status != 429 and _OVERFLOW.search(said)):
        limit = _LIMIT.search(said)
        return TooLongError(int(limit[1]) if limit else None)
    if status in (408, 409, 429) or (status >= 500 and status != 501 and not _ABOUT_FORMAT.search(said)):
        message = f"{where} is busy or failing ({quoted}). Try again later."
        return PassingError(message, status, _retry_after(headers.get("retry-after", "")))
    return RejectedError(f"{where} rejected the request ({quoted}). Check STOREDESK_MODEL.")


def failure_behind(finish_reason: object, where: str) -> ModelError | None:
    """The error for a reply that stopped early. It comes with status 200, and must not be used."""
    if finish_reason == "content_filter":
        return ModelError(f"{where} withheld its reply (content filter). Ask in other words.")
    if finish_reason in ("insufficient_system_resource", "abort", "error"):  # DeepSeek, vLLM
        return PassingError(f"{where} broke off its reply ({finish_reason}). Try again.")
    return None


def status_in(body: bytes) -> int | None:
    """The status that a 200 stands for, where its body is an error: MiniMax and some proxies do this."""
    with suppress(ValueError):
        match json.loads(body):
            case {"base_resp": {"status_code": int(code)}} if code:
                return _MINIMAX_STATUS.get(code, 500)
            case {"error": {"code": int(code)}} if 400 <= code < 600:
                return code
    return None


def brief(text: str) -> str:
    return " ".join(text.split())[:_SHOWN_CHARACTERS]


def _retry_after(header: str) -> float | None:
    """The header gives either seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time())
    return None
