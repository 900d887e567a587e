"""What a call returned, as text and as the rows that an answer rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from dream.text.words import STOP_WORDS, shorten, words
from forge_memory.core.explanations import SUBJECTS, Explanation, outcome_of
from forge_memory.core.listings.answers import Row
from forge_memory.core.listings.comparisons import Comparison
from forge_memory.core.listings.failures import Failure, FailureListing
from forge_memory.core.listings.lessons import LessonListing
from forge_memory.core.listings.runs import RunListing, RunSummary
from forge_memory.core.listings.text import first_steps, share
from forge_memory.core.records import LiftReport

_MOST_ATTEMPTS = 12
_Found = tuple[str, str, str]
"""A row's kind, id and text."""


def text_of(result: Any) -> str:
    if not isinstance(result, list):
        return str(result)
    lines = []
    for lesson in result:
        lines += [f"{lesson.id}  {shorten(lesson.text, 200)}", *first_steps(lesson.procedure, "    ")]
    return "\n".join(lines) or "No lesson matches."


def quoted_first(found: FailureListing, question: str) -> FailureListing:
    """With the errors that the question quotes at the top."""
    asked = set(words(question)) - STOP_WORDS - {"error", "errors", "failed", "run"}
    ranked = sorted(found.failures, key=lambda each: -len(asked.intersection(words(each.error))))
    return replace(found, failures=ranked)


def rows_of(skill: str, results: Sequence[Any]) -> list[Row]:
    rows: dict[tuple[str, str], Row] = {}
    for kind, id, text in (each for result in results for each in _found(result)):
        asked = f"{kind}:{id}" if kind in ("run", "item", "attempt") else id
        link = f"/v1/skills/{skill}/why?{urlencode({'id': asked})}"
        rows.setdefault((kind, id), Row(kind=kind, id=id, text=shorten(text, 200), link=link))
    return list(rows.values())


def _found(result: Any) -> Iterator[_Found]:
    match result:
        case LessonListing(lessons=lessons) | list(lessons):
            yield from (("lesson", each.id, each.text) for each in lessons)
        case RunListing(runs=runs) | LiftReport(trend=runs):
            yield from map(_run, runs)
        case FailureListing():
            yield from (row for each in result.failures for row in _failure(each))
            yield from (("item", each.item, each.title) for each in result.tasks)
        case Comparison():
            yield from _compared(result)
        case Explanation():
            yield from _explained(result)


def _run(run: RunSummary) -> _Found:
    return "run", run.id, f"Tasks passed: {share(run.passed, run.judged)}"


def _failure(failure: Failure) -> Iterator[_Found]:
    yield "failure", failure.id, failure.error
    if failure.lesson:
        yield "lesson", failure.lesson, f"About “{failure.error}”"


def _compared(found: Comparison) -> Iterator[_Found]:
    yield from map(_run, (found.before, found.after))
    for task in found.tasks:
        yield "item", task.item, f"{task.change.replace('_', ' ').capitalize()}: {task.title or task.item}"
        if task.change == "lost" and task.before and task.after:
            yield "attempt", task.before, f"{task.item} passed"
            yield "attempt", task.after, f"{task.item} failed"
        yield from (("lesson", id, f"Differed on {task.item}") for e in task.differences for id in e.lessons)


def _explained(told: Explanation) -> Iterator[_Found]:
    if told.run:
        yield _run(told.run)
    elif told.failure:
        yield from _failure(told.failure)
    elif told.kind in SUBJECTS:
        yield told.kind, told.id, told.text.partition("\n")[0]
    else:
        yield ("packet", told.id, told.state) if told.kind == "packet" else ("lesson", told.id, told.text)
    yield from (("lesson", each.id, each.text) for each in told.lessons)
    # Another user's attempt comes with no run, and cannot be opened.
    attempts = [each for each in told.attempts[-_MOST_ATTEMPTS:] if each.run]
    yield from (("attempt", each.id, f"{each.item} {outcome_of(each)}") for each in attempts)
