"""Keep facts' entities and edges in the graph. A user's are replaced whole whenever they have written."""

from collections.abc import Iterable

from neo4j import Session, Transaction
from neo4j.exceptions import Neo4jError

from forge_memory.core.fact_records import Fact
from forge_memory.graph.connection import refuses_the_data, warn_left_out
from forge_memory.graph.ids import skill_uuid, uuid_of
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.facts import log, projection


def sync_facts(session: Session, connection: Connection, skill: str) -> None:
    """The Skill node lists each user's version, and moves in the same write as their nodes."""
    wanted, held = marks(connection, skill), held_marks(session, skill)
    if held == wanted.keys():
        return
    outdated = [mark.split()[0] for mark in held ^ wanted.keys()]
    users = [wanted[mark] for mark in wanted.keys() - held]
    try:
        with session.begin_transaction() as transaction:
            _delete(transaction, skill, outdated)
            for user in users:
                _save(transaction, skill, user, projection.connected(connection, user))
            _mark(transaction, skill, wanted)
        return
    except Neo4jError as error:
        if not refuses_the_data(error):
            raise
    # What was erased goes first, whatever becomes of the rest.
    with session.begin_transaction() as transaction:
        _delete(transaction, skill, outdated)
        _mark(transaction, skill, held & wanted.keys())
    for user in users:
        facts = _accepted(session, skill, user, projection.connected(connection, user))
        with session.begin_transaction() as transaction:
            _save(transaction, skill, user, facts)
    with session.begin_transaction() as transaction:
        _mark(transaction, skill, wanted)


def _accepted(session: Session, skill: str, user: str, facts: list[Fact]) -> list[Fact]:
    """Those that Neo4j takes, found by trying halves."""
    try:
        with session.begin_transaction() as transaction:
            _save(transaction, skill, user, facts)
            transaction.rollback()
    except Neo4jError as error:
        if not refuses_the_data(error):
            raise
        if len(facts) == 1:
            warn_left_out(f"The fact {facts[0].id}", error)
            return []
        halves = facts[: len(facts) // 2], facts[len(facts) // 2 :]
        return [fact for half in halves for fact in _accepted(session, skill, user, half)]
    return facts


def _delete(transaction: Transaction, skill: str, owners: list[str]) -> None:
    query = "MATCH (node:Entity {group_id: $skill}) WHERE node.owner IN $owners DETACH DELETE node"
    transaction.run(query, skill=skill, owners=owners).consume()


def _save(transaction: Transaction, skill: str, user: str, facts: list[Fact]) -> None:
    if facts:
        from forge_memory.graph.fact_shape import subgraph_of_facts
        from forge_memory.graph.writer import save

        save(transaction, subgraph_of_facts(skill, owner_of(skill, user), facts))


def _mark(transaction: Transaction, skill: str, marks: Iterable[str]) -> None:
    query = "MATCH (skill:Entity {uuid: $uuid}) SET skill.fact_versions = $marks"
    transaction.run(query, uuid=skill_uuid(skill), marks=sorted(marks) or None).consume()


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
