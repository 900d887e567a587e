"""The one ranking: relevance by words and by meaning, then confidence, importance and decay."""

from datetime import datetime
from typing import Any

import numpy as np

from forge_memory._embedding import Vectors
from forge_memory.facts.decay import decay
from forge_memory.facts.index import Mask
from forge_memory.facts.records import Fact

LEAST_SIMILARITY = 0.25
"""A fact that shares no word with the query needs this cosine to be returned at all."""
MEANING_WEIGHT = 1.0
NEIGHBOUR_WEIGHT = 0.3
CONFIDENCE_WEIGHT, IMPORTANCE_WEIGHT, DECAY_WEIGHT = 1.0, 1.0, 1.0

# Among a handful of alike facts the true spread is tiny, and would blow small differences up.
_LEAST_SPREAD_OF_WORDS, _LEAST_SPREAD_OF_MEANING = 0.75, 0.1


def relevance(words: Vectors, meaning: Vectors, among: Mask, before: Any, after: Any) -> Vectors:
    """The sum of two z-scores, plus a share of that sum for the fact's neighbours in its session."""
    own = _z(words, among, _LEAST_SPREAD_OF_WORDS) + MEANING_WEIGHT * _z(
        meaning, among, _LEAST_SPREAD_OF_MEANING
    )
    # The extra last place is what the slot -1, for no neighbour, reads.
    lent = np.append(np.maximum(own, 0) * among, np.float32(0))
    fused: Vectors = own + NEIGHBOUR_WEIGHT * (lent[before] + lent[after])
    return fused


def matches(words: Vectors, meaning: Vectors) -> Mask:
    return (words > 0) | (meaning >= LEAST_SIMILARITY)


def prior(fact: Fact, now: datetime) -> float:
    return (
        CONFIDENCE_WEIGHT * fact.confidence
        + IMPORTANCE_WEIGHT * fact.importance
        - DECAY_WEIGHT * decay(fact, now)
    )


def best(scores: Vectors, among: Mask, count: int) -> list[int]:
    """The slots with the highest scores, in no order."""
    slots = np.flatnonzero(among)
    if len(slots) > count:
        slots = slots[np.argpartition(-scores[slots], count)[:count]]
    return [int(slot) for slot in slots]


def _z(scores: Vectors, among: Mask, least_spread: float) -> Vectors:
    sample = scores[among]
    standard: Vectors = (scores - sample.mean()) / max(float(sample.std()), least_spread)
    return standard
