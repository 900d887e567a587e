"""Which slots hold which terms and labels."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Slots = NDArray[np.signedinteger[Any]]

# Scanning this many for each word of a query costs less than sorting them once.
_MOST_UNSORTED = 32_000


class _Run(NamedTuple):
    keys: NDArray[np.uint64] = np.zeros(0, "u8")
    slots: Slots = np.zeros(0, "i4")
    times: NDArray[np.uint8] = np.zeros(0, "u1")

    def taken(self, places: Any) -> "_Run":
        return _Run(*(column[places] for column in self))

    def joined(self, other: "_Run") -> "_Run":
        if not len(self.keys):
            return other
        pairs: Iterable[tuple[Any, Any]] = zip(self, other, strict=True)
        return _Run(*(np.concatenate(pair) for pair in pairs))


class Postings:
    """One long run that is sorted by key, and a short one of the latest that is not."""

    def __init__(self) -> None:
        self._sorted, self._latest = _Run(), _Run()

    @property
    def size(self) -> int:
        return sum(column.nbytes for column in (*self._sorted, *self._latest))

    def add(self, keys: NDArray[np.uint64], slots: Slots, times: NDArray[np.uint8]) -> None:
        self._latest = self._latest.joined(_Run(keys, slots.astype("i4", copy=False), times))
        if len(self._latest.keys) > _MOST_UNSORTED:
            latest = self._latest.taken(np.argsort(self._latest.keys))
            if len(self._sorted.keys):
                places = np.searchsorted(self._sorted.keys, latest.keys)
                pairs: Iterable[tuple[Any, Any]] = zip(self._sorted, latest, strict=True)
                latest = _Run._make(np.insert(old, places, new) for old, new in pairs)
            self._sorted, self._latest = latest, _Run()

    def remove(self, slots: Slots) -> None:
        self._sorted, self._latest = (
            run.taken(~np.isin(run.slots, slots)) for run in (self._sorted, self._latest)
        )

    def find(self, key: int) -> tuple[Slots, NDArray[np.uint8]]:
        """The slots that have the key, and how many times each has it."""
        start, end = self._sorted.keys.searchsorted(np.array([key, key + 1], "u8"))
        (latest,) = (self._latest.keys == np.uint64(key)).nonzero()
        return (
            np.concatenate((self._sorted.slots[start:end], self._latest.slots[latest]), dtype=np.intp),
            np.concatenate((self._sorted.times[start:end], self._latest.times[latest])),
        )
