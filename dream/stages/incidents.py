"""Which failures share an outside cause, and so are nobody's evidence."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import timedelta

from dream.archive import AttemptSummary
from dream.batch import Batch, Counts
from dream.filing import INCIDENTS
from dream.lessons.changes import tombstone_of
from dream.model import GONE, KEYS_VERSION, Attempt, Example, Lesson, Source, digest, grouped
from dream.rows import EXPLAINED, OUTSIDE
from dream.stages.read import read_around
from dream.text.error_lines import errors_of, gist, is_plain_no, sounds_outside
from dream.text.names import names_of
from dream.text.words import shorten

FEWEST_ITEMS = 5
RECENT = 64
"""How many of a target's latest summaries `is_quiet` needs."""

_LONGEST_PAUSE = timedelta(hours=3)
_MOST_ATTEMPTS_BETWEEN = 3

REACH = _MOST_ATTEMPTS_BETWEEN + 1
"""An attempt with this many on each side that have no error is in no incident, and keeps no two apart."""

Incident = tuple[Source, ...]


def incidents(batch: Batch) -> Counts:
    stored = {lesson.id: lesson for lesson in batch.filed_under([INCIDENTS]) if lesson.state not in GONE}
    known = [note.sources for note in stored.values() if note.sources]
    found = _find(batch, known)
    was, now = ({each.attempt: each.item for one in these for each in one} for these in (known, found))
    batch.excused = set(now)
    rejudged = {id: item for id, item in (was | now).items() if (id in was) != (id in now)}
    read_around(batch, {id: item for id, item in rejudged.items() if id not in batch.replaced})
    for incident in found:
        id = incident_id(incident[0].attempt)
        note = stored.pop(id, None) or next(iter(batch.load([id])), None)
        touched = id in batch.scope.lessons or any(each.attempt in batch.replaced for each in incident)
        if note is None or note.state in GONE or note.sources != incident or touched:
            batch.reopen(note_on([each.attempt for each in batch.parse([one.attempt for one in incident])]))
    heirs = {each.attempt: incident_id(one[0].attempt) for one in found for each in one}
    for note in stored.values():
        batch.reopen(
            tombstone_of(note, next((heirs[s.attempt] for s in note.sources if s.attempt in heirs), None))
        )
    return {"incidents": len(found), "attempts excused": len(now)}


def _find(batch: Batch, known: list[Incident]) -> list[Incident]:
    archive = batch.archive
    if batch.scope.is_calm:
        return known
    added = [each for each in batch.summaries if each.attempt in batch.scope.attempts]
    if not (batch.scope.items or batch.had_summaries) and is_quiet(
        added,
        archive.recent_summaries({each.target for each in added}, RECENT),
        archive.errors_in([each.attempt for incident in known for each in incident]),
    ):
        return known
    earlier = (each for each in archive.timeline() if each.attempt not in batch.replaced)
    found = find_incidents([*earlier, *batch.summaries])
    return [tuple(Source(attempt=e.attempt, item=e.item, at=e.at) for e in incident) for incident in found]


def find_incidents(summaries: Iterable[AttemptSummary]) -> list[tuple[AttemptSummary, ...]]:
    """Each incident's failures, in order."""
    timelines = _by_target(summaries)
    bursts: dict[str, list[tuple[str, list[int]]]] = defaultdict(list)
    seen: Counter[str] = Counter()
    scattered: dict[str, list[str]] = defaultdict(list)
    for target, timeline in timelines.items():
        for error, stretch in _stretches(timeline):
            seen[error] += len(stretch)
            if _is_burst(error, stretch, timeline):
                bursts[target].append((error, stretch))
            else:
                scattered[error] += (timeline[index].item for index in stretch)
    # An error that also comes now and then, between passes, is this verifier's usual way of saying no.
    usual = {
        error
        for error, items in scattered.items()
        if len(set(items)) >= 3 and len(items) >= seen[error] * (0.6 if error[0] == OUTSIDE else 0.15)
    }
    return [
        tuple(timeline[index] for index in stretch)
        for target, timeline in timelines.items()
        for stretch in _joined([each for error, each in bursts[target] if error not in usual])
    ]


