"""Gather what recall weighs: near items, their lessons, and attempts that no dream has read yet."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from dream.model import Item
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.history import ITEM_COLUMNS, item_of
from forge_memory.postgres.options import KEEPS_NOTES
from forge_memory.postgres.packets import ERASURES

_OPENING = f"""
    SELECT {ERASURES} AS erasures, {KEEPS_NOTES} AS keeps_notes, {ITEM_COLUMNS}, embedding,
           concat((SELECT max(number) FROM dreams), ' ', (SELECT max(position) FROM journal)) AS derived,
           ARRAY(SELECT ARRAY[action, environment, attempt_id] FROM bans
                 WHERE item_key = i.key ORDER BY at, id) AS bans
    FROM (SELECT %s::text AS wanted) asked
    LEFT JOIN items i ON key = wanted LEFT JOIN item_vectors ON item_key = key AND indexed
"""

# Digests are sent as one string, since the driver converts a list element by element, in Python.
# A word is worth more the rarer it is. Reading stops at 64 holders: a word that common decides nothing.
_BY_WORDS = """
    SELECT owner FROM unnest(string_to_array(%(terms)s, ' ')) term,
         LATERAL (SELECT ARRAY(SELECT {owner} FROM {table} WHERE key = term LIMIT 64) AS holders
                  OFFSET 0) found,
         unnest(holders) owner
    GROUP BY owner ORDER BY sum(1 / sqrt(cardinality(holders))) DESC, owner COLLATE "C" LIMIT {most}
