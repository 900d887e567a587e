"""The nodes and edges that stand for facts. One login reads every group, so a user's text stays out."""

from collections.abc import Sequence

from forge_memory.core.fact_records import Fact
from forge_memory.core.terms import fold
from forge_memory.graph.graphiti import EntityEdge
from forge_memory.graph.ids import uuid_of
from forge_memory.graph.shape import Subgraph


def subgraph_of_facts(skill: str, owner: str, facts: Sequence[Fact]) -> Subgraph:
    subgraph = Subgraph(skill)
    nodes = {
        id: node for fact in facts for node in [_add_fact(subgraph, owner, fact)] for id in fact.statements
    }
    for fact in facts:
        edges: list[tuple[str, str, str | None]] = [
            ("ABOUT", "", _add_subject(subgraph, owner, name)) for name in fact.entities
        ]
        edges += [("REPLACES", "", nodes.get(id)) for id in fact.supersedes]
        edges += [("DISPUTES", "", nodes.get(id)) for id in fact.conflicts_with if fact.id < id]
        edges += [("LINKS_TO", link.type, nodes.get(link.to)) for link in fact.links]
        subgraph.edges += (
            EntityEdge(
                uuid=uuid_of(skill, name, nodes[fact.id], other, type),
                group_id=skill,
                source_node_uuid=nodes[fact.id],
                target_node_uuid=other,
                name=name,
                fact="",
                created_at=fact.created_at,
                valid_at=fact.valid_from,
                invalid_at=fact.valid_until,
                expired_at=fact.updated_at if fact.state == "superseded" else None,
                attributes={"type": type} if type else {},
            )
            for name, type, other in dict.fromkeys(edges)
            if other
        )
    return subgraph


def _add_fact(subgraph: Subgraph, owner: str, fact: Fact) -> str:
    attributes = {
        "owner": owner,
        "id": fact.id,
        "kind": fact.kind,
        "state": _state(fact),
        "confidence": fact.confidence,
    }
    text = "" if fact.user else fact.normalized
    uuid = uuid_of(subgraph.skill, "Fact", owner, fact.id)
    return subgraph.add_entity(uuid, "Fact", fact.id, text, attributes, fact.created_at)


def _add_subject(subgraph: Subgraph, owner: str, name: str) -> str:
    uuid = uuid_of(subgraph.skill, "Subject", owner, fold(name))
    return subgraph.add_entity(uuid, "Subject", name, "", {"owner": owner})


def _state(fact: Fact) -> str:
    """No clock is read, so that a rebuild gives the same. The edges' times say when a fact holds."""
    if fact.archived_at:
        return "archived"
    return "replaced" if fact.superseded_by and fact.state != "superseded" else fact.state
