"""mem0 on pgvector with its HNSW index, storing each text as it is (`infer=False`)."""

from collections.abc import Sequence

from mem0 import Memory

from benchmarks.speed.prose import Turn
from benchmarks.speed.systems import LIMIT, Place
from benchmarks.speed.vectors import DIMENSIONS, Embedder


class _Embedding:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self._embedder.lists([text])[0]

    def embed_batch(self, texts: Sequence[str], memory_action: str | None = None) -> list[list[float]]:
        return self._embedder.lists(texts)


class Adapter:
    package = "mem0ai"

    def __init__(self, place: Place, embedder: Embedder) -> None:
        store = {"connection_string": place.url, "embedding_model_dims": DIMENSIONS, "hnsw": not place.exact}
        # It insists on building both clients. One is never called, and the other is replaced.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "pgvector", "config": store},
                "llm": unused,
                "embedder": unused,
                # Its history file would cost it a second flush to disk for each write.
                "history_db_path": ":memory:",
            }
        )
        self._memory.embedding_model = _Embedding(embedder)

    def held(self, user: str) -> list[str]:
        stored = self._memory.get_all(filters={"user_id": user}, top_k=10**9)
        return [each["metadata"]["turn"] for each in stored["results"]]

    def load(self, user: str, turns: Sequence[Turn]) -> None:
        for each in turns:
            self.write(user, each)

    def write(self, user: str, turn: Turn) -> None:
        metadata = {"turn": turn.id, "session": turn.session}
        self._memory.add(turn.text, user_id=user, metadata=metadata, infer=False)

    def search(self, user: str, question: str) -> list[str]:
        found = self._memory.search(question, filters={"user_id": user}, top_k=LIMIT)
        return [each["metadata"]["turn"] for each in found["results"]]
