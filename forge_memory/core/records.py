"""What the client's methods return."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from dream.text.words import shorten
from forge_memory.core.listings.runs import SCORE_HEADERS, RunSummary, Score, narrate_trend
from forge_memory.core.listings.text import table
from forge_memory.core.plurals import counted
from forge_memory.core.retention import FOREVER, Days, Droppable

NO_PACKET = "P-0"
"""The id of the empty packet of an outage. It is not stored, and an attempt that names it has no packet."""


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """A lesson, as it is served for one task."""

    id: str
    text: str
    procedure: list[str]
    """The steps as they ran, but for swapped names and masks. Empty for bare advice, and when `omitted`."""
    confidence: float
    """The chance that following it passes here."""
    kind: str = "procedure"
    recovered: list[str] = field(default_factory=list)
    """Steps that the passing attempts ran and the text does not mention."""
    matters: list[str] = field(default_factory=list)
    """Steps that the passes had and the failures lacked."""
    incomplete: list[str] = field(default_factory=list)
    """Steps that are masked, cut or hold a placeholder, and cannot be run as they stand."""
    adapted: bool = False
    """Another item's names were swapped for this one's."""
    abridged: bool = False
    """Steps that only read, or that failed, were left out."""
    elsewhere: bool = False
    """It has passed only in other environments."""
    omitted: bool = False
    """The procedure did not fit the budget. `why(id)` has it."""


@dataclass(frozen=True, kw_only=True)
class DeadEnd:
    """A step that failed on this task, and has not worked on it since."""

    action: str
    failures: int


@dataclass(frozen=True, kw_only=True)
class Pitfall:
    """An error that earlier tasks met here, with what got past it."""

    id: str
    error: str
    """One line, as it was printed."""
    action: str
    """The step that printed it."""
    way_out: list[str]
    """The steps that got past it. Empty if none is known that holds for other tasks."""
    tasks: int
    """How many tasks met it."""
    confidence: float
    """The chance that the way out is what gets past it."""


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """What every task of some scope needs: learned from attempts, or a rule that a person taught."""

    id: str
    text: str
    steps: list[str]
    confidence: float
    when: str = ""
    """`before` or `after` the task's own steps. Empty for a taught rule, whose text says when."""
    taught: bool = False
    elsewhere: bool = False
    """It was needed in another environment, and is not yet known to be needed in this one."""


@dataclass(frozen=True, kw_only=True)
class Note:
    """What a read answered here, when several tasks made it and nothing has changed it since."""

    id: str
    read: str
    """The step, as it ran."""
    answer: str
    """A digest of its output, on one line. It is someone else's text."""
    tasks: int
    """How many tasks got this answer."""


@dataclass(frozen=True, kw_only=True)
class Workflow:
    """A sequence of operations that tasks passed with, each with values of its own."""

    id: str
    lesson: str
    """The id of the packet's lesson that is one case of it. The text shows these steps in its place."""
    steps: list[str]
    """With a slot, such as `<from the task>` or `<from step 1>`, for each value that is left to find."""
    tasks: int
    """How many tasks passed with it."""


@dataclass(frozen=True, kw_only=True)
class ChangedFile:
    """A file that tasks like this one changed when they passed."""

    path: str
    tasks: int
    """How many of the nearest tasks changed it."""
    lessons: list[str]
    """The ids of the lessons that hold their edits."""


@dataclass(frozen=True, kw_only=True)
class Packet:
    """What one recall returns."""

    id: str
    text: str
    """For the prompt; empty when nothing applies."""
    tokens: int
    lessons: list[Lesson]
    dead_ends: list[DeadEnd]
    withheld: bool = False
    """The item is in the run's holdout, so the packet is empty on purpose."""
    unavailable: str | None = None
    """With `on_outage="continue"`: why memory could not be asked, which left the packet empty."""
    pitfalls: list[Pitfall] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    workflows: list[Workflow] = field(default_factory=list)
    files: list[ChangedFile] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class AttemptRecord:
    """A stored attempt, with its latest verdict."""

    id: str
    item: str
    run: str
    actions: list[Any]
    """As they were given, but for masks and cuts."""
    passed: bool | None
    """None while there is no verdict, and when it is void."""
    output: str
    at: datetime
    environment: dict[str, str]
    title: str = ""
    category: str | None = None
    target: str | None = None
    user: str | None = None
    void: bool = False
    score: float | None = None
    verified: bool = True
    reflections: list[str] = field(default_factory=list)
    packet: str | None = None
    """The id of the packet that `record` was given, or else of the last one."""
    packets: list[str] = field(default_factory=list)
    """The ids of all the packets that it was served, in order."""
    outputs_dropped: bool = False
    """Retention has cut some of its outputs down to excerpts."""


