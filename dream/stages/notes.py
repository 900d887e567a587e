"""Notes: what a read answers here, for as long as tasks agree on it and nothing changes it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from dream.archive import Access
from dream.batch import WIDELY_SHARED, Batch, Counts
from dream.lessons.changes import tombstone_of
from dream.memos import memoized
from dream.model import GONE, KEYS_VERSION, Example, Lesson, Source, Trial, digest, grouped
from dream.notes.reads import accesses_of, reads_of
from dream.stages.count import stats_of
from dream.stages.environments import with_facts
from dream.stages.rulings import rule_on

FEWEST_TASKS = 2

_LATEST_READS = 20
_OUTLIVED = 3
"""Once it has stayed true after this many attempts wrote to it, each task is taken to start afresh."""


def notes(batch: Batch) -> Counts:
    is_on = batch.archive.keeps_notes()
    batch.accesses = [row for each in batch.evidence() for row in accesses_of(each)] if is_on else []
    keys = {*batch.scope.accessed, *batch.archive.accessed_by(batch.replaced)}
    keys.update(each.key for each in batch.accesses)
    stored = {
        e.id: e for e in (*batch.filed_under(keys), *batch.load(batch.scope.lessons)) if e.kind == "note"
    }
    keys.update(key for each in stored.values() for source in each.sources[:1] for key in source.keys[:1])
    stored |= {e.id: e for e in batch.filed_under(keys) if e.kind == "note"}
    lines = grouped(_reads(batch, keys, stored.values()) if is_on else (), lambda each: each.key)
    agreed = [
        reads
        for line in lines.values()
        for answer, reads in grouped(line, lambda each: each.answer).items()
        if answer and len({each.item for each in reads}) >= FEWEST_TASKS
    ]
    stored |= {each.id: each for each in batch.load(_id_of(reads[0]) for reads in agreed)}
    subjects = {subject for reads in agreed for subject in reads[-1].subjects}
    writes = grouped(_writes(batch, subjects), lambda each: each.key)
    for reads in agreed:
        _decide(batch, stored.pop(_id_of(reads[0]), None), reads, lines[reads[0].key], writes)
    for note in stored.values():
        if note.state not in GONE or note.sources:
            gone = tombstone_of(note, None)
            batch.reopen(gone if is_on else replace(gone, reason="the skill keeps no notes"))
    live = [each.id for each in batch.opened("note")]
    if live:
        rule_on(batch, live)
    return {"reads": sum(each.answer is not None for each in batch.accesses), "notes": len(live)}


def endings(note: Lesson, place: str, later: Sequence[Access]) -> list[Access]:
    """Those of these reads and writes that end it in a place, unless a read after them agrees again."""
    key, *subjects = note.sources[-1].keys
    here = [each for each in later if note.place(each.environment) == place]
    reads = [each for each in here if each.key == key]
    agreed = max((each for each in reads if _id_of(each) == note.id), default=None)
    writes = [each for each in here if each.key in subjects and place not in note.outlives_writes_in]
    return sorted(each for each in (*reads, *writes) if agreed is None or each[:3] > agreed[:3])


def _id_of(read: Access) -> str:
    return _id_for(read.key, read.answer)


@memoized(8192)
def _id_for(key: str, answer: str | None) -> str:
    return f"L-{digest('note', key, answer)}"


def _reads(batch: Batch, keys: Collection[str], notes: Iterable[Lesson]) -> list[Access]:
    """In order. Where a note is loaded in part, only those on its items at hand."""
    in_part = {
        e.sources[0].keys[0]: items for e in notes if (items := batch.items_at_hand(e.id)) and e.sources
    }
    whole = set(keys) - in_part.keys()
    found = list(batch.archive.accesses(whole, batch.replaced, writes=False) if whole else ())
    for key, items in in_part.items():
        found += batch.archive.reads_on(key, items, batch.replaced)
    found += (each for each in batch.accesses if each.key in keys and each.answer is not None)
    return sorted(found, key=lambda each: each[:4])


def _writes(batch: Batch, keys: Collection[str]) -> list[Access]:
    """In order."""
    earlier = batch.archive.accesses(keys, batch.replaced, writes=True) if keys else ()
    new = (each for each in batch.accesses if each.key in keys and each.answer is None)
    return sorted([*earlier, *new], key=lambda each: each[:4])


def _decide(
    batch: Batch,
    stored: Lesson | None,
    reads: Sequence[Access],
    line: Sequence[Access],
    writes: Mapping[str, list[Access]],
) -> None:
    """`reads` gave its answer, and `line` are all that asked."""
    id, keys = _id_of(reads[0]), (reads[0].key, *reads[-1].subjects)
    sources = tuple(
        Source(attempt=e.attempt, item=e.item, at=e.at, run=e.run, environment=e.environment, keys=keys)
        for e in reads
    )
    note = Lesson(id=id, kind="note", since=reads[0].at, reasoning=KEYS_VERSION, sources=sources)
    note = with_facts(replace(note, rest=stored.rest) if stored else note)
    if note.rest or len(reads) >= WIDELY_SHARED:
        batch.contested[id] = _contested(line, reads[0].answer)
    asked = grouped(line, lambda each: note.place(each.environment))
    written = grouped(
        (e for key in keys[1:] for e in writes.get(key, ())), lambda e: note.place(e.environment)
    )
    agreeing = grouped(reads, lambda each: note.place(each.environment))
    outlived = [place for place, here in agreeing.items() if _outlives(here, written.get(place, ()))]
    note = replace(note, outlives_writes_in=tuple(sorted(outlived)))
    ends = {place: endings(note, place, [*asked[place], *written.get(place, ())])[:1] for place in agreeing}
    holds_in = [place for place in sorted(agreeing) if not ends[place] and _is_settled(asked[place])]
    ended_by = sorted(each for found in ends.values() for each in found)
    trials = _trials(reads, ended_by)
    note = replace(note, holds_in=tuple(holds_in), trials=trials, stats=stats_of(note, trials))
    if holds_in:
        batch.reopen(replace(note, examples=(_example(batch, stored, agreeing[holds_in[0]][0]),)))
    elif stored:
        reason = _why_ended(ended_by[-1] if ended_by else None)
        batch.reopen(replace(note, examples=stored.examples, state="withdrawn", reason=reason))


def _contested(line: Sequence[Access], answer: str | None) -> set[str]:
    """The items that got another answer, and in each environment the next to get this one."""
    items, agreed_since = set(), {each.environment for each in line}
    for each in line:
        if each.answer != answer:
            agreed_since.clear()
        if each.environment not in agreed_since:
            items.add(each.item)
        if each.answer == answer:
            agreed_since.add(each.environment)
    return items


def _outlives(agreeing: Sequence[Access], writes: Sequence[Access]) -> bool:
    return (
        len({each.attempt for each in writes if agreeing[0][:3] < each[:3] < agreeing[-1][:3]}) >= _OUTLIVED
    )


def _is_settled(line: Sequence[Access]) -> bool:
    """The more often its answer has changed, the more tasks must agree on the last one."""
    latest = line[-_LATEST_READS:]
    changes = sum(one.answer != other.answer for one, other in pairwise(latest))
    agreeing = takewhile(lambda each: each.answer == line[-1].answer, reversed(line))
    return len({each.item for each in agreeing}) >= max(FEWEST_TASKS, changes + 1)


def _why_ended(ending: Access | None) -> str:
    if ending is None:
        return "too few tasks have read this since its answer last changed"
    return "a step changed what it describes" if ending.answer is None else "a later read disagreed"


def _trials(reads: Sequence[Access], ended_by: Sequence[Access]) -> tuple[Trial, ...]:
    once = {(each.item, each.run, each.environment): each for each in (*reads, *ended_by)}
    return tuple(
        Trial(
            attempt=e.attempt,
            item=e.item,
            run=e.run,
            environment=e.environment,
            at=e.at,
            passed=e not in ended_by,
        )
        for e in sorted(once.values(), key=lambda each: each[:2])
    )


def _example(batch: Batch, stored: Lesson | None, first: Access) -> Example:
    known = stored.examples[0] if stored and stored.examples else None
    if known and known.attempt == first.attempt and first.attempt not in batch.replaced:
        return known
    (read,) = (
        e for each in batch.parse([first.attempt]) for e in reads_of(each) if e.position == first.position
    )
    return Example(
        item=first.item,
        attempt=first.attempt,
        environment=first.environment,
        text=f"`{read.text}` showed “{read.answer}”.",
        action=read.text,
        answer=read.answer,
    )
