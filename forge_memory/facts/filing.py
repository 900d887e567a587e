"""Facts by the keys that they are filed under, to find those that a statement may be about."""

from collections import defaultdict
from collections.abc import Iterable, Set

from dream.model import digest
from forge_memory.facts.matching import filing_keys
from forge_memory.facts.records import Fact

_LONGEST_KEY = 24


def keys_of(fact: Fact) -> list[str]:
    """Nothing may act on a fact that no reviewer has let in."""
    return [] if fact.proposes else sorted(map(_short, filing_keys(fact.normalized)))


class Filing:
    """Ids are never taken out: whoever finds one reads the fact, and sees whether it still fits."""

    def __init__(self) -> None:
        self._ids: dict[str, set[str]] = defaultdict(set)

    def add(self, id: str, keys: Iterable[str]) -> None:
        for key in keys:
            self._ids[key].add(id)

    def find(self, wanted: Iterable[Set[str]], most: float) -> set[str]:
        """Those filed under every key of one of the sets. A set that finds more than `most` is ignored."""
        found: set[str] = set()
        for keys in wanted:
            holders = sorted((self._ids.get(_short(key), set()) for key in keys), key=len)
            ids = set.intersection(*holders) if len(holders) > 1 else holders[0]
            found |= ids if len(ids) <= most else set()
        return found


def _short(key: str) -> str:
    return key if len(key) <= _LONGEST_KEY else digest(key)
