"""What a dream may ask about the past."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from dream.model import Attempt, Item, Lesson, Ruling


class AttemptHeader(NamedTuple):
    attempt: str
    item: str
    run: str
    has_summary: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class AttemptSummary:
    """A judged attempt without its text, so that all of history is cheap to read."""

    attempt: str
    item: str
    target: str
    at: datetime
    passed: bool
    category: str
    approach: str
    errors: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class StepRun:
    """How one step of one attempt went, without its text."""

    attempt: str
    position: int
    item: str
    user: str | None
    environment: str
    at: datetime
    program: str
    keys: tuple[str, ...]
    ok: bool
    error: str = ""
    missing: str | None = None


class Access(NamedTuple):
    """A read, or a write to one subject, without its text. The first three fields put it in order."""

    at: datetime
    attempt: str
    position: int
    key: str
    """Of the read, or of what was written."""
    item: str
    run: str
    environment: str
    answer: str | None
    """The digest of what a read showed, or empty if no note could keep that. None for a write."""
    subjects: tuple[str, ...]
    """The keys of the writes that would change a read's answer."""


class PassedAttempt(NamedTuple):
    attempt: str
    at: datetime
    item: str
    environment: str
    category: str
    keys: Collection[str]


class Window(NamedTuple):
    """Some of the passes. None is any."""

    category: str | None
    environment: str | None

    def shows(self, each: PassedAttempt) -> bool:
        return self.category in (None, each.category) and self.environment in (None, each.environment)


class Archive:
    """The past as plain data, unchanging for the length of a dream. As it stands, there is none."""

    def headings(self, items: Collection[str]) -> Iterable[AttemptHeader]:
        """Of every attempt on these items, whether it counts or not, in order."""
        return ()

    def attempts(self, ids: Collection[str]) -> Iterable[Attempt]:
        """Those that count."""
        return ()

    def items(self, keys: Collection[str]) -> Iterable[Item]:
        return ()

    def rulings(self, lessons: Collection[str]) -> Iterable[Ruling]:
        return ()

    def holds(self) -> Mapping[str, Collection[str]]:
        """For each lesson, the kinds of change that a person reverted and has not released."""
        return {}

    def keeps_notes(self) -> bool:
        return True

    # The rest is what earlier dreams returned.

    def timeline(self) -> Iterable[AttemptSummary]:
        return ()

    def recent_summaries(self, targets: Collection[str], count: int) -> Iterable[AttemptSummary]:
        """The latest on each target."""
        return ()

    def errors_in(self, attempts: Collection[str]) -> Collection[str]:
        """Those of these attempts' summaries."""
        return ()

    def holding(self, key_sets: Collection[tuple[str, ...]]) -> Iterable[str]:
        """The judged attempts that have all the keys of any one set."""
        return ()

    def recent_passes(
        self, windows: Collection[Window], count: int, but: Collection[str]
    ) -> Iterable[PassedAttempt]:
        """On shared items: the latest in each window, once each, leaving some attempts out."""
        return ()

    def runs(self, programs: Collection[str], but: Collection[str]) -> Iterable[StepRun]:
        """At least each program's latest failures, and the latest few successes with any key of theirs."""
        return ()

    def successes_after(self, failures: Collection[StepRun], but: Collection[str]) -> Iterable[StepRun]:
        """The same for failures that are being read, as far as `runs` leaves them out."""
        return ()

    def accesses(self, keys: Collection[str], but: Collection[str], *, writes: bool) -> Iterable[Access]:
        """The reads, or else the writes, with these keys, leaving some attempts out."""
        return ()

    def reads_on(self, key: str, items: Collection[str], but: Collection[str]) -> Iterable[Access]:
        """The reads with this key that were made on these items."""
        return [each for each in self.accesses([key], but, writes=False) if each.item in items]

    def accessed_by(self, attempts: Collection[str]) -> Iterable[str]:
        """The keys of their reads and writes."""
        return ()

    def lessons(self, ids: Collection[str]) -> Iterable[Lesson]:
        """Sources that have never been enough for a lesson come as one that is withdrawn."""
        return ()

    def lessons_in_part(self, ids: Collection[str], items: Collection[str]) -> Iterable[Lesson]:
        """One that has a synopsis comes with only the rows on its witnesses and on these items."""
        return self.lessons(ids)

    def filed(self, keys: Collection[str], most: int | None = None) -> Mapping[str, Collection[str]]:
        """Under each key that has any, the ids of lessons."""
        return {}

    def resting_on(self, attempts: Collection[str]) -> Iterable[str]:
        """The lessons with a source or a trial among these."""
        return ()

    def requirements(self) -> Iterable[str]:
        """The ids of all that have a source, proven or not."""
        return ()
