"""Recall at ten times the lessons.

Dreaming that many would take an hour, so the large store is the small one, whole, and nine altered copies
of what recall searches. A copy has ids of its own. Each of its words is swapped for one about as common, and
its vectors are mirrored, so its items are strangers to the original's but lie in the same crowd.
"""

import contextlib
import re
import secrets
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
import psycopg
from pgvector.psycopg import register_vector
from psycopg import sql

from benchmarks.speed import lessons, servers, stores
from benchmarks.speed.contest import CALLS_A_ROUND
from benchmarks.speed.figures import Step, interleaved
from benchmarks.speed.vectors import Embedder
from forge_memory import Memory
from forge_memory.core.vectors import Vectors
from forge_memory.postgres import neighbours
from forge_memory.postgres.connections import vector_schema

TIMES = 10
_KEPT_AXES = 16
"""The first principal axes tell one kind of work from another."""
_OWNERS = {"item_vectors": "item_key", "lesson_vectors": "lesson_id"}
_SWAPPED = "coalesce((SELECT new FROM swaps WHERE old = source.key AND copy = {n}), key || {mark})"
_RENAMED = r"""regexp_replace(body::text, '("item": ?"\w+|"L-\w+)"', '\1' || {mark} || '"', 'g')::json"""
_ALTERED = {
    "items": {"key": "key || {mark}", "id": "id || {mark}"},
    "lessons": {"id": "id || {mark}", "body": _RENAMED},
    "sources": {"lesson_id": "lesson_id || {mark}", "body": _RENAMED},
    "trials": {"lesson_id": "lesson_id || {mark}", "item_key": "item_key || {mark}", "body": _RENAMED},
    "item_terms": {"item_key": "item_key || {mark}", "key": _SWAPPED},
    "lesson_keys": {"lesson_id": "lesson_id || {mark}", "key": _SWAPPED},
}
# The commonest keys stay as they are. Items' keys, and keys with one holder, are a copy's own.
_SWAPS = """
    CREATE TEMPORARY TABLE swaps AS
    WITH ranked AS (
        SELECT key, row_number() OVER (ORDER BY count(*) DESC, key) AS rank
        FROM (SELECT key FROM {0}.item_terms UNION ALL SELECT key FROM {0}.lesson_keys) every
        WHERE key NOT IN (SELECT key FROM {0}.items) GROUP BY key HAVING count(*) > 1)
    SELECT one.key AS old, copy, other.key AS new
    FROM ranked one CROSS JOIN generate_series(1, {1}) copy
    JOIN ranked other ON other.rank = one.rank + CASE WHEN one.rank > 200 THEN copy ELSE 0 END;
    CREATE INDEX ON swaps (old, copy) INCLUDE (new)"""
_COLUMNS = """
    SELECT table_name, array_agg(column_name::text) FROM information_schema.columns
    WHERE table_schema = %s AND is_generated = 'NEVER' AND table_name NOT IN ('alembic_version', 'skill')
    GROUP BY table_name"""
