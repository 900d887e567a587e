"""Two runs, task by task."""

from collections.abc import Iterator
from dataclasses import dataclass

from dream.text.words import shorten
from forge_memory.core.listings.runs import SCORE_HEADERS, RunSummary
from forge_memory.core.listings.text import left_out, minute, table

CHANGES = ("lost", "won", "not_compared", "still_failing", "still_passing")


@dataclass(frozen=True, kw_only=True)
class TaskDifference:
    """One thing that differed between a task's two attempts. It need not be the cause."""

    kind: str
    """incident, environment, packet or steps."""
    text: str
    lessons: list[str]
    """The ids that the text names."""


@dataclass(frozen=True, kw_only=True)
class ComparedTask:
    item: str
    title: str
    user: str | None
    change: str
    """lost, won, still_failing, still_passing, or not_compared if either run has no verdict on it."""
    before: str | None
    """The id of the attempt that passed in the earlier run or, if none did, of its first failure."""
    after: str | None
    reason: str = ""
    """For a loss, the error that it failed with. For a task that is not compared, why not."""
    differences: list[TaskDifference]
    """Only of a loss."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What one run won and lost against another. `str()` tells it in words."""

    before: RunSummary
    after: RunSummary
    counts: dict[str, int]
    """How many tasks had each change."""
    tasks: list[ComparedTask]
    """A page of each change that was asked for."""
    offset: int

    def __str__(self) -> str:
        return "\n".join(_comparison(self))


def _comparison(found: Comparison) -> Iterator[str]:
    counts = ", ".join(f"{found.counts[each]:,} {each.replace('_', ' ')}" for each in CHANGES)
    yield f"{found.after.id} against {found.before.id}: {counts}."
    rows = [[run.id, minute(run.started_at), *run.cells()] for run in (found.before, found.after)]
    yield from table(("Run", "Started (UTC)", *SCORE_HEADERS), rows)
    for change in CHANGES:
        if not (tasks := [each for each in found.tasks if each.change == change]):
            continue
        heading = f"\n{change.replace('_', ' ').capitalize()}:"
        if change == "lost":
            yield heading
            yield from (line for each in tasks for line in _loss(each))
        else:
            named = [f"{each.item} ({each.reason})" if each.reason else each.item for each in tasks]
            yield f"{heading} {', '.join(named)}"
        yield from left_out(len(tasks), found.offset, found.counts[change], "tasks")


def _loss(task: ComparedTask) -> Iterator[str]:
    yield f"  {task.item}: {task.before} passed, {task.after} failed"
    if task.reason:
        yield f"    Error: {shorten(task.reason, 160)}"
    yield from (f"    {each.kind.capitalize()}: {each.text}" for each in task.differences)
    if not task.differences:
        yield "    The packet, the steps and the stated environment were the same, so look at the target."
