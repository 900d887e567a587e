"""Exact nearest-neighbour search over texts, with the product's own embedding model."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from forge_memory.core.settings import Settings
from forge_memory.stack.models.embedding import embedder_for

Vector = NDArray[np.float32]
Embed = Callable[[str], Vector]


@cache
def default_embedding() -> Embed:
    embedder = embedder_for(Settings.from_environment())
    return cache(lambda text: np.asarray(embedder.embed([text])[0], dtype=np.float32))


class TextIndex:
    def __init__(self, embed: Embed) -> None:
        self._embed = embed
        self._texts: list[str] = []
        self._known: set[str] = set()
        self._vectors: Vector = np.empty((0, 0), dtype=np.float32)

    def add(self, text: str) -> None:
        if text in self._known:
            return
        vector = self._embed(text)
        size = len(self._texts)
        if size == len(self._vectors):
            self._vectors = np.resize(self._vectors, (2 * size + 1, len(vector)))
        self._vectors[size] = vector
        self._texts.append(text)
        self._known.add(text)

    def nearest(self, query: str, limit: int) -> list[tuple[str, float]]:
        """Texts with their cosine similarity, nearest first."""
        if not self._texts:
            return []
        # einsum, because a matrix product this small spends its time waking BLAS threads.
        similarities = np.einsum("ij,j->i", self._vectors[: len(self._texts)], self._embed(query))
        best = np.argsort(-similarities, kind="stable")[:limit]
        return [(self._texts[row], float(similarities[row])) for row in best]
