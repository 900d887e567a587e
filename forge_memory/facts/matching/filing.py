"""Facts by the keys that they are filed under, to find those that a statement may be about."""

import functools
from collections.abc import Callable, Iterable, Set

import numpy as np

from dream.model import digest
from forge_memory.core.fact_records import Fact
from forge_memory.facts.matching.finder import filing_keys
from forge_memory.facts.search.index import Index

_LONGEST_KEY = 24

Wanted = Iterable[tuple[Set[str], float]]
"""Sets of keys that a fact must have all of. A set that finds more than its number is ignored."""


def keys_of(fact: Fact) -> list[str]:
    """Nothing may act on a fact that no reviewer has let in."""
    return [] if fact.proposes else sorted(map(_short, filing_keys(fact.normalized)))


class Filing:
    """Of threads not yet stored. None is taken out: whoever finds one sees whether it still fits."""

    def __init__(self) -> None:
        self._threads: dict[str, set[str]] = {}

    def add(self, thread: str, keys: Iterable[str]) -> None:
        for key in keys:
            self._threads.setdefault(key, set()).add(thread)

    def find(self, wanted: Wanted) -> set[str]:
        found: set[str] = set()
        for keys, most in wanted if self._threads else ():
            holders = sorted((self._threads.get(_short(key), set()) for key in keys), key=len)
            threads = set.intersection(*holders) if len(holders) > 1 else holders[0]
            found |= threads if len(threads) <= most else set()
        return found


def filed_in(index: Index, wanted: Wanted) -> set[int]:
    """As `Filing.find`, for the slots of stored facts."""
    holding: Callable[[str], np.ndarray] = functools.cache(lambda key: index.labelled("filed", _short(key)))
    found: set[int] = set()
    for keys, most in wanted:
        slots, *others = sorted(map(holding, keys), key=len)
        for other in others if len(slots) else ():
            held = np.zeros(len(index), "?")
            held[other] = True
            slots = slots[held[slots]]
        found.update(slots.tolist() if len(slots) <= most else ())
    return found


def _short(key: str) -> str:
    return key if len(key) <= _LONGEST_KEY else digest(key)
