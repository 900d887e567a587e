"""Read and write every table of a skill, as the catalogue lists them, so that a new table is never missed."""

import contextlib
import graphlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import psycopg
from psycopg import sql

from forge_memory.core.errors import InvalidInputError
from forge_memory.postgres import bootstrap, roles
from forge_memory.postgres.connections import Connection, column, connect, one, translated

_Row = TypeVar("_Row")
_BATCH = 500
_BATCH_CHARACTERS = 4_000_000
NOT_AS_ROWS = {
    "alembic_version": "the header's schema",
    "skill": "the header's settings; a restored skill is a new instance",
}
"""The tables that are not exported row by row, and what stands for each."""

# Whatever the host has set: a long read must not be cut off, and no digit may be lost on the way to text.
_SCOPE = """
    SET LOCAL search_path = {schema}, {vectors}; SET LOCAL forge.all_users = 'on';
    SET LOCAL forge.embedder = 'any'; SET LOCAL TimeZone = 'UTC'; SET LOCAL extra_float_digits = 3;
    SET LOCAL bytea_output = 'hex'; SET LOCAL jit = off; SET LOCAL statement_timeout = 0;
    SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '10min'"""


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    """All but the generated ones."""
    never_null_json: list[str]
    order: list[str]


def is_owner(connection: Connection) -> bool:
    return bool(
        one(connection, "SELECT pg_has_role(session_user, %s, 'MEMBER')", [roles.admin(connection)])[0]
    )


def enter(connection: Connection, schema: str) -> None:
    """For this transaction, see every user's rows in the schema, as its owner where the login may."""
    if is_owner(connection):
        bootstrap.run(connection, "SET LOCAL ROLE {admin}")
    else:
        bootstrap.run(connection, "SET LOCAL ROLE {role}", schema)
    bootstrap.run(connection, _SCOPE, schema)


@contextlib.contextmanager
def reading(url: str, skill: str) -> Iterator[Connection]:
    """One snapshot of a skill, at whatever revision it has. Writers go on; a migration waits."""
    with translated(), connect(url) as connection:
        with connection.transaction():
            bootstrap.require_skill(connection, skill)
            enter(connection, skill)
            names = sql.SQL(", ").join(sql.Identifier(skill, name) for name in tables(connection))
            role = sql.Identifier(one(connection, "SELECT current_user")[0])
        with connection.transaction():
            # Locked before the snapshot is taken, to which a table rewritten since would look empty.
            begin = sql.SQL(
                """SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
                   SET LOCAL ROLE {}; LOCK TABLE {} IN ACCESS SHARE MODE"""
            )
            connection.execute(begin.format(role, names))
            enter(connection, skill)
            yield connection


def revision(connection: Connection) -> str:
    return str(one(connection, "SELECT version_num FROM alembic_version")[0])


def now(connection: Connection) -> datetime:
    """By the clock that also dates erasures."""
    moment: datetime = one(connection, "SELECT now()")[0]
    return moment


def tables(connection: Connection) -> dict[str, Table]:
    """Each after the tables that it refers to."""
    found = connection.execute(
        """WITH columns AS (
               SELECT * FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attgenerated = '')
           SELECT c.relname::text AS name,
               array_agg(a.attname::text ORDER BY a.attnum) AS columns,
               array_agg(a.attname::text) FILTER (
                   WHERE a.attnotnull AND a.atttypid IN ('json'::regtype, 'jsonb'::regtype)) AS json,
               array_agg(a.attname::text ORDER BY a.attidentity = '', a.attnum) FILTER (
                   WHERE a.attidentity <> '' OR a.attnum = ANY(p.conkey)) AS ordering,
               ARRAY(SELECT r.relname::text FROM pg_constraint f JOIN pg_class r ON r.oid = f.confrelid
                     WHERE f.conrelid = c.oid AND r.oid <> c.oid ORDER BY 1) AS needs
           FROM pg_class c JOIN columns a ON a.attrelid = c.oid
           LEFT JOIN pg_constraint p ON p.conrelid = c.oid AND p.contype = 'p'
           WHERE c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
             AND c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relname <> ALL(%s)
           GROUP BY c.oid, c.relname ORDER BY 1""",
        [list(NOT_AS_ROWS)],
        prepare=False,
    ).fetchall()
    by_name = {row.name: Table(row.name, row.columns, row.json or [], row.ordering or []) for row in found}
    order = graphlib.TopologicalSorter({row.name: row.needs for row in found}).static_order()
    return {name: by_name[name] for name in order if name in by_name}


