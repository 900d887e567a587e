"""Claim pending evidence, and publish what a pass decided."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from dream.batch import DreamScope
from dream.model import Change
from forge_memory.core.errors import InvalidInputError, NotFoundError
from forge_memory.postgres import lessons
from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.database import Database
from forge_memory.postgres.episodes import TELLS_OF_STEPS, UNJUDGED

REVERTIBLE = ("dream", "teach", "retire", "reword", "repair")
"""The causes of the dreams that can be reverted. An erasure, a revert and a release cannot."""
BATCH_BYTES = 24_000_000
"""How much evidence a dream holds in memory at once. It takes about three times this to work on it."""

_BYTES_A_STEP = 1000
_PAGE = 200


def begin(connection: Connection, *, erasing: bool = False) -> tuple[str, datetime]:
    """Wait to be the skill's only pass. Returns its id and time.

    This must be the transaction's first query: unlike an advisory lock, it precedes the snapshot.
    """
    connection.execute("LOCK TABLE journal IN SHARE ROW EXCLUSIVE MODE")
    if erasing:
        # Writers wait too, or one could store a copy that the snapshot does not show. In their own order.
        connection.execute(
            "LOCK TABLE packets, items, attempts, verdicts, reflections IN SHARE ROW EXCLUSIVE MODE"
        )
    row = one(
        connection, "SELECT coalesce(max(number), 0) + 1 AS number, clock_timestamp() AS at FROM dreams"
    )
    return f"D-{row.number}", row.at


def claim_pending(connection: Connection, dream: str, only: DreamScope | None = None) -> DreamScope:
    """Take in exactly the evidence that this snapshot sees. What commits later waits for the next pass."""
    rows = connection.execute(
        """DELETE FROM pending WHERE %s OR item_key = ANY(%s) OR lesson_id = ANY(%s)
           RETURNING item_key, attempt_id, lesson_id""",
        [only is None, list(only.items if only else ()), list(only.lessons if only else ())],
    ).fetchall()
    return _claimed(connection, dream, rows)


def end_of_batch(connection: Connection) -> int | None:
    """The place in the queue where its oldest evidence fills a batch. None if all of it fits in one."""
    # The sizes are measured a page at a time, since that reads each attempt.
    query = """SELECT seq, attempt_id, (
                   SELECT octet_length(actions::text) + octet_length(output)
                          + %(step)s * (jsonb_array_length(actions) + 3)
                   FROM attempts WHERE id = attempt_id) AS size
               FROM (SELECT * FROM pending WHERE seq > %(after)s ORDER BY seq LIMIT %(page)s) page
               ORDER BY seq"""
    seen: set[str | None] = set()
    total = after = 0
    while True:
        values = {"step": _BYTES_A_STEP, "after": after, "page": _PAGE}
        rows = connection.execute(query, values, prepare=False).fetchall()
        for row in rows:
            if row.attempt_id not in seen:
                if total >= BATCH_BYTES:
                    return after
                seen.add(row.attempt_id)
                total += row.size or 0
            after = row.seq
        if len(rows) < _PAGE:
            return None


def claim_up_to(connection: Connection, dream: str, end: int) -> DreamScope:
    """The queue up to that place, with whatever came later for the same attempts."""
    rows = connection.execute(
        """DELETE FROM pending WHERE seq <= %(end)s
               OR attempt_id = ANY(ARRAY(SELECT attempt_id FROM pending WHERE seq <= %(end)s))
           RETURNING item_key, attempt_id, lesson_id""",
        {"end": end},
        prepare=False,
    ).fetchall()
    return _claimed(connection, dream, rows)


def _claimed(connection: Connection, dream: str, rows: Sequence[Any]) -> DreamScope:
    attempts = {row.attempt_id: row.item_key for row in rows if row.attempt_id}
    stated = {row.lesson_id for row in rows if row.lesson_id}
    for claim, ids in (
        ("UPDATE verdicts SET dream_id = %s WHERE attempt_id = ANY(%s) AND dream_id IS NULL", attempts),
        ("UPDATE reflections SET dream_id = %s WHERE attempt_id = ANY(%s) AND dream_id IS NULL", attempts),
        (f"UPDATE attempts a SET dream_id = %s WHERE id = ANY(%s) AND {UNJUDGED}", attempts),
        ("UPDATE notes SET dream_id = %s WHERE lesson_id = ANY(%s) AND dream_id IS NULL", stated),
    ):
        connection.execute(claim, [dream, list(ids)], prepare=False)
    items = {row.item_key for row in rows if row.item_key and not row.attempt_id}
    return DreamScope(attempts=attempts, items=items, lessons=stated)


def versions(connection: Connection) -> Any:
    """Of the reasoning that the skill asks for, and of its last pass if it has had one."""
    return one(
        connection,
        """SELECT dream_version AS of_skill, ARRAY(
               SELECT dream_version FROM dreams ORDER BY number DESC LIMIT 1) AS of_last_pass FROM skill""",
    )


def widen_if_outdated(connection: Connection, dream: str, scope: DreamScope, version: int) -> DreamScope:
    """Everything, if what is stored was derived by other reasoning than today's."""
    stored = versions(connection)
    if stored.of_skill == version and stored.of_last_pass in ([], [version]):
        return scope
    # Earlier releases took in no attempt that had no verdict.
    unjudged = f"""UPDATE attempts a SET dream_id = %s WHERE {UNJUDGED} AND {TELLS_OF_STEPS}
                   AND NOT EXISTS (SELECT FROM pending WHERE attempt_id = a.id) RETURNING item_key"""
    items = {*column(connection, unjudged, [dream]), *scope.items}
    if stored.of_last_pass:
        items.update(column(connection, "SELECT DISTINCT item_key FROM attempts"))
    every_lesson = column(connection, "SELECT id FROM lessons UNION SELECT lesson_id FROM sources")
    if scope := replace(scope, items=items, lessons={*scope.lessons, *every_lesson}):
        connection.execute("UPDATE skill SET dream_version = %s", [version])
    return scope


