"""What every skill in a database shares: the database itself, the owner, pgvector and the registry."""

import contextlib
from collections.abc import Callable
from typing import Any, LiteralString

import psycopg
from psycopg import errors, sql

from forge_memory.core.errors import AccessError, ConflictError, NotFoundError, UnavailableError
from forge_memory.core.names import OWN_DATABASE
from forge_memory.postgres import roles
from forge_memory.postgres.connections import Connection, connect, database_name, value, vector_schema
from forge_memory.postgres.roles import REGISTRY

_VECTORS = "_forge_vector"
_LOCK = 0x466F726765


def connect_if_present(url: str) -> Connection | None:
    """None where Forge Memory's own database is yet to be made."""
    try:
        return connect(url)
    except psycopg.OperationalError as error:
        # A failed connection carries no error code, and its message may be in any language.
        if database_name(url) != OWN_DATABASE or f'"{OWN_DATABASE}"' not in str(error):
            raise
        with connect(url, "postgres") as connection:
            if value(connection, "SELECT 1 FROM pg_database WHERE datname = %s", OWN_DATABASE) is None:
                return None
        return connect(url)


def ensure_database(url: str) -> None:
    if (connection := connect_if_present(url)) is not None:
        connection.close()
        return
    with (
        connect(url, "postgres") as connection,
        contextlib.suppress(errors.DuplicateDatabase, errors.UniqueViolation),
    ):
        create = sql.SQL("CREATE DATABASE {} ENCODING 'UTF8' TEMPLATE template0")
        try:
            connection.execute(create.format(sql.Identifier(OWN_DATABASE)))
        except errors.InsufficientPrivilege as error:
            raise AccessError(
                f"This credential may not create the database {OWN_DATABASE}. "
                "Give it CREATEDB, or name a database other than postgres in the URL."
            ) from error


def lock_bootstrap(connection: Connection) -> None:
    if not value(connection, "SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user"):
        raise AccessError(
            "Only the bootstrap credential can create or drop a skill. `forge-memory env` prints it."
        )
    take_turn(connection)


def take_turn(connection: Connection) -> None:
    """Wait until this transaction is the only one that creates, migrates or drops a skill."""
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])


def prepare_database(connection: Connection) -> None:
    if roles.admin(connection):
        return
    if roles.owner_of(connection, REGISTRY) is not None:
        raise ConflictError(f"The schema {REGISTRY} exists and is not Forge Memory's. Use another database.")
    if not value(connection, "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
        raise UnavailableError("This Postgres lacks the pgvector extension. Install pgvector 0.5 or later.")
    admin = _create_owner(connection)
    run(
        connection,
        "GRANT CONNECT, CREATE ON DATABASE {database} TO {admin}; "
        "CREATE SCHEMA {registry} AUTHORIZATION {admin}",
        admin=admin,
    )
    if vector_schema(connection) is None:
        _install_vectors(connection)
    reach_vectors(connection, admin)
    # The table is made as its owner, so that the bootstrap role's default privileges pass it to nobody.
    run(
        connection,
        """SET LOCAL ROLE {admin};
           CREATE TABLE {registry}.skills (name text PRIMARY KEY, password text);
           ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
           SET LOCAL ROLE NONE""",
    )
    # In a database of any other name we are a guest, and other people's rights stay as they are.
    if _database(connection) == OWN_DATABASE:
        run(
            connection,
            """ALTER DATABASE {database} OWNER TO {admin};
               REVOKE ALL ON DATABASE {database} FROM PUBLIC;
               REVOKE ALL ON SCHEMA public FROM PUBLIC""",
        )


def _create_owner(connection: Connection) -> str:
    admin = roles.choose_admin(connection)
    if not roles.exists(connection, admin):
        run(connection, "CREATE ROLE {admin} NOLOGIN", admin=admin)
    roles.join(connection, admin)
    return admin


def _install_vectors(connection: Connection) -> None:
    database = _database(connection)
    run(connection, "CREATE SCHEMA {vectors} AUTHORIZATION {admin}")
    try:
        run(connection, "CREATE EXTENSION vector SCHEMA {vectors}")
    except errors.InsufficientPrivilege as error:
        raise AccessError(
            "This credential may not install pgvector. "
            f"Have a superuser run CREATE EXTENSION vector in the database {database}, and try again."
        ) from error


def reach_vectors(connection: Connection, role: str) -> None:
    where = vector_schema(connection) or _VECTORS
    if value(connection, "SELECT has_schema_privilege(%s, %s, 'USAGE')", role, where):
        return
    # Without the right to grant, GRANT would only warn.
    if not can_grant_vectors(connection):
        raise AccessError(
            f"pgvector is in the schema {where}, which this credential cannot open to {role}. Have its owner "
            f"run GRANT USAGE ON SCHEMA {where} TO {value(connection, 'SELECT current_user')} "
            "WITH GRANT OPTION, and try again."
        )
    connection.execute(sql.SQL("GRANT USAGE ON SCHEMA {} TO {}").format(*map(sql.Identifier, (where, role))))


def can_grant_vectors(connection: Connection) -> bool:
    query = "SELECT has_schema_privilege(%s, 'USAGE WITH GRANT OPTION')"
    return bool(value(connection, query, vector_schema(connection)))


def require_skill(connection: Connection, skill: str) -> None:
    if not roles.is_ours(connection, skill):
        raise NotFoundError(f"There is no skill {skill!r}. `forge-memory skill list` shows those there are.")


def run(
    connection: Connection, statements: LiteralString, skill: str = "", **given: str
) -> psycopg.Cursor[Any]:
    """Run statements in which {admin}, {schema} and the like stand for our names, or for those `given`."""
    finders: dict[str, Callable[[], str | None]] = {
        "admin": lambda: roles.admin(connection),
        "database": lambda: _database(connection),
        "registry": lambda: REGISTRY,
        "role": lambda: roles.of_skill(connection, skill),
        "schema": lambda: skill,
        "vectors": lambda: vector_schema(connection) or _VECTORS,
    }
    identifiers = {
        key: sql.Identifier(given.get(key) or find() or "")
        for key, find in finders.items()
        if f"{{{key}}}" in statements
    }
    return connection.execute(sql.SQL(statements).format(name=skill, **identifiers), prepare=False)


def _database(connection: Connection) -> str:
    """Its name on the server. The one in the URL may be a pooler's alias."""
    return str(value(connection, "SELECT current_database()"))
