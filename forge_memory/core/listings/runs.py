"""Runs, each with its score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from forge_memory.core.listings.text import left_out, minute, share, table
from forge_memory.core.plurals import counted


@dataclass(frozen=True, kw_only=True)
class Score:
    """How some tasks went. A task counts once in each run, and passed if any of its attempts there did."""

    tasks: int
    judged: int
    """The tasks that have a verdict."""
    passed: int
    first_try: int
    """The tasks whose first verdict was a pass."""
    attempts: int
    steps: int
    """The command lines and tool calls of all the attempts."""
    tokens: int
    """Of the packets that the tasks were served."""

    def cells(self) -> list[str]:
        per_task = (f"{each / max(self.tasks, 1):.1f}" for each in (self.steps, self.tokens))
        first_try = share(self.first_try, self.judged) if self.judged else ""
        return [f"{self.tasks:,}", share(self.passed, self.judged), first_try, *per_task]


SCORE_HEADERS = ("Tasks", "Passed", "First try", "Steps/task", "Tokens/task")


@dataclass(frozen=True, kw_only=True)
class RunSummary(Score):
    """A run and its score."""

    id: str
    started_at: datetime
    """Or the time of its first attempt, if that is earlier."""
    ended_at: datetime | None
    open: bool
    """It has asked memory, and has not ended. Nobody ends an imported run, so that is never open."""
    environment: dict[str, str]
    target: str | None
    holdout: float
    previous: str | None
    """The run that started before it."""
    won: int
    """The tasks that it passed and the previous run failed."""
    lost: int
    compared: int
    """The tasks that have a verdict in both."""


@dataclass(frozen=True, kw_only=True)
class RunListing:
    """Runs that have an attempt, newest first. `str()` tells it in words."""

    runs: list[RunSummary]
    total: int
    offset: int

    def __str__(self) -> str:
        if not self.total:
            return "No run matches."
        rest = left_out(len(self.runs), self.offset, self.total, "runs")
        return "\n".join([*run_table(self.runs), *rest])


def run_table(runs: Sequence[RunSummary]) -> list[str]:
    rows = [
        [run.id, minute(run.started_at), *run.cells(), *((run.won, run.lost) if run.previous else ("", ""))]
        for run in runs
    ]
    return table(("Run", "Started (UTC)", *SCORE_HEADERS, "Won", "Lost"), rows)


def narrate_trend(runs: Sequence[RunSummary], earlier: int) -> Iterator[str]:
    """`runs` are oldest first."""
    if not runs:
        return
    judged = [run for run in runs if run.judged]
    if len(judged) > 1:
        first, last = (f"{run.passed / run.judged:.0%} in {run.id}" for run in (judged[0], judged[-1]))
        yield f"\nThe pass rate went from {first} to {last}."
    else:
        yield ""
    yield "This trend is no proof that memory helps: the tasks, agent or target may differ between runs."
    yield from run_table(runs)
    if earlier:
        yield f"Left out: {counted(earlier, 'earlier runs')}."
