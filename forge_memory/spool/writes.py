"""A write as the spool keeps it: a request's kind and its cleaned arguments, with its id fixed."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from dream.model import digest


@dataclass(frozen=True, kw_only=True)
class Write:
    kind: str
    id: str
    arguments: dict[str, Any] = field(default_factory=dict)
    on: dict[str, Any] = field(default_factory=dict)
    """How to get the handle that the call was made on: a run and an item, an attempt, or a user's facts."""
    fresh_id: bool = False
    """The client made the id up, so whatever is stored under it is this write."""
    subjects: list[str] = field(default_factory=list)
    """Digests, as in the receipts of erasures, of each thing whose erasure takes this write along."""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    instance: str | None = None
    """Tells the skill that it was meant for from a later one of the same name."""


def subjects(
    *, user: str | None = None, item: str | None = None, attempt: str | None = None, lesson: str | None = None
) -> list[str]:
    given = {"user": user, "item": item, "attempt": attempt, "lesson": lesson}
    named = [{kind: id} for kind, id in given.items() if id is not None]
    if user is not None and item is not None:
        named.append({"user": user, "item": item})
    return list(map(digest, named))
