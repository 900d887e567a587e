"""What every request passes before any route: Host, Origin, who calls, rate and size."""

import logging
import re
import time
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.observing import tallies
from forge_memory.core.observing.events import event
from forge_memory.server.principal import Principal
from forge_memory.server.problems import answer, problem
from forge_memory.server.service import Service

SESSION_COOKIE = "forge_memory_session"
EXTENSION_ORIGIN = r"(chrome|moz|safari-web)-extension://[A-Za-z0-9-]+"

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_LARGEST_ANONYMOUS_BODY = 16_384
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Leaves the caller, or None, in `request.state.principal`."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._config = app, service, service.config
        self._hosts = {*_LOOPBACK, _host_name(urlsplit(self._config.public_url or "//localhost").netloc)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, app = Request(scope), self._app
        start, status, principal = time.perf_counter(), 500, None
        try:
            self._check_address(request)
            request.state.principal = principal = await run_in_threadpool(self._recognise, request)
            self._check_rate(request, principal)
            receive = self._capped(request, receive, principal)
        except HTTPException as refusal:
            app = problem(refusal.status_code, refusal.detail, headers=refusal.headers)
        except ForgeMemoryError as error:
            app = answer(error)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await app(scope, receive, send_with_headers)
        finally:
            _note(scope, principal, status, time.perf_counter() - start)

    def _check_address(self, request: Request) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        # Another site can point its own name at loopback, and would then count as the same origin.
        if _host_name(host) not in self._hosts:
            raise HTTPException(403, f"This server is not {host[:100]!r}. Start it with --public-url.")
        if origin is None or origin in (f"http://{host}", f"https://{host}", self._config.public_url):
            return
        # An extension must bring a token: the browser would lend it the session's cookie.
        asks_or_has_token = request.method == "OPTIONS" or _bearer(request) is not None
        if not (re.fullmatch(EXTENSION_ORIGIN, origin) and asks_or_has_token):
            raise HTTPException(403, f"Requests from the origin {origin[:100]!r} are refused.")

    def _recognise(self, request: Request) -> Principal | None:
        if (secret := _bearer(request)) is not None:
            return self._service.tokens.bearer(secret)
        session = request.cookies.get(SESSION_COOKIE)
        return self._service.tokens.session(session) if session else None

    def _check_rate(self, request: Request, principal: Principal | None) -> None:
        if principal is None:
            most, key = (
                self._config.anonymous_requests_per_minute,
                request.client.host if request.client else "",
            )
        else:
            most, key = self._config.requests_per_minute, principal.id
        if wait := self._service.wait_for(key, most):
            message = f"More than {most:,} requests came in a minute. Try again in {wait} seconds."
            raise HTTPException(429, message, {"Retry-After": str(wait)})

    def _capped(self, request: Request, receive: Receive, principal: Principal | None) -> Receive:
        if principal is None:
            most = _LARGEST_ANONYMOUS_BODY
            refusal = HTTPException(401, "The token is missing, unknown, expired or revoked.")
        else:
            most = self._config.max_body_mb * 2**20
            refusal = HTTPException(
                413,
                f"The request is over {self._config.max_body_mb} MB (--max-body-mb). Send it in parts.",
            )
        if int(request.headers.get("content-length", 0)) > most:
            raise refusal
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:
                raise refusal
            return message

        return counted


def _note(scope: Scope, principal: Principal | None, status: int, seconds: float) -> None:
    """By the route's pattern: the URL itself may hold a sign-in code or a user's name."""
    tallies.add(("http_responses", str(status)))
    event(
        "request.finished",
        logging.DEBUG,
        method=scope["method"][:10],
        route=getattr(scope.get("route"), "path", None),
        status=status,
        caller=principal and principal.id,
        ms=round(seconds * 1000, 2),
    )


def _bearer(request: Request) -> str | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def _host_name(host: str) -> str:
    return re.sub(r":\d+$", "", host)
