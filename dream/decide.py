"""One pass: derive again, from all their evidence, the lessons that new evidence touches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from dream.archive import Archive, Evidence
from dream.changes import change_between
from dream.credit import credit
from dream.distil import Candidate, distil
from dream.environments import tag_environments
from dream.incidents import Tick, find_incidents, incident_id, note_on, tick
from dream.link import link_keys
from dream.model import GONE, Change, Lesson, Note, digest
from dream.notes import heed, stated_lesson
from dream.recover import outline, recover
from dream.relate import relate
from dream.steps import Trace

VERSION = 1
"""Raise this when a change to parsing or reasoning alters results: the next pass then derives everything."""

STAGES = ("incidents", "distil", "recover", "credit", "environments", "supersede", "link")
INCIDENTS = "incidents"


@dataclass(frozen=True, kw_only=True)
class Decision:
    changes: list[Change]
    item_keys: dict[str, set[str]]
    """For each item that was read afresh, the keys that later passes will look it up by."""
    ticks: list[Tick]
    """All the ticks of those items."""


def filing_keys(lesson: Lesson) -> set[str]:
    """The keys that a lesson must be found under."""
    if lesson.state in GONE:
        return set()
    keys = {lesson.id, *lesson.aliases, *lesson.keys, *lesson.items, *link_keys(lesson)}
    return keys | {INCIDENTS} if lesson.kind == "incident" else keys


def decide(
    archive: Archive, items: Collection[str], lessons: Collection[str] = (), without: Collection[str] = ()
) -> Decision:
    """`items` and `lessons` are those with new, revised or withdrawn evidence. `without` turns stages off."""
    evidence = Evidence(archive)
    evidence.load(items)
    stored = {lesson.id: lesson for lesson in archive.lessons_with({INCIDENTS})}
    incidents = [] if "incidents" in without else _find_incidents(archive, evidence, items)
    evidence.excused = {each.attempt for incident in incidents for each in incident}
    was_excused = {(source.attempt, source.item) for note in stored.values() for source in note.sources}
    is_excused = {(each.attempt, each.item) for incident in incidents for each in incident}
    dirty = {*items, *(item for _, item in was_excused ^ is_excused)}
    evidence.load(dirty)
    item_keys = {item: evidence.refile(item) for item in dirty}

    derived = _incident_notes(incidents, stored, dirty.union(lessons), evidence)
    outdated = set(stored) - {incident_id(incident[0].attempt) for incident in incidents}
    touched = [
        lesson
        for lesson in archive.lessons_with(dirty.union(lessons, *item_keys.values()))
        if lesson.kind != "incident"
    ]
    seeds = evidence.candidates(dirty)
    known = {source for lesson in touched for source in lesson.sources}
    seeds += [c for c in evidence.candidates({source.item for source in known}) if c.source in known]
    groups = distil(seeds, evidence.sharing)
    derived |= _learn(groups, evidence, without)
    derived |= _stated({*lessons, *(lesson.id for lesson in touched)}, archive, evidence, without)

    # A lesson is gone if it was looked at again and nothing derives it, or if another has taken it in.
    stored |= {lesson.id: lesson for lesson in touched}
    aliases = {alias for lesson in derived.values() for alias in lesson.aliases}
    stored |= {lesson.id: lesson for lesson in archive.lessons(aliases.union(derived) - stored.keys())}
    outdated |= {lesson.id for lesson in touched} | (aliases & stored.keys())
    holds = archive.holds()
    derived = _with_rulings(derived, archive, holds)
    derived |= _departures([stored[id] for id in outdated - derived.keys()], derived, holds)

    final = relate(derived, stored, archive, holds, without)
    changes = (change_between(stored.get(id), final[id]) for id in sorted(final))
    return Decision(
        changes=list(filter(None, changes)), item_keys=item_keys, ticks=_ticks(evidence, sorted(dirty))
    )


def _ticks(evidence: Evidence, items: Iterable[str]) -> list[Tick]:
    return [
        tick(each.attempt, digest([step.template for step in each.core]))
        for item in items
        for each in evidence.everything_on(item)
    ]


def _find_incidents(archive: Archive, evidence: Evidence, items: Collection[str]) -> list[tuple[Tick, ...]]:
    fresh = set(items)
    return find_incidents([*(t for t in archive.timeline() if t.item not in fresh), *_ticks(evidence, fresh)])


def _incident_notes(
    incidents: list[tuple[Tick, ...]], stored: Mapping[str, Lesson], dirty: set[str], evidence: Evidence
) -> dict[str, Lesson]:
    notes = {}
    for incident in incidents:
        id, items = incident_id(incident[0].attempt), {each.item for each in incident}
        same = id in stored and [s.attempt for s in stored[id].sources] == [t.attempt for t in incident]
        if not same or id in dirty or items & dirty:
            evidence.load(items)
            attempts = {t.attempt.id: t.attempt for item in items for t in evidence.everything_on(item)}
            notes[id] = note_on([attempts[each.attempt] for each in incident])
    return notes


def _learn(
    groups: Sequence[list[Candidate]], evidence: Evidence, without: Collection[str]
) -> dict[str, Lesson]:
    if "distil" in without:
        groups = [apart for group in groups for apart in _item_by_item(group)]
    outlines = [outline(group) for group in groups]
    learned = {}
    for lesson, members, nearby in zip(outlines, groups, _nearby(outlines, evidence), strict=True):
        lesson = recover(lesson, members, nearby)
        if "recover" in without:
            lesson = replace(lesson, examples=tuple(replace(e, procedure=()) for e in lesson.examples))
        learned[lesson.id] = _judge(lesson, nearby, without)
    return learned


def _item_by_item(group: list[Candidate]) -> Iterable[list[Candidate]]:
    apart: dict[str, list[Candidate]] = defaultdict(list)
    for member in group:
        item = member.trace.attempt.item.key
        apart[item].append(replace(member, id=f"L-{digest(member.id, item)}"))
    return apart.values()


def _stated(
    ids: Collection[str], archive: Archive, evidence: Evidence, without: Collection[str]
) -> dict[str, Lesson]:
    stated = list(filter(None, map(stated_lesson, _notes_by_lesson(archive, ids).values())))
    return {
        lesson.id: _judge(lesson, nearby, without)
        for lesson, nearby in zip(stated, _nearby(stated, evidence), strict=True)
    }


def _nearby(lessons: Sequence[Lesson], evidence: Evidence) -> Iterable[list[Trace]]:
    """For each lesson, the attempts on every item that it came from, was shown on or may have run on."""
    names = [(lesson.id, *lesson.aliases) for lesson in lessons]
    steps = (key for lesson in lessons for pattern in lesson.patterns for key in pattern)
    holders = evidence.holders([*steps, *(name for each in names for name in each)])
    items = [
        lesson.items.union(
            *(holders[name] for name in known_as if not lesson.patterns or lesson.kind == "shape"),
            *(set.intersection(*(holders[key] for key in pattern)) for pattern in lesson.patterns),
        )
        for lesson, known_as in zip(lessons, names, strict=True)
    ]
    evidence.load(item for each in items for item in each)
    for lesson, each in zip(lessons, items, strict=True):
        traces = (trace for item in sorted(each) for trace in evidence.history(item))
        yield [trace for trace in traces if lesson.user in (None, trace.attempt.item.user)]


def _judge(lesson: Lesson, nearby: list[Trace], without: Collection[str]) -> Lesson:
    # An attempt that is no trial can still shape a lesson, by failing without one of its steps.
    lesson = replace(lesson, keys=tuple(sorted({*lesson.keys, *(t.attempt.item.key for t in nearby)})))
    if "credit" in without:
        sources = {source.attempt for source in lesson.sources}
        nearby = [trace for trace in nearby if trace.attempt.id in sources]
    lesson = credit(lesson, nearby)
    return lesson if "environments" in without else tag_environments(lesson)


def _notes_by_lesson(archive: Archive, ids: Collection[str]) -> dict[str, list[Note]]:
    notes: dict[str, list[Note]] = defaultdict(list)
    for note in sorted(archive.notes(ids), key=lambda note: (note.at, note.id)):
        notes[note.lesson].append(note)
    return notes


def _with_rulings(
    derived: Mapping[str, Lesson], archive: Archive, holds: Mapping[str, Collection[str]]
) -> dict[str, Lesson]:
    notes = _notes_by_lesson(
        archive, {name for each in derived.values() for name in (each.id, *each.aliases)}
    )
    ruled = {}
    for id, lesson in derived.items():
        about = [note for name in (id, *lesson.aliases) for note in notes.get(name, ())]
        ruled[id] = heed(lesson, sorted(about, key=lambda note: (note.at, note.id)))
        if "created" in holds.get(id, ()):
            ruled[id] = replace(ruled[id], state="held", reason=_HELD)
    return ruled


_HELD = "the dream that made it was reverted"


def _departures(
    outdated: Iterable[Lesson], derived: Mapping[str, Lesson], holds: Mapping[str, Collection[str]]
) -> dict[str, Lesson]:
    heirs: dict[object, str] = {}
    for id, lesson in sorted(derived.items()):
        heirs |= dict.fromkeys(lesson.aliases, id) | {(lesson.kind, source): id for source in lesson.sources}
    departed = {}
    for lesson in outdated:
        if lesson.state in GONE:
            continue
        clues = (lesson.id, *((lesson.kind, source) for source in lesson.sources if lesson.kind != "repair"))
        heir = next((heirs[clue] for clue in clues if clue in heirs), None)
        husk = Lesson(
            id=lesson.id, kind=lesson.kind, since=lesson.since, user=lesson.user, examples=lesson.examples[:1]
        )
        if heir:
            departed[lesson.id] = replace(husk, state="merged", merged_into=heir, reason=f"it is now {heir}")
        elif "created" in holds.get(lesson.id, ()):
            departed[lesson.id] = replace(husk, state="held", reason=_HELD, keys=lesson.keys)
        else:
            departed[lesson.id] = replace(
                husk, state="withdrawn", reason="no evidence for it stands any more"
            )
    return departed
