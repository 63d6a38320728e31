"""The search services. Each turns a query into hits, or raises SearchUnavailable."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import Literal

from pydantic import AliasChoices, BaseModel, Field, HttpUrl, ValidationError

from tools.web_http import SearchError, SearchUnavailable, fetch

HITS = 5
CHOICES = "ddgs, tavily, brave or the address of a SearXNG server"
SWITCHED_OFF = f"Web search is off. To switch it on, set STOREDESK_SEARCH to {CHOICES}."
OUT_OF_CREDIT = "The plan's limit is used up: raise it, or choose another service."


class Hit(BaseModel):
    """A result as the service sent it, under any of the services' names for its parts."""

    url: str | None = Field(None, validation_alias=AliasChoices("url", "href"))
    title: str | None = None
    snippet: str | None = Field(None, validation_alias=AliasChoices("content", "description", "body"))


class Results(BaseModel):
    results: list[Hit]


class BraveReply(BaseModel):
    type: Literal["search"]
    web: Results | None = None  # left out when nothing matched


class SearxngReply(Results):
    unresponsive_engines: list[object] = []


@dataclass(frozen=True)
class Service:
    name: str
    search: Callable[[str], Awaitable[list[Hit]]] = field(repr=False)  # holds the key


def open_service(setting: str | None) -> Service:
    """Checks the setting and its key. Sends nothing."""
    setting = (setting or "").strip()
    match setting.lower():
        case "":
            raise SearchError(SWITCHED_OFF)
        case "ddgs" if not has_ddgs():
            raise SearchError(
                "Searching with ddgs needs an extra. In Storedesk's folder: pip install '.[ddgs]'"
            )
        case "ddgs":
            return Service("ddgs", lambda query: asyncio.to_thread(_ddgs, query))
        case "tavily":
            base = _base_url("TAVILY_BASE_URL", "https://api.tavily.com")
            return Service("Tavily", partial(_tavily, base, _key("TAVILY_API_KEY")))
        case "brave":
            base = _base_url("BRAVE_BASE_URL", "https://api.search.brave.com")
            return Service("Brave", partial(_brave, base, _key("BRAVE_API_KEY")))
    base = _address(setting, f"STOREDESK_SEARCH must be {CHOICES}, starting with http:// or https://.")
    return Service("SearXNG", partial(_searxng, base.removesuffix("/search")))


def has_ddgs() -> bool:
    return find_spec("ddgs") is not None


def _key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise SearchError(f"Web search needs a key. Set {variable}, or change STOREDESK_SEARCH.")
    if not re.fullmatch(r"[!-~]+", key):
        raise SearchError(f"{variable} holds a space or a character that no key has. Copy the key again.")
    return key


def _base_url(variable: str, default: str) -> str:
    given = os.environ.get(variable, "").strip()
    return _address(given or default, f"{variable} must be an address starting with http:// or https://.")


def _address(text: str, complaint: str) -> str:
    """The complaint never repeats the text, which may be a misplaced key or hold a password."""
    try:
        address = str(HttpUrl(text))
    except ValidationError:
        raise SearchError(complaint) from None
    return re.split(r"[?#]", address)[0].rstrip("/")


async def _tavily(base: str, key: str, query: str) -> list[Hit]:
    from httpx2 import Request

    request = Request(
        "POST",
        f"{base}/search",
        headers={"Authorization": f"Bearer {key}"},
        json={"query": query, "max_results": HITS, "search_depth": "basic"},
    )
    bad_key = "It refused the key: check TAVILY_API_KEY."
    refusals = {401: bad_key, 403: bad_key, 432: OUT_OF_CREDIT, 433: OUT_OF_CREDIT}
    return (await fetch("Tavily", request, Results, refusals)).results


async def _brave(base: str, key: str, query: str) -> list[Hit]:
    from httpx2 import Request

    request = Request(
        "GET",
        f"{base}/res/v1/web/search",
        headers={"X-Subscription-Token": key, "Accept": "application/json"},
        params={"q": query, "count": HITS, "result_filter": "web", "text_decorations": "false"},
    )
    bad_key = "It refused the key: check that BRAVE_API_KEY belongs to a Search plan."
    refusals = dict.fromkeys([400, 401, 403, 422], bad_key) | {402: OUT_OF_CREDIT}
    reply = await fetch("Brave", request, BraveReply, refusals)
    return reply.web.results if reply.web else []


async def _searxng(base: str, query: str) -> list[Hit]:
    from httpx2 import Request

    # SearXNG takes a word that starts with !, : or < as a command; "!!g" redirects to another site.
    words = re.sub(r"(?<!\S)[!:<]+", "", query)
    request = Request("GET", f"{base}/search", params={"q": words, "format": "json"})
    refusals = {403: "Add json to search.formats in its settings.yml."}
    reply = await fetch("SearXNG", request, SearxngReply, refusals)
    if reply.unresponsive_engines and not reply.results:
        raise SearchUnavailable("SearXNG", "got no reply from some of its engines. Try again later.")
    return reply.results


def _ddgs(query: str) -> list[Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        return [Hit.model_validate(hit) for hit in DDGS(timeout=5).text(query, max_results=HITS)]
    except DDGSException:  # raised alike for an empty page, a rate limit and an outage
        reason = "found no results or was blocked; it cannot tell which."
        raise SearchUnavailable("ddgs", f"{reason} Try later, or choose another service.") from None
