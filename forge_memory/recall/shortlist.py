"""Fitting a lesson's steps to an item is most of a recall's work, so only the promising ones get it."""

from collections.abc import Mapping, Sequence

from dream.confidence import pass_rate
from dream.model import Lesson
from forge_memory.recall.gather import Gathered
from forge_memory.recall.nearness import text_match
from forge_memory.recall.question import Question

# On real fixes, four spare found as many as fitting them all did, and two did not.
_SPARE = 4


def shortlist(
    question: Question, gathered: Gathered, lessons: Sequence[Lesson], close: Mapping[str, float], limit: int
) -> list[Lesson]:
    """Of the procedures never tried on this item, a few more than can be served. Other lessons all stay."""
    if question.item is None:
        return list(lessons)
    own = question.item.key
    borrowed = [lesson for lesson in lessons if lesson.kind == "procedure" and own not in lesson.items]
    if len(borrowed) <= limit + _SPARE:
        return list(lessons)

    def promise(lesson: Lesson) -> float:
        near = max((close[key] for key in close if key in lesson.quoted_items), default=0.0)
        if question.query:
            near = max(near, 0.5 * text_match(question, lesson, gathered.cosines.get(lesson.id, 0.0)))
        return near * pass_rate(lesson, question.environment, close, own)

    passed_over = {lesson.id for lesson in sorted(borrowed, key=promise, reverse=True)[limit + _SPARE :]}
    return [lesson for lesson in lessons if lesson.id not in passed_over]
