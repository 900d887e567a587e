"""Gather what recall weighs: near items, their lessons, and attempts that no dream has read yet."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from dream.model import Item
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.history import ITEM_COLUMNS, item_of
from forge_memory.postgres.options import KEEPS_NOTES
from forge_memory.postgres.packets import ERASURES

_OPENING = f"""
    SELECT {ERASURES} AS erasures, {KEEPS_NOTES} AS keeps_notes, {ITEM_COLUMNS}, embedding,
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

_LESSONS = f"""
    WITH found AS (
        SELECT lesson_id FROM lesson_keys WHERE key = ANY(string_to_array(%(keys)s, ' '))
        UNION (SELECT lesson_id FROM lesson_vectors ORDER BY embedding <#> %(vector)b LIMIT 8)
        UNION ({_BY_WORDS.format(owner="lesson_id", table="lesson_keys", most=8)})
        UNION SELECT id FROM unnest(string_to_array(%(widely)s, ' ')) wide, LATERAL (
            SELECT id FROM lesson_keys JOIN lessons ON id = lesson_id WHERE key = wide
            ORDER BY tasks DESC, position DESC LIMIT 20) commonest)
    SELECT id, position, coalesce(-(embedding <#> %(vector)b), 0) AS cosine
    FROM found JOIN lessons ON id = lesson_id LEFT JOIN lesson_vectors USING (lesson_id)
"""

# Whatever changes how an attempt reads adds a pending row for its item, or is a dream.
_VERSIONED = """
    SELECT id, EXISTS (SELECT FROM pending WHERE attempt_id = a.id) AS pending,
           concat((SELECT max(number) FROM dreams), ' ', (
               SELECT sum(seq) FROM pending
               WHERE item_key = a.item_key AND (attempt_id = a.id OR attempt_id IS NULL))) AS version
    FROM attempts a WHERE id = ANY(ARRAY({ids}))
"""


@dataclass(frozen=True, kw_only=True)
class Opening:
    erasures: str
    keeps_notes: bool
    item: Item | None
    vector: Any
    """The stored item's, if it is indexed."""
    bans: list[tuple[str, str, str | None]]
    """Each action, with its environment and its attempt."""


def opening(connection: Connection, item: str | None) -> Opening:
    (row,) = connection.execute(_OPENING, [item], binary=True)
    return Opening(
        erasures=row.erasures,
        keeps_notes=row.keeps_notes,
        item=item_of(row) if row.key else None,
        vector=None if row.embedding is None else _array(row.embedding),
        bans=[(action, environment, attempt) for action, environment, attempt in row.bans],
    )


def _array(vector: Any) -> Any:
    # Older versions of pgvector's adapter give an array already.
    return vector.to_numpy() if hasattr(vector, "to_numpy") else vector


def near_items(connection: Connection, vector: Any, terms: Sequence[str], own: str | None) -> list[Any]:
    """Other users' private items come back with a key and a cosine, and nothing else."""
    return connection.execute(
        _NEAR_ITEMS, {"vector": vector, "terms": " ".join(terms), "own": own}
    ).fetchall()


def lessons_near(
    connection: Connection, keys: Collection[str], vector: Any, terms: Sequence[str], widely: Sequence[str]
) -> list[Any]:
    """All under `keys`, the nearest by vector and by words, and under `widely` those of the most tasks."""
    values = {"keys": " ".join(keys), "terms": " ".join(terms), "widely": " ".join(widely)}
    return connection.execute(_LESSONS, values | {"vector": vector}).fetchall()


def attempts_to_read(connection: Connection, items: Collection[str], own: str | None) -> list[Any]:
    """The latest pending attempts on each item and in the skill, and the latest of any kind on its own."""
    ids = """SELECT attempt_id FROM unnest(string_to_array(%(items)s, ' ')) item,
                 LATERAL (SELECT attempt_id FROM pending WHERE item_key = item
                          ORDER BY seq DESC LIMIT 100) latest
             UNION (SELECT attempt_id FROM pending ORDER BY seq DESC LIMIT 32)
             UNION (SELECT id FROM attempts WHERE item_key = %(own)s ORDER BY at DESC LIMIT 100)"""
    return connection.execute(_VERSIONED.format(ids=ids), {"items": " ".join(items), "own": own}).fetchall()


def attempts_around(connection: Connection, attempts: Collection[str]) -> list[Any]:
    """The attempts recorded just before and after these."""
    ids = """SELECT id FROM attempts WHERE seq = ANY(ARRAY(
                 SELECT DISTINCT generate_series(seq - 24, seq + 24) FROM attempts WHERE id = ANY(%s)))"""
    return connection.execute(_VERSIONED.format(ids=ids), [list(attempts)]).fetchall()
