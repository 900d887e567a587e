"""Which backups to keep. No clock is read, so a pause in backups never ages the old ones out."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple


class Taken(NamedTuple):
    at: datetime
    instance: str


@dataclass(frozen=True)
class Policy:
    daily: int = 7
    weekly: int = 4
    monthly: int = 12


def kept(backups: Collection[Taken], policy: Policy) -> set[Taken]:
    """The newest of all, and the newest of each of the latest days, ISO weeks and months that have one.

    A period keeps one for each instance, so that the backup of a skill that was lost and made anew does not
    take the place of the lost one's.
    """
    newest_first = sorted(backups, reverse=True)
    periods: list[tuple[int, Callable[[datetime], Hashable]]] = [
        (policy.daily, lambda at: at.date()),
        (policy.weekly, lambda at: at.isocalendar()[:2]),
        (policy.monthly, lambda at: (at.year, at.month)),
    ]
    keep = set(newest_first[:1])
    for count, period_of in periods:
        newest: dict[Hashable, dict[str, Taken]] = {}
        for each in newest_first:
            newest.setdefault(period_of(each.at.astimezone(UTC)), {}).setdefault(each.instance, each)
        keep.update(each for period in list(newest.values())[:count] for each in period.values())
    return keep
