"""The vectors that stand for texts, and what makes them."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

DIMENSIONS = 384


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Stored beside the vectors, since two models' vectors cannot be compared."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each text."""


def unit(rows: Any) -> Vectors:
    vectors = np.asarray(rows, dtype=np.float32)
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
