"""One open skill: its database, its settings, its embedder and its caches."""

import functools
from collections.abc import Sequence

from dream.batch import Stage
from dream.decide import STAGES
from dream.indexing import item_document, item_terms
from dream.memos import clear_memos
from dream.model import Item
from forge_memory.core.recall_cache import RecallCache
from forge_memory.core.settings import Embedder, Settings
from forge_memory.core.vectors import Vectors
from forge_memory.postgres import episodes, indexes
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.database import Database


class Skill:
    def __init__(self, database: Database, settings: Settings, embedder: Embedder) -> None:
        self.name = database.skill
        self.database, self.settings, self._embedder = database, settings, embedder
        self.stages: Sequence[Stage] = STAGES
        self.cache = RecallCache()
        self._erasures: str | None = None
        # An item's text is embedded to recall for it, and again to index it.
        self.vector = functools.lru_cache(maxsize=256)(self._vector)  # noqa: TID251

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors: Vectors = self._embedder.embed(texts)
        return vectors

    def _vector(self, text: str) -> Vectors:
        vector: Vectors = self.embed([text])[0]
        return vector

    def store_attempted(self, connection: Connection, given: Item) -> Item:
        """Store an item and make it findable. Items never attempted stay out of the indexes."""
        episodes.hold_off_erasure(connection)
        item, indexed = episodes.put_item(connection, given)
        if not indexed:
            indexes.index_item(connection, item.key, self.vector(item_document(item)), item_terms(item))
        return item

    def note_erasures(self, so_far: str) -> None:
        """What another process erased goes from this one's memory too."""
        if self._erasures not in (None, so_far):
            self.clear_caches()
        self._erasures = so_far

    def clear_caches(self) -> None:
        self.cache.clear()
        clear_memos()
        self.vector.cache_clear()
