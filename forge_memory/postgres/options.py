"""The choices that are stored with a skill, so that every client and worker follows them."""

from forge_memory.postgres.connections import Connection, one

KEEPS_NOTES = "NOT EXISTS (SELECT FROM options WHERE name = 'notes' AND value = 'false')"


def keeps_notes(connection: Connection) -> bool:
    return bool(one(connection, f"SELECT {KEEPS_NOTES} AS is_on").is_on)
