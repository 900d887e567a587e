"""What to know before starting: the requirements of this scope, and the errors that tasks meet here."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from dream.actions.known_names import own_verb
from dream.actions.sql import query_in
from dream.confidence import Factor, Situation, confidence, factors_of, worst_breakage
from dream.lessons.pooling import pitfall_in
from dream.model import Example, Lesson, is_incomplete
from dream.patterns import regex
from dream.stages.environments import differences, relevance
from dream.stages.requirements import covers
from dream.traces.steps import Step, part_key, steps_in
from forge_memory.core.records import Note, Pitfall, Requirement
from forge_memory.recall.offers import Offer
from forge_memory.recall.question import Question

_T = TypeVar("_T")

_MOST_PITFALLS = 8
_FEWEST_TASKS = 2
_SETTLED_BY = 3
"""An error that this many tasks met, all of one category, is taken to be confined to it."""
_NEAR = 0.4
_OF_ONE_QUERY = regex(r"\b(?:table|column|relation|syntax)\b", re.IGNORECASE)
_SURE_LESSON = 0.5
_NO_WAY_OUT = 0.6
"""What a warning without a way out is worth beside one that has it."""
_AVOIDED = 0.4
"""What it is worth to be spared an error that would surely have come."""
_HALF_EXPECTED = 5
"""Once this many tasks have met an error, the next is taken to be as likely to meet it as not."""


@dataclass(frozen=True)
class Advised(Generic[_T]):
    lesson: Lesson
    example: Example
    factors: list[Factor]
    served: _T
    worth: float = 0.0
    """To the task, on the scale of a lesson's confidence."""


def requirements(
    question: Question, lessons: Sequence[Lesson], *, has_failed: bool
) -> list[Advised[Requirement]]:
    """A person's rules first. One that was learned is left out if a rule has its step, or that step fails.

    A task that `has_failed` also gets what its like needed in other environments.
    """
    rules = [each for each in lessons if each.scopes and each.state == "live"]
    applying = [e for e in rules if _holds(question, e) or (has_failed and _may_hold(question, e))]
    applying.sort(key=lambda e: (("", "before", "after").index(e.examples[0].action), e.since, e.id))
    taught = {step.exact for each in applying if each.kind == "taught" for step in steps_in(each.procedure)}
    return [
        _requirement(question, each)
        for each in applying
        if each.kind == "taught"
        or not (worst_breakage(each, question.environment) or steps_in(each.procedure)[0].exact in taught)
    ]


def is_spelled_out(requirement: Lesson, chosen: Sequence[Offer]) -> bool:
    """Whether the first lesson has the step, with a value where the requirement has only a placeholder."""
    if requirement.kind != "requirement" or not is_incomplete(requirement.procedure[0]):
        return False
    key = requirement.sources[0].pattern[0]
    return any(key in pattern for each in chosen[:1] for pattern in each.lesson.patterns)


def _holds(question: Question, lesson: Lesson) -> bool:
    category = question.item.category if question.item else None
    if lesson.kind == "taught" and question.environment != "{}":
        return any(covers(scope, question.environment, category) for scope in lesson.scopes)
    # A fact that the question does not state rules out nothing.
    return any(
        scope.category in (None, category) and not differences(scope.environment, question.environment)
        for scope in lesson.scopes
    )


def _may_hold(question: Question, lesson: Lesson) -> bool:
    category = question.item.category if question.item else None
    is_refuted = any(not differences(there, question.environment) for there in lesson.mended_in)
    is_of_kind = any(scope.category in (None, category) for scope in lesson.scopes)
    return lesson.kind == "requirement" and is_of_kind and not is_refuted


def _requirement(question: Question, lesson: Lesson) -> Advised[Requirement]:
    factors = factors_of(lesson, Situation(environment=question.environment))
    served = Requirement(
        id=lesson.id,
        text=" ".join(lesson.text.split()),
        steps=list(lesson.procedure),
        confidence=round(confidence(factors), 3),
        when=lesson.examples[0].action,
        taught=lesson.kind == "taught",
        elsewhere=not _holds(question, lesson),
    )
    return Advised(lesson, lesson.examples[0], factors, served)


class MetHere(NamedTuple):
    """A pitfall as it was met in this environment, and the tasks that met it."""

    lesson: Lesson
    example: Example
    tasks: Collection[str]
    """Those whose rows are loaded, as those of every near task are."""
    task_count: int


def met_here(question: Question, lessons: Sequence[Lesson]) -> list[MetHere]:
    live = (lesson for lesson in lessons if lesson.kind == "pitfall" and lesson.state == "live")
    return [met for lesson in live if (met := _met_here(question, lesson))]


