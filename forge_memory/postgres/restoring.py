"""Where a backup is restored to: a skill's schema, or a scratch one. Each is a single transaction."""

import contextlib
import json
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pgvector.psycopg import register_vector
from psycopg import errors, sql
from psycopg.rows import namedtuple_row

from forge_memory.core.errors import AccessError, UnavailableError
from forge_memory.core.polling import poll
from forge_memory.postgres import bootstrap, roles, schema, snapshots, tokens, upgrades
from forge_memory.postgres.connections import Connection, connect, one, translated

if TYPE_CHECKING:
    import sqlalchemy

_SECONDS_TO_WAIT = 120
# Less than Postgres waits before it looks for a deadlock, so that no harness is chosen as the victim.
_SECONDS_TO_TRY = 0.7
# The order in which passes, erasures and writers take their locks.
_FIRST = ("journal", "packets", "items", "attempts", "verdicts", "reflections", "fact_users")


@dataclass(frozen=True)
class Site:
    name: str
    connection: Connection
    outer: "sqlalchemy.Connection"

    def lock(self, *, readers_too: bool) -> None:
        names = sorted(snapshots.tables(self.connection), key=lambda name: (*_FIRST, name).index(name))
        # A writer that has found its item must finish first, as the item may be about to go.
        statement = sql.SQL(
            "LOCK TABLE packets IN EXCLUSIVE MODE; LOCK TABLE items; LOCK TABLE {} IN {} MODE"
        ).format(
            sql.SQL(", ").join(map(sql.Identifier, [*names, "skill"])),
            sql.SQL("ACCESS EXCLUSIVE" if readers_too else "EXCLUSIVE"),
        )
        give_up = time.monotonic() + _SECONDS_TO_WAIT
        # No run waits behind this one, which is a pass's.
        if self._within(_SECONDS_TO_WAIT, sql.SQL("LOCK TABLE journal IN SHARE ROW EXCLUSIVE MODE")):
            left = give_up - time.monotonic()
            if poll(lambda: self._within(_SECONDS_TO_TRY, statement), every=_SECONDS_TO_TRY, seconds=left):
                return
        raise UnavailableError(
            f"The skill {self.name!r} stayed busy for {_SECONDS_TO_WAIT} seconds. Nothing was changed. "
            "Try again once its dream has ended, or stop its writers."
        )

    def _within(self, seconds: float, statement: sql.SQL | sql.Composed) -> bool:
        limit = sql.SQL("SET LOCAL statement_timeout = {}")
        try:
            with self.connection.transaction():
                self.connection.execute(limit.format(int(seconds * 1000)))
                self.connection.execute(statement)
                self.connection.execute(limit.format(0))
        except (errors.QueryCanceled, errors.DeadlockDetected):
            return False
        return True

    def is_empty(self) -> bool:
        return snapshots.is_empty(self.connection, snapshots.tables(self.connection))

    def empty(self) -> None:
        """Not by TRUNCATE, after which a reader with an older snapshot would find nothing."""
        for name in reversed(snapshots.tables(self.connection)):
            self.connection.execute(sql.SQL("DELETE FROM {}").format(sql.Identifier(name)))

    def move_to(self, revision: str) -> None:
        has_tables = one(self.connection, "SELECT to_regclass('alembic_version') IS NOT NULL")[0]
        current = snapshots.revision(self.connection) if has_tables else ""
        if current != revision:
            _require_owner(self.connection, "restore a backup of an older format")
            schema.migrate(self.outer, self.name, revision, down=current > revision)

    def start_anew(self, embedder: str | None) -> None:
        """Positions and versions will be used again, so the graph and every cache must start over."""
        self.connection.execute(
            "UPDATE skill SET instance = gen_random_uuid(), embedder = coalesce(%s, embedder)", [embedder]
        )
        self.connection.execute("UPDATE fact_users SET epoch = gen_random_uuid()")


@contextlib.contextmanager
def in_skill(url: str, skill: str) -> Iterator[Site]:
    with translated(), upgrades.transaction(url) as (connection, outer):
        yield _entered(Site(skill, connection, outer))


@contextlib.contextmanager
def in_scratch(url: str) -> Iterator[Site]:
    """It is never committed, so nobody else sees it, and not even a kill leaves it behind."""
    name = f"_forge_check_{secrets.token_hex(6)}"
    with translated():
        bootstrap.ensure_database(url)
        with connect(url) as connection, connection.transaction():
            if roles.admin(connection) is None:
                bootstrap.lock_bootstrap(connection)
                bootstrap.prepare_database(connection)
    with translated(), upgrades.transaction(url) as (connection, outer):
        _require_owner(connection, "restore into a scratch schema")
        with connection.transaction(force_rollback=True):
            bootstrap.run(connection, "SET LOCAL ROLE {admin}; CREATE SCHEMA {schema}", name)
            yield _entered(Site(name, connection, outer))


def tokens_of(connection: Connection, skill: str) -> list[dict[str, Any]]:
    """The server's usable tokens that reach the skill, with the digests of their bearer secrets."""
    if not snapshots.is_owner(connection) or not one(connection, "SELECT to_regclass('_forge.tokens')")[0]:
        return []
    rows = connection.execute(
        """SELECT to_jsonb(t) || jsonb_build_object('digest', digest) AS token
           FROM _forge.tokens t JOIN _forge.secrets ON token_id = id AND kind = 'bearer'
           WHERE revoked_at IS NULL AND coalesce(t.expires_at, 'infinity') > now()
             AND (skills IS NULL OR %s = ANY(skills)) ORDER BY id""",
        [skill],
    )
    return [row.token for row in rows]


def add_tokens(url: str, given: list[dict[str, Any]]) -> int:
    """Those that are there stay as they are, and so stay revoked. Returns how many were added."""
    tokens.prepare(url)
    with tokens.transaction(url) as connection:
        return connection.execute(
            """WITH given AS (SELECT token FROM jsonb_array_elements(%s::jsonb) token),
                    added AS (INSERT INTO _forge.tokens
                              SELECT t.* FROM given, jsonb_populate_record(NULL::_forge.tokens, token) t
                              ON CONFLICT DO NOTHING RETURNING id)
               INSERT INTO _forge.secrets (digest, token_id, kind)
               SELECT token->>'digest', id, 'bearer' FROM given JOIN added ON id = token->>'id'""",
            [json.dumps(given)],
        ).rowcount


def _entered(site: Site) -> Site:
    site.connection.row_factory = namedtuple_row
    snapshots.enter(site.connection, site.name)
    register_vector(site.connection)
    return site


def _require_owner(connection: Connection, action: str) -> None:
    if not snapshots.is_owner(connection):
        raise AccessError(f"Only the bootstrap credential can {action}. `forge-memory env` prints it.")
