"""Answer a query from a user's index."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from forge_memory.core.fact_records import Fact, document
from forge_memory.core.vectors import Vectors
from forge_memory.facts.beliefs.decay import as_of
from forge_memory.facts.search import ranking, recency
from forge_memory.facts.search.index import Index, Mask, Read
from forge_memory.facts.search.packing import COLUMNS, quantized, standing
from forge_memory.facts.search.postings import Slots
from forge_memory.facts.search.vectors import spread

MOST_SCANNED = 3_000
"""Among more facts than this, cosines are guessed, and worked out only for those that may come first."""
_SAMPLE = 512
_SHORTLIST = 50
_MOST_EMBEDDED_ON_DEMAND = 64
_READ_AT_ONCE = 1_000
_PRIOR = ("confidence", "importance", "fades_from", "half_life")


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
    cosines: Vectors | None = None
    """Of every slot, for the exact search that benchmarks compare with."""
    lifts: Mapping[str, float] = field(default_factory=dict)
    """What a reranker adds to the relevance of these facts."""


@dataclass
class View:
    """The index as it stood at `now`: `earlier` replaces the threads that have been written to since."""

    index: Index
    now: datetime
    read: Read
    embed: Callable[[Sequence[str]], Vectors]
    earlier: Mapping[str, Sequence[Fact]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._columns: dict[str, Any] = {name: self.index[name] for name in COLUMNS}
        self._replaced: dict[int, Fact] = {}
        self._unknown: set[int] = set()
        if self.earlier:
            self._go_back()

    def facts(self, slots: Iterable[int]) -> list[Fact]:
        slots = list(slots)
        stored = [slot for slot in dict.fromkeys(slots) if slot not in self._replaced]
        found = dict(zip(stored, self.index.facts(stored, self.read), strict=True))
        return [found.get(slot) or self._replaced[slot] for slot in slots]

    def in_order(self) -> Iterator[Fact]:
        """All of them, as they were first stated."""
        slots = np.argsort(self._columns["position"]).tolist()
        for start in range(0, len(slots), _READ_AT_ONCE):
            yield from self.facts(slots[start : start + _READ_AT_ONCE])

    def threads(self, threads: Iterable[str]) -> dict[str, dict[int, Fact]]:
        """Each one's facts by slot, oldest first."""
        slots = {
            thread: sorted({*self.index.labelled("thread", thread).tolist()} - self._unknown)
            for thread in {*threads}
        }
        facts = iter(self.facts(slot for each in slots.values() for slot in each))
        return {thread: {slot: next(facts) for slot in each} for thread, each in slots.items()}

    def search(self, query: Query, among: Mask | None = None) -> list[Fact]:
        among = self.eligible(query) if among is None else among
        if not among.any() or not query.limit:
            return []
        if query.vector is None:
            slots = np.flatnonzero(among)
            newest = slots[self._order(slots)[: query.limit]]
            return [as_of(fact, self.now) for fact in self.facts(newest.tolist())]
        slots, relevance = self._shortlist(query, query.vector, among)
        if query.lifts:
            relevance += [query.lifts.get(self._id_in(slot), 0.0) for slot in slots.tolist()]
        slots, relevance = self._with_rivals(slots, relevance, among)
        prior = ranking.prior(
            {name: self._columns[name][slots] for name in _PRIOR}, query.valid_at or self.now
        )
        scores = np.round(relevance + prior, 3)
        first = self._order(slots, scores)[: max(query.limit, recency.COMPARED)]
        found = zip(self.facts(slots[first].tolist()), scores[first].tolist(), strict=True)
        facts = [as_of(fact, self.now, score) for fact, score in found]
        compared = self._to_compare(slots[first][: recency.COMPARED], facts[: recency.COMPARED], among)
        best = recency.newer_first(compared, query.text, query.vector, query.limit)
        placed = {fact.id for fact in best}
        return [*best, *(fact for fact in facts if fact.id not in placed)][: query.limit]

    def eligible(self, query: Query) -> Mask:
        column = self._columns
        mask: Mask = column["believed"].copy()
        if query.valid_at:
            when = query.valid_at.timestamp()
            mask &= (column["starts"] <= when) & (when < column["ends"])
        if query.history:
            mask |= column["superseded"]
        elif query.valid_at:
            # Upkeep puts away what was once true; a person puts away what they do not want to see.
            mask &= ~column["put_away"]
        else:
            mask &= ~column["archived"] & (self.now.timestamp() < column["lives_until"])
        for name, label in query.labels:
            labelled = np.zeros_like(mask)
            labelled[self.index.labelled(name, label)] = True
            mask &= labelled
        if query.since:
            mask &= column["affirmed"] >= query.since.timestamp()
        return mask

    def dormant(self, query: Query, *, with_superseded: bool) -> Mask:
        """What no longer holds and has no successor to be found through, or was put away by upkeep."""
        column = self._columns
        mask: Mask = self.eligible(replace(query, history=True)) & ~column["put_away"]
        mask &= ~self.eligible(replace(query, history=False))
        return mask if with_superseded else mask & ~column["superseded"] & ~column["succeeded"]

    def _id_in(self, slot: int) -> str:
        return self._replaced[slot].id if slot in self._replaced else self.index.ids[slot]

    def _go_back(self) -> None:
        threads = self.threads(self.earlier)
        self._columns = {name: column.copy() for name, column in self._columns.items()}
        for thread, facts in self.earlier.items():
            holders = {id: slot for slot, fact in threads[thread].items() for id in fact.statements}
            self._replaced.update({holders[fact.id]: fact for fact in facts if fact.id in holders})
            self._unknown |= {slot for slot in threads[thread] if slot not in self._replaced}
        for slot, fact in self._replaced.items():
            for name, value in standing(fact).items():
                self._columns[name][slot] = value
        for name in ("believed", "superseded"):
            self._columns[name][list(self._unknown)] = False

    def _order(self, slots: Slots, *scores: Any) -> Slots:
        """The highest first, and of equals the latest."""
        return np.lexsort((self._columns["position"][slots], self._columns["affirmed"][slots], *scores))[::-1]

    def _shortlist(self, query: Query, vector: Vectors, among: Mask) -> tuple[Slots, Vectors]:
        """The most relevant facts, and their relevance."""
        index, slots, wanted = self.index, np.flatnonzero(among), query.limit + _SHORTLIST
        words = ranking.by_words(index, query.text)
        if query.cosines is not None:
            meaning, known = query.cosines.copy(), slots
        elif len(slots) <= max(MOST_SCANNED, 4 * wanted):
            meaning, known = np.zeros(len(index), "f4"), slots
            meaning[slots] = index.vectors.cosines(slots, vector)
        else:
            meaning, known = index.vectors.guesses(vector), slots[spread(len(slots), _SAMPLE)]
            meaning[known] = index.vectors.cosines(known, vector)
        self._fill_in(meaning, words, among, vector)
        scores = ranking.Scores(index, among, words, meaning, known)
        if len(known) < len(slots):
            slots = scores.settle(partial(index.vectors.cosines, query=vector), wanted)
        relevance = scores.in_context(slots)
        places = ranking.best(relevance, scores.matching(slots), wanted)
        return slots[places], relevance[places]

    def _to_compare(self, slots: Slots, facts: list[Fact], among: Mask) -> list[recency.Result]:
        if terms := recency.crowded_terms(facts):
            others = np.setdiff1d(np.flatnonzero(among & self.index.having(terms)), slots)
            newest = others[self._order(others)[: recency.COMPARED // 2]]
            slots = np.concatenate((slots, newest))
            facts = facts + [as_of(fact, self.now) for fact in self.facts(newest.tolist())]
        return list(map(recency.Result, facts, self.index.vectors.floats(slots)))

    def _with_rivals(self, slots: Slots, relevance: Vectors, among: Mask) -> tuple[Slots, Vectors]:
        """Rivals answer the same question, however each is worded: evidence alone should order them."""
        contested = slots[self._columns["contested"][slots]].tolist()
        if not contested:
            return slots, relevance
        own: dict[int, float] = dict(zip(slots.tolist(), relevance.tolist(), strict=True))
        shared, facts = own.copy(), self.facts(contested)
        threads = self.threads(fact.thread for fact in facts)
        for slot, fact in zip(contested, facts, strict=True):
            for place, rival in threads[fact.thread].items():
                if rival.id in fact.conflicts_with and among[place]:
                    shared[place] = max(shared.get(place, own[slot]), own[slot])
        return np.array([*shared]), np.array([*shared.values()], "f4")

    def _fill_in(self, meaning: Vectors, words: Vectors, among: Mask, vector: Vectors) -> None:
        """Facts that are not live have no vector: make those of the likeliest, and keep them in process."""
        lacking = among & ~self.index.vectors.embedded
        if not lacking.any():
            return
        promise = words.copy()
        if np.count_nonzero(lacking) > _MOST_EMBEDDED_ON_DEMAND:
            near = ranking.best(meaning, meaning >= ranking.LEAST_SIMILARITY, _SHORTLIST).tolist()
            for slot, fact in zip(near, self.facts(near), strict=True):
                promise[self.index.labelled("thread", fact.thread)] += 10 * meaning[slot]
        slots = ranking.best(promise, lacking, _MOST_EMBEDDED_ON_DEMAND)
        made = self.embed([document(fact) for fact in self.index.facts(slots.tolist(), self.read)])
        self.index.vectors.put(slots, *zip(*map(quantized, made), strict=True))
        meaning[slots] = self.index.vectors.cosines(slots, vector)
