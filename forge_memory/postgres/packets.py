"""The log of exactly what was served."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, LiteralString

from psycopg.types.json import Jsonb

from dream.model import Item
from forge_memory.core.explanations import Factor
from forge_memory.core.records import (
    ChangedFile,
    DeadEnd,
    Lesson,
    Note,
    Packet,
    Pitfall,
    Requirement,
    Workflow,
)
from forge_memory.core.values import fields_of
from forge_memory.postgres.connections import Connection, column, one

# A restore takes things away as an erasure does, and gives the skill a new instance.
ERASURES = "(SELECT concat(instance, ' ', (SELECT count(*) FROM erasures)) FROM skill)"
SINCE_LAST_ATTEMPT: LiteralString = """item_key = %(key)s AND run_id = %(run)s AND at > (
    SELECT coalesce(max(recorded_at), '-infinity') FROM attempts
    WHERE item_key = %(key)s AND run_id = %(run)s)"""
"""Of a packet: it belongs to the attempt that is under way."""
HOLD_OFF_ERASURE: LiteralString = "LOCK TABLE packets IN ROW EXCLUSIVE MODE"
"""Waits for any erasure under way, and keeps the next from starting until the transaction ends."""
_LOG = f"""
    WITH in_time AS (SELECT WHERE %(erasures)s::text IS NULL OR %(erasures)s = {ERASURES}),
    item AS (
        INSERT INTO items (key, id, user_id, title, description, category)
        SELECT it->>'key', it->>'id', it->>'user', it->>'title', it->>'description', it->>'category'
        FROM in_time, (SELECT %(item)s::jsonb AS it) given WHERE it IS NOT NULL ON CONFLICT DO NOTHING),
    early AS (
        INSERT INTO early_lessons SELECT key, value FROM in_time, jsonb_each_text(%(early)s) ORDER BY key
        ON CONFLICT (id) DO UPDATE SET attempt_id = excluded.attempt_id
        WHERE early_lessons.attempt_id IS NULL)
    INSERT INTO packets (id, run_id, item_key, user_id, environment, query, text, tokens, lesson_ids, served,
                         withheld, holdout)
    SELECT %(id)s, %(run)s, %(key)s, %(user)s, %(environment)s, %(query)s, %(text)s, %(tokens)s,
           %(lessons)s, %(served)s, %(withheld)s, %(holdout)s FROM in_time
