"""Run a pass: claim evidence, decide, and publish the journal and the projection in one transaction."""

import contextlib
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from dream import model
from dream.batch import Batch, Scope
from dream.decide import Runner, changes_of, run_stages
from dream.indexing import lesson_document, lesson_keys
from dream.model import VERSION
from dream.rows import attempt_keys
from forge_memory.core.errors import AccessError, UnavailableError
from forge_memory.core.records import Change, DreamReport
from forge_memory.postgres import dreams, episodes, evidence, indexes, lessons
from forge_memory.postgres.archive import PostgresArchive
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill

NO_DREAM = "D-0"
"""The id of a pass that found nothing to do, or only tried. It is not stored; reverting it is a no-op."""


@dataclass(frozen=True)
class Pass:
    """The skill's only pass, for as long as its transaction lasts."""

    skill: Skill
    connection: Connection
    id: str
    at: datetime

    def decide(self, scope: Scope, runner: Runner | None = None) -> Batch:
        scope = dreams.widen_if_outdated(self.connection, self.id, scope, VERSION)
        batch = Batch(PostgresArchive(self.connection), scope)
        return run_stages(batch, self.skill.stages, runner) if scope else batch

    def publish(self, cause: str, batch: Batch, changes: Sequence[model.Change]) -> DreamReport:
        connection, attempts = self.connection, len(batch.scope.attempts)
        dreams.publish(connection, self.id, self.at, cause, attempts, changes, VERSION)
        final = batch.lessons | {each.lesson.id: each.lesson for each in changes}
        pairs = ((batch.stored.get(id), lesson) for id, lesson in final.items())
        evidence.write(connection, (pair for pair in pairs if pair[0] is not pair[1]))
        ticks = [(each, attempt_keys(batch.traces[each.attempt])) for each in batch.ticks]
        evidence.replace_attempt_rows(connection, batch.replaced, ticks, batch.runs)
        # A neighbour that only gained or lost a link stays where it is filed.
        moved = (each.lesson for each in changes if each.what != "linked" or each.lesson.id in batch.open)
        indexes.refile(connection, "lesson_keys", {lesson.id: lesson_keys(lesson) for lesson in moved})
        rewritten = [each.lesson for each in changes if each.new_version]
        findable = [each for each in rewritten if each.is_servable and each.user is None]
        vectors = self.skill.embed([lesson_document(each.text, each.procedure) for each in findable])
        by_id = {each.id: vector for each, vector in zip(findable, vectors, strict=True)}
        indexes.set_lesson_vectors(connection, by_id, [each.id for each in rewritten])
        return DreamReport(id=self.id, attempts=attempts, changes=_told(changes))

    def run(self, cause: str, scope: Scope, runner: Runner | None = None) -> DreamReport:
        batch = self.decide(scope, runner)
        if not batch.scope:
            return DreamReport(id=NO_DREAM, attempts=0, changes=[])
        return self.publish(cause, batch, changes_of(batch))


@contextlib.contextmanager
def exclusive_pass(skill: Skill, *, erasing: bool = False) -> Iterator[Pass]:
    with skill.database.transaction(all_users=True, snapshot=True) as connection:
        yield Pass(skill, connection, *dreams.begin(connection, erasing=erasing))


def consolidate(skill: Skill, *, dry_run: bool = False, runner: Runner | None = None) -> DreamReport:
    with exclusive_pass(skill) as this:
        scope = dreams.claim_pending(this.connection, this.id)
        if not dry_run:
            return this.run("dream", scope, runner)
        changes = changes_of(this.decide(scope))
        this.connection.rollback()
    return DreamReport(id=NO_DREAM, attempts=len(scope.attempts), changes=_told(changes), dry_run=True)


def take_notes(
    skill: Skill, cause: str, notes: Sequence[model.Note], pending_on: Collection[str] = ()
) -> DreamReport:
    """Notes take effect at once, in a pass of their own that leaves other pending evidence pending."""
    with exclusive_pass(skill) as this:
        about = {note.lesson for note in notes if episodes.add_note(this.connection, note)}
        only = Scope(items=pending_on, lessons=about)
        return this.run(cause, dreams.claim_pending(this.connection, this.id, only))


def revert(skill: Skill, dream_id: str) -> DreamReport:
    """Derive the lessons again without the evidence that a dream took in."""
    return _set_held(skill, dream_id, "revert")


def release(skill: Skill, dream_id: str) -> DreamReport:
    """Let a reverted dream's evidence count again."""
    return _set_held(skill, dream_id, "release")


def _set_held(skill: Skill, dream: str, action: str) -> DreamReport:
    if dream == NO_DREAM:
        return DreamReport(id=NO_DREAM, attempts=0, changes=[])
    with exclusive_pass(skill) as this:
        return this.run(f"{action} {dream}", dreams.set_held(this.connection, dream, action == "revert"))


def stored_report(skill: Skill, dream: str) -> DreamReport:
    if dream == NO_DREAM:
        return DreamReport(id=NO_DREAM, attempts=0, changes=[])
    with skill.database.transaction(all_users=True, snapshot=True) as connection:
        attempts = dreams.find(connection, dream).attempts
        entries = lessons.journal_of_dream(connection, dream)
    changes = [
        Change(
            lesson=entry.lesson_id,
            what=entry.what,
            why=entry.why,
            text=entry.text,
            successor=entry.successor,
            successor_reason=entry.successor_reason,
        )
        for entry in entries
    ]
    return DreamReport(id=dream, attempts=attempts, changes=changes)


def update_graph(skill: Skill) -> bool:
    """False, with a warning, if Neo4j cannot be reached: the graph catches up later."""
    from forge_memory.graph.sync import sync

    try:
        sync(skill.database, skill.settings)
    except (UnavailableError, AccessError) as error:
        warnings.warn(f"The graph was not updated, and will catch up later. {error}", stacklevel=3)
        return False
    return True


def _told(changes: Sequence[model.Change]) -> list[Change]:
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
