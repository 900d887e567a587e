"""What `doctor` reads of a server: its settings, and who may do what. Nothing is written."""

import contextlib
from collections.abc import Iterator
from typing import Any, LiteralString

from psycopg import sql
from psycopg.rows import tuple_row
from psycopg.types.json import Jsonb

from forge_memory.core.names import OWN_DATABASE
from forge_memory.postgres import bootstrap, roles
from forge_memory.postgres.connections import Connection, column, connect, one, translated

_OURS: LiteralString = """
    WITH schemas AS (SELECT oid, nspname, nspacl FROM pg_namespace
                     WHERE pg_get_userbyid(nspowner) = %(admin)s AND nspname ~ '^([a-z]|_forge$)'),
         tables AS (SELECT c.oid, nspname, relname, relacl, relrowsecurity
                    FROM pg_class c JOIN schemas s ON s.oid = relnamespace WHERE relkind IN ('r', 'p')),
         roles AS (SELECT r.*, nspname FROM pg_roles r
                   JOIN schemas ON rolname = %(roles)s::jsonb ->> nspname::text)"""

# Each gives what is wrong, and the statement that puts it right.
_FAULTS: tuple[LiteralString, ...] = (
    """SELECT format('%%s has more powers than it needs', rolname),
              format('ALTER ROLE %%I NOSUPERUSER NOCREATEROLE NOCREATEDB NOBYPASSRLS NOREPLICATION', rolname)
       FROM pg_roles WHERE (rolname = %(admin)s OR oid IN (SELECT oid FROM roles))
         AND (rolsuper OR rolcreaterole OR rolcreatedb OR rolbypassrls OR rolreplication)""",
    """SELECT format('%%s can log in', rolname), format('ALTER ROLE %%I NOLOGIN', rolname)
       FROM pg_roles WHERE rolname = %(admin)s AND rolcanlogin AND rolname <> session_user""",
    """SELECT format('%%s is a member of %%s', rolname, roleid::regrole),
              format('REVOKE %%s FROM %%I', roleid::regrole, rolname)
       FROM roles r JOIN pg_auth_members ON member = r.oid""",
    """SELECT DISTINCT format('PUBLIC has rights on the database %%s', datname),
              format('REVOKE ALL ON DATABASE %%I FROM PUBLIC', datname)
       FROM pg_database, aclexplode(coalesce(datacl, acldefault('d', datdba)))
       WHERE datname = current_database() AND datname = %(own)s AND grantee = 0
         AND pg_get_userbyid(datdba) = %(admin)s""",
    """SELECT DISTINCT format('%%s has rights on the schema %%s', who, s.nspname),
              format('REVOKE ALL ON SCHEMA %%I FROM %%s', s.nspname, who)
       FROM schemas s, aclexplode(nspacl) LEFT JOIN roles r ON r.oid = grantee,
            coalesce(quote_ident(rolname), 'PUBLIC') who
       WHERE grantee = 0 OR r.nspname <> s.nspname""",
    """SELECT DISTINCT format('%%s has rights on tables of %%s', who, t.nspname),
              format('REVOKE ALL ON ALL TABLES IN SCHEMA %%I FROM %%s', t.nspname, who)
       FROM tables t, aclexplode(relacl) LEFT JOIN roles r ON r.oid = grantee,
            coalesce(quote_ident(rolname), 'PUBLIC') who
       WHERE grantee = 0 OR r.nspname <> t.nspname""",
    """SELECT DISTINCT format('PUBLIC may run functions of %%s', nspname),
              format('REVOKE ALL ON ALL FUNCTIONS IN SCHEMA %%I FROM PUBLIC', nspname)
       FROM pg_proc JOIN schemas s ON s.oid = pronamespace,
            aclexplode(coalesce(proacl, acldefault('f', proowner)))
       WHERE grantee = 0""",
    """SELECT format('%%s lacks rights on %%s.%%s', rolname, nspname, relname),
              format('GRANT USAGE ON SCHEMA %%1$I TO %%3$I; '
                     'GRANT SELECT, INSERT, UPDATE, DELETE ON %%1$I.%%2$I TO %%3$I',
                     nspname, relname, rolname)
       FROM tables t JOIN roles r USING (nspname) JOIN schemas s USING (nspname)
       WHERE relname <> 'alembic_version' AND (
           (relname = 'skill' AND NOT has_schema_privilege(r.oid, s.oid, 'USAGE'))
           OR EXISTS (SELECT FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) needed
                      WHERE NOT has_table_privilege(r.oid, t.oid, needed)))""",
    """SELECT format('row-level security is off on %%s.%%s', nspname, relname),
              format('ALTER TABLE %%I.%%I ENABLE ROW LEVEL SECURITY', nspname, relname)
       FROM tables t WHERE NOT relrowsecurity AND EXISTS (SELECT FROM pg_policy WHERE polrelid = t.oid)""",
)


@contextlib.contextmanager
def looking_at(url: str) -> Iterator[Connection]:
    """Our database or, before the first skill has made it, the server's default one."""
    with translated(), bootstrap.connect_if_present(url) or connect(url, "postgres") as connection:
        yield connection


def server(connection: Connection) -> Any:
    return one(
        connection,
        """SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
                  coalesce((SELECT extversion FROM pg_extension WHERE extname = 'vector'),
                           (SELECT default_version FROM pg_available_extensions WHERE name = 'vector'))
                      AS pgvector,
                  pg_is_in_recovery() AS is_replica, current_user AS role,
                  (SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user) AS creates,
                  (SELECT sum(numbackends)::int FROM pg_stat_database) AS connections,
                  current_setting('max_connections')::int AS most_connections,
                  pg_database_size(current_database()) AS bytes""",
    )


def setting(connection: Connection, name: str) -> str:
    return str(one(connection, "SELECT current_setting(%s)", [name])[0])


def is_encrypted(connection: Connection) -> bool:
    return connection.pgconn.ssl_in_use


def wrong_rights(connection: Connection) -> list[tuple[str, str]]:
    admin = roles.admin(connection)
    owned = column(
        connection, "SELECT nspname FROM pg_namespace WHERE pg_get_userbyid(nspowner) = %s", [admin]
    )
    by_skill = Jsonb({skill: roles.of_skill(connection, skill) for skill in owned})
    values = {"admin": admin, "own": OWN_DATABASE, "roles": by_skill}
    cursor = connection.cursor(row_factory=tuple_row)
    return sorted(row for query in _FAULTS for row in cursor.execute(f"{_OURS} {query}", values))


def skill_state(connection: Connection, skill: str) -> tuple[str, str | None]:
    """Its revision and its embedder. A skill that is being migrated is not waited for."""
    query = sql.SQL("SELECT version_num, embedder FROM {}, {}").format(
        sql.Identifier(skill, "alembic_version"), sql.Identifier(skill, "skill")
    )
    with translated(), connection.transaction():
        connection.execute("SET LOCAL lock_timeout = '2s'")
        row = connection.execute(query).fetchone()
    return (row[0], row[1]) if row else ("", None)
