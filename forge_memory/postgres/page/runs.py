"""Runs, their items, and the difference between two. An item passed if any of its attempts did."""

from collections.abc import Collection, Sequence
from typing import LiteralString

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.page.rows import HAS_EVERY_WORD, LATEST_VERDICT, Row, page, rows

# Runs have no row-level security, so a viewer gets only those with an attempt that they may see.
# Nobody closes an imported run, so only one that has asked memory counts as open.
_VISIBLE: LiteralString = """
    SELECT id, environment::json, target, holdout, started_at, ended_at,
           ended_at IS NULL AND EXISTS (
               SELECT FROM attempts WHERE run_id = r.id AND packet_id IS NOT NULL) AS open
    FROM runs r
    WHERE EXISTS (SELECT FROM attempts WHERE run_id = r.id)
"""

_WHOLE_VERDICT: LiteralString = """
    LEFT JOIN LATERAL (SELECT passed, verified, passed IS NULL AS void FROM verdicts
                       WHERE attempt_id = a.id ORDER BY seq DESC LIMIT 1) v ON true
"""

_OUTCOMES: LiteralString = f"""
    SELECT a.run_id, a.item_key, count(*) AS tries, bool_or(v.passed) AS passed, min(a.seq) AS seq,
           (array_agg(v.passed ORDER BY a.at, a.seq) FILTER (WHERE v.passed IS NOT NULL))[1] AS first_passed,
           (array_agg(a.id ORDER BY v.passed IS NULL, v.passed DESC, a.at, a.seq))[1] AS deciding
    FROM attempts a {LATEST_VERDICT} WHERE a.run_id = ANY(%(runs)s) GROUP BY 1, 2
"""

_PAIRS: LiteralString = f"""
    WITH outcome AS ({_OUTCOMES}),
    pair AS (
        SELECT item_key, new.seq, old.deciding AS before, new.deciding AS after,
               CASE WHEN old.passed IS NULL OR new.passed IS NULL THEN 'not_compared'
                    WHEN old.passed AND new.passed THEN 'still_passing' WHEN old.passed THEN 'regressed'
                    WHEN new.passed THEN 'won' ELSE 'still_failing' END AS change
        FROM (SELECT * FROM outcome WHERE run_id = %(before)s) old
        FULL JOIN (SELECT * FROM outcome WHERE run_id = %(after)s) new USING (item_key))
"""


def scored(connection: Connection, offset: int, limit: int) -> Row:
    """Runs, newest first, each with its wins and regressions against the run before it."""
    found = page(connection, f"{_VISIBLE} ORDER BY started_at DESC, id DESC", {}, offset, limit + 1)
    ids = [run["id"] for run in found["rows"]]
    scores = rows(
        connection,
        f"""WITH outcome AS (
                SELECT *, array_position(%(runs)s::text[], run_id) AS age FROM ({_OUTCOMES}) each)
            SELECT new.run_id AS id, sum(new.tries)::int AS attempts, count(new.passed) AS judged,
                   count(*) AS items,
                   count(*) FILTER (WHERE new.passed IS NOT NULL AND old.passed IS NOT NULL) AS compared,
                   count(*) FILTER (WHERE new.passed) AS passed,
                   count(*) FILTER (WHERE new.first_passed) AS first_try,
                   count(*) FILTER (WHERE new.passed AND NOT old.passed) AS wins,
                   count(*) FILTER (WHERE old.passed AND NOT new.passed) AS regressions
            FROM outcome new LEFT JOIN outcome old ON old.item_key = new.item_key AND old.age = new.age + 1
            GROUP BY 1""",
        {"runs": ids},
    )
    by_id = {score["id"]: score for score in scores}
    runs = [
        run | by_id[run["id"]] | {"previous": previous}
        for run, previous in zip(found["rows"], [*ids[1:], None], strict=False)
    ]
    return found | {"rows": runs[:limit], "limit": limit}


def find(connection: Connection, id: str) -> Row | None:
    query = f"""SELECT *, (SELECT id FROM ({_VISIBLE}) other
                           WHERE (started_at, id) < (this.started_at, this.id)
                           ORDER BY started_at DESC, id DESC LIMIT 1) AS previous
                FROM ({_VISIBLE}) this WHERE id = %s"""
    return next(iter(rows(connection, query, [id])), None)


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


def compared(connection: Connection, before: str, after: str, change: str, offset: int, limit: int) -> Row:
    """Items judged in both runs. Each side is the attempt that passed or, if none did, the first failure."""
    values = {"runs": [before, after], "before": before, "after": after, "change": change}
    counts = changes(connection, before, after)
    query = f"{_PAIRS} SELECT before, after FROM pair WHERE change = %(change)s ORDER BY seq"
    found = page(connection, query, values, offset, limit)
    return found | {"not_compared": counts.pop("not_compared", 0), "counts": counts}


def changes(connection: Connection, before: str, after: str) -> dict[str, int]:
    values = {"runs": [before, after], "before": before, "after": after}
    counts = rows(connection, f"{_PAIRS} SELECT change, count(*) AS items FROM pair GROUP BY 1", values)
    return {each["change"]: each["items"] for each in counts}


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
