"""The facts as last derived from the log, with the vectors of the live ones."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import LiteralString, NamedTuple

import numpy as np
from psycopg.rows import tuple_row
from pydantic import TypeAdapter

from forge_memory.core.fact_records import Fact
from forge_memory.core.vectors import Vectors
from forge_memory.postgres.connections import Connection, column
from forge_memory.postgres.facts.log import rows_by
from forge_memory.postgres.long_ids import ID_AS_GIVEN, stored_as, stored_forms

FACT = TypeAdapter(Fact)


class FactRow(NamedTuple):
    fact: Fact
    filed: list[str]
    vector: Vectors | None
    due: float | None
    """When upkeep must next look at its thread, in seconds since 1970."""
    packed: bytes = b""
    """Only in a row that is being written."""


def packed_since(connection: Connection, user: str, version: int) -> dict[str, bytes]:
    """By id. It is empty where it has yet to be made."""
    query: LiteralString = (
        f"SELECT {ID_AS_GIVEN}, coalesce(packed, '') FROM facts WHERE user_id = %s AND version > %s"
    )
    return dict(
        connection.cursor(binary=True, row_factory=tuple_row).execute(query, [user, version]).fetchall()
    )


def whole(connection: Connection, user: str) -> list[FactRow]:
    return _read(
        connection, "id", user, column(connection, "SELECT id FROM facts WHERE user_id = %s", [user])
    )


def facts(connection: Connection, user: str, ids: Collection[str]) -> list[Fact]:
    query = f"SELECT body::text FROM {rows_by('facts', 'id')}"
    return [FACT.validate_json(body) for body in column(connection, query, [stored_forms(ids, user), user])]


def by_id(connection: Connection, user: str, ids: Collection[str]) -> list[FactRow]:
    return _read(connection, "id", user, stored_forms(ids, user))


def of_threads(connection: Connection, user: str, threads: Collection[str]) -> list[FactRow]:
    return _read(connection, "thread", user, threads)


def due_threads(
    connection: Connection, now: datetime, whole_users: Collection[str] = ()
) -> dict[str, list[str]]:
    """By user: those that are due, and all those of `whole_users`."""
    rows = connection.execute(
        """SELECT user_id, array_agg(thread ORDER BY thread) AS threads FROM (
               SELECT user_id, thread FROM facts WHERE due <= %s
               UNION SELECT user_id, thread FROM facts WHERE user_id = ANY(%s)) AS due
           GROUP BY 1 ORDER BY 1""",
        [now.timestamp(), list(whole_users)],
        prepare=False,
    )
    return dict(rows.fetchall())


def waiting(connection: Connection, user: str | None) -> list[Fact]:
    """Proposals and open disputes, of one user or of all."""
    query: LiteralString = "SELECT body::text FROM facts WHERE waiting AND user_id = coalesce(%s, user_id)"
    return [FACT.validate_json(body) for body in column(connection, query, [user])]


def connected(connection: Connection, user: str) -> list[Fact]:
    """The admitted facts of every thread that has an entity, or is at either end of a link."""
    query: LiteralString = f"""
        SELECT body::text FROM facts WHERE user_id = %(user)s AND body->>'proposes' IS NULL AND thread IN (
            SELECT thread FROM fact_log WHERE user_id = %(user)s AND (
                op = 'link' OR json_array_length(body->'entities') > 0
                OR {ID_AS_GIVEN} IN (
                    SELECT body->>'value' FROM fact_log WHERE user_id = %(user)s AND op = 'link')))"""
    facts = [FACT.validate_json(body) for body in column(connection, query, {"user": user})]
    return sorted(facts, key=lambda fact: fact.position)


def store(connection: Connection, user: str, version: int, changed: Iterable[FactRow]) -> None:
    rows = []
    for fact, filed, vector, due, packed in changed:
        if (id := stored_as(fact.id, user)) != fact.id:
            delete(connection, user, [fact.id])  # It may be there in its other form.
        rows.append((user, id, version, fact.thread, waits(fact), filed, _body(fact), vector, due, packed))
    upsert: LiteralString = """
        INSERT INTO facts (user_id, id, version, thread, waiting, filed, body, embedding, due, packed)
        VALUES (%s, %s, %s, %s, %s, %b, %s::json, %b, %s, %b) ON CONFLICT (user_id, id) DO UPDATE
        SET version = excluded.version, thread = excluded.thread, waiting = excluded.waiting,
            filed = excluded.filed, body = excluded.body, embedding = excluded.embedding,
            due = excluded.due, packed = excluded.packed"""
    if len(rows) == 1:
        connection.execute(upsert, rows[0])
    elif rows:
        connection.cursor().executemany(upsert, rows)


def delete(connection: Connection, user: str, ids: Collection[str] | None = None) -> None:
    """None is all of the user's."""
    if ids is None:
        connection.execute("DELETE FROM facts WHERE user_id = %s", [user])
    else:
        connection.cursor().executemany(
            "DELETE FROM facts WHERE user_id = %s AND id = %s", [(user, id) for id in stored_forms(ids, user)]
        )


def waits(fact: Fact) -> bool:
    open_dispute = fact.state == "disputed" and not (fact.superseded_by or fact.archived_at)
    return open_dispute or fact.state == "proposed"


def _body(fact: Fact) -> str:
    return FACT.dump_json(fact, exclude_defaults=True).decode()


def _read(connection: Connection, field: LiteralString, user: str, wanted: Collection[str]) -> list[FactRow]:
    if not wanted:
        return []
    query = f"SELECT body::text, filed, vector_send(embedding), due FROM {rows_by('facts', field)}"
    # pgvector sends four bytes of header, then big-endian floats.
    rows = [
        FactRow(
            FACT.validate_json(body), filed, sent and np.frombuffer(sent, ">f4", offset=4).astype("f4"), due
        )
        for body, filed, sent, due in connection.execute(query, [list(wanted), user], binary=True)
    ]
    return sorted(rows, key=lambda row: row.fact.position)
