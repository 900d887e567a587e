"""How far the graph has come in each skill's journal."""

from collections.abc import Collection

from neo4j import Query

from forge_memory.core.settings import Settings
from forge_memory.graph.connection import graph_session
from forge_memory.graph.ids import skill_uuid

_SECONDS = 2
_READ = """MATCH (skill:Entity) WHERE skill.uuid IN $uuids
           RETURN skill.group_id AS skill, skill.instance AS instance, skill.position AS position"""


def positions(settings: Settings, skills: Collection[str]) -> dict[str, dict[str, int]]:
    """By skill, then by instance: what the graph holds may be of an earlier skill of the same name."""
    with graph_session(settings, read_only=True) as session:
        rows = session.run(Query(_READ, timeout=_SECONDS), uuids=[skill_uuid(each) for each in skills])
        return {row["skill"]: {row["instance"]: row["position"]} for row in rows}
