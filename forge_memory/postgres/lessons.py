"""Read the projection of lessons and their journal."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, LiteralString

from dream.model import KEYS_VERSION, NEVER, Kind, Lesson, digest, facts_of
from forge_memory.postgres import evidence
from forge_memory.postgres.connections import Connection, column, one

# A client of an earlier release may still be running, and must be able to read every body.
_KNOWN_BEFORE: dict[Kind, Kind] = {
    "pitfall": "repair",
    "requirement": "advice",
    "note": "advice",
    "workflow": "advice",
}
# It would serve these as advice, slots and all. Without examples, it serves nothing of them.
_NEVER_SERVED_BEFORE = ("note", "workflow")
_EXAMPLES, _HIDDEN_EXAMPLES = '"examples":', '"hidden_examples":'
JOURNAL: LiteralString = "journal j LEFT JOIN supersessions USING (position)"
CHECKED = "known_names"
"""A key in the body of a shape that holds only known names. An earlier release's lacks it."""


@dataclass(frozen=True, kw_only=True)
class JournalEntry:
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
    successor: str | None = None
    successor_reason: str | None = None


def encode(lesson: Lesson) -> str:
    """Without its rows."""
    body = replace(
        lesson,
        kind=_KNOWN_BEFORE.get(lesson.kind, lesson.kind),
        sources=(),
        trials=(),
        uncounted=(),
        rest={},
        synopsis=None,
    )
    written = evidence.encode(body)
    if lesson.kind in _NEVER_SERVED_BEFORE:
        return written.replace(_EXAMPLES, _HIDDEN_EXAMPLES, 1)
    return f'{{"{CHECKED}":true,{written[1:]}' if lesson.kind == "shape" else written


def decode(body: str) -> Lesson:
    """Without its rows, unless an earlier release stored them in the body."""
    lesson = evidence.decode(Lesson, body.replace(_HIDDEN_EXAMPLES, _EXAMPLES, 1))
    if lesson.reasoning:
        return lesson
    seen = [each.environment for each in lesson.stats] + [each.environment for each in lesson.examples]
    return replace(lesson, facts=tuple(sorted({name for each in seen for name in facts_of(each)})))


def bare(kind: Any, body: str) -> Lesson:
    """Without its rows."""
    return _with_rows(decode(body), kind, evidence.Rows())


def whole(connection: Connection, bodies: Iterable[tuple[str, str]]) -> list[Lesson]:
    """Each kind and body as a lesson with its rows."""
    found = [(kind, decode(body)) for kind, body in bodies]
    rows = evidence.read(connection, [lesson.id for _, lesson in found if lesson.reasoning])
    return [
        _with_rows(lesson, kind, rows[lesson.id]) if lesson.reasoning else lesson for kind, lesson in found
    ]


def _with_rows(lesson: Lesson, kind: Any, rows: evidence.Rows) -> Lesson:
    parts: dict[str, Any] = {name: tuple(getattr(rows, name)) for name in ("sources", "trials", "uncounted")}
    return replace(lesson, kind=kind if kind in _KNOWN_BEFORE else lesson.kind, **parts)


def by_id(connection: Connection, ids: Collection[str]) -> list[Lesson]:
    query = "SELECT kind, body::text FROM lessons WHERE id = ANY(%b) ORDER BY id"
    return whole(connection, connection.execute(query, [list(ids)]).fetchall()) if ids else []


def with_unproven(connection: Connection, ids: Collection[str]) -> list[Lesson]:
    """Sources that have never been enough for a lesson come as one that is withdrawn."""
    found = by_id(connection, ids)
    for id, rows in evidence.read(connection, set(ids).difference(each.id for each in found)).items():
        found.append(_with_rows(unproven(id, rows.kind, rows.user), rows.kind, rows))
    return found


def unproven(id: str, kind: Kind, user: str | None) -> Lesson:
    return Lesson(id=id, kind=kind, since=NEVER, state="withdrawn", user=user, reasoning=KEYS_VERSION)


