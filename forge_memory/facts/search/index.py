"""One user's facts in process, laid out for search. Postgres stays the authority: see `cache`."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forge_memory.core.fact_records import Fact
from forge_memory.core.fact_records import document as document
from forge_memory.core.terms import concepts, search_terms
from forge_memory.core.vectors import Vectors
from forge_memory.facts.search.packing import COLUMNS, label_key, term_key, unpack
from forge_memory.facts.search.postings import Postings, Slots
from forge_memory.facts.search.vectors import VectorTable, grown

Mask = NDArray[np.bool_]
Read = Callable[[Collection[str]], Iterable[Fact]]
"""Reads facts by their ids, as they were at the index's version."""

_K1 = 1.2
_MOST_KEPT = 20_000
_BYTES_OF_ID, _BYTES_OF_FACT = 100, 1_500


class CorruptIndexError(Exception):
    """What the index holds is not what was put there."""


class Index:
    """Each fact has a slot: its place in `ids`, in every column and in `vectors`.

    The facts themselves are read when they are needed, and some are kept.
    """

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.vectors = VectorTable()
        # The slots of the first fact in its session, and of those next to it. -1 is none.
        kinds = COLUMNS | {"opener": "i4", "before": "i4", "after": "i4"}
        self._columns = {name: np.zeros(0, kind) for name, kind in kinds.items()}
        self._postings = Postings()
        self._sessions: dict[int, tuple[int, int]] = {}
        """Each one's first and last slot."""
        self._kept: dict[int, tuple[Fact, int]] = {}
        self._bytes_kept = 0

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: len(self.ids)]

    @property
    def size(self) -> int:
        """In bytes, roughly."""
        columns = sum(column.nbytes for column in self._columns.values())
        objects = _BYTES_OF_ID * (len(self.ids) + 2 * len(self._sessions)) + self._bytes_kept
        return columns + objects + self.vectors.size + self._postings.size

    @property
    def share_in_sessions(self) -> float:
        return int(np.count_nonzero(self["opener"] >= 0)) / max(len(self), 1)

    def put(self, ids: Sequence[str], packed: Sequence[bytes]) -> Slots:
        """Add facts, or replace them. Returns their slots."""
        heads, rows, keys, times = unpack(packed)
        slots = self._slots_of(heads["id"])
        reworded = slots < 0
        known = np.flatnonzero(~reworded)
        changed = known[self["checksum"][slots[known]] != heads["checksum"][known]]
        new = np.flatnonzero(reworded)
        new = new[np.argsort(heads["position"][new])]
        slots[new] = np.arange(len(self), len(self) + len(new))
        self._append([ids[row] for row in new.tolist()], heads["session"][new].tolist())
        for name in COLUMNS:
            self._columns[name][slots] = heads[name]
        self.vectors.put(slots, heads["scale"], heads["code"])
        if len(changed):
            self._postings.remove(slots[changed])
            reworded[changed] = True
        fresh = slice(None) if reworded.all() else reworded[rows]
        self._postings.add(keys[fresh], slots[rows[fresh]], times[fresh])
        for slot in slots[known].tolist():
            self._kept.pop(slot, None)
        return slots

    def facts(self, slots: Iterable[int], read: Read) -> list[Fact]:
        kept = {slot: self._kept.get(slot) for slot in slots}
        found = {slot: _unsealed(*sealed) for slot, sealed in kept.items() if sealed}
        if missing := {self.ids[slot]: slot for slot, sealed in kept.items() if not sealed}:
            for fact in read(missing):
                found[missing[fact.id]] = fact
                self.keep(missing[fact.id], fact)
        return [found[slot] for slot in kept]

    def keep(self, slot: int, fact: Fact) -> None:
        if self._bytes_kept > _MOST_KEPT * _BYTES_OF_FACT:
            self._kept, self._bytes_kept = {}, 0
        self._kept[slot] = fact, _seal(fact)
        self._bytes_kept += _BYTES_OF_FACT + 2 * len(fact.text)

    def labelled(self, field: str, label: str) -> Slots:
        """The facts with this key, kind, session, tag, entity or thread, or that are filed under it."""
        return self._postings.find(label_key(field, label))[0]

    def having(self, terms: Iterable[str]) -> Mask:
        """The facts that have all of these search terms."""
        mask = np.ones(len(self), "?")
        for term in terms:
            holders = np.zeros_like(mask)
            holders[self._postings.find(term_key(term))[0]] = True
            mask &= holders
        return mask

    def bm25(self, query: str, b: float) -> Vectors:
        count = len(self)
        scores, lengths = np.zeros(count, "f4"), self["length"]
        average = max(float(lengths.mean()), 1)
        for term in sorted({*search_terms(query), *concepts(query)}):
            slots, times = self._postings.find(term_key(term))
            rarity = math.log(1 + (count - len(slots) + 0.5) / (len(slots) + 0.5))
            damping = lengths[slots] * (_K1 * b / average) + _K1 * (1 - b)
            np.add.at(scores, slots, times / (times + damping) * (rarity * (_K1 + 1)))
        return scores

    def _slots_of(self, keys: NDArray[np.uint64]) -> Slots:
        """-1 for an id that is not here."""
        if not self.ids:
            return np.full(len(keys), -1)
        held = np.flatnonzero(np.isin(self["id"], keys))
        slots = dict(zip(self["id"][held].tolist(), held.tolist(), strict=True))
        return np.array([slots.get(key, -1) for key in keys.tolist()])

    def _append(self, ids: Sequence[str], sessions: Sequence[int]) -> None:
        start = len(self)
        self.ids += ids
        if len(self) > len(self._columns["id"]):
            self._columns = {name: grown(column, len(self)) for name, column in self._columns.items()}
        openers, before = [-1] * len(ids), [-1] * len(ids)
        for at, session in enumerate(sessions):
            if session:
                openers[at], before[at] = self._sessions.get(session) or (start + at, -1)
                self._sessions[session] = openers[at], start + at
        self["opener"][start:], self["before"][start:], self["after"][start:] = openers, before, -1
        following = start + np.flatnonzero(self["before"][start:] >= 0)
        self["after"][self["before"][following]] = following


def _seal(fact: Fact) -> int:
    return hash((fact.id, fact.text, fact.value, fact.state, fact.confidence, fact.valid_until))


def _unsealed(fact: Fact, seal: int) -> Fact:
    if _seal(fact) != seal:
        raise CorruptIndexError(fact.id)
    return fact
