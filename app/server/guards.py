"""What every request passes first: Host, Origin, token and size. Every response gets strict headers."""

import asyncio
from collections.abc import Collection
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.server.limits import Limits
from app.server.problems import RefusedError, response_for

# These hold no shop data. Any other route needs the token, so a new one is closed by default.
PUBLIC = ("/", "/health", "/openapi.json")
PUBLIC_FOLDER = "/page/"
UPLOADS = "/api/files/"  # whose route streams the body to disk, under its own limit

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    return host.lower() == "localhost" or (_is_address(host) and ip_address(host).is_loopback)


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, hosts: Collection[str], limits: Limits) -> None:
        self._app, self._token, self._limits = app, token, limits
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = False

        async def send_strictly(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            request = Request(scope, receive)
            self._check(scope["path"], request.headers)
            if not (scope["method"] == "PUT" and scope["path"].startswith(UPLOADS)):
                receive = _replaying(await self._body(request), receive)
            await self._app(scope, receive, send_strictly)
        except ClientDisconnect:
            pass
        except Exception as error:
            if started:
                raise
            await response_for(error)(scope, receive, send_strictly)
        return None

    def _check(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            raise RefusedError(
                403, "This server does not answer to that host name. Start it with --allow-host NAME."
            )
        if path in PUBLIC or path.startswith(PUBLIC_FOLDER):
            return
        own = (f"http://{host}", f"https://{host}")
        # A browser sends no Origin with an image or a link, but does say where it came from.
        site = headers.get("sec-fetch-site", "none")
        if headers.get("origin", own[0]).lower() not in own or site not in ("same-origin", "none"):
            raise RefusedError(403, "Requests from other websites are refused.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._token and not (
            scheme.lower() == "bearer" and compare_digest(given.encode("latin-1"), self._token.encode())
        ):
            raise RefusedError(401, "Send this server's STOREDESK_TOKEN as `Authorization: Bearer TOKEN`.")

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but it cannot own a bare address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name in self._hosts or bool(self._token and _is_address(name))

    async def _body(self, request: Request) -> bytes:
        body, limit = bytearray(), self._limits.body_bytes
        too_large = RefusedError(413, f"A request may hold {limit:,} bytes. Send less.")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        try:
            async with asyncio.timeout(self._limits.body_seconds):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limit:
                        raise too_large
        except TimeoutError:
            raise RefusedError(408, "The request's body did not arrive in time. Send it again.") from None
        return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
