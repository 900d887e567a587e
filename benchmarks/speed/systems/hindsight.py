"""Hindsight's engine, in process and so without its HTTP hop, in chunks mode and with no reranker."""

import asyncio
from collections.abc import Sequence

from hindsight_api import MemoryEngine, RequestContext
from hindsight_api.engine.embeddings import Embeddings

from benchmarks.speed.prose import Turn
from benchmarks.speed.systems import LIMIT, Place
from benchmarks.speed.vectors import DIMENSIONS, Embedder


class _Embedding(Embeddings):  # type: ignore[misc]
    provider_name = "forge-memory"
    dimension = DIMENSIONS

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def initialize(self) -> None:
        """The model is already loaded."""

    async def encode(self, texts: list[str]) -> list[list[float]]:
        return self._embedder.lists(texts)


class Adapter:
    package = "hindsight-api-slim"

    def __init__(self, place: Place, embedder: Embedder) -> None:
        self._run, self._context = asyncio.Runner().run, RequestContext()
        self._engine = MemoryEngine(db_url=place.url, embeddings=_Embedding(embedder))
        self._run(self._engine.initialize())
        # Not every leg of its search returns a memory's metadata.
        self._turn_of: dict[str, str] = {}

    def held(self, user: str) -> list[str]:
        query = "SELECT id::text, metadata->>'turn' FROM memory_units WHERE bank_id = $1"
        stored = dict(map(tuple, self._run(self._run(self._engine._get_pool()).fetch(query, user))))
        self._turn_of |= stored
        return list(stored.values())

    def load(self, user: str, turns: Sequence[Turn]) -> None:
        # Unless the date is given as None, it adds today's to each text that it embeds.
        contents = [{"content": t.text, "event_date": None, "metadata": {"turn": t.id}} for t in turns]
        ids = self._run(self._engine.retain_batch_async(user, contents, request_context=self._context))
        self._turn_of |= {id: turn.id for turn, each in zip(turns, ids, strict=True) for id in each}

    def write(self, user: str, turn: Turn) -> None:
        self.load(user, [turn])

    def search(self, user: str, question: str) -> list[str]:
        found = self._run(self._engine.recall_async(user, question, request_context=self._context))
        return [self._turn_of[each.id] for each in found.results[:LIMIT]]
