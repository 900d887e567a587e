"""Create, list and drop skills. Only this needs the bootstrap credential."""

import contextlib
import secrets
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, LiteralString
from urllib.parse import quote, urlencode

import psycopg
from psycopg import errors, sql

from forge_memory._errors import AccessError, ConflictError, NotFoundError, UnavailableError
from forge_memory.postgres import schema
from forge_memory.postgres.connections import (
    Connection,
    connect,
    database_name,
    parameters,
    translated,
    vector_schema,
)
from forge_memory.postgres.names import ADMIN_ROLE as ADMIN_ROLE
from forge_memory.postgres.names import OWN_DATABASE, role_name, skill_name

if TYPE_CHECKING:
    import sqlalchemy

# A skill's name starts with a letter, so neither schema can collide with one.
_REGISTRY = "_forge"
_VECTORS = "_forge_vector"
_BOOTSTRAP_LOCK = 0x466F726765

_GRANT_SKILL = """
    GRANT CONNECT ON DATABASE {database} TO {role};
    ALTER ROLE {role} IN DATABASE {database} SET search_path = {schema}, {vectors};
    CREATE SCHEMA {schema} AUTHORIZATION {admin};
    GRANT USAGE ON SCHEMA {schema} TO {role};
    ALTER DEFAULT PRIVILEGES FOR ROLE {admin} IN SCHEMA {schema}
        GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO {role};
    ALTER DEFAULT PRIVILEGES FOR ROLE {admin} IN SCHEMA {schema} GRANT EXECUTE ON FUNCTIONS TO {role}
"""


def create_skill(url: str, name: str) -> bool:
    """Create the skill, or bring it up to date, in one transaction. True if it is new."""
    skill = skill_name(name)
    with translated():
        ensure_database(url)
        with _bootstrap(url) as (connection, outer):
            prepare_database(connection)
            owner = _value(
                connection, "SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = %s", skill
            )
            if owner not in (None, ADMIN_ROLE):
                raise ConflictError(
                    f"The schema {skill!r} exists and is not Forge Memory's. Choose another name."
                )
            if owner is None:
                _create_role(connection, skill)
                _run(connection, _GRANT_SKILL, skill)
            _migrate(connection, outer, skill, "head")
    return owner is None


def downgrade_skill(url: str, name: str, revision: str) -> None:
    with translated(), _bootstrap(url) as (connection, outer):
        _migrate(connection, outer, _existing(connection, name), revision, down=True)


def list_skills(url: str) -> list[str]:
    """The skills that this credential can reach."""
    with translated():
        connection = connect_if_present(url)
        if connection is None:
            return []
        with connection:
            rows = connection.execute(
                """SELECT nspname FROM pg_namespace WHERE pg_get_userbyid(nspowner) = %s
                   AND nspname ~ '^[a-z]' AND has_schema_privilege(oid, 'USAGE') ORDER BY 1""",
                [ADMIN_ROLE],
            )
            return [row[0] for row in rows]


def drop_skill(url: str, name: str, *, missing_ok: bool = False) -> None:
    if missing_ok and skill_name(name) not in list_skills(url):
        return
    with translated(), connect(url) as connection, connection.transaction():
        lock_bootstrap(connection)
        skill = _existing(connection, name)
        _run(
            connection,
            "DROP SCHEMA {schema} CASCADE; DELETE FROM {registry}.skills WHERE name = {name}",
            skill,
        )
        _run(connection, "REVOKE ALL ON DATABASE {database} FROM {role}", skill)
        if not _used_elsewhere(connection, role_name(skill)):
            _run(connection, "DROP OWNED BY {role}; DROP ROLE {role}", skill)


def skill_url(url: str, name: str) -> str:
    """The URL of the skill's own role: all that a harness needs."""
    skill, given = skill_name(name), parameters(url)
    if given.get("user") == role_name(skill):
        return url
    with translated(), connect(url) as connection:
        _existing(connection, skill)
        password = _run(
            connection, "SELECT password FROM {registry}.skills WHERE name = {name}", skill
        ).fetchone()
        host, port = given.get("host", connection.info.host), given.get("port", connection.info.port)
    if password is None or password[0] is None:
        raise ConflictError(
            f"The role {role_name(skill)} was made for another database. Use its password there."
        )
    rest = {
        key: value
        for key, value in given.items()
        if key not in ("user", "password", "host", "port", "dbname")
    }
    address = f"[{host}]" if ":" in host else quote(host, safe="")
    query = f"?{urlencode(rest, quote_via=quote)}" if rest else ""
    return (
        f"postgresql://{role_name(skill)}:{password[0]}@{address}:{port}/{quote(database_name(url))}{query}"
    )


def connect_if_present(url: str) -> Connection | None:
    """None where Forge Memory's own database is yet to be made."""
    try:
        return connect(url)
    except psycopg.OperationalError as error:
        # A failed connection carries no error code, and its message may be in any language.
        if database_name(url) != OWN_DATABASE or f'"{OWN_DATABASE}"' not in str(error):
            raise
        with connect(url, "postgres") as connection:
            if _value(connection, "SELECT 1 FROM pg_database WHERE datname = %s", OWN_DATABASE) is None:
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
        connection.execute(create.format(sql.Identifier(OWN_DATABASE)))


@contextlib.contextmanager
def _bootstrap(url: str) -> Iterator[tuple[Connection, "sqlalchemy.Connection"]]:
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
                lock_bootstrap(connection)
                yield connection, outer
        except sqlalchemy.exc.DBAPIError as error:
            raise (error.orig or error) from None


