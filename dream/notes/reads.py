"""An attempt's reads with their answers, and the rows that a dream keeps of its reads and writes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dream.actions.effects import runs_tests
from dream.actions.reader import action_text
from dream.actions.sql import described_table
from dream.archive import Access
from dream.memos import memoized
from dream.model import digest, grouped, is_incomplete
from dream.notes.answers import answer_of
from dream.notes.subjects import changed_by, described_by
from dream.patterns import regex
from dream.text.error_lines import sounds_outside
from dream.traces.steps import Step, Trace

_LONGEST_READ = 160
_SAYS_NOTHING_OF_HERE = regex(r"echo|printf|think|calculate|sleep|(?:\w+[._])?(?:date|time|now)")

_key = memoized(20_000)(digest)


class Read(NamedTuple):
    position: int
    key: str
    text: str
    answer: str
    """Empty if it failed, or printed nothing that a note could keep."""
    subjects: frozenset[str]


@memoized(1024)
def reads_of(trace: Trace) -> tuple[Read, ...]:
    """But for those that look at the attempt's own changes. A private attempt has none."""
    return _reads(trace, _writes(trace))


def _reads(trace: Trace, writes: Mapping[int, set[str]]) -> tuple[Read, ...]:
    found, changed = [], set[str]()
    by_action = grouped(enumerate(trace.steps), lambda each: each[1].action)
    for numbered in by_action.values() if trace.attempt.item.user is None else ():
        steps = [step for _, step in numbered]
        read = _read(trace, numbered[0][0], steps)
        if read and changed.isdisjoint(read.subjects):
            found.append(read)
        changed.update(*(writes.get(position, ()) for position, _ in numbered))
    return tuple(found)


@memoized(1024)
def accesses_of(trace: Trace) -> tuple[Access, ...]:
    attempt = trace.attempt

    def access(position: int, key: str, answer: str | None, subjects: Sequence[str] = ()) -> Access:
        where = attempt.item.key, attempt.run, attempt.environment
        return Access(attempt.at, attempt.id, position, key, *where, answer, tuple(subjects))

    writes = _writes(trace)
    reads = {(each.key, each.answer): each for each in reversed(_reads(trace, writes))}.values()
    last_writes = {subject: at for at, subjects in writes.items() for subject in sorted(subjects)}
    return (
        *(
            access(e.position, e.key, e.answer and digest(e.answer), sorted(map(_key, e.subjects)))
            for e in reads
        ),
        *(access(position, _key(subject), None) for subject, position in last_writes.items()),
    )


def _writes(trace: Trace) -> dict[int, set[str]]:
    """By position, the subjects that each step changed."""
    steps = enumerate(trace.steps if trace.attempt.item.user is None else ())
    return {position: changed_by(step.operation) for position, step in steps if step.acts}


def _read(trace: Trace, position: int, steps: Sequence[Step]) -> Read | None:
    """An action has one output, so it counts as one read or not at all."""
    action, last = trace.attempt.actions[steps[0].action], steps[-1].operation
    if not (action.output and all(step.operation.read_only for step in steps)):
        return None
    text = action_text(action).strip()
    if (
        len(text) > _LONGEST_READ
        or "\n" in text
        or is_incomplete(text)
        or _SAYS_NOTHING_OF_HERE.fullmatch(last.program)
    ):
        return None
    if any(map(runs_tests, last.commands)) or any(sounds_outside(step.error) for step in steps if step.error):
        return None
    # A command also names its database, so two that ask about one table may not be the same read.
    table = None if last.commands else described_table(last)
    key = digest("read", table.lower() if table else [step.exact for step in steps])
    answer = "" if any(step.failed for step in steps) else answer_of(last, action.output)
    subjects = frozenset[str]().union(*(described_by(step.operation) for step in steps))
    return Read(position, key, text, answer, subjects)
