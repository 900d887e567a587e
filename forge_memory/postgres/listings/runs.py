"""Runs, their scores, and the difference between two. A task passed if any of its attempts in a run did."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, LiteralString

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.listings.counting import count_over

LATEST_VERDICT: LiteralString = """
    LEFT JOIN LATERAL (
        SELECT passed FROM verdicts WHERE attempt_id = a.id ORDER BY seq DESC LIMIT 1) v ON true
"""
"""Joins each attempt `a` to its standing verdict `v`."""

# Runs have no row-level security, so a reader gets only those with an attempt that they may see.
_RUNS: LiteralString = """
    SELECT *, lag(id) OVER (ORDER BY started_at, id) AS previous
    FROM (SELECT id, environment, target, holdout, least(started_at, first_at) AS started_at, ended_at,
                 last_at, ended_at IS NULL AND has_asked AS open
          FROM runs JOIN (SELECT run_id AS id, min(at) AS first_at, max(at) AS last_at,
                                 bool_or(packet_id IS NOT NULL) AS has_asked
                          FROM attempts GROUP BY 1) tried USING (id)) run
"""
_OUTCOMES: LiteralString = f"""
    SELECT a.run_id, a.item_key, count(*) AS attempts, bool_or(v.passed) AS passed, min(a.seq) AS seq,
           sum(CASE WHEN a.run_id = ANY(%(scored)s) THEN jsonb_array_length(a.actions) END) AS steps,
           (array_agg(v.passed ORDER BY a.at, a.seq) FILTER (WHERE v.passed IS NOT NULL))[1] AS first_try
           {{more}}
    FROM attempts a {LATEST_VERDICT} WHERE a.run_id = ANY(%(runs)s) GROUP BY 1, 2
"""
_DECIDING: LiteralString = """,
    (array_agg(a.id ORDER BY v.passed IS NULL, v.passed DESC, a.at, a.seq))[1] AS deciding"""
_SERVED: LiteralString = """
    SELECT run_id, item_key, sum(tokens) AS tokens, bool_or(withheld) AS withheld, max(holdout) AS holdout
    FROM packets WHERE run_id = ANY(%(scored)s) GROUP BY 1, 2
"""
_SCORE: LiteralString = """
    count(*) AS tasks, count(o.passed) AS judged, count(*) FILTER (WHERE o.passed) AS passed,
    count(*) FILTER (WHERE o.first_try) AS first_try, sum(o.attempts)::bigint AS attempts,
    sum(o.steps)::bigint AS steps, coalesce(sum(tokens), 0)::bigint AS tokens
"""


def page(
    connection: Connection,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    ids: Collection[str] | None = None,
    offset: int = 0,
    limit: int,
) -> tuple[list[Any], int]:
    """Those that were under way at some time in the span, newest first, and how many there are."""
    rows = count_over(
        connection,
        f"""WITH matching AS (
                SELECT * FROM ({_RUNS}) run
                WHERE last_at >= coalesce(%(since)s, last_at)
                  AND started_at < coalesce(%(until)s, 'infinity'::timestamptz)
                  AND (%(ids)s::text[] IS NULL OR id = ANY(%(ids)s)))
            SELECT * FROM (SELECT count(*) AS total FROM matching) whole LEFT JOIN (
                SELECT * FROM matching ORDER BY started_at DESC, id DESC OFFSET %(offset)s LIMIT %(limit)s
            ) shown ON true ORDER BY started_at DESC, id DESC""",
        {"since": since, "until": until, "ids": ids and list(ids), "offset": offset, "limit": limit},
    )
    return [row for row in rows if row.id is not None], rows[0].total


def exists(connection: Connection, id: str) -> bool:
    return connection.execute("SELECT 1 AS found FROM runs WHERE id = %s", [id]).fetchone() is not None


def scores(connection: Connection, runs: Sequence[Any]) -> dict[str, Any]:
    """By id, for rows of `page`, with the tasks won and lost against each one's previous run."""
    ids, previous = [run.id for run in runs], [run.previous for run in runs]
    rows = count_over(
        connection,
        f"""WITH outcome AS ({_OUTCOMES.format(more="")}),
            mine AS MATERIALIZED (
                SELECT outcome.*, previous FROM outcome
                JOIN unnest(%(scored)s::text[], %(previous)s::text[]) pair (run_id, previous) USING (run_id))
            SELECT o.run_id AS id, {_SCORE}, count(*) FILTER (WHERE o.passed AND NOT old.passed) AS won,
                   count(*) FILTER (WHERE old.passed AND NOT o.passed) AS lost,
                   count(*) FILTER (WHERE o.passed IS NOT NULL AND old.passed IS NOT NULL) AS compared
            FROM mine o LEFT JOIN ({_SERVED}) served USING (run_id, item_key)
            LEFT JOIN outcome old ON old.run_id = o.previous AND old.item_key = o.item_key
            GROUP BY 1""",
        {"scored": ids, "previous": previous, "runs": [*{*ids, *filter(None, previous)}]},
    )
    return {row.id: row for row in rows}


