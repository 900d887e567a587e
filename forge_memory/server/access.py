"""The dependencies through which a route learns who calls, and reaches a skill.

A route with `{skill}` in its path takes `memory: Scoped`; any other takes `caller: Caller`, and may call
`service.open(caller, name)`. `caller.require(role, action)` checks a role for what `ScopedMemory` lacks.
"""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPBearer

from forge_memory.core.errors import AccessError
from forge_memory.server.principal import NotSignedInError, Principal
from forge_memory.server.scope import ScopedMemory
from forge_memory.server.service import Service

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_DOCUMENTED = HTTPBearer(auto_error=False, description="From `forge-memory token create`.")


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def optional_caller(request: Request) -> Principal | None:
    """Whom the guard recognised. A session's write must prove that it came from our own page."""
    principal: Principal | None = request.state.principal
    if principal is not None and principal.csrf_token and request.method not in SAFE_METHODS:
        given: object = request.headers.get("x-csrf-token")
        if given is None and request.headers.get("content-type", "").startswith(_FORMS):
            given = (await request.form()).get("csrf_token")
        if not secrets.compare_digest(str(given).encode(errors="replace"), principal.csrf_token.encode()):
            raise AccessError("The request lacks this session's CSRF token. Load the page again.")
    return principal


OptionalCaller = Annotated[Principal | None, Depends(optional_caller)]


async def caller(principal: OptionalCaller, _: Annotated[object, Depends(_DOCUMENTED)]) -> Principal:
    if principal is None:
        raise NotSignedInError(
            "The token is missing, unknown, expired or revoked. Send `Authorization: Bearer TOKEN`; "
            "`forge-memory token create` makes one."
        )
    return principal


Caller = Annotated[Principal, Depends(caller)]
TheService = Annotated[Service, Depends(service_of)]
SkillName = Annotated[str, Path(description="Letters, digits, - and _, a letter first, 48 at most.")]


def scoped(skill: SkillName, principal: Caller, service: TheService) -> ScopedMemory:
    return service.open(principal, skill)


Scoped = Annotated[ScopedMemory, Depends(scoped)]


async def opener(
    skill: SkillName, request: Request, _: Annotated[object, Depends(_DOCUMENTED)]
) -> Callable[[], ScopedMemory]:
    """As `Scoped` at less cost, for a route that opens the skill in its own thread."""
    principal = await caller(await optional_caller(request), _)
    return partial((await service_of(request)).open, principal, principal.require_skill(skill))


Opener = Annotated[Callable[[], ScopedMemory], Depends(opener)]
