"""The vectors that stand for texts."""

from typing import TYPE_CHECKING, Any

from forge_memory.core.deferred import Deferred

# A process that embeds nothing, as for a task that is known, does without NumPy.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]
else:
    np, Vectors = Deferred("numpy"), Any

__all__ = ["DIMENSIONS", "Vectors", "np", "unit"]

DIMENSIONS = 384


def unit(rows: Any) -> Vectors:
    vectors = np.asarray(rows, dtype=np.float32)
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
