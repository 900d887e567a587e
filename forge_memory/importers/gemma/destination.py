"""Store a migration's runs in a skill, and read back what was stored."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from dream import model
from dream.excerpts import DROPPED
from forge_memory.importers.drafts import Draft, Writer
from forge_memory.importers.gemma.joining import PAIRING_LIMIT
from forge_memory.importers.gemma.translation import LOGGED, UNLOGGED, RunFacts, Translated
from forge_memory.postgres import episodes, events, history, imports, migrated
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.postgres.events import EventRow

_BATCH = 200


class Destination:
    """Every write can be repeated, which is all that resuming takes."""

    def __init__(self, skill: Skill, migration: str, sources: Mapping[str, str]) -> None:
        self.added: Counter[str] = Counter()
        self._skill, self._migration, self._writer = skill, migration, Writer(skill, self.added)
        self.conflicts = 0
        self.mismatches = 0
        self._opened: set[str] = set()
        with self._transaction() as connection:
            migrated.begin(connection, migration, sources)

    def open_run(self, facts: RunFacts, environment: str) -> str:
        """The id of the run. An earlier migration may have brought it from the other kind of file."""
        with self._transaction() as connection:
            id = migrated.same_run(connection, facts.labels, facts.started_at, PAIRING_LIMIT, self._opened)
            if id is None:
                is_taken = imports.has_run(connection, facts.name)
                id = f"{facts.name}-{model.digest(facts.labels)[:6]}" if is_taken else facts.name
                run = episodes.RunRow(
                    id=id,
                    environment=environment,
                    target=facts.target,
                    labels=facts.labels,
                    started_at=facts.started_at,
                )
                episodes.open_run(connection, run)
                migrated.end_run(connection, id, facts.ended_at)
                self.added["runs"] += 1
        self._opened.add(id)
        return id

    def store(self, run: str | None, translated: Translated) -> None:
        with self._transaction() as connection:
            imports.take_turn(connection)
            known = migrated.stored_items(connection, [item.key for item in translated.items.values()])
            for item in translated.items.values():
                if item.key not in known:
                    episodes.put_item(connection, item)
            drafts = self._without_doubles(connection, run, translated) if run else []
        for start in range(0, len(drafts), _BATCH):
            # Without its names, so that an item that was there stays as it is.
            batch = [
                replace(each, attempt=replace(each.attempt, item=_bare(each.attempt.item)))
                for each in drafts[start : start + _BATCH]
            ]
            with self._transaction() as connection:
                conflicts = self._writer.store(connection, batch)
            self.conflicts += len(conflicts)
            self._check([each for position, each in enumerate(batch) if position not in conflicts])
        with self._transaction() as connection:
            self.added["bans"] += events.add_bans(connection, translated.bans)
            self.added["notes"] += sum(episodes.add_ruling(connection, note) for note in translated.notes)

    def _without_doubles(self, connection: Connection, run: str, translated: Translated) -> list[Draft]:
        """One attempt may be known from a row and from a log, in two migrations. Only the log's counts."""
        stored = migrated.attempts_of_run(connection, run)
        ours = {draft.attempt.id for draft in translated.drafts}
        logged_now = {d.attempt.item.key for d in translated.drafts if d.attempt.id.startswith(LOGGED)}
        for id, item in stored.items():
            if id.startswith(UNLOGGED) and id not in ours and item in logged_now:
                episodes.add_verdict(
                    connection, id, episodes.Verdict(id=f"V-{model.digest(id)}", passed=None)
                )
        logged_before = {item for id, item in stored.items() if id.startswith(LOGGED)} - logged_now
        drafts = [each for each in translated.drafts if each.attempt.item.key not in logged_before]
        kept = {draft.attempt.id for draft in drafts}
        translated.attempt_ids = {key: id for key, id in translated.attempt_ids.items() if id in kept}
        return drafts

    def _check(self, drafts: Sequence[Draft]) -> None:
        with self._transaction() as connection:
            ids = [each.attempt.id for each in drafts]
            rows = {row.id: row for row in history.rows_by_id(connection, ids)}
            verdicts = migrated.verdicts_of(connection, ids)
        for draft in drafts:
            row, given = rows.get(draft.attempt.id), draft.attempt
            self.mismatches += not (
                row is not None
                and (row.item_id, row.at) == (given.item.id, given.at)
                and (row.output == given.output or DROPPED in row.output)
                and [each.get("command") for each in row.actions] == [each.command for each in given.actions]
                and {text for _, text in row.reflections} >= set(draft.reflections)
                and all(verdicts.get(each.id) == (each.passed, each.verified) for each in draft.verdicts)
            )

    def store_events(self, batch: Sequence[EventRow]) -> int:
        """Returns how many of them read back, in a transaction of its own, as they were given."""
        with self._transaction() as connection:
            self.added["events"] += events.add_events(connection, batch)
        with self._transaction() as connection:
            return events.count_stored(connection, batch)

    def mark_verified(self) -> None:
        with self._transaction() as connection:
            migrated.mark_verified(connection, self._migration)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._skill.database.transaction(all_users=True) as connection:
            migrated.stamp(connection, self._migration)
            yield connection


def _bare(item: model.Item) -> model.Item:
    return model.Item(key=item.key, id=item.id)
