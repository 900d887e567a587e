"""What to know before starting: the requirements of this scope, and the errors that tasks meet here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dream.confidence import Factor, Situation, confidence, factors_of, worst_breakage
from dream.model import Lesson
from dream.pooling import LONGEST_ERROR
from dream.stages.environments import differences, relevance
from dream.stages.requirements import covers
from dream.steps import steps_in
from dream.words import shorten
from forge_memory._records import Pitfall, Requirement
from forge_memory.recall.offers import Offer
from forge_memory.recall.question import Question

_MOST_PITFALLS = 8
_FEWEST_TASKS = 2
_SETTLED_BY = 3
"""An error that this many tasks met, all of one category or environment, is taken to be confined to it."""
_NEAR = 0.5
_SURE_LESSON = 0.5
_NO_WAY_OUT = 0.6
"""What a warning without a way out is worth beside one that has it."""


@dataclass(frozen=True, slots=True)
class Advised:
    lesson: Lesson
    factors: list[Factor]
    served: Pitfall | Requirement


def requirements(question: Question, lessons: Sequence[Lesson]) -> list[Advised]:
    """A person's rules first. One that was learned is dropped while its step is known to fail."""
    found = []
    for lesson in sorted(lessons, key=lambda each: (each.kind != "taught", each.since, each.id)):
        if not (lesson.scopes and lesson.state == "live" and _is_in_scope(question, lesson)):
            continue
        is_taught = lesson.kind == "taught"
        if is_taught or not worst_breakage(lesson, question.environment):
            factors = factors_of(lesson, Situation(environment=question.environment))
            served = Requirement(
                id=lesson.id,
                text=" ".join(lesson.text.split()),
                steps=list(lesson.procedure),
                confidence=round(confidence(factors), 3),
                when=lesson.examples[0].action,
                taught=is_taught,
            )
            found.append(Advised(lesson, factors, served))
    return sorted(found, key=lambda each: ("", "before", "after").index(each.lesson.examples[0].action))


def _is_in_scope(question: Question, lesson: Lesson) -> bool:
    category = question.item.category if question.item else None
    return any(
        covers(scope, question.environment, category)
        # A fact that the question does not state rules out nothing that was learned.
        or (
            lesson.kind == "requirement"
            and scope.category in (None, category)
            and not differences(lesson.place(scope.environment), question.environment)
        )
        for scope in lesson.scopes
    )


def pitfalls(
    question: Question, lessons: Sequence[Lesson], chosen: Sequence[Offer], close: Mapping[str, float]
) -> list[Advised]:
    """The commonest first. An agent that has a likely lesson needs only those on that lesson's path."""
    followed = [each for each in chosen if each.fit.example.procedure and not each.lesson.errors]
    is_guided = bool(question.error) or any(each.confidence >= _SURE_LESSON for each in followed)
    served = {each.lesson.id for each in chosen}
    steps = [step for each in followed for step in steps_in(each.fit.example.procedure)]
    ranked = []
    for lesson in lessons:
        if lesson.kind != "pitfall" or lesson.state != "live" or lesson.id in served:
            continue
        tasks = _tasks_here(question, lesson)
        near = sum(close.get(task, 0.0) >= _NEAR for task in tasks)
        if len(tasks) < _FEWEST_TASKS:
            continue
        failing = steps_in((lesson.examples[0].action,))
        is_on_path = any(one.exact == step.exact for one in failing for step in steps)
        if not is_guided or is_on_path or (near and not (lesson.needed and followed)):
            worth = (len(tasks) + near) * (1.0 if lesson.procedure else _NO_WAY_OUT)
            ranked.append((worth, len(tasks), lesson))
    ranked.sort(key=lambda each: (-each[0], each[2].id))
    return [_pitfall(question, lesson, tasks) for _, tasks, lesson in ranked[:_MOST_PITFALLS]]


def _tasks_here(question: Question, lesson: Lesson) -> set[str]:
    """Those that met it in environments that say something of this one."""
    if any(relevance(each, question.environment, lesson) == 1 for each in lesson.mended_in):
        return set()
    category = question.item.category if question.item else None
    categories = {each.category for each in lesson.sources}
    if category and len(categories) == 1 and categories != {None} and category not in categories:
        return set()
    places = [each.environment for each in lesson.standings]
    here = {each for each in places if not differences(each, question.environment)}
    # Met under several values of the facts that differ, it has nothing to do with them.
    wanted = places if len(places) >= _SETTLED_BY else here
    return {trial.item for trial in lesson.trials if lesson.place(trial.environment) in wanted}


def _pitfall(question: Question, lesson: Lesson, tasks: int) -> Advised:
    factors = factors_of(lesson, Situation(environment=question.environment))
    is_open = lesson.procedure and not worst_breakage(lesson, question.environment)
    served = Pitfall(
        id=lesson.id,
        error=shorten(lesson.errors[0], LONGEST_ERROR),
        action=lesson.examples[0].action,
        way_out=list(lesson.procedure) if is_open else [],
        tasks=tasks,
        confidence=round(confidence(factors), 3),
    )
    return Advised(lesson, factors, served)