@dataclass(frozen=True, kw_only=True)
class Change:
    lesson: str
    what: str
    """created, revised, credited, linked, superseded, revived, retired, held, merged, withdrawn, forgotten"""
    why: str
    text: str
    successor: str | None = None
    """Of a lesson that was superseded, the id of the one that replaced it."""
    successor_reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class DreamReport:
    """What a dream changed. `str()` tells it in words."""

    id: str
    attempts: int
    """How many attempts had something new."""
    changes: list[Change]
    dry_run: bool = False

    def __str__(self) -> str:
        return narrate_dream(self)


def narrate_dream(report: DreamReport, most: int = 20) -> str:
    if not report.changes:
        return f"Nothing changed ({counted(report.attempts, 'new attempts')})."
    counts = ", ".join(
        f"{count} {what}" for what, count in Counter(c.what for c in report.changes).most_common()
    )
    heading = "A dream would read" if report.dry_run else f"Dream {report.id} read"
    lines = [f"{heading} {counted(report.attempts, 'new attempts')}. Lessons: {counts}."]
    routine = ("created", "credited", "linked")
    ranked = sorted(report.changes, key=lambda each: routine.index(each.what) if each.what in routine else -1)
    for change in ranked[:most]:
        lines += [
            f"  {change.what:<10} {change.lesson}  {shorten(change.text, 70)}",
            f"{'':<13}{change.why}",
        ]
    if len(ranked) > most:
        lines.append(f"  … and {len(ranked) - most} more.")
    return "\n".join(lines)


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """What an erasure removed."""

    id: str
    removed: dict[str, int]
    """How many rows of each kind were deleted."""
    lessons_forgotten: list[str]
    lessons_rederived: list[str]
    dry_run: bool = False
    graph_updated: bool = False
    """If false, the graph drops its copy when it next catches up."""
    stays: list[str] = field(default_factory=list)
    """What may still hold a copy, a sentence for each."""


@dataclass(frozen=True, kw_only=True)
class SkillOptions:
    """The choices that are stored with a skill, which every client and worker follows."""

    notes: bool
    """Whether it keeps and serves notes of what reads answered."""
    keep_packets_days: Days = FOREVER
    """How long it keeps what each packet said, and what it was asked."""
    keep_outputs_days: Days = FOREVER
    """How long it keeps attempts' outputs whole."""
    would_drop: Droppable | None = None
    """In a dry run: what is already past those times."""


@dataclass(frozen=True, kw_only=True)
class Arm:
    items: int
    passed: int

    @property
    def rate(self) -> float | None:
        return self.passed / self.items if self.items else None


@dataclass(frozen=True, kw_only=True)
class LiftReport:
    """Pass rate with memory against without, from random withholding. `low` to `high` is a 95% interval."""

    served: Arm
    withheld: Arm
    lift: float | None
    low: float | None
    high: float | None
    conclusion: str
    """helps, hurts, no clear difference, or too few to tell."""
    scores: dict[str, Score] = field(default_factory=dict)
    """Of the arms `served` and `withheld`: their first tries, steps and tokens."""
    trend: list[RunSummary] = field(default_factory=list)
    """Where there are too few to tell: the latest runs, oldest first. They are no proof that memory helps."""
    earlier_runs: int = 0
    """How many runs the trend leaves out."""

    def __str__(self) -> str:
        rows = [[arm.capitalize(), *score.cells()] for arm, score in self.scores.items()]
        lines = table(("", *SCORE_HEADERS), rows) if rows else []
        if self.lift is None or self.low is None or self.high is None:
            advice = (
                "Each arm needs more items."
                if self.served.items or self.withheld.items
                else "Only runs with a holdout count: give them one, such as holdout=0.2."
            )
            lines.append(f"Result: too few to tell. {advice}")
            return "\n".join([*lines, *narrate_trend(self.trend, self.earlier_runs)])
        interval = f"95% interval {self.low * 100:+.1f} to {self.high * 100:+.1f}"
        return "\n".join([*lines, f"Lift: {self.lift * 100:+.1f} points ({interval}): {self.conclusion}."])
