"""Write the words and vectors that recall finds items and lessons by."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from psycopg import sql

from forge_memory.core.errors import VersionError
from forge_memory.postgres.connections import Connection, one

_OWNER_COLUMN = {"item_terms": "item_key", "lesson_keys": "lesson_id"}


def require_embedder(connection: Connection, name: str) -> None:
    """The first embedder that a skill is used with is the only one, until it is embedded again."""
    stored, on_replica = one(connection, "SELECT embedder, pg_is_in_recovery() AS on_replica FROM skill")
    if stored is None and on_replica:
        return
    if stored is None:
        stored = one(
            connection, "UPDATE skill SET embedder = coalesce(embedder, %s) RETURNING embedder", [name]
        )[0]
    if stored != name:
        raise VersionError(
            f"This skill's vectors are from {stored!r}, but the settings name {name!r}. "
            "Set FORGE_MEMORY_EMBEDDER_URL and _MODEL as they were, "
            "or run `forge-memory reembed` to change the model."
        )


def index_item(connection: Connection, item: str, vector: Any, terms: Collection[str]) -> None:
    # The row lock makes two writers of one item take turns.
    connection.execute("UPDATE items SET indexed = true WHERE key = %s", [item])
    connection.execute(
        """WITH vector AS (
               INSERT INTO item_vectors VALUES (%(item)s, %(vector)b)
               ON CONFLICT (item_key) DO UPDATE SET embedding = excluded.embedding),
           outdated AS (
               DELETE FROM item_terms WHERE item_key = %(item)s AND key <> ALL(%(terms)b::text[]))
           INSERT INTO item_terms SELECT unnest(%(terms)b::text[]), %(item)s ON CONFLICT DO NOTHING""",
        {"item": item, "vector": vector, "terms": list(terms)},
    )


def refile(
    connection: Connection,
    table: Literal["item_terms", "lesson_keys"],
    keys: Mapping[str, Collection[str]],
) -> None:
    """Make these the keys of each owner, writing only the difference."""
    names = {"table": sql.Identifier(table), "owner": sql.Identifier(_OWNER_COLUMN[table])}
    read = sql.SQL("SELECT key, {owner} FROM {table} WHERE {owner} = ANY(%s)").format(**names)
    stored = {(key, owner) for key, owner in connection.execute(read, [list(keys)], prepare=False)}
    wanted = {(key, owner) for owner, each in keys.items() for key in each}
    delete = sql.SQL(
        "DELETE FROM {table} WHERE (key, {owner}) IN (SELECT * FROM unnest(%b::text[], %b::text[]))"
    )
    insert = sql.SQL("INSERT INTO {table} SELECT * FROM unnest(%b::text[], %b::text[])")
    for statement, pairs in ((delete, sorted(stored - wanted)), (insert, sorted(wanted - stored))):
        if pairs:
            columns = [list(each) for each in zip(*pairs, strict=True)]
            connection.execute(statement.format(**names), columns, prepare=False)


def set_lesson_vectors(connection: Connection, vectors: Mapping[str, Any], removed: Collection[str]) -> None:
    connection.execute("DELETE FROM lesson_vectors WHERE lesson_id = ANY(%s)", [[*vectors, *removed]])
    connection.cursor().executemany("INSERT INTO lesson_vectors VALUES (%s, %b)", list(vectors.items()))
