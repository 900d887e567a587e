"""Read attempts back."""

import itertools
import json
from collections.abc import Collection
from typing import Any

from dream.at_hand import size_of_attempt
from dream.memos import note_held
from dream.model import CUT, Action, Attempt, Item, Reflection
from forge_memory.postgres.connections import Connection

ITEM_COLUMNS = "i.key, i.id AS item_id, i.title, i.description, i.category, i.user_id"
MOST_LEARNED = 1_000_000
"""Characters of one attempt's commands and arguments. A lesson holds its steps several times in one row, and
each recall reads the attempts that are pending, so a larger one could stop every dream and slow every run."""

# `counts` picks the verdicts and reflections that the reader may see.
_ATTEMPTS = f"""
    SELECT a.id, a.seq, a.run_id, a.environment, a.target, a.actions, a.output, a.shown, a.at, a.packet_id,
           a.earlier_packets, {ITEM_COLUMNS}, v.passed, v.score, v.verified, v.seq IS NOT NULL AS judged,
           ARRAY(SELECT ARRAY[id, text] FROM reflections WHERE attempt_id = a.id AND {{counts}} ORDER BY seq)
               AS reflections
    FROM attempts a
    JOIN items i ON i.key = a.item_key
    LEFT JOIN LATERAL (
        SELECT * FROM verdicts WHERE attempt_id = a.id AND {{counts}} ORDER BY seq DESC LIMIT 1) v ON true
"""
_NOT_HELD = "dream_id <> ALL (ARRAY(SELECT id FROM dreams WHERE held))"
DREAMT = f"(dream_id IS NOT NULL AND {_NOT_HELD})"
_AS_RECORDED = _ATTEMPTS.format(counts="true")
# An attempt counts by its verdict, unless that is void. With none, it counts by what its steps printed.
_AS_DREAMT = f"""{_ATTEMPTS.format(counts=DREAMT)}
    WHERE (v.passed IS NOT NULL OR v.seq IS NULL AND a.dream_id IS NOT NULL AND a.{_NOT_HELD})"""
_AS_RECALLED = f"""{_ATTEMPTS.format(counts=f"(dream_id IS NULL OR {_NOT_HELD})")}
    WHERE (v.passed IS NOT NULL OR v.seq IS NULL AND CASE
        WHEN a.dream_id IS NULL THEN NOT EXISTS (SELECT FROM verdicts WHERE attempt_id = a.id)
        ELSE a.{_NOT_HELD} END)"""


def page(connection: Connection, *, item: str | None, run: str | None, after: int, size: int) -> list[Any]:
    """Rows in the order of recording, with or without a verdict."""
    query = f"""{_AS_RECORDED}
        WHERE a.seq > %(after)s AND (%(item)s::text IS NULL OR i.id = %(item)s)
          AND (%(run)s::text IS NULL OR a.run_id = %(run)s)
        ORDER BY a.seq LIMIT %(size)s"""
    values = {"item": item, "run": run, "after": after, "size": size}
    return connection.execute(query, values, prepare=False).fetchall()


def rows_by_id(connection: Connection, ids: Collection[str]) -> list[Any]:
    return connection.execute(
        f"{_AS_RECORDED} WHERE a.id = ANY(%s) ORDER BY a.at, a.id", [list(ids)]
    ).fetchall()


def dreamt(connection: Connection, ids: Collection[str]) -> list[Attempt]:
    """Those that count among these attempts, as far as dreams have taken them in."""
    query = f"{_AS_DREAMT} AND a.id = ANY(%b)"
    return _attempts(connection.execute(query, [list(ids)], prepare=False).fetchall())


def for_recall(connection: Connection, ids: Collection[str]) -> list[Attempt]:
    """Those that count among these attempts, whether dreamt or not."""
    return _attempts(connection.execute(f"{_AS_RECALLED} AND a.id = ANY(%s)", [list(ids)]).fetchall())


def pending_beside(connection: Connection, attempt: str) -> list[Attempt]:
    """The pending attempts on the same item as this one, and those queued at about the same time."""
    query = f"""{_AS_RECALLED} AND a.id IN (
                    SELECT other.attempt_id FROM pending own JOIN pending other
                    ON other.item_key = own.item_key OR abs(other.seq - own.seq) <= 200
                    WHERE own.attempt_id = %s)"""
    return _attempts(connection.execute(query, [attempt]).fetchall())


def item_of(row: Any) -> Item:
    return Item(
        key=row.key,
        id=row.item_id,
        title=row.title,
        description=row.description,
        category=row.category,
        user=row.user_id,
    )


def _ends_of(actions: list[Action]) -> tuple[Action, ...]:
    """All of them, or the first and the last ones with a mark between, as with a text that is cut."""
    sizes = [len(each.command or json.dumps(each.args, ensure_ascii=False)) for each in actions]
    if sum(sizes) <= MOST_LEARNED:
        return tuple(actions)
    first, last = (
        sum(total <= MOST_LEARNED // 2 for total in itertools.accumulate(end)) for end in (sizes, sizes[::-1])
    )
    return (*actions[:first], Action(command=CUT), *actions[len(actions) - last :])


def _attempts(rows: list[Any]) -> list[Attempt]:
    found = [
        Attempt(
            id=row.id,
            item=item_of(row),
            run=row.run_id,
            environment=row.environment,
            target=row.target,
            at=row.at,
            passed=row.passed,
            score=row.score,
            verified=row.verified is not False,
            actions=_ends_of([Action(**action) for action in row.actions]),
            output=row.output,
            reflections=tuple(Reflection(id=id, text=text) for id, text in row.reflections),
            shown=tuple(row.shown),
        )
        for row in rows
    ]
    note_held(sum(map(size_of_attempt, found)))
    return found
