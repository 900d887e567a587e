"""Rank texts by the rare words that they share with a query."""

import math
import re
from collections import Counter
from collections.abc import Sequence


def nearest_first(query: str, texts: Sequence[str]) -> list[int]:
    """Positions in `texts`, by TF-IDF cosine. Of equals, the later comes first."""
    bags = [_words(text) for text in texts]
    spread = Counter(word for bag in bags for word in bag)
    weights = {word: math.log(1 + len(bags) / count) ** 2 for word, count in spread.items()}
    wanted = _words(query)

    def similarity(bag: set[str]) -> float:
        # fsum, so that the order of a set cannot break a tie.
        length = math.sqrt(math.fsum(weights[word] for word in bag))
        return math.fsum(weights[word] for word in bag & wanted) / (length or 1)

    return sorted(range(len(texts)), key=lambda position: (-similarity(bags[position]), -position))


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+|\d+", text.lower())}
