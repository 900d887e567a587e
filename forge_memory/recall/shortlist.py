"""Fitting a lesson's steps to an item is most of a recall's work, so only the promising ones get it."""

from collections.abc import Mapping, Sequence

from dream.model import Lesson
from forge_memory.recall.confidence import pass_rate
from forge_memory.recall.gather import Gathered, Question
from forge_memory.recall.nearness import text_match

_SPARE = 2
_LEAST_SHARE = 0.4


def shortlist(
    question: Question, gathered: Gathered, lessons: Sequence[Lesson], close: Mapping[str, float], limit: int
) -> list[Lesson]:
    """Of the procedures never tried on this item, a few more than can be served. Other lessons all stay."""
    if question.item is None:
        return list(lessons)
    own = question.item.key
    borrowed = [
        lesson
        for lesson in lessons
        if lesson.kind == "procedure" and all(trial.item != own for trial in lesson.trials)
    ]
    if len(borrowed) <= limit:
        return list(lessons)

    def promise(lesson: Lesson) -> float:
        near = max(close.get(example.item or "", 0.0) for example in lesson.examples)
        if question.query:
            near = max(near, 0.5 * text_match(question, lesson, gathered.cosines.get(lesson.id, 0.0)))
        return near * pass_rate(lesson, question.environment, close, own)

    ranked = sorted(((promise(lesson), lesson.id) for lesson in borrowed), reverse=True)
    passed_over = {
        id
        for place, (promised, id) in enumerate(ranked)
        if place >= limit + _SPARE or (place >= limit and promised < _LEAST_SHARE * ranked[0][0])
    }
    return [lesson for lesson in lessons if lesson.id not in passed_over]
