"""Made-up facts in any number, with vectors that need no pass of the model each."""

import json
import random
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from forge_memory.core.settings import Settings
from forge_memory.core.vectors import Vectors
from forge_memory.stack.models.downloads import model_folder

_FORMS = (
    "The {} {} of the {} is {} {}",
    "I talked about the {} and the {} {} with the {} {}",
    "Our {} {} needs more {} for the {} {}",
    "The {} team keeps a {} {} near the {} {}",
    "A {} {} was seen at the {} {} on {}",
)
_WORDS_A_FACT = 5
_SHARED_PART = 0.8
SESSION = 20
"""Facts in a session."""


class Corpus:
    """Sentences of English words, drawn by Zipf's law from the embedder's own vocabulary.

    A sentence's vector is the sum of the model's vectors for its form and its words. Queries are not made up
    in that way: the model embeds them.
    """

    def __init__(self, words: int, seed: int = 0) -> None:
        tokenizer = json.loads((model_folder(Settings.from_environment()) / "tokenizer.json").read_bytes())
        plain = [word for word in tokenizer["model"]["vocab"] if word.isascii() and word.isalpha()]
        self._words = [word for word in plain if len(word) > 4][300 : 300 + words]
        self._weights = list(accumulate(1 / (rank + 10) for rank in range(words)))
        self._random = random.Random(seed)

    def sentence(self) -> str:
        return self._random.choice(_FORMS).format(*self._draw(_WORDS_A_FACT))

    def question(self) -> str:
        return "What did I say about the {} {} and {}?".format(*self._draw(3))

    def embedder(self, model: Callable[[Sequence[str]], Vectors]) -> Callable[[Sequence[str]], Vectors]:
        forms = {
            form.split()[0] + str(len(form.split())): " ".join(form.replace("{}", "").split())
            for form in _FORMS
        }
        vectors = model([*self._words, *forms.values()])
        # Lone words share a direction. Summed as they are, they would make all sentences alike.
        vectors -= _SHARED_PART * vectors.mean(axis=0)
        parts = dict(zip([*self._words, *forms], vectors, strict=True))

        def vector(text: str) -> Vectors:
            words = text.split()
            total = np.sum(
                [parts[each] for each in (*words, words[0] + str(len(words))) if each in parts], axis=0
            )
            unit: Vectors = total / np.linalg.norm(total)
            return unit

        return lambda texts: np.array([vector(text) for text in texts], "f4")

    def _draw(self, count: int) -> list[str]:
        return self._random.choices(self._words, cum_weights=self._weights, k=count)
