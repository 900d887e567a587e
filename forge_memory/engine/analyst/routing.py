"""Find the intent that a question is nearest to, by the meaning and the words of each intent's examples."""

import functools
import itertools
import math
import tomllib
from collections import Counter
from importlib import resources
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from dream.text.words import stem, words
from forge_memory.postgres.context import Skill

_WORDS_WEIGHT = 0.5
_SMOOTHING = 0.7
_FARTHEST = 0.22
"""A question that is no nearer than this to any example is about something else."""

_routers: WeakKeyDictionary[Skill, "_Router"] = WeakKeyDictionary()


@functools.cache
def examples() -> dict[str, list[str]]:
    return tomllib.loads(resources.files(__package__).joinpath("examples.toml").read_text("utf-8"))


def intents_of(skill: Skill, *wordings: str) -> dict[str, float]:
    """How well each intent fits, from about 0 to about 1, on average over the wordings of one question."""
    if skill not in _routers:
        _routers[skill] = _Router(skill)
    found = [_routers[skill].scores(each, skill.embed([_plain(each)])[0]) for each in dict.fromkeys(wordings)]
    return {intent: sum(each[intent] for each in found) / len(found) for intent in examples()}


def _plain(text: str) -> str:
    return " ".join(words(text))


def _terms(text: str) -> set[str]:
    stems = [stem(word) for word in words(text)]
    return {*stems, *map(" ".join, itertools.pairwise(stems))}


class _Router:
    """Kernel ridge regression. Unlike the nearest example, it learns what tells two near intents apart."""

    def __init__(self, skill: Skill) -> None:
        labelled = [(intent, text) for intent, texts in examples().items() for text in texts]
        self._vectors = skill.embed([_plain(text) for _, text in labelled])
        terms = [_terms(text) for _, text in labelled]
        holders = Counter(term for each in terms for term in each)
        self._columns = {term: at for at, term in enumerate(sorted(holders))}
        self._rarity = {term: math.log(len(terms) / count) for term, count in holders.items()}
        self._words = np.array([self._weighted(each) for each in terms])
        wanted = np.array([[intent == each for each in examples()] for intent, _ in labelled], "f4")
        likeness = self._likeness(self._vectors, self._words)
        self._weights = np.linalg.solve(likeness + _SMOOTHING * np.eye(len(labelled)), wanted)

    def scores(self, question: str, vector: Any) -> dict[str, float]:
        fits = self._likeness(vector, self._weighted(_terms(question))) @ self._weights
        found = dict(zip(examples(), map(float, fits), strict=True))
        return found if (self._vectors @ vector).max() >= _FARTHEST else found | {"unrelated": 1.0}

    def _weighted(self, terms: set[str]) -> Any:
        row = np.zeros(len(self._columns), "f4")
        for term in terms & self._columns.keys():
            row[self._columns[term]] = self._rarity[term]
        return row / (np.linalg.norm(row) or 1)

    def _likeness(self, vectors: Any, weighted: Any) -> Any:
        meaning = vectors @ self._vectors.T
        return meaning + 2 * meaning**3 + _WORDS_WEIGHT * weighted @ self._words.T
