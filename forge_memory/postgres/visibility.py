"""Small questions that the server's access layer asks. Row-level security gives the answers."""

from collections.abc import Collection

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.database import Database, column, one
from forge_memory.postgres.episodes import RunRow


def instance(connection: Connection) -> str:
    return str(one(connection, "SELECT instance FROM skill").instance)


def is_same_instance(database: Database) -> bool:
    return str(database.read("SELECT instance FROM skill")[0].instance) == database.instance


def stored_run(database: Database, id: str) -> RunRow | None:
    rows = database.read("SELECT id, environment, target, labels, holdout FROM runs WHERE id = %s", [id])
    return RunRow(**rows[0]._asdict()) if rows else None


def visible_lessons(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(column(connection, "SELECT id FROM lessons WHERE id = ANY(%s)", [list(ids)]))


def environments_of(connection: Connection, attempts: Collection[str]) -> set[str]:
    return set(
        column(connection, "SELECT DISTINCT environment FROM attempts WHERE id = ANY(%s)", [list(attempts)])
    )


def has_run(connection: Connection, id: str) -> bool:
    return one(connection, "SELECT 1 AS found FROM runs WHERE id = %s", [id]) is not None
