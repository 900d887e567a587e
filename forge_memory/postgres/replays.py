"""What a client asks before it replays the writes that waited out an outage."""

from datetime import datetime

from forge_memory.postgres.connections import one
from forge_memory.postgres.database import Database


def instance_once_writable(database: Database) -> str:
    """Waits as a writer would, so that a server which answers but holds writers up does not count as back."""
    with database.transaction() as connection:
        connection.execute("LOCK TABLE packets, attempts IN ROW EXCLUSIVE MODE")
        return str(one(connection, "SELECT instance::text FROM skill").instance)


def was_restored(database: Database) -> bool:
    return bool(database.read("SELECT 1 AS found FROM skill WHERE restored_from IS NOT NULL"))


def erased_since(database: Database, moment: datetime) -> set[str]:
    """The digests of what was erased, and of the statements that went with it."""
    rows = database.read(
        """SELECT subject_digest FROM erasures WHERE at > %(moment)s
           UNION ALL SELECT digest FROM fact_tombstones
           WHERE at > %(moment)s AND EXISTS (SELECT FROM erasures WHERE at > %(moment)s)""",
        {"moment": moment},
    )
    return {row[0] for row in rows}
