"""A skill's size and backlog, from the catalog and from indexes: no query here grows with its history."""

from collections.abc import Mapping
from dataclasses import dataclass

from psycopg import sql
from psycopg.types.json import Jsonb

from forge_memory.postgres import connections, roles
from forge_memory.postgres.connections import translated

MOST_COUNTED = 100_000
_TABLES = ["attempts", "items", "packets", "lessons", "facts"]
# A migration may hold a table. The scrape gives that skill up rather than wait.
_SCOPE = sql.SQL(
    "SET LOCAL ROLE {}; SET LOCAL search_path = {}; SET LOCAL forge.all_users = 'on'; SET LOCAL jit = off; "
    "SET LOCAL lock_timeout = '200ms'; SET LOCAL statement_timeout = '2s'"
)
_READ = """
    WITH tables AS (
        SELECT DISTINCT objid AS oid FROM pg_depend
        WHERE refclassid = 'pg_namespace'::regclass AND classid = 'pg_class'::regclass
          AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
    ), behind AS (
        SELECT position FROM lessons
        WHERE user_id IS NULL
          AND position > (SELECT coalesce((%(reached)s::jsonb ->> instance::text)::bigint, 0) FROM skill)
        ORDER BY position LIMIT %(most)s
    )
    SELECT (SELECT sum(pg_total_relation_size(oid))::bigint FROM tables) AS bytes,
           (SELECT json_object_agg(relname, greatest(pg_stat_get_live_tuples(oid), reltuples))
            FROM pg_class JOIN tables USING (oid) WHERE relname = ANY(%(tables)s)) AS rows,
           (SELECT count(*) FROM (SELECT FROM pending LIMIT %(most)s) AS capped) AS pending,
           (SELECT extract(epoch FROM at)::float FROM dreams ORDER BY number DESC LIMIT 1) AS dreamt_at,
           (SELECT count(*) FROM behind) AS behind,
           coalesce((SELECT extract(epoch FROM now() - at)::float FROM journal
                     WHERE position = (SELECT min(position) FROM behind)), 0) AS behind_seconds
"""


@dataclass(frozen=True, kw_only=True)
class Gauges:
    bytes: int
    rows: dict[str, float]
    """Postgres's estimates, by table."""
    pending: int
    dreamt_at: float | None
    behind: int
    """Shared lessons whose latest change is not in the graph."""
    behind_seconds: float


def read(url: str, skill: str, reached: Mapping[str, int]) -> Gauges:
    """`reached` is the graph's position in the journal, by the skill's instance."""
    given = {"reached": Jsonb(dict(reached)), "most": MOST_COUNTED, "tables": _TABLES}
    with translated(), connections.pooled(url) as connection, connection.transaction():
        scope = _SCOPE.format(sql.Identifier(roles.of_skill(connection, skill)), sql.Identifier(skill))
        connection.execute(scope, prepare=False)
        return Gauges(**connection.execute(_READ, given, prepare=False).fetchall()[0]._asdict())