"""
_PARTS: Mapping[str, type] = {
    "lessons": Lesson,
    "dead_ends": DeadEnd,
    "pitfalls": Pitfall,
    "requirements": Requirement,
    "notes": Note,
    "workflows": Workflow,
    "files": ChangedFile,
}


def log(
    connection: Connection,
    packet: Packet,
    *,
    run: str | None,
    item: Item | None,
    user: str | None,
    environment: str,
    query: str,
    holdout: float,
    grounds: Mapping[str, list[str]],
    factors: Mapping[str, list[Factor]],
    adds_to: Sequence[str],
    early: Mapping[str, str],
    erasures: str | None,
    why_empty: str = "",
) -> bool:
    """With its item, if that is new. False, with nothing stored, if the `erasures` are no longer as given.

    Its transaction begins with `HOLD_OFF_ERASURE`. `grounds` names the attempts that its parts were taken
    from, `adds_to` the packets whose parts it left out, and `early` the attempt of each lesson that no dream
    may have made yet.
    """
    served = {
        **{field: [vars(each) for each in getattr(packet, field)] for field in _PARTS},
        "grounds": grounds,
        "factors": {id: [vars(each) for each in found] for id, found in factors.items()},
        "adds_to": list(adds_to),
        **({"why_empty": why_empty} if why_empty else {}),
    }
    values = {
        **{name: getattr(packet, name) for name in ("id", "text", "tokens", "withheld")},
        "run": run,
        "user": user,
        "environment": environment,
        "query": query,
        "holdout": holdout,
        "key": item.key if item else None,
        "item": Jsonb(fields_of(item)) if item else None,
        "lessons": ids_in(packet),
        "served": Jsonb(served),
        "early": Jsonb(early),
        "erasures": erasures,
    }
    return bool(connection.execute(_LOG, values).rowcount)


def ids_in(packet: Packet) -> list[str]:
    ids = [each.id for each in packet.lessons]
    ids += [each.id for each in packet.requirements] + [each.id for each in packet.pitfalls]
    ids += [each.id for each in packet.notes] + [each.id for each in packet.workflows]
    return list(dict.fromkeys(ids))


def factors_served(connection: Connection, id: str) -> dict[str, list[Factor]]:
    """By lesson. An earlier release logged none."""
    (logged,) = column(connection, "SELECT served->'factors' FROM packets WHERE id = %s", [id])
    return {lesson: [Factor(**each) for each in found] for lesson, found in (logged or {}).items()}


def forget_early_lessons(connection: Connection, lessons: Collection[str]) -> None:
    connection.execute("UPDATE early_lessons SET attempt_id = NULL WHERE id = ANY(%s)", [list(lessons)])


def find(connection: Connection, id: str) -> tuple[Packet, list[str], str | None] | None:
    """The packet, the attempts that its content was taken from, and the user that it was served to."""
    row = one(connection, "SELECT * FROM packets WHERE id = %s", [id])
    if row is None:
        return None
    grounds = [attempt for attempts in row.served.get("grounds", {}).values() for attempt in attempts]
    return _packet(row), grounds, row.user_id


def so_far(connection: Connection, item: str | None, run: str | None) -> list[Packet]:
    """Those of the attempt that is under way, in order."""
    query = f"SELECT id, text, tokens, withheld, served FROM packets WHERE {SINCE_LAST_ATTEMPT} ORDER BY seq"
    return list(map(_packet, connection.execute(query, {"key": item, "run": run})))


def added_to(connection: Connection, id: str) -> list[str]:
    (ids,) = column(connection, "SELECT served->'adds_to' FROM packets WHERE id = %s", [id])
    return ids or []


def sent_to_fetch(connection: Connection, lesson: str, items: Collection[str], most: int) -> list[Any]:
    """The last of these items that were served it without its steps, each with the attempt that has them."""
    return connection.execute(
        """SELECT i.key, i.id, served->'grounds'->%(lesson)s::text->>0 AS attempt
           FROM packets JOIN items i ON i.key = item_key
           WHERE item_key = ANY(%(items)s) AND %(lesson)s = ANY(lesson_ids) AND served->'lessons' @> %(brief)s
           GROUP BY 1, 2, 3 ORDER BY max(seq) DESC LIMIT %(most)s""",
        {
            "lesson": lesson,
            "items": list(items),
            "brief": Jsonb([{"id": lesson, "omitted": True}]),
            "most": most,
        },
    ).fetchall()


def _packet(row: Any) -> Packet:
    parts: dict[str, Any] = {
        field: [kind(**each) for each in row.served.get(field, ())] for field, kind in _PARTS.items()
    }
    return Packet(id=row.id, text=row.text, tokens=row.tokens, withheld=row.withheld, **parts)


def is_blanked(connection: Connection, id: str) -> bool:
    return bool(column(connection, "SELECT 1 FROM packets WHERE id = %s AND served = '{}'", [id]))


def holdout_outcomes(connection: Connection, run: str | None) -> list[Any]:
    """For each holdout probability and arm: how many items of a run were tried after a recall, and passed."""
    return connection.execute(
        """WITH assigned AS (
               SELECT run_id, item_key, holdout, withheld FROM packets
               WHERE holdout > 0 AND holdout < 1 AND (%(run)s::text IS NULL OR run_id = %(run)s)
               GROUP BY 1, 2, 3, 4),
           outcome AS (
               SELECT holdout, withheld, bool_or(v.passed) AS passed
               FROM assigned JOIN attempts a USING (run_id, item_key),
                    LATERAL (SELECT passed FROM verdicts WHERE attempt_id = a.id ORDER BY seq DESC LIMIT 1) v
               GROUP BY run_id, item_key, holdout, withheld)
           SELECT holdout, withheld, count(passed) AS items, count(*) FILTER (WHERE passed) AS passed
           FROM outcome GROUP BY 1, 2""",
        {"run": run},
    ).fetchall()
