"""Cypher that reads or deletes parts of one group, and needs no Graphiti."""

from collections.abc import Collection

from neo4j import Session, Transaction

from dream.model import NEVER, Item
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.graph.ids import error_uuid, item_uuid, lesson_uuid, skill_uuid

_NODES_PER_DELETE = 2000
_OF_THE_WHOLE_LESSON = (
    *("LESSON", "EVIDENCE_IN", "USES", "SHOWED", "WARNS_OF", "FAILED_WITH", "GOT_PAST"),
    *("SUPERSEDES", "SIMILAR_TO", "CONFLICTS_WITH", "MERGED_INTO"),
)
"""The names of the edges that end at no item."""

INDEX = (
    "CREATE INDEX edges_of_a_lesson IF NOT EXISTS FOR ()-[e:RELATES_TO]-() ON (e.group_id, e.lesson, e.name)"
)
"""Without it, those few edges are found only among all of the lesson's thousands."""


class DamagedGroupError(ForgeMemoryError):
    """The group lacks a node that its marker vouches for, or has one twice."""


def delete(session: Session, skill: str) -> None:
    # The marker goes first, so that a group that is half deleted is never taken for a whole one.
    session.run("MATCH (skill:Entity {uuid: $uuid}) DETACH DELETE skill", uuid=skill_uuid(skill)).consume()
    # A stock client may have added communities and sagas, which quote the rest.
    for label in ("Episodic", "Entity", "Community", "Saga"):
        query = f"MATCH (node:{label} {{group_id: $skill}}) WITH node LIMIT $most DETACH DELETE node"
        while session.run(query, skill=skill, most=_NODES_PER_DELETE).consume().counters.nodes_deleted:
            pass


def items(session: Session, skill: str) -> list[Item]:
    rows = session.run(
        """MATCH (item:Entity:Item {group_id: $skill})
           RETURN item.key AS key, item.id AS id, item.title AS title, item.category AS category""",
        skill=skill,
    )
    return [Item(**row) for row in rows.data()]


def positions(session: Session, skill: str, lessons: Collection[str]) -> dict[str, int]:
    """Of the journal entry that each of these lessons was last written for."""
    rows = session.run(
        """UNWIND $uuids AS uuid MATCH (lesson:Entity {uuid: uuid}) WHERE lesson.position IS NOT NULL
           RETURN lesson.id, lesson.position""",
        uuids=[lesson_uuid(skill, id) for id in lessons],
    )
    return {row[0]: row[1] for row in rows}


def mentions(session: Session, skill: str, lesson: str) -> int:
    query = "MATCH (lesson:Entity {uuid: $uuid}) RETURN COUNT { (lesson)<-[:MENTIONS]-() }"
    return sum(session.run(query, uuid=lesson_uuid(skill, lesson)).value())


def episodes(transaction: Transaction, uuids: Collection[str]) -> list[str]:
    """Those of these that the graph has."""
    query = "UNWIND $uuids AS uuid MATCH (:Episodic {uuid: uuid}) RETURN uuid"
    return transaction.run(query, uuids=list(uuids)).value() if uuids else []


def vectors(transaction: Transaction, edges: Collection[str]) -> dict[str, list[float]]:
    rows = transaction.run(
        "MATCH ()-[edge:RELATES_TO]->() WHERE edge.uuid IN $edges RETURN edge.uuid, edge.fact_embedding",
        edges=list(edges),
    )
    return {uuid: vector for uuid, vector in rows if vector}


def evidence(
    transaction: Transaction, skill: str, lessons: Collection[str]
) -> dict[str, dict[str, bool | None]]:
    """The roles of the attempts that these lessons rest on, by the uuid of each mention."""
    rows = transaction.run(
        """UNWIND $uuids AS uuid MATCH (:Entity {uuid: uuid})<-[mention:MENTIONS]-()
           RETURN mention.uuid, mention.source, mention.passed""",
        uuids=[lesson_uuid(skill, id) for id in lessons],
    )
    return {uuid: {"source": source, "passed": passed} for uuid, source, passed in rows}


def edges(transaction: Transaction, skill: str, lessons: Collection[str]) -> dict[str, str]:
    """The digests of the edges that these lessons own, by uuid. Each ends at its lesson or at its error."""
    rows = transaction.run(
        """UNWIND $ends AS end
           MATCH (:Entity {uuid: end.uuid})-[edge:RELATES_TO]-() WHERE edge.lesson = end.lesson
           RETURN edge.uuid, edge.digest""",
        ends=[
            {"uuid": uuid(skill, id), "lesson": id} for id in lessons for uuid in (lesson_uuid, error_uuid)
        ],
    )
    return {row[0]: row[1] for row in rows}