def scores_by_arm(connection: Connection, run: str | None) -> list[Any]:
    """Of the tasks with a verdict that a holdout served, and of those that it withheld."""
    query = "SELECT id FROM runs WHERE holdout > 0 AND holdout < 1 AND id = coalesce(%s, id)"
    ids = [row.id for row in connection.execute(query, [run])]
    return count_over(
        connection,
        f"""SELECT withheld, {_SCORE}
            FROM ({_OUTCOMES.format(more="")}) o JOIN ({_SERVED}) served USING (run_id, item_key)
            WHERE holdout > 0 AND o.passed IS NOT NULL GROUP BY 1 ORDER BY 1""",
        {"scored": ids, "runs": ids},
    )


def compared(connection: Connection, before: str, after: str, offset: int, limit: int) -> list[Any]:
    """A page of the tasks of each change. Each change's first task comes in any case, for its `total`."""
    return count_over(
        connection,
        f"""WITH outcome AS ({_OUTCOMES.format(more=_DECIDING)}),
            pair AS (
                SELECT item_key, coalesce(new.seq, old.seq) AS seq, old.deciding AS before,
                       new.deciding AS after, old.passed AS passed_before,
                       CASE WHEN old.passed IS NULL OR new.passed IS NULL THEN 'not_compared'
                            WHEN old.passed AND new.passed THEN 'still_passing' WHEN old.passed THEN 'lost'
                            WHEN new.passed THEN 'won' ELSE 'still_failing' END AS change
                FROM (SELECT * FROM outcome WHERE run_id = %(before)s) old
                FULL JOIN (SELECT * FROM outcome WHERE run_id = %(after)s) new USING (item_key)),
            placed AS (
                SELECT *, count(*) OVER (PARTITION BY change) AS total,
                       row_number() OVER (PARTITION BY change ORDER BY seq) - %(offset)s AS place FROM pair)
            SELECT placed.*, place BETWEEN 1 AND %(limit)s AS is_shown, i.id AS item, i.title, i.user_id
            FROM placed JOIN items i ON i.key = item_key
            WHERE place BETWEEN 1 AND %(limit)s OR place = 1 - %(offset)s ORDER BY place""",
        {"runs": [before, after], "scored": [], "before": before, "after": after}
        | {"offset": offset, "limit": limit},
    )


def circumstances(connection: Connection, attempts: Collection[str]) -> dict[str, Any]:
    """By attempt: whether its packet was withheld, and the incident that it was part of."""
    rows = connection.execute(
        """SELECT a.id, (SELECT withheld FROM packets WHERE id = a.packet_id) AS withheld,
                  incident.id AS incident, incident.text
           FROM attempts a LEFT JOIN LATERAL (
               SELECT l.id, l.text FROM sources s JOIN lessons l ON l.id = s.lesson_id
               WHERE s.attempt_id = a.id AND l.kind = 'incident' AND l.state = 'live'
               LIMIT 1) incident ON true
           WHERE a.id = ANY(%s)""",
        [list(attempts)],
    )
    return {row.id: row for row in rows}
