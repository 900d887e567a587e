"""The choices that are stored with a skill, so that every client and worker follows them."""

from forge_memory.postgres.connections import Connection, one

KEEPS_NOTES = "NOT EXISTS (SELECT FROM options WHERE name = 'notes' AND value = 'false')"


def keeps_notes(connection: Connection) -> bool:
    return bool(one(connection, f"SELECT {KEEPS_NOTES} AS is_on").is_on)


def set_notes(connection: Connection, is_on: bool) -> None:
    """Within a pass. The next one derives everything again, with notes or without."""
    if keeps_notes(connection) == is_on:
        return
    connection.execute(
        """INSERT INTO options VALUES ('notes', to_jsonb(%s::boolean))
           ON CONFLICT (name) DO UPDATE SET value = excluded.value""",
        [is_on],
    )
    connection.execute("UPDATE skill SET dream_version = NULL")
