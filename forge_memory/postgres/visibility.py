"""Small questions that the server's access layer asks. Row-level security gives the answers."""

from collections.abc import Collection

from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.database import Database


def instance(connection: Connection) -> str:
    return str(one(connection, "SELECT instance FROM skill").instance)


def is_same_instance(database: Database) -> bool:
    return str(database.read("SELECT instance FROM skill")[0].instance) == database.instance


def visible_lessons(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(column(connection, "SELECT id FROM lessons WHERE id = ANY(%s)", [list(ids)]))


def environments_of(connection: Connection, attempts: Collection[str]) -> set[str]:
    return set(
        column(connection, "SELECT DISTINCT environment FROM attempts WHERE id = ANY(%s)", [list(attempts)])
    )
