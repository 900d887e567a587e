"""The vectors that stand for texts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

DIMENSIONS = 384


def unit(rows: Any) -> Vectors:
    vectors = np.asarray(rows, dtype=np.float32)
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