_INDEXES = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid)
    FROM pg_index JOIN pg_class ON oid = indrelid
    WHERE relnamespace = %s::regnamespace AND NOT indisunique"""


def measure(size: int, rounds: int) -> dict[str, Any]:
    embedder, families = Embedder(stores.folder()), lessons.families_for(size)
    small, large = stores.lesson_store(size, embedder), stores.opened(f"lessons_{size}_tenfold", embedder)
    if not stores.live_lessons(large):
        multiply(small.skill, large.skill, TIMES)
    if not rounds:
        return {}
    seed, both = secrets.token_hex(4), {"small": small, "large": large}

    def step(memory: Memory) -> Step:
        harness = lessons.Harness(memory, families, seed)
        return lambda _: {"recall": [embedder.timed(harness.recall()) for _ in range(CALLS_A_ROUND)]}

    times, _ = interleaved({name: step(memory) for name, memory in both.items()}, rounds)
    with embedder.loading():
        shares = {name: _share_found(memory, families, rounds * 10) for name, memory in both.items()}
    return {name: {"held": stores.live_lessons(both[name]), **times[name], **shares[name]} for name in both}


def multiply(source: str, target: str, times: int) -> None:
    """Fill an empty skill, in one transaction. It takes a superuser."""
    stores.tell(f"{target}: copying {source}")
    with psycopg.connect(servers.postgres_url()) as connection:
        connection.execute("SELECT set_config('search_path', %s, false)", [vector_schema(connection)])
        register_vector(connection)
        connection.execute("SET session_replication_role = replica; SET maintenance_work_mem = '1GB'")
        indexes = connection.execute(_INDEXES, [target]).fetchall()
        for name, _ in indexes:
            connection.execute(f"DROP INDEX {name}")
        connection.execute(sql.SQL(_SWAPS).format(sql.Identifier(source), times - 1))
        for table, columns in connection.execute(_COLUMNS, [source]).fetchall():
            for copy in range(times if table in _ALTERED else 1):
                connection.execute(_copying(source, target, table, columns, copy))
        _copy_vectors(connection, source, target, times)
        stores.tell(f"{target}: building the indexes")
        for _, definition in indexes:
            connection.execute(definition)
        connection.execute(sql.SQL("SELECT {}.advance_identities()").format(sql.Identifier(target)))
    servers.analyse("forge", target)


def mirror(vectors: Vectors, times: int) -> Iterator[Vectors]:
    """Copies that keep the distances between the vectors, and their spread along every principal axis."""
    axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1]
    for copy in range(1, times):
        signs = np.random.default_rng(copy).choice(np.array([-1, 1], "f4"), axes.shape[1])
        signs[:_KEPT_AXES] = 1
        yield (vectors @ axes * signs) @ axes.T


def _copying(source: str, target: str, table: str, columns: list[str], copy: int) -> sql.Composed:
    altered = _ALTERED[table] if copy else {}
    values = (
        sql.SQL(altered[name]).format(mark=f"x{copy}", n=copy) if name in altered else sql.Identifier(name)
        for name in columns
    )
    return sql.SQL("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM {} source").format(
        sql.Identifier(target, table),
        sql.SQL(", ").join(map(sql.Identifier, columns)),
        sql.SQL(", ").join(values),
        sql.Identifier(source, table),
    )


def _copy_vectors(connection: psycopg.Connection[Any], source: str, target: str, times: int) -> None:
    def statement(text: str, schema: str, table: str) -> sql.Composed:
        return sql.SQL(text).format(sql.Identifier(_OWNERS[table]), sql.Identifier(schema, table))

    read = "SELECT {0}, embedding::real[] FROM {1}"
    rows = {
        name: connection.execute(statement(read, source, name), binary=True).fetchall() for name in _OWNERS
    }
    vectors = np.array([vector for each in rows.values() for _, vector in each], "f4")
    for copy, mirrored in enumerate(map(iter, mirror(vectors, times)), 1):
        for table, each in rows.items():
            write = statement("COPY {1} ({0}, embedding) FROM STDIN (FORMAT BINARY)", target, table)
            with connection.cursor().copy(write) as stream:
                stream.set_types(["text", "vector"])
                for owner, _ in each:
                    stream.write_row((f"{owner}x{copy}", next(mirrored)))


def _share_found(memory: Memory, families: int, questions: int) -> dict[str, Any]:
    """Of the lessons that recall serves when it compares every vector, the share that it serves as it is."""
    harness = lessons.Harness(memory, families, secrets.token_hex(4))
    calls = [harness.recall() for _ in range(questions)]
    served = [{lesson.id for lesson in call().lessons} for call in calls]
    with _comparing_every_vector():
        exact = [{lesson.id for lesson in call().lessons} for call in calls]
    found = sum(len(one & other) for one, other in zip(served, exact, strict=True))
    return {"share_found": found / sum(map(len, exact)), "questions": questions}


@contextlib.contextmanager
def _comparing_every_vector() -> Iterator[None]:
    """Postgres uses a vector index only to order by the bare distance."""
    nearest = re.compile(r"ORDER BY ([\w.]+ <#> %\(\w+\)[bs])")
    exact = {
        name: nearest.sub(r"ORDER BY (\1) + 0", text)
        for name, text in vars(neighbours).items()
        if isinstance(text, str) and nearest.search(text)
    }
    if not exact:
        raise RuntimeError("Recall's statements have changed, and this cannot make them exact.")
    with patch.dict(vars(neighbours), exact):
        yield
