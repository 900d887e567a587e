"""`Memory`, on a server."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from forge_memory.client.facts import Facts
from forge_memory.client.memory import Memory, OnOutage
from forge_memory.client.remote.facts import RemoteFacts
from forge_memory.client.remote.runs import RemoteAttempt, RemoteRun, steps
from forge_memory.client.remote.wire import Wire, read
from forge_memory.client.runs import ActionInput, Attempt, Run
from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.explanations import Explanation
from forge_memory.core.fact_records import Fact, Publication
from forge_memory.core.names import skill_name
from forge_memory.core.observing.calls import observed
from forge_memory.core.records import AttemptRecord, DreamReport, Lesson, LiftReport, Packet, Receipt
from forge_memory.core.settings import Settings
from forge_memory.spool.erasing import subject_of, with_spooled

_PAGE = 500


class RemoteMemory(Memory):
    """What `Memory(url=..., token=...)` returns. It needs no database, model or local stack."""

    def __init__(
        self,
        skill: str | None = None,
        *,
        create: bool = True,
        url: str | None = None,
        token: str | None = None,
        on_outage: OnOutage = "raise",
        timeout: float | None = None,
    ) -> None:
        self._wire = Wire(url or "", token)
        try:
            self.skill = skill_name(self._only_skill() if skill is None else skill)
            self._base = f"/v1/skills/{self.skill}"
            self._wire.send("PUT" if create else "GET", self._base, {})
        except BaseException:
            self.close()
            raise

    def run(
        self,
        environment: Mapping[str, str] | None = None,
        *,
        id: str | None = None,
        target: str | None = None,
        labels: Mapping[str, str] | None = None,
        holdout: float = 0.0,
    ) -> Run:
        run = self._post(
            "/runs", environment=environment, id=id, target=target, labels=labels, holdout=holdout
        )
        return RemoteRun(self._wire, self._base, run["id"])

    def attempt(self, id: str) -> Attempt:
        found = self._get("/attempt", id=inputs.identifier(id, "An attempt's id"))
        return RemoteAttempt(self._wire, self._base, found["id"])

    def attempts(
        self, *, item: str | int | None = None, run: str | None = None, user: str | None = None
    ) -> Iterator[AttemptRecord]:
        return self._pages(_names(item=item, run=run, user=user))

    @observed("recall")
    def recall(
        self,
        query: str,
        *,
        environment: Mapping[str, str] | None = None,
        error: str | None = None,
        user: str | None = None,
        limit: int = 4,
        max_tokens: int = 600,
    ) -> Packet:
        asked = {"query": query, "environment": environment, "error": error, "user": user}
        return read(Packet, self._post("/recall", **asked, limit=limit, max_tokens=max_tokens))

    def facts(self, user: str | None = None, *, agent: str | None = None, gate: bool = False) -> Facts:
        return RemoteFacts(self._wire, self._base, user, agent, gate)

    def inbox(self, *, user: str | None = None) -> list[Fact]:
        return read(list[Fact], self._get("/inbox", **_names(user=user)))

    def dream(self, *, dry_run: bool = False) -> DreamReport:
        return read(DreamReport, self._post("/dreams", dry_run=bool(dry_run)))

    def revert(self, dream_id: str) -> DreamReport:
        return read(DreamReport, self._post("/dreams/revert", id=dream_id))

    def release(self, dream_id: str) -> DreamReport:
        return read(DreamReport, self._post("/dreams/release", id=dream_id))

    @observed("search")
    def search(
        self,
        query: str,
        *,
        valid_at: datetime | str | None = None,
        known_at: datetime | str | None = None,
        limit: int = 10,
    ) -> list[Lesson]:
        found = self._post("/lessons/search", query=query, valid_at=valid_at, known_at=known_at, limit=limit)
        return read(list[Lesson], found)

    @observed("why")
    def why(self, id: str) -> Explanation:
        return read(Explanation, self._get("/why", id=inputs.identifier(id, "The id")))

    @observed("teach")
    def teach(
        self,
        text: str,
        procedure: Iterable[ActionInput] = (),
        *,
        environment: Mapping[str, str] | None = None,
        id: str | None = None,
        category: str | None = None,
        always: bool | None = None,
    ) -> Lesson:
        # A server of an earlier release refuses these fields, even when they are null.
        rule = {name: v for name, v in {"category": category, "always": always}.items() if v is not None}
        taught = self._post(
            "/lessons", text=text, procedure=steps(procedure or ()), environment=environment, id=id, **rule
        )
        return read(Lesson, taught)

    def retire(self, lesson_id: str, reason: str = "", *, id: str | None = None) -> None:
        self._post("/lessons/retire", lesson=lesson_id, reason=reason, id=id)

    def report(self, *, run: str | None = None) -> LiftReport:
        return read(LiftReport, self._get("/report", **_names(run=run)))

    @observed("forget")
    def forget(
        self,
        *,
        user: str | None = None,
        item: str | int | None = None,
        attempt: str | None = None,
        lesson: str | None = None,
        dry_run: bool = False,
    ) -> Receipt:
        subject = subject_of(user=user, item=item, attempt=attempt, lesson=lesson)
        return with_spooled(
            Settings.from_environment().home,
            self.skill,
            subject,
            lambda: read(Receipt, self._post("/forget", **subject, dry_run=bool(dry_run))),
        )

    def publish(self, id: str) -> Publication:
        return read(Publication, self._post("/publications", id=id))

    def withdraw(self, id: str) -> None:
        self._post("/publications/withdraw", id=id)

    def published(
        self, query: str = "", *, skills: Iterable[str] | None = None, limit: int = 10
    ) -> list[Publication]:
        given = [skills] if isinstance(skills, str) else skills
        names = None if given is None else list(map(skill_name, given))
        return read(
            list[Publication], self._post("/publications/search", query=query, skills=names, limit=limit)
        )

    def close(self) -> None:
        self._wire.close()

    def _only_skill(self) -> str:
        skills: list[str] | None = self._wire.get("/v1/me")["skills"]
        if skills is None or len(skills) != 1:
            raise InvalidInputError(
                "This token reaches several skills. Name one: Memory(skill, url=..., token=...)."
            )
        return skills[0]

    def _pages(self, filters: Mapping[str, str | None]) -> Iterator[AttemptRecord]:
        after: int | None = 0
        while after is not None:
            page = self._get("/attempts", **filters, after=after, limit=_PAGE)
            yield from read(list[AttemptRecord], page["attempts"])
            after = page["next"]

    def _get(self, path: str, **query: object) -> Any:
        return self._wire.get(self._base + path, **query)

    def _post(self, path: str, /, **body: object) -> Any:
        return self._wire.post(self._base + path, **body)


def _names(**given: object) -> dict[str, str | None]:
    """Checked at this end, because a URL cannot carry every text, nor any type."""
    return {what: inputs.optional_identifier(value, what) for what, value in given.items()}
