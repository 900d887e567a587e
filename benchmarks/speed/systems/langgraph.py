"""LangGraph's PostgresStore, on one connection, with its HNSW index."""

import contextlib
from collections.abc import Sequence

from langgraph.store.base import PutOp
from langgraph.store.postgres import PostgresStore

from benchmarks.speed.prose import Turn
from benchmarks.speed.systems import LIMIT, Place
from benchmarks.speed.vectors import DIMENSIONS, Embedder


class Adapter:
    package = "langgraph-checkpoint-postgres"

    def __init__(self, place: Place, embedder: Embedder) -> None:
        index = {
            "dims": DIMENSIONS,
            "embed": embedder.lists,
            "fields": ["text"],
            "ann_index_config": {"kind": "flat" if place.exact else "hnsw"},
        }
        self._open = contextlib.ExitStack()
        self._store = self._open.enter_context(PostgresStore.from_conn_string(place.url, index=index))
        self._store.setup()

    def held(self, user: str) -> list[str]:
        return [each.key for each in self._store.search((user,), limit=10**9)]

    def load(self, user: str, turns: Sequence[Turn]) -> None:
        self._store.batch([PutOp((user,), each.id, _value(each)) for each in turns])

    def write(self, user: str, turn: Turn) -> None:
        self._store.put((user,), turn.id, _value(turn))

    def search(self, user: str, question: str) -> list[str]:
        return [each.key for each in self._store.search((user,), query=question, limit=LIMIT)]


def _value(turn: Turn) -> dict[str, str]:
    return {"text": turn.text, "session": turn.session}
