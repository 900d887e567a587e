"""The client as one principal may use it. REST, MCP and the page all pass through here.

`Memory` is an operator's: it sees every user. This adds the roles, and holds a bound token to its user.
"""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, cast

from forge_memory.client.backends.local import LocalBackend
from forge_memory.client.facts import Facts
from forge_memory.client.memory import BaseMemory
from forge_memory.core import inputs
from forge_memory.core.errors import AccessError
from forge_memory.core.explanations import SUBJECTS, Explanation
from forge_memory.engine.explain import current_lesson, unknown_id
from forge_memory.engine.requests import analyst, facts, lessons, runs
from forge_memory.engine.requests.base import Answer, Request, register_all
from forge_memory.postgres import packets
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.server import redaction
from forge_memory.server.dreamer import Dreamer
from forge_memory.server.principal import Principal

register_all()


class ScopedBackend:
    """Wraps the local backend. What the principal may not see is reported as not found."""

    def __init__(self, inner: LocalBackend, principal: Principal, dreamer: Dreamer | None) -> None:
        self._inner, self._principal, self._dreamer = inner, principal, dreamer
        self.skill = inner.skill

    def execute(self, request: Request[Answer]) -> Answer:
        principal, needs = self._principal, request.needs
        principal.require(needs.role, needs.action)
        if needs.all_users:
            principal.require_all_users(needs.action)
        if principal.role == "proposer":
            request = _as_proposal(request)
        request = _signed(request, principal)
        if isinstance(request, lessons.SearchPublications):
            request = cast(Request[Answer], self._within_reach(request))
        if isinstance(request, analyst.Ask):
            request = cast(Request[Answer], replace(request, through=self.execute))
        if principal.user is None:
            answer = self._inner.execute(request)
        else:
            request = self._narrowed(request)
            self._require_own(request)
            answer = self._redacted(request, self._inner.execute(request), principal.user)
        if isinstance(request, runs.CloseRun) and self._dreamer is not None:
            self._dreamer.request(BaseMemory(self._inner))
        return answer

    def close(self) -> None:
        """The skill stays open, for other callers."""

    def transaction(self) -> AbstractContextManager[Connection]:
        """For reads of a router's own. Row-level security hides other users' rows, where a table has it."""
        user = self._principal.user
        return self._inner.opened.database.transaction(user=user, all_users=user is None, snapshot=True)

    def _within_reach(self, request: lessons.SearchPublications) -> lessons.SearchPublications:
        wanted = self._principal.skills if request.skills is None else request.skills
        if barred := [name for name in wanted or () if not self._principal.reaches(name)]:
            raise AccessError(f"This token does not reach the skill {barred[0]!r}. Ask for one that does.")
        return replace(request, skills=wanted)

    def _narrowed(self, request: Any) -> Any:
        """A bound token acts for its user, whether it names that user or none."""
        acting_for, request = self._principal.acting_for, replace(request, reader=self._principal.user)
        match request:
            case runs.OnItem(item=item):
                return replace(request, item=replace(item, user=acting_for(item.user)))
            case facts.OnFacts(handle=handle):
                return replace(request, handle=replace(handle, user=acting_for(handle.user)))
            # With no user, these list the shared attempts too, and erase an attempt or a lesson.
            case runs.ListAttempts(user=None) | lessons.Forget(user=None, item=None):
                return request
        return replace(request, user=acting_for(request.user)) if "user" in request.arguments else request

    def _require_own(self, request: Request[Any]) -> None:
        match request:
            case runs.OnAttempt(attempt=id):
                owner, action = self.execute(runs.GetAttempt(id=id)).user, "change a shared attempt"
            case lessons.Forget(attempt=str(id)):
                owner, action = self.execute(runs.GetAttempt(id=id)).user, "erase a shared attempt"
            case lessons.Forget(lesson=str(id)):
                owner, action = self._owner_of(id), "erase a shared lesson"
            case lessons.Retire(lesson=id):
                owner, action = self._owner_of(id), "retire a shared lesson"
            case lessons.Why(id=id) if self._look_up(id)[0]:
                self._owner_of(id)
                return
            case _:
                return
        if owner is None:
            self._principal.require_all_users(action)

    def _redacted(self, request: Request[Any], answer: Any, user: str) -> Any:
        if isinstance(request, lessons.Dream):
            with self.transaction() as connection:
                return redaction.dream_report(connection, answer)
        if isinstance(answer, Explanation) and answer.kind not in SUBJECTS:
            visible = [lesson for lesson in answer.lessons if self._look_up(lesson.id)[1] in (None, user)]
            with self.transaction() as connection:
                return redaction.explanation(connection, replace(answer, lessons=visible), user)
        return answer

    def _owner_of(self, id: str) -> str | None:
        """Of a lesson or a packet. Another user's reads just as one that does not exist."""
        found, owner = self._look_up(id)
        if not found or owner not in (None, self._principal.user):
            raise unknown_id(self.skill, id)
        return owner

    def _look_up(self, id: str) -> tuple[bool, str | None]:
        with self._inner.opened.database.transaction(all_users=True, snapshot=True) as connection:
            if packet := packets.find(connection, id):
                return True, packet[2]
            lesson = current_lesson(connection, id)
        return lesson is not None, lesson.user if lesson else None


def _signed(request: Any, principal: Principal) -> Any:
    """The log names who decided. A statement takes a token's name only if it was given one."""
    if isinstance(request, lessons.Deciding):
        return replace(request, decided_by=principal.name)
    if isinstance(request, lessons.Why):
        return replace(request, hides_deciders=not principal.sees_deciders)
    if not isinstance(request, facts.OnFacts):
        return request
    is_by_a_person = principal.csrf_token is not None and principal.has_role("reviewer")
    signs = principal.name != principal.id or is_by_a_person or request.needs.role == "reviewer"
    handle = replace(request.handle, agent=request.handle.agent or (principal.name if signs else None))
    return replace(request, handle=handle, is_by_a_person=is_by_a_person)


def _as_proposal(request: Any) -> Any:
    """What a proposer says is its own word: a fact waits for approval, and a verdict is unverified."""
    if isinstance(request, facts.OnFacts):
        return replace(request, handle=replace(request.handle, gate=True))
    return replace(request, verified=False) if isinstance(request, runs.Record) else request


class ScopedMemory(BaseMemory):
    def __init__(self, skill: Skill, principal: Principal, dreamer: Dreamer | None = None) -> None:
        self._local, self._dreamer = LocalBackend(skill), dreamer
        self.backend, self.principal = ScopedBackend(self._local, principal, dreamer), principal
        self.transaction = self.backend.transaction
        super().__init__(self.backend)

    def facts(self, user: str | None = None, *, agent: str | None = None, gate: bool = False) -> Facts:
        """Another user is refused at once, before a capture spends anything on a model."""
        own = self.principal.acting_for(inputs.optional_identifier(user, "user"))
        return super().facts(own, agent=agent, gate=gate)

    def dream_later(self) -> None:
        """For writers whose runs never end."""
        if self._dreamer is not None:
            self._dreamer.request_later(BaseMemory(self._local))
