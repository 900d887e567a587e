"""Spare work that builds many objects, and few cycles, the collector's walks over them."""

import contextlib
import gc
from collections.abc import Iterator

_NEW_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@contextlib.contextmanager
def collected_seldom() -> Iterator[None]:
    """The threshold is the whole process's, so only a call that raised it puts it back."""
    before = gc.get_threshold()
    is_ours = 0 < before[0] < _NEW_OBJECTS_BETWEEN_COLLECTIONS
    if is_ours:
        gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS, *before[1:])
    try:
        yield
    finally:
        if is_ours:
            gc.set_threshold(*before)
