"""Errors that recur, and tasks that keep failing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from dream.text.words import shorten
from forge_memory.core.listings.text import first_steps, in_brief, left_out, minute, some, table
from forge_memory.core.plurals import counted

ID_PREFIX = "ERR-"


@dataclass(frozen=True, kw_only=True)
class Period:
    """A stretch of the history. All of a listing's have about as many attempts, so their counts compare."""

    start: datetime
    end: datetime
    attempts: int


@dataclass(frozen=True, kw_only=True)
class Failure:
    """One error, whatever paths, numbers and ids it held."""

    id: str
    source: str
    """`step` if a step printed it, and `verdict` if the verifier did."""
    error: str
    """As it was last printed."""
    action: str
    """The step that printed it."""
    tasks: int
    attempts: int
    failed: int
    """How many of those attempts failed in the end."""
    steps: int
    """Its cost: the steps that failed with it or, for a verdict, all the steps of those attempts."""
    first_at: datetime
    last_at: datetime
    counts: list[int]
    """The attempts that met it in each of the listing's periods."""
    trend: str
    """rising, falling, steady or stopped: the later half of the periods against the earlier half."""
    items: list[str]
    """The last few tasks that met it."""
    lesson: str | None = None
    """The pitfall that warns of it, the lesson that passed after it, or the incident that it was part of."""
    way_out: list[str]
    way_out_tasks: int = 0
    """How many tasks got past it that way."""
    incident: bool = False


@dataclass(frozen=True, kw_only=True)
class FailingTask:
    item: str
    title: str
    user: str | None
    failures: int
    """Of its attempts."""
    passes: int
    last_passed: bool


@dataclass(frozen=True, kw_only=True)
class FailureListing:
    """The errors that the most tasks met, and the tasks that failed most. `str()` tells it in words."""

    failures: list[Failure]
    total: int
    offset: int
    periods: list[Period]
    tasks: list[FailingTask]
    total_tasks: int
    attempts: int
    """All that were looked at."""
    failed: int
    rare: int
    """The errors of steps that are left out because only one attempt met them."""
    cut: bool
    """There are more errors than can be ranked, and `total` leaves out the rarest."""
    unread: int
    """The attempts whose errors are left out until a dream has read them."""

    def __str__(self) -> str:
        return "\n".join(_listing(self)) if self.attempts else "No attempt matches."


def _listing(found: FailureListing) -> Iterator[str]:
    errors = f"{'over ' if found.cut else ''}{counted(found.total, 'errors')}"
    yield f"{counted(found.attempts, 'attempts')}, of which {found.failed:,} failed; {errors} to list."
    for each in found.failures:
        yield ""
        yield from narrate_failure(each)
    yield from left_out(len(found.failures), found.offset, found.total, "errors")
    if found.tasks:
        yield "\nThe tasks that failed most:"
        rows = [
            (e.item, e.failures, e.passes, "passed" if e.last_passed else "failed", shorten(e.title, 50))
            for e in found.tasks
        ]
        yield from table(("Task", "Failed", "Passed", "Last", "Title"), rows)
        yield from left_out(len(found.tasks), found.offset, found.total_tasks, "tasks")
    if found.rare:
        yield f"Left out: {counted(found.rare, 'errors')} of steps that only one attempt met."
    if found.unread:
        yield f"Left out until a dream: the errors of {counted(found.unread, 'attempts')}."


def narrate_failure(failure: Failure) -> Iterator[str]:
    by = f"`{in_brief(failure.action, 60)}`" if failure.source == "step" else "the verifier"
    yield f"{failure.id}  {shorten(failure.error, 160)}"
    yield (
        f"  From {by}. Cost: {counted(failure.tasks, 'tasks')}, {counted(failure.attempts, 'attempts')} "
        f"({failure.failed:,} failed), {counted(failure.steps, 'steps')}."
    )
    counts = " ".join(map(str, failure.counts))
    yield f"  Trend: {failure.trend} ({counts}), last met {minute(failure.last_at)} UTC."
    yield f"  Tasks: {some(failure.items, failure.tasks)}"
    if failure.incident:
        yield f"  The cause was outside the tasks: incident {failure.lesson}."
    elif failure.way_out:
        yield f"  Way out, which worked on {counted(failure.way_out_tasks, 'tasks')} ({failure.lesson}):"
        yield from first_steps(failure.way_out, "    ")
    else:
        yield "  No way out is known."
