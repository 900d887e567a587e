"""Delete a user, an item, an attempt or a lesson from every table."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import LiteralString

from psycopg.types.json import Jsonb

from dream.lessons.changes import UNNAMED_PLACE
from dream.model import CUT, MASK
from dream.stages.incidents import REACH
from forge_memory.postgres.connections import Connection, column, one
from forge_memory.postgres.json_search import Quotes

_SHORTEST_QUOTE = 12
_LONGEST_QUOTE = 60
_PATTERNS_AT_ONCE = 40
"""The memory that Postgres needs for a pattern grows with the square of its length."""
_GOING: LiteralString = "(item_key = ANY(%(items)s) OR id = ANY(%(attempts)s))"


@dataclass(frozen=True, kw_only=True)
class Doomed:
    user: str | None = None
    items: Collection[str] = ()
    attempts: Collection[str] = ()
    reflections: Collection[str] = ()
    lessons: Collection[str] = ()
    """Lessons whose rulings go."""
    with_mentions: bool = True
    """Whether events go that only name or quote what goes."""


def items_of(connection: Connection, *, user: str | None, item: str | None) -> list[str]:
    """An item's id alone means that item for every user."""
    return column(
        connection,
        """SELECT key FROM items WHERE (%(user)s::text IS NULL OR user_id = %(user)s)
           AND (%(item)s::text IS NULL OR id = %(item)s)""",
        {"user": user, "item": item},
    )


def attempts_within(connection: Connection, doomed: Doomed) -> dict[str, str]:
    """Each attempt that goes or loses a reflection, with its item."""
    rows = connection.execute(
        """SELECT id, item_key FROM attempts WHERE item_key = ANY(%s) OR id = ANY(%s)
           OR id = ANY(ARRAY(SELECT attempt_id FROM reflections WHERE id = ANY(%s)))""",
        [list(doomed.items), list(doomed.attempts), list(doomed.reflections)],
    )
    return dict(rows.fetchall())


def attempts_going(connection: Connection, doomed: Doomed) -> list[str]:
    return column(connection, f"SELECT id FROM attempts WHERE {_GOING}", _going(doomed))


def left_around(connection: Connection, doomed: Doomed, attempts: Collection[str]) -> dict[str, int]:
    """How many runs and items of these attempts stay, and how many other attempts followed the lessons."""
    row = one(
        connection,
        """SELECT count(DISTINCT run_id) AS runs,
                  count(DISTINCT item_key) FILTER (WHERE item_key <> ALL(%(items)s)) AS items,
                  (SELECT count(DISTINCT attempt_id) FROM trials
                   WHERE lesson_id = ANY(%(lessons)s) AND attempt_id <> ALL(%(attempts)s)) AS followers
           FROM attempts WHERE id = ANY(%(attempts)s)""",
        {"items": list(doomed.items), "attempts": list(attempts), "lessons": list(doomed.lessons)},
    )
    return dict(row._asdict())


def is_calm_around(connection: Connection, attempts: Collection[str]) -> bool:
    """Whether these attempts have no error, and enough that stay on their targets have none around them."""
    side: LiteralString = """(SELECT errors FROM ticks WHERE target = t.target AND attempt_id <> ALL(%(ids)s)
        AND at {0}= t.at AND (at, attempt_id COLLATE "C") {0} (t.at, t.attempt_id COLLATE "C")
        ORDER BY at {1}, attempt_id COLLATE "C" {1} LIMIT %(reach)s)"""
    query = f"""SELECT FROM ticks t WHERE attempt_id = ANY(%(ids)s) AND (errors <> '{{}}' OR (
                    SELECT count(*) < %(reach)s OR bool_or(errors <> '{{}}')
                    FROM ({side.format("<", "DESC")} UNION ALL {side.format(">", "ASC")}) around)) LIMIT 1"""
    return not connection.execute(query, {"ids": list(attempts), "reach": REACH}, prepare=False).rowcount


def unname_environments(connection: Connection, doomed: Doomed) -> set[tuple[str, str]]:
    """Take out of the journal the properties that only the attempts which go had, and return them."""
    # Most often some other attempt had the same environment, and the search for one ends at once.
    alone = f"""SELECT environment FROM (SELECT DISTINCT environment FROM attempts WHERE {_GOING}) going
                WHERE (SELECT id FROM attempts
                       WHERE environment = going.environment AND NOT {_GOING} LIMIT 1) IS NULL"""
    if not connection.execute(alone, _going(doomed), prepare=False).fetchone():
        return set()
    rows = connection.execute(
        f"""SELECT key, value FROM (
                SELECT environment, bool_and({_GOING}) AS goes FROM attempts GROUP BY 1) each,
                json_each_text(environment::json)
            GROUP BY 1, 2 HAVING bool_and(goes)""",
        _going(doomed),
        prepare=False,
    ).fetchall()
    connection.execute(
        r"""UPDATE journal SET why = regexp_replace(why, '^(replaced by \S+ in ).*(: .*)$', %s)
            WHERE what = 'superseded' AND EXISTS (SELECT FROM unnest(%s::text[]) named
                WHERE strpos(why, named || ', ') > 0 OR strpos(why, named || ': ') > 0)""",
        [rf"\1{UNNAMED_PLACE}\2", [f" {key}={value}" for key, value in rows]],
    )
    return {(key, value) for key, value in rows}


