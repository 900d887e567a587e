"""Read what a playbook is made from. The caller's transaction is no user's, so it sees no private row."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from dream.model import Lesson
from forge_memory.postgres import lessons
from forge_memory.postgres.connections import Connection, one

_MOST_OF_A_KIND = 1000
_DREAMT = "NOT EXISTS (SELECT FROM pending WHERE attempt_id = a.id)"

_CANDIDATES = f"""
    WITH here AS MATERIALIZED (SELECT id, item_key FROM attempts WHERE environment = ANY(%(environments)s)),
    wanted AS MATERIALIZED (
        SELECT id, kind FROM lessons
        WHERE state IN ('live', 'superseded')
          AND (kind IN ('taught', 'requirement', 'pitfall', 'note', 'workflow')
               OR (kind = 'procedure' AND tasks >= %(fewest)s))),
    taught_by AS (
        SELECT lesson_id AS id, array_agg(DISTINCT here.item_key) AS tasks
        FROM sources JOIN here ON here.id = attempt_id
        WHERE lesson_id IN (SELECT id FROM wanted) GROUP BY 1),
    tried_on AS (
        SELECT lesson_id AS id, count(DISTINCT here.item_key) AS tried,
               count(DISTINCT here.item_key) FILTER (WHERE passed) AS passed
        FROM trials JOIN here ON here.id = attempt_id
        WHERE counted AND lesson_id IN (SELECT id FROM wanted) GROUP BY 1),
    ranked AS (
        SELECT *, rank() OVER (PARTITION BY kind ORDER BY cardinality(tasks) DESC NULLS LAST, id)
        FROM wanted LEFT JOIN taught_by USING (id) LEFT JOIN tried_on USING (id))
    SELECT ranked.*, body::text FROM ranked JOIN lessons USING (id)
    WHERE rank <= {_MOST_OF_A_KIND} ORDER BY id
"""


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A lesson without its rows, and its evidence in the playbook's environment."""

    lesson: Lesson
    kind: str
    tasks: frozenset[str]
    """The keys of those that it was learned from."""
    tried: int
    passed: int
    """On how many tasks. For a pitfall, those that took its way out."""


def runs_by_environment(connection: Connection) -> list[Any]:
    """Each run and environment, with its number of tasks."""
    return connection.execute(
        "SELECT run_id, environment, count(DISTINCT item_key) AS tasks FROM attempts GROUP BY 1, 2"
    ).fetchall()


def count_tasks(connection: Connection, environments: Collection[str]) -> tuple[int, int]:
    """The tasks that dreams have read, and the attempts that they have not."""
    row = one(
        connection,
        f"""SELECT count(DISTINCT item_key) FILTER (WHERE dreamt) AS tasks,
                   count(*) FILTER (WHERE NOT dreamt) AS pending
            FROM (SELECT item_key, {_DREAMT} AS dreamt FROM attempts a WHERE environment = ANY(%s)) here""",
        [list(environments)],
    )
    return row.tasks, row.pending


def candidates(connection: Connection, environments: Collection[str], fewest: int) -> list[Candidate]:
    """Procedures come only if `fewest` tasks share them."""
    return [
        Candidate(
            lesson=lessons.decode(row.body),
            kind=row.kind,
            tasks=frozenset(row.tasks or ()),
            tried=row.tried or 0,
            passed=row.passed or 0,
        )
        for row in connection.execute(_CANDIDATES, {"environments": list(environments), "fewest": fewest})
    ]
