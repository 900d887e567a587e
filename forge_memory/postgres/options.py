"""The choices that are stored with a skill, so that every client and worker follows them."""

from typing import Literal, get_args

from psycopg.types.json import Jsonb

from forge_memory.core.retention import FOREVER, Days
from forge_memory.postgres.connections import Connection, one, value

Period = Literal["keep_packets_days", "keep_outputs_days"]
PERIODS: tuple[Period, ...] = get_args(Period)

KEEPS_NOTES = "NOT EXISTS (SELECT FROM options WHERE name = 'notes' AND value = 'false')"


def keeps_notes(connection: Connection) -> bool:
    return bool(one(connection, f"SELECT {KEEPS_NOTES} AS is_on").is_on)


def set_notes(connection: Connection, is_on: bool) -> None:
    """Within a pass. The next one derives everything again, with notes or without."""
    if keeps_notes(connection) == is_on:
        return
    store(connection, "notes", is_on)
    connection.execute("UPDATE skill SET dream_version = NULL")


def days(connection: Connection, period: Period) -> Days:
    stored: Days | None = value(connection, "SELECT value FROM options WHERE name = %s", period)
    return stored or FOREVER


def store(connection: Connection, name: str, choice: object) -> None:
    query = "INSERT INTO options VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
    connection.execute(query, [name, Jsonb(choice)])
