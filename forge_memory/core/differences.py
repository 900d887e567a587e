"""What `verify` finds. It names ids and fields, and never quotes stored text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

Part = Literal["journal", "lesson", "evidence", "index", "item", "fact log", "fact", "graph"]

LOST: tuple[Part, ...] = ("journal", "fact log")
"""Nothing derives these, so only a backup brings them back."""


@dataclass(frozen=True, order=True)
class Difference:
    part: Part
    subject: str
    what: str


@dataclass(kw_only=True)
class Report:
    skill: str
    damage: list[Difference] = field(default_factory=list)
    """Nothing mends these by itself."""
    lag: list[Difference] = field(default_factory=list)
    """The graph's next sync mends these."""
    unchecked: str | None = None
    """Why the graph was not compared."""
    pending: int = 0
    """Evidence that waits for a dream, which is no difference."""
    compared: dict[str, int] = field(default_factory=dict)

    @property
    def same(self) -> bool:
        return not (self.damage or self.lag)


def unequal(ours: Mapping[str, object], theirs: Mapping[str, object]) -> str:
    """The names of the fields that differ, or ""."""
    return ", ".join(sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name)))


def of_keys(part: Part, subject: str, wanted: set[str], stored: set[str]) -> Iterator[Difference]:
    if wanted != stored:
        missing, stray = len(wanted - stored), len(stored - wanted)
        yield Difference(part, subject, f"of its search keys, {missing} are missing and {stray} are stray")