def existing(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(column(connection, "SELECT id FROM lessons WHERE id = ANY(%b)", [list(ids)]))


def ids_with(connection: Connection, keys: Collection[str]) -> list[str]:
    rows = connection.execute(
        """SELECT DISTINCT lesson_id FROM unnest(%b::text[]) wanted,
                  LATERAL (SELECT lesson_id FROM lesson_keys WHERE key = wanted OFFSET 0) found""",
        [list(keys)],
    )
    return [row.lesson_id for row in rows]


def filed_under(connection: Connection, keys: Collection[str]) -> list[Lesson]:
    return by_id(connection, ids_with(connection, keys))


def replaced_by(connection: Connection, lesson: Lesson) -> list[Lesson]:
    """The lessons that it supersedes somewhere, without their rows."""
    rows = connection.execute(
        """SELECT body::text FROM lessons
           WHERE id = ANY(%s) AND strpos(body->>'superseded', %s) > 0 ORDER BY id""",
        [ids_with(connection, lesson.items), lesson.id],
    )
    return [decode(row.body) for row in rows]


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
    _, attempt = served_early(connection, id)
    if attempt is None:
        return None
    ids = column(connection, "SELECT lesson_id FROM sources WHERE attempt_id = %s", [attempt])
    # An earlier release kept no rows, and filed a lesson under its items.
    ids += ids_with(connection, column(connection, "SELECT item_key FROM attempts WHERE id = %s", [attempt]))
    return heir_among(connection, id, attempt, by_id(connection, ids))


def heir_among(connection: Connection, id: str, attempt: str, lessons: Iterable[Lesson]) -> Lesson | None:
    """Of the lessons that an attempt teaches, the one that recall served under this id before a dream."""
    served = one(
        connection,
        """SELECT said->>'kind' AS kind, coalesce(said->>'text', said->>'error') AS text
           FROM packets, jsonb_array_elements((served->'lessons') || coalesce(served->'pitfalls', '[]')) said
           WHERE %(id)s = ANY(lesson_ids) AND said->>'id' = %(id)s LIMIT 1""",
        {"id": id},
    )
    # Its packets may have been blanked. One that names no kind served it as a pitfall.
    kind, text = (served.kind or "repair", served.text) if served else ("procedure", "")
    heirs = [
        each
        for each in lessons
        if _KNOWN_BEFORE.get(each.kind, each.kind) == kind
        and each.kind not in _NEVER_SERVED_BEFORE
        and attempt in {s.attempt for s in each.sources}
    ]
    return max(heirs, key=lambda each: any(error[:60] in text for error in each.errors), default=None)


def served_early(connection: Connection, id: str) -> tuple[bool, str | None]:
    """Whether recall served this id ahead of any dream, and from which attempt, if that is still stored."""
    row = one(connection, "SELECT attempt_id FROM early_lessons WHERE id = %s", [id])
    return row is not None, row.attempt_id if row else None


def journal_of(connection: Connection, lessons: Collection[str]) -> list[JournalEntry]:
    rows = connection.execute(
        f"SELECT * FROM {JOURNAL} WHERE lesson_id = ANY(%s) ORDER BY position", [list(lessons)]
    )
    return [JournalEntry(**row._asdict()) for row in rows]


def journal_of_dream(connection: Connection, dream: str) -> list[JournalEntry]:
    rows = connection.execute(f"SELECT * FROM {JOURNAL} WHERE dream_id = %s ORDER BY position", [dream])
    return [JournalEntry(**row._asdict()) for row in rows]


def unworded(connection: Connection, asked: str, limit: int) -> list[Lesson]:
    """Shared live lessons with steps that still have their own text, the latest changed first.

    Without those whose rewording was reverted, or that have a note from the LLM named by `asked`.
    """
    candidates = connection.execute(
        """SELECT l.id, first->>'text' AS text, first->'procedure' AS steps,
                  (SELECT basis FROM notes WHERE id = l.body->>'wording') AS worded_from,
                  ARRAY(SELECT basis FROM notes n WHERE n.lesson_id = l.id AND n.kind = 'reworded'
                        AND (n.text <> first->>'text' OR n.id LIKE %s)) AS settled
           FROM lessons l, LATERAL (SELECT l.body->'examples'->0 AS first OFFSET 0) parsed_once
           WHERE l.state = 'live' AND l.kind = 'procedure' AND l.user_id IS NULL
           ORDER BY l.position DESC""",
        [f"%-{asked}"],
    )
    # The digest is that of `wording_basis`. It equals a note's basis while the text is the lesson's own.
    ids = [
        row.id
        for row in candidates
        if (basis := digest(row.text, row.steps)) not in row.settled and row.worded_from in (None, basis)
    ]
    rows = connection.execute(
        "SELECT body::text FROM lessons WHERE id = ANY(%s) ORDER BY position DESC", [ids[:limit]]
    )
    return [decode(row.body) for row in rows]
