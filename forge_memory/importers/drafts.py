"""Attempts on their way in, and how they are stored so that a repeat adds nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from forge_memory.core.errors import ConflictError
from forge_memory.core.names import first_verdict_id, reflection_id
from forge_memory.postgres import episodes, imports
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill


@dataclass(frozen=True, kw_only=True)
class Draft:
    attempt: episodes.AttemptRow
    verdicts: Sequence[episodes.Verdict] = ()
    reflections: Sequence[str] = ()
    judged_at: datetime | None = None
    earlier_id: str | None = None
    """The id that the first release gave it, if it has none of its own."""
    as_before: "Draft | None" = None
    """What earlier releases made of the same record, if that differs."""
    grows: bool = False
    """It is from a log that may since have gained steps."""

    def under(self, id: str) -> "Draft":
        verdicts = [replace(each, id=first_verdict_id(id)) for each in self.verdicts]
        return replace(self, attempt=replace(self.attempt, id=id), verdicts=verdicts)

    @property
    def outcome(self) -> str:
        if not self.verdicts:
            return "without_verdict"
        return {True: "passed", False: "failed", None: "void"}[self.verdicts[-1].passed]


class Writer:
    def __init__(self, skill: Skill, added: Counter[str]) -> None:
        self._skill, self._added = skill, added

    def store(self, connection: Connection, drafts: Sequence[Draft]) -> dict[int, ConflictError]:
        """Returns, by position, the drafts whose id is already stored with other content."""
        imports.take_turn(connection)
        ids = {id for draft in drafts for id in (draft.attempt.id, draft.earlier_id) if id}
        stored = imports.stored_attempts(connection, ids)
        drafts = [each.under(each.earlier_id) if each.earlier_id in stored else each for each in drafts]
        new = [draft.attempt for draft in drafts if draft.attempt.id not in stored]
        for first in {attempt.run: attempt for attempt in reversed(new)}.values():
            run = episodes.RunRow(
                id=first.run, environment=first.environment, target=first.target, started_at=first.at
            )
            episodes.open_run(connection, run)
        for item in dict.fromkeys(attempt.item for attempt in new):
            self._skill.store_attempted(connection, item)
        conflicts = {}
        times: dict[str, datetime] = {}
        for position, draft in enumerate(drafts):
            try:
                added = self._store(connection, draft)
            except ConflictError as error:
                conflicts[position] = error
                continue
            if when := draft.judged_at or draft.attempt.at:
                times |= dict.fromkeys(added, when)
        imports.backdate(connection, times)
        return conflicts

    def _store(self, connection: Connection, draft: Draft) -> list[str]:
        """The ids of the verdicts and reflections that are new."""
        id = draft.attempt.id
        is_new = episodes.add_attempt(connection, draft.attempt, judged=bool(draft.verdicts))
        verdicts = [each.id for each in draft.verdicts if episodes.add_verdict(connection, id, each)]
        texts = {reflection_id(id, text): text for text in draft.reflections}
        reflections = [
            key for key, text in texts.items() if episodes.add_reflection(connection, id, key, text)
        ]
        self._added.update(attempts=int(is_new), verdicts=len(verdicts), reflections=len(reflections))
        return [*verdicts, *reflections]
