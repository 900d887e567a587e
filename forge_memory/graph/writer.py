"""Write to the graph with Graphiti's bulk writer."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, cast

from neo4j import Record, Session, Transaction
from neo4j.exceptions import ClientError, TransientError
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_incrementing

from dream.indexing import lesson_document
from dream.model import Item
from forge_memory.core.settings import Embedder
from forge_memory.graph import group
from forge_memory.graph.graphiti import INDEXES, BlockingDriver, add_nodes_and_edges_bulk_tx, finish
from forge_memory.graph.ids import lesson_uuid, skill_uuid, version_uuid
from forge_memory.graph.marker import Marker
from forge_memory.graph.observations import Observations
from forge_memory.graph.shape import Held, Subgraph, Surroundings
from forge_memory.graph.timeline import LessonVersion, timeline
from forge_memory.postgres import graph_feed
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.graph_feed import FeedLesson

FindVectors = Callable[[Mapping[str, str]], dict[str, list[float]]]
"""From documents, by the uuid of what needs each, to their vectors by document."""

# The bulk writer insists on a vector. Where none is wanted it gets this, which is removed before the commit.
_NO_VECTOR = [1.0]


def create_indexes(session: Session) -> None:
    """Graphiti's indexes and ours, which all groups share."""
    present = {row["name"] for row in session.run("SHOW INDEXES YIELD name")}
    for statement in (*INDEXES, group.INDEX):
        if statement.partition(" INDEX ")[2].split()[0] not in present:
            _create_index(session, statement)
    # Stock searches ask for this property, and Neo4j warns on each one while the name is unknown to it.
    session.run("CALL db.createProperty('reference_time')").consume()
    session.run("CALL db.awaitIndexes()").consume()


@retry(
    retry=retry_if_exception_type(TransientError),
    stop=stop_after_attempt(5),
    wait=wait_incrementing(0.1, 0.1),
    reraise=True,
)
def _create_index(session: Session, statement: str) -> None:
    """Two skills' first writers may race: the loser meets a deadlock, or an index that exists after all."""
    try:
        session.run(statement).consume()
    except ClientError as error:
        if "AlreadyExists" not in (error.code or ""):
            raise


def write_marker(transaction: Transaction, skill: str, marker: Marker) -> None:
    subgraph = Subgraph(skill)
    subgraph.add_entity(skill_uuid(skill), "Skill", skill, "", asdict(marker))
    save(transaction, subgraph)


def write_items(transaction: Transaction, skill: str, items: Iterable[Item]) -> None:
    subgraph = Subgraph(skill)
    for item in items:
        subgraph.add_item(item)
    save(transaction, subgraph)


def replace_lessons(
    transaction: Transaction,
    connection: Connection,
    skill: str,
    embedder: Embedder,
    batch: Sequence[FeedLesson],
) -> None:
    """Make the graph say of these lessons what Postgres says now. They are in the journal's order."""
    find_vectors = functools.partial(_found_or_made, transaction, embedder)
    subgraph = _without_actions(connection, skill, batch, find_vectors, _held(transaction, skill, batch))
    _complete_episodes(transaction, connection, subgraph)
    _revise_in_place(transaction, subgraph)
    former_ends = group.delete_edges(transaction, subgraph.outdated.edges)
    former_evidence = group.delete_mentions(transaction, subgraph.outdated.mentions)
    group.delete_lessons(transaction, skill, [stored.lesson.id for stored in batch if not stored.lesson.text])
    group.reserve_lessons(transaction, skill, subgraph.awaited)
    save(transaction, subgraph)
    group.delete_orphans(transaction, set(former_evidence) - subgraph.episodes.keys(), former_ends)


def add_evidence(
    transaction: Transaction, connection: Connection, skill: str, whole: FeedLesson, items: Collection[str]
) -> None:
    """A lesson's attempts on some items, and its edges to those. Nothing is deleted."""
    lesson = whole.lesson
    sources = tuple(each for key in items for each in lesson.sources_on.get(key, ()))
    trials = tuple(each for key in items for each in lesson.trials_on.get(key, ()))
    part = replace(
        whole, lesson=replace(lesson, sources=sources, trials=trials, uncounted=()), only=frozenset(items)
    )
    subgraph, around = (
        Subgraph(skill, _held(transaction, skill, [part])),
        _surroundings(connection, [part], ()),
    )
    subgraph.add_evidence(part, around)
    if whole.vector:
        Observations(subgraph, part, whole.vector).add_meetings(around.items)
    _complete_episodes(transaction, connection, subgraph)
    group.reserve_lessons(transaction, skill, [lesson.id])
    save(transaction, subgraph)


