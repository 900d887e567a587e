"""What a Postgres holds, as sets of lines that can be compared."""

import psycopg

_RIGHTS = """
    SELECT 'right', what, privilege_type, is_grantable, grantee::regrole::text FROM (
        SELECT 'database ' || datname AS what, coalesce(datacl, acldefault('d', datdba)) AS acl
                  FROM pg_database
        UNION ALL SELECT 'schema ' || nspname, coalesce(nspacl, acldefault('n', nspowner)) FROM spaces
        UNION ALL SELECT c.oid::regclass::text, coalesce(relacl, acldefault('r', relowner)) FROM relations c
        UNION ALL SELECT oid::regprocedure::text, coalesce(proacl, acldefault('f', proowner)) FROM routines
        UNION ALL SELECT concat_ws(' ', 'default', defaclrole::regrole, defaclnamespace::regnamespace,
                                   defaclobjtype), defaclacl FROM pg_default_acl
    ) acls, aclexplode(acl)"""

_STRUCTURE = (
    """SELECT 'relation', c.oid::regclass::text, relkind, relowner::regrole::text, relrowsecurity, reloptions
       FROM relations c""",
    """SELECT 'column', attrelid::regclass::text, attname, format_type(atttypid, atttypmod), attnotnull,
              attidentity, attgenerated, attcollation::regcollation::text, pg_get_expr(adbin, adrelid)
       FROM pg_attribute JOIN relations c ON c.oid = attrelid
       LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attnum > 0 AND NOT attisdropped""",
    "SELECT 'index', pg_get_indexdef(c.oid) FROM relations c WHERE relkind = 'i'",
    """SELECT 'constraint', conrelid::regclass::text, conname, pg_get_constraintdef(k.oid)
       FROM pg_constraint k JOIN relations c ON c.oid = conrelid WHERE contype <> 'n'""",
    """SELECT 'policy', polrelid::regclass::text, polname, polpermissive, pg_get_expr(polqual, polrelid)
       FROM pg_policy JOIN relations c ON c.oid = polrelid""",
    """SELECT 'trigger', pg_get_triggerdef(t.oid) FROM pg_trigger t JOIN relations c ON c.oid = tgrelid
       WHERE NOT tgisinternal""",
    """SELECT 'routine', p.oid::regprocedure::text, proowner::regrole::text, prosecdef, proconfig, prosrc
       FROM routines p""",
    "SELECT 'schema', nspname, nspowner::regrole::text FROM spaces",
    _RIGHTS,
)

_SERVER = (
    "SELECT 'role', r::text FROM pg_authid r",
    "SELECT 'member', roleid::regrole::text, admin_option, member::regrole::text FROM pg_auth_members",
    "SELECT 'database', datname, datdba::regrole::text, datconnlimit, datallowconn FROM pg_database",
    "SELECT 'role setting', setrole::regrole::text, setdatabase, setconfig FROM pg_db_role_setting",
    # An extension's settings are listed only once the session has used it.
    "SELECT 'setting', name, setting FROM pg_settings WHERE name NOT LIKE '%%.%%'",
    "SELECT 'setting in a file', name, setting FROM pg_file_settings",
    "SELECT 'extension', extname, extversion, extnamespace::regnamespace::text FROM pg_extension",
    "SELECT 'event trigger', evtname FROM pg_event_trigger",
    "SELECT 'cast', castsource::regtype::text, casttarget::regtype::text FROM pg_cast",
)

_WITH = """
    WITH spaces AS (SELECT * FROM pg_namespace WHERE nspname ~ %s),
    relations AS (SELECT c.* FROM pg_class c JOIN spaces s ON s.oid = relnamespace),
    routines AS (SELECT p.* FROM pg_proc p JOIN spaces s ON s.oid = pronamespace)
"""


def everything(url):
    """The server's roles and settings, and every object and right in the URL's database."""
    return _lines(url, (*_STRUCTURE, *_SERVER), "^(?!pg_|information_schema)")


def of_skill(url, skill):
    """Its objects and their rights, with its name taken out."""
    lines = _lines(url, _STRUCTURE, f"^{skill}$")
    return {
        line.replace(skill, "SKILL")
        for line in lines
        if not line.startswith(("right database", "right default"))
    }


def _lines(url, queries, schemas):
    with psycopg.connect(url) as connection:
        connection.execute("SET search_path = ''")
        return {
            " ".join(map(str, row))
            for query in queries
            for row in connection.execute(_WITH + query, [schemas])
        }
