"""One request to a search service: bounded in size, retried once if that can help."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ValidationError

from data.errors import ShopError
from models.addresses import tls_context

if TYPE_CHECKING:
    import httpx2

# `client.send` adds no default headers, and SearXNG's rate limiter requires each of these.
HEADERS = {"User-Agent": "Storedesk", "Accept": "*/*", "Accept-Encoding": "gzip", "Accept-Language": "*"}
MAX_REPLY_BYTES = 2_000_000
RETRY_SECONDS = 1.0  # Brave counts requests by the second
LONGEST_RETRY_SECONDS = 3
TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}

Shape = TypeVar("Shape", bound=BaseModel)


class SearchError(ShopError):
    """No search was made. That is never the same as finding nothing."""


class SearchUnavailable(SearchError):
    def __init__(self, service: str, reason: str, retry_in: float | None = None) -> None:
        super().__init__(f"Web search is unavailable: {service} {reason}")
        self.retry_in = retry_in


async def fetch(
    service: str, request: "httpx2.Request", shape: type[Shape], refusals: Mapping[int, str]
) -> Shape:
    """`refusals` says what this service means by a status. Replies are never quoted: they may echo a key."""
    try:
        return await _attempt(service, request, shape, refusals)
    except SearchUnavailable as error:
        if error.retry_in is None or error.retry_in > LONGEST_RETRY_SECONDS:
            raise
        await asyncio.sleep(error.retry_in)
    return await _attempt(service, request, shape, refusals)


async def _attempt(
    service: str, request: "httpx2.Request", shape: type[Shape], refusals: Mapping[int, str]
) -> Shape:
    import httpx2

    for name, value in HEADERS.items():
        request.headers.setdefault(name, value)
    try:
        # The caller sets one deadline for the whole search. A redirect would carry the key elsewhere.
        async with httpx2.AsyncClient(timeout=None, follow_redirects=False, verify=tls_context()) as client:
            reply = await client.send(request, stream=True)
            if not reply.is_success:
                raise _refusal(service, reply, refusals)
            return shape.model_validate_json(await _body(service, reply))
    except httpx2.TransportError:
        reason = "could not be reached. Check its address and your connection."
        raise SearchUnavailable(service, reason, RETRY_SECONDS) from None
    except (httpx2.DecodingError, ValidationError):
        raise SearchUnavailable(service, "sent something other than results. Check its address.") from None


async def _body(service: str, reply: "httpx2.Response") -> bytearray:
    body = bytearray()
    async for chunk in reply.aiter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise SearchUnavailable(service, f"sent over {MAX_REPLY_BYTES:,} bytes. Check its address.")
    return body


def _refusal(service: str, reply: "httpx2.Response", refusals: Mapping[int, str]) -> SearchUnavailable:
    status = reply.status_code
    answered = f"answered HTTP {status}."
    if status in refusals:
        return SearchUnavailable(service, f"{answered} {refusals[status]}")
    if status not in TRANSIENT_STATUSES:
        return SearchUnavailable(service, f"{answered} Check its address and settings.")
    cause = "It is limiting requests" if status == 429 else "It is down or busy"
    asked = reply.headers.get("Retry-After", "")  # seconds, or else a date, which is too far off to wait for
    delay = float(asked) if asked.isdecimal() else None if asked else RETRY_SECONDS
    return SearchUnavailable(service, f"{answered} {cause}: try again later.", delay)
