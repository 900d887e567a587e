"""What the graph is made from. Private rows stay out by row-level security, and again by each filter."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, LiteralString, NamedTuple

from dream.model import Action, Item, Lesson, Synopsis, grouped
from forge_memory.postgres import synopses
from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.lessons import JournalEntry, bare, by_id, whole


@dataclass(frozen=True, kw_only=True)
class Head:
    """How far a skill has come: its latest dream, and the last journal entry about a shared lesson."""

    instance: str
    embedder: str | None
    dream: int
    renamed_in: int
    """The latest dream that may have read a new title."""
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
    only: frozenset[str] | None = None
    """If the graph lacks just its last change, the items that this touched. It is then loaded in part."""

    def among(self, items: Iterable[str]) -> set[str]:
        """Those of these whose edges are to be written."""
        return set(items if self.only is None else self.only.intersection(items))


class Erased(NamedTuple):
    """The items that an erasure took rows from. Postgres names them no more, so the eraser passes them on."""

    dream: str
    items: Collection[str]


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
        """SELECT instance::text, embedder, renamed_in,
                  (SELECT coalesce(max(number), 0) FROM dreams) AS dream,
                  (SELECT coalesce(max(position), 0) FROM lessons WHERE user_id IS NULL) AS position
           FROM skill""",
    )
    return Head(**row._asdict())


def time_of(connection: Connection, position: int) -> datetime | None:
    row = one(connection, "SELECT at FROM journal WHERE position = %s", [position])
    return row.at if row else None


def note_renames(connection: Connection, dream: str) -> None:
    """That this dream read whole items again, as it does when they have new titles."""
    connection.execute("UPDATE skill SET renamed_in = %s", [int(dream.removeprefix("D-"))])


def changed_after(connection: Connection, position: int) -> list[str]:
    """Passes lock the journal, so positions commit in order and none can turn up behind this one."""
    return column(
        connection,
        "SELECT id FROM lessons WHERE position > %s AND user_id IS NULL ORDER BY position",
        [position],
    )


def next_batch(connection: Connection, position: int, most: int, most_tasks: int) -> list[str]:
    """As `changed_after`, and only as many as are of this many tasks together. One at the least."""
    return column(
        connection,
        """SELECT id FROM (
               SELECT id, position, sum(tasks) OVER (ORDER BY position) - tasks AS before
               FROM (SELECT id, position, tasks FROM lessons WHERE position > %s AND user_id IS NULL
                     ORDER BY position LIMIT %s) changed) summed
           WHERE before < %s ORDER BY position""",
        [position, most, most_tasks],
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


def lessons(
    connection: Connection,
    ids: Collection[str],
    held: Mapping[str, int] | None = None,
    erased: Erased | None = None,
) -> list[FeedLesson]:
    """In the order of their last changes. `held` has the position that the graph has of each."""
    rows = connection.execute(
        """SELECT id, kind, body::text, l.version, l.position, embedding::real[] AS vector,
                  dream_id, at AS changed_at,
                  (SELECT at FROM journal WHERE lesson_id = id ORDER BY position LIMIT 1) AS created_at,
                  (SELECT position FROM journal WHERE lesson_id = id AND position < l.position
                   ORDER BY position DESC LIMIT 1) AS previous
           FROM (SELECT * FROM lessons WHERE id = ANY(%s) AND user_id IS NULL) l
           LEFT JOIN lesson_vectors ON lesson_id = id,
           LATERAL (SELECT dream_id, at FROM journal WHERE position = l.position) entry
           ORDER BY l.position""",
        [list(ids)],
    ).fetchall()
    one_behind = {row.id: row for row in rows if held and held.get(row.id, 0) == row.previous}
    known = synopses.of(connection, one_behind).items()
    found = {id: part for id, each in known if (part := _in_part(connection, one_behind[id], each, erased))}
    others = [row for row in rows if row.id not in found]
    loaded = whole(connection, [(row.kind, row.body) for row in others])
    shared = _shared_trials(connection, loaded)
    found |= {row.id: _fed(row, lesson, shared) for row, lesson in zip(others, loaded, strict=True)}
    return [found[row.id] for row in rows]


def _in_part(
    connection: Connection, row: Any, synopsis: Synopsis, erased: Erased | None
) -> FeedLesson | None:
    if synopsis.changed is None:
        return None
    lesson, only = replace(bare(row.kind, row.body), synopsis=synopsis), frozenset(synopsis.changed)
    if synopsis.lost_items:
        if erased is None or erased.dream != row.dream_id:
            return None
        only |= frozenset(erased.items)
    # When a note that once ended was true depends on the time of every read.
    if lesson.kind == "note" and any(e.state != "live" for e in versions(connection, [row.id])[row.id]):
        return None
    lesson = synopses.with_rows_on(connection, lesson, only)
    part = _fed(row, lesson, _shared_trials(connection, [lesson]), only)
    return part if part.places.issuperset(each.environment for each in lesson.stats) else None


def _shared_trials(connection: Connection, found: Collection[Lesson]) -> set[str]:
    query = """SELECT id FROM unnest(%b::text[]) wanted,
               LATERAL (SELECT id FROM attempts WHERE id = wanted AND user_id IS NULL OFFSET 0) found"""
    return set(column(connection, query, [list({trial.attempt for each in found for trial in each.trials})]))


def _fed(row: Any, lesson: Lesson, shared: Collection[str], only: frozenset[str] | None = None) -> FeedLesson:
    return FeedLesson(
        lesson=lesson,
        version=row.version,
        position=row.position,
        created_at=row.created_at,
        changed_at=row.changed_at,
        vector=row.vector,
        places=frozenset(
            ["{}", *(lesson.place(t.environment) for t in lesson.trials if t.attempt in shared)]
        ),
        only=only,
    )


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
    """Without their outputs, which are most of an attempt."""
    rows = connection.execute(
        """SELECT id, (SELECT coalesce(jsonb_agg(action - 'output' ORDER BY number), '[]')
                       FROM jsonb_array_elements(actions) WITH ORDINALITY each (action, number)) AS actions
           FROM attempts WHERE id = ANY(%s) AND user_id IS NULL""",
        [list(attempts)],
        prepare=False,
    )
    return {row.id: [Action(**each) for each in row.actions] for row in rows}


def _versions(connection: Connection, where: LiteralString, given: object) -> dict[str, list[JournalEntry]]:
    query = f"SELECT * FROM journal WHERE {where} AND new_version AND user_id IS NULL ORDER BY position"
    entries = (JournalEntry(**row._asdict()) for row in connection.execute(query, [given]))
    return grouped(entries, lambda entry: entry.lesson_id)
