"""Let pending attempts count at once, by running the dream's own stages on them in memory."""

import functools
from dataclasses import replace

from dream.credit import credit
from dream.distil import Candidate, distil
from dream.model import Lesson
from dream.recover import outline, recover
from dream.steps import Trace
from forge_memory.recall.gather import Gathered


def with_fresh_evidence(gathered: Gathered) -> list[Lesson]:
    if not gathered.pending:
        return gathered.lessons
    lessons = {lesson.id: _without(lesson, gathered.pending) for lesson in gathered.lessons}
    known_as = {
        name: lesson.id
        for lesson in gathered.lessons
        for name in (
            lesson.id,
            *lesson.aliases,
            *(lesson.keys if lesson.kind in ("procedure", "shape") else ()),
        )
    }
    for members in distil(gathered.candidates, lambda _: gathered.candidates):
        items = {member.trace.attempt.item.key for member in members}
        early = _early_lesson(tuple(members), tuple(t for t in gathered.fresh if t.attempt.item.key in items))
        names = (name for member in members for name in (member.id, *member.keys))
        id = next((known_as[name] for name in names if name in known_as), None)
        if id is None or lessons[id].state in ("merged", "withdrawn", "forgotten"):
            lessons[early.id] = early
        else:
            lessons[id] = _joined(lessons[id], early)
    return [_credited(lesson, gathered.fresh) for lesson in lessons.values()]


@functools.lru_cache(maxsize=2048)
def _early_lesson(members: tuple[Candidate, ...], nearby: tuple[Trace, ...]) -> Lesson:
    return recover(outline(members), members, nearby)


def _credited(lesson: Lesson, fresh: list[Trace]) -> Lesson:
    names = {lesson.id, *lesson.aliases}
    items = {source.item for source in lesson.sources}
    bearing = [
        each
        for each in fresh
        if any(map(each.keys.issuperset, lesson.patterns))
        or (
            not lesson.patterns and (each.attempt.item.key in items or names.intersection(each.attempt.shown))
        )
    ]
    return credit(lesson, bearing) if bearing else lesson


def _without(lesson: Lesson, attempts: set[str]) -> Lesson:
    """A pending attempt that a dream has read before has a revised verdict, or a new reflection."""
    rests_on = {each.attempt for each in lesson.sources} | {each.attempt for each in lesson.trials}
    if lesson.kind == "incident" or attempts.isdisjoint(rests_on):
        return lesson
    sources = tuple(source for source in lesson.sources if source.attempt not in attempts)
    # An example stands for all the passes on its item, so it goes only with the last of them.
    emptied = {source.item for source in lesson.sources} - {source.item for source in sources}
    return replace(
        lesson,
        sources=sources,
        examples=tuple(example for example in lesson.examples if example.item not in emptied),
        trials=tuple(trial for trial in lesson.trials if trial.attempt not in attempts),
    )


def _joined(stored: Lesson, early: Lesson) -> Lesson:
    # The dream chose its examples from all the evidence, so they stay ahead of these.
    covered = {(example.item, example.environment) for example in stored.examples}
    new = (example for example in early.examples if (example.item, example.environment) not in covered)
    complete = max(map(len, stored.patterns), default=0) <= min(map(len, early.patterns), default=0)
    if stored.examples and not complete:
        new = (example for example in new if len(example.procedure) >= len(stored.procedure))
    return replace(
        stored,
        examples=(*stored.examples, *new),
        sources=(*stored.sources, *early.sources),
        patterns=tuple({*stored.patterns, *early.patterns}) if complete else stored.patterns,
    )
