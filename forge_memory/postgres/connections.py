"""Connections, pools, and the one place where the driver's errors become ours."""

import atexit
import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Any

import psycopg
from pgvector.psycopg.vector import register_vector_info
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import namedtuple_row
from psycopg.types import TypeInfo
from psycopg_pool import ConnectionPool, PoolTimeout

from forge_memory._errors import (
    AccessError,
    ForgeMemoryError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
)
from forge_memory.postgres.names import OWN_DATABASE

Connection = psycopg.Connection[Any]

_MOST_CONNECTIONS = 10
_WAITS = 30
_OPTIONS: dict[str, Any] = {"autocommit": True, "row_factory": namedtuple_row, "client_encoding": "utf8"}

_pools: dict[tuple[int, str], ConnectionPool[Connection]] = {}
_pools_lock = threading.Lock()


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
    timeout = parameters(url).get("connect_timeout", 10)
    return make_conninfo(url, dbname=database or database_name(url), connect_timeout=timeout)


def connect(url: str, database: str | None = None) -> Connection:
    return psycopg.connect(_conninfo(url, database), **_OPTIONS)


def vector_schema(connection: Connection) -> str | None:
    row = connection.execute(
        """SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
           WHERE extname = 'vector'"""
    ).fetchone()
    return str(row[0]) if row else None


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise _ours(error) from error


def _ours(error: psycopg.Error) -> ForgeMemoryError:
    said = " ".join((error.diag.message_primary or str(error)).split())
    refused = any(words in said for words in ("authentication failed", "permission denied", "no password"))
    if refused or isinstance(error, errors.InsufficientPrivilege):
        return AccessError(f"Postgres refused: {said}. Use the skill's own credential, or the bootstrap one.")
    if isinstance(error, errors.UndefinedTable) or ("does not exist" in said and "role" in said):
        return NotFoundError(f"The skill is gone ({said}). Create it with `forge-memory skill create`.")
    if isinstance(error, psycopg.OperationalError):
        return UnavailableError(
            f"Postgres is unavailable: {said}. Run `forge-memory status`, or check FORGE_MEMORY_POSTGRES_URL."
        )
    return ForgeMemoryError(f"Postgres reported: {said}")


@contextlib.contextmanager
def pooled(url: str) -> Iterator[Connection]:
    """A working connection from this process's pool for the URL, which all skills share."""
    pool = _pool(url)
    connection = _take(pool, url)
    try:
        yield connection
    finally:
        pool.putconn(connection)


def _take(pool: ConnectionPool[Connection], url: str) -> Connection:
    for _ in range(_WAITS):
        try:
            connection = pool.getconn(timeout=1)
        except PoolTimeout:
            # The pool hides why it has nothing to give. If the server is the cause, this says so.
            connect(url).close()
            continue
        try:
            connection.execute("")
        except psycopg.OperationalError:
            pool.putconn(connection)  # It died with a restart of the server; the pool replaces it.
        else:
            return connection
    raise UnavailableError(
        f"All {_MOST_CONNECTIONS} connections to Postgres stayed busy for {_WAITS} seconds."
    )


def _pool(url: str) -> ConnectionPool[Connection]:
    # A forked child leaves its parent's pool alone: closing it would end the parent's sessions.
    key = os.getpid(), url
    with _pools_lock:
        if key not in _pools:
            _pools[key] = ConnectionPool(
                _conninfo(url, None),
                kwargs=_OPTIONS,
                min_size=0,
                max_size=_MOST_CONNECTIONS,
                max_idle=60,
                reconnect_timeout=1,
                num_workers=1,
                configure=_teach_vectors,
                open=True,
            )
        return _pools[key]


def _teach_vectors(connection: Connection) -> None:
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


os.register_at_fork(after_in_child=_unlock_after_fork)
