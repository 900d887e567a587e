"""A bounded cache that threads can share, and that survives a fork. cachetools' own does neither."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from cachetools import LRUCache

_K = TypeVar("_K")
_V = TypeVar("_V")


class SharedLru(Generic[_K, _V]):
    def __init__(self, most: int, size_of: Callable[[_V], int] = lambda _: 1) -> None:
        """The sizes of its values add up to `most` at most. A value that is larger alone is not kept."""
        self._most, self._size_of = most, size_of
        self.clear()

    def get(self, keys: Iterable[_K]) -> dict[_K, _V]:
        """Those that it holds."""
        lock, entries = self._own()
        with lock:
            return {key: entries[key] for key in keys if key in entries}

    def put(self, found: dict[_K, _V]) -> None:
        lock, entries = self._own()
        with lock:
            for key, value in found.items():
                if self._size_of(value) <= self._most:
                    entries[key] = value

    def clear(self) -> None:
        entries: LRUCache[_K, _V] = LRUCache(self._most, self._size_of)
        self._held = threading.Lock(), entries
        self._process = os.getpid()

    def _own(self) -> "tuple[threading.Lock, LRUCache[_K, _V]]":
        if self._process != os.getpid():
            self.clear()  # The parent may have held the lock as it forked.
        return self._held
