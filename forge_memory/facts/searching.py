"""Answer a query from a user's index."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import numpy as np

from forge_memory._embedding import Vectors
from forge_memory.facts import ranking
from forge_memory.facts.decay import as_of
from forge_memory.facts.index import Index, Mask, document, lifetime
from forge_memory.facts.records import Fact

_SHORTLIST = 50
_MOST_EMBEDDED_ON_DEMAND = 64


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str
    vector: Vectors | None
    limit: int
    valid_at: datetime | None = None
    known_at: datetime | None = None
    history: bool = False
    labels: Sequence[tuple[str, str]] = ()
    since: datetime | None = None


@dataclass
class View:
    """The index as it stood at `now`: `earlier` replaces the threads that have been written to since."""

    index: Index
    now: datetime
    embed: Callable[[Sequence[str]], Vectors]
    earlier: Mapping[str, Sequence[Fact]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = ("present", "believed", "archived", "starts", "ends", "lives_until")
        self._columns: dict[str, Any] = {name: self.index[name] for name in names}
        self._replaced: dict[int, Fact] = {}
        if self.earlier:
            self._columns = {name: column.copy() for name, column in self._columns.items()}
        for thread, facts in self.earlier.items():
            self._columns["present"][list(self.index.threads[thread])] = False
            for fact in facts:
                if (slot := self.index.slots.get(fact.id)) is not None:
                    self._replaced[slot] = fact
                    for name, value in lifetime(fact).items():
                        self._columns[name][slot] = value

    def fact(self, slot: int) -> Fact:
        return self._replaced.get(slot) or self.index.fact(slot)

    def thread(self, thread: str) -> list[Fact]:
        return [
            self.fact(slot) for slot in sorted(self.index.threads[thread]) if self._columns["present"][slot]
        ]

    def search(self, query: Query, among: Mask | None = None) -> list[Fact]:
        among = self.eligible(query) if among is None else among
        if not among.any():
            return []
        if query.vector is None:
            facts = [self.fact(slot) for slot in np.flatnonzero(among).tolist()]
            facts.sort(key=lambda fact: (fact.affirmed_at, fact.position), reverse=True)
            return [as_of(fact, self.now) for fact in facts[: query.limit]]
        words = self.index.bm25(query.text)
        meaning = self.index.vectors @ query.vector
        self._fill_in(meaning, words, among, query.vector)
        scores = ranking.relevance(words, meaning, among, self.index["before"], self.index["after"])
        shortlist = ranking.best(scores, among & ranking.matches(words, meaning), query.limit + _SHORTLIST)
        relevance = {slot: float(scores[slot]) for slot in shortlist}
        # Rivals answer the same question, however each is worded: evidence alone should order them.
        for slot in shortlist:
            for rival in map(self.index.slots.__getitem__, self.fact(slot).conflicts_with):
                if among[rival]:
                    relevance[rival] = max(relevance.get(rival, -math.inf), float(scores[slot]))
        when = query.valid_at or self.now
        scored = [
            (own + ranking.prior(fact := self.fact(slot), when), fact) for slot, own in relevance.items()
        ]
        scored.sort(key=lambda pair: (round(pair[0], 3), pair[1].affirmed_at, pair[1].position), reverse=True)
        return [as_of(fact, self.now, round(score, 3)) for score, fact in scored[: query.limit]]

    def eligible(self, query: Query) -> Mask:
        column = self._columns
        mask: Mask = column["present"] & column["believed"]
        if query.valid_at:
            when = query.valid_at.timestamp()
            mask &= (column["starts"] <= when) & (when < column["ends"])
        elif not query.history:
            mask &= ~column["archived"] & (self.now.timestamp() < column["lives_until"])
        hidden = ~column["believed"] if query.history else column["archived"] & mask
        for slot in np.flatnonzero(column["present"] & hidden).tolist():
            fact = self.fact(slot)
            # Upkeep puts away what was once true; a person puts away what they do not want to see.
            mask[slot] = fact.state == "superseded" if query.history else fact.archived_by == "upkeep"
        for name, label in query.labels:
            mask &= self.index.labelled(name, label)
        if query.since:
            for slot in np.flatnonzero(mask).tolist():
                mask[slot] = self.fact(slot).affirmed_at >= query.since
        return mask

    def dormant(self, query: Query, *, with_superseded: bool) -> Mask:
        """What no longer holds and has no successor to be found through, or was put away by upkeep."""
        mask = self.eligible(replace(query, history=True)) & ~self.eligible(replace(query, history=False))
        for slot in np.flatnonzero(mask).tolist():
            fact = self.fact(slot)
            orphan = fact.state != "superseded" and not fact.superseded_by
            mask[slot] = fact.archived_by != "request" and (orphan or with_superseded)
        return mask

    def _fill_in(self, meaning: Vectors, words: Vectors, among: Mask, vector: Vectors) -> None:
        """Facts that are not live have no vector: make those of the likeliest, and keep them in process."""
        lacking = among & ~self.index["embedded"].astype("?", copy=False)
        if not lacking.any():
            return
        promise = words.copy()
        for slot in ranking.best(meaning, meaning >= ranking.LEAST_SIMILARITY, _SHORTLIST):
            promise[list(self.index.threads[self.index.facts[slot].thread])] += 10 * meaning[slot]
        slots = ranking.best(promise, lacking, _MOST_EMBEDDED_ON_DEMAND)
        for slot, made in zip(slots, self.embed([document(self.index.fact(s)) for s in slots]), strict=True):
            self.index.set_vector(slot, made)
            meaning[slot] = made @ vector
