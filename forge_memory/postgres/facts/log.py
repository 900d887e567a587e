"""A user's append-only log, and the version that tells caches of each write."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import LiteralString, NamedTuple

from pydantic import TypeAdapter

from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import RetentionRule
from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.long_ids import ID_AS_GIVEN, stand_in, stored_as, stored_forms

ENTRY = TypeAdapter(Entry)
_RULES = TypeAdapter(list[RetentionRule])


class Stamp(NamedTuple):
    epoch: str
    version: int
    now: datetime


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


def lock(connection: Connection, user: str, entries: int) -> tuple[Stamp, list[RetentionRule]]:
    """Wait for the user's other writers, and reserve positions.

    Returns the stamp from before this write, and the rules that the user's facts are scheduled by.
    """
    *before, retention = one(
        connection,
        """INSERT INTO fact_users AS u (user_id, version) VALUES (%(user)s, %(entries)s::bigint)
           ON CONFLICT (user_id) DO UPDATE SET version = u.version + excluded.version
           RETURNING epoch::text, version - %(entries)s::bigint AS version,
                     clock_timestamp() AS now, retention""",
        {"user": user, "entries": entries},
    )
    return Stamp(*before), _RULES.validate_json(retention)


def scheduled_otherwise(connection: Connection, rules: Sequence[RetentionRule]) -> list[str]:
    """The users whose facts are scheduled by other retention rules than these."""
    return column(connection, "SELECT user_id FROM fact_users WHERE retention <> %s", [_rules(rules)])


def schedule_by(connection: Connection, user: str, rules: Sequence[RetentionRule]) -> None:
    """Make every fact of the user due. The rules go on the row that writers lock, so none misses them."""
    connection.execute("UPDATE fact_users SET retention = %s WHERE user_id = %s", [_rules(rules), user])
    connection.execute("UPDATE facts SET due = 0 WHERE user_id = %s AND due IS DISTINCT FROM 0", [user])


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
    return column(connection, "SELECT user_id FROM fact_log WHERE id IN (%s, %s)", [id, stand_in(id)])


def append(connection: Connection, user: str, entries: Iterable[Entry]) -> None:
    rows = [
        (user, stored_as(e.id, user), e.position, e.thread, e.op, e.batch, e.at, _body(e)) for e in entries
    ]
    insert: LiteralString = """INSERT INTO fact_log (user_id, id, position, thread, op, batch, at, body)
                               VALUES (%s, %s, %s, %s, %s, %s, %s, %s::json)"""
    if len(rows) == 1:
        connection.execute(insert, rows[0])
    elif rows:
        connection.cursor().executemany(insert, rows)


def delete(connection: Connection, user: str, ids: Collection[str]) -> None:
    connection.execute(
        "DELETE FROM fact_log WHERE user_id = %s AND id = ANY(%s)", [user, stored_forms(ids, user)]
    )


def by_id(connection: Connection, user: str, ids: Collection[str]) -> list[Entry]:
    return _each(connection, "id", user, stored_forms(ids, user))


def of_threads(connection: Connection, user: str, threads: Collection[str]) -> list[Entry]:
    return _each(connection, "thread", user, threads)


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


def holding(connection: Connection, user: str, texts: Collection[str]) -> list[Entry]:
    """The entries whose JSON has any of these. It reads the user's whole log, so it is for erasure."""
    has_one: LiteralString = (
        "EXISTS (SELECT FROM unnest(%s::text[]) wanted WHERE strpos(body::text, wanted) > 0)"
    )
    return _read(connection, has_one, [user, list(texts)])


def of_batch(connection: Connection, batch: str) -> dict[str, list[str]]:
    """The ids that an import stored, by user."""
    rows = connection.execute(
        f"""SELECT user_id, array_agg({ID_AS_GIVEN}) AS ids FROM fact_log
            WHERE batch = %s GROUP BY 1 ORDER BY 1""",
        [batch],
    )
    return dict(rows.fetchall())


def _read(connection: Connection, condition: LiteralString, parameters: Sequence[object]) -> list[Entry]:
    query = f"SELECT body::text FROM fact_log WHERE user_id = %s AND {condition} ORDER BY position"
    return [ENTRY.validate_json(body) for body in column(connection, query, parameters)]


def _each(connection: Connection, field: LiteralString, user: str, wanted: Collection[str]) -> list[Entry]:
    query = f"SELECT body::text FROM {rows_by('fact_log', field)} ORDER BY position"
    return [ENTRY.validate_json(body) for body in column(connection, query, [list({*wanted}), user])]


def _rules(rules: Sequence[RetentionRule]) -> str:
    return _RULES.dump_json(list(rules)).decode()


def _body(entry: Entry) -> str:
    return ENTRY.dump_json(entry, exclude_defaults=True).decode()


def rows_by(table: LiteralString, field: LiteralString) -> LiteralString:
    """A FROM item that takes the values and then the user.

    With `= ANY`, Postgres reads all of a user's rows wherever it expects few, as it does of a user who has
    far more than the others. OFFSET keeps this a probe of the index for each value.
    """
    return f"""unnest(%b::text[]) AS wanted (value), LATERAL (
                   SELECT * FROM {table} WHERE user_id = %s AND {field} = wanted.value OFFSET 0) AS found"""
