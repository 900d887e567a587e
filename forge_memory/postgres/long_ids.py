"""A stand-in for an id that does not fit into an index beside another. The row's `body` keeps the id itself.

An entry of a B-tree holds 2,704 bytes, and each of two ids may have 500 characters of four bytes.
"""

import hashlib
from collections.abc import Iterable
from typing import LiteralString

_MOST_BYTES = 2_640

ID_AS_GIVEN: LiteralString = "(CASE WHEN length(id) > 500 THEN body->>'id' ELSE id END)"


def stand_in(id: str) -> str:
    """Longer than any id may be, so that it is never taken for one."""
    return hashlib.sha512(id.encode()).hexdigest() * 4


def stored_as(id: str, beside: str) -> str:
    return id if len(id.encode()) + len(beside.encode()) <= _MOST_BYTES else stand_in(id)


def stored_forms(ids: Iterable[str], beside: str) -> list[str]:
    """An earlier release stored a long id as it is, wherever Postgres could compress it."""
    return list({form for id in ids for form in (id, stored_as(id, beside))})
