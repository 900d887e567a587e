"""Connections, pools, and the one place where the driver's errors become ours."""

import atexit
import contextlib
import logging
import os
import re
import select
import threading
import time
from collections.abc import Iterator
from typing import Any, LiteralString

import psycopg
from pgvector.psycopg.vector import register_vector_info
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import namedtuple_row
from psycopg.types import TypeInfo
from psycopg_pool import ConnectionPool, PoolTimeout

from forge_memory.core.deadlines import time_left
from forge_memory.core.errors import (
    AccessError,
    ForgeMemoryError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
    VersionError,
)
from forge_memory.core.names import OWN_DATABASE
from forge_memory.postgres.deadlines import DeadlinePassed, TimedConnection, in_time

Connection = psycopg.Connection[Any]

_MOST_CONNECTIONS = 10
_LONGEST_WAIT = 30
_OTHER_EMBEDDER = "FM001"
# By SQLSTATE, since the driver's OperationalError also covers refusals that no waiting will mend.
_PAST_A_LIMIT = ("54",)
_NOT_ALLOWED = ("28", "42501")
_OUTAGES = (
    "08",  # The connection failed, or a pooler gave up.
    *("25P03", "25P04"),  # The transaction took too long.
    *("40000", "40001", "40003", "40P01"),  # It collided with another.
    *("53000", "53100", "53200", "53300"),  # No disk, memory or connection is left.
    *("55006", "55P03"),  # Something is locked.
    "57",  # It was cancelled, or the server is stopping or starting.
    "58",  # The server's system failed.
)
# A connection that fails has no SQLSTATE.
_BAD_LOGIN = re.compile("authentication failed|permission denied|no password|not permitted to log in")
_BUSY = re.compile("too many|slots are reserved|the database system is")
_NO_DATABASE = re.compile('database "[^"]*" does not exist|no such database')
_TRUSTED_IDLE_SECONDS = 1.0
# Statements are prepared only once a connection is known to have its server process to itself.
_OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "row_factory": namedtuple_row,
    "client_encoding": "utf8",
    "prepare_threshold": None,
}
# Unless the URL says otherwise, a host that vanishes is an error within two minutes, not a hang.
_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 120_000,
}

_pools: dict[tuple[int, str], ConnectionPool[TimedConnection]] = {}
_pools_lock = threading.Lock()

# A failure is raised to the caller. With no handler, Python would print the pool's own account of it too.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())


