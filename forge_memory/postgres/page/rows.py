"""Rows as the page receives them."""

from typing import Any, LiteralString

from forge_memory.postgres.connections import Connection

Row = dict[str, Any]

HAS_EVERY_WORD: LiteralString = """
    NOT EXISTS (SELECT FROM unnest(%(words)s::text[]) word WHERE strpos(lower({text}), lower(word)) = 0)
"""


def rows(connection: Connection, query: LiteralString, parameters: Any = None) -> list[Row]:
    return [row._asdict() for row in connection.execute(query, parameters, prepare=False)]


def within(total: int, offset: int, limit: int) -> int:
    """The last page stands in for one past the end, as when its last row has just been decided."""
    return offset if offset < total else max(total - 1, 0) // limit * limit


def page(connection: Connection, query: LiteralString, values: Row, offset: int, limit: int) -> Row:
    """A stretch of an ordered query, and how many rows the whole has."""
    total = rows(connection, f"SELECT count(*) AS total FROM ({query}) whole", values)[0]["total"]
    offset = within(total, offset, limit)
    stretch = values | {"offset": offset, "limit": limit}
    found = rows(connection, f"{query} OFFSET %(offset)s LIMIT %(limit)s", stretch)
    return {"rows": found, "total": total, "offset": offset, "limit": limit}
