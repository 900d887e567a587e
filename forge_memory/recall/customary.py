"""Steps that go along with quite different approaches, such as taking a backup, and so tell none apart."""

import functools
from collections.abc import Set

from dream.model import digest
from dream.shell import statements
from forge_memory.recall.gather import Gathered


def customary_steps(gathered: Gathered) -> set[str]:
    approaches = {frozenset(pattern) for lesson in gathered.lessons for pattern in lesson.patterns}
    approaches |= {
        frozenset(step.template for step in each.core) for each in (*gathered.own, *gathered.fresh)
    }
    always_with: dict[str, frozenset[str]] = {}
    for approach in approaches:
        for key in approach if len(approach) < 20 else ():
            always_with[key] = always_with.get(key, approach) & approach
    # A step that was ever tried alone is an approach, however often it has company.
    return {key for key, keys in always_with.items() if len(keys) == 1 and keys not in approaches}


def approach_of(procedure: tuple[str, ...], customary: Set[str]) -> frozenset[str]:
    """The keys of the steps that make a procedure what it is."""
    return _acting(procedure) - customary or _acting(procedure)


@functools.lru_cache(maxsize=8192)
def _acting(procedure: tuple[str, ...]) -> frozenset[str]:
    parsed = [statement for step in procedure for statement in statements(step)]
    return frozenset(
        digest(each.normal) for each in [each for each in parsed if not each.read_only] or parsed
    )
