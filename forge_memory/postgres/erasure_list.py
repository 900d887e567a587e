"""What has been erased, as digests, and how to find it again among restored rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, LiteralString

from dream.model import digest
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.long_ids import ID_AS_GIVEN

FACT = "fact"

# A rolled-back migration has a receipt too, but nobody asked for its rows to be erased.
_ALL: LiteralString = """
    SELECT e.*, instance::text FROM skill, (
        SELECT id, kind, subject_digest AS digest, at FROM erasures WHERE kind <> 'migration'
        UNION ALL SELECT digest, 'fact', digest, at FROM fact_tombstones) e"""

_USERS: LiteralString = """SELECT user_id AS "user" FROM (
    SELECT user_id FROM items UNION SELECT user_id FROM packets UNION SELECT user_id FROM events
    UNION SELECT user_id FROM journal UNION SELECT user_id FROM fact_users
    UNION SELECT user_id FROM fact_audit) u WHERE user_id <> ''"""

_SUBJECTS: dict[str, LiteralString] = {
    "user": _USERS,
    "item": "SELECT DISTINCT id AS item FROM items",
    "user item": 'SELECT user_id AS "user", id AS item FROM items WHERE user_id IS NOT NULL',
    "attempt": "SELECT id AS attempt FROM attempts",
    "reflection": "SELECT id AS reflection FROM reflections",
    "lesson": """SELECT id AS lesson FROM lessons UNION SELECT id FROM early_lessons
                 UNION SELECT lesson_id FROM notes""",
}
KINDS = (*_SUBJECTS, FACT)


@dataclass(frozen=True)
class Erasure:
    id: str
    kind: str
    digest: str
    at: datetime
    instance: str
    """Of the skill, when this was listed."""


def every(connection: Connection) -> list[Erasure]:
    return [Erasure(*row) for row in connection.execute(f"{_ALL} ORDER BY at, id")]


def of_this_transaction(connection: Connection) -> list[Erasure]:
    return [Erasure(*row) for row in connection.execute(f"{_ALL} WHERE at = now() ORDER BY id")]


def add_parts(connection: Connection, receipt: str, parts: Mapping[str, Collection[str]]) -> None:
    """List the ids, by kind, that went with a lesson, item or user: a copy may hold them without it."""
    rows = [(kind, digest({kind: id})) for kind, ids in parts.items() for id in sorted(set(ids))]
    connection.cursor().executemany(
        "INSERT INTO erasures (id, kind, subject_digest, counts) VALUES (%s, %s, %s, '{}')",
        [(f"{receipt}.{number}", *row) for number, row in enumerate(rows, 1)],
    )


def store(connection: Connection, erasures: Collection[Erasure]) -> None:
    cursor = connection.cursor()
    cursor.executemany(
        """INSERT INTO erasures (id, kind, subject_digest, counts, at) VALUES (%s, %s, %s, '{}', %s)
           ON CONFLICT DO NOTHING""",
        [(each.id, each.kind, each.digest, each.at) for each in erasures if each.kind != FACT],
    )
    cursor.executemany(
        """INSERT INTO fact_tombstones (digest, at) VALUES (%s, %s)
           ON CONFLICT (digest) DO UPDATE SET at = excluded.at""",
        [(each.digest, each.at) for each in erasures if each.kind == FACT],
    )


def subjects(connection: Connection, kind: str, digests: Collection[str]) -> list[dict[str, str]]:
    """Those of this kind, as `forget` takes them, that have one of these digests."""
    found = (row._asdict() for row in _streamed(connection, _SUBJECTS[kind])) if digests else ()
    return [subject for subject in found if digest(subject) in digests]


def statements(connection: Connection, digests: Collection[str]) -> Iterable[tuple[str, str]]:
    """The user and the id of each entry of the fact log that has one of these digests."""
    found = _streamed(connection, f"SELECT user_id, {ID_AS_GIVEN} AS id FROM fact_log") if digests else ()
    return [(user, id) for user, id in found if digest(user, id) in digests]


def _streamed(connection: Connection, query: LiteralString) -> Iterator[Any]:
    with connection.cursor("subjects") as cursor:
        cursor.itersize = 10_000
        yield from cursor.execute(query)
