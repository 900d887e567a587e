"""Rewrite every stored copy of the outlines that earlier releases made of private passes."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

from psycopg.errors import LockNotAvailable
from psycopg.types.json import Jsonb

from forge_memory.postgres import dreams
from forge_memory.postgres.connections import Connection, column
from forge_memory.postgres.lessons import CHECKED

Rewrite = Callable[[str], str]

_STEP_LISTS = ("procedure", "recovered", "matters", "incomplete")


def unchecked(connection: Connection) -> list[str]:
    """A skill with no private item has no outline, and its lessons are not read."""
    return column(
        connection,
        """SELECT id FROM lessons WHERE (SELECT min(user_id) FROM items) IS NOT NULL
           AND CASE WHEN kind = 'shape' THEN body->>%s IS NULL END""",
        [CHECKED],
    )


def is_read_only(connection: Connection) -> bool:
    """As on a replica, or for a credential that an operator has made so."""
    return bool(column(connection, "SELECT current_setting('transaction_read_only')::boolean")[0])


def begin_unless_dreaming(connection: Connection) -> bool:
    """As `dreams.begin`, but it waits only a moment. If false, the transaction has been rolled back."""
    connection.execute("SET LOCAL lock_timeout = '1s'")
    try:
        dreams.begin(connection)
    except LockNotAvailable:
        connection.rollback()
        return False
    connection.execute("SET LOCAL lock_timeout TO DEFAULT")
    return True


def private_tools(connection: Connection) -> set[str]:
    query = """SELECT DISTINCT action->>'tool' FROM attempts, jsonb_array_elements(actions) action
               WHERE user_id IS NOT NULL AND action ? 'tool'"""
    return set(column(connection, query))


def rewrite(connection: Connection, ids: list[str], step: Rewrite) -> set[str]:
    """Marks the lessons as checked. Returns those that read differently now, and queues their items."""
    changed = _lessons(connection, ids, step) | _sources(connection, ids, step)
    _histories(connection, ids, step)
    _packets(connection, ids, step)
    connection.execute(
        "INSERT INTO pending (item_key) SELECT DISTINCT item_key FROM attempts WHERE id IN "
        "(SELECT attempt_id FROM sources WHERE lesson_id = ANY(%s))",
        [list(changed)],
    )
    return changed


def _lessons(connection: Connection, ids: list[str], step: Rewrite) -> set[str]:
    changed = set()
    for id, body in connection.execute("SELECT id, body FROM lessons WHERE id = ANY(%s)", [ids]).fetchall():
        examples = [_with_steps(each, step) for each in body.get("examples", [])]
        if examples != body.get("examples", []):
            changed.add(id)
        written = json.dumps(body | {"examples": examples, CHECKED: True})
        connection.execute("UPDATE lessons SET body = %s::json WHERE id = %s", [written, id])
    return changed


def _sources(connection: Connection, ids: list[str], step: Rewrite) -> set[str]:
    changed = set()
    rows = connection.execute("SELECT * FROM sources WHERE lesson_id = ANY(%s)", [ids]).fetchall()
    for row in rows:
        old = row.body.get("steps", [])
        if (steps := [each | {"text": step(each["text"])} for each in old]) != old:
            changed.add(row.lesson_id)
            connection.execute(
                "UPDATE sources SET body = %s::json WHERE lesson_id = %s AND attempt_id = %s",
                [json.dumps(row.body | {"steps": steps}), row.lesson_id, row.attempt_id],
            )
    return changed


def _histories(connection: Connection, ids: list[str], step: Rewrite) -> None:
    for table, key, lesson in (("journal", "position", "lesson_id"), ("publications", "id", "id")):
        rows = connection.execute(f"SELECT {key}, procedure FROM {table} WHERE {lesson} = ANY(%s)", [ids])
        connection.cursor().executemany(
            f"UPDATE {table} SET procedure = %s WHERE {key} = %s",
            [(new, at) for at, old in rows.fetchall() if (new := list(map(step, old))) != old],
        )


def _packets(connection: Connection, ids: Collection[str], step: Rewrite) -> None:
    with connection.cursor("outlined") as packets:
        packets.execute("SELECT id, text, served FROM packets WHERE lesson_ids && %s::text[]", [list(ids)])
        for id, text, served in packets:
            old = served.get("lessons", [])
            new = [_with_steps(each, step) if each.get("kind") == "shape" else each for each in old]
            if new != old:
                steps = {one for each in old if each.get("kind") == "shape" for one in each["procedure"]}
                lines = re.compile(f"^(?:{'|'.join(map(re.escape, steps))})$", re.MULTILINE)
                connection.execute(
                    "UPDATE packets SET text = %s, served = %s WHERE id = %s",
                    [lines.sub(lambda line: step(line[0]), text), Jsonb(served | {"lessons": new}), id],
                )


def _with_steps(record: dict[str, Any], step: Rewrite) -> dict[str, Any]:
    return record | {name: list(map(step, record[name])) for name in _STEP_LISTS if name in record}
