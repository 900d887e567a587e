"""Take the sources from each attempt, and put each with the lesson that it belongs to."""

from collections import defaultdict
from collections.abc import Iterator

from dream.batch import Batch, Counts
from dream.lessons.changes import tombstone_of
from dream.lessons.finding import Candidate
from dream.lessons.identity import Group, group_advice, group_by_keys, keys_of, name_groups
from dream.lessons.sources import advice, findings, led_to
from dream.lessons.workflows import workflow_findings
from dream.model import Lesson
from dream.traces.steps import Trace

_LEARNED = ("procedure", "workflow", "shape", "pitfall", "advice", "repair")
_CROWD = 32
"""A text is compared with at most this many lessons for each of its keys."""


def distil(batch: Batch) -> Counts:
    found = list(_findings(batch))
    stored = [each for each in _affected(batch, found) if each.kind in _LEARNED and each.state != "merged"]
    staying = {
        lesson.id: [each for each in lesson.sources if each.name and each.attempt not in batch.replaced]
        for lesson in stored
    }
    alike = batch.filed_under({key for f in found if f.kind == "advice" for key in f.source.keys}, _CROWD)
    texts = {each.id: each for each in (*stored, *alike) if each.kind == "advice"}
    groups: list[Group] = [
        *group_by_keys([each for each in stored if each.kind != "advice"], staying, found),
        *group_advice([texts[id] for id in sorted(texts)], staying, found),
    ]
    lessons, heirs = name_groups(groups, [*stored, *alike], batch.load)
    for lesson in lessons:
        batch.reopen(lesson)
    for lesson in stored:
        if heirs.get(lesson.id) != lesson.id and lesson.state != "forgotten":
            batch.reopen(tombstone_of(lesson, heirs.get(lesson.id), keys_of(lesson)))
    return {"sources": len(found), "lessons": len(lessons)}


def _findings(batch: Batch) -> Iterator[Candidate]:
    previous = {id: each for id, each in batch.previous.items() if each.attempt.id not in batch.excused}
    following = batch.next | {each.attempt.id: batch.traces[id] for id, each in previous.items()}
    failed: dict[tuple[str, str, str], list[Trace]] = defaultdict(list)
    for each in batch.evidence():
        attempt, before = each.attempt, previous.get(each.attempt.id)
        failures = failed[attempt.episode] if attempt.passed else []
        if before and before.attempt.passed is False and before.attempt.environment == attempt.environment:
            failures = failures or [before]
        yield from findings(each, tuple(failures), before)
        if batch.is_whole:  # Until a dream, the attempt's own procedure serves.
            yield from workflow_findings(each)
        yield from advice(each, led_to(following[attempt.id], each) if attempt.id in following else ())
        if attempt.passed is False:
            failed[attempt.episode].append(each)


def _affected(batch: Batch, found: list[Candidate]) -> list[Lesson]:
    """The lessons that lose a source, or may gain one."""
    names = {each.source.name for each in found}
    keys = {key for each in found if each.kind != "advice" for key in each.source.keys}
    resting = batch.load(batch.archive.resting_on(batch.replaced))
    lessons = [
        *(each for each in resting if any(source.attempt in batch.replaced for source in each.sources)),
        *batch.load({*batch.scope.lessons, *names}),
        *batch.filed_under({*batch.scope.items, *batch.scope.lessons, *names, *keys}),
    ]
    return sorted({each.id: each for each in lessons}.values(), key=lambda each: each.id)
