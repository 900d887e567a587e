"""Run a statement that counts over many rows."""

from collections.abc import Mapping
from typing import Any

from forge_memory.postgres.connections import Connection


def count_over(connection: Connection, query: Any, values: Mapping[str, object]) -> list[Any]:
    """Postgres may take a grouped result for a few rows, and then read one whole for each row of another."""
    connection.execute("SET LOCAL enable_nestloop = off")
    rows = connection.execute(query, values, prepare=False).fetchall()
    connection.execute("SET LOCAL enable_nestloop TO DEFAULT")
    return rows