def parameters(url: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # The driver's message would repeat the password.
        raise InvalidInputError(
            "FORGE_MEMORY_POSTGRES_URL is not a libpq URL such as postgresql://user:password@host:5432/database."
        ) from None


def database_name(url: str) -> str:
    """The URL's own database, unless that is the server's default one, which is not ours to fill."""
    named = parameters(url).get("dbname")
    return OWN_DATABASE if named in (None, "", "postgres") else str(named)


def _conninfo(url: str, database: str | None) -> str:
    return make_conninfo("", **_DEFAULTS | parameters(url) | {"dbname": database or database_name(url)})


def connect(url: str, database: str | None = None) -> Connection:
    return in_time(lambda: TimedConnection.connect(_conninfo(url, database), **_OPTIONS))


def one(connection: Connection, query: LiteralString, parameters: Any = None) -> Any:
    """The first row, or None."""
    return connection.execute(query, parameters).fetchone()


def column(connection: Connection, query: LiteralString, parameters: Any = None) -> list[Any]:
    return [row[0] for row in connection.execute(query, parameters)]


def value(connection: Connection, query: LiteralString, *values: object) -> Any:
    row = connection.execute(query, values or None).fetchone()
    return row[0] if row else None


def vector_schema(connection: Connection) -> str | None:
    query = "SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = %s"
    name: str | None = value(connection, query, "vector")
    return name


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise _ours(error) from error


def _ours(error: psycopg.Error) -> ForgeMemoryError:
    said, state = " ".join((error.diag.message_primary or str(error)).split()), error.sqlstate or ""
    if state == _OTHER_EMBEDDER:
        return VersionError(said)
    if state.startswith(_PAST_A_LIMIT):
        return InvalidInputError(f"This is past a limit of Postgres: {said}. Give less, or give it in parts.")
    if state.startswith(_NOT_ALLOWED) or (not state and _is_refused_login(said)):
        return AccessError(f"Postgres refused: {said}. Use the skill's own credential, or the bootstrap one.")
    if not state and _NO_DATABASE.search(said):
        return NotFoundError(f"Postgres has no such database ({said}). Check FORGE_MEMORY_POSTGRES_URL.")
    if isinstance(error, errors.UndefinedTable) or ("does not exist" in said and "role" in said):
        return NotFoundError(f"The skill is gone ({said}). Create it with `forge-memory skill create`.")
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return AccessError(
            f"This Postgres is read-only, as a replica is ({said}). Writes and recalls, which are logged, "
            "need the primary: set FORGE_MEMORY_POSTGRES_URL to it."
        )
    if state.startswith(_OUTAGES) or (not state and isinstance(error, psycopg.OperationalError)):
        said = re.sub(r"^connection failed: | Is the server running [^?]*\?|\.$", "", said)
        return UnavailableError(
            f"Postgres is unavailable: {said}. Run `forge-memory status`, or check FORGE_MEMORY_POSTGRES_URL."
        )
    return ForgeMemoryError(f"Postgres reported: {said}")


def _is_refused_login(said: str) -> bool:
    """libpq tries again without TLS, and then also reports the rule that forbids that."""
    return bool(_BAD_LOGIN.search(said)) or ("pg_hba.conf" in said and not _BUSY.search(said))


@contextlib.contextmanager
def pooled(url: str) -> Iterator[Connection]:
    """A working connection from this process's pool for the URL, which all skills share."""
    pool = _pool(url)
    connection = _take(pool, url)
    try:
        yield connection
    finally:
        connection.idle_since = time.monotonic()
        pool.putconn(connection)


def _take(pool: ConnectionPool[TimedConnection], url: str) -> TimedConnection:
    give_up = time.monotonic() + _LONGEST_WAIT
    while time.monotonic() < give_up:
        left = time_left()
        if left == 0:
            raise DeadlinePassed
        try:
            connection = pool.getconn(timeout=1 if left is None else min(left, 0.25))
        except PoolTimeout:
            # The pool hides why it has nothing to give. If the server is the cause, this says so.
            connect(url).close()
            continue
        if _is_alive(connection):
            return connection
        pool.putconn(connection)  # The pool replaces it.
    raise UnavailableError(
        f"All {_MOST_CONNECTIONS} connections to Postgres stayed busy for {_LONGEST_WAIT} seconds."
    )


def _is_alive(connection: TimedConnection) -> bool:
    """A server that stops leaves something to read. A cut line leaves nothing, so after a pause we ask."""
    try:
        if (
            _has_unread(connection.fileno())
            or time.monotonic() - connection.idle_since > _TRUSTED_IDLE_SECONDS
        ):
            connection.execute("", prepare=False)
    except psycopg.OperationalError:
        return False
    return True


def _has_unread(socket: int) -> bool:
    if not hasattr(select, "poll"):  # Windows, where `select` takes a socket of any number.
        return bool(select.select([socket], [], [], 0)[0])
    unread = select.poll()
    unread.register(socket, select.POLLIN)
    return bool(unread.poll(0))


def _pool(url: str) -> ConnectionPool[TimedConnection]:
    # A forked child leaves its parent's pool alone: closing it would end the parent's sessions.
    key = os.getpid(), url
    with _pools_lock:
        if key not in _pools:
            _pools[key] = ConnectionPool(
                _conninfo(url, None),
                connection_class=TimedConnection,
                kwargs=_OPTIONS,
                min_size=0,
                max_size=_MOST_CONNECTIONS,
                max_idle=60,
                reconnect_timeout=0,
                num_workers=1,
                configure=_configure,
                open=True,
            )
        return _pools[key]


def _configure(connection: Connection) -> None:
    # A pooler makes up the process id that it greets a client with, and may change the process at any time.
    if value(connection, "SELECT pg_backend_pid()") == connection.info.backend_pid:
        connection.prepare_threshold = 5
    row = connection.execute(
        """SELECT t.oid, typarray FROM pg_type t
           JOIN pg_extension e ON extname = 'vector' AND extnamespace = typnamespace
           WHERE typname = 'vector'"""
    ).fetchone()
    if row:
        register_vector_info(connection, TypeInfo("vector", row.oid, row.typarray))


def close_pool(url: str) -> None:
    with _pools_lock:
        pool = _pools.pop((os.getpid(), url), None)
    if pool is not None:
        pool.close()


@atexit.register
def _close_pools() -> None:
    for _, url in list(_pools):
        close_pool(url)


def _unlock_after_fork() -> None:
    global _pools_lock
    _pools_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_after_fork)