def set_held(connection: Connection, dream: str, held: bool) -> DreamScope:
    """Set a dream's evidence aside, or let it count again. The scope is empty if it already is so."""
    found = find(connection, dream)
    if found.cause not in REVERTIBLE:
        raise InvalidInputError(f"{dream} was a {found.cause}, which cannot be reverted or released.")
    if found.held == held:
        return DreamScope()
    if held:
        connection.execute("UPDATE dreams SET reverted_at = now(), released_at = NULL WHERE id = %s", [dream])
    else:
        connection.execute("UPDATE dreams SET released_at = now() WHERE id = %s", [dream])
    items = """SELECT DISTINCT item_key FROM attempts WHERE dream_id = %(dream)s OR id IN (
                   SELECT attempt_id FROM verdicts WHERE dream_id = %(dream)s
                   UNION SELECT attempt_id FROM reflections WHERE dream_id = %(dream)s)"""
    changed = """SELECT lesson_id FROM journal WHERE dream_id = %(dream)s
                 UNION SELECT lesson_id FROM notes WHERE dream_id = %(dream)s"""
    return DreamScope(
        items=column(connection, items, {"dream": dream}),
        lessons=column(connection, changed, {"dream": dream}),
    )


def find(connection: Connection, dream: str) -> Any:
    row = one(connection, "SELECT * FROM dreams WHERE id = %s", [dream])
    if row is None:
        raise NotFoundError(f"There is no dream {dream!r}. `forge-memory dreams list` shows those there are.")
    return row


def listing(connection: Connection) -> list[Any]:
    return connection.execute(
        """SELECT *, (SELECT count(DISTINCT lesson_id) FROM journal WHERE dream_id = d.id) AS changes
           FROM dreams d ORDER BY number"""
    ).fetchall()