def pitfalls(
    question: Question,
    met: Sequence[MetHere],
    chosen: Sequence[Offer],
    close: Mapping[str, float],
    noted: Sequence[Advised[Note]],
) -> list[Advised[Pitfall]]:
    """The commonest first. An agent that has a likely lesson needs only those on that lesson's path."""
    followed = [each for each in chosen if each.fit.example.procedure and not each.lesson.errors]
    is_guided = bool(question.error) or any(each.confidence >= _SURE_LESSON for each in followed)
    path = [step for each in followed for step in steps_in(each.fit.example.procedure)]
    answered = {each.lesson.id for each in chosen}
    has_schema = any(_is_a_query(each.served.read) for each in noted)
    ranked = []
    for lesson, example, tasks, task_count in met:
        if lesson.id in answered:
            continue
        near = sum(close.get(task, 0.0) >= _NEAR for task in tasks)
        # The notes have the right names, and a wrong one in the packet is apt to be copied.
        if (
            has_schema
            and _is_a_query(_failing_step(lesson, example))
            and (not near or _OF_ONE_QUERY.search(example.error))
        ):
            continue
        is_common = task_count >= _FEWEST_TASKS
        if _is_needed(lesson, path) or (
            is_common and _bears(lesson, example, path, is_guided=is_guided, is_near=near > 0)
        ):
            if path and not (near or _is_needed(lesson, path) or _shares_a_program(lesson, example, path)):
                example = replace(example, procedure=())  # It would be taken for a step of this task.
            weight = (task_count + near) * (1.0 if example.procedure else _NO_WAY_OUT)
            ranked.append((-weight, lesson.id, lesson, example, task_count))
    ranked.sort(key=lambda each: each[:2])
    return [
        replace(_pitfall(question, *each[2:]), worth=_AVOIDED * -each[0] / (_HALF_EXPECTED - each[0]))
        for each in ranked[:_MOST_PITFALLS]
    ]


def ways_round(met: Sequence[MetHere]) -> frozenset[str]:
    """What is gone from here, and has a way out that takes the same arguments."""
    return frozenset(
        lesson.needed[1]
        for lesson, example, *_ in met
        if lesson.needed and example.procedure and _does_the_same(lesson, example)
    )


def _does_the_same(lesson: Lesson, example: Example) -> bool:
    source = next(each for each in lesson.sources_on[example.item or ""] if each.attempt == example.attempt)
    return _operands(source.summary) == _operands(source.steps[-1].text)


def _operands(text: str) -> set[str]:
    last = [each.operation for each in steps_in((text,))[-1:]]
    return {word for each in last for word in (each.subcommand, *each.arguments) if word}


def _is_needed(lesson: Lesson, path: Sequence[Step]) -> bool:
    """Whether a step that is served needs what the pitfall says is not there."""
    return any(part_key(part) in lesson.needed[1:] for step in path for part in step.parts)


def _met_here(question: Question, lesson: Lesson) -> MetHere | None:
    def fits(place: str) -> bool:
        return not differences(place, question.environment)

    category = question.item.category if question.item else None
    categories = {each.category for each in lesson.sources}
    is_confined = len(categories) == 1 and None not in categories and lesson.task_count >= _SETTLED_BY
    if is_confined and category not in (None, *categories):
        return None
    if any(relevance(each, question.environment, lesson) == 1 for each in lesson.mended_in):
        return None
    example = pitfall_in(lesson, fits)
    if lesson.travels:
        return MetHere(lesson, example or lesson.examples[0], lesson.sources_on, lesson.task_count)
    if example is None:
        return None
    places = {each.environment for each in lesson.stats if fits(each.environment)}
    tasks = {trial.item for trial in lesson.trials if lesson.place(trial.environment) in places}
    # The counts cannot tell whether a task met it in two of these places.
    others = sum(count for (place,), count in lesson.rest.get("met", {}).items() if place in places)
    return MetHere(lesson, example, tasks, min(len(tasks) + others, lesson.task_count))


def _failing_step(lesson: Lesson, example: Example) -> str:
    return lesson.sources_on[example.item or ""][0].summary


def _shares_a_program(lesson: Lesson, example: Example, path: Sequence[Step]) -> bool:
    programs = {each.operation.program for each in steps_in((_failing_step(lesson, example),))}
    return any(step.operation.program in programs for step in path)


def _is_a_query(step: str) -> bool:
    return any(query_in(each.operation) for each in steps_in((step,)))


def _bears(lesson: Lesson, example: Example, path: Sequence[Step], *, is_guided: bool, is_near: bool) -> bool:
    failing = steps_in((_failing_step(lesson, example),))
    if any(one.exact == step.exact for one in failing for step in path):
        return True
    verbs = {own_verb(step.operation) for step in path}
    way_out = {own_verb(step.operation) for step in steps_in(example.procedure)}
    if len(way_out) > 1 and "" not in way_out and way_out <= verbs:
        return False  # The steps that are served already go round it.
    if is_guided:
        return is_near and not (lesson.needed and path)
    if is_near or not path:
        return True
    # A shell is every task's, but a tool belongs to one kind of work.
    tools = {own_verb(each.operation) for each in failing} - {""}
    return not tools.isdisjoint(verbs) if tools else bool(example.procedure)


def _pitfall(question: Question, lesson: Lesson, example: Example, tasks: int) -> Advised[Pitfall]:
    factors = factors_of(lesson, Situation(environment=question.environment))
    # Unasked, a script that one task wrote is not worth its length.
    is_brief = all("\n" not in step.text for step in steps_in(example.procedure))
    is_open = is_brief and not worst_breakage(lesson, question.environment)
    served = Pitfall(
        id=lesson.id,
        error=example.error,
        action=example.action,
        way_out=list(example.procedure) if is_open else [],
        tasks=tasks,
        confidence=round(confidence(factors), 3),
    )
    return Advised(lesson, example, factors, served)
