"""SIMILAR_TO and CONFLICTS_WITH between lessons."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from dream.batch import Batch, Counts
from dream.filing import content_of, is_linkable, link_keys
from dream.memos import computed_once
from dream.model import Lesson, LessonLink
from dream.text.words import exact_tokens, negations, opposed, overlap, term_set

CROWD = 32
"""A key that more lessons than this share says nothing about any two of them."""

_ALIKE = 0.55


class _Compared:
    """A lesson with what is compared of it, worked out once for all of its pairs."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self.content = lesson, content_of(lesson)
        trials = [each for each in lesson.trials if lesson.patterns and each.similar_task]
        self.passed_on = {(e.item, e.environment) for e in trials if e.passed and not e.had_extra_steps}
        self.only_failed_on = {(e.item, e.environment) for e in trials if not e.passed} - self.passed_on

    @computed_once
    def terms(self) -> frozenset[str]:
        return term_set(self.content)

    @computed_once
    def is_negated(self) -> bool:
        return negations(self.content) % 2 == 1


def link(batch: Batch) -> Counts:
    alike = list(_reading_alike(batch))
    linked = (each.to for id in batch.open if id in batch.stored for each in batch.stored[id].links)
    batch.load({*linked, *(id for ids in alike for id in ids)})
    lessons = {id: each for id, each in batch.neighbours().items() if is_linkable(each)}
    # It depends on the pair alone, so only pairs with an open lesson can have changed.
    links = {
        id: [each for each in lesson.links if batch.open.isdisjoint((id, each.to))]
        for id, lesson in lessons.items()
    }
    pairs = {(min(pair), max(pair)) for pair in batch.meetings(lessons)}
    for ids in (each & lessons.keys() for each in alike):
        pairs |= {(min(a, b), max(a, b)) for a in ids & batch.open for b in ids if a != b}
    compared = {id: _Compared(lessons[id]) for id in {id for pair in pairs for id in pair}}
    for one, other in pairs:
        if kind := _relation(compared[one], compared[other]):
            links[one].append(LessonLink(kind=kind, to=other))
            links[other].append(LessonLink(kind=kind, to=one))
    for id, lesson in lessons.items():
        if (found := tuple(sorted(links[id]))) != lesson.links:
            batch.put(replace(lesson, links=found))
    return {"pairs compared": len(pairs), "links": sum(map(len, links.values())) // 2}


def _reading_alike(batch: Batch) -> Iterator[set[str]]:
    """For each link key of an open lesson, the lessons that share it, unless they are a crowd."""
    groups: dict[str, set[str]] = defaultdict(set)
    for lesson in batch.opened():
        for key in link_keys(lesson):
            groups[key].add(lesson.id)
    stored = batch.archive.filed(groups, CROWD + 1)
    for key, own in groups.items():
        ids = own.union(id for id in stored.get(key, ()) if id not in batch.open)
        if max(len(ids), len(stored.get(key, ()))) <= CROWD:
            yield ids


def _relation(left: _Compared, right: _Compared) -> Literal["SIMILAR_TO", "CONFLICTS_WITH"] | None:
    """The same both ways, and never between a user's private lesson and anyone else's."""
    one, other = left.lesson, right.lesson
    if one.user != other.user:
        return None
    if left.passed_on & right.only_failed_on or right.passed_on & left.only_failed_on:
        return "CONFLICTS_WITH"
    if overlap(left.terms, right.terms) < _ALIKE:
        return None
    contrary = opposed(left.terms, right.terms) or left.is_negated != right.is_negated
    if one.procedure or other.procedure:
        # Installing one package and removing another are different jobs, not a disagreement.
        same_task = not one.sources_on.keys().isdisjoint(other.sources_on)
        return "CONFLICTS_WITH" if contrary and same_task else "SIMILAR_TO"
    same_words = {t for t in left.terms if t.isalpha()} == {t for t in right.terms if t.isalpha()}
    other_values = same_words and exact_tokens(left.content) != exact_tokens(right.content)
    return "CONFLICTS_WITH" if contrary or other_values else "SIMILAR_TO"
