"""The names of skills and roles, and the names and ids that follow from others."""

import re
from typing import Literal, get_args

from dream.model import digest
from forge_memory.core.errors import InvalidInputError

OWN_DATABASE = "forge_memory"
LONGEST_NAME = 48

Role = Literal["proposer", "agent", "reviewer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""

_SPELLING = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_RESERVED = {"admin", "public", "information_schema"}


def skill_name(given: object) -> str:
    """The one spelling that is the schema and the graph's group_id."""
    if not isinstance(given, str) or len(given) > LONGEST_NAME or not _SPELLING.fullmatch(given):
        raise InvalidInputError(
            f"{str(given)[:80]!r} cannot name a skill. "
            f"Use letters, digits, - and _, a letter first, {LONGEST_NAME} at most."
        )
    name = given.lower().replace("-", "_")
    if name in _RESERVED or name.startswith("pg_"):
        raise InvalidInputError(
            f"The name {given!r} is reserved by Postgres or Forge Memory. Choose another."
        )
    return name


def first_verdict_id(attempt: str) -> str:
    return f"V-{digest(attempt)}"


def reflection_id(attempt: str, text: str) -> str:
    return f"R-{digest(attempt, text)}"
