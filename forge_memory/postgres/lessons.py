"""Read the projection of lessons and their journal."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from dream.model import Lesson
from dream.workings import Workings
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.database import one

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One change to one lesson. `valid_at` is when it became true, and `at` when it was concluded."""

    position: int
    dream_id: str
    lesson_id: str
    user_id: str | None
    what: str
    why: str
    version: int
    new_version: bool
    state: str
    text: str
    procedure: list[str]
    quoted_items: list[str]
    valid_at: datetime
    at: datetime


@functools.cache
def _codec() -> "TypeAdapter[Lesson]":
    from pydantic import TypeAdapter

    return TypeAdapter(Lesson)


def encode(lesson: Lesson) -> str:
    return _codec().dump_json(lesson, exclude_defaults=True).decode()


def decode(body: str) -> Lesson:
    return _codec().validate_json(body)


@functools.cache
def _workings_codec() -> "TypeAdapter[Workings]":
    from pydantic import TypeAdapter

    return TypeAdapter(Workings)


def workings(connection: Connection, ids: Collection[str]) -> dict[str, Workings]:
    query = "SELECT id, workings::text FROM lessons WHERE id = ANY(%s) AND workings IS NOT NULL"
    rows = connection.execute(query, [list(ids)], prepare=False)
    return {id: _workings_codec().validate_json(body) for id, body in rows}


def set_workings(connection: Connection, by_lesson: Mapping[str, Workings | None]) -> None:
    encoded = [
        None if each is None else _workings_codec().dump_json(each).decode() for each in by_lesson.values()
    ]
    connection.execute(
        """UPDATE lessons SET workings = given.workings::json
           FROM unnest(%b::text[], %b::text[]) given (id, workings)
           WHERE lessons.id = given.id AND lessons.workings::text IS DISTINCT FROM given.workings""",
        [list(by_lesson), encoded],
        prepare=False,
    )


def by_id(connection: Connection, ids: Collection[str]) -> list[Lesson]:
    rows = connection.execute("SELECT body::text FROM lessons WHERE id = ANY(%s) ORDER BY id", [list(ids)])
    return [decode(row.body) for row in rows]


def ids_with(connection: Connection, keys: Collection[str]) -> list[str]:
    rows = connection.execute(
        """SELECT DISTINCT lesson_id FROM unnest(%b::text[]) wanted,
                  LATERAL (SELECT lesson_id FROM lesson_keys WHERE key = wanted OFFSET 0) found""",
        [list(keys)],
    )
    return [row.lesson_id for row in rows]


def filed_under(connection: Connection, keys: Collection[str]) -> list[Lesson]:
    return by_id(connection, ids_with(connection, keys))


def resolve(connection: Connection, id: str) -> Lesson | None:
    """The lesson that an id or an alias means today."""
    seen: set[str] = set()
    while id not in seen:
        seen.add(id)
        found = by_id(connection, [id]) or [
            each for each in filed_under(connection, [id]) if id in each.aliases
        ]
        if not found or found[0].merged_into is None:
            return found[0] if found else _grown_from(connection, id)
        id = found[0].merged_into
    return None


def _grown_from(connection: Connection, id: str) -> Lesson | None:
    row = one(
        connection,
        "SELECT a.id, item_key FROM early_lessons e JOIN attempts a ON a.id = attempt_id WHERE e.id = %s",
        [id],
    )
    lessons = filed_under(connection, [row.item_key]) if row else []
    grown = (
        each for each in lessons if each.kind == "procedure" and row.id in {s.attempt for s in each.sources}
    )
    return next(grown, None)


def served_early(connection: Connection, id: str) -> tuple[bool, str | None]:
    """Whether recall served this id ahead of any dream, and from which attempt, if that is still stored."""
    row = one(connection, "SELECT attempt_id FROM early_lessons WHERE id = %s", [id])
    return row is not None, row.attempt_id if row else None


def journal_of(connection: Connection, lessons: Collection[str]) -> list[Entry]:
    rows = connection.execute(
        "SELECT * FROM journal WHERE lesson_id = ANY(%s) ORDER BY position", [list(lessons)]
    )
    return [Entry(**row._asdict()) for row in rows]


def journal_of_dream(connection: Connection, dream: str) -> list[Entry]:
    rows = connection.execute("SELECT * FROM journal WHERE dream_id = %s ORDER BY position", [dream])
    return [Entry(**row._asdict()) for row in rows]


def unworded(connection: Connection, limit: int) -> list[Lesson]:
    """Shared live lessons with steps whose text no LLM has reworded, the latest changed first."""
    rows = connection.execute(
        """SELECT body::text FROM lessons
           WHERE state = 'live' AND kind = 'procedure' AND user_id IS NULL AND body->>'wording' IS NULL
           ORDER BY position DESC LIMIT %s""",
        [limit],
    )
    return [decode(row.body) for row in rows]
