"""Run a query, and compare its rows with the gold's.

Rows are compared as multisets, or in order if the gold has an ORDER BY. Columns may come in any order, as in
Spider's own test suite, but there must be as many. Numbers are compared to six decimal places.
"""

import re
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence

Row = tuple[object, ...]

SECONDS = 5.0
_READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE)


class Database:
    """In memory, and read-only once its script has run."""

    def __init__(self, script: str, seconds: float = SECONDS) -> None:
        self._seconds = seconds
        self._connection = sqlite3.connect(":memory:")
        self._connection.executescript(script)
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1_000_000)
        self._connection.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in _READS else sqlite3.SQLITE_DENY
        )

    def returns_rows(self, query: str) -> bool:
        try:
            return bool(self._rows(query, most=1))
        except sqlite3.Error:
            return False

    def fault(self, query: str, gold: str) -> str | None:
        """Why the query is wrong, or None if it is right."""
        wanted = self._rows(gold)
        try:
            rows = self._rows(query, most=len(wanted) + 1)
        except (sqlite3.Error, ValueError) as error:
            return f"The query failed: {error}"
        if _same(rows, wanted, ordered=bool(_ORDER_BY.search(gold))):
            return None
        return f"Its rows begin {rows[:3]}, and the gold's {len(wanted)} begin {wanted[:3]}."

    def _rows(self, query: str, most: int | None = None) -> list[Row]:
        deadline = time.monotonic() + self._seconds
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        cursor = self._connection.execute(query)
        rows = cursor.fetchmany(most) if most else cursor.fetchall()
        return [tuple(round(cell, 6) if isinstance(cell, float) else cell for cell in row) for row in rows]


def _same(rows: Sequence[Row], wanted: Sequence[Row], *, ordered: bool) -> bool:
    if not rows or len(rows) != len(wanted) or len(rows[0]) != len(wanted[0]):
        return False
    width = len(wanted[0])

    def completes(columns: tuple[int, ...]) -> bool:
        """Whether these columns match the gold's first ones, and the rest can be matched after them."""
        ours = [tuple(row[column] for column in columns) for row in rows]
        golds = [row[: len(columns)] for row in wanted]
        if ours != golds and (ordered or Counter(ours) != Counter(golds)):
            return False
        rest = [column for column in range(width) if column not in columns]
        return not rest or any(completes((*columns, column)) for column in rest)

    return completes(())
