"""Where the work lay: the files that like tasks changed. Their patches fit no other task."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dream.model import Lesson, Source
from dream.stages.environments import differences
from dream.text.words import term_set
from forge_memory.core.records import ChangedFile
from forge_memory.recall.question import Question

_MOST = 6
_LEAST_SHARE = 0.25
"""Of the likeliest file's worth."""
_WORTH = 0.15
"""Of a file that the very same task changed, beside a lesson that surely passes it."""
_LEAST_WORTH = 0.01
_NAMED = 0.4
"""As much as a near task says of a file, when this task speaks of all that tells the file apart."""


class Located(NamedTuple):
    served: ChangedFile
    worth: float
    attempts: list[str]


def changed_files(question: Question, lessons: Sequence[Lesson], close: Mapping[str, float]) -> list[Located]:
    """The likeliest first."""
    changes: dict[str, dict[str, tuple[str, Source]]] = defaultdict(dict)
    for lesson in lessons:
        has_passed = lesson.kind == "procedure" and lesson.is_servable
        for key in sorted(close.keys() & lesson.sources_on.keys()) if has_passed else ():
            for source in lesson.sources_on[key]:
                if source.files and not differences(lesson.place(source.environment), question.environment):
                    for file in source.files:
                        changes[file][key] = lesson.id, source
    item = question.item
    asked = term_set(f"{item.title}\n{item.description[:4000]}" if item else "") | term_set(
        question.extra_words
    )
    found = []
    for file, by_task in changes.items():
        near = sorted(
            (close[key] / len(each.files) ** 0.5 for key, (_, each) in by_task.items()), reverse=True
        )
        likeness = sum(value / rank for rank, value in enumerate(near, 1))
        own_words = term_set(posixpath.splitext("/".join(file.split("/")[-2:]))[0])
        named = len(own_words & asked) / len(own_words) if own_words and likeness else 0.0
        ids = sorted({id for id, _ in by_task.values()})
        served = ChangedFile(path=file, tasks=len(by_task), lessons=ids)
        attempts = [each.attempt for _, each in by_task.values()]
        found.append(Located(served, _WORTH * min(likeness + _NAMED * named**2, 1.5), attempts))
    found.sort(key=lambda each: (-each.worth, each.served.path))
    return [each for each in found[:_MOST] if each.worth >= max(_LEAST_WORTH, _LEAST_SHARE * found[0].worth)]
