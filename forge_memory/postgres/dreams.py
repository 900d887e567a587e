"""Claim pending evidence, and publish what a pass decided."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from dream.incidents import Tick
from dream.model import Change
from forge_memory._errors import InvalidInputError, NotFoundError
from forge_memory.postgres import lessons
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.database import column, one


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What a pass has to look at again."""

    items: Collection[str] = ()
    lessons: Collection[str] = ()
    attempts: int = 0
    added: Collection[str] = ()
    """Attempts that no pass has read. Their items need not be among `items`, which are read again whole."""

    def __bool__(self) -> bool:
        return bool(self.items or self.lessons or self.added)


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


def claim_pending(connection: Connection, dream: str, only: Scope | None = None) -> Scope:
    """Take in exactly the evidence that this snapshot sees. What commits later waits for the next pass."""
    rows = connection.execute(
        """DELETE FROM pending WHERE %s OR item_key = ANY(%s) OR lesson_id = ANY(%s)
           RETURNING item_key, attempt_id, lesson_id,
               (SELECT true FROM ticks WHERE attempt_id = pending.attempt_id) AS read_before""",
        [only is None, list(only.items if only else ()), list(only.lessons if only else ())],
    ).fetchall()
    attempts, stated = ({row[index] for row in rows} - {None} for index in (1, 2))
    added = {row.attempt_id for row in rows if not row.read_before} - {None}
    items = {row.item_key for row in rows if row.attempt_id not in added} - {None}
    for claim, ids in (
        ("UPDATE verdicts SET dream_id = %s WHERE attempt_id = ANY(%s) AND dream_id IS NULL", attempts),
        ("UPDATE reflections SET dream_id = %s WHERE attempt_id = ANY(%s) AND dream_id IS NULL", attempts),
        ("UPDATE notes SET dream_id = %s WHERE lesson_id = ANY(%s) AND dream_id IS NULL", stated),
    ):
        connection.execute(claim, [dream, list(ids)], prepare=False)
    return Scope(items=items, lessons=stated, attempts=len(attempts), added=added)


def widen_if_outdated(connection: Connection, scope: Scope, version: int) -> Scope:
    """Everything, if what is stored was derived by other reasoning than today's."""
    stored = one(connection, "SELECT dream_version FROM skill").dream_version
    if stored == version or not (stored or scope):
        return scope
    connection.execute("UPDATE skill SET dream_version = %s", [version])
    items = column(connection, "SELECT DISTINCT item_key FROM ticks")
    every_lesson = column(connection, "SELECT id FROM lessons")
    return replace(scope, items={*scope.items, *items}, lessons={*scope.lessons, *every_lesson})


def set_held(connection: Connection, dream: str, held: bool) -> Scope:
    """Set a dream's evidence aside, or let it count again. The scope is empty if it already is so."""
    found = find(connection, dream)
    if found.cause.split()[0] in ("forget", "revert", "release", "rollback"):
        raise InvalidInputError(f"{dream} was a {found.cause}, which cannot be reverted or released.")
    if found.held == held:
        return Scope()
    if held:
        connection.execute("UPDATE dreams SET reverted_at = now(), released_at = NULL WHERE id = %s", [dream])
    else:
        connection.execute("UPDATE dreams SET released_at = now() WHERE id = %s", [dream])
    items = """SELECT DISTINCT item_key FROM attempts WHERE id IN (
                   SELECT attempt_id FROM verdicts WHERE dream_id = %(dream)s
                   UNION SELECT attempt_id FROM reflections WHERE dream_id = %(dream)s)"""
    changed = """SELECT lesson_id FROM journal WHERE dream_id = %(dream)s
                 UNION SELECT lesson_id FROM notes WHERE dream_id = %(dream)s"""
    return Scope(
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
        """SELECT *, (SELECT count(*) FROM journal WHERE dream_id = d.id) AS changes
           FROM dreams d ORDER BY number"""
    ).fetchall()


def publish(
    connection: Connection, dream: str, at: datetime, cause: str, attempts: int, changes: Sequence[Change]
) -> None:
    connection.execute("SET LOCAL forge.keeps_workings = 'on'")  # Or a trigger voids them all.
    connection.execute(
        "INSERT INTO dreams (id, number, cause, attempts, at) VALUES (%s, %s, %s, %s, %s)",
        [dream, int(dream.removeprefix("D-")), cause, attempts, at],
    )
    connection.cursor().executemany(
        """WITH entry AS (
               INSERT INTO journal (dream_id, lesson_id, user_id, what, why, version, new_version, state,
                                    text, procedure, quoted_items, valid_at, at)
               VALUES (%(dream)s, %(id)s, %(user)s, %(what)s, %(why)s,
                       coalesce((SELECT version FROM lessons WHERE id = %(id)s), 0) + %(new_version)s::int,
                       %(new_version)s, %(state)s, %(text)s, %(procedure)s, %(quoted)s, %(valid_at)s, %(at)s)
               RETURNING *)
           INSERT INTO lessons (id, user_id, kind, state, version, position, text, body)
           SELECT lesson_id, user_id, %(kind)s, state, version, position, text, %(body)s::json FROM entry
           ON CONFLICT (id) DO UPDATE SET user_id = excluded.user_id, kind = excluded.kind,
               state = excluded.state, version = excluded.version, position = excluded.position,
               text = excluded.text, body = excluded.body""",
        (_values(change, dream, at) for change in changes),
    )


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
        "body": lessons.encode(lesson),
    }


def replace_ticks(
    connection: Connection, void: Collection[str], ticks: Sequence[Tick], keys: Mapping[str, list[str]]
) -> None:
    """`void` are the items whose earlier ticks go, and `keys` are by attempt."""
    connection.execute("DELETE FROM ticks WHERE item_key = ANY(%s)", [list(void)], prepare=False)
    with connection.cursor().copy(
        """COPY ticks (attempt_id, item_key, target, at, passed, category, approach, errors, keys)
           FROM STDIN (FORMAT BINARY)"""
    ) as copy:
        copy.set_types(["text", "text", "text", "timestamptz", "bool", "text", "text", "text[]", "text[]"])
        for t in ticks:
            row = t.attempt, t.item, t.target, t.at, t.passed, t.category, t.approach
            copy.write_row((*row, list(t.errors), keys[t.attempt]))


def pending_count(connection: Connection) -> int:
    return int(one(connection, "SELECT count(*) AS waiting FROM pending").waiting)
