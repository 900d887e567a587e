"""The Skill node, which records how much of the journal its group holds."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from neo4j import Query, Session, Transaction
from neo4j.time import DateTime

from forge_memory.core.errors import UnavailableError
from forge_memory.core.settings import Settings
from forge_memory.graph.connection import graph_session
from forge_memory.graph.ids import skill_uuid

LAYOUT = 5
"""Raise this when the graph's shape changes: the next sync then rebuilds each group."""


_SECONDS = 2
_POSITIONS = """MATCH (skill:Entity) WHERE skill.uuid IN $uuids
                RETURN skill.group_id AS skill, skill.instance AS instance, skill.position AS position"""


@dataclass(frozen=True, kw_only=True)
class Marker:
    instance: str
    layout: int = LAYOUT
    embedder: str | None = None
    dream: int = 0
    position: int = 0
    position_at: datetime | None = None
    """When that entry was written. After a restore from backup, another may have its position."""


def read(session: Session, skill: str) -> Marker | None:
    row = session.run(
        """MATCH (skill:Entity {uuid: $uuid})
           RETURN skill {.instance, .layout, .embedder, .dream, .position, .position_at} AS marker LIMIT 1""",
        uuid=skill_uuid(skill),
    ).single()
    if row is None:
        return None
    said = row["marker"]
    if not isinstance(said["position"], int):
        return None
    at = said["position_at"]
    return Marker(**said | {"position_at": at.to_native() if isinstance(at, DateTime) else None})


def move(transaction: Transaction, skill: str, old: Marker, new: Marker) -> None:
    """Refuses if the marker has moved, as it can when a writer loses its connection to Postgres."""
    moved = transaction.run(
        # The first SET locks the node, so that what is compared cannot change before the commit.
        """MATCH (skill:Entity {uuid: $uuid}) SET skill.uuid = $uuid
           WITH skill WHERE skill.instance = $old.instance AND skill.position = $old.position
           SET skill += $new RETURN skill.uuid""",
        uuid=skill_uuid(skill),
        old={"instance": old.instance, "position": old.position},
        new=asdict(new) | {"position_at": new.position_at and new.position_at.astimezone(UTC)},
    )
    if not list(moved):
        raise UnavailableError(f"Another process changed the graph of {skill!r} in mid-write. Try again.")


def positions(settings: Settings, skills: Collection[str]) -> dict[str, dict[str, int]]:
    """By skill, then by instance: what the graph holds may be of an earlier skill of the same name."""
    with graph_session(settings, read_only=True) as session:
        rows = session.run(Query(_POSITIONS, timeout=_SECONDS), uuids=[skill_uuid(each) for each in skills])
        return {row["skill"]: {row["instance"]: row["position"]} for row in rows}
