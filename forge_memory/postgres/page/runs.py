"""A run's items and their attempts. An item passed if any of its attempts did."""

from collections.abc import Collection, Sequence
from typing import LiteralString

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.listings.runs import LATEST_VERDICT
from forge_memory.postgres.page.rows import HAS_EVERY_WORD, Row, page, rows

_WHOLE_VERDICT: LiteralString = """
    LEFT JOIN LATERAL (SELECT passed, verified, passed IS NULL AS void FROM verdicts
                       WHERE attempt_id = a.id ORDER BY seq DESC LIMIT 1) v ON true
"""

_OUTCOMES: LiteralString = f"""
    SELECT a.run_id, a.item_key, count(*) AS tries, bool_or(v.passed) AS passed, min(a.seq) AS seq
    FROM attempts a {LATEST_VERDICT} WHERE a.run_id = ANY(%(runs)s) GROUP BY 1, 2
"""


def items(connection: Connection, run: str, words: list[str], failed: bool, offset: int, limit: int) -> Row:
    """A run's items in the order in which they were first tried, or only those that never passed."""
    matches = HAS_EVERY_WORD.format(text="concat_ws(' ', i.id, title, category)")
    query = f"""SELECT i.key, i.id, title, category, i.user_id AS "user", passed, tries
                FROM ({_OUTCOMES}) outcome JOIN items i ON i.key = item_key
                WHERE {matches} AND (NOT %(failed)s OR NOT passed) ORDER BY seq"""
    return page(connection, query, {"runs": [run], "words": words, "failed": failed}, offset, limit)


def attempts_on(connection: Connection, run: str, items: Collection[str], most: int | None) -> list[Row]:
    """Each item's attempts, oldest first: the last `most` of them, and its first pass."""
    return rows(
        connection,
        f"""SELECT id, item_key, passed, verified, void, shown, number, packet_id IS NOT NULL AS asked,
                   coalesce((SELECT withheld FROM packets WHERE id = packet_id), false) AS withheld
            FROM (SELECT a.id, a.item_key, a.packet_id, cardinality(a.shown) AS shown, v.*,
                         row_number() OVER so_far AS number, count(*) OVER (PARTITION BY item_key) AS tries,
                         count(*) FILTER (WHERE v.passed) OVER so_far AS passes
                  FROM attempts a {_WHOLE_VERDICT} WHERE item_key = ANY(%s) AND run_id = %s
                  WINDOW so_far AS (PARTITION BY item_key ORDER BY a.at, a.seq)) each
            WHERE number > tries - coalesce(%s, tries) OR (passed AND passes = 1) ORDER BY number""",
        [list(items), run, most],
    )


def item_named(connection: Connection, name: str, user: str | None) -> Row | None:
    """By its id, or else its title. The user's own comes before a shared one."""
    query = """SELECT id, user_id AS "user" FROM items
               WHERE (id = %(name)s OR lower(title) = lower(%(name)s))
                 AND (user_id IS NULL OR user_id = %(user)s)
               ORDER BY id <> %(name)s, user_id IS NULL, id LIMIT 1"""
    return next(iter(rows(connection, query, {"name": name, "user": user})), None)


def latest_environment(connection: Connection) -> dict[str, str]:
    found = rows(connection, "SELECT environment::json FROM attempts ORDER BY seq DESC LIMIT 1")
    return found[0]["environment"] if found else {}


def baseline(connection: Connection, run: str, earlier: Sequence[str]) -> str:
    """Of `earlier`, newest first, the first that shares at least half as many judged items as any does."""
    found = rows(
        connection,
        f"""WITH outcome AS (SELECT run_id, item_key FROM ({_OUTCOMES}) each WHERE passed IS NOT NULL)
            SELECT old.run_id, count(*) AS items FROM outcome old JOIN outcome new USING (item_key)
            WHERE new.run_id = %(run)s AND old.run_id <> %(run)s GROUP BY 1""",
        {"runs": [run, *earlier], "run": run},
    )
    shared = {each["run_id"]: each["items"] for each in found}
    most = max(shared.values(), default=0)
    return next(id for id in earlier if 2 * shared.get(id, 0) >= most)


def outlines(connection: Connection, attempts: Collection[str]) -> list[Row]:
    """Enough of each attempt to name it, newest first, with the number of the dream that first read it."""
    return rows(
        connection,
        f"""SELECT a.id, a.run_id AS run, a.environment, a.at, i.id AS item, i.title, i.user_id AS "user",
                   v.*,
                   (SELECT min(number) FROM dreams WHERE id = a.dream_id
                        OR id = ANY(ARRAY(SELECT dream_id FROM verdicts WHERE attempt_id = a.id))) AS dream
            FROM attempts a JOIN items i ON i.key = a.item_key {_WHOLE_VERDICT}
            WHERE a.id = ANY(%s) ORDER BY a.at DESC, a.seq DESC""",
        [list(attempts)],
    )
