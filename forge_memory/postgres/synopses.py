"""Read and write widely shared lessons in part, by their synopses."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from typing import Any

from dream.at_hand import ItemAtHand, RowsOnItem
from dream.model import Lesson, Source, Synopsis, Trial
from forge_memory.postgres import evidence, lessons
from forge_memory.postgres.connections import Connection, one

# Each item is looked up by itself, or the planner would read all of the lesson's rows.
_ROWS = """
    SELECT 'sources', json_agg(body)::text FROM unnest(%(items)b::text[]) wanted,
           LATERAL (SELECT id FROM attempts WHERE item_key = wanted OFFSET 0) a,
           LATERAL (SELECT body FROM sources WHERE attempt_id = a.id AND lesson_id = %(id)s OFFSET 0) s
    HAVING count(*) > 0
    UNION ALL SELECT CASE WHEN counted THEN 'trials' ELSE 'uncounted' END, json_agg(body)::text
    FROM unnest(%(items)b::text[]) wanted,
         LATERAL (SELECT counted, body FROM trials WHERE lesson_id = %(id)s AND item_key = wanted OFFSET 0) t
    GROUP BY 1"""

_ON_ITEMS = """
    SELECT wanted, lesson_id, part, json_agg(body)::text FROM unnest(%b::text[]) wanted,
           LATERAL (SELECT id FROM attempts WHERE item_key = wanted OFFSET 0) a,
           LATERAL (SELECT lesson_id, 'sources' AS part, body FROM sources WHERE attempt_id = a.id
                    UNION ALL SELECT lesson_id, CASE WHEN counted THEN 'trials' ELSE 'uncounted' END, body
                    FROM trials WHERE attempt_id = a.id OFFSET 0) found
    WHERE (SELECT true FROM synopses WHERE lesson_id = found.lesson_id) GROUP BY 1, 2, 3"""


def of(connection: Connection, ids: Collection[str]) -> dict[str, Synopsis]:
    """By lesson. An earlier release may have changed one and left its synopsis, which is then of no use."""
    rows = connection.execute(
        """SELECT lesson_id, body::text FROM synopses o WHERE lesson_id = ANY(%b)
           AND position IS NOT DISTINCT FROM (SELECT position FROM lessons WHERE id = o.lesson_id)""",
        [list(ids)],
    )
    found = {}
    for id, body in rows:
        with contextlib.suppress(ValueError):  # A damaged one must not stop the dream that replaces it.
            found[id] = evidence.decode(Synopsis, body)
    return found


def resting_on(connection: Connection, attempts: Collection[str]) -> list[str]:
    """The lessons with a synopsis that these attempts are sources of."""
    query = (
        "SELECT DISTINCT lesson_id FROM sources JOIN synopses USING (lesson_id) WHERE attempt_id = ANY(%s)"
    )
    return [id for (id,) in connection.execute(query, [list(attempts)], prepare=False)]


def whole(connection: Connection, ids: Collection[str]) -> list[Lesson]:
    """Proven or not, each with its synopsis if it has one."""
    found, loaded = of(connection, ids), lessons.with_unproven(connection, ids)
    return [replace(each, synopsis=found[each.id]) if each.id in found else each for each in loaded]


def in_part(connection: Connection, ids: Collection[str], items: Collection[str]) -> list[Lesson]:
    """A lesson with a synopsis has only its rows on the witnesses and on these items. Others are whole."""
    found = of(connection, ids)
    parts = [with_rows_on(connection, _bare(connection, id, each), items) for id, each in found.items()]
    return [*parts, *lessons.with_unproven(connection, set(ids) - found.keys())]


def _bare(connection: Connection, id: str, synopsis: Synopsis) -> Lesson:
    row = one(connection, "SELECT kind, body::text FROM lessons WHERE id = %s", [id])
    return replace(
        lessons.bare(*row) if row else lessons.unproven(id, synopsis.kind, None), synopsis=synopsis
    )


def with_rows_on(connection: Connection, lesson: Lesson, items: Collection[str]) -> Lesson:
    """And on its witnesses."""
    values = {
        "id": lesson.id,
        "items": list({*items, *(lesson.synopsis.witnesses if lesson.synopsis else ())}),
    }
    rows = dict(connection.execute(_ROWS, values, prepare=False).fetchall())
    sources = evidence.decode(list[Source], rows.get("sources", "[]"))
    trials, uncounted = (
        sorted(evidence.decode(list[Trial], rows.get(name, "[]")), key=lambda e: (e.at, e.attempt))
        for name in ("trials", "uncounted")
    )
    sources.sort(key=lambda each: each.order)
    return replace(lesson, sources=tuple(sources), trials=tuple(trials), uncounted=tuple(uncounted))


def on_items(connection: Connection, items: Collection[str]) -> dict[str, ItemAtHand]:
    found: dict[str, dict[str, RowsOnItem]] = defaultdict(dict)
    for item, lesson, part, bodies in connection.execute(_ON_ITEMS, [list(items)]):
        rows: Any = evidence.decode(list[Source] if part == "sources" else list[Trial], bodies)
        found[item][lesson] = found[item].get(lesson, RowsOnItem((), (), ()))._replace(**{part: rows})
    return {item: ItemAtHand(item, by_lesson) for item, by_lesson in found.items()}


def store(connection: Connection, renewed: Mapping[str, Synopsis | None]) -> None:
    """After the lessons' own rows, whose positions they take."""
    connection.execute("DELETE FROM synopses WHERE lesson_id = ANY(%b)", [list(renewed)])
    connection.cursor().executemany(
        """INSERT INTO synopses
           VALUES (%(id)s, (SELECT position FROM lessons WHERE id = %(id)s), %(body)s::json)""",
        [{"id": id, "body": evidence.encode(each)} for id, each in renewed.items() if each],
    )


def refile(connection: Connection, keys: Mapping[str, tuple[Set[str], Set[str]]]) -> None:
    """By lesson, the keys of its loaded part before and after. Those of the rest stay."""
    for id, (before, after) in keys.items():
        connection.execute(
            """WITH gone AS (DELETE FROM lesson_keys WHERE lesson_id = %(id)s AND key = ANY(%(gone)s::text[]))
               INSERT INTO lesson_keys SELECT unnest(%(new)s::text[]), %(id)s ON CONFLICT DO NOTHING""",
            {"id": id, "gone": sorted(before - after), "new": sorted(after - before)},
            prepare=False,
        )
