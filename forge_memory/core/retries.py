"""Whether a write is one that is already stored, though under other masks."""

from collections.abc import Callable
from typing import Any

from dream.model import CUT, MASK
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.masking import earlier_masks

_CUT = f" {CUT} "
_NEAR_A_CUT = 100
"""Half a word beside a cut may be masked on one side only."""


def same_but_for_masks(stored: Any, given: Any, clean: Callable[[Any], Any]) -> bool:
    """`given` is clean. `stored` may hold a secret that is now known, or a mask that is no longer set."""
    if stored == given:
        return True
    try:
        now = clean(stored)
        if MASK not in str(now):
            return False
        with earlier_masks():
            then = clean(given)
        return _alike(now, given) or _alike(now, clean(then))
    except InvalidInputError:
        return False


def _alike(one: Any, two: Any) -> bool:
    if isinstance(one, dict) and isinstance(two, dict):
        return one.keys() == two.keys() and all(_alike(one[key], two[key]) for key in one)
    if isinstance(one, list) and isinstance(two, list):
        return len(one) == len(two) and all(map(_alike, one, two))
    if isinstance(one, str) and isinstance(two, str) and _CUT in one and _CUT in two and MASK in one + two:
        # A mask is longer or shorter than what it hides, and so moves the cut.
        heads = sorted((each.partition(_CUT)[0] for each in (one, two)), key=len)
        tails = sorted((each.rpartition(_CUT)[2] for each in (one, two)), key=len)
        return heads[1].startswith(heads[0][:-_NEAR_A_CUT]) and tails[1].endswith(tails[0][_NEAR_A_CUT:])
    return bool(one == two)
