"""The server's tokens. They span skills, so they live beside the registry, out of every skill's reach."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from forge_memory.core.errors import AccessError
from forge_memory.postgres import bootstrap, connections, roles
from forge_memory.postgres.connections import Connection, one, translated

_TABLES = """
    SET LOCAL ROLE {admin};
    CREATE TABLE IF NOT EXISTS _forge.tokens (
        id text PRIMARY KEY,
        name text NOT NULL,
        role text NOT NULL,
        skills text[], -- null is every skill
        user_id text,
        created_at timestamptz NOT NULL DEFAULT now(),
        expires_at timestamptz,
        revoked_at timestamptz);
    -- What stands for a token: its bearer secret, sign-in links and sessions. Only digests are kept.
    CREATE TABLE IF NOT EXISTS _forge.secrets (
        digest text PRIMARY KEY,
        token_id text NOT NULL REFERENCES _forge.tokens ON DELETE CASCADE,
        kind text NOT NULL CHECK (kind IN ('bearer', 'link', 'session')),
        expires_at timestamptz)
"""
_ARE_OURS = "SELECT pg_has_role(nspowner, 'USAGE') FROM pg_namespace WHERE nspname = '_forge'"
_USABLE = "t.revoked_at IS NULL AND coalesce(t.expires_at, 'infinity') > now()"
_COLUMNS = 't.id, t.name, t.role, t.skills, t.user_id AS "user", t.created_at, t.expires_at, t.revoked_at'


@dataclass(frozen=True, kw_only=True)
class Token:
    id: str
    name: str
    role: str
    skills: list[str] | None
    """None is every skill."""
    user: str | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


def prepare(url: str) -> None:
    try:
        with translated():
            bootstrap.ensure_database(url)
            with connections.connect(url) as connection, connection.transaction():
                if not (roles.admin(connection) and connections.value(connection, _ARE_OURS)):
                    bootstrap.lock_bootstrap(connection)
                    bootstrap.prepare_database(connection)
                bootstrap.take_turn(connection)
                bootstrap.run(connection, _TABLES)
    except AccessError as error:
        cause = error if error.__cause__ else "`forge-memory env` prints the local one."
        raise AccessError(
            f"The server and its tokens need the bootstrap credential, or a member of forge_admin. {cause}"
        ) from error


@contextlib.contextmanager
def connected(url: str) -> Iterator[Connection]:
    """For one statement, which then takes one round trip."""
    with translated(), connections.pooled(url) as connection:
        yield connection


@contextlib.contextmanager
def transaction(url: str) -> Iterator[Connection]:
    with connected(url) as connection, connection.transaction():
        yield connection


def add(
    connection: Connection,
    *,
    id: str,
    name: str,
    role: str,
    skills: list[str] | None,
    user: str | None,
    lifetime: timedelta | None,
) -> Token:
    row = one(
        connection,
        f"""INSERT INTO _forge.tokens AS t (id, name, role, skills, user_id, expires_at)
            VALUES (%s, %s, %s, %s, %s, now() + %s::interval) RETURNING {_COLUMNS}""",
        [id, name, role, skills, user, lifetime],
    )
    return Token(**row._asdict())


def every(connection: Connection) -> list[Token]:
    rows = connection.execute(f"SELECT {_COLUMNS} FROM _forge.tokens t ORDER BY created_at, id")
    return [Token(**row._asdict()) for row in rows]


def revoke(connection: Connection, id: str) -> bool:
    connection.execute("DELETE FROM _forge.secrets WHERE token_id = %s", [id])
    query = "UPDATE _forge.tokens SET revoked_at = coalesce(revoked_at, now()) WHERE id = %s"
    return bool(connection.execute(query, [id]).rowcount)


def add_secret(connection: Connection, token: str, kind: str, digest: str, life: timedelta | None) -> bool:
    """False if the token is unknown, revoked or expired."""
    connection.execute("DELETE FROM _forge.secrets WHERE expires_at < now()")
    added = connection.execute(
        f"""INSERT INTO _forge.secrets SELECT %s, t.id, %s, now() + %s::interval
            FROM _forge.tokens t WHERE t.id = %s AND {_USABLE}""",
        [digest, kind, life, token],
    )
    return bool(added.rowcount)


def holder(connection: Connection, kind: str, digest: str) -> Token | None:
    row = one(
        connection,
        f"""SELECT {_COLUMNS} FROM _forge.secrets s JOIN _forge.tokens t ON t.id = s.token_id
            WHERE digest = %s AND kind = %s AND coalesce(s.expires_at, 'infinity') > now() AND {_USABLE}""",
        [digest, kind],
    )
    return Token(**row._asdict()) if row else None


def drop_secret(connection: Connection, kind: str, digest: str) -> bool:
    query = "DELETE FROM _forge.secrets WHERE digest = %s AND kind = %s"
    return bool(connection.execute(query, [digest, kind]).rowcount)


def has_session(connection: Connection, name: str) -> bool:
    """Whether a browser is signed in with a token of this name."""
    query = f"""SELECT 1 AS found FROM _forge.secrets s JOIN _forge.tokens t ON t.id = s.token_id
                WHERE name = %s AND kind = 'session' AND s.expires_at > now() AND {_USABLE} LIMIT 1"""
    return one(connection, query, [name]) is not None
