"""Who taught, retired, reverted or released. Each of those is a dream, and the name is an event beside it."""

from collections.abc import Collection
from typing import Any, LiteralString

from psycopg.types.json import Jsonb

from forge_memory.postgres.connections import Connection

_SIGNED: LiteralString = """
    SELECT d.id AS dream, d.cause, e.data #>> '{}' AS by, d.at
    FROM dreams d JOIN events e ON e.id = 'decided ' || d.id AND e.kind = 'decided'
"""


def sign(connection: Connection, dream: str, name: str, user: str | None) -> None:
    """The name of a token that is bound to a `user` is theirs, and is erased with them."""
    connection.execute(
        "INSERT INTO events (id, kind, data, user_id, at) VALUES (%s, 'decided', %s, %s, now())",
        [f"decided {dream}", Jsonb(name), user],
    )


def names(connection: Connection, dreams: Collection[str]) -> dict[str, str]:
    rows = connection.execute(f"{_SIGNED} WHERE d.id = ANY(%s)", [list(dreams)], prepare=False)
    return {row.dream: row.by for row in rows}


def on_dream(connection: Connection, id: str) -> list[Any]:
    """The one that made it, and those that reverted or released it, oldest first."""
    query = f"{_SIGNED} WHERE d.id = %s OR d.cause IN (%s, %s) ORDER BY number"
    return connection.execute(query, [id, f"revert {id}", f"release {id}"]).fetchall()


def on_lesson(connection: Connection, id: str) -> list[Any]:
    """Those that were about it, or made a version of it, oldest first."""
    query = f"""{_SIGNED} WHERE d.id IN (
                    SELECT dream_id FROM notes WHERE lesson_id = %(id)s
                    UNION SELECT dream_id FROM journal WHERE lesson_id = %(id)s AND new_version)
                ORDER BY number"""
    return connection.execute(query, {"id": id}).fetchall()
