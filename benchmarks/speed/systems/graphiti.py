"""Graphiti's own `search`, on Neo4j. A turn is an edge from its speaker to its session."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NoReturn
from urllib.parse import unquote, urlsplit
from uuid import NAMESPACE_URL, uuid5

from graphiti_core import Graphiti
from graphiti_core.cross_encoder.client import CrossEncoderClient
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder import EmbedderClient
from graphiti_core.llm_client import LLMClient
from graphiti_core.nodes import EntityNode
from graphiti_core.utils.bulk_utils import add_nodes_and_edges_bulk

from benchmarks.speed.prose import Turn
from benchmarks.speed.systems import LIMIT, Place
from benchmarks.speed.vectors import Embedder


class _Embedding(EmbedderClient):
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def create(self, input_data: Any) -> list[float]:
        return self._embedder.lists([input_data] if isinstance(input_data, str) else input_data)[0]


class _NoLLM(LLMClient):
    async def _generate_response(self, *_: Any, **__: Any) -> NoReturn:
        raise RuntimeError("Graphiti called an LLM.")


class _NoReranker(CrossEncoderClient):
    async def rank(self, query: str, passages: list[str]) -> NoReturn:
        raise RuntimeError("Graphiti called a reranker.")


class Adapter:
    package = "graphiti-core"

    def __init__(self, place: Place, embedder: Embedder) -> None:
        self._name, self._run, self._saved = place.name, asyncio.Runner().run, set[str]()
        # Else each search would log a warning for every property that no edge has.
        logging.getLogger("neo4j.notifications").disabled = True
        url = urlsplit(place.url)
        self._graphiti = Graphiti(
            f"{url.scheme}://{url.netloc.rpartition('@')[2]}",
            unquote(url.username or ""),
            unquote(url.password or ""),
            llm_client=_NoLLM(None),
            embedder=_Embedding(embedder),
            cross_encoder=_NoReranker(),
        )
        self._run(self._graphiti.build_indices_and_constraints())
        self._run(self._graphiti.driver.execute_query("CALL db.awaitIndexes()"))

    def held(self, user: str) -> list[str]:
        query = "MATCH ()-[edge:RELATES_TO {group_id: $group}]->() RETURN edge.turn"
        records = self._run(self._graphiti.driver.execute_query(query, group=self._group(user)))[0]
        return [record[0] for record in records]

    def load(self, user: str, turns: Sequence[Turn]) -> None:
        nodes = [node for turn in turns for node in self._unsaved_ends(user, turn)]
        edges = [self._edge(user, turn) for turn in turns]
        driver, embedder = self._graphiti.driver, self._graphiti.embedder
        self._run(add_nodes_and_edges_bulk(driver, [], [], nodes, edges, embedder))

    def write(self, user: str, turn: Turn) -> None:
        self._run(self._write(user, turn))

    def search(self, user: str, question: str) -> list[str]:
        edges = self._run(self._graphiti.search(question, group_ids=[self._group(user)], num_results=LIMIT))
        return [edge.attributes["turn"] for edge in edges]

    async def _write(self, user: str, turn: Turn) -> None:
        for node in self._unsaved_ends(user, turn):
            await node.generate_name_embedding(self._graphiti.embedder)
            await node.save(self._graphiti.driver)
        edge = self._edge(user, turn)
        await edge.generate_embedding(self._graphiti.embedder)
        await edge.save(self._graphiti.driver)

    def _group(self, user: str) -> str:
        return f"{self._name}_{user}".replace("-", "_")

    def _uuid(self, user: str, name: str) -> str:
        return str(uuid5(NAMESPACE_URL, f"{self._group(user)}/{name}"))

    def _unsaved_ends(self, user: str, turn: Turn) -> list[EntityNode]:
        ends = {self._uuid(user, name): name for name in _ends(turn)}
        unsaved = [uuid for uuid in ends if uuid not in self._saved]
        self._saved.update(unsaved)
        return [EntityNode(uuid=uuid, name=ends[uuid], group_id=self._group(user)) for uuid in unsaved]

    def _edge(self, user: str, turn: Turn) -> EntityEdge:
        speaker, session = _ends(turn)
        return EntityEdge(
            uuid=self._uuid(user, turn.id),
            group_id=self._group(user),
            source_node_uuid=self._uuid(user, speaker),
            target_node_uuid=self._uuid(user, session),
            name="SAID",
            fact=turn.text,
            created_at=datetime.now(UTC),
            attributes={"turn": turn.id},
        )


def _ends(turn: Turn) -> tuple[str, str]:
    return turn.text.partition(":")[0], turn.session
