"""What the parts of the benchmark, its arms and its report hand each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from benchmarks.live.cache import Answer
from benchmarks.real_work.logs import Action, Task

Item = TypeVar("Item")


@dataclass(frozen=True, kw_only=True)
class Experience:
    """An earlier attempt: all that a memory may learn from."""

    task: Task
    actions: tuple[Action, ...]
    passed: bool
    message: str | None = None
    """What the verifier said."""


@dataclass(frozen=True)
class Briefing:
    packets: Sequence[str]
    """A memory's text for each scored task."""
    lessons: Sequence[Answer] = ()
    """What the model had to write for them."""


Arm = Callable[[Sequence[Experience], Sequence[Task]], Briefing]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One try at one task."""

    task: Task
    group: str
    """The database, or the family of chores."""
    packet: str
    transcript: str
    gold: str
    passed: bool
    message: str
    steps: int
    answers: Sequence[Answer]

    @property
    def read(self) -> int:
        return sum(answer.read for answer in self.answers)

    @property
    def written(self) -> int:
        return sum(answer.written for answer in self.answers)


class Part(Protocol):
    @property
    def tasks(self) -> Sequence[Task]:
        """Those that are scored."""

    @property
    def arms(self) -> Mapping[str, Arm]: ...

    def past(self) -> Sequence[Experience]: ...

    def attempt(self, packets: Sequence[str], label: str) -> list[Outcome]:
        """Try each scored task once, with its packet."""


def spread(items: Sequence[Item], limit: int | None) -> list[Item]:
    """At most `limit` of the items, at even distances."""
    count = min(limit or len(items), len(items))
    return [items[(2 * number + 1) * len(items) // (2 * count)] for number in range(count)]


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
