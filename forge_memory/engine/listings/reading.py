"""The one way in which a listing reads."""

from contextlib import AbstractContextManager

from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill


def reading(skill: Skill, reader: str | None) -> AbstractContextManager[Connection]:
    """One snapshot: of the shared rows and the reader's own or, with no reader, of all."""
    return skill.database.transaction(user=reader, all_users=reader is None, snapshot=True)
