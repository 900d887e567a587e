"""The one ranking: relevance by words and by meaning, then confidence, importance and decay."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from forge_memory._embedding import Vectors
from forge_memory.facts.index import Index, Mask
from forge_memory.facts.postings import Slots
from forge_memory.facts.vectors import spread

LEAST_SIMILARITY = 0.25
"""A fact that shares no word with the query needs this cosine to be returned at all."""
MEANING_WEIGHT = 1.5
NEIGHBOUR_WEIGHTS = {"before": (0.25, 0.15), "after": (0.15, 0.075)}
"""The nearest first. What came before counts for more, since a reply leaves out what it replies to."""
SESSION_SHARE = 0.25
CONFIDENCE_WEIGHT, IMPORTANCE_WEIGHT, DECAY_WEIGHT = 1.0, 1.0, 1.0

# Among a handful of alike facts the true spread is tiny, and would blow small differences up.
_LEAST_SPREAD_OF_WORDS, _LEAST_SPREAD_OF_MEANING = 0.75, 0.1
_SAMPLE = 2_000


class Scale:
    """Turns BM25 and cosines into one score: the sum of their z-scores among the facts that are searched."""

    def __init__(self, words: Vectors, cosines: Vectors) -> None:
        self._per_word = 1 / max(float(words.std()), _LEAST_SPREAD_OF_WORDS)
        self._per_cosine = MEANING_WEIGHT / max(float(cosines.std()), _LEAST_SPREAD_OF_MEANING)
        self._mean = float(words.mean()) * self._per_word + float(cosines.mean()) * self._per_cosine

    def __call__(self, words: Vectors, cosines: Vectors) -> Vectors:
        return words * self._per_word + (cosines * self._per_cosine - self._mean)


def in_context(index: Index, own: Vectors, among: Mask, slots: Slots) -> Vectors:
    """The slots' scores, raised by their neighbours' and drawn towards the best of their session."""
    scores = own[slots]
    sessions = index["session"][slots]
    if not sessions.any():
        return scores
    _, numbers = np.unique(sessions, return_inverse=True)
    best_of_session = np.full(len(slots), -np.inf, "f4")
    np.maximum.at(best_of_session, numbers, scores)
    scores += SESSION_SHARE * (best_of_session[numbers] - scores) * (sessions > 0)
    for weight, near in _neighbours(index, slots):
        scores += weight * np.maximum(own[near], 0) * (among[near] & (near >= 0))
    return scores


def with_neighbours(index: Index, slots: Slots) -> Slots:
    near = np.concatenate([slots, *(near for _, near in _neighbours(index, slots))])
    return near[near >= 0]


def matches(words: Vectors, meaning: Vectors) -> Mask:
    return (words > 0) | (meaning >= LEAST_SIMILARITY)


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


def _neighbours(index: Index, slots: Slots) -> list[tuple[float, Slots]]:
    """-1 stands for none."""
    found = []
    for side, weights in NEIGHBOUR_WEIGHTS.items():
        near = slots
        for weight in weights:
            near = np.where(near >= 0, index[side][near], -1)
            found.append((weight, near))
    return found
