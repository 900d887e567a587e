"""When each version of a lesson was true, and when it was believed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from dream.lessons.changes import NO_EVIDENCE
from forge_memory.postgres.lessons import JournalEntry

_NEVER_TRUE = ("withdrawn", "held", "forgotten")
_ONCE_TRUE = ("superseded", "retired")


class Span(NamedTuple):
    """A time in which something was true, and when its end became known."""

    valid_at: datetime
    invalid_at: datetime | None = None
    expired_at: datetime | None = None
    why_ended: str | None = None

    def holds(self, moment: datetime) -> bool:
        return self.valid_at <= moment and (self.invalid_at is None or moment < self.invalid_at)


@dataclass(frozen=True, kw_only=True)
class LessonVersion:
    entry: JournalEntry
    valid_at: datetime
    invalid_at: datetime | None = None
    expired_at: datetime | None = None
    why_ended: str | None = None

    @property
    def span(self) -> Span:
        return Span(self.valid_at, self.invalid_at, self.expired_at, self.why_ended)

    def is_true_at(self, moment: datetime) -> bool:
        return self.span.holds(moment)


def timeline(
    entries: Sequence[JournalEntry], since: datetime, reads: Sequence[datetime] = ()
) -> list[LessonVersion]:
    """The versions that can be searched, from the entries that began one. No two are true at once.

    `since` is the time of the lesson's first evidence. A note that is withdrawn though its `reads` stand was
    true until then, and comes back with the next of them.
    """
    versions: list[LessonVersion] = []
    is_first, back_at = True, None
    for entry in entries:
        if reads and entry.state == "withdrawn" and entry.why != NO_EVIDENCE:
            versions = [_closed(each, entry.valid_at, entry) for each in versions]
            back_at = next((at for at in reads if at > entry.valid_at), None)
            continue
        if entry.state in _NEVER_TRUE:
            versions = [_closed(each, each.valid_at, entry) for each in versions]
            is_first, back_at = True, None
            continue
        versions = [_closed(each, back_at or entry.valid_at, entry) for each in versions]
        if not entry.text:
            continue  # Erased.
        # One dream may cover a lesson's whole life. Its first entry is then about the end, not the start.
        begins = min(since, entry.valid_at) if is_first and entry.what != "created" else entry.valid_at
        begins, back_at = back_at or begins, None
        version = LessonVersion(entry=entry, valid_at=begins.astimezone(UTC))
        if entry.state == "live":
            versions.append(version)
        elif is_first and entry.state in _ONCE_TRUE:
            versions.append(_closed(version, entry.valid_at, entry))
        is_first = False
    return versions


def spans(versions: Sequence[LessonVersion]) -> list[Span]:
    """When any of these was true."""
    found: list[Span] = []
    for span in (each.span for each in versions if each.valid_at != each.invalid_at):
        if found and found[-1].invalid_at == span.valid_at:
            span = span._replace(valid_at=found.pop().valid_at)
        found.append(span)
    return found


def _closed(version: LessonVersion, end: datetime, by: JournalEntry) -> LessonVersion:
    """Late evidence can date an entry before its forerunner, which then was never true."""
    end = max(version.valid_at, min(end, version.invalid_at or end))
    closed = replace(version, invalid_at=end.astimezone(UTC))
    return (
        closed if closed.expired_at else replace(closed, expired_at=by.at.astimezone(UTC), why_ended=by.why)
    )
