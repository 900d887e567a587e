"""Small questions that the server's access layer asks. Row-level security gives the answers."""

from collections.abc import Collection

from psycopg import sql

from forge_memory.postgres.connections import Connection, column, one


def instance(connection: Connection) -> str:
    return str(one(connection, "SELECT instance FROM skill").instance)


def instance_of(connection: Connection, skill: str) -> str:
    """On the server's own credential, outside the skill's role."""
    query = sql.SQL("SELECT instance::text FROM {}").format(sql.Identifier(skill, "skill"))
    return str(connection.execute(query).fetchall()[0][0])


def visible_lessons(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(column(connection, "SELECT id FROM lessons WHERE id = ANY(%s)", [list(ids)]))


def visible_attempts(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(column(connection, "SELECT id FROM attempts WHERE id = ANY(%s)", [list(ids)]))


def environments_known_to(connection: Connection, reader: str | None, attempts: Collection[str]) -> list[str]:
    """Of those that the reader may see, and of such attempts in the others' runs. For an operator's call."""
    return column(
        connection,
        """WITH given AS (
               SELECT environment, run_id, coalesce(user_id IS NULL OR user_id = %(reader)s, false) AS is_seen
               FROM attempts WHERE id = ANY(%(attempts)s))
           SELECT environment FROM given WHERE is_seen
           UNION SELECT environment FROM attempts WHERE (user_id IS NULL OR user_id = %(reader)s)
                 AND run_id = ANY(ARRAY(SELECT DISTINCT run_id FROM given WHERE NOT is_seen))""",
        {"reader": reader, "attempts": list(attempts)},
    )


def environments_of(connection: Connection, attempts: Collection[str]) -> set[str]:
    return set(
        column(connection, "SELECT DISTINCT environment FROM attempts WHERE id = ANY(%s)", [list(attempts)])
    )
