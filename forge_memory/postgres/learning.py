"""What `learn` asks of a skill, to tell what is new."""

from collections.abc import Collection, Mapping
from datetime import datetime

from psycopg import sql

from dream.model import digest
from forge_memory.postgres.connections import Connection

_WRITTEN_AT = {"attempts": "recorded_at", "verdicts": "at", "reflections": "at"}


def marks_of(connection: Connection, earlier: Mapping[str, tuple[int, str]]) -> dict[str, tuple[int, str]]:
    """The number and digest of each table's newest row, or of the row that `earlier` names, if it is there.

    A skill that still has these has every row that came before them, but for those that were erased.
    """
    marks = {}
    for table, time in _WRITTEN_AT.items():
        query = sql.SQL("SELECT seq, id, {} FROM {} WHERE seq = coalesce(%s, seq) ORDER BY seq DESC LIMIT 1")
        wanted = earlier[table][0] if table in earlier else None
        names = sql.Identifier(time), sql.Identifier(table)
        for seq, id, at in connection.execute(query.format(*names), [wanted], prepare=False):
            marks[table] = seq, digest(id, at.isoformat())
    return marks


def erasure_times(connection: Connection, subjects: Collection[str]) -> dict[str, datetime]:
    """Those of these digests that name something erased, each with its last erasure."""
    query = "SELECT subject_digest, max(at) FROM erasures WHERE subject_digest = ANY(%b) GROUP BY 1"
    return dict(connection.execute(query, [list(subjects)], prepare=False).fetchall())
