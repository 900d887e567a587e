"""The view across skills. It reads as a role that can write nothing, and each read is logged first."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import LiteralString

from psycopg import sql

from forge_memory.core.errors import AccessError
from forge_memory.postgres import bootstrap, connections, roles
from forge_memory.postgres.connections import Connection, column, one, translated
from forge_memory.postgres.listings.runs import LATEST_VERDICT
from forge_memory.postgres.page.rows import HAS_EVERY_WORD, Row, rows

READER_ROLE = "forge__reader"
"""A skill's name starts with a letter, so no skill's role has two underscores here."""

# No action, output, reflection, packet, item or fact is among these.
_GRANT_READING: LiteralString = """
    GRANT USAGE ON SCHEMA {schema} TO {reader};
    GRANT SELECT (id, started_at) ON {schema}.runs TO {reader};
    GRANT SELECT (id, run_id, item_key) ON {schema}.attempts TO {reader};
    GRANT SELECT (attempt_id, seq, passed) ON {schema}.verdicts TO {reader};
    GRANT SELECT (id, state, position, text) ON {schema}.lessons TO {reader};
    GRANT SELECT (at) ON {schema}.dreams TO {reader}
"""

_CREATE_LOG: LiteralString = """
    SET LOCAL ROLE {admin};
    CREATE TABLE _forge.reads_across (
        seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        at timestamptz NOT NULL DEFAULT clock_timestamp(),
        reader text NOT NULL,
        query text NOT NULL,
        skills text[] NOT NULL);
    SET LOCAL ROLE NONE
"""

_SUMMARY: LiteralString = f"""
    WITH recent AS (
        SELECT id, started_at FROM runs r WHERE EXISTS (SELECT FROM attempts WHERE run_id = r.id)
        ORDER BY started_at DESC, id DESC LIMIT 12),
    outcome AS (
        SELECT r.id, started_at, bool_or(v.passed) AS passed
        FROM recent r JOIN attempts a ON a.run_id = r.id {LATEST_VERDICT} GROUP BY 1, 2, a.item_key)
    SELECT (SELECT count(DISTINCT run_id) FROM attempts) AS runs,
           (SELECT count(id) FROM attempts) AS attempts,
           (SELECT count(id) FROM lessons WHERE state = 'live') AS lessons,
           (SELECT max(at) FROM dreams) AS dreamt_at,
           ARRAY(SELECT avg(passed::int)::float8 FROM outcome WHERE passed IS NOT NULL
                 GROUP BY id, started_at ORDER BY started_at, id) AS pass_rates
"""

_MATCHES: LiteralString = f"""
    SELECT id, text FROM lessons WHERE state = 'live' AND {HAS_EVERY_WORD.format(text="text")}
    ORDER BY position DESC LIMIT 5
"""


def read(url: str, names: Sequence[str], reader: str, query: str) -> list[Row]:
    """Figures for each skill and, with a query, its live lessons that match. Private rows are left out."""
    words, found = query.split(), []
    with reading(url, names, reader, query) as connection:
        for name in _with_tables(connection, names):
            connection.execute(sql.SQL("SET LOCAL search_path = {}").format(sql.Identifier(name)))
            matches = rows(connection, _MATCHES, {"words": words}) if words else []
            found.append({"skill": name, **rows(connection, _SUMMARY)[0], "matches": matches})
    return found


@contextlib.contextmanager
def reading(url: str, names: Sequence[str], reader: str, query: str) -> Iterator[Connection]:
    """A transaction as the read-only role. Its line in the log is committed before it begins."""
    with translated(), connections.connect(url) as connection:
        with connection.transaction():
            _admit_reader(connection, names)
            connection.execute(
                "INSERT INTO _forge.reads_across (reader, query, skills) VALUES (%s, %s, %s)",
                [reader, query, list(names)],
            )
        with connection.transaction():
            _run(connection, "SET TRANSACTION READ ONLY; SET LOCAL ROLE {reader}; SET LOCAL jit = off")
            yield connection


def latest_reads(url: str, within: Sequence[str] | None, limit: int) -> list[Row]:
    """The log, newest first. `within` keeps to reads that touched no other skills than these."""
    with translated(), connections.connect(url) as connection:
        return rows(
            connection,
            """SELECT at, reader, query, cardinality(skills) AS skills FROM _forge.reads_across
               WHERE %(within)s::text[] IS NULL OR (skills <@ %(within)s AND skills && %(within)s)
               ORDER BY seq DESC LIMIT %(limit)s""",
            {"within": None if within is None else list(within), "limit": limit},
        )


def _admit_reader(connection: Connection, names: Sequence[str]) -> None:
    """The role and its rights are made on first use, so they exist only where an admin has looked."""
    me = one(connection, "SELECT rolsuper, rolcreaterole FROM pg_roles WHERE rolname = current_user")
    if not (me.rolsuper or me.rolcreaterole):
        raise AccessError(
            "The view across skills needs a server that runs with the bootstrap credential. "
            "`forge-memory env` prints it."
        )
    bootstrap.lock_bootstrap(connection)
    if not roles.exists(connection, READER_ROLE):
        _run(connection, "CREATE ROLE {reader} NOLOGIN")
    if column(connection, "SELECT 1 WHERE to_regclass('_forge.reads_across') IS NULL"):
        bootstrap.run(connection, _CREATE_LOG)
    roles.join(connection, READER_ROLE)
    for name in _with_tables(connection, names):
        granted = "SELECT has_any_column_privilege(%s, quote_ident(%s) || '.dreams', 'SELECT')"
        if not column(connection, granted, [READER_ROLE, name])[0]:
            _run(connection, _GRANT_READING, name)


def _with_tables(connection: Connection, names: Sequence[str]) -> list[str]:
    """A skill may have been dropped since it was listed."""
    query = "SELECT schemaname FROM pg_tables WHERE tablename = 'dreams' AND schemaname = ANY(%s) ORDER BY 1"
    return column(connection, query, [list(names)])


def _run(connection: Connection, statements: LiteralString, schema: str = "") -> None:
    names = {"reader": READER_ROLE, "schema": schema}
    identifiers = {key: sql.Identifier(value) for key, value in names.items()}
    connection.execute(sql.SQL(statements).format(**identifiers), prepare=False)