def lock_bootstrap(connection: Connection) -> None:
    if not _value(connection, "SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user"):
        raise AccessError(
            "Only the bootstrap credential can create or drop a skill. `forge-memory env` prints it."
        )
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [_BOOTSTRAP_LOCK])


def prepare_database(connection: Connection) -> None:
    if _value(connection, "SELECT 1 FROM pg_namespace WHERE nspname = %s", _REGISTRY):
        return
    if not _value(connection, "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
        raise UnavailableError("This Postgres lacks the pgvector extension. Install pgvector 0.5 or later.")
    if not _value(connection, "SELECT 1 FROM pg_roles WHERE rolname = %s", ADMIN_ROLE):
        _run(connection, "CREATE ROLE {admin} NOLOGIN")
    _join(connection, ADMIN_ROLE)
    _run(connection, "GRANT CONNECT, CREATE ON DATABASE {database} TO {admin}")
    if vector_schema(connection) is None:
        _run(
            connection,
            "CREATE SCHEMA {vectors} AUTHORIZATION {admin}; CREATE EXTENSION vector SCHEMA {vectors}",
        )
    _reach_vectors(connection, ADMIN_ROLE)
    _run(
        connection,
        """CREATE SCHEMA {registry} AUTHORIZATION {admin};
           CREATE TABLE {registry}.skills (name text PRIMARY KEY, password text);
           ALTER TABLE {registry}.skills OWNER TO {admin};
           ALTER DEFAULT PRIVILEGES FOR ROLE {admin} REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC""",
    )
    # In a database of any other name we are a guest, and other people's rights stay as they are.
    if connection.info.dbname == OWN_DATABASE:
        _run(
            connection,
            """ALTER DATABASE {database} OWNER TO {admin};
               REVOKE ALL ON DATABASE {database} FROM PUBLIC;
               REVOKE ALL ON SCHEMA public FROM PUBLIC""",
        )


def _create_role(connection: Connection, skill: str) -> None:
    role, password = role_name(skill), secrets.token_hex(24)
    exists = _value(connection, "SELECT 1 FROM pg_roles WHERE rolname = %s", role)
    shared = exists and _used_elsewhere(connection, role)
    if shared:
        warnings.warn(
            f"The role {role} also serves another database on this server, and reads both.", stacklevel=1
        )
    else:
        # Hashed here, so that the server's statement log never holds it.
        verifier = connection.pgconn.encrypt_password(
            password.encode(), role.encode(), b"scram-sha-256"
        ).decode()
        statement = sql.SQL(
            "ALTER ROLE {} LOGIN PASSWORD {}" if exists else "CREATE ROLE {} LOGIN PASSWORD {}"
        )
        connection.execute(statement.format(sql.Identifier(role), verifier))
    register = sql.SQL("INSERT INTO {}.skills VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET password = %s")
    kept = None if shared else password
    connection.execute(register.format(sql.Identifier(_REGISTRY)), [skill, kept, kept])
    _join(connection, role)
    _reach_vectors(connection, role)


def _join(connection: Connection, role: str) -> None:
    """A bootstrap credential that is no superuser has to be a member of a role to act as it."""
    if not _value(connection, "SELECT rolsuper FROM pg_roles WHERE rolname = current_user"):
        connection.execute(sql.SQL("GRANT {} TO CURRENT_USER").format(sql.Identifier(role)))


def _reach_vectors(connection: Connection, role: str) -> None:
    where = vector_schema(connection) or _VECTORS
    if not _value(connection, "SELECT has_schema_privilege(%s, %s, 'USAGE')", role, where):
        connection.execute(
            sql.SQL("GRANT USAGE ON SCHEMA {} TO {}").format(*map(sql.Identifier, (where, role)))
        )


def _migrate(
    connection: Connection, outer: "sqlalchemy.Connection", skill: str, revision: str, *, down: bool = False
) -> None:
    _run(connection, "SET LOCAL ROLE {admin}; SET LOCAL search_path = {schema}, {vectors}", skill)
    schema.migrate(outer, skill, revision, down=down)
    _run(connection, "REVOKE INSERT, UPDATE, DELETE ON alembic_version FROM {role}", skill)


def _existing(connection: Connection, name: str) -> str:
    skill = skill_name(name)
    owner = _value(connection, "SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = %s", skill)
    if owner != ADMIN_ROLE:
        raise NotFoundError(f"There is no skill {skill!r}. `forge-memory skill list` shows those there are.")
    return skill


def _used_elsewhere(connection: Connection, role: str) -> bool:
    query = """SELECT 1 FROM pg_shdepend JOIN pg_roles r ON r.oid = refobjid
               JOIN pg_database d ON d.oid = dbid
               WHERE rolname = %s AND datname <> current_database() LIMIT 1"""
    return bool(_value(connection, query, role))


def _value(connection: Connection, query: LiteralString, *values: object) -> Any:
    row = connection.execute(query, values or None).fetchone()
    return row[0] if row else None


def _run(connection: Connection, statements: LiteralString, skill: str = "") -> psycopg.Cursor[Any]:
    names = {
        "admin": ADMIN_ROLE,
        "database": connection.info.dbname,
        "registry": _REGISTRY,
        "role": role_name(skill),
        "schema": skill,
        "vectors": vector_schema(connection) or _VECTORS,
    }
    identifiers = {key: sql.Identifier(value) for key, value in names.items()}
    return connection.execute(sql.SQL(statements).format(name=skill, **identifiers), prepare=False)
