"""A bounded cache that threads can share, and that survives a fork. cachetools' own does neither."""

import os
import threading
from collections.abc import Iterable
from typing import Generic, TypeVar

from cachetools import LRUCache

_K = TypeVar("_K")
_V = TypeVar("_V")


class SharedLru(Generic[_K, _V]):
    def __init__(self, most: int) -> None:
        self._most = most
        self.clear()

    def get(self, keys: Iterable[_K]) -> dict[_K, _V]:
        """Those that it holds."""
        lock, entries = self._own()
        with lock:
            return {key: entries[key] for key in keys if key in entries}

    def put(self, found: dict[_K, _V]) -> None:
        lock, entries = self._own()
        with lock:
            entries.update(found)

    def clear(self) -> None:
        self._held: tuple[threading.Lock, LRUCache[_K, _V]] = threading.Lock(), LRUCache(self._most)
        self._process = os.getpid()

    def _own(self) -> "tuple[threading.Lock, LRUCache[_K, _V]]":
        if self._process != os.getpid():
            self.clear()  # The parent may have held the lock as it forked.
        return self._held
