"""The facts as last derived from the log, with the vectors of the live ones."""

from collections.abc import Collection, Iterable
from typing import LiteralString, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from forge_memory._embedding import Vectors
from forge_memory.facts.records import Fact
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.database import column

_FACT = TypeAdapter(Fact)


class Row(NamedTuple):
    fact: Fact
    filed: list[str]
    vector: Vectors | None


def since(connection: Connection, user: str, version: int) -> list[Row]:
    return _read(connection, "version > %s", user, version)


def of_threads(connection: Connection, user: str, threads: Collection[str]) -> list[Row]:
    return _read(connection, "thread = ANY(%s)", user, list(threads))


def waiting(connection: Connection, user: str | None) -> list[Fact]:
    """Proposals and open disputes, of one user or of all."""
    query: LiteralString = "SELECT body::text FROM facts WHERE waiting AND user_id = coalesce(%s, user_id)"
    return [_FACT.validate_json(body) for body in column(connection, query, [user])]


def without_vectors(connection: Connection, user: str) -> list[tuple[Fact, bool]]:
    """Each fact of the user, and whether it has a vector."""
    rows = connection.execute(
        "SELECT body::text, embedding IS NOT NULL AS embedded FROM facts WHERE user_id = %s", [user]
    )
    return [(_FACT.validate_json(row.body), row.embedded) for row in rows]


def connected(connection: Connection, user: str) -> list[Fact]:
    """The admitted facts of every thread that has an entity, or is at either end of a link."""
    query: LiteralString = """
        SELECT body::text FROM facts WHERE user_id = %(user)s AND body->>'proposes' IS NULL AND thread IN (
            SELECT thread FROM fact_log WHERE user_id = %(user)s AND (
                op = 'link' OR json_array_length(body->'entities') > 0
                OR id IN (SELECT body->>'value' FROM fact_log WHERE user_id = %(user)s AND op = 'link')))"""
    facts = [_FACT.validate_json(body) for body in column(connection, query, {"user": user})]
    return sorted(facts, key=lambda fact: fact.position)


def store(connection: Connection, user: str, version: int, changed: Iterable[Row]) -> None:
    rows = [
        (user, fact.id, version, fact.thread, _waits(fact), filed, _body(fact), vector)
        for fact, filed, vector in changed
    ]
    upsert: LiteralString = """
        INSERT INTO facts (user_id, id, version, thread, waiting, filed, body, embedding)
        VALUES (%s, %s, %s, %s, %s, %s, %s::json, %b) ON CONFLICT (user_id, id) DO UPDATE
        SET version = excluded.version, thread = excluded.thread, waiting = excluded.waiting,
            filed = excluded.filed, body = excluded.body, embedding = excluded.embedding"""
    if len(rows) == 1:
        connection.execute(upsert, rows[0])
    elif rows:
        connection.cursor().executemany(upsert, rows)


def delete(connection: Connection, user: str, ids: Collection[str] | None = None) -> None:
    """None is all of the user's."""
    connection.execute(
        "DELETE FROM facts WHERE user_id = %(user)s AND (%(ids)s::text[] IS NULL OR id = ANY(%(ids)s))",
        {"user": user, "ids": None if ids is None else list(ids)},
    )


def _waits(fact: Fact) -> bool:
    open_dispute = fact.state == "disputed" and not (fact.superseded_by or fact.archived_at)
    return open_dispute or fact.state == "proposed"


def _body(fact: Fact) -> str:
    return _FACT.dump_json(fact, exclude_defaults=True).decode()


def _read(connection: Connection, condition: LiteralString, user: str, parameter: object) -> list[Row]:
    query = f"SELECT body::text, filed, vector_send(embedding) FROM facts WHERE user_id = %s AND {condition}"
    # pgvector sends four bytes of header, then big-endian floats.
    rows = [
        Row(_FACT.validate_json(body), filed, sent and np.frombuffer(sent, ">f4", offset=4).astype("f4"))
        for body, filed, sent in connection.execute(query, [user, parameter], binary=True)
    ]
    return sorted(rows, key=lambda row: row.fact.position)
