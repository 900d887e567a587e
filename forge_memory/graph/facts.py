"""Keep facts' entities and edges in the graph. A user's are replaced whole whenever they have written."""

from neo4j import Session

from forge_memory.graph.ids import skill_uuid, uuid_of
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.facts import log, projection


def sync_facts(session: Session, connection: Connection, skill: str) -> None:
    """The Skill node lists each user's version, and moves in the same write as their nodes."""
    wanted, held = marks(connection, skill), held_marks(session, skill)
    if held == wanted.keys():
        return
    with session.begin_transaction() as transaction:
        transaction.run(
            "MATCH (node:Entity {group_id: $skill}) WHERE node.owner IN $owners DETACH DELETE node",
            skill=skill,
            owners=[mark.split()[0] for mark in held ^ wanted.keys()],
        ).consume()
        for user in (wanted[mark] for mark in wanted.keys() - held):
            if facts := projection.connected(connection, user):
                from forge_memory.graph.fact_shape import subgraph_of_facts
                from forge_memory.graph.writer import save

                save(transaction, subgraph_of_facts(skill, owner_of(skill, user), facts))
        transaction.run(
            "MATCH (skill:Entity {uuid: $uuid}) SET skill.fact_versions = $marks",
            uuid=skill_uuid(skill),
            marks=sorted(wanted) or None,
        ).consume()


def owner_of(skill: str, user: str) -> str:
    """Stands for a user, whose name stays out of the graph."""
    return uuid_of(skill, "User", user)


def marks(connection: Connection, skill: str) -> dict[str, str]:
    """Each user, by a text that changes whenever their facts do."""
    users = log.users(connection)
    return {f"{owner_of(skill, user)} {epoch} {version}": user for user, (epoch, version) in users.items()}


def held_marks(session: Session, skill: str) -> set[str]:
    query = "MATCH (skill:Entity {uuid: $uuid}) RETURN skill.fact_versions AS marks LIMIT 1"
    row = session.run(query, uuid=skill_uuid(skill)).single()
    return set(row["marks"] or ()) if row else set()
