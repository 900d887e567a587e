"""What the graph is made from. Private rows stay out by row-level security, and again by each filter."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import LiteralString

from dream.model import Action, Item, Lesson, grouped
from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.lessons import JournalEntry, by_id, whole


@dataclass(frozen=True, kw_only=True)
class Head:
    """How far a skill has come: its latest dream, and the last journal entry about a shared lesson."""

    instance: str
    embedder: str | None
    dream: int
    position: int


@dataclass(frozen=True, kw_only=True)
class FeedLesson:
    lesson: Lesson
    version: int
    position: int
    created_at: datetime
    changed_at: datetime
    vector: list[float] | None
    places: frozenset[str]
    """Where shared attempts tried it. Any other environment of its record is a private task's."""


@dataclass(frozen=True, kw_only=True)
class FeedAttempt:
    """The parts of an attempt that never change. `seq` tells it from an erased one with the same id."""

    id: str
    seq: int
    item: str
    run: str
    environment: str
    at: datetime
    recorded_at: datetime


def become_writer(connection: Connection, skill: str) -> bool:
    """Whether this transaction is now the graph's only writer for the skill.

    It does not wait, because the transaction's snapshot would be older than what the other writer wrote.
    """
    key = f"forge-memory graph {skill}"
    return bool(one(connection, "SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [key])[0])


def head(connection: Connection) -> Head:
    row = one(
        connection,
        """SELECT instance::text, embedder, (SELECT coalesce(max(number), 0) FROM dreams) AS dream,
                  (SELECT coalesce(max(position), 0) FROM lessons WHERE user_id IS NULL) AS position
           FROM skill""",
    )
    return Head(**row._asdict())


def time_of(connection: Connection, position: int) -> datetime | None:
    row = one(connection, "SELECT at FROM journal WHERE position = %s", [position])
    return row.at if row else None


def changed_after(connection: Connection, position: int, limit: int | None) -> list[str]:
    """Passes lock the journal, so positions commit in order and none can turn up behind this one."""
    return column(
        connection,
        "SELECT id FROM lessons WHERE position > %s AND user_id IS NULL ORDER BY position LIMIT %s",
        [position, limit],
    )


def pending_items(connection: Connection) -> set[str]:
    return set(column(connection, "SELECT DISTINCT item_key FROM pending WHERE item_key IS NOT NULL"))


def positions(connection: Connection, lessons: Collection[str]) -> dict[str, int]:
    """The last journal entry of each of these lessons that still has a text."""
    rows = connection.execute(
        "SELECT id, position FROM lessons WHERE id = ANY(%s) AND user_id IS NULL AND text <> ''",
        [list(lessons)],
    )
    return dict(rows.fetchall())


def lessons(connection: Connection, ids: Collection[str]) -> list[FeedLesson]:
    """In the order of their last changes."""
    rows = connection.execute(
        """SELECT kind, body::text, version, position, embedding::real[] AS vector, created_at, changed_at
           FROM lessons l LEFT JOIN lesson_vectors ON lesson_id = id,
                LATERAL (SELECT min(at) AS created_at, max(at) AS changed_at
                         FROM journal j WHERE j.lesson_id = l.id) times
           WHERE id = ANY(%s) AND user_id IS NULL ORDER BY position""",
        [list(ids)],
    ).fetchall()
    found = whole(connection, [(row.kind, row.body) for row in rows])
    tried = list({trial.attempt for lesson in found for trial in lesson.trials})
    shared = set(
        column(connection, "SELECT id FROM attempts WHERE id = ANY(%b) AND user_id IS NULL", [tried])
    )
    return [
        FeedLesson(
            lesson=lesson,
            version=row.version,
            position=row.position,
            created_at=row.created_at,
            changed_at=row.changed_at,
            vector=row.vector,
            places=frozenset(
                ["{}", *(lesson.place(t.environment) for t in lesson.trials if t.attempt in shared)]
            ),
        )
        for row, lesson in zip(rows, found, strict=True)
    ]


def versions(connection: Connection, lessons: Collection[str]) -> dict[str, list[JournalEntry]]:
    return _versions(connection, "lesson_id = ANY(%s)", list(lessons))


def versions_known_at(
    connection: Connection, moment: datetime
) -> list[tuple[list[JournalEntry], datetime, list[datetime]]]:
    """For each lesson, the versions concluded by then, the time of its first evidence, and a note's reads."""
    known = _versions(connection, "at <= %s", moment)
    rows = connection.execute(
        "SELECT id, kind, body->>'since' AS since FROM lessons WHERE id = ANY(%s) AND user_id IS NULL",
        [list(known)],
    ).fetchall()
    # Only after a note has ended do its reads matter.
    ended = [row.id for row in rows if row.kind == "note" and len(known[row.id]) > 1]
    reads = {note.id: read_times(note) for note in by_id(connection, ended)}
    return [(known[row.id], datetime.fromisoformat(row.since), reads.get(row.id, [])) for row in rows]


def read_times(lesson: Lesson) -> list[datetime]:
    """When a note's answer was seen."""
    return sorted(each.at for each in lesson.sources) if lesson.kind == "note" else []


def items(connection: Connection, keys: Collection[str]) -> dict[str, Item]:
    rows = connection.execute(
        "SELECT key, id, title, category FROM items WHERE key = ANY(%s) AND user_id IS NULL", [list(keys)]
    )
    return {row.key: Item(**row._asdict()) for row in rows}


def attempts(connection: Connection, ids: Collection[str]) -> dict[str, FeedAttempt]:
    rows = connection.execute(
        """SELECT id, seq, item_key AS item, run_id AS run, environment, at, recorded_at
           FROM attempts WHERE id = ANY(%s) AND user_id IS NULL""",
        [list(ids)],
    )
    return {row.id: FeedAttempt(**row._asdict()) for row in rows}


def actions(connection: Connection, attempts: Collection[str]) -> dict[str, list[Action]]:
    rows = connection.execute(
        "SELECT id, actions FROM attempts WHERE id = ANY(%s) AND user_id IS NULL", [list(attempts)]
    )
    return {row.id: [Action(**each) for each in row.actions] for row in rows}


def _versions(connection: Connection, where: LiteralString, given: object) -> dict[str, list[JournalEntry]]:
    query = f"SELECT * FROM journal WHERE {where} AND new_version AND user_id IS NULL ORDER BY position"
    entries = (JournalEntry(**row._asdict()) for row in connection.execute(query, [given]))
    return grouped(entries, lambda entry: entry.lesson_id)