def _revise_in_place(transaction: Transaction, subgraph: Subgraph) -> None:
    """Edges with new counts. To merge one between two busy nodes, Neo4j would read all their others."""
    revised = {
        e.uuid: e for e in subgraph.edges if e.uuid in subgraph.outdated.edges and not e.fact_embedding
    }
    if revised:
        transaction.run(
            "UNWIND $edges AS each MATCH ()-[edge:RELATES_TO {uuid: each.uuid}]->() SET edge = each",
            edges=[edge.attributes | edge.model_dump(exclude={"attributes"}) for edge in revised.values()],
        ).consume()
        subgraph.edges = [each for each in subgraph.edges if each.uuid not in revised]
        for uuid in revised:
            del subgraph.outdated.edges[uuid]


def _complete_episodes(transaction: Transaction, connection: Connection, subgraph: Subgraph) -> None:
    """Many lessons rest on one attempt, and only the first of them need write it."""
    revised = {e.source_node_uuid for e in subgraph.mentions if e.uuid in subgraph.outdated.mentions}
    subgraph.leave_out_episodes(group.episodes(transaction, subgraph.episodes.keys() - revised))
    _add_actions(connection, subgraph)


def _add_actions(connection: Connection, subgraph: Subgraph) -> None:
    subgraph.add_actions(graph_feed.actions(connection, [each.name for each in subgraph.episodes.values()]))


def _held(transaction: Transaction, skill: str, batch: Sequence[FeedLesson]) -> Held:
    held = Held()
    if whole := [stored.lesson.id for stored in batch if stored.only is None]:
        held = Held(group.evidence(transaction, skill, whole), group.edges(transaction, skill, whole))
    for stored in batch:
        if stored.only is not None:
            held.mentions.update(group.evidence_on(transaction, skill, stored.lesson.id, stored.only))
            held.edges.update(group.edges_on(transaction, skill, stored.lesson.id, stored.only))
    return held


def subgraph_of(
    connection: Connection, skill: str, batch: Sequence[FeedLesson], find_vectors: FindVectors
) -> Subgraph:
    """All that stands for these lessons."""
    subgraph = _without_actions(connection, skill, batch, find_vectors, Held())
    _add_actions(connection, subgraph)
    return subgraph


def _without_actions(
    connection: Connection, skill: str, batch: Sequence[FeedLesson], find_vectors: FindVectors, held: Held
) -> Subgraph:
    """Without the edges and the evidence that are `held` already."""
    kept = [stored for stored in batch if stored.lesson.text]
    neighbours = graph_feed.positions(connection, {id for stored in kept for id in _pointed_to(stored)})
    entries = graph_feed.versions(connection, [stored.lesson.id for stored in kept])
    versions = {
        lesson.id: timeline(entries.get(lesson.id, []), lesson.since, graph_feed.read_times(lesson))
        for lesson in (stored.lesson for stored in kept)
    }
    vectors = _vectors(skill, kept, [each for own in versions.values() for each in own], find_vectors)
    around = _surroundings(connection, kept, neighbours)

    subgraph = Subgraph(skill, held)
    subgraph.awaited = [id for id, at in neighbours.items() if at > batch[-1].position]
    for stored in kept:
        vector = stored.vector or vectors[lesson_document(stored.lesson.text, stored.lesson.procedure)]
        subgraph.add_lesson(stored, vector)
        for version in versions[stored.lesson.id]:
            subgraph.add_version(version, vectors[_document(version)], stored.places)
        subgraph.add_relations(stored, around)
        Observations(subgraph, stored, vector).add(versions[stored.lesson.id], around.items)
    return subgraph


def _pointed_to(stored: FeedLesson) -> list[str]:
    lesson = stored.lesson
    heirs = [lesson.merged_into] if lesson.merged_into else []
    return [*heirs, *(link.to for link in lesson.links), *(each.by for each in lesson.superseded)]


