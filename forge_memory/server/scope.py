"""The client as one principal may use it. REST, MCP and the page all pass through here.

`Memory` is an operator's: it sees every user. This adds the roles, and holds a bound token to its user.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from typing import Any

from forge_memory.client.facts import Facts
from forge_memory.client.memory import Memory
from forge_memory.client.runs import ActionInput, Attempt, Item, Run
from forge_memory.core import inputs
from forge_memory.core.errors import AccessError, NotFoundError
from forge_memory.core.explanations import Explanation
from forge_memory.core.fact_records import Fact, Publication
from forge_memory.core.names import skill_name
from forge_memory.core.records import AttemptRecord, DreamReport, Lesson, LiftReport, Packet, Receipt
from forge_memory.engine import attempts as _history
from forge_memory.engine import explain
from forge_memory.postgres import episodes, history, packets, visibility
from forge_memory.postgres.connections import Connection
from forge_memory.server import redaction
from forge_memory.server.dreamer import Dreamer
from forge_memory.server.principal import Principal

_PAGE = 500


class ScopedFacts(Facts):
    def __init__(self, memory: Memory, principal: Principal, user: str | None, agent: str | None, gate: bool):
        super().__init__(memory._skill, user, agent=agent, gate=gate)
        self._principal = principal

    def _require_reviewer(self, action: str) -> None:
        self._principal.require("reviewer", action)
        super()._require_reviewer(action)


class _StoredRun(Run):
    def __init__(self, memory: Memory, row: episodes.RunRow) -> None:
        self._skill, self._row, self.id = memory._skill, row, row.id


class ScopedRun:
    def __init__(self, run: Run, scope: "ScopedMemory") -> None:
        self._run, self._scope = run, scope
        self.id = run.id

    def item(self, id: str | int, title: str | None = None, *, user: str | None = None, **rest: Any) -> Item:
        """A bound token's items are private to its user."""
        return self._run.item(id, title, user=self._scope.acting_for(user), **rest)

    def close(self) -> None:
        self._scope.close_run(self.id)


