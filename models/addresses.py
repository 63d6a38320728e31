"""The addresses of endpoints."""

from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

if TYPE_CHECKING:
    from ssl import SSLContext

OPENAI_URL = "https://api.openai.com/v1"


def split_query(url: str) -> tuple[str, dict[str, str]]:
    """The base address and its query, such as Azure's `?api-version=`. A route goes between the two."""
    address, _, query = url.partition("?")
    return address.rstrip("/").removesuffix("/chat/completions"), dict(parse_qsl(query))


def key_header(url: str, key: str | None) -> dict[str, str]:
    """Azure's `api-key` header, which its addresses with an `api-version` need."""
    return {"api-key": key} if key and "api-version" in split_query(url)[1] else {}


def is_loopback(url: str) -> bool:
    """Requests to this machine bypass any proxy, which could not reach it and should not see them."""
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


@cache
def tls_context(trust_env: bool = True) -> "SSLContext":
    """Shared by HTTP clients, since reading the certificates takes longer than a nearby server's reply."""
    import httpx2

    return httpx2.create_ssl_context(trust_env=trust_env)


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
