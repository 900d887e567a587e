"""The protocol of a backend, and the one way in which a call reaches one."""

from collections.abc import Mapping
from typing import Any, Protocol

from forge_memory.core.observing.calls import observing
from forge_memory.engine.requests.base import Answer, Request


class Backend(Protocol):
    skill: str

    def execute(self, request: Request[Answer]) -> Answer: ...

    def close(self) -> None: ...


def call(backend: Backend, kind: type[Request[Answer]], given: Mapping[str, Any], **context: Any) -> Answer:
    """Clean what a caller gave into a request, and carry that out."""
    with observing(kind.metric, backend.skill):
        return backend.execute(kind.of(given, **context))
