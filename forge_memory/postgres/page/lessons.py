"""Find and count lessons in Postgres alone, so that the page works while the graph is down."""

from collections.abc import Collection
from typing import LiteralString

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.lessons import JOURNAL
from forge_memory.postgres.page.rows import HAS_EVERY_WORD, Row, page, rows

_SEARCHED: LiteralString = "concat_ws(' ', l.id, l.kind, l.text, array_to_string(j.procedure, ' '))"
_OF_TASKS: LiteralString = f"""
    SELECT lesson_id FROM items i JOIN attempts a ON a.item_key = i.key
    JOIN (SELECT lesson_id, attempt_id FROM sources UNION ALL SELECT lesson_id, attempt_id FROM trials) e
      ON e.attempt_id = a.id
    WHERE {HAS_EVERY_WORD.format(text="i.id")}
"""
_MATCHING: LiteralString = f"""
    FROM lessons l JOIN journal j USING (position)
    WHERE l.state IN ('live', 'superseded', 'retired', 'held') AND l.kind = coalesce(%(kind)s, l.kind)
      AND ({HAS_EVERY_WORD.format(text=_SEARCHED)} OR l.id IN ({_OF_TASKS}))
"""


def search(
    connection: Connection, words: list[str], state: str | None, kind: str | None, offset: int, limit: int
) -> Row:
    """By their id, kind, text or steps, or a task's id. Live ones come first, then the last changed."""
    values = {"words": words, "state": state, "kind": kind}
    counts = rows(connection, f"SELECT l.state, count(*) AS lessons {_MATCHING} GROUP BY 1", values)
    query = f"""SELECT l.id {_MATCHING} AND l.state = coalesce(%(state)s, l.state)
                ORDER BY l.state <> 'live', position DESC"""
    found = page(connection, query, values, offset, limit)
    return found | {"counts": {each["state"]: each["lessons"] for each in counts}}


def count_by_state(connection: Connection) -> dict[str, int]:
    found = rows(connection, "SELECT state, count(*) AS lessons FROM lessons GROUP BY 1")
    return {each["state"]: each["lessons"] for each in found}


def live_by_kind(connection: Connection) -> dict[str, int]:
    found = rows(connection, "SELECT kind, count(*) AS lessons FROM lessons WHERE state = 'live' GROUP BY 1")
    return {each["kind"]: each["lessons"] for each in found}


def incidents(connection: Connection, limit: int) -> Row:
    query = """SELECT id, text, (body->>'since')::timestamptz AS since,
                      coalesce(json_array_length(body->'sources'),
                               (SELECT count(*) FROM sources WHERE lesson_id = id)) AS failures
               FROM lessons WHERE kind = 'incident' AND state = 'live' ORDER BY since DESC, id"""
    return page(connection, query, {}, 0, limit)


def headings(connection: Connection, ids: Collection[str]) -> dict[str, Row]:
    found = rows(connection, "SELECT id, text, state FROM lessons WHERE id = ANY(%s)", [list(ids)])
    return {each["id"]: each for each in found}


def versions(connection: Connection, id: str, limit: int) -> list[Row]:
    return rows(
        connection,
        f"""SELECT version, what, why, successor, successor_reason, j.at, number AS dream
           FROM {JOURNAL} JOIN dreams d ON d.id = dream_id
           WHERE lesson_id = %s AND new_version ORDER BY position DESC LIMIT %s""",
        [id, limit],
    )
