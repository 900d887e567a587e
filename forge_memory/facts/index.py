"""One user's facts in process, laid out for search. Postgres stays the authority: see `cache`."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from forge_memory._embedding import DIMENSIONS, Vectors
from forge_memory.facts.filing import Filing
from forge_memory.facts.records import BELIEVED, Fact
from forge_memory.facts.terms import concepts, fold, search_terms

Mask = NDArray[np.bool_]

_K1, _B = 1.2, 0.5
_COLUMNS = {
    "present": "?",
    "believed": "?",
    "archived": "?",
    "embedded": "?",
    "starts": "f8",
    "ends": "f8",
    "lives_until": "f8",
    "length": "f4",
    "before": "i4",
    "after": "i4",
}


class CorruptIndexError(Exception):
    """What the index holds is not what was put there."""


def document(fact: Fact) -> str:
    """What a fact's vector is made from."""
    if fact.key is None:
        return fact.normalized
    return f"{fact.key.replace('.', ' ').replace('_', ' ')}: {fact.normalized}"


class Index:
    """Each fact has a slot: its place in `facts`, in every column and in `vectors`."""

    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self.slots: dict[str, int] = {}
        """By the id of any statement of the fact."""
        self.threads: dict[str, set[int]] = defaultdict(set)
        self.filing = Filing()
        self._seals: list[int] = []
        self._columns = {name: np.zeros(0, kind) for name, kind in _COLUMNS.items()}
        self._vectors = np.zeros((0, DIMENSIONS), "f4")
        self._postings: dict[str, tuple[array[int], array[float]]] = {}
        self._worded = 0
        self._last_of_session: dict[str, int] = {}

    def __getitem__(self, column: str) -> NDArray[np.generic]:
        return self._columns[column][: len(self.facts)]

    @property
    def vectors(self) -> Vectors:
        return self._vectors[: len(self.facts)]

    def fact(self, slot: int) -> Fact:
        fact = self.facts[slot]
        if _seal(fact) != self._seals[slot]:
            raise CorruptIndexError(fact.id)
        return fact

    def present(self) -> list[Fact]:
        return [self.fact(slot) for slot in np.flatnonzero(self["present"]).tolist()]

    def put(self, fact: Fact, filed: Iterable[str], vector: Vectors | None) -> None:
        slot = self.slots.get(fact.id)
        if slot is not None and self.facts[slot].id != fact.id:
            slot = None  # It was a repeat, and has become a fact of its own.
        if slot is not None and _searchable(self.facts[slot]) != _searchable(fact):
            self._columns["present"][slot] = False
            self.threads[fact.thread].discard(slot)
            slot = None
        if slot is None:
            slot = self._new_slot(fact)
        self.facts[slot], self._seals[slot] = fact, _seal(fact)
        self.slots.update(dict.fromkeys(fact.statements, slot))
        self.threads[fact.thread].add(slot)
        self.filing.add(fact.id, filed)
        for name, value in lifetime(fact).items():
            self._columns[name][slot] = value
        self.set_vector(slot, vector)

    def set_vector(self, slot: int, vector: Vectors | None) -> None:
        self._columns["embedded"][slot] = vector is not None
        self._vectors[slot] = 0 if vector is None else vector

    def labelled(self, field: str, label: str) -> Mask:
        """The facts with this key, kind, session, tag or entity."""
        self._index_words()
        mask = np.zeros(len(self.facts), "?")
        if posting := self._postings.get(_label(field, label)):
            mask[np.frombuffer(posting[0], "i4")] = True
        return mask

    def bm25(self, query: str) -> Vectors:
        self._index_words()
        count = len(self.facts)
        scores, lengths = np.zeros(count, "f4"), self._columns["length"][:count]
        average = max(float(lengths.mean()), 1) if count else 1
        for term in {*search_terms(query), *concepts(query)}:
            if posting := self._postings.get(term):
                slots, times = np.frombuffer(posting[0], "i4"), np.frombuffer(posting[1], "f4")
                rarity = math.log(1 + (count - len(slots) + 0.5) / (len(slots) + 0.5))
                scores[slots] += (
                    rarity * times * (_K1 + 1) / (times + _K1 * (1 - _B + _B * lengths[slots] / average))
                )
        return scores

    def _new_slot(self, fact: Fact) -> int:
        slot = len(self.facts)
        if slot == len(self._vectors):
            extra = max(16, slot // 2)
            self._columns = {name: np.pad(column, (0, extra)) for name, column in self._columns.items()}
            self._vectors = np.pad(self._vectors, ((0, extra), (0, 0)))
        self.facts.append(fact)
        self._seals.append(0)
        before = -1 if fact.session is None else self._last_of_session.get(fact.session, -1)
        self._columns["before"][slot], self._columns["after"][slot] = before, -1
        if before >= 0:
            self._columns["after"][before] = slot
        if fact.session is not None:
            self._last_of_session[fact.session] = slot
        return slot

    def _index_words(self) -> None:
        """Left until a search needs it, since a process that only writes never does."""
        for slot in range(self._worded, len(self.facts)):
            fact = self.facts[slot]
            words = search_terms(" ".join((document(fact), *fact.entities, *fact.tags)))
            words += set(search_terms(fact.value or "")) - set(words)
            self._columns["length"][slot] = len(words)
            for term, times in Counter([*words, *concepts(fact.normalized), *_labels(fact)]).items():
                slots, counts = self._postings.get(term) or self._postings.setdefault(
                    term, (array("i"), array("f"))
                )
                slots.append(slot)
                counts.append(times)
        self._worded = len(self.facts)


def lifetime(fact: Fact) -> dict[str, float]:
    """The columns that say when a fact holds. `lives_until` agrees with `decay.is_live`."""
    ends = _seconds(fact.valid_until, math.inf)
    lingers = fact.kind in ("deadline", "event") and not fact.superseded_by
    return {
        "present": True,
        "believed": fact.state in BELIEVED,
        "archived": fact.archived_at is not None,
        "starts": _seconds(fact.valid_from, -math.inf),
        "ends": ends,
        "lives_until": min(math.inf if lingers else ends, _seconds(fact.expires_at, math.inf)),
    }


def _seconds(moment: datetime | None, default: float) -> float:
    return moment.timestamp() if moment else default


def _label(field: str, label: str) -> str:
    return f"{field}:{label if field == 'session' else fold(label)}"


def _labels(fact: Fact) -> list[str]:
    named = [("key", fact.key), ("kind", fact.kind), ("session", fact.session)]
    named += [("tag", tag) for tag in fact.tags] + [("entity", name) for name in fact.entities]
    return [_label(field, label) for field, label in named if label]


def _searchable(fact: Fact) -> tuple[object, ...]:
    return fact.normalized, fact.key, fact.value, fact.kind, fact.tags, fact.entities


def _seal(fact: Fact) -> int:
    return hash((fact.id, fact.text, fact.value, fact.state, fact.confidence, fact.valid_until))
