"""When each version of a lesson was true, and when it was believed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from forge_memory.postgres.lessons import JournalEntry

_NEVER_TRUE = ("withdrawn", "held", "forgotten")
_ONCE_TRUE = ("superseded", "retired")


@dataclass(frozen=True, kw_only=True)
class LessonVersion:
    entry: JournalEntry
    valid_at: datetime
    invalid_at: datetime | None = None
    expired_at: datetime | None = None

    def is_true_at(self, moment: datetime) -> bool:
        return self.valid_at <= moment and (self.invalid_at is None or moment < self.invalid_at)


def timeline(entries: Sequence[JournalEntry], since: datetime) -> list[LessonVersion]:
    """The versions that can be searched, from the entries that began one. No two are true at once.

    `since` is the time of the lesson's first evidence.
    """
    versions: list[LessonVersion] = []
    is_first = True
    for entry in entries:
        if entry.state in _NEVER_TRUE:
            versions = [_closed(each, each.valid_at, entry) for each in versions]
            is_first = True
            continue
        versions = [_closed(each, entry.valid_at, entry) for each in versions]
        if not entry.text:
            continue  # Erased.
        # One dream may cover a lesson's whole life. Its first entry is then about the end, not the start.
        begins = min(since, entry.valid_at) if is_first and entry.what != "created" else entry.valid_at
        version = LessonVersion(entry=entry, valid_at=begins.astimezone(UTC))
        if entry.state == "live":
            versions.append(version)
        elif is_first and entry.state in _ONCE_TRUE:
            versions.append(_closed(version, entry.valid_at, entry))
        is_first = False
    return versions


def _closed(version: LessonVersion, end: datetime, by: JournalEntry) -> LessonVersion:
    """Late evidence can date an entry before its forerunner, which then was never true."""
    end = max(version.valid_at, min(end, version.invalid_at or end))
    return replace(
        version, invalid_at=end.astimezone(UTC), expired_at=version.expired_at or by.at.astimezone(UTC)
    )