def _going(doomed: Doomed) -> dict[str, list[str]]:
    return {"items": list(doomed.items), "attempts": list(doomed.attempts)}


def lessons_ever_from(connection: Connection, items: Collection[str], user: str | None) -> list[str]:
    """Lessons that ever took text from these items, whatever they rest on today."""
    return column(
        connection,
        """SELECT lesson_id FROM journal WHERE quoted_items && %s::text[] OR user_id = %s
           UNION SELECT lesson_id FROM notes WHERE item_key = ANY(%s)""",
        [list(items), user, list(items)],
    )


def delete(
    connection: Connection, doomed: Doomed, attempts: Collection[str], quoting: Collection[str]
) -> dict[str, int]:
    """`quoting` are the lessons whose past texts may hold what goes. Returns the rows that went, by kind."""
    values = {
        "user": doomed.user,
        "items": list(doomed.items),
        "attempts": list(doomed.attempts),
        "reflections": list(doomed.reflections),
        "lessons": list(doomed.lessons),
        "touched": list(attempts),
        "quoting": list(quoting),
        "asking": _packets_asking_for(connection, doomed.items)
        if doomed.with_mentions and not doomed.user
        else [],
    }
    in_attempts: LiteralString = f"ANY(ARRAY(SELECT id FROM attempts WHERE {_GOING}))"
    statements: dict[str, LiteralString] = {
        # A packet stays as a blank, so that its id still resolves.
        "packets": f"""UPDATE packets SET text = '', query = '', served = '{{}}', environment = '{{}}',
                item_key = CASE WHEN item_key <> ALL(%(items)s) THEN item_key END,
                user_id = nullif(user_id, %(user)s)
            WHERE item_key = ANY(%(items)s) OR user_id = %(user)s OR lesson_ids && %(quoting)s::text[]
               OR EXISTS (SELECT FROM jsonb_each(served->'grounds') WHERE value ?| %(touched)s::text[])
               OR item_key IN (SELECT item_key FROM attempts WHERE id = ANY(%(attempts)s))
               OR id = ANY(%(asking)s)
               OR id IN (SELECT unnest(earlier_packets || packet_id) FROM attempts WHERE {_GOING})""",
        "verdicts": f"DELETE FROM verdicts WHERE attempt_id = {in_attempts}",
        "reflections": f"""DELETE FROM reflections
            WHERE id = ANY(%(reflections)s) OR attempt_id = {in_attempts}""",
        "bans": f"DELETE FROM bans WHERE item_key = ANY(%(items)s) OR attempt_id = {in_attempts}",
        "events": f"""DELETE FROM events
            WHERE user_id = %(user)s OR item_key = ANY(%(items)s) OR attempt_id = {in_attempts}""",
        "attempts": f"DELETE FROM attempts WHERE id = {in_attempts}",
        "notes": """DELETE FROM notes WHERE lesson_id = ANY(%(lessons)s) OR item_key = ANY(%(items)s)
            OR (kind = 'reworded' AND lesson_id = ANY(%(quoting)s))""",
        "items": "DELETE FROM items WHERE key = ANY(%(items)s)",
        "journal_payloads": """UPDATE journal SET text = '', procedure = '{}', why = 'erased',
                quoted_items = '{}', user_id = nullif(user_id, %(user)s)
            WHERE lesson_id = ANY(%(quoting)s)""",
    }
    mentions = _delete_mentions(connection, values) if doomed.with_mentions else 0
    counts = {kind: connection.execute(statement, values).rowcount for kind, statement in statements.items()}
    connection.execute("DELETE FROM item_terms WHERE item_key = ANY(%(items)s)", values)
    connection.execute("DELETE FROM item_keys WHERE item_key = ANY(%(items)s)", values)
    return counts | {"events": counts["events"] + mentions}