def _surroundings(
    connection: Connection, batch: Sequence[FeedLesson], neighbours: Collection[str]
) -> Surroundings:
    ids: set[str] = set()
    keys: set[str] = set()
    for stored in batch:
        lesson = stored.lesson
        keys |= (wanted := stored.among(lesson.items))
        ids.update(each.attempt for each in lesson.sources if each.item in wanted)
        ids.update(each.attempt for each in lesson.trials if each.item in wanted)
    attempts, items = graph_feed.attempts(connection, ids), graph_feed.items(connection, keys)
    return Surroundings(
        lessons=frozenset(neighbours),
        items=items,
        attempts={id: attempt for id, attempt in attempts.items() if attempt.item in items},
    )


def _document(version: LessonVersion) -> str:
    return lesson_document(version.entry.text, version.entry.procedure)


def _vectors(
    skill: str, lessons: Sequence[FeedLesson], versions: Sequence[LessonVersion], find: FindVectors
) -> dict[str, list[float]]:
    """By document. Postgres has those of current versions."""
    documents = [(lesson_document(each.lesson.text, each.lesson.procedure), each) for each in lessons]
    current = dict(documents)
    vectors = {document: each.vector for document, each in documents if each.vector}
    wanted = {lesson_uuid(skill, each.lesson.id): document for document, each in current.items()} | {
        version_uuid(skill, each.entry.lesson_id, each.entry.version): _document(each) for each in versions
    }
    return vectors | find({uuid: document for uuid, document in wanted.items() if document not in vectors})


def _found_or_made(
    transaction: Transaction, embedder: Embedder, wanted: Mapping[str, str]
) -> dict[str, list[float]]:
    vectors = {wanted[uuid]: vector for uuid, vector in group.vectors(transaction, wanted).items()}
    if missing := sorted(set(wanted.values()) - vectors.keys()):
        vectors.update(zip(missing, embedder.embed(missing).tolist(), strict=True))
    return vectors


class _SteadyDriver(BlockingDriver):
    async def run(self, cypher: str, /, **parameters: Any) -> list[Record]:
        # Graphiti stores a node's labels in the order of a set, which differs between processes.
        for node in parameters.get("nodes", ()):
            node["labels"].sort()
        return await super().run(cypher, **parameters)


def save(transaction: Transaction, subgraph: Subgraph) -> None:
    episodes, entities = list(subgraph.episodes.values()), list(subgraph.entities.values())
    plain_nodes = [node for node in entities if node.name_embedding is None]
    plain_edges = [edge for edge in subgraph.edges if edge.fact_embedding is None]
    for node in plain_nodes:
        node.name_embedding = _NO_VECTOR
    for edge in plain_edges:
        edge.fact_embedding = _NO_VECTOR

    driver = cast(Any, _SteadyDriver(transaction))
    no_embedder = cast(Any, None)
    finish(
        add_nodes_and_edges_bulk_tx(
            driver, episodes, subgraph.mentions, entities, subgraph.edges, no_embedder, driver
        )
    )
    # Graphiti skips an edge in silence if one of its ends is missing.
    expected = len(episodes) + len(entities) + len(subgraph.mentions) + len(subgraph.edges)
    if driver.rows != expected:
        raise group.DamagedGroupError(
            f"Neo4j wrote {driver.rows} of {expected} nodes and edges for the skill {subgraph.skill!r}."
        )

    transaction.run(
        "MATCH (node:Entity) WHERE node.uuid IN $uuids REMOVE node.name_embedding",
        uuids=[node.uuid for node in plain_nodes],
    ).consume()
    transaction.run(
        "MATCH ()-[edge:RELATES_TO]->() WHERE edge.uuid IN $uuids REMOVE edge.fact_embedding",
        uuids=[edge.uuid for edge in plain_edges],
    ).consume()
    transaction.run(
        "UNWIND $roles AS each MATCH ()-[mention:MENTIONS {uuid: each.uuid}]->() SET mention += each.role",
        roles=[{"uuid": uuid, "role": role} for uuid, role in subgraph.roles.items()],
    ).consume()
