"""Whether a stored vector is the one that its text gives."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from forge_memory.core.differences import Difference, Part
from forge_memory.core.vectors import Vectors

Embed = Callable[[Sequence[str]], Vectors]

# An endpoint, or another processor, gives nearly the same numbers for one text.
_ALIKE = 0.98


class Stored(NamedTuple):
    subject: str
    document: str
    vector: Sequence[float] | Vectors
    earlier_document: str = ""
    """What an earlier release would have embedded."""


def wrong_vectors(part: Part, stored: Sequence[Stored], embed: Embed | None) -> Iterator[Difference]:
    """Without `embed`, only their lengths are checked."""
    vectors = [each.vector for each in stored]
    wanted = embed([each.document for each in stored]) if embed and stored else vectors
    for each, vector in zip(stored, wanted, strict=True):
        if _are_alike(each.vector, vector):
            continue
        if not (
            embed and each.earlier_document and _are_alike(each.vector, embed([each.earlier_document])[0])
        ):
            yield Difference(part, each.subject, "its vector is not that of its text")


def _are_alike(stored: Sequence[float] | Vectors, wanted: Sequence[float] | Vectors) -> bool:
    return abs(float(np.dot(stored, wanted)) - 1) <= 1 - _ALIKE
