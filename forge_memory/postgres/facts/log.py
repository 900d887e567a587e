"""A user's append-only log, and the version that tells caches of each write."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import LiteralString, NamedTuple

from pydantic import TypeAdapter

from forge_memory.facts.entries import Entry
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.database import column, one

_ENTRY = TypeAdapter(Entry)


class Stamp(NamedTuple):
    epoch: str
    version: int
    now: datetime
    locked: bool = False


def stamp(connection: Connection, user: str) -> Stamp:
    return Stamp(
        *one(
            connection,
            """SELECT coalesce(epoch::text, '') AS epoch, coalesce(version, 0) AS version,
                      clock_timestamp() AS now
               FROM (SELECT) nothing LEFT JOIN fact_users ON user_id = %s""",
            [user],
        )
    )


def lock(connection: Connection, user: str, entries: int) -> Stamp:
    """Wait for the user's other writers, and reserve positions. Returns the stamp from before this write."""
    return Stamp(
        *one(
            connection,
            """INSERT INTO fact_users AS u (user_id, version) VALUES (%(user)s, %(entries)s)
               ON CONFLICT (user_id) DO UPDATE SET version = u.version + %(entries)s
               RETURNING epoch::text, version - %(entries)s AS version, clock_timestamp() AS now""",
            {"user": user, "entries": entries},
        )
    )._replace(locked=True)


def set_version(connection: Connection, user: str, version: int, *, new_epoch: bool) -> None:
    connection.execute(
        """UPDATE fact_users SET version = %s, epoch = CASE WHEN %s THEN gen_random_uuid() ELSE epoch END
           WHERE user_id = %s""",
        [version, new_epoch, user],
    )


def users(connection: Connection) -> dict[str, tuple[str, int]]:
    """Each user's epoch and version."""
    rows = connection.execute("SELECT user_id, epoch::text, version FROM fact_users ORDER BY 1")
    return {row.user_id: (row.epoch, row.version) for row in rows}


def holders(connection: Connection, id: str) -> list[str]:
    return column(connection, "SELECT user_id FROM fact_log WHERE id = %s", [id])


def append(connection: Connection, user: str, entries: Iterable[Entry]) -> None:
    rows = [(user, e.id, e.position, e.thread, e.op, e.batch, e.at, _body(e)) for e in entries]
    insert: LiteralString = """INSERT INTO fact_log (user_id, id, position, thread, op, batch, at, body)
                               VALUES (%s, %s, %s, %s, %s, %s, %s, %s::json)"""
    if len(rows) == 1:
        connection.execute(insert, rows[0])
    elif rows:
        connection.cursor().executemany(insert, rows)


def delete(connection: Connection, user: str, ids: Collection[str]) -> None:
    connection.execute("DELETE FROM fact_log WHERE user_id = %s AND id = ANY(%s)", [user, list(ids)])


def by_id(connection: Connection, user: str, ids: Collection[str]) -> list[Entry]:
    return _read(connection, "id = ANY(%s)", [user, list(ids)])


def of_threads(connection: Connection, user: str, threads: Collection[str]) -> list[Entry]:
    return _read(connection, "thread = ANY(%s)", [user, list(threads)])


def whole(connection: Connection, user: str) -> list[Entry]:
    return _read(connection, "true", [user])


def of_threads_written_after(connection: Connection, user: str, moment: datetime) -> list[Entry]:
    later: LiteralString = "thread IN (SELECT thread FROM fact_log WHERE user_id = %s AND at > %s)"
    return _read(connection, later, [user, user, moment])


def latest(connection: Connection, user: str, limit: int) -> list[Entry]:
    newest: LiteralString = (
        "id IN (SELECT id FROM fact_log WHERE user_id = %s ORDER BY position DESC LIMIT %s)"
    )
    return _read(connection, newest, [user, user, limit])


def links_to(connection: Connection, user: str, ids: Collection[str]) -> list[Entry]:
    return _read(connection, "op = 'link' AND body->>'value' = ANY(%s)", [user, list(ids)])


def of_batch(connection: Connection, batch: str) -> dict[str, list[str]]:
    """The ids that an import stored, by user."""
    rows = connection.execute(
        "SELECT user_id, array_agg(id) AS ids FROM fact_log WHERE batch = %s GROUP BY 1 ORDER BY 1", [batch]
    )
    return dict(rows.fetchall())


def _read(connection: Connection, condition: LiteralString, parameters: Sequence[object]) -> list[Entry]:
    query = f"SELECT body::text FROM fact_log WHERE user_id = %s AND {condition} ORDER BY position"
    return [_ENTRY.validate_json(body) for body in column(connection, query, parameters)]


def _body(entry: Entry) -> str:
    return _ENTRY.dump_json(entry, exclude_defaults=True).decode()
