"""Keep track of one-shot migrations, and of the rows that each added."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import LiteralString

from psycopg.types.json import Jsonb

from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.erasure import Doomed

_STAMPED: tuple[LiteralString, ...] = (
    "runs", "items", "attempts", "verdicts", "reflections", "notes", "bans", "events",
)  # fmt: skip


def stamp(connection: Connection, migration: str) -> None:
    """Rows that this transaction adds take the id by their column's default."""
    connection.execute("SELECT set_config('forge.migration_id', %s, true)", [migration])


def begin(connection: Connection, migration: str, sources: Mapping[str, str]) -> None:
    connection.execute(
        "INSERT INTO migrations (id, sources) VALUES (%s, %s) ON CONFLICT DO NOTHING",
        [migration, Jsonb(sources)],
    )


def mark_verified(connection: Connection, migration: str) -> None:
    connection.execute(
        "UPDATE migrations SET verified_at = coalesce(verified_at, now()) WHERE id = %s", [migration]
    )


def listing(connection: Connection) -> dict[str, dict[str, str]]:
    return dict(connection.execute("SELECT id, sources FROM migrations ORDER BY started_at").fetchall())


def same_run(
    connection: Connection,
    labels: Mapping[str, str],
    started_at: datetime,
    limit: timedelta,
    taken: Collection[str],
) -> str | None:
    """The stored run with this log or this database id, else one from the other file that began with it."""
    row = one(
        connection,
        """SELECT id FROM runs, LATERAL (
               SELECT labels->>'log_digest' = %(log)s OR labels->>'database_run' = %(database)s) k (same)
           WHERE labels->>'harness' = %(harness)s AND (same OR (
               same IS NULL AND id <> ALL(%(taken)s) AND migration_id <> current_setting('forge.migration_id')
               AND NOT (labels ? 'log_digest' AND %(log)s::text IS NOT NULL)
               AND NOT (labels ? 'database_run' AND %(database)s::text IS NOT NULL)
               AND started_at BETWEEN %(at)s - %(limit)s AND %(at)s + %(limit)s))
           ORDER BY same NULLS LAST, abs(extract(epoch FROM started_at - %(at)s)) LIMIT 1""",
        {
            "harness": labels["harness"],
            "log": labels.get("log_digest"),
            "database": labels.get("database_run"),
            "taken": list(taken),
            "at": started_at,
            "limit": limit,
        },
    )
    return row.id if row else None


def end_run(connection: Connection, run: str, at: datetime | None) -> None:
    connection.execute("UPDATE runs SET ended_at = %s WHERE id = %s", [at, run])


def stored_items(connection: Connection, keys: Collection[str]) -> set[str]:
    return set(column(connection, "SELECT key FROM items WHERE key = ANY(%s)", [list(keys)]))


def attempts_of_run(connection: Connection, run: str) -> dict[str, str]:
    """Each with its item's key."""
    query = "SELECT id, item_key FROM attempts WHERE run_id = %s"
    return dict(connection.execute(query, [run], prepare=False).fetchall())


def verdicts_of(connection: Connection, attempts: Collection[str]) -> dict[str, tuple[bool | None, bool]]:
    query = "SELECT id, passed, verified FROM verdicts WHERE attempt_id = ANY(%s)"
    rows = connection.execute(query, [list(attempts)], prepare=False)
    return {row.id: (row.passed, row.verified) for row in rows}


def row_counts(connection: Connection) -> dict[str, int]:
    return {table: column(connection, f"SELECT count(*) FROM {table}")[0] for table in _STAMPED}


def has_dreams(connection: Connection) -> bool:
    return bool(column(connection, "SELECT id FROM dreams LIMIT 1"))


def resting_on(connection: Connection, migration: str) -> list[str]:
    """Other migrations, whose rows would go with this one's."""
    return column(
        connection,
        """SELECT DISTINCT e.migration_id FROM events e JOIN runs r ON r.id = e.run_id
           WHERE r.migration_id = %(id)s AND e.migration_id <> %(id)s""",
        {"id": migration},
    )


def detach(connection: Connection, migration: str) -> Doomed:
    """Delete the migration's rows that hang on others' rows. Returns the rest, for erasure."""
    values = {"id": migration}
    connection.execute("DELETE FROM events WHERE migration_id = %(id)s", values)
    connection.execute("DELETE FROM bans WHERE migration_id = %(id)s", values)
    connection.execute(
        """WITH gone AS (
               DELETE FROM verdicts v USING attempts a
               WHERE v.migration_id = %(id)s AND a.id = v.attempt_id
                 AND a.migration_id IS DISTINCT FROM %(id)s
               RETURNING a.item_key, a.id)
           INSERT INTO pending (item_key, attempt_id) SELECT item_key, id FROM gone""",
        values,
    )
    connection.execute(
        """WITH gone AS (
               DELETE FROM notes WHERE migration_id = %(id)s AND lesson_id IN (
                   SELECT lesson_id FROM notes
                   WHERE migration_id IS DISTINCT FROM %(id)s AND kind IN ('taught', 'imported'))
               RETURNING lesson_id)
           INSERT INTO pending (lesson_id) SELECT lesson_id FROM gone""",
        values,
    )
    stated = column(connection, "SELECT lesson_id FROM notes WHERE migration_id = %(id)s", values)
    connection.execute("DELETE FROM pending WHERE lesson_id = ANY(%s)", [stated])
    unshared_items = """SELECT key FROM items WHERE migration_id = %(id)s EXCEPT (
        SELECT item_key FROM attempts WHERE migration_id IS DISTINCT FROM %(id)s
        UNION SELECT item_key FROM notes WHERE migration_id IS DISTINCT FROM %(id)s
        UNION SELECT item_key FROM packets UNION SELECT item_key FROM bans
        UNION SELECT item_key FROM events)"""
    return Doomed(
        items=column(connection, unshared_items, values),
        attempts=column(connection, "SELECT id FROM attempts WHERE migration_id = %(id)s", values),
        reflections=column(connection, "SELECT id FROM reflections WHERE migration_id = %(id)s", values),
        lessons=stated,
        with_mentions=False,
    )


def finish_removal(connection: Connection, migration: str, *, keep_dreams: bool) -> None:
    """A run that others have joined stays. A skill that had never dreamt is left with no dream."""
    connection.execute(
        """DELETE FROM runs r WHERE migration_id = %s
           AND NOT EXISTS (SELECT FROM attempts WHERE run_id = r.id)
           AND NOT EXISTS (SELECT FROM packets WHERE run_id = r.id)
           AND NOT EXISTS (SELECT FROM events WHERE run_id = r.id)""",
        [migration],
    )
    connection.execute("DELETE FROM migrations WHERE id = %s", [migration])
    if not keep_dreams:
        connection.execute("DELETE FROM dreams WHERE id NOT IN (SELECT dream_id FROM journal)")
        connection.execute("UPDATE skill SET dream_version = NULL WHERE NOT EXISTS (SELECT FROM dreams)")