def _packets_asking_for(connection: Connection, items: Collection[str]) -> list[str]:
    """A recall outside any run is filed under no item, though its query is often the title that one gets."""
    found = []
    rows = connection.execute("SELECT user_id, title FROM items WHERE key = ANY(%s)", [list(items)])
    for user, title in rows.fetchall():
        # The hooks make a title of a prompt and an error, and recall for each.
        starts = (part.removesuffix("…")[:_LONGEST_QUOTE] for part in title.split(" | ")[:_PATTERNS_AT_ONCE])
        words = [start.split() for start in starts if len(start) >= _SHORTEST_QUOTE]
        if pattern := "|".join(r"\s+".join(map(re.escape, each)) for each in words if each):
            query = """SELECT id FROM packets
                       WHERE item_key IS NULL AND user_id IS NOT DISTINCT FROM %s AND query ~ %s"""
            found += column(connection, query, [user, pattern])
    return found


def _delete_mentions(connection: Connection, values: Mapping[str, object]) -> int:
    """A run's summary, or a line that was set aside, holds text of items that it is not filed under."""
    if not column(connection, "SELECT id FROM events LIMIT 1"):
        return 0
    names = connection.execute(
        """SELECT id, key = ANY(%(items)s) AS whole FROM items WHERE user_id IS NULL AND (
           key = ANY(%(items)s) OR key IN (SELECT item_key FROM attempts WHERE id = ANY(%(touched)s)))""",
        values,
    ).fetchall()
    texts = column(
        connection,
        """WITH going AS (SELECT id FROM attempts WHERE item_key = ANY(%(items)s) OR id = ANY(%(attempts)s))
           SELECT text FROM reflections
           WHERE user_id IS NULL AND (id = ANY(%(reflections)s) OR attempt_id IN (TABLE going))
           UNION SELECT action FROM bans WHERE item_key = ANY(%(items)s) OR attempt_id IN (TABLE going)
           UNION SELECT text FROM notes WHERE item_key = ANY(%(items)s) OR lesson_id = ANY(%(lessons)s)""",
        values,
    )
    starts = (text.split(CUT)[0].split(MASK)[0].strip()[:_LONGEST_QUOTE] for text in texts)
    quotes = {start for start in starts if len(start) >= _SHORTEST_QUOTE}
    named = {
        whole: [rf"(?<!\w){_as_in_json(row.id)}(?!\w)" for row in names if row.whole == whole]
        for whole in (True, False)
    }
    touched: LiteralString = "FROM attempts WHERE id = ANY(%(touched)s)"
    gone = connection.execute(
        f"""DELETE FROM events WHERE attempt_id = ANY(%(touched)s)
            OR (attempt_id IS NULL AND (run_id, item_key) IN (SELECT run_id, item_key {touched}))""",
        values,
    ).rowcount
    searches: list[tuple[LiteralString, list[str]]] = [
        ("item_key IS NULL", named[True]),
        (f"item_key IS NULL AND (run_id IS NULL OR run_id IN (SELECT run_id {touched}))", named[False]),
    ]
    for where, patterns in searches:
        for start in range(0, len(patterns), _PATTERNS_AT_ONCE):
            pattern = "|".join(patterns[start : start + _PATTERNS_AT_ONCE])
            gone += connection.execute(
                f"DELETE FROM events WHERE {where} AND data::text ~ %(pattern)s",
                {"touched": values["touched"], "pattern": pattern},
                prepare=False,
            ).rowcount
    return gone + (_delete_quoting(connection, values, Quotes(quotes)) if quotes else 0)


def _delete_quoting(connection: Connection, values: Mapping[str, object], quotes: Quotes) -> int:
    """Each event is read once, however many quotes there are."""
    with connection.cursor("quoting") as events:
        events.itersize = 500
        events.execute(
            """SELECT id, data::text FROM events WHERE attempt_id IS NULL
               OR item_key IN (SELECT item_key FROM attempts WHERE id = ANY(%(touched)s))""",
            values,
        )
        quoting = [id for id, data in events if quotes.any_in(data)]
    return connection.execute("DELETE FROM events WHERE id = ANY(%s)", [quoting], prepare=False).rowcount


def _as_in_json(text: str) -> str:
    """A pattern for the text inside a JSON string, however often that was escaped again."""
    parts = re.split(r"\\+", json.dumps(text, ensure_ascii=False)[1:-1])
    return r"\\+".join(map(re.escape, parts))


def delete_unused_rulings(connection: Connection, lessons: Collection[str]) -> None:
    """A reason for retiring a lesson may quote it."""
    connection.execute("DELETE FROM notes WHERE lesson_id = ANY(%s)", [list(lessons)])


def keep_receipt(
    connection: Connection, id: str, kind: str, subject_digest: str, counts: dict[str, int]
) -> None:
    connection.execute(
        "INSERT INTO erasures (id, kind, subject_digest, counts) VALUES (%s, %s, %s, %s)",
        [id, kind, subject_digest, Jsonb(counts)],
    )
