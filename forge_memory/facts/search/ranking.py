"""The one ranking: relevance by words and by meaning, then confidence, importance and decay."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import numpy as np

from forge_memory.core.vectors import Vectors
from forge_memory.facts.search.index import Index, Mask
from forge_memory.facts.search.postings import Slots
from forge_memory.facts.search.vectors import spread

LEAST_SIMILARITY = 0.25
"""A fact that shares no word with the query needs this cosine to be returned at all."""
MEANING_WEIGHTS, LENGTH_PENALTIES = (1.0, 1.5), (0.5, 0.25)
"""For a user with no fact in a session, and with all. Talk is loose, and its short turns say little."""
NEIGHBOUR_WEIGHTS = {"before": (0.25, 0.15), "after": (0.15, 0.075)}
"""The nearest first. What came before counts for more, since a reply leaves out what it replies to."""
SESSION_SHARE = 0.25
CONFIDENCE_WEIGHT, IMPORTANCE_WEIGHT, DECAY_WEIGHT = 1.0, 1.0, 1.0

# Among a handful of alike facts the true spread is tiny, and would blow small differences up.
_LEAST_SPREAD_OF_WORDS, _LEAST_SPREAD_OF_MEANING = 0.75, 0.1
_SAMPLE = 2_000
_CANDIDATES = 1_000


class Scores:
    """How relevant each slot is to one query. `known` are the slots whose cosines are not guesses."""

    def __init__(self, index: Index, among: Mask, words: Vectors, meaning: Vectors, known: Slots) -> None:
        self._index, self._among, self._words, self._meaning = index, among, words, meaning
        searched, sample = words[among], meaning[known]
        self._per_cosine = _suited(MEANING_WEIGHTS, index) / max(
            float(sample.std()), _LEAST_SPREAD_OF_MEANING
        )
        # The sum of two z-scores.
        self._own: Vectors = (words - searched.mean()) / max(float(searched.std()), _LEAST_SPREAD_OF_WORDS)
        self._own += (meaning - sample.mean()) * self._per_cosine

    def settle(self, cosines: Callable[[Slots], Vectors], wanted: int) -> Slots:
        """Replace the guesses that bear on which facts come first. Returns the slots that may."""
        unsettled = self._among.copy()

        def work_out(slots: Slots) -> Slots:
            slots = np.sort(slots[unsettled[slots]])
            slots = slots[np.diff(slots, prepend=-1) > 0]
            found = cosines(slots)
            self._own[slots] += (found - self._meaning[slots]) * self._per_cosine
            self._meaning[slots], unsettled[slots] = found, False
            return slots

        slots = work_out(best(self._own, self._among, _CANDIDATES + 2 * wanted))
        if self._index["opener"][slots].max() < 0:
            return slots
        # A fact may be lifted by its neighbour, and then its other neighbours count too.
        for scores in (self._own.take, self.in_context):
            leaders = slots[np.argpartition(-scores(slots), wanted)[:wanted]]
            near = np.concatenate([near for _, near in _neighbours(self._index, leaders)])
            slots = np.concatenate((slots, work_out(near[near >= 0])))
        return slots

    def in_context(self, slots: Slots) -> Vectors:
        """The slots' own scores, drawn towards the best of their session and raised by their neighbours'."""
        scores, sessions = self._own[slots], self._index["opener"][slots]
        if sessions.max() < 0:
            return scores
        # The extra last place is what -1, for no session, writes to.
        best_of_session = np.full(len(self._index) + 1, -np.inf, "f4")
        np.maximum.at(best_of_session, sessions, scores)
        scores += SESSION_SHARE * (best_of_session[sessions] - scores) * (sessions >= 0)
        for weight, near in _neighbours(self._index, slots):
            scores += weight * np.maximum(self._own[near], 0) * (self._among[near] & (near >= 0))
        return scores

    def matching(self, slots: Slots) -> Mask:
        return (self._words[slots] > 0) | (self._meaning[slots] >= LEAST_SIMILARITY)


def by_words(index: Index, query: str) -> Vectors:
    return index.bm25(query, _suited(LENGTH_PENALTIES, index))


def prior(columns: Mapping[str, Any], now: datetime) -> Any:
    """From the columns of some facts. The decay is that of `decay.decay`."""
    days = np.maximum(now.timestamp() - columns["fades_from"], 0) / 86_400
    return (
        CONFIDENCE_WEIGHT * columns["confidence"]
        + IMPORTANCE_WEIGHT * columns["importance"]
        - DECAY_WEIGHT * (1 - np.exp2(-days / columns["half_life"]))
    )


def best(scores: Vectors, among: Mask, count: int) -> Slots:
    """The places with the highest scores, in no order."""
    if len(scores) > 8 * max(count, _SAMPLE):
        # A sample tells a score that somewhat more than `count` reach, which spares ordering the rest.
        sample = spread(len(scores), _SAMPLE)
        floors = np.sort(scores[sample[among[sample]]])[-(2 * count * _SAMPLE // len(scores) + 8) :]
        high = among & (scores >= floors[0]) if len(floors) else among
        among = high if np.count_nonzero(high) >= count else among
    places = np.flatnonzero(among)
    return places[np.argpartition(-scores[places], count)[:count]] if len(places) > count else places


def _suited(weights: tuple[float, float], index: Index) -> float:
    return weights[0] + (weights[1] - weights[0]) * index.share_in_sessions


def _neighbours(index: Index, slots: Slots) -> list[tuple[float, Slots]]:
    """-1 stands for none."""
    found = []
    for side, weights in NEIGHBOUR_WEIGHTS.items():
        near = slots
        for weight in weights:
            near = np.where(near >= 0, index[side][near], -1)
            found.append((weight, near))
    return found