def evidence_on(
    transaction: Transaction, skill: str, lesson: str, items: Collection[str]
) -> dict[str, dict[str, bool | None]]:
    """As `evidence`, for the attempts on some items."""
    rows = transaction.run(
        """UNWIND $items AS uuid MATCH (:Entity {uuid: uuid})<-[:MENTIONS]-(episode)
           CALL (episode) { MATCH (episode)-[mention:MENTIONS]->(end) RETURN mention, end.uuid AS end }
           WITH mention, end SKIP 0 WHERE end = $lesson
           RETURN mention.uuid, mention.source, mention.passed""",
        items=[item_uuid(skill, key) for key in items],
        lesson=lesson_uuid(skill, lesson),
    )
    return {uuid: {"source": source, "passed": passed} for uuid, source, passed in rows}


def edges_on(transaction: Transaction, skill: str, lesson: str, items: Collection[str]) -> dict[str, str]:
    """As `edges`, without those that end at other items."""
    rows = transaction.run(
        """UNWIND $items AS uuid MATCH (:Entity {uuid: uuid})-[edge:RELATES_TO]-() WHERE edge.lesson = $lesson
           RETURN edge.uuid AS uuid, edge.digest AS digest
           UNION ALL UNWIND $names AS name
           MATCH ()-[edge:RELATES_TO {group_id: $skill, lesson: $lesson, name: name}]->()
           RETURN edge.uuid AS uuid, edge.digest AS digest""",
        items=[item_uuid(skill, key) for key in items],
        names=list(_OF_THE_WHOLE_LESSON),
        skill=skill,
        lesson=lesson,
    )
    return {row[0]: row[1] for row in rows}


def delete_edges(transaction: Transaction, edges: Collection[str]) -> set[str]:
    """Returns their ends."""
    if not edges:
        return set()
    rows = transaction.run(
        """UNWIND $uuids AS uuid MATCH (source)-[edge:RELATES_TO {uuid: uuid}]->(target)
           DELETE edge RETURN source.uuid, target.uuid""",
        uuids=list(edges),
    )
    return {uuid for row in rows for uuid in row}


def delete_mentions(transaction: Transaction, mentions: Collection[str]) -> list[str]:
    """Returns their episodes."""
    if not mentions:
        return []
    rows = transaction.run(
        """MATCH (episode)-[mention:MENTIONS]->() WHERE mention.uuid IN $uuids
           DELETE mention RETURN DISTINCT episode.uuid""",
        uuids=list(mentions),
    )
    return [row[0] for row in rows]


def delete_lessons(transaction: Transaction, skill: str, lessons: Collection[str]) -> None:
    transaction.run(
        "UNWIND $uuids AS uuid MATCH (lesson:Entity {uuid: uuid}) DETACH DELETE lesson",
        uuids=[lesson_uuid(skill, id) for id in lessons],
    ).consume()


def reserve_lessons(transaction: Transaction, skill: str, lessons: Collection[str]) -> None:
    """An edge needs both its ends. A lesson that has no node yet gets one with nothing but its id."""
    transaction.run(
        """UNWIND $nodes AS node MERGE (lesson:Entity {uuid: node.uuid})
           ON CREATE SET lesson:Lesson, lesson = node""",
        nodes=[_blank_lesson(skill, id) for id in lessons],
    ).consume()


def blank_lesson(transaction: Transaction, skill: str, lesson: str) -> None:
    """Leave nothing of it but its id, for other lessons' edges to end at."""
    ends = delete_edges(transaction, edges(transaction, skill, [lesson]))
    episodes = delete_mentions(transaction, evidence(transaction, skill, [lesson]))
    transaction.run(
        "MERGE (lesson:Entity {uuid: $node.uuid}) SET lesson:Lesson, lesson = $node REMOVE lesson:Note",
        node=_blank_lesson(skill, lesson),
    ).consume()
    delete_orphans(transaction, episodes, ends)


def _blank_lesson(skill: str, id: str) -> dict[str, object]:
    """With the properties that Graphiti's readers expect."""
    return {"uuid": lesson_uuid(skill, id), "group_id": skill, "name": id, "summary": "", "created_at": NEVER}


def delete_orphans(transaction: Transaction, episodes: Collection[str], entities: Collection[str]) -> None:
    """Those of these episodes that no lesson rests on. Then what they or the lessons alone pointed to."""
    mentioned = transaction.run(
        """UNWIND $uuids AS uuid
           MATCH (episode:Episodic {uuid: uuid}) WHERE NOT (episode)-[:MENTIONS]->(:Lesson)
           WITH episode, [(episode)-->(entity) | entity.uuid] AS mentioned
           DETACH DELETE episode RETURN mentioned""",
        uuids=list(episodes),
    ).value()
    transaction.run(
        """UNWIND $uuids AS uuid MATCH (node:Entity {uuid: uuid})
           WHERE (node:Item OR node:Environment OR node:Operation OR node:Error) AND NOT (node)--()
           DELETE node""",
        uuids=list(set(entities).union(*mentioned)),
    ).consume()
