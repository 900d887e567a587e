"""Carry requests out on a server. This needs no database, model or local stack."""

import functools
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from forge_memory.client.backends.wire import Wire
from forge_memory.core.errors import InvalidInputError, VersionError
from forge_memory.core.names import skill_name
from forge_memory.core.records import Receipt
from forge_memory.core.settings import Settings
from forge_memory.engine.requests.base import RUN_STARTED_HEADER, WRITTEN_AT_HEADER, Answer, Request
from forge_memory.engine.requests.facts import ForgetFact, OnFacts
from forge_memory.engine.requests.lessons import Forget
from forge_memory.engine.requests.runs import OnItem
from forge_memory.spool.erasing import home_copies

_adapter = functools.cache(TypeAdapter[Any])


class HttpBackend:
    def __init__(self, skill: str | None, wire: Wire, home: Path | None, *, create: bool) -> None:
        """With no `home`, the environment's is looked up only to forget: this account may have none."""
        self._wire, self._home = wire, home
        try:
            self.skill = only_skill(wire) if skill is None else skill_name(skill)
            wire.send("PUT" if create else "GET", f"/v1/skills/{self.skill}")
        except BaseException:
            wire.close()
            raise

    def execute(self, request: Request[Answer]) -> Answer:
        if isinstance(request, Forget | ForgetFact):
            return cast(Answer, self._forget(request))
        answer: Answer = self._send(request)
        return answer

    def close(self) -> None:
        self._wire.close()

    def _forget(self, request: Forget | ForgetFact) -> object:
        """The server cannot reach what this machine keeps on disk."""
        try:
            home = self._home or Settings.from_environment().home
        except RuntimeError:  # There is no home folder, so nothing is kept in one.
            return self._send(request)
        with home_copies(home, self.skill, through_server=True) as copies:
            answer = self._send(request)
            if isinstance(request, Forget):
                return copies.erase(answer, request.subject())
            if isinstance(answer, Receipt):
                return copies.erase_fact(answer, request.handle.user, [request.id])
            return answer

    def _send(self, request: Request[Any]) -> Any:
        (method, path), given = request.route, request.as_json()
        handle = request.handle.as_json() if isinstance(request, OnFacts) else {}
        answer = self._wire.send(
            method,
            f"/v1/skills/{self.skill}{path}",
            query=handle | given if method == "GET" else handle,
            body=None if method == "GET" else given,
            headers=_headers(request),
        )
        try:
            return _adapter(request.answer_type()).validate_python(answer)
        except ValidationError as error:
            raise VersionError(
                "The server's answer has another shape. Use the same version at both ends."
            ) from error


def _headers(request: Request[Any]) -> dict[str, str]:
    """What is no argument. A server of an earlier release would refuse a field that it does not know."""
    headers = {WRITTEN_AT_HEADER: request.written_at.isoformat()} if request.written_at else {}
    if isinstance(request, OnItem) and request.start is not None:
        headers[RUN_STARTED_HEADER] = "true"
    return headers


def only_skill(wire: Wire) -> str:
    skills: list[str] | None = wire.send("GET", "/v1/me")["skills"]
    if skills is None or len(skills) != 1:
        raise InvalidInputError(
            "This token reaches several skills. Name one: Memory(skill, url=..., token=...)."
        )
    return skills[0]
