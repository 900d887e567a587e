"""A user's vectors in process: a byte a number for cosines, and a bit a number to guess them quickly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from forge_memory._embedding import DIMENSIONS, Vectors
from forge_memory.facts.postings import Slots

_CHUNK = 256
"""So many rows stay in the processor's cache as floats."""
_SAMPLE = 512


class VectorTable:
    def __init__(self) -> None:
        self._count = 0
        self._codes = np.zeros((0, DIMENSIONS), "i1")
        self._scales = np.zeros(0, "f4")
        self._centre = np.zeros(DIMENSIONS, "f4")
        self._signs: NDArray[np.uint64] | None = None
        """On which side of the centre each number lies. Made on demand, and again after the table grows."""

    @property
    def size(self) -> int:
        return self._codes.nbytes + self._scales.nbytes + (0 if self._signs is None else self._signs.nbytes)

    @property
    def embedded(self) -> NDArray[np.bool_]:
        return self._scales[: self._count] > 0

    def put(self, slots: Slots, scales: Any, codes: Any) -> None:
        self._count = max(self._count, int(slots.max()) + 1)
        if self._count > len(self._scales):
            self._codes, self._scales = grown(self._codes, self._count), grown(self._scales, self._count)
            self._signs = None
        self._scales[slots], self._codes[slots] = scales, codes
        if self._signs is not None:
            self._signs[:, slots] = _bits(self._floats(slots) > self._centre).T

    def cosines(self, slots: Slots, query: Vectors) -> Vectors:
        """0 where there is no vector."""
        products = [self._codes.take(part, axis=0).astype("f4") @ query for part in _chunks(slots)]
        cosines: Vectors = np.concatenate(products) * self._scales[slots]
        return cosines

    def guesses(self, query: Vectors) -> Vectors:
        """Every slot's cosine, roughly: a line through the count of differing signs, fitted to a sample."""
        signs = self._made_signs()[:, : self._count]
        differing = np.zeros(self._count, "u2")
        for word, asked in zip(signs, _bits(query > 0), strict=True):
            differing += np.bitwise_count(word ^ asked)
        sample = self._sample()
        counts, cosines = differing[sample].astype("f4"), self.cosines(sample, query)
        mean = counts.mean()
        slope = (counts - mean) @ cosines / max(counts.var() * len(sample), 1)
        # Where the sample shows no slope, fewer differing signs still mean a nearer vector.
        guesses: Vectors = (differing - mean) * np.float32(min(slope, -1e-5)) + cosines.mean()
        return guesses * self.embedded

    def _sample(self) -> Slots:
        slots = spread(self._count, _SAMPLE)
        slots = slots[self._scales[slots] > 0]
        return slots if len(slots) else np.zeros(1, np.intp)

    def _made_signs(self) -> NDArray[np.uint64]:
        if self._signs is None:
            # One user's facts are alike, so signs taken from zero would mostly agree.
            self._centre = self._floats(self._sample()).mean(axis=0)
            parts = [
                _bits(self._floats(part) > self._centre) for part in _chunks(np.arange(len(self._scales)))
            ]
            self._signs = np.ascontiguousarray(np.concatenate(parts).T)
        return self._signs

    def _floats(self, slots: Slots) -> Vectors:
        floats: Vectors = self._codes[slots] * self._scales[slots, None]
        return floats


def grown(column: NDArray[Any], count: int) -> NDArray[Any]:
    """A copy with room for `count` rows and some more."""
    larger = np.zeros((count + count // 8 + 16, *column.shape[1:]), column.dtype)
    larger[: len(column)] = column
    return larger


def spread(count: int, most: int) -> Slots:
    """Places all over a range. Steps of the golden ratio fall in with no pattern that the facts may have."""
    if count <= most:
        return np.arange(count)
    return (np.arange(most) * 0.6180339887498949 % 1 * count).astype(np.intp)


def _chunks(slots: Slots) -> list[Slots]:
    return [slots[start : start + _CHUNK] for start in range(0, max(len(slots), 1), _CHUNK)]


def _bits(signs: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(signs, axis=-1).view(np.uint64)
