"""One pass: bring the lessons that new evidence bears on to what all their evidence says."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from dream.archive import Archive
from dream.changes import change_between
from dream.distil import Candidate
from dream.evidence import Evidence, attempt_keys
from dream.grouping import LEARNED_KINDS, Group, Grouping
from dream.incidents import RECENT, Tick, find_incidents, incident_id, is_quiet, note_on, tick
from dream.learn import Learner, bears_on
from dream.link import link_keys
from dream.model import GONE, Change, Lesson, Note, Source, digest
from dream.news import News, shown_as
from dream.notes import heed, stated_lesson
from dream.relate import relate
from dream.steps import Trace
from dream.workings import Workings

VERSION = 2
"""Raise this when a change alters results or what a pass keeps: the next pass then derives everything."""

STAGES = ("incidents", "distil", "recover", "credit", "environments", "supersede", "link")
INCIDENTS = "incidents"

Incident = tuple[Source, ...]


@dataclass(frozen=True, kw_only=True)
class Decision:
    changes: list[Change]
    workings: dict[str, Workings | None]
    """Of each lesson that was derived, changed or not."""
    item_keys: dict[str, set[str]]
    """For each item with news, the keys that later passes will look it up by."""
    rewritten: Collection[str]
    """The items whose earlier ticks are void."""
    ticks: list[Tick]
    attempt_keys: dict[str, list[str]]
    """For the attempt of each tick, the keys that later passes will look it up by."""


def filing_keys(lesson: Lesson) -> set[str]:
    """The keys that a lesson must be found under."""
    if lesson.state in GONE:
        return set()
    keys = {lesson.id, *lesson.aliases, *lesson.keys, *lesson.items, *link_keys(lesson)}
    return keys | {INCIDENTS} if lesson.kind == "incident" else keys


def decide(
    archive: Archive,
    items: Collection[str],
    lessons: Collection[str] = (),
    without: Collection[str] = (),
    added: Collection[str] = (),
) -> Decision:
    """`items` and `lessons` are those whose evidence changed in any way, and are read again whole.

    `added` are attempts that no pass has read, on any item. `without` turns stages off.
    """
    evidence = Evidence(archive)
    evidence.load(items)
    arrived = evidence.by_id(added)
    ticks = _ticks({*arrived, *(each for item in items for each in evidence.everything_on(item))})
    stored = {lesson.id: lesson for lesson in archive.lessons_with({INCIDENTS})}
    known = [note.sources for note in stored.values() if note.sources]
    incidents = [] if "incidents" in without else _find_incidents(archive, known, set(items), ticks.values())
    evidence.excused = {each.attempt for incident in incidents for each in incident}
    was_excused, is_excused = ({each for one in these for each in one} for these in (known, incidents))
    rejudged = {each.item for each in was_excused ^ is_excused if each.attempt not in ticks}
    news = News(archive, evidence, {*items, *rejudged}, arrived)

    derived = _incident_notes(incidents, stored, {*items, *lessons}, evidence)
    outdated = set(stored) - {incident_id(incident[0].attempt) for incident in incidents}
    affected, learned = _learn(archive, evidence, news, lessons, without)
    derived |= {lesson.id: lesson for lesson, _ in learned}

    # A lesson is gone if it was looked at again and nothing derives it, or if another has taken it in.
    stored |= {lesson.id: lesson for lesson in affected}
    aliases = {alias for lesson in derived.values() for alias in lesson.aliases}
    stored |= {lesson.id: lesson for lesson in archive.lessons(aliases.union(derived) - stored.keys())}
    outdated |= {lesson.id for lesson in affected} | (aliases & stored.keys())
    holds = archive.holds()
    derived = _with_rulings(derived, archive, holds)
    derived |= _departures([stored[id] for id in outdated - derived.keys()], derived, holds)

    final = relate(derived, stored, archive, holds, without)
    changes = (change_between(stored.get(id), final[id]) for id in sorted(final))
    return Decision(
        changes=list(filter(None, changes)),
        workings=dict.fromkeys(derived) | {lesson.id: kept for lesson, kept in learned if not without},
        item_keys=news.item_keys,
        rewritten=items,
        ticks=[ticks[id] for id in sorted(ticks)],
        attempt_keys={each.attempt.id: sorted(attempt_keys(each)) for each in evidence.by_id(ticks)},
    )


def _ticks(traces: Iterable[Trace]) -> dict[str, Tick]:
    return {
        each.attempt.id: tick(each.attempt, digest([step.template for step in each.core])) for each in traces
    }


def _find_incidents(
    archive: Archive, known: list[Incident], void: set[str], ticks: Collection[Tick]
) -> list[Incident]:
    """`void` are the items whose earlier ticks no longer stand."""
    if not void and is_quiet(
        ticks,
        archive.recent_ticks({each.target for each in ticks}, RECENT),
        archive.errors_in([each.attempt for incident in known for each in incident]),
    ):
        return known
    found = find_incidents([*(each for each in archive.timeline() if each.item not in void), *ticks])
    return [tuple(Source(attempt=each.attempt, item=each.item) for each in incident) for incident in found]


def _incident_notes(
    incidents: list[Incident], stored: Mapping[str, Lesson], changed: set[str], evidence: Evidence
) -> dict[str, Lesson]:
    notes = {}
    for incident in incidents:
        id = incident_id(incident[0].attempt)
        same = id in stored and stored[id].sources == incident
        if not same or id in changed or any(each.item in changed for each in incident):
            notes[id] = note_on([each.attempt for each in evidence.by_id([one.attempt for one in incident])])
    return notes


def _learn(
    archive: Archive, evidence: Evidence, news: News, noted: Collection[str], without: Collection[str]
) -> tuple[list[Lesson], list[tuple[Lesson, Workings]]]:
    """The stored lessons that the news may change, and every lesson that was derived."""
    void = {lesson.id for lesson in archive.lessons_with(news.rewritten.union(noted))}
    grouping = Grouping(archive, evidence, news, None if without else void)
    touched = [
        lesson
        for lesson in archive.lessons_with(set(noted).union(news.item_keys, *news.item_keys.values()))
        if lesson.kind != "incident"
        # Most lessons are advice, which only being shown can change.
        and (lesson.kind != "advice" or lesson.id in void or news.having(shown_as(lesson)))
    ]
    earlier = grouping.earlier(touched)
    affected = [
        lesson
        for lesson in touched
        if lesson.kind not in LEARNED_KINDS or not (found := earlier[lesson.id]) or bears_on(found, news)
    ]
    groups = list(grouping.groups(affected))
    if "distil" in without:
        groups = [apart for group in groups for apart in _item_by_item(group.members)]
    notes = _notes_by_lesson(archive, {*noted, *(lesson.id for lesson in affected)})
    stated = list(filter(None, map(stated_lesson, notes.values())))
    learner = Learner(evidence, news, without)
    return affected, learner.all(groups, [(lesson, earlier.get(lesson.id)) for lesson in stated])


def _item_by_item(members: Sequence[Candidate]) -> Iterable[Group]:
    apart: dict[str, list[Candidate]] = defaultdict(list)
    for member in members:
        item = member.trace.attempt.item.key
        apart[item].append(replace(member, id=f"L-{digest(member.id, item)}"))
    return map(Group, apart.values())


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