"""

_NEAR_ITEMS = f"""
    WITH near AS (
        (SELECT item_key FROM item_vectors ORDER BY embedding <#> %(vector)b LIMIT 16)
        UNION ({_BY_WORDS.format(owner="item_key", table="item_terms", most=16)})
        UNION SELECT %(own)s::text)
    SELECT v.item_key, -(embedding <#> %(vector)b) AS cosine, {ITEM_COLUMNS}
    FROM near JOIN item_vectors v USING (item_key) LEFT JOIN items i ON i.key = v.item_key
"""

# Agents seldom word advice the same way twice, so it piles up. Of the near items', the commonest is read.
_LESSONS = f"""
    WITH on_items AS MATERIALIZED (
        SELECT id, kind, tasks, position FROM lessons WHERE id = ANY(ARRAY(
            SELECT DISTINCT lesson_id FROM lesson_keys WHERE key = ANY(string_to_array(%(items)s, ' '))))),
    found AS (
        SELECT id, position FROM on_items WHERE kind <> 'advice'
        UNION (SELECT id, position FROM on_items WHERE kind = 'advice'
               ORDER BY tasks DESC, position DESC LIMIT 32)
        UNION SELECT id, position FROM lessons WHERE id = ANY(ARRAY(
            SELECT lesson_id FROM lesson_keys WHERE key = ANY(string_to_array(%(keys)s, ' '))
            UNION ALL (SELECT lesson_id FROM lesson_vectors ORDER BY embedding <#> %(vector)b LIMIT 8)
            UNION ALL ({_BY_WORDS.format(owner="lesson_id", table="lesson_keys", most=8)})))
        UNION SELECT id, position FROM unnest(string_to_array(%(widely)s, ' ')) wide, LATERAL (
            SELECT id, position FROM lesson_keys JOIN lessons ON id = lesson_id WHERE key = wide
            ORDER BY tasks DESC, position DESC LIMIT 20) commonest)
    SELECT id, position,
           coalesce((SELECT o.position = found.position FROM synopses o WHERE lesson_id = id), false) is_wide,
           coalesce((SELECT -(embedding <#> %(vector)b) FROM lesson_vectors WHERE lesson_id = id), 0) cosine
    FROM found
"""

# Whatever changes how an attempt reads adds a pending row for its item, or is a dream.
_VERSIONED = """
    SELECT id, own IS NOT NULL AS pending, pg_column_size(actions) AS size,
           concat((SELECT max(number) FROM dreams), ' ', own, ' ', (
               SELECT sum(seq) FROM pending WHERE attempt_id IS NULL AND item_key = a.item_key)) AS version
    FROM attempts a, LATERAL (SELECT sum(seq) AS own FROM pending WHERE attempt_id = a.id) queued
    WHERE id = ANY(ARRAY({ids}))
"""

# These bounds are what keeps a recall's cost from growing with the history, or with the wait for a dream.
_OWN_LATEST, _OWN_HERE, _OWN_PENDING, _NEAR_PENDING, _ANY_PENDING = 8, 32, 50, 10, 32
_MOST_STORED_BYTES = 6 * 2**20
_TO_READ = (
    _VERSIONED.format(
        ids=f"""
    SELECT unnest(CASE WHEN item = %(own)s THEN ids ELSE ids[:{_NEAR_PENDING}] || ARRAY(
               SELECT id FROM unnest(ids[{_NEAR_PENDING + 1}:]) older (id)
               WHERE (SELECT bool_or(passed) FROM verdicts WHERE attempt_id = older.id) LIMIT 1) END)
    FROM unnest(string_to_array(%(items)s, ' ')) item, LATERAL (SELECT ARRAY(
        SELECT attempt_id FROM pending WHERE item_key = item AND attempt_id IS NOT NULL
        GROUP BY attempt_id ORDER BY max(seq) DESC LIMIT {_OWN_PENDING}) AS ids OFFSET 0) latest_first
    UNION ALL (SELECT attempt_id FROM pending ORDER BY seq DESC LIMIT {_ANY_PENDING})
    UNION ALL (SELECT id FROM attempts WHERE item_key = %(own)s ORDER BY at DESC LIMIT {_OWN_LATEST})
    UNION ALL (SELECT id FROM (
        SELECT DISTINCT ON (approach) id, at FROM (
            SELECT id, environment, at FROM attempts WHERE item_key = %(own)s
            ORDER BY at DESC LIMIT 100) latest,
            coalesce((SELECT approach FROM ticks WHERE attempt_id = id AND passed), id) approach
        WHERE environment = %(here)s ORDER BY approach, at DESC) telling
        ORDER BY at DESC LIMIT {_OWN_HERE})"""
    )
    + "ORDER BY item_key = %(own)s DESC, item_key = ANY(string_to_array(%(items)s, ' ')) DESC, seq DESC"
)


@dataclass(frozen=True, kw_only=True)
class Opening:
    erasures: str
    derived: str
    """Another whenever a lesson's rows or its synopsis are."""
    keeps_notes: bool
    item: Item | None
    vector: Any
    """The stored item's, if it is indexed, as the driver gives it."""
    bans: list[tuple[str, str, str | None]]
    """Each action, with its environment and its attempt."""


def opening(connection: Connection, item: str | None) -> Opening:
    (row,) = connection.execute(_OPENING, [item], binary=True)
    return Opening(
        erasures=row.erasures,
        derived=row.derived,
        keeps_notes=row.keeps_notes,
        item=item_of(row) if row.key else None,
        vector=row.embedding,
        bans=[(action, environment, attempt) for action, environment, attempt in row.bans],
    )


def as_array(vector: Any) -> Any:
    # Older versions of pgvector's adapter give an array already.
    return vector.to_numpy() if hasattr(vector, "to_numpy") else vector


def near_items(connection: Connection, vector: Any, terms: Sequence[str], own: str | None) -> list[Any]:
    """Other users' private items come back with a key and a cosine, and nothing else."""
    return connection.execute(
        _NEAR_ITEMS, {"vector": vector, "terms": " ".join(terms), "own": own}
    ).fetchall()


def lessons_near(
    connection: Connection,
    vector: Any,
    *,
    keys: Iterable[str],
    items: Iterable[str],
    terms: Iterable[str],
    widely: Iterable[str],
) -> list[Any]:
    """All under `keys`, those on the `items`, the nearest by vector and by words, and under `widely` those of
    the most tasks."""
    lists = {"keys": keys, "items": items, "terms": terms, "widely": widely}
    values = {name: " ".join(each) for name, each in lists.items()}
    return connection.execute(_LESSONS, values | {"vector": vector}).fetchall()


def attempts_to_read(connection: Connection, items: Collection[str], own: str | None, here: str) -> list[Any]:
    """The latest pending attempts on each item, with its last pass, and in the skill. On its own item, also
    the latest of any kind, and the latest in this environment, where one pass stands for its approach."""
    rows = connection.execute(_TO_READ, {"items": " ".join(items), "own": own, "here": here}).fetchall()
    sizes_before = accumulate((row.size for row in rows), initial=0)
    return [row for row, before in zip(rows, sizes_before, strict=False) if before < _MOST_STORED_BYTES]


def attempts_around(connection: Connection, attempts: Collection[str]) -> list[Any]:
    """The attempts recorded just before and after these."""
    ids = """SELECT id FROM attempts WHERE seq = ANY(ARRAY(
                 SELECT DISTINCT generate_series(seq - 24, seq + 24) FROM attempts WHERE id = ANY(%s)))"""
    return connection.execute(_VERSIONED.format(ids=ids), [list(attempts)]).fetchall()
