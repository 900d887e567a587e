"""List the errors that recur. SQL counts their digests, and the latest attempt with each lends its words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dream.model import Attempt, digest
from dream.rows import EXPLAINED, OUTSIDE, runs_of, summary_of
from dream.text.error_lines import error_lines, gist
from dream.text.names import names_of
from dream.traces.signatures import is_own_mistake, signature
from dream.traces.steps import trace
from forge_memory.core.listings.failures import ID_PREFIX, FailingTask, Failure, FailureListing, Period
from forge_memory.engine.listings.runs import find_run
from forge_memory.postgres import history
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.listings import failures
from forge_memory.postgres.listings.failures import Met, Scope

MOST_RANKED = 2_000
MOST_PENDING = 200
"""This many attempts are read ahead of their dream, so that last night's run needs none."""
_ITEMS_NAMED = 5
_MISSED = 3
"""An error that was met this often just before the last quarter would have been expected in it."""


class _Error(NamedTuple):
    counted: Any
    """Its row of `failures.ranked`."""
    line: str = ""
    """Of a verdict. A step's is dearer to find, and waits until it is known to be on the page."""


def list_failures(connection: Connection, scope: Scope, *, offset: int = 0, limit: int) -> FailureListing:
    if scope.run is not None:
        find_run(connection, scope.run)
    # Within one run or one task, an error is worth listing the first time.
    least = 1 if scope.run or scope.item else 2
    scope, unread = _with_pending(connection, scope)
    ranked = failures.ranked(connection, scope, None, MOST_RANKED)
    errors = list(_distinct(connection, [row for row in ranked if row.attempts >= least]))
    periods = [Period(**row._asdict()) for row in failures.periods(connection, scope)]
    tasks = failures.failing_tasks(connection, scope, least, offset, limit)
    return FailureListing(
        failures=_described(connection, scope, errors[offset : offset + limit], periods),
        total=len(errors),
        offset=offset,
        periods=periods,
        tasks=[_failing(row) for row in tasks if row.item is not None],
        total_tasks=tasks[0].total,
        attempts=sum(each.attempts for each in periods),
        failed=tasks[0].failed,
        rare=ranked[0].rare if ranked and least > 1 else 0,
        cut=len(ranked) == MOST_RANKED and ranked[-1].attempts >= least,
        unread=unread,
    )


def find_failure(connection: Connection, id: str) -> tuple[Failure, list[str]] | None:
    """Over the whole history, with the latest attempts that met it."""
    scope, _ = _with_pending(connection, Scope())
    key = id.removeprefix(ID_PREFIX)
    for row in failures.ranked(connection, scope, [key], 1):
        line = _lines(failures.verdict_outputs(connection, [row.attempt])[row.attempt]).get(key, "")
        periods = [Period(**each._asdict()) for each in failures.periods(connection, scope)]
        cost = failures.costs(connection, scope, [key])[key]
        return _failure(connection, _Error(row, line), cost, periods), cost.latest
    return None


def _with_pending(connection: Connection, scope: Scope) -> tuple[Scope, int]:
    """And how many attempts stay unread."""
    waiting = failures.pending(connection, scope, MOST_PENDING)
    fresh = [row.id for row in waiting]
    met = [each for attempt in history.for_recall(connection, fresh) for each in _met_by(attempt)]
    return replace(scope, fresh=fresh, met=met), waiting[0].total - len(waiting) if waiting else 0


def _met_by(attempt: Attempt) -> Iterator[Met]:
    read = trace(attempt)
    yield from (Met("step", run.missing or run.error, attempt.id) for run in runs_of(read) if not run.ok)
    if attempt.passed is False:
        keys = (key.lstrip(OUTSIDE + EXPLAINED) for key in summary_of(read).errors)
        yield from (Met("verdict", key, attempt.id) for key in keys)


