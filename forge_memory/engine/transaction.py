"""A dream's transaction: decide, and publish the journal and the projection together."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass, replace
from datetime import datetime

from dream import model
from dream.batch import Batch, DreamScope
from dream.decide import Runner, changes_of, run_stages
from dream.indexing import lesson_document, lesson_keys
from dream.model import VERSION
from dream.rows import attempt_keys
from dream.synopses.batch import batch_for, parts_in
from dream.synopses.renewing import synopses_after
from forge_memory.core.records import Change, DreamReport
from forge_memory.core.vectors import Vectors
from forge_memory.engine.old_shapes import check_within_pass
from forge_memory.postgres import dreams, evidence, graph_feed, indexes, synopses
from forge_memory.postgres.archive import PostgresArchive
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill

NO_DREAM = "D-0"
"""The id of a pass that found nothing to do, or only tried. It is not stored; reverting it is a no-op."""
_MANY_TEXTS = 100


@dataclass(frozen=True)
class DreamTransaction:
    """The skill's only pass, for as long as its transaction lasts."""

    skill: Skill
    connection: Connection
    id: str
    at: datetime

    def decide(self, scope: DreamScope) -> Batch:
        """From every row of each lesson, so it trusts no synopsis."""
        batch = Batch(PostgresArchive(self.connection), self._widened(scope))
        return run_stages(batch, self.skill.stages) if batch.scope else batch

    def decide_on_synopses(
        self, scope: DreamScope, runner: Runner | None = None, before_erasure: Iterable[model.Lesson] = ()
    ) -> Batch:
        """The same conclusions, from as few rows as they need."""
        archive, scope = PostgresArchive(self.connection), self._widened(scope)
        batch = batch_for(archive, scope, before_erasure)
        if not scope or run_stages(batch, self.skill.stages, runner).is_exact():
            return batch
        return run_stages(Batch(archive, scope), self.skill.stages)  # The runner has shown each stage.

    def _widened(self, scope: DreamScope) -> DreamScope:
        check_within_pass(self.skill, self.connection)  # An earlier release may still be running.
        widened = dreams.widen_if_outdated(self.connection, self.id, scope, VERSION)
        return scope if widened is scope else replace(widened, is_calm=False)

    def publish(self, cause: str, batch: Batch, changes: Sequence[model.Change]) -> DreamReport:
        rewritten = [each.lesson for each in changes if each.new_version]
        findable = [each for each in rewritten if each.is_servable and each.user is None]
        texts = [lesson_document(each.text, each.procedure) for each in findable]
        vectors = self._start_embedding(texts)
        self._write(cause, batch, changes)
        by_id = {each.id: vector for each, vector in zip(findable, vectors(), strict=True)}
        indexes.set_lesson_vectors(self.connection, by_id, [each.id for each in rewritten])
        return DreamReport(id=self.id, attempts=len(batch.scope.attempts), changes=reported(changes))

    def _start_embedding(self, texts: Sequence[str]) -> Callable[[], Vectors]:
        """The model needs neither the interpreter nor Postgres, so it can work while rows are written."""
        if len(texts) >= _MANY_TEXTS:
            with contextlib.suppress(RuntimeError):  # A program may dream as it exits, when no thread starts.
                from concurrent.futures import ThreadPoolExecutor

                thread = ThreadPoolExecutor(1)
                early = thread.submit(copy_context().run, self.skill.embed, texts)
                thread.shutdown(wait=False)
                return early.result
        return lambda: self.skill.embed(texts)

    def _write(self, cause: str, batch: Batch, changes: Sequence[model.Change]) -> None:
        connection = self.connection
        changed = {each.lesson.id: each.lesson for each in changes}
        final = batch.lessons | changed
        dreams.publish(connection, self.id, self.at, cause, len(batch.scope.attempts), changes, VERSION)
        synopses.store(connection, synopses_after(batch, final, changed.keys()))
        if batch.scope.items and cause != "forget":
            graph_feed.note_renames(connection, self.id)
        pairs = ((batch.stored.get(id), lesson) for id, lesson in final.items())
        evidence.write(connection, (pair for pair in pairs if pair[0] is not pair[1]))
        summaries = [(each, attempt_keys(batch.traces[each.attempt])) for each in batch.summaries]
        evidence.replace_attempt_rows(connection, batch.replaced, summaries, batch.runs, batch.accesses)
        # A neighbour that only gained or lost a link stays where it is filed.
        moved = {each.lesson.id for each in changes if each.what != "linked" or each.lesson.id in batch.open}
        # After an upgrade, one that has not changed may be filed as an earlier release did.
        moved.update(id for id in batch.scope.lessons if id in batch.stored and batch.stored[id].examples)
        self.refile(batch, (final[id] for id in sorted(moved)))

    def refile(self, batch: Batch, lessons: Iterable[model.Lesson]) -> None:
        keys, parts = {lesson.id: lesson_keys(lesson) for lesson in lessons}, parts_in(batch)
        in_part = {id: (lesson_keys(parts[id].lesson), keys.pop(id)) for id in keys.keys() & parts.keys()}
        synopses.refile(self.connection, in_part)
        indexes.refile(self.connection, "lesson_keys", keys)

    def run(self, cause: str, scope: DreamScope, runner: Runner | None = None) -> DreamReport:
        batch = self.decide_on_synopses(scope, runner)
        if not batch.scope:
            return DreamReport(id=NO_DREAM, attempts=0, changes=[])
        return self.publish(cause, batch, changes_of(batch))


@contextlib.contextmanager
def dream_transaction(skill: Skill, *, erasing: bool = False) -> Iterator[DreamTransaction]:
    with skill.database.transaction(all_users=True, snapshot=True) as connection:
        yield DreamTransaction(skill, connection, *dreams.begin(connection, erasing=erasing))


def reported(changes: Sequence[model.Change]) -> list[Change]:
    return [
        Change(
            lesson=change.lesson.id,
            what=change.what,
            why=change.why,
            text=change.lesson.text,
            successor=change.supersession.by if change.supersession else None,
            successor_reason=change.supersession.reason if change.supersession else None,
        )
        for change in changes
    ]
