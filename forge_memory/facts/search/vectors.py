"""A user's vectors in process: a byte a number for cosines, and a bit a number to guess them quickly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dream.memos import memoized
from forge_memory.core.vectors import DIMENSIONS, Vectors
from forge_memory.facts.search.postings import Slots

_CHUNK = 256
"""So many rows stay in the processor's cache as floats."""
_SAMPLE = 256


class VectorTable:
    def __init__(self) -> None:
        self._count = 0
        self._codes = np.zeros((0, DIMENSIONS), "i1")
        self._scales = np.zeros(0, "f4")
        self._sketch: _Sketch | None = None
        """Made on demand, and again after the table grows."""

    @property
    def size(self) -> int:
        return self._codes.nbytes + self._scales.nbytes + (self._sketch.size if self._sketch else 0)

    @property
    def embedded(self) -> NDArray[np.bool_]:
        return self._scales[: self._count] > 0

    def put(self, slots: Slots, scales: Any, codes: Any) -> None:
        self._count = max(self._count, int(slots.max()) + 1)
        if self._count > len(self._scales):
            self._codes, self._scales = grown(self._codes, self._count), grown(self._scales, self._count)
            self._sketch = None
        self._scales[slots], self._codes[slots] = scales, codes
        if self._sketch:
            self._sketch.put(slots, self.floats(slots))

    def cosines(self, slots: Slots, query: Vectors) -> Vectors:
        """0 where there is no vector."""
        products = [self._codes.take(part, axis=0).astype("f4") @ query for part in _chunks(slots)]
        cosines: Vectors = np.concatenate(products) * self._scales[slots]
        return cosines

    def floats(self, slots: Slots) -> Vectors:
        floats: Vectors = self._codes[slots] * self._scales[slots, None]
        return floats

    def guesses(self, query: Vectors) -> Vectors:
        """Every slot's cosine, roughly: a line through the count of differing signs, fitted to a sample."""
        sample = self._sample()
        if not self._sketch:
            self._sketch = _Sketch(len(self._scales), self.floats(sample))
            for part in _chunks(np.arange(self._count)):
                self._sketch.put(part, self.floats(part))
        shared, differing = self._sketch.compare(query, self._count)
        counts, rest = differing[sample].astype("f4"), self.cosines(sample, query) - shared[sample]
        mean = counts.mean()
        slope = (counts - mean) @ rest / max(counts.var() * len(sample), 1)
        # Where the sample shows no slope, fewer differing signs still mean a nearer vector.
        guesses: Vectors = (differing - mean) * np.float32(min(slope, -1e-5)) + rest.mean() + shared
        return guesses * self.embedded

    def _sample(self) -> Slots:
        slots = spread(self._count, _SAMPLE)
        slots = slots[self._scales[slots] > 0]
        return slots if len(slots) else np.zeros(1, np.intp)


class _Sketch:
    """One user's vectors are alike, so each is kept as its part along their mean, and the rest's signs."""

    def __init__(self, room: int, sample: Vectors) -> None:
        mean = sample.mean(axis=0)
        self._axis = mean / max(float(np.linalg.norm(mean)), 1e-12)
        self._along = np.zeros(room, "f4")
        self._signs = np.zeros((DIMENSIONS // 64, room), "u8")
        self.size = self._along.nbytes + self._signs.nbytes

    def put(self, slots: Slots, vectors: Vectors) -> None:
        self._along[slots], self._signs.T[slots] = self._split(vectors)

    def compare(self, query: Vectors, count: int) -> tuple[Vectors, NDArray[np.uint16]]:
        """For each slot, the part of its cosine that lies along the mean, and how many signs differ."""
        along, signs = self._split(query)
        differing = np.zeros(count, "u2")
        for word, asked in zip(self._signs[:, :count], signs, strict=True):
            differing += np.bitwise_count(word ^ asked)
        return self._along[:count] * along, differing

    def _split(self, vectors: Vectors) -> tuple[Vectors, NDArray[np.uint64]]:
        along = vectors @ self._axis
        return along, np.packbits(vectors > along[..., None] * self._axis, axis=-1).view(np.uint64)


def grown(column: NDArray[Any], count: int) -> NDArray[Any]:
    """A copy with room for `count` rows and some more."""
    larger = np.zeros((count + count // 8 + 16, *column.shape[1:]), column.dtype)
    larger[: len(column)] = column
    return larger


@memoized(16)
def spread(count: int, most: int) -> Slots:
    """Places all over a range. Steps of the golden ratio fall in with no pattern that the facts may have."""
    if count <= most:
        return np.arange(count)
    return (np.arange(most) * 0.6180339887498949 % 1 * count).astype(np.intp)


def _chunks(slots: Slots) -> list[Slots]:
    return [slots[start : start + _CHUNK] for start in range(0, max(len(slots), 1), _CHUNK)]
