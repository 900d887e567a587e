"""A lesson or an attempt that recall has read. Parsing costs far more than reading, so it waits for a use."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from dream.archive import AttemptSummary
from dream.filing import evidence_keys, holder_keys
from dream.lessons.sources import advice, findings
from dream.memos import computed_once
from dream.model import Action, Attempt, Example, Lesson, Source, Trial
from dream.rows import summary_of
from dream.synopses.measures import Rest
from dream.synopses.witnesses import order_of
from dream.traces.steps import Trace, trace


class RowsOnItem(NamedTuple):
    sources: Sequence[Source]
    trials: Sequence[Trial]
    uncounted: Sequence[Trial]


class ItemAtHand:
    """An item's rows in the lessons that have a synopsis."""

    def __init__(self, key: str, by_lesson: Mapping[str, RowsOnItem]) -> None:
        self.key, self.by_lesson = key, by_lesson
        self.size = sum(map(_size_of_rows, by_lesson.values()))


class LessonAtHand:
    def __init__(self, lesson: Lesson) -> None:
        """One with a synopsis comes with the rows on its witnesses alone."""
        self.lesson = replace(lesson, rest=Rest(lesson, lesson.synopsis)) if lesson.synopsis else lesson

    @computed_once
    def size(self) -> int:
        return _size_of_lesson(self.lesson)

    def with_rows_on(self, items: Iterable[ItemAtHand]) -> "LessonAtHand":
        lesson = self.lesson
        if lesson.synopsis is None:
            return self
        more = [rows for e in items if (rows := e.by_lesson.get(lesson.id)) and e.key not in lesson.items]
        if not more:
            return self
        sources = chain(lesson.sources, *(each.sources for each in more))
        trials = chain(lesson.trials, *(each.trials for each in more))
        uncounted = chain(lesson.uncounted, *(each.uncounted for each in more))
        return LessonAtHand(
            replace(
                lesson,
                sources=tuple(sorted(sources, key=lambda each: each.order)),
                trials=tuple(sorted(trials, key=order_of)),
                uncounted=tuple(sorted(uncounted, key=order_of)),
            )
        )

    @computed_once
    def evidence_keys(self) -> set[str]:
        return evidence_keys(self.lesson)

    @computed_once
    def holder_keys(self) -> set[str]:
        return holder_keys(self.lesson)


class AttemptAtHand:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.size = size_of_attempt(attempt)

    @computed_once
    def trace(self) -> Trace:
        return trace(self.attempt)

    @computed_once
    def summary(self) -> AttemptSummary:
        return summary_of(self.trace)

    @computed_once
    def source_keys(self) -> set[str]:
        """Those of the lessons that it will join."""
        found = (*findings(self.trace, (), None), *advice(self.trace, ()))
        return {key for kind, _, s in found for key in (s.name, *s.keys * (kind != "advice"))}

    @computed_once
    def pitfall_names(self) -> list[str]:
        return [source.name for kind, _, source in findings(self.trace, (), None) if kind == "pitfall"]

    @computed_once
    def has_step_error(self) -> bool:
        may_have = any(each.output or each.ok is False for each in self.attempt.actions)
        return may_have and any(step.error for step in self.trace.steps)


def size_of_attempt(attempt: Attempt) -> int:
    """About the bytes that it takes once it is parsed, erring high."""
    texts = (attempt.output, attempt.item.description, *(each.text for each in attempt.reflections))
    return 3000 + _size_of_texts(texts) + sum(map(_size_of_action, attempt.actions))


def _size_of_action(action: Action) -> int:
    return 2000 + 16 * len(action.command or str(action.args)) + sys.getsizeof(action.output)


def _size_of_lesson(lesson: Lesson) -> int:
    """With what is derived from it as it is weighed, erring high."""
    summed_up = 200 * (len(lesson.synopsis.totals) + len(lesson.synopsis.witnesses)) if lesson.synopsis else 0
    return 3000 + summed_up + _size_of_rows(lesson) + sum(map(_size_of_example, lesson.examples))


def _size_of_rows(rows: Lesson | RowsOnItem) -> int:
    return sum(map(_size_of_source, rows.sources)) + 800 * (len(rows.trials) + len(rows.uncounted))


def _size_of_source(source: Source) -> int:
    texts = (*source.texts, *(each.text for each in source.steps), *(text for _, text in source.scripts))
    return 1200 + 300 * len(source.steps) + _size_of_texts(texts)


def _size_of_example(example: Example) -> int:
    return 500 + _size_of_texts((example.text, example.answer, *example.procedure, *example.recovered))


def _size_of_texts(texts: Iterable[str]) -> int:
    return sum(map(sys.getsizeof, texts))
