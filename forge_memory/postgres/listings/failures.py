"""Count errors by the digests that dreams keep in `steps` and `ticks`.

Those tables have no row-level security, so every count joins them to `attempts`, which has.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, LiteralString, NamedTuple

from dream.model import digest
from dream.rows import EXPLAINED, OUTSIDE
from forge_memory.postgres.connections import Connection, one
from forge_memory.postgres.listings.counting import count_over
from forge_memory.postgres.listings.runs import LATEST_VERDICT

PERIODS = 8
NO_MESSAGE = digest(())
"""The error of a step that failed in silence."""
_LATEST = 50


class Met(NamedTuple):
    """An attempt met an error."""

    source: str
    key: str
    attempt: str


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The attempts to count over."""

    since: datetime | None = None
    until: datetime | None = None
    run: str | None = None
    item: str | None = None
    fresh: Sequence[str] = ()
    """Attempts that were read just now. `met` stands in for their stored rows."""
    met: Sequence[Met] = ()


_IN_SCOPE: LiteralString = """
    a.at >= coalesce(%(since)s, '-infinity'::timestamptz)
    AND a.at < coalesce(%(until)s, 'infinity'::timestamptz)
    AND (%(run)s::text IS NULL OR a.run_id = %(run)s)
    AND (%(item)s::text IS NULL OR a.item_key IN (SELECT key FROM items WHERE id = %(item)s))
"""
_IN_PERIODS: LiteralString = f"""
    SELECT id, seq, at, item_key, ntile({PERIODS}) OVER (ORDER BY at, seq) AS period
    FROM attempts a WHERE {_IN_SCOPE}
"""
_MET: LiteralString = """
    SELECT source, key, attempt_id, count(*) AS times FROM (
        SELECT * FROM (
            SELECT 'step' AS source, coalesce(missing, error) AS key, attempt_id FROM steps WHERE NOT ok
            UNION ALL SELECT 'verdict', ltrim(error, %(marks)s), attempt_id FROM ticks, unnest(errors) error
                      WHERE NOT passed) stored
        WHERE attempt_id <> ALL(%(fresh)s::text[])
        UNION ALL SELECT * FROM unnest(%(sources)s::text[], %(keys)s::text[], %(attempts)s::text[])) each
    WHERE key <> %(silent)s AND (%(only)s::text[] IS NULL OR key = ANY(%(only)s)) GROUP BY 1, 2, 3
"""


def pending(connection: Connection, scope: Scope, most: int) -> list[Any]:
    """The latest attempts that wait for a dream, each with how many do."""
    query = f"""SELECT id, count(*) OVER () AS total FROM attempts a
                WHERE id IN (SELECT attempt_id FROM pending) AND {_IN_SCOPE}
                ORDER BY seq DESC LIMIT %(most)s"""
    return _rows(connection, query, scope, most=most)


def periods(connection: Connection, scope: Scope) -> list[Any]:
    query = f"""SELECT min(at) AS start, max(at) AS "end", count(*) AS attempts
                FROM ({_IN_PERIODS}) placed GROUP BY period ORDER BY period"""
    return _rows(connection, query, scope)


def ranked(connection: Connection, scope: Scope, only: Collection[str] | None, most: int) -> list[Any]:
    """Errors by how many tasks met them, with the first and the last attempt that did."""
    query = f"""
        WITH counted AS (
            SELECT source, key, count(DISTINCT item_key COLLATE "C") AS tasks, count(*) AS attempts,
                   min(seq) AS first, max(seq) AS last
            FROM ({_MET}) met JOIN attempts a ON a.id = attempt_id
            WHERE {_IN_SCOPE} AND (source = 'step' OR a.output <> '') GROUP BY 1, 2)
        SELECT top.*, (SELECT id FROM attempts WHERE seq = last) AS attempt FROM (
            SELECT *, count(*) FILTER (WHERE attempts = 1 AND source = 'step') OVER () AS rare FROM counted
            ORDER BY tasks DESC, attempts DESC, last DESC, key LIMIT %(most)s) top
        ORDER BY tasks DESC, attempts DESC, last DESC, key"""
    return _rows(connection, query, scope, only=only and list(only), most=most)


def verdict_outputs(connection: Connection, attempts: Collection[str]) -> dict[str, Any]:
    """By attempt: its output and its item, and what its last failed action printed."""
    rows = connection.execute(
        """SELECT a.id, a.output, i.key, i.id AS item_id, i.title, i.description, i.category, i.user_id,
                  jsonb_path_query_array(actions, '$[*] ? (@.ok == false).output') ->> -1 AS step_output
           FROM attempts a JOIN items i ON i.key = item_key WHERE a.id = ANY(%s)""",
        [list(attempts)],
    )
    return {row.id: row for row in rows}