class ScopedMemory:
    """Has the methods of `Memory`. What the principal may not see is reported as not found."""

    def __init__(self, memory: Memory, principal: Principal, dreamer: Dreamer | None = None) -> None:
        self._memory, self._dreamer = memory, dreamer
        self.principal = principal
        self.skill = memory.skill

    def transaction(self, *, snapshot: bool = True) -> AbstractContextManager[Connection]:
        """For queries of a router's own. Row-level security hides other users' rows, where a table has it."""
        user = self.principal.user
        return self._memory._skill.database.transaction(user=user, all_users=user is None, snapshot=snapshot)

    def acting_for(self, user: object) -> str | None:
        return self.principal.acting_for(inputs.optional_identifier(user, "user"))

    def run(self, environment: Mapping[str, str] | None = None, **rest: Any) -> ScopedRun:
        return ScopedRun(self._memory.run(environment, **rest), self)

    def joined(self, id: str | None) -> ScopedRun:
        """As `run(id=id)`. Each recall and record comes this way, so a run that exists costs one read."""
        own_id = inputs.optional_identifier(id, "id")
        row = visibility.stored_run(self._memory._skill.database, own_id) if own_id else None
        return ScopedRun(_StoredRun(self._memory, row), self) if row else self.run(id=id)

    def close_run(self, id: str) -> None:
        run = inputs.identifier(id, "A run's id")
        with self.transaction(snapshot=False) as connection:
            if not visibility.has_run(connection, run):
                raise NotFoundError(f"There is no run {id!r} in the skill {self.skill!r}. Start it first.")
            episodes.close_run(connection, run)
        self.dream_soon()

    def attempt(self, id: str) -> Attempt:
        """To give a verdict or a reflection, which a bound token may only for its user's attempts."""
        self._require_own(self.attempt_record(id).user, "change a shared attempt")
        return Attempt(self._memory._skill, inputs.identifier(id, "An attempt's id"))

    def attempt_record(self, id: str) -> AttemptRecord:
        with self.transaction() as connection:
            rows = history.rows_by_id(connection, [inputs.identifier(id, "An attempt's id")])
        if not rows:
            raise NotFoundError(f"There is no attempt {id!r} in the skill {self.skill!r}. Record it first.")
        return _history.record_of(rows[0])

    def attempts(
        self, *, item: str | int | None = None, run: str | None = None, user: str | None = None
    ) -> Iterator[AttemptRecord]:
        after: int | None = 0
        while after is not None:
            records, after = self.attempts_after(after, item=item, run=run, user=user)
            yield from records

    def attempts_after(
        self, after: int, *, item: str | int | None, run: str | None, user: str | None, size: int = _PAGE
    ) -> tuple[list[AttemptRecord], int | None]:
        """A page, and where the next one starts if there may be one."""
        item, run = inputs.optional_identifier(item, "item"), inputs.optional_identifier(run, "run")
        user, reader = inputs.optional_identifier(user, "user"), self.acting_for(user)
        with self._memory._skill.database.transaction(user=reader, all_users=reader is None) as connection:
            rows = history.page(connection, item=item, run=run, after=after, size=size)
        records = [_history.record_of(row) for row in rows if user in (None, row.user_id)]
        return records, rows[-1].seq if len(rows) == size else None

    def recall(self, query: str, *, user: str | None = None, **rest: Any) -> Packet:
        return self._memory.recall(query, user=self.acting_for(user), **rest)

    def facts(self, user: str | None = None, *, agent: str | None = None, gate: bool = False) -> Facts:
        return ScopedFacts(self._memory, self.principal, self.acting_for(user), agent, gate)

    def inbox(self, *, user: str | None = None) -> list[Fact]:
        return self._memory.inbox(user=self.acting_for(user))

    def dream(self, *, dry_run: bool = False) -> DreamReport:
        report = self._memory.dream(dry_run=bool(inputs.flag(dry_run, "dry_run")))
        if self.principal.user is None:
            return report
        with self.transaction() as connection:
            return redaction.dream_report(connection, report)

    def dream_soon(self) -> None:
        """In the background, unless the operator turned that off."""
        if self._dreamer is not None:
            self._dreamer.request(self._memory)

    def dream_later(self) -> None:
        """For writers whose runs never end."""
        if self._dreamer is not None:
            self._dreamer.request_later(self._memory)

    def revert(self, dream_id: str) -> DreamReport:
        self._require_curator("revert a dream")
        return self._memory.revert(dream_id)

    def release(self, dream_id: str) -> DreamReport:
        self._require_curator("release a dream")
        return self._memory.release(dream_id)

    def search(
        self,
        query: str,
        *,
        valid_at: datetime | str | None = None,
        known_at: datetime | str | None = None,
        limit: int = 10,
    ) -> list[Lesson]:
        return self._memory.search(query, valid_at=valid_at, known_at=known_at, limit=limit)

    def why(self, id: str) -> Explanation:
        if self.principal.user is None:
            return self._memory.why(id)
        self._owner_of(id)
        whole, readers = self._memory.why(id), (None, self.principal.user)
        whole = replace(
            whole, lessons=[each for each in whole.lessons if self._look_up(each.id)[1] in readers]
        )
        with self.transaction() as connection:
            return redaction.explanation(connection, whole, self.principal.user)

    def teach(self, text: str, procedure: Iterable[ActionInput] = (), **rest: Any) -> Lesson:
        self._require_curator("teach")
        return self._memory.teach(text, procedure, **rest)

    def retire(self, lesson_id: str, reason: str = "", *, id: str | None = None) -> None:
        self.principal.require("reviewer", "retire a lesson")
        if self.principal.user is not None:
            self._require_own(self._owner_of(lesson_id), "retire a shared lesson")
        self._memory.retire(lesson_id, reason, id=id)

    def report(self, *, run: str | None = None) -> LiftReport:
        """Counts over all users, which name none."""
        return self._memory.report(run=run)

    def forget(
        self,
        *,
        user: str | None = None,
        item: str | int | None = None,
        attempt: str | None = None,
        lesson: str | None = None,
        dry_run: bool = False,
    ) -> Receipt:
        self.principal.require("admin", "erase history")
        if self.principal.user is not None:
            if user is not None or item is not None:
                user = self.acting_for(user)
            if attempt is not None:
                self._require_own(self.attempt_record(attempt).user, "erase a shared attempt")
            if lesson is not None:
                self._require_own(self._owner_of(lesson), "erase a shared lesson")
        trial = bool(inputs.flag(dry_run, "dry_run"))
        return self._memory.forget(user=user, item=item, attempt=attempt, lesson=lesson, dry_run=trial)

    def publish(self, id: str) -> Publication:
        self.principal.require("admin", "publish")
        self.principal.require_all_users("publish")
        return self._memory.publish(id)

    def withdraw(self, id: str) -> None:
        self.principal.require("admin", "withdraw a publication")
        self.principal.require_all_users("withdraw a publication")
        self._memory.withdraw(id)

    def published(
        self, query: str = "", *, skills: Iterable[str] | None = None, limit: int = 10
    ) -> list[Publication]:
        """Only from skills that the token reaches."""
        wanted = self.principal.skills if skills is None else tuple(map(skill_name, skills))
        if barred := [name for name in wanted or () if not self.principal.reaches(name)]:
            raise AccessError(f"This token does not reach the skill {barred[0]!r}. Ask for one that does.")
        return self._memory.published(query, skills=wanted, limit=limit)

    def _require_curator(self, action: str) -> None:
        self.principal.require("reviewer", action)
        self.principal.require_all_users(action)

    def _require_own(self, owner: str | None, action: str) -> None:
        if owner != self.principal.user:
            self.principal.require_all_users(action)

    def _owner_of(self, id: str) -> str | None:
        """Of a lesson or a packet. Another user's reads just like one that does not exist."""
        found, owner = self._look_up(inputs.identifier(id, "The id"))
        if not found or owner not in (None, self.principal.user):
            raise NotFoundError(
                f"The skill {self.skill!r} has no lesson or packet {id!r}. Check the id and the skill."
            )
        return owner

    def _look_up(self, id: str) -> tuple[bool, str | None]:
        with self._memory._skill.database.transaction(all_users=True, snapshot=True) as connection:
            if packet := packets.find(connection, id):
                return True, packet[2]
            lesson = explain.current_lesson(connection, id)
        return lesson is not None, lesson.user if lesson else None
