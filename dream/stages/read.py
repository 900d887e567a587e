"""Read what is new, with just the attempts that it is counted together with."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from dream.archive import AttemptHeader
from dream.batch import Batch, Counts
from dream.model import grouped
from dream.rows import summary_of
from dream.traces.steps import Trace


def read(batch: Batch) -> Counts:
    read_around(batch, batch.scope.attempts, batch.scope.items)
    return {"attempts": len(batch.traces), "steps": sum(len(each.steps) for each in batch.traces.values())}


def read_around(batch: Batch, attempts: Mapping[str, str], whole: Collection[str] = ()) -> None:
    """An attempt counts with its item's others in the run, and a pass learns from the failure before it."""
    whole = set(whole)
    headings = batch.archive.headings({*attempts.values(), *whole}) if attempts or whole else ()
    lines = grouped(headings, lambda heading: heading.item)
    batch.items_read.update(lines)
    wanted: set[str] = set()
    for item, line in lines.items():
        batch.had_summaries |= any(each.has_summary and each.attempt in batch.scope.attempts for each in line)
        near = [each for each in line if each.attempt in attempts or _is_judged(batch, each)]
        changed = (at for at, each in enumerate(near) if each.attempt in attempts)
        runs = {each.run for at in changed for each in near[max(at - 1, 0) : at + 2]}
        wanted |= {each.attempt for each in line if item in whole or each.run in runs}
    wanted -= batch.replaced
    batch.replaced |= wanted
    traces = batch.parse(sorted(wanted))
    batch.traces.update((each.attempt.id, each) for each in traces)
    batch.summaries += (summary_of(each) for each in traces if each.attempt.passed is not None)
    judged = ([each.attempt for each in line if _is_judged(batch, each)] for line in lines.values())
    _pair(batch, traces, {one: two for line in judged for one, two in pairwise(line)})


def _is_judged(batch: Batch, heading: AttemptHeader) -> bool:
    if heading.attempt not in batch.replaced:
        return heading.has_summary
    found = batch.traces.get(heading.attempt)
    return found is not None and found.attempt.passed is not None


def _pair(batch: Batch, traces: Sequence[Trace], after: Mapping[str, str]) -> None:
    """`after` has the next judged attempt on the same item."""
    passes = {each.attempt.id for each in traces if each.attempt.passed}
    earlier = batch.parse([one for one, two in after.items() if two in passes])
    batch.previous.update((after[each.attempt.id], each) for each in earlier)
    # A failure's advice is spent if the pass after it took it up, though that pass is not read again.
    advised = (each.attempt for each in traces if each.attempt.passed is False and each.attempt.reflections)
    unread = {after[each.id]: each.id for each in advised if each.id in after}
    later = batch.parse([id for id in unread if id not in batch.replaced])
    batch.next.update((unread[each.attempt.id], each) for each in later)
