"""Gather what recall weighs: near items, their lessons, and attempts that no dream has read yet."""

from collections.abc import Collection, Sequence
from typing import Any

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.history import ITEM_COLUMNS

# A word is worth more the rarer it is. Reading stops at 64 holders: a word that common decides nothing.
_BY_WORDS = """
    SELECT {owner} FROM unnest(%(terms)s::text[]) term,
         LATERAL (SELECT {owner}, count(*) OVER () AS holders
                  FROM (SELECT {owner} FROM {table} WHERE key = term LIMIT 64) first) found
    GROUP BY {owner} ORDER BY sum(1 / sqrt(holders)) DESC, {owner} LIMIT {most}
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
        SELECT lesson_id FROM lesson_keys WHERE key = ANY(%(keys)s)
        UNION (SELECT lesson_id FROM lesson_vectors ORDER BY embedding <#> %(vector)b LIMIT 8)
        UNION ({_BY_WORDS.format(owner="lesson_id", table="lesson_keys", most=8)}))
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


def near_items(connection: Connection, vector: Any, terms: Sequence[str], own: str | None) -> list[Any]:
    """Other users' private items come back with a key and a cosine, and nothing else."""
    return connection.execute(_NEAR_ITEMS, {"vector": vector, "terms": list(terms), "own": own}).fetchall()


def lessons_near(
    connection: Connection, keys: Collection[str], vector: Any, terms: Sequence[str]
) -> list[Any]:
    return connection.execute(
        _LESSONS, {"keys": list(keys), "vector": vector, "terms": list(terms)}
    ).fetchall()


def attempts_to_read(connection: Connection, items: Collection[str], own: str | None) -> list[Any]:
    """The latest pending attempts on each item, and the latest of any kind on its own."""
    ids = """SELECT attempt_id FROM unnest(%(items)s::text[]) item,
                 LATERAL (SELECT attempt_id FROM pending WHERE item_key = item
                          ORDER BY seq DESC LIMIT 100) latest
             UNION (SELECT id FROM attempts WHERE item_key = %(own)s ORDER BY at DESC LIMIT 100)"""
    return connection.execute(_VERSIONED.format(ids=ids), {"items": list(items), "own": own}).fetchall()


def attempts_around(connection: Connection, attempts: Collection[str]) -> list[Any]:
    """The attempts recorded just before and after these."""
    ids = """SELECT id FROM attempts WHERE seq = ANY(ARRAY(
                 SELECT DISTINCT generate_series(seq - 24, seq + 24) FROM attempts WHERE id = ANY(%s)))"""
    return connection.execute(_VERSIONED.format(ids=ids), [list(attempts)]).fetchall()


def bans_on(connection: Connection, item: str) -> list[Any]:
    query = "SELECT action, environment, attempt_id FROM bans WHERE item_key = %s ORDER BY at, id"
    return connection.execute(query, [item]).fetchall()
