"""Run the two stages that compare lessons, supersede and link, on changed lessons and their neighbours."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from dream.archive import Archive
from dream.link import CROWD, link_keys, relation
from dream.model import GONE, Lesson, Link, Supersession
from dream.supersede import Record, supersessions, with_supersessions


def relate(
    derived: Mapping[str, Lesson],
    stored: dict[str, Lesson],
    archive: Archive,
    holds: Mapping[str, Collection[str]],
    without: Collection[str],
) -> dict[str, Lesson]:
    """The derived lessons and their neighbours, related. Neighbours that are read are added to `stored`."""
    both_states = [*derived.values(), *(stored[id] for id in derived if id in stored)]
    neighbours = [
        *archive.lessons_with({item for lesson in both_states for item in lesson.items}),
        *archive.lessons_with({key for lesson in derived.values() for key in link_keys(lesson)}, CROWD),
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

    for (one, other), same_item in _pairs(records, derived).items():
        if same_item:
            replaced[one] += replacing(one, other)
            replaced[other] += replacing(other, one)
        if "link" not in without and (kind := relation(records[one], records[other])):
            links[one].append(Link(kind=kind, to=other))
            links[other].append(Link(kind=kind, to=one))
    return lessons | {
        id: with_supersessions(replace(lessons[id], links=tuple(sorted(links[id]))), replaced[id])
        for id in records
    }


def _pairs(records: Mapping[str, Record], derived: Collection[str]) -> dict[tuple[str, str], bool]:
    """The pairs worth comparing, and whether they met on an item."""
    by_item: dict[str, list[str]] = defaultdict(list)
    by_wording: dict[str, list[str]] = defaultdict(list)
    for id, record in records.items():
        for item in record.items:
            by_item[item].append(id)
        for key in link_keys(record.lesson):
            by_wording[key].append(id)
    groups = [(ids, False) for ids in by_wording.values() if len(ids) <= CROWD]
    groups += [(ids, True) for ids in by_item.values()]
    return {
        (min(one, other), max(one, other)): same_item
        for ids, same_item in groups
        for one in ids
        if one in derived
        for other in ids
        if other != one
    }