def settings(connection: Connection) -> dict[str, Any]:
    return dict(one(connection, "SELECT embedder, dream_version FROM skill")._asdict())


def rows(connection: Connection, table: Table) -> Iterator[str]:
    """As JSON text, a few at a time."""
    query = sql.SQL("SELECT row_to_json(r)::text FROM (SELECT {} FROM {} ORDER BY {}) r").format(
        _names(table.columns), sql.Identifier(table.name), _names(table.order or table.columns[:1])
    )
    with connection.cursor("export") as cursor:
        cursor.itersize = 200
        # A json column keeps its white space, and a row must stay on one line.
        yield from (row[0].replace("\n", " ").replace("\r", " ") for row in cursor.execute(query))


def lock_tables(connection: Connection) -> dict[str, Table]:
    """Nobody else writes until the transaction ends."""
    found = tables(connection)
    connection.execute(sql.SQL("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE").format(_names([*found])))
    return found


def restored_from(connection: Connection) -> str | None:
    found: str | None = one(connection, "SELECT restored_from FROM skill").restored_from
    return found


def is_empty(connection: Connection, found: Mapping[str, Table]) -> bool:
    query = sql.SQL("SELECT 1 AS found FROM {} LIMIT 1")
    return not any(connection.execute(query.format(sql.Identifier(name))).fetchone() for name in found)


def batches(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    """As many at a time as one statement should insert."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(str(row))
        if len(batch) == _BATCH or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def insert(connection: Connection, table: Table, given: Sequence[Mapping[str, Any]]) -> None:
    """Columns that an older export lacks take their defaults."""
    names = list(dict.fromkeys(name for row in given for name in row))
    require_columns(table, names)
    insert_json(connection, table, names, json.dumps(given, ensure_ascii=False, separators=(",", ":")))


def require_columns(table: Table, names: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in table.columns]:
        raise InvalidInputError(f"the table {table.name} has no column {unknown[0]!r}")


def insert_json(connection: Connection, table: Table, names: Sequence[str], written: str) -> None:
    """`written` is a JSON array of rows."""
    values = (
        sql.SQL("coalesce({}, 'null')" if name in table.never_null_json else "{}").format(
            sql.Identifier(name)
        )
        for name in names
    )
    statement = sql.SQL(
        "INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE "
        "SELECT {values} FROM json_populate_recordset(NULL::{row}, %s::json)"
    ).format(
        table=sql.Identifier(table.name),
        row=sql.Identifier(column(connection, "SELECT current_schema()")[0], table.name),
        names=_names(names),
        values=sql.SQL(", ").join(values),
    )
    try:
        connection.execute(statement, [written], prepare=False)
    except (psycopg.DataError, psycopg.IntegrityError, psycopg.errors.SyntaxError, UnicodeError) as error:
        raise InvalidInputError(f"{table.name} cannot take it: {str(error).splitlines()[0]}") from error


def finish_restore(connection: Connection, given: Mapping[str, Any], export: str) -> None:
    version = given.get("dream_version")
    connection.execute(
        "UPDATE skill SET dream_version = %s, restored_from = %s",
        [version if isinstance(version, int) else None, export],
    )
    connection.execute("SELECT advance_identities()")
    # A table cannot be migrated while its triggers wait.
    connection.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED", prepare=False)


def outcomes(connection: Connection) -> dict[str, int]:
    row = one(
        connection,
        """SELECT count(*) AS attempts, count(*) FILTER (WHERE passed) AS passed,
                  count(*) FILTER (WHERE NOT passed) AS failed,
                  count(*) FILTER (WHERE attempt_id IS NOT NULL AND passed IS NULL) AS void,
                  count(*) FILTER (WHERE attempt_id IS NULL) AS without_verdict
           FROM attempts LEFT JOIN (
               SELECT DISTINCT ON (attempt_id) attempt_id, passed FROM verdicts ORDER BY attempt_id, seq DESC
           ) standing ON attempt_id = id""",
    )
    return dict(row._asdict())


def _names(names: Sequence[str]) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, names))
