"""A write as the spool keeps it: a public call, with its arguments checked and masked and its id fixed."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from dream.model import digest
from forge_memory.core.errors import NotFoundError, VersionError
from forge_memory.core.records import NO_PACKET

if TYPE_CHECKING:
    from forge_memory.client.memory import Memory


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


def apply(memory: "Memory", write: Write) -> None:
    """Make the call. Making it again changes nothing."""
    on, arguments = write.on, dict(write.arguments)
    match write.kind:
        case "run":
            memory.run(**on["run"])
        case "close":
            memory.run(**on["run"]).close()
        case "record":
            item = memory.run(**on["run"]).item(**on["item"])
            try:
                item.record(**arguments, id=write.id)
            except NotFoundError:
                # A restore or a failover may have lost the packet. The attempt is worth more than its link.
                arguments["packet"] = NO_PACKET
                item.record(**arguments, id=write.id)
        case "verdict":
            memory.attempt(on["attempt"]).verdict(**arguments, id=write.id)
        case "reflect":
            memory.attempt(on["attempt"]).reflect(**arguments, id=write.id)
        case "teach":
            memory.teach(**arguments, id=write.id)
        case "remember":
            memory.facts(**on).remember_many(arguments["facts"])
        case "correct":
            for fact in arguments["facts"]:
                memory.facts(**on).correct(arguments["fact_id"], **fact)
        case _:
            raise VersionError(f"The spool holds a write of the kind {write.kind!r}. Upgrade Forge Memory.")
