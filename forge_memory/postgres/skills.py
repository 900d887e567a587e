"""Create, list and drop skills. Only this needs the bootstrap credential."""

import secrets
import warnings
from urllib.parse import quote, urlencode

from psycopg import errors, sql

from forge_memory.core.errors import ConflictError
from forge_memory.core.names import skill_name
from forge_memory.postgres import bootstrap, connections, roles, upgrades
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

# Neon says this as the transaction commits.
_WANTS_PLAIN_PASSWORD = "only supports being given plaintext passwords"


def create_skill(url: str, name: str) -> bool:
    """Create the skill, or bring it up to date, in one transaction. True if it is new."""
    skill = skill_name(name)
    with connections.translated():
        bootstrap.ensure_database(url)
        try:
            is_new = _create(url, skill, hash_password=True)
        except errors.InternalError_ as error:
            if _WANTS_PLAIN_PASSWORD not in str(error):
                raise
            is_new = _create(url, skill, hash_password=False)
    if not is_new:
        upgrades.upgrade_skill(url, skill)
    return is_new


def list_skills(url: str) -> list[str]:
    """The skills that this credential can reach."""
    with connections.translated():
        connection = connect_if_present(url)
        if connection is None:
            return []
        with connection:
            query = """SELECT nspname FROM pg_namespace WHERE pg_get_userbyid(nspowner) = %s
                       AND nspname ~ '^[a-z]' AND has_schema_privilege(oid, 'USAGE') ORDER BY 1"""
            return connections.column(connection, query, [roles.admin(connection)])


def drop_skill(url: str, name: str, *, missing_ok: bool = False) -> None:
    skill = skill_name(name)
    if missing_ok and skill not in list_skills(url):
        return
    with connections.translated(), connections.connect(url) as connection, connection.transaction():
        bootstrap.lock_bootstrap(connection)
        bootstrap.require_skill(connection, skill)
        role = roles.of_skill(connection, skill)
        run(
            connection,
            """DROP SCHEMA {schema} CASCADE; DELETE FROM {registry}.skills WHERE name = {name};
               REVOKE ALL ON DATABASE {database} FROM {role}""",
            skill,
            role=role,
        )
        # DROP OWNED, where no superuser runs it, leaves what was granted through a grant option.
        if bootstrap.can_grant_vectors(connection):
            run(connection, "REVOKE ALL ON SCHEMA {vectors} FROM {role}", role=role)
        if not _used_elsewhere(connection, role):
            run(connection, "DROP OWNED BY {role}; DROP ROLE {role}", role=role)


def skill_url(url: str, name: str) -> str:
    """The URL of the skill's own role: all that a harness needs."""
    skill, given = skill_name(name), connections.parameters(url)
    login = str(given.get("user", ""))
    if login.partition(".")[0] in roles.names_for(skill):
        return url
    with connections.translated(), connections.connect(url) as connection:
        bootstrap.require_skill(connection, skill)
        role = roles.of_skill(connection, skill)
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


def _create(url: str, skill: str, *, hash_password: bool) -> bool:
    """False if the skill exists."""
    with upgrades.transaction(url) as (connection, outer):
        if roles.is_ours(connection, skill):
            return False
        bootstrap.lock_bootstrap(connection)
        bootstrap.prepare_database(connection)
        if roles.is_ours(connection, skill):  # Another process has just made it.
            return False
        if roles.owner_of(connection, skill) is not None:
            raise ConflictError(
                f"The schema {skill!r} exists and is not Forge Memory's. Choose another name."
            )
        run(connection, _GRANT_SKILL, skill, role=_create_role(connection, skill, hash_password))
        upgrades.migrate(connection, outer, skill, "head")
        return True


def _create_role(connection: connections.Connection, skill: str, hash_password: bool) -> str:
    role, password = roles.choose_for(connection, skill), secrets.token_hex(24)
    exists = roles.exists(connection, role)
    shared = exists and _used_elsewhere(connection, role)
    if shared:
        warnings.warn(
            f"The role {role} also serves another database on this server, and reads both.", stacklevel=1
        )
    else:
        sent = password.encode()
        if hash_password:  # So that the server's statement log never holds it.
            sent = connection.pgconn.encrypt_password(sent, role.encode(), b"scram-sha-256")
        statement = sql.SQL(
            "ALTER ROLE {} LOGIN PASSWORD {}" if exists else "CREATE ROLE {} LOGIN PASSWORD {}"
        )
        connection.execute(statement.format(sql.Identifier(role), sent.decode()))
        roles.mark_as_ours(connection, role)
    register = sql.SQL("INSERT INTO {}.skills VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET password = %s")
    kept = None if shared else password
    connection.execute(register.format(sql.Identifier(roles.REGISTRY)), [skill, kept, kept])
    roles.join(connection, role)
    bootstrap.reach_vectors(connection, role)
    return role


def _used_elsewhere(connection: connections.Connection, role: str) -> bool:
    query = """SELECT 1 FROM pg_shdepend JOIN pg_roles r ON r.oid = refobjid
               JOIN pg_database d ON d.oid = dbid
               WHERE rolname = %s AND datname <> current_database() LIMIT 1"""
    return bool(connections.value(connection, query, role))
