"""Compare the projection of lessons with the journal and the evidence, and the indexes with both."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from dream.indexing import item_document, item_terms, lesson_document, lesson_keys, whole_document
from dream.model import KEYS_VERSION, VERSION, Lesson
from dream.stages.count import stats_of
from forge_memory.admin.health.vectors import Embed, Stored, wrong_vectors
from forge_memory.core.differences import Difference, of_keys, unequal
from forge_memory.postgres import checking, dreams, lessons
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.history import item_of


def check_lessons(connection: Connection, embed: Embed | None, seen: Counter[str]) -> Iterator[Difference]:
    # An earlier release filed its lessons otherwise, and the next dream files them again.
    is_filed_as_today = dreams.versions(connection).of_last_pass == [VERSION]
    for rows in checking.lesson_rows(connection):
        seen["lessons"] += len(rows)
        read = readable(connection, rows)
        evidence = {row.id: _evidence(lesson) for row, lesson in read if lesson}
        absent = checking.absent_attempts(connection, set().union(*evidence.values()))
        vectors = []
        for row, lesson in read:
            yield from _against_journal(row, lesson)
            if lesson is None:
                continue
            if gone := sorted(evidence[row.id] & absent):
                yield Difference("lesson", row.id, f"{len(gone)} of its attempts are gone, such as {gone[0]}")
            elif lesson.reasoning == KEYS_VERSION and stats_of(lesson, lesson.trials) != lesson.stats:
                yield Difference("lesson", row.id, "its counts are not those of its trials")
            elif (
                lesson.reasoning == KEYS_VERSION
                and lesson.is_servable
                and len(lesson.sources_on) != row.tasks
            ):
                yield Difference("lesson", row.id, "its sources are not those that it was made from")
            elif lesson.reasoning == KEYS_VERSION and is_filed_as_today:
                yield from of_keys("lesson", row.id, lesson_keys(lesson), set(row.keys))
            if (lesson.is_servable and lesson.user is None) != (row.vector is not None):
                what = "it has a vector, and should have none" if row.vector else "its vector is missing"
                yield Difference("lesson", row.id, what)
            elif row.vector:
                said = lesson.text, lesson.procedure
                vectors.append(Stored(row.id, lesson_document(*said), row.vector, whole_document(*said)))
        yield from wrong_vectors("lesson", vectors, embed)


def check_items(connection: Connection, embed: Embed | None, seen: Counter[str]) -> Iterator[Difference]:
    """An item is named by its key, as the id of a private one is its user's."""
    for rows in checking.item_rows(connection):
        seen["items"] += len(rows)
        vectors = []
        for row in rows:
            item = item_of(row)
            yield from of_keys("item", item.key, set(item_terms(item)), set(row.terms))
            if row.vector is None:
                yield Difference("item", item.key, "its vector is missing")
            else:
                vectors.append(Stored(item.key, item_document(item), row.vector))
        yield from wrong_vectors("item", vectors, embed)
    for key in checking.items_missing_summaries(connection):
        yield Difference("item", key, "the timeline of incidents lacks some of its attempts")
    for id in checking.unqueued(connection):
        yield Difference("evidence", id, "no dream has read it, and it is not queued for one")
    if count := checking.wrong_supersessions(connection):
        yield Difference("index", "supersessions", f"{count} rows differ from the journal")
    for table, count in checking.strays(connection).items():
        yield Difference("index", table, f"{count} rows belong to nothing")


def readable(connection: Connection, rows: Sequence[Any]) -> list[tuple[Any, Lesson | None]]:
    """Each row with its lesson, if that can be read."""
    by_id = _whole(connection, [row for row in rows if row.projected])
    return [(row, by_id.get(row.id)) for row in rows]


def _whole(connection: Connection, rows: Sequence[Any]) -> dict[str, Lesson]:
    try:
        found = lessons.whole(connection, [(row.kind, row.body) for row in rows])
    except ValueError:
        apart = (_whole(connection, [row]) for row in rows if len(rows) > 1)
        return {id: lesson for each in apart for id, lesson in each.items()}
    return {row.id: lesson for row, lesson in zip(rows, found, strict=True) if lesson.id == row.id}


def _against_journal(row: Any, lesson: Lesson | None) -> Iterator[Difference]:
    entry = row.entry
    if entry is None:
        yield Difference("lesson", row.id, "the journal has no entry for it")
    elif row.versions != entry["version"]:
        yield Difference("journal", row.id, f"it holds {row.versions} of the {entry['version']} versions")
    if lesson is None:
        what = (
            "its row cannot be read" if row.projected else "the journal has it, and the projection does not"
        )
        yield Difference("lesson", row.id, what)
        return
    said = {"user_id": lesson.user, "kind": lesson.kind, "state": lesson.state, "text": lesson.text}
    if fields := unequal(said, {name: getattr(row, name) for name in said}):
        yield Difference("lesson", row.id, f"its row contradicts itself in: {fields}")
    del said["kind"]
    projected = said | {"procedure": list(lesson.procedure), "version": row.version, "position": row.position}
    if entry and (fields := unequal(projected, {name: entry[name] for name in projected})):
        yield Difference("lesson", row.id, f"it differs from its last journal entry in: {fields}")


def _evidence(lesson: Lesson) -> set[str]:
    quoted = {each.attempt for each in lesson.examples if each.attempt and lesson.is_servable}
    return quoted | {each.attempt for each in lesson.sources} | {each.attempt for each in lesson.trials}
