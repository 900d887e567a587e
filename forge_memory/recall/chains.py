"""Join steps with `&&` where attempts have stopped short of the last one, as a model is apt to."""

from collections.abc import Iterable, Sequence

from dream.model import Lesson, is_incomplete
from dream.patterns import regex
from dream.traces.steps import steps_in

_LONGEST = 300
_SHELL_SYNTAX = regex(r" (?:--?[a-z]|>>? ?[\w./]|\| \w|&& )")
_NOT_SIMPLE = regex(r"[\n;#&]|\|\||<<|\\$")


def works_in_a_shell(lessons: Iterable[Lesson]) -> bool:
    """Words alone, as in `open door`, may be meant for a game or a console that knows no `&&`."""
    steps = (step for each in lessons for step in steps_in(each.procedure))
    return any(step.operation.commands and _SHELL_SYNTAX.search(step.text) for step in steps)


def chained(steps: Sequence[str], matters: Sequence[str]) -> str | None:
    """None unless a later step made the difference, and all are simple commands that can run unseen."""
    line = " && ".join(steps)
    if len(line) > _LONGEST or is_incomplete(line) or set(matters).isdisjoint(steps[1:]):
        return None
    is_simple = all(each.acts and each.operation.commands for each in steps_in(tuple(steps)))
    return line if is_simple and not any(map(_NOT_SIMPLE.search, steps)) else None
