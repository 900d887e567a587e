"""The journal, a dream at a time, and lessons as they stood after each."""

from collections.abc import Collection
from typing import LiteralString

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.dreams import REVERTIBLE
from forge_memory.postgres.lessons import JOURNAL
from forge_memory.postgres.page.rows import Row, page, rows

# What a reader wants to see first.
_NEWS_FIRST: LiteralString = "what <> 'superseded', NOT new_version"
# Several batches of one dream may change a lesson. The last change that was more than routine stands for all.
_NET: LiteralString = f"""SELECT DISTINCT ON (lesson_id) * FROM {JOURNAL} WHERE dream_id = %(dream)s
    ORDER BY lesson_id, what IN ('credited', 'linked'), what = 'revised', position DESC"""
_UP_TO: LiteralString = f"{JOURNAL} JOIN dreams d ON d.id = dream_id AND number <= %(number)s"


def find(connection: Connection, number: int | None) -> Row | None:
    """The dream with this number, or the latest."""
    found = rows(
        connection,
        """SELECT id, number, cause, attempts, at, held, cause = ANY(%s) AS revertible,
                  (SELECT max(number) FROM dreams) AS latest
           FROM dreams WHERE number = coalesce(%s, number) ORDER BY number DESC LIMIT 1""",
        [list(REVERTIBLE), number],
    )
    return next(iter(found), None)


def changes(connection: Connection, dream: str, offset: int, limit: int) -> Row:
    counted = f"SELECT what, count(*) FROM ({_NET}) net GROUP BY 1 ORDER BY 1"
    counts = dict(connection.execute(counted, {"dream": dream}, prepare=False).fetchall())
    query = f"""SELECT lesson_id AS lesson, what, why, text, successor, successor_reason
                FROM ({_NET}) net ORDER BY {_NEWS_FIRST}, position"""
    return page(connection, query, {"dream": dream}, offset, limit) | {"counts": counts}


def last_changed(connection: Connection, number: int, limit: int) -> list[str]:
    """The lessons that had changed most lately when this dream ended."""
    found = rows(
        connection,
        f"""SELECT lesson_id FROM {_UP_TO} WHERE state NOT IN ('merged', 'withdrawn', 'forgotten')
            ORDER BY position DESC LIMIT %(limit)s""",
        {"number": number, "limit": limit},
    )
    return [each["lesson_id"] for each in found]


def standing_after(connection: Connection, number: int, lessons: Collection[str]) -> list[Row]:
    """Each lesson's last entry up to this dream, oldest lesson first, with its supersession if any."""
    return rows(
        connection,
        f"""SELECT last.lesson_id AS id, last.text, last.state, last.version, last.what, last.number AS dream,
                   replaced.successor, replaced.successor_reason
            FROM unnest(%(lessons)s::text[]) wanted
            CROSS JOIN LATERAL (SELECT j.*, number FROM {_UP_TO} WHERE lesson_id = wanted
                                ORDER BY position DESC LIMIT 1) last
            LEFT JOIN LATERAL (SELECT successor, successor_reason FROM {_UP_TO} WHERE lesson_id = wanted
                               AND what IN ('superseded', 'revived', 'created', 'held')
                               ORDER BY position DESC LIMIT 1) replaced ON true
            ORDER BY (SELECT min(position) FROM journal WHERE lesson_id = wanted)""",
        {"number": number, "lessons": list(lessons)},
    )
