"""Steps that go along with quite different approaches, such as taking a backup, and so tell none apart."""

from collections.abc import Iterable, Set

from dream.memos import memoized
from dream.model import Lesson
from dream.traces.steps import Trace, core_of, steps_in

_LONGEST_APPROACH = 20


def customary_steps(lessons: Iterable[Lesson], own: Iterable[Trace]) -> set[str]:
    approaches = {frozenset(pattern) for lesson in lessons for pattern in lesson.patterns}
    approaches |= {frozenset(step.template for step in each.core) for each in own}
    always_with: dict[str, frozenset[str]] = {}
    for approach in approaches:
        for key in approach if len(approach) < _LONGEST_APPROACH else ():
            always_with[key] = always_with.get(key, approach) & approach
    # A step that was ever tried alone is an approach, however often it has company.
    return {key for key, keys in always_with.items() if len(keys) == 1 and keys not in approaches}


def approach_of(procedure: tuple[str, ...], customary: Set[str]) -> frozenset[str]:
    """The keys of the steps that make a procedure what it is."""
    return _acting(procedure) - customary or _acting(procedure)


@memoized(8192)
def _acting(procedure: tuple[str, ...]) -> frozenset[str]:
    return frozenset(step.exact for step in core_of(steps_in(procedure)))
