"""MCP over Streamable HTTP. Each request stands alone and brings its token, so revoking one acts at once."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from fastapi import APIRouter, FastAPI, Request, Response
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.server.access import Caller
from forge_memory.server.mcp.tools import Call, mcp_server
from forge_memory.server.principal import Principal
from forge_memory.server.scope import ScopedMemory
from forge_memory.server.service import Service


def mcp_router(service: Service) -> APIRouter:
    server = mcp_server(_memory_of, gate=service.config.gate)
    server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=service.config.max_body_mb * 2**20,
        # The guard checks Host and Origin, for every route alike.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with server.session_manager.run():
            yield

    class HandedToTheSdk(Response):
        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            await server.session_manager.handle_request(scope, receive, send)

    router = APIRouter(lifespan=lifespan, include_in_schema=False)

    @router.post("/mcp")
    def mcp(request: Request, caller: Caller, skill: str | None = None, user: str | None = None) -> Response:
        # With `user`, a token that acts for any user is held to that one, as if it were bound.
        narrowed = replace(caller, user=caller.acting_for(inputs.optional_identifier(user, "user")))
        name = _only_skill(caller) if skill is None else skill
        request.state.memory = service.open(narrowed, name, create=caller.skills is not None)
        return HandedToTheSdk()

    return router


def _memory_of(call: Call) -> ScopedMemory:
    request = call.request_context.request
    assert isinstance(request, Request)
    memory: ScopedMemory = request.state.memory
    return memory


def _only_skill(caller: Principal) -> str:
    if caller.skills is None or len(caller.skills) != 1:
        raise InvalidInputError("This token reaches several skills. Name one in the URL: /mcp?skill=NAME.")
    return caller.skills[0]