def publish(
    connection: Connection,
    dream: str,
    at: datetime,
    cause: str,
    attempts: int,
    changes: Sequence[Change],
    version: int,
) -> None:
    connection.execute(
        """INSERT INTO dreams (id, number, cause, attempts, at, dream_version) VALUES (%s, %s, %s, %s, %s, %s)
           ON CONFLICT (id) DO UPDATE SET attempts = dreams.attempts + excluded.attempts""",
        [dream, int(dream.removeprefix("D-")), cause, attempts, at, version],
    )
    # This is planned once. A plan that suits an empty table would read all of it for each lesson it gains.
    connection.execute("SET LOCAL enable_seqscan = off")
    connection.cursor().executemany(
        """WITH entry AS (
               INSERT INTO journal (dream_id, lesson_id, user_id, what, why, version, new_version, state,
                                    text, procedure, quoted_items, valid_at, at)
               VALUES (%(dream)s, %(id)s, %(user)s, %(what)s, %(why)s,
                       coalesce((SELECT version FROM lessons WHERE id = %(id)s), 0) + %(new_version)s::int,
                       %(new_version)s, %(state)s, %(text)s, %(procedure)s, %(quoted)s, %(valid_at)s, %(at)s)
               RETURNING *)
           INSERT INTO lessons (id, user_id, kind, state, version, position, text, body, tasks)
           SELECT lesson_id, user_id, %(kind)s, state, version, position, text, %(body)s::json, %(tasks)s
           FROM entry
           ON CONFLICT (id) DO UPDATE SET user_id = excluded.user_id, kind = excluded.kind,
               state = excluded.state, version = excluded.version, position = excluded.position,
               text = excluded.text, body = excluded.body, tasks = excluded.tasks""",
        (_values(change, dream, at) for change in changes),
    )
    connection.cursor().executemany(
        "INSERT INTO supersessions SELECT position, %s, %s FROM lessons WHERE id = %s",
        [(how.by, how.reason, change.lesson.id) for change in changes if (how := change.supersession)],
    )
    connection.execute("SET LOCAL enable_seqscan = DEFAULT")


def _values(change: Change, dream: str, at: datetime) -> dict[str, object]:
    lesson = change.lesson
    if change.what == "created":
        valid_at = lesson.since
    elif change.what == "retired" or not lesson.trials:
        valid_at = at
    else:
        valid_at = max(lesson.since, lesson.trials[-1].at)
    return {
        "dream": dream,
        "at": at,
        "valid_at": valid_at,
        "what": change.what,
        "why": change.why,
        "new_version": change.new_version,
        "id": lesson.id,
        "user": lesson.user,
        "kind": lesson.kind,
        "state": lesson.state,
        "text": lesson.text,
        "procedure": list(lesson.procedure),
        "quoted": sorted(lesson.quoted_items) if change.new_version else [],
        "tasks": lesson.task_count,
        "body": lessons.encode(lesson),
    }


def pending_count(connection: Connection) -> int:
    return int(one(connection, "SELECT count(*) AS waiting FROM pending").waiting)


def pending_attempts(connection: Connection) -> int:
    return int(one(connection, "SELECT count(DISTINCT attempt_id) AS waiting FROM pending").waiting)


def evidence_of_ended_runs(database: Database) -> str | None:
    """A name for what is pending from runs that have ended, late verdicts included. None if nothing is."""
    (row,) = database.read(
        """SELECT (SELECT instance FROM skill), max(p.seq) AS newest, count(*) AS waiting
           FROM pending p JOIN attempts a ON a.id = p.attempt_id JOIN runs r ON r.id = a.run_id
           WHERE r.ended_at IS NOT NULL""",
        all_users=True,
    )
    return f"{row.instance} {row.newest} {row.waiting}" if row.waiting else None
