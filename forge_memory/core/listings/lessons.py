"""Lessons, apart from any task."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from dream.text.words import shorten
from forge_memory.core.listings.text import first_steps, left_out, minute
from forge_memory.core.plurals import counted

KINDS = (
    "procedure", "pitfall", "requirement", "note", "workflow", "advice", "incident", "taught", "imported",
    "shape",
)  # fmt: skip
STATES = ("live", "superseded", "retired", "held")
ORDERS = ("newest", "passes", "failures")


@dataclass(frozen=True, kw_only=True)
class LessonSummary:
    """A lesson as it stands."""

    id: str
    kind: str
    state: str
    reason: str
    """Why it is not live."""
    text: str
    procedure: list[str]
    at: datetime
    """When it was learned or, if it is not live, when it ended. It goes by the times of the attempts."""
    user: str | None
    rule: bool
    """A person taught it for every task in its scope."""
    tasks: int
    """How many tasks it was learned on."""
    passes: int
    """Of its trials. For a pitfall, the times that its way out got past the error."""
    failures: int


@dataclass(frozen=True, kw_only=True)
class LessonListing:
    """Lessons, the live ones first. `str()` tells it in words."""

    lessons: list[LessonSummary]
    total: int
    offset: int
    kinds: dict[str, int]
    """How many there are of each kind, under all the other filters."""
    states: dict[str, int]
    """How many there are in each state, under all the other filters."""
    pending: int
    """The attempts that wait for a dream. What they teach is not listed."""

    def __str__(self) -> str:
        lines = [self._heading()]
        lines += (line for each in self.lessons for line in _lesson(each))
        lines += left_out(len(self.lessons), self.offset, self.total, "lessons")
        if self.pending:
            lines.append(f"Not yet dreamt, and so left out: {counted(self.pending, 'attempts')}.")
        return "\n".join(lines)

    def _heading(self) -> str:
        if not self.total:
            return "No lesson matches."
        # A breakdown that ignores its own filter would not add up to the total.
        parts = [_tally(each) for each in (self.kinds, self.states) if sum(each.values()) == self.total]
        return counted(self.total, "lessons") + (f" ({'; '.join(parts)})." if parts else ".")


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {n:,}" for name, n in sorted(counts.items(), key=lambda e: (-e[1], e[0])))


def _lesson(lesson: LessonSummary) -> Iterator[str]:
    about = ["rule" if lesson.rule else lesson.kind, f"{lesson.state} since {minute(lesson.at)} UTC"]
    if lesson.tasks:
        about.append(f"from {counted(lesson.tasks, 'tasks')}")
    if lesson.kind in ("procedure", "workflow", "taught", "imported") and lesson.passes + lesson.failures:
        about.append(f"passed {lesson.passes:,}, failed {lesson.failures:,}")
    if lesson.user is not None:
        about.append(f"private to {lesson.user}")
    yield f"{lesson.id}  {', '.join(about)}"
    yield f"  {shorten(lesson.text, 200)}"
    yield from first_steps(lesson.procedure, "    ")
    if lesson.reason and lesson.state != "live":
        yield f"  Why it is {lesson.state}: {shorten(lesson.reason, 200)}"
