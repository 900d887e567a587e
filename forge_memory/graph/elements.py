"""Nodes and edges in one plain form, as a subgraph would be stored and as the graph holds them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from neo4j import Session

if TYPE_CHECKING:
    from forge_memory.graph.shape import Subgraph

VECTORS = ("name_embedding", "fact_embedding")

_BY_UUID = """
    MATCH (n:Entity) WHERE n.uuid IN $uuids RETURN labels(n) AS kind, [] AS ends, properties(n) AS all
    UNION ALL MATCH (n:Episodic) WHERE n.uuid IN $uuids
    RETURN labels(n) AS kind, [] AS ends, properties(n) AS all
    UNION ALL MATCH (a)-[e:RELATES_TO]->(b) WHERE e.uuid IN $uuids
    RETURN [type(e)] AS kind, [a.uuid, b.uuid] AS ends, properties(e) AS all
    UNION ALL MATCH (a)-[e:MENTIONS]->(b) WHERE e.uuid IN $uuids
    RETURN [type(e)] AS kind, [a.uuid, b.uuid] AS ends, properties(e) AS all"""

# Communities and sagas are a stock client's, and so are their edges.
_OUTLINES = """
    CALL () { MATCH (n:Entity {group_id: $skill}) RETURN n
              UNION MATCH (n:Episodic {group_id: $skill}) RETURN n }
    CALL (n) {
        RETURN labels(n) AS kind, [] AS ends, n {.uuid, .name, .owner} AS all
        UNION ALL MATCH (n)-[e]->(b)
        RETURN [type(e)] AS kind, [n.uuid, b.uuid] AS ends,
               e {.uuid, .name, .lesson, owner: n.owner} AS all }
    RETURN kind, ends, all"""


@dataclass(frozen=True)
class Element:
    kind: frozenset[str]
    """A node's labels, or an edge's type."""
    ends: tuple[str, ...]
    properties: Mapping[str, Any]

    @property
    def uuid(self) -> str:
        return str(self.properties.get("uuid"))

    @property
    def title(self) -> str:
        """No name of a subject, as that may be a user's text."""
        said = self.properties
        if self.ends:
            of = f" of {said['lesson']}" if "lesson" in said else ""
            return f"{said.get('name') or min(self.kind)} edge{of} ({self.uuid})"
        label = min(self.kind - {"Entity"}, default="Entity")
        return f"{label} {said.get('name') if label in ('Lesson', 'Item', 'Episodic', 'Fact') else self.uuid}"


def intended(subgraph: "Subgraph") -> list[Element]:
    """What Graphiti's bulk writer makes of it."""
    elements = []
    for node in subgraph.entities.values():
        labels = sorted({"Entity", *node.labels})
        own = node.model_dump(exclude={"attributes"}) | {"labels": labels}
        elements.append(_element(labels, (), node.attributes | own))
    for episode in subgraph.episodes.values():
        own = episode.model_dump(exclude={"labels"}) | {"source": episode.source.value}
        elements.append(_element(["Episodic"], (), own))
    for edge in subgraph.edges:
        ends = edge.source_node_uuid, edge.target_node_uuid
        elements.append(
            _element(["RELATES_TO"], ends, edge.attributes | edge.model_dump(exclude={"attributes"}))
        )
    for mention in subgraph.mentions:
        own = mention.model_dump(include={"uuid", "group_id", "created_at"})
        ends = mention.source_node_uuid, mention.target_node_uuid
        elements.append(_element(["MENTIONS"], ends, own | subgraph.roles.get(mention.uuid, {})))
    return elements


def held(session: Session, uuids: Collection[str]) -> list[Element]:
    return [_element(*row) for row in session.run(_BY_UUID, uuids=list(uuids))]


def outlines(session: Session, skill: str) -> Iterator[Element]:
    """Everything in the group, with only the properties that say whose it is."""
    return (_element(*row) for row in session.run(_OUTLINES, skill=skill))


def _element(kind: Collection[str], ends: Collection[str], properties: Mapping[str, Any]) -> Element:
    plain = {
        name: value.to_native() if hasattr(value, "to_native") else value
        for name, value in properties.items()
        if value is not None
    }
    return Element(frozenset(kind), tuple(ends), plain)
