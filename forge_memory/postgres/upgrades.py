"""Move one skill from format to format, in one transaction that gives way to running harnesses."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import psycopg
from psycopg import errors, sql

from forge_memory.core.errors import (
    AccessError,
    ForgeMemoryError,
    InvalidInputError,
    UnavailableError,
    VersionError,
)
from forge_memory.core.polling import poll
from forge_memory.postgres import bootstrap, roles, schema
from forge_memory.postgres.bootstrap import run
from forge_memory.postgres.connections import Connection, connect, translated, value

if TYPE_CHECKING:
    import sqlalchemy

# No version reads an earlier format, and going further down would drop the facts.
_FIRST_RELEASED = "0002"
_SECONDS_BETWEEN_TRIES = 1.0
_BUSY = (errors.LockNotAvailable, errors.DeadlockDetected)

# Harnesses queue behind a statement that waits for a lock, so it waits briefly: less than the default
# deadlock_timeout, which makes the migration the one to give way. The last two free its locks if its
# process hangs, or is killed during a long statement.
_LIMITS = """
    SET LOCAL lock_timeout = '500ms';
    SET LOCAL statement_timeout = 0;
    SET LOCAL idle_in_transaction_session_timeout = '5min';
    DO $$ BEGIN
        SET LOCAL client_connection_check_interval = '1s';
    EXCEPTION WHEN invalid_parameter_value THEN
        NULL; -- A server on Windows cannot check.
    END $$
"""

_HOLDERS = """
    SELECT string_agg(DISTINCT pid::text, ', ') FROM pg_locks JOIN pg_class c ON c.oid = relation
    WHERE granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = %s)
"""


def target(revision: str | None) -> str:
    """The revision to move to: the newest, or a known earlier one."""
    known = [each for each in schema.revisions() if each >= _FIRST_RELEASED]
    if revision is not None and revision not in known:
        raise InvalidInputError(
            f"{revision[:40]!r} is not a format to move to. There are {', '.join(known)}."
        )
    return revision or known[-1]


def revision_of(url: str, skill: str) -> str:
    """Empty for a skill that has no tables."""
    with translated(), connect(url) as connection:
        return _revision(connection, skill)


def require_known(skill: str, revision: str) -> None:
    if revision and revision not in schema.revisions():
        raise VersionError(f"The skill {skill!r} has the newer format {revision}. Upgrade Forge Memory.")


def upgrade_skill(url: str, skill: str, *, to: str | None = None, wait: float = 60) -> None:
    """All of the way or none of it. While the skill is busy, it tries again for `wait` seconds."""
    wanted = target(to)
    with translated():
        if not poll(lambda: _try_moving(url, skill, wanted), every=_SECONDS_BETWEEN_TRIES, seconds=wait):
            with connect(url) as connection:
                holders = value(connection, _HOLDERS, skill)
            raise UnavailableError(
                f"The skill {skill!r} stayed busy for {wait:g} seconds, and was not migrated"
                + (f": Postgres processes {holders} hold its tables" if holders else "")
                + ". Run `forge-memory upgrade` once its dream or export has ended, or give it a longer "
                "--wait."
            )


def _try_moving(url: str, skill: str, wanted: str) -> bool:
    try:
        with transaction(url) as (connection, outer):
            if (found := _revision(connection, skill)) == wanted:
                return True
            require_known(skill, found)
            _require_owner(connection, skill, older=found < wanted)
            bootstrap.take_turn(connection)
            # Another process may have had its turn first.
            migrate(connection, outer, skill, wanted, down=_revision(connection, skill) > wanted)
    except _BUSY:
        return False
    return True


def _revision(connection: Connection, skill: str) -> str:
    bootstrap.require_skill(connection, skill)
    read = sql.SQL("SELECT version_num FROM {}").format(sql.Identifier(skill, "alembic_version"))
    # Rolled back, so that no lock is held while waiting for a turn.
    with connection.transaction(force_rollback=True):
        row = connection.execute(read).fetchone()
    return str(row[0]) if row else ""


def _require_owner(connection: Connection, skill: str, *, older: bool) -> None:
    admin = roles.admin(connection)
    if value(connection, "SELECT pg_has_role(%s, 'MEMBER')", admin):
        return
    if older:
        raise VersionError(
            f"The skill {skill!r} has an older format. "
            "Run `forge-memory upgrade` with the bootstrap credential to migrate it."
        )
    raise AccessError(f"Only the bootstrap credential, or a member of {admin}, can migrate a skill.")


@contextlib.contextmanager
def transaction(url: str) -> Iterator[tuple[Connection, "sqlalchemy.Connection"]]:
    """One transaction, as psycopg sees it and as Alembic does."""
    import sqlalchemy

    with connect(url) as connection:
        connection.autocommit = False
        connection.row_factory = psycopg.rows.tuple_row
        engine = sqlalchemy.create_engine(
            "postgresql+psycopg://", creator=lambda: connection, poolclass=sqlalchemy.StaticPool
        )
        try:
            with engine.begin() as outer:
                # Whatever the host's default is: what is read after waiting for a turn must be fresh.
                connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
                yield connection, outer
        except sqlalchemy.exc.DBAPIError as error:
            raise (error.orig or error) from None


def migrate(
    connection: Connection, outer: "sqlalchemy.Connection", skill: str, revision: str, *, down: bool = False
) -> None:
    run(connection, _LIMITS)
    run(connection, "SET LOCAL ROLE {admin}; SET LOCAL search_path = {schema}, {vectors}", skill)
    try:
        schema.migrate(outer, skill, revision, down=down)
    except Exception as error:  # A revision is a program, and can raise anything.
        cause = getattr(error, "orig", None) or error
        if isinstance(cause, _BUSY) or connection.broken:
            raise cause from None
        said = str(cause).partition("\n")[0] or repr(cause)
        raise ForgeMemoryError(f"Migrating {skill!r} failed, and changed nothing: {said}") from error
    run(connection, "REVOKE INSERT, UPDATE, DELETE ON alembic_version FROM {role}", skill)
