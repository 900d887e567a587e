"""Which of the server's roles are ours. Where another application has a role's name, ours takes a second."""

from psycopg import sql

from forge_memory.core.errors import ConflictError
from forge_memory.postgres.connections import Connection, value

# A skill's name starts with a letter, so this schema cannot collide with one.
REGISTRY = "_forge"
_PREFIXES = ("forge_", "forgemem_")
# No skill may have this name.
_ADMIN = "admin"
_COMMENT = "A skill of Forge Memory"

_IS_FOREIGN_ADMIN = """
    SELECT rolname <> current_user
           AND (rolcanlogin OR rolsuper OR rolcreaterole OR rolcreatedb OR rolbypassrls)
    FROM pg_roles WHERE rolname = %s
"""

# Ours have a search path that starts with their skill. If their database was dropped, only the comment stays.
_IS_FOREIGN = """
    SELECT NOT EXISTS (
               SELECT FROM pg_db_role_setting, unnest(setconfig) setting
               WHERE setrole = r.oid AND starts_with(setting, 'search_path=' || quote_ident(%s) || ', '))
           AND (shobj_description(r.oid, 'pg_authid') IS DISTINCT FROM %s
                OR rolsuper OR rolcreaterole OR rolcreatedb OR rolreplication OR rolbypassrls
                OR EXISTS (SELECT FROM pg_shdepend WHERE refobjid = r.oid)
                OR EXISTS (SELECT FROM pg_auth_members WHERE member = r.oid)
                OR EXISTS (SELECT FROM pg_db_role_setting WHERE setrole = r.oid))
    FROM pg_roles r WHERE rolname = %s
"""

_GETS_NEW_TABLES = """
    SELECT 1 FROM pg_default_acl JOIN pg_namespace n ON n.oid = defaclnamespace, aclexplode(defaclacl)
    WHERE nspname = %s AND pg_get_userbyid(grantee) = %s LIMIT 1
"""


def names_for(skill: str) -> list[str]:
    """The names that the skill's role can have, the usual one first."""
    return [prefix + skill for prefix in _PREFIXES]


def admin(connection: Connection) -> str | None:
    """The role that owns this database's skills. None where Forge Memory has not been set up."""
    owner = owner_of(connection, REGISTRY)
    return owner if owner in names_for(_ADMIN) else None


def of_skill(connection: Connection, skill: str) -> str:
    usual, second = names_for(skill)
    return second if value(connection, _GETS_NEW_TABLES, skill, second) else usual


def owner_of(connection: Connection, schema: str) -> str | None:
    owner: str | None = value(
        connection, "SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = %s", schema
    )
    return owner


def is_ours(connection: Connection, schema: str) -> bool:
    owner = owner_of(connection, schema)
    return owner is not None and owner == admin(connection)


def exists(connection: Connection, role: str) -> bool:
    return bool(value(connection, "SELECT 1 FROM pg_roles WHERE rolname = %s", role))


def choose_admin(connection: Connection) -> str:
    names = names_for(_ADMIN)
    for name in names:
        if not value(connection, _IS_FOREIGN_ADMIN, name):
            return name
    raise ConflictError(
        f"The roles {' and '.join(names)} exist with a login or with powers that Forge Memory never gives "
        "the owner of its skills. Use another server, or rename one of them."
    )


def choose_for(connection: Connection, skill: str) -> str:
    names = names_for(skill)
    for name in names:
        if not value(connection, _IS_FOREIGN, skill, _COMMENT, name):
            return name
    raise ConflictError(
        f"The roles {' and '.join(names)} exist and are not Forge Memory's. Choose another name."
    )


def mark_as_ours(connection: Connection, role: str) -> None:
    connection.execute(sql.SQL("COMMENT ON ROLE {} IS {}").format(sql.Identifier(role), _COMMENT))


def join(connection: Connection, role: str) -> None:
    """A bootstrap credential that is no superuser has to be a member of a role to act as it."""
    query = "SELECT rolname FROM pg_roles WHERE rolname = current_user AND NOT rolsuper AND rolname <> %s"
    # By name: a grant to CURRENT_USER crashes a server that has Supabase's supautils before 3.2.3.
    if me := value(connection, query, role):
        connection.execute(sql.SQL("GRANT {} TO {}").format(sql.Identifier(role), sql.Identifier(me)))
