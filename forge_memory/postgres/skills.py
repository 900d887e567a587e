"""Create, list and drop skills. Only this needs the bootstrap credential."""

import secrets
import warnings
from urllib.parse import quote, urlencode

from psycopg import sql

from forge_memory.core.errors import ConflictError
from forge_memory.core.names import ADMIN_ROLE, role_name, skill_name
from forge_memory.postgres import bootstrap, connections, upgrades
from forge_memory.postgres.bootstrap import connect_if_present as connect_if_present
from forge_memory.postgres.bootstrap import run

_GRANT_SKILL = """
    GRANT CONNECT ON DATABASE {database} TO {role};
    ALTER ROLE {role} IN DATABASE {database} SET search_path = {schema}, {vectors};
    CREATE SCHEMA {schema} AUTHORIZATION {admin};
    GRANT USAGE ON SCHEMA {schema} TO {role};
    ALTER DEFAULT PRIVILEGES FOR ROLE {admin} IN SCHEMA {schema}
        GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO {role};
    ALTER DEFAULT PRIVILEGES FOR ROLE {admin} IN SCHEMA {schema} GRANT EXECUTE ON FUNCTIONS TO {role}
"""

# Ours have the search path that is set above, unless their database was dropped: then they have nothing.
_IS_SOMEONE_ELSES = """
    SELECT NOT EXISTS (
               SELECT FROM pg_db_role_setting, unnest(setconfig) setting
               WHERE setrole = r.oid AND starts_with(setting, 'search_path=' || quote_ident(%s) || ', '))
           AND (rolsuper OR rolcreaterole OR rolcreatedb OR rolreplication OR rolbypassrls
                OR EXISTS (SELECT FROM pg_shdepend WHERE refobjid = r.oid)
                OR EXISTS (SELECT FROM pg_auth_members WHERE member = r.oid)
                OR EXISTS (SELECT FROM pg_db_role_setting WHERE setrole = r.oid))
    FROM pg_roles r WHERE rolname = %s
"""


def create_skill(url: str, name: str) -> bool:
    """Create the skill, or bring it up to date, in one transaction. True if it is new."""
    skill = skill_name(name)
    with connections.translated():
        bootstrap.ensure_database(url)
        with upgrades.transaction(url) as (connection, outer):
            if bootstrap.owner_of(connection, skill) != ADMIN_ROLE and _create_schema(connection, skill):
                upgrades.migrate(connection, outer, skill, "head")
                return True
    upgrades.upgrade_skill(url, skill)
    return False


def list_skills(url: str) -> list[str]:
    """The skills that this credential can reach."""
    with connections.translated():
        connection = connect_if_present(url)
        if connection is None:
            return []
        with connection:
            query = """SELECT nspname FROM pg_namespace WHERE pg_get_userbyid(nspowner) = %s
                       AND nspname ~ '^[a-z]' AND has_schema_privilege(oid, 'USAGE') ORDER BY 1"""
            return connections.column(connection, query, [ADMIN_ROLE])


def drop_skill(url: str, name: str, *, missing_ok: bool = False) -> None:
    skill = skill_name(name)
    if missing_ok and skill not in list_skills(url):
        return
    with connections.translated(), connections.connect(url) as connection, connection.transaction():
        bootstrap.lock_bootstrap(connection)
        bootstrap.require_skill(connection, skill)
        run(
            connection,
            """DROP SCHEMA {schema} CASCADE; DELETE FROM {registry}.skills WHERE name = {name};
               REVOKE ALL ON DATABASE {database} FROM {role}""",
            skill,
        )
        # DROP OWNED, where no superuser runs it, leaves what was granted through a grant option.
        if bootstrap.can_grant_vectors(connection):
            run(connection, "REVOKE ALL ON SCHEMA {vectors} FROM {role}", skill)
        if not _used_elsewhere(connection, role_name(skill)):
            run(connection, "DROP OWNED BY {role}; DROP ROLE {role}", skill)


def skill_url(url: str, name: str) -> str:
    """The URL of the skill's own role: all that a harness needs."""
    skill, given = skill_name(name), connections.parameters(url)
    login, role = str(given.get("user", "")), role_name(skill)
    if login.partition(".")[0] == role:
        return url
    with connections.translated(), connections.connect(url) as connection:
        bootstrap.require_skill(connection, skill)
        password = run(
            connection, "SELECT password FROM {registry}.skills WHERE name = {name}", skill
        ).fetchone()
        host, port = given.get("host", connection.info.host), given.get("port", connection.info.port)
        # A pooler for many projects takes logins of the form user.project.
        me = connections.value(connection, "SELECT session_user")
        project = login.removeprefix(me) if login.startswith(f"{me}.") else ""
    if password is None or password[0] is None:
        raise ConflictError(f"The role {role} was made for another database. Use its password there.")
    rest = {
        key: each for key, each in given.items() if key not in ("user", "password", "host", "port", "dbname")
    }
    address = f"[{host}]" if ":" in host else quote(host, safe="")
    query = f"?{urlencode(rest, quote_via=quote)}" if rest else ""
    user = quote(role + project, safe="")
    return (
        f"postgresql://{user}:{password[0]}@{address}:{port}/{quote(connections.database_name(url))}{query}"
    )


def _create_schema(connection: connections.Connection, skill: str) -> bool:
    """False if another process has just done so."""
    bootstrap.lock_bootstrap(connection)
    bootstrap.prepare_database(connection)
    owner = bootstrap.owner_of(connection, skill)
    if owner not in (None, ADMIN_ROLE):
        raise ConflictError(f"The schema {skill!r} exists and is not Forge Memory's. Choose another name.")
    if owner is None:
        _create_role(connection, skill)
        run(connection, _GRANT_SKILL, skill)
    return owner is None


def _create_role(connection: connections.Connection, skill: str) -> None:
    role, password = role_name(skill), secrets.token_hex(24)
    foreign = connections.value(connection, _IS_SOMEONE_ELSES, skill, role)
    if foreign:
        raise ConflictError(f"The role {role} exists and is not Forge Memory's. Choose another name.")
    exists = foreign is not None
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
    connection.execute(register.format(sql.Identifier(bootstrap.REGISTRY)), [skill, kept, kept])
    bootstrap.join(connection, role)
    bootstrap.reach_vectors(connection, role)


def _used_elsewhere(connection: connections.Connection, role: str) -> bool:
    query = """SELECT 1 FROM pg_shdepend JOIN pg_roles r ON r.oid = refobjid
               JOIN pg_database d ON d.oid = dbid
               WHERE rolname = %s AND datname <> current_database() LIMIT 1"""
    return bool(connections.value(connection, query, role))
