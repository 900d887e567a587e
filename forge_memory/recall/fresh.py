"""Let pending attempts count at once, by running the dream's own stages on them in memory."""

from dataclasses import replace

from dream.credit import credit
from dream.distil import distil
from dream.model import Lesson
from dream.recover import outline, recover
from forge_memory.recall.gather import Gathered


def with_fresh_evidence(gathered: Gathered) -> list[Lesson]:
    lessons = {lesson.id: _without(lesson, gathered.pending) for lesson in gathered.lessons}
    if not gathered.pending:
        return list(lessons.values())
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
        early = recover(outline(members), members, gathered.fresh)
        names = (name for member in members for name in (member.id, *member.keys))
        id = next((known_as[name] for name in names if name in known_as), None)
        if id is None or lessons[id].state in ("merged", "withdrawn", "forgotten"):
            lessons[early.id] = early
        else:
            lessons[id] = _joined(lessons[id], early)
    touched = {key for each in gathered.fresh for step in each.steps for key in (step.literal, step.template)}
    return [
        credit(lesson, gathered.fresh)
        if not lesson.patterns or lesson.kind == "shape" or any(map(touched.issuperset, lesson.patterns))
        else lesson
        for lesson in lessons.values()
    ]


def _without(lesson: Lesson, attempts: set[str]) -> Lesson:
    """A pending attempt that a dream has read before has a revised verdict, or a new reflection."""
    if lesson.kind == "incident" or not any(
        each.attempt in attempts for each in (*lesson.sources, *lesson.trials)
    ):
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
