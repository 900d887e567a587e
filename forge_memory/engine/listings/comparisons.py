"""Compare two runs, and find what differed for each task that was lost."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dream.actions.reader import action_text
from dream.model import Action, facts_of
from dream.text.error_lines import error_lines
from forge_memory.core.errors import InvalidInputError, NotFoundError
from forge_memory.core.listings.comparisons import CHANGES, ComparedTask, Comparison, TaskDifference
from forge_memory.core.listings.text import in_brief, some
from forge_memory.engine.listings.runs import find_run, summaries
from forge_memory.postgres import history
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.listings import runs

_NEWS = ("lost", "won", "not_compared")
_MOST_NAMED = 3


def compare(
    connection: Connection, before: str | None, after: str | None, change: str | None, offset: int, limit: int
) -> Comparison:
    old, new = _pair(connection, before, after)
    rows = runs.compared(connection, old.id, new.id, offset, limit)
    shown = [row for row in rows if row.is_shown and row.change in ((change,) if change else _NEWS)]
    shown.sort(key=lambda row: CHANGES.index(row.change))
    ids = [id for row in shown if row.change == "lost" for id in (row.before, row.after)]
    attempts = {row.id: row for row in history.rows_by_id(connection, ids)}
    around = runs.circumstances(connection, ids)

    def task(row: Any) -> ComparedTask:
        reason, differences = "", []
        if row.change == "lost":
            passed, failed = attempts[row.before], attempts[row.after]
            reason, differences = _error_of(failed), list(_differences(passed, failed, around))
        elif row.change == "not_compared":
            run, attempt = (old, row.before) if row.passed_before is None else (new, row.after)
            reason = f"{'no verdict' if attempt else 'not tried'} in {run.id}"
        return ComparedTask(
            item=row.item,
            title=row.title,
            user=row.user_id,
            change=row.change,
            before=row.before,
            after=row.after,
            reason=reason,
            differences=differences,
        )

    earlier, later = summaries(connection, [old, new])
    counts = dict.fromkeys(CHANGES, 0) | {row.change: row.total for row in rows}
    return Comparison(before=earlier, after=later, counts=counts, tasks=list(map(task, shown)), offset=offset)


def _pair(connection: Connection, before: str | None, after: str | None) -> tuple[Any, Any]:
    latest = [find_run(connection, after)] if after else runs.page(connection, limit=1)[0]
    if not latest:
        raise NotFoundError("There is no run with an attempt in it, so there is nothing to compare.")
    new = latest[0]
    if (before := before or new.previous) is None:
        raise NotFoundError(f"No run came before {new.id!r}. Name two runs to compare.")
    if before == new.id:
        raise InvalidInputError(f"Both runs are {new.id!r}. Name two different runs.")
    return find_run(connection, before), new


def _error_of(attempt: Any) -> str:
    failed = [action.get("output", "") for action in attempt.actions if action.get("ok") is False]
    return next((line for output in (attempt.output, *failed[-1:]) for line in error_lines(output)), "")


def _differences(passed: Any, failed: Any, around: Mapping[str, Any]) -> Iterator[TaskDifference]:
    if incident := around[failed.id].incident:
        yield TaskDifference(
            kind="incident", text=f"{incident}, {around[failed.id].text}", lessons=[incident]
        )
    was, now = ({**facts_of(each.environment), "(target)": each.target} for each in (passed, failed))
    if changed := [name for name in was | now if was.get(name) != now.get(name)]:
        told = [f"{e} was {was.get(e) or 'not set'} and is {now.get(e) or 'not set'}" for e in changed]
        yield TaskDifference(kind="environment", text=some(told[:_MOST_NAMED], len(told)), lessons=[])
    yield from _packet(passed, failed, around)
    if said := list(_steps(passed, failed)):
        yield TaskDifference(kind="steps", text="; ".join(said), lessons=[])


def _packet(passed: Any, failed: Any, around: Mapping[str, Any]) -> Iterator[TaskDifference]:
    gone = [id for id in passed.shown if id not in failed.shown]
    added = [id for id in failed.shown if id not in passed.shown]
    said = []
    if around[failed.id].withheld and not around[passed.id].withheld:
        said.append("it was withheld by the holdout")
    elif passed.packet_id and not failed.packet_id:
        said.append("none was asked for")
    for how, ids in (("no longer served", gone), ("newly served", added)):
        if ids:
            said.append(f"{how}: {some(ids[:_MOST_NAMED], len(ids))}")
    if said:
        named = gone[:_MOST_NAMED] + added[:_MOST_NAMED]
        yield TaskDifference(kind="packet", text="; ".join(said), lessons=named)


def _steps(passed: Any, failed: Any) -> Iterator[str]:
    was, now = ({action_text(Action(**e)): e.get("ok") for e in each.actions} for each in (passed, failed))
    broke = [step for step, ok in now.items() if ok is False and was.get(step, False) is not False]
    for how, steps in (
        ("now fails", broke),
        ("left out", [step for step in was if step not in now]),
        ("added", [step for step in now if step not in was]),
    ):
        if steps:
            yield f"{how} {_quoted(steps)}"
    if was.keys() == now.keys() and list(was) != list(now):
        yield "they ran in another order"


def _quoted(steps: Sequence[str]) -> str:
    return some([f"`{in_brief(step, 60)}`" for step in steps[:_MOST_NAMED]], len(steps))