def _distinct(connection: Connection, ranked: Sequence[Any]) -> Iterator[_Error]:
    """A failed attempt has a digest for each of several lines, in two forms, and for its last failed step."""
    outputs = failures.verdict_outputs(connection, {row.attempt for row in ranked if row.source == "verdict"})
    lines = {id: _lines(row) for id, row in outputs.items()}
    together: dict[tuple[int, int, int], set[str]] = {}
    for row in ranked:
        together.setdefault((row.first, row.last, row.attempts), set()).add(row.key)
    listed: set[str] = set()
    for row in ranked:
        if row.source == "step":
            yield _Error(row)
            continue
        # Of the lines that always come together, the most telling stands for all.
        own, peers = lines[row.attempt], together[row.first, row.last, row.attempts]
        if row.key != next((key for key in own if key in peers), None):
            continue
        line = own[row.key]
        is_a_steps = line in (outputs[row.attempt].step_output or "") and not is_own_mistake(line)
        if not is_a_steps and listed.isdisjoint(key for key in own if own[key] == line):
            listed.add(row.key)
            yield _Error(row, line)


def _lines(attempt: Any) -> Mapping[str, str]:
    """The errors in a verifier's output by their digests, the most telling and the most general first."""
    names = names_of(history.item_of(attempt))
    lines = error_lines(attempt.output)
    return {digest(form): line for line in lines for form in (gist(line, names), gist(line))}


def _described(
    connection: Connection, scope: Scope, errors: Sequence[_Error], periods: Sequence[Period]
) -> list[Failure]:
    costs = failures.costs(connection, scope, [each.counted.key for each in errors]) if errors else {}
    return [_failure(connection, each, costs[each.counted.key], periods) for each in errors]


def _failure(connection: Connection, error: _Error, cost: Any, periods: Sequence[Period]) -> Failure:
    row, counts = error.counted, cost.counts[: len(periods)]
    action, line = _step_that_met(connection, row) if row.source == "step" else ("", error.line)
    found = Failure(
        id=ID_PREFIX + row.key,
        source=row.source,
        error=line,
        action=action,
        tasks=row.tasks,
        attempts=row.attempts,
        failed=cost.failed,
        steps=cost.steps,
        first_at=cost.first_at,
        last_at=cost.last_at,
        counts=counts,
        trend=trend(counts, [each.attempts for each in periods]),
        items=failures.items_of(connection, cost.latest, _ITEMS_NAMED),
        way_out=[],
    )
    if incident := failures.incident_of(connection, cost.latest):
        return replace(found, lesson=incident, incident=True)
    if row.source == "step":
        pitfalls = failures.pitfalls_met(connection, cost.latest)
        way = next((each for each in pitfalls if signature(line) in map(signature, each.errors)), None)
    else:
        way = failures.passed_next(connection, cost.latest)
    if way is None:
        return found
    tasks = way.tasks if way.procedure else 0
    return replace(found, lesson=way.id, way_out=way.procedure, way_out_tasks=tasks)


def _step_that_met(connection: Connection, error: Any) -> tuple[str, str]:
    for read in map(trace, history.for_recall(connection, [error.attempt])):
        for run in runs_of(read):
            if not run.ok and (run.missing or run.error) == error.key:
                return read.steps[run.position].text, read.steps[run.position].error
    return "", "(its words are known again after the next dream)"


def trend(counts: Sequence[int], attempts: Sequence[int]) -> str:
    """A change is by half as many again, and by more than chance would often give."""
    half = len(counts) // 2
    if not half:
        return "steady"
    later, expected = sum(counts[half:]), sum(counts[:half]) * sum(attempts[half:]) / sum(attempts[:half])
    last_quarter = max(half // 2, 1)
    if not later or (later >= _MISSED and not any(counts[-last_quarter:])):
        return "stopped"
    by_chance = 1.5 * math.sqrt(later + expected)
    if abs(later - expected) < by_chance or max(later, expected) < 1.5 * min(later, expected):
        return "steady"
    return "rising" if later > expected else "falling"


def _failing(row: Any) -> FailingTask:
    return FailingTask(
        item=row.item,
        title=row.title,
        user=row.user_id,
        failures=row.failures,
        passes=row.passes,
        last_passed=row.last_passed,
    )
