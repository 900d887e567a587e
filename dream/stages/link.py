"""SIMILAR_TO and CONFLICTS_WITH between lessons."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from dream.batch import Batch, Counts
from dream.filing import content_of, is_linkable, link_keys
from dream.model import Lesson, LessonLink
from dream.text.words import exact_tokens, negations, opposed, overlap, term_set

CROWD = 32
"""A key that more lessons than this share says nothing about any two of them."""

_ALIKE = 0.55

Outcomes = tuple[set[tuple[str, str]], set[tuple[str, str]]]
"""The items and environments where a lesson passed, and those where it only failed."""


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
    outcomes = {id: _outcomes(lessons[id]) for id in {id for pair in pairs for id in pair}}
    for one, other in pairs:
        if kind := _relation(lessons[one], lessons[other], outcomes[one], outcomes[other]):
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


def _outcomes(lesson: Lesson) -> Outcomes:
    trials = [each for each in lesson.trials if lesson.patterns and each.similar_task]
    passed = {(each.item, each.environment) for each in trials if each.passed and not each.had_extra_steps}
    return passed, {(each.item, each.environment) for each in trials if not each.passed} - passed


def _relation(
    one: Lesson, other: Lesson, first: Outcomes, second: Outcomes
) -> Literal["SIMILAR_TO", "CONFLICTS_WITH"] | None:
    """The same both ways, and never between a user's private lesson and anyone else's."""
    if one.user != other.user:
        return None
    if not (first[0].isdisjoint(second[1]) and second[0].isdisjoint(first[1])):
        return "CONFLICTS_WITH"
    left, right = content_of(one), content_of(other)
    if overlap(term_set(left), term_set(right)) < _ALIKE:
        return None
    contrary = opposed(term_set(left), term_set(right)) or negations(left) % 2 != negations(right) % 2
    if one.procedure or other.procedure:
        # Installing one package and removing another are different jobs, not a disagreement.
        same_task = not one.sources_on.keys().isdisjoint(other.sources_on)
        return "CONFLICTS_WITH" if contrary and same_task else "SIMILAR_TO"
    same_words = {t for t in term_set(left) if t.isalpha()} == {t for t in term_set(right) if t.isalpha()}
    other_values = same_words and exact_tokens(left) != exact_tokens(right)
    return "CONFLICTS_WITH" if contrary or other_values else "SIMILAR_TO"
