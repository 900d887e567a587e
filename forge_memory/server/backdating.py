"""Give a replayed write the time that its client says it was made."""

from contextlib import suppress
from datetime import UTC, datetime

from starlette.types import ASGIApp, Receive, Scope, Send

from forge_memory.core import inputs
from forge_memory.core.backdating import HEADER, backdated
from forge_memory.core.errors import InvalidInputError

_HEADER = HEADER.lower().encode()


class Backdating:
    """A time that cannot be read, or is in the future, counts as now."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        at = None
        for name, value in scope.get("headers", ()):
            if name == _HEADER:
                with suppress(InvalidInputError):
                    at = inputs.moment(value.decode("latin-1"), HEADER)
        with backdated(at and min(at, datetime.now(UTC))):
            await self._app(scope, receive, send)