def is_quiet(
    added: Iterable[AttemptSummary], recent: Iterable[AttemptSummary], in_incidents: Collection[str]
) -> bool:
    """Whether it is plain from the latest summaries alone that the added ones leave every incident as it is.

    They do if they come last, make no burst, and cannot make a usual error of one that is `in_incidents`.
    """
    before = _by_target(recent)
    for target, new in _by_target(added).items():
        old = before.get(target, [])
        if (old and new[0].at <= old[-1].at) or any(e in in_incidents for each in new for e in each.errors):
            return False
        timeline = [*old, *new]
        for error, stretch in _stretches(timeline):
            is_open = stretch[-1] >= len(old) - 1 - _MOST_ATTEMPTS_BETWEEN
            may_be_cut = len(old) == RECENT and stretch[0] <= _MOST_ATTEMPTS_BETWEEN
            if is_open and (may_be_cut or _is_burst(error, stretch, timeline)):
                return False
    return True


def _by_target(summaries: Iterable[AttemptSummary]) -> dict[str, list[AttemptSummary]]:
    return grouped(sorted(summaries, key=lambda each: (each.at, each.attempt)), lambda each: each.target)


def _stretches(timeline: Sequence[AttemptSummary]) -> Iterator[tuple[str, list[int]]]:
    open_stretches: dict[str, list[int]] = {}
    for index, each in enumerate(timeline):
        for error in (key for key in each.errors if key[0] != EXPLAINED):
            stretch = open_stretches.get(error)
            if stretch and (
                index - stretch[-1] > _MOST_ATTEMPTS_BETWEEN + 1
                or each.at - timeline[stretch[-1]].at > _LONGEST_PAUSE
            ):
                yield error, open_stretches.pop(error)
            open_stretches.setdefault(error, []).append(index)
    yield from open_stretches.items()


def _is_burst(error: str, stretch: list[int], timeline: Sequence[AttemptSummary]) -> bool:
    failures = [timeline[index] for index in stretch]
    if len({each.item for each in failures}) < FEWEST_ITEMS:
        return False
    span = timeline[stretch[0] : stretch[-1] + 1]
    if error[0] == OUTSIDE:
        return len(stretch) >= 0.5 * len(span)
    # With nothing in its words to go by, the error must be new, unbroken and blind to what was tried.
    is_new = len(timeline) - len(span) >= 3
    unbroken = len(stretch) >= 0.8 * len(span) and sum(each.passed for each in span) <= 0.1 * len(span)
    unrelated = (
        len({each.approach for each in failures}) >= 3 or len({each.category for each in failures}) >= 3
    )
    return is_new and unbroken and unrelated


def _joined(stretches: list[list[int]]) -> list[list[int]]:
    """One outage often prints several errors: stretches that overlap are one incident."""
    joined: list[list[int]] = []
    for stretch in sorted(stretches):
        if joined and stretch[0] <= joined[-1][-1]:
            joined[-1] = sorted({*joined[-1], *stretch})
        else:
            joined.append(stretch)
    return joined


def incident_id(first_attempt: str) -> str:
    return f"L-{digest('incident', first_attempt)}"


def note_on(failures: Sequence[Attempt]) -> Lesson:
    """The one note that stands for an incident's reflections. Private items lend it no text."""
    shared = [attempt for attempt in failures if attempt.item.user is None]
    lines: dict[str, list[str]] = defaultdict(list)
    for attempt in shared:
        for line in errors_of(attempt):
            if sounds_outside(line) or not is_plain_no(gist(line, names_of(attempt.item))):
                lines[gist(line, names_of(attempt.item))].append(line)
    common = sorted(lines.values(), key=lambda found: (not sounds_outside(found[0]), -len(found)))
    errors = tuple(found[0] for found in common if len(found) >= len(shared) / 3)[:3]
    quoted = f"“{shorten(errors[0], 160)}”" if errors else "One error"
    items = len({attempt.item.key for attempt in failures})
    text = (
        f"{quoted} once failed {items} tasks in a row: the cause was outside the task, so check the target."
    )
    remarks = Counter(reflection.text for attempt in shared for reflection in attempt.reflections)
    if remarks:
        text += f" Noted then: {shorten(remarks.most_common(1)[0][0], 200)}"
    return Lesson(
        id=incident_id(failures[0].id),
        kind="incident",
        reasoning=KEYS_VERSION,
        since=failures[0].at,
        examples=(
            Example(item=None, attempt=failures[0].id, environment=failures[0].environment, text=text),
        ),
        sources=tuple(Source(attempt=each.id, item=each.item.key, at=each.at) for each in failures),
        errors=errors,
    )
