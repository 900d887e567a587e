"""Run the two stages that compare lessons, supersede and link, on changed lessons and their neighbours."""

import operator
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from dream.archive import Archive
from dream.link import CROWD, link_keys, relation
from dream.model import GONE, Lesson, Link, Supersession
from dream.supersede import Record, supersessions, with_supersessions

_ORDER = operator.attrgetter("kind", "to")


def relate(
    derived: Mapping[str, Lesson],
    stored: dict[str, Lesson],
    archive: Archive,
    holds: Mapping[str, Collection[str]],
    without: Collection[str],
) -> dict[str, Lesson]:
    """The derived lessons and their neighbours, related. Neighbours that are read are added to `stored`."""
    both_states = [*derived.values(), *(stored[id] for id in derived if id in stored)]
    alike = _reading_alike(derived, archive)
    neighbours = [
        *archive.lessons_with({item for lesson in both_states for item in lesson.items}),
        *archive.lessons({id for ids in alike for id in ids}),
        *archive.lessons({link.to for lesson in both_states for link in lesson.links}),
    ]
    for neighbour in neighbours:
        stored.setdefault(neighbour.id, neighbour)
    lessons = {neighbour.id: neighbour for neighbour in neighbours} | dict(derived)
    records = {id: Record(lesson) for id, lesson in lessons.items() if lesson.state not in GONE}
    # Both relations depend on the pair alone, so only those that involve a derived lesson can have changed.
    links = {id: [link for link in lessons[id].links if link.to not in derived] for id in records}
    replaced = {id: [each for each in lessons[id].superseded if each.by not in derived] for id in records}

    def replacing(old: str, new: str) -> list[Supersession]:
        barred = "supersede" in without or "superseded" in holds.get(old, ())
        return [] if barred else supersessions(records[old], records[new])

    for one, other, same_item in _pairs(records, derived, alike):
        if same_item:
            replaced[one] += replacing(one, other)
            replaced[other] += replacing(other, one)
        if "link" not in without and (kind := relation(records[one], records[other])):
            links[one].append(Link(kind=kind, to=other))
            links[other].append(Link(kind=kind, to=one))
    return lessons | {
        id: with_supersessions(replace(lessons[id], links=tuple(sorted(links[id], key=_ORDER))), replaced[id])
        for id in records
    }


def _reading_alike(derived: Mapping[str, Lesson], archive: Archive) -> list[set[str]]:
    """For each link key of a derived lesson, the lessons that share it, unless they are a crowd."""
    groups: dict[str, set[str]] = defaultdict(set)
    for id, lesson in derived.items():
        for key in link_keys(lesson) if lesson.state not in GONE else ():
            groups[key].add(id)
    stored = archive.filed(groups, CROWD + 1)
    return [
        ids
        for key, own in groups.items()
        if len(stored.get(key, ())) <= CROWD
        and len(ids := own.union(id for id in stored.get(key, ()) if id not in derived)) <= CROWD
    ]


def _pairs(
    records: Mapping[str, Record], derived: Collection[str], alike: Iterable[set[str]]
) -> Iterator[tuple[str, str, bool]]:
    """The pairs worth comparing, each once, and whether they met on an item."""
    on_item: dict[str, set[str]] = defaultdict(set)
    for id, record in records.items():
        for item in record.items:
            on_item[item].add(id)
    worded_like: dict[str, list[set[str]]] = defaultdict(list)
    for ids in alike:
        for id in ids:
            worded_like[id].append(ids)
    for one in records.keys() & derived:
        met = set[str]().union(*(on_item[item] for item in records[one].items))
        for other in met.union(*worded_like[one]):
            if other not in derived or one < other:
                yield min(one, other), max(one, other), other in met
