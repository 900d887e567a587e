"""Errors as HTTP answers: `{"error": kind, "message": text}`, or a page for a person's browser."""

import json
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from forge_memory.core.errors import ForgeMemoryError, kind_of
from forge_memory.server.plain_page import plain_page
from forge_memory.server.principal import NotSignedInError

_STATUSES = {
    "invalid_input": 422,
    "access": 403,
    "not_found": 404,
    "conflict": 409,
    "version": 409,
    "unavailable": 503,
}
_KINDS = {401: "access", 403: "access", 404: "not_found", 429: "unavailable", 503: "unavailable"}
# Some programs' HTTP libraries ask for HTML by default.
_FOR_PROGRAMS = ("/v1/", "/mcp")
_WAYS_ON = '<p>Load this page again, or <a href="/">go to the start</a>.</p>'


class _Problem(Response):
    def __init__(self, status: int, message: str, kind: str, headers: Mapping[str, str]) -> None:
        super().__init__(json.dumps({"error": kind, "message": message}), status, headers, "application/json")
        self._message, self._given_headers = message, headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wants_a_page = "text/html" in Request(scope).headers.get("accept", "")
        if wants_a_page and not scope["path"].startswith(_FOR_PROGRAMS):
            page = plain_page("Forge Memory", self._message, _WAYS_ON).encode(errors="replace")
            await HTMLResponse(page, self.status_code, self._given_headers)(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


def problem(
    status: int, message: str, kind: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return _Problem(
        status, message, kind or _KINDS.get(status, "invalid_input"), {**challenge, **(headers or {})}
    )


def answer(error: ForgeMemoryError) -> Response:
    kind = kind_of(error)
    return problem(401 if isinstance(error, NotSignedInError) else _STATUSES.get(kind, 500), str(error), kind)


def install(app: FastAPI) -> None:
    @app.exception_handler(ForgeMemoryError)
    async def ours(_: Request, error: ForgeMemoryError) -> Response:
        return answer(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{'.'.join(map(str, each['loc']))[:200]}: {each['msg']}" for each in error.errors()[:5])
        return problem(422, f"The request is malformed. {'; '.join(faults)}.")

    @app.exception_handler(OverflowError)
    async def too_large(_: Request, error: OverflowError) -> Response:
        return problem(422, f"A number or a time in the request is out of range: {error}.")

    @app.exception_handler(Exception)
    async def unforeseen(_: Request, error: Exception) -> Response:
        # The error goes on to uvicorn, which logs it and drops the connection.
        message = f"The server failed with {type(error).__name__}. Its log has the details."
        return problem(500, message, "internal", {"Connection": "close"})

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, str(error.detail), headers=error.headers)
