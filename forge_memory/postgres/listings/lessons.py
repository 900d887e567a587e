"""Find and count lessons in Postgres alone."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, LiteralString

from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.listings.counting import count_over


@dataclass(frozen=True, kw_only=True)
class Filter:
    since: datetime | None = None
    until: datetime | None = None
    kind: str | None = None
    state: str | None = None
    run: str | None = None
    item: str | None = None
    query: str = ""


# All but the kind and the state, which are counted over.
_MATCHING: LiteralString = """
    SELECT l.id, replace(l.kind, 'repair', 'pitfall') AS kind, l.state, l.position, dated.at
    FROM lessons l
    JOIN (SELECT lesson_id AS id, min(valid_at) AS learned_at,
                 max(valid_at) FILTER (WHERE what IN ('superseded', 'retired', 'held')) AS ended_at
          FROM journal GROUP BY 1) history USING (id),
    LATERAL (SELECT coalesce(CASE WHEN l.state <> 'live' THEN ended_at END, learned_at) AS at) dated
    WHERE l.state IN ('live', 'superseded', 'retired', 'held') AND (l.kind <> 'note' OR %(keeps_notes)s)
      AND dated.at >= coalesce(%(since)s, '-infinity'::timestamptz)
      AND dated.at < coalesce(%(until)s, 'infinity'::timestamptz)
      AND (%(run)s::text IS NULL OR (l.id, learned_at) IN (
          SELECT lesson_id, a.at FROM sources JOIN attempts a ON a.id = attempt_id WHERE run_id = %(run)s))
      AND (%(item)s::text IS NULL OR l.id IN (
          SELECT lesson_id FROM sources JOIN attempts a ON a.id = attempt_id JOIN items i ON i.key = item_key
          WHERE i.id = %(item)s))
      AND (%(words)s::text[] = '{}' OR NOT EXISTS (
          SELECT FROM journal j, unnest(%(words)s::text[]) word WHERE j.position = l.position
          AND strpos(lower(concat_ws(' ', l.id, l.kind, l.text, array_to_string(j.procedure, ' '))),
                     lower(word)) = 0))
"""
_RECORD: LiteralString = """
    SELECT lesson_id AS id, count(*) FILTER (WHERE passed) AS passes,
           count(*) FILTER (WHERE NOT passed) AS failures
    FROM trials WHERE counted GROUP BY 1
"""
# A pitfall's trials fail where a task found another way, which is no mark against it.
_ORDERS: dict[str, LiteralString] = {
    "newest": "state <> 'live', at DESC, position DESC",
    "passes": "state <> 'live', passes DESC, failures, position DESC",
    "failures": "kind IN ('pitfall', 'note'), failures DESC, passes, position DESC",
}


def counts(connection: Connection, wanted: Filter, keeps_notes: bool) -> list[Any]:
    query = f"SELECT kind, state, count(*) AS lessons FROM ({_MATCHING}) matching GROUP BY 1, 2 ORDER BY 1, 2"
    return count_over(connection, query, _values(wanted, keeps_notes))


def page(
    connection: Connection, wanted: Filter, keeps_notes: bool, order: str, offset: int, limit: int
) -> list[Any]:
    return count_over(
        connection,
        f"""SELECT shown.*, l.tasks, l.body::text FROM (
                SELECT *, row_number() OVER (ORDER BY {_ORDERS[order]}) AS place FROM (
                    SELECT matching.*, coalesce(passes, 0) AS passes, coalesce(failures, 0) AS failures
                    FROM ({_MATCHING}) matching LEFT JOIN ({_RECORD}) record USING (id)
                    WHERE (%(kind)s::text IS NULL OR kind = %(kind)s)
                      AND (%(state)s::text IS NULL OR state = %(state)s)) scored
                ORDER BY place OFFSET %(offset)s LIMIT %(limit)s) shown
            JOIN lessons l USING (id) ORDER BY place""",
        _values(wanted, keeps_notes) | {"offset": offset, "limit": limit},
    )


def words_held(connection: Connection, words: list[str]) -> list[str]:
    """Those that begin a word of some live lesson's text or steps, the rarest first."""
    return column(
        connection,
        """SELECT word FROM lessons l JOIN journal j USING (position), unnest(%s::text[]) word
           WHERE l.state = 'live'
             AND strpos(translate(lower(concat_ws(' ', '', l.text, array_to_string(j.procedure, ' '))),
                                  '-_/.`“', '      '), ' ' || word) > 0
           GROUP BY word ORDER BY count(*), word""",
        [words],
    )


def pending_attempts(connection: Connection) -> int:
    query = "SELECT count(*) AS waiting FROM attempts WHERE id IN (SELECT attempt_id FROM pending)"
    return int(one(connection, query).waiting)


def _values(wanted: Filter, keeps_notes: bool) -> dict[str, Any]:
    return asdict(wanted) | {"words": wanted.query.split(), "keeps_notes": keeps_notes}