def costs(connection: Connection, scope: Scope, keys: Collection[str]) -> dict[str, Any]:
    """By error: what it cost, when it was met, and the latest attempts that met it."""
    by_period = ", ".join(f"count(*) FILTER (WHERE period = {n + 1})" for n in range(PERIODS))
    query = f"""
        SELECT key, min(a.at) AS first_at, max(a.at) AS last_at, ARRAY[{by_period}] AS counts,
               count(*) FILTER (WHERE NOT v.passed) AS failed,
               sum(CASE WHEN source = 'step' THEN times
                   ELSE (SELECT jsonb_array_length(actions) FROM attempts WHERE id = a.id)
                   END)::bigint AS steps,
               (array_agg(a.id ORDER BY a.at DESC, a.seq DESC))[:{_LATEST}] AS latest
        FROM ({_MET}) met JOIN ({_IN_PERIODS}) a ON a.id = attempt_id {LATEST_VERDICT}
        WHERE source = 'step' OR (SELECT output <> '' FROM attempts WHERE id = a.id) GROUP BY key"""
    return {row.key: row for row in _rows(connection, query, scope, only=list(keys))}


def items_of(connection: Connection, attempts: Sequence[str], most: int) -> list[str]:
    rows = connection.execute(
        """SELECT i.id FROM attempts a JOIN items i ON i.key = item_key WHERE a.id = ANY(%s)
           GROUP BY i.key, i.id ORDER BY max(a.at) DESC, max(a.seq) DESC LIMIT %s""",
        [list(attempts), most],
    )
    return [row.id for row in rows]


def pitfalls_met(connection: Connection, attempts: Sequence[str]) -> list[Any]:
    """The live pitfalls that these attempts are sources of, each with the error as one of them met it."""
    return connection.execute(
        """SELECT l.id, j.procedure, met.errors,
                  (SELECT count(DISTINCT item_key) FROM trials WHERE lesson_id = l.id AND passed) AS tasks
           FROM (SELECT lesson_id, array_agg(DISTINCT body->'texts'->>0) AS errors FROM sources
                 WHERE attempt_id = ANY(%s) AND kind = 'pitfall' GROUP BY 1) met
           JOIN lessons l ON l.id = lesson_id JOIN journal j USING (position)
           WHERE l.state = 'live' ORDER BY tasks DESC, l.id""",
        [list(attempts)],
    ).fetchall()


def incident_of(connection: Connection, attempts: Sequence[str]) -> str | None:
    """The incident that the latest of these attempts was part of, if most of them were part of one."""
    row = one(
        connection,
        """SELECT (array_agg(l.id ORDER BY array_position(%(ids)s, attempt_id)))[1] AS id, count(*) AS held
           FROM sources JOIN lessons l ON l.id = lesson_id
           WHERE attempt_id = ANY(%(ids)s) AND l.kind = 'incident' AND l.state = 'live'""",
        {"ids": list(attempts)},
    )
    return row.id if 2 * row.held > len(attempts) else None


def passed_next(connection: Connection, attempts: Sequence[str]) -> Any:
    """The live lesson that the most of these attempts' tasks passed with next. None if there is none."""
    return one(
        connection,
        """SELECT l.id, j.procedure, count(DISTINCT failure.item_key) AS tasks
           FROM attempts failure,
                LATERAL (SELECT attempt_id FROM ticks
                         WHERE item_key = failure.item_key AND passed AND at >= failure.at
                         ORDER BY at LIMIT 1) pass
           JOIN sources s USING (attempt_id) JOIN lessons l ON l.id = s.lesson_id
           JOIN journal j USING (position)
           WHERE failure.id = ANY(%s) AND l.kind IN ('requirement', 'procedure') AND l.state = 'live'
             AND j.procedure <> '{}'
           GROUP BY l.id, l.kind, j.procedure ORDER BY tasks DESC, l.kind <> 'requirement', l.id LIMIT 1""",
        [list(attempts)],
    )


def failing_tasks(connection: Connection, scope: Scope, least: int, offset: int, limit: int) -> list[Any]:
    """Each row has the totals. With no task on the page, there is one row that has only those."""
    query = f"""
        WITH task AS (
            SELECT item_key, count(*) FILTER (WHERE NOT passed) AS failures,
                   count(*) FILTER (WHERE passed) AS passes, max(a.seq) AS seq,
                   (array_agg(passed ORDER BY a.at DESC, a.seq DESC))[1] AS last_passed
            FROM attempts a {LATEST_VERDICT} WHERE {_IN_SCOPE} AND passed IS NOT NULL GROUP BY 1)
        SELECT * FROM (SELECT coalesce(sum(failures), 0)::bigint AS failed,
                              count(*) FILTER (WHERE failures >= %(least)s) AS total FROM task) whole
        LEFT JOIN (SELECT top.*, i.id AS item, i.title, i.user_id FROM (
                       SELECT * FROM task WHERE failures >= %(least)s
                       ORDER BY failures DESC, passes, seq DESC OFFSET %(offset)s LIMIT %(limit)s) top
                   JOIN items i ON i.key = item_key) shown ON true
        ORDER BY failures DESC, passes, seq DESC"""
    return _rows(connection, query, scope, least=least, offset=offset, limit=limit)


def _rows(connection: Connection, query: Any, scope: Scope, **more: object) -> list[Any]:
    met = {
        "sources": [each.source for each in scope.met],
        "keys": [each.key for each in scope.met],
        "attempts": [each.attempt for each in scope.met],
    }
    constants = {"marks": OUTSIDE + EXPLAINED, "silent": NO_MESSAGE, "fresh": list(scope.fresh)}
    return count_over(connection, query, vars(scope) | met | constants | more)
