"""Named locks that end with the process that holds them.

Each is an open transaction on a connection of its own, so that it also works through a pooler.
"""

import contextlib
from collections.abc import Iterator, Sequence
from uuid import UUID

from forge_memory.core.polling import poll
from forge_memory.postgres.connections import Connection, column, connect, one, pooled, translated

_RETRY_SECONDS = 0.5
# A holder whose machine vanishes loses its claim within a minute.
_WHILE_HELD = """
    SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL tcp_keepalives_idle = 30;
    SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 3
"""


def of_run(id: UUID) -> str:
    return f"forge-memory flow run {id}"


def of_skill(skill: str) -> str:
    return f"forge-memory deployed dream {skill}"


def of_watcher(pool: str) -> str:
    return f"forge-memory watcher {pool}"


@contextlib.contextmanager
def if_free(url: str, name: str) -> Iterator[bool]:
    with _own_connection(url) as connection:
        yield _take(connection, name)


@contextlib.contextmanager
def waited_for(url: str, name: str) -> Iterator[None]:
    with _own_connection(url) as connection:
        # A statement that waited for the lock would keep a snapshot, and so hold vacuum back.
        poll(lambda: _take(connection, name), every=_RETRY_SECONDS)
        yield


def held(url: str, names: Sequence[str]) -> set[str]:
    """Those of the names that someone holds."""
    query = """SELECT name FROM unnest(%s::text[]) name WHERE hashtextextended(name, 0) IN (
                   SELECT classid::bigint << 32 | objid::bigint FROM pg_locks
                   WHERE locktype = 'advisory' AND objsubid = 1 AND granted
                     AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))"""
    with translated(), pooled(url) as connection:
        return set(column(connection, query, [list(names)]))


def _own_connection(url: str) -> contextlib.closing[Connection]:
    with translated():
        return contextlib.closing(connect(url))


def _take(connection: Connection, name: str) -> bool:
    with translated():
        connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
        taken = one(connection, "SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [name])[0]
        # Either statement also lets go of that query's snapshot.
        connection.execute(_WHILE_HELD if taken else "ROLLBACK")
    return bool(taken)
