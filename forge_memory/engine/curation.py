"""A person's word on lessons, and finding lessons to give it about."""

from datetime import UTC, datetime

from dream import model
from dream.confidence import at_its_last_pass, confidence
from dream.decide import changes_of
from forge_memory.core import inputs
from forge_memory.core.errors import NotFoundError
from forge_memory.core.records import Lesson
from forge_memory.engine.dreaming import Signer, apply_rulings
from forge_memory.engine.explain import current_lesson
from forge_memory.engine.old_shapes import check_old_shapes
from forge_memory.engine.transaction import dream_transaction
from forge_memory.postgres import dreams, lessons, options, retries
from forge_memory.postgres.context import Skill
from forge_memory.recall.serve import served_kind


def teach(skill: Skill, ruling: model.Ruling, by: Signer | None) -> Lesson:
    apply_rulings(skill, "teach", [ruling], by=by)
    with skill.database.transaction() as connection:
        id = retries.lesson_of_ruling(connection, ruling) or ruling.lesson
        return _summary(lessons.by_id(connection, [id])[0])


def retire(skill: Skill, lesson_id: str, reason: str, id: str | None, by: Signer | None) -> None:
    with skill.database.transaction(all_users=True) as connection:
        lesson = current_lesson(connection, lesson_id)
        stored = lessons.resolve(connection, lesson_id)
    if lesson is None:
        raise NotFoundError(f"There is no lesson {lesson_id!r} to retire. Check the id and the skill.")
    # A lesson that recall made from pending attempts has to be dreamt before it can be retired. Whatever
    # id the dream gives it, it will answer to the name of its source.
    is_early = stored != lesson and bool(lesson.sources)
    ruling = model.Ruling(
        id=inputs.id_or_new(id, "N"),
        kind="retired",
        lesson=lesson.sources[0].name if is_early else lesson.id,
        text=reason,
        at=datetime.now(UTC),
    )
    apply_rulings(skill, "retire", [ruling], pending_on=lesson.quoted_items if is_early else (), by=by)


def try_reverting(skill: Skill, dream: str) -> list[model.Change]:
    """What a revert would change. Nothing is stored."""
    with dream_transaction(skill) as this:
        changes = changes_of(this.decide(dreams.set_held(this.connection, dream, True)))
        this.connection.rollback()
    return list(changes)


def search(
    skill: Skill, query: str, valid_at: datetime | None, known_at: datetime | None, limit: int
) -> list[Lesson]:
    from forge_memory.graph import search as graph_search
    from forge_memory.graph.sync import sync

    check_old_shapes(skill)
    sync(skill.database, skill.settings)
    hits = graph_search.search(
        skill.database, skill.settings, query, valid_at=valid_at, known_at=known_at, limit=limit
    )
    with skill.database.transaction(snapshot=True) as connection:
        ids = [id for id, _ in hits]
        current = {lesson.id: lesson for lesson in lessons.by_id(connection, ids)}
        versions = {(entry.lesson_id, entry.version): entry for entry in lessons.journal_of(connection, ids)}
        keeps_notes = options.keeps_notes(connection)
    found = (
        _summary(current[hit[0]], versions[hit]) for hit in hits if hit in versions and versions[hit].text
    )
    return [each for each in found if keeps_notes or each.kind != "note"]


def _summary(lesson: model.Lesson, version: lessons.JournalEntry | None = None) -> Lesson:
    """The lesson apart from any item."""
    text, procedure = (version.text, version.procedure) if version else (lesson.text, list(lesson.procedure))
    is_current = lesson.examples and (text, tuple(procedure)) == (lesson.text, lesson.procedure)
    example = lesson.examples[0] if is_current else None
    return Lesson(
        id=lesson.id,
        kind=served_kind(lesson),
        text=text,
        procedure=procedure,
        confidence=round(confidence(at_its_last_pass(lesson)), 3),
        recovered=list(example.recovered) if example else [],
        matters=list(example.matters) if example else [],
        incomplete=list(filter(model.is_incomplete, procedure)),
        abridged=bool(example and example.abridged),
    )
