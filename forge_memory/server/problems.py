"""Errors as HTTP answers: `{"error": kind, "message": text}`."""

import json
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from forge_memory.core.errors import ForgeMemoryError, kind_of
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


def problem(
    status: int, message: str, kind: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    body = json.dumps({"error": kind or _KINDS.get(status, "invalid_input"), "message": message})
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return Response(body, status, {**challenge, **(headers or {})}, "application/json")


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
