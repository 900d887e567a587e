"""Read what is new, with just the attempts that it is counted together with."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise

from dream.archive import Heading
from dream.batch import Batch, Counts
from dream.rows import tick


def read(batch: Batch) -> Counts:
    read_around(batch, batch.scope.attempts, batch.scope.items)
    return {"attempts": len(batch.traces), "steps": sum(len(each.steps) for each in batch.traces.values())}


def read_around(batch: Batch, attempts: Mapping[str, str], whole: Collection[str] = ()) -> None:
    """An attempt counts with its item's others in the run, and a pass learns from the failure before it."""
    by_item: dict[str, list[Heading]] = defaultdict(list)
    whole = set(whole)
    for heading in batch.archive.headings({*attempts.values(), *whole}) if attempts or whole else ():
        by_item[heading.item].append(heading)
    wanted: set[str] = set()
    before: dict[str, str] = {}
    for item, line in by_item.items():
        changed = [at for at, each in enumerate(line) if each.attempt in attempts]
        batch.had_ticks |= any(
            line[at].has_tick and line[at].attempt in batch.scope.attempts for at in changed
        )
        runs = {each.run for at in changed for each in line[max(at - 1, 0) : at + 2]}
        wanted |= {each.attempt for each in line if item in whole or each.run in runs}
        before |= {two.attempt: one.attempt for one, two in pairwise(line) if two.attempt in wanted}
    wanted -= batch.replaced
    batch.replaced |= wanted
    traces = batch.parse(sorted(wanted))
    batch.traces.update((each.attempt.id, each) for each in traces)
    batch.ticks += (tick(each) for each in traces if each.attempt.passed is not None)
    passes = [each.attempt.id for each in traces if each.attempt.passed and each.attempt.id in before]
    earlier = {each.attempt.id: each for each in batch.parse([before[id] for id in passes])}
    batch.previous.update((id, earlier[before[id]]) for id in passes if before[id] in earlier)
    # A failure's advice is spent if the pass after it took it up, though that pass is not read again.
    after = {one.attempt: two.attempt for line in by_item.values() for one, two in pairwise(line)}
    advised = {
        after.get(e.attempt.id): e for e in traces if e.attempt.passed is False and e.attempt.reflections
    }
    unread = [id for id in advised if id and id not in batch.replaced]
    batch.next.update((advised[each.attempt.id].attempt.id, each) for each in batch.parse(unread))
