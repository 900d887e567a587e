"""What the replay asks of a memory."""

from dataclasses import dataclass
from typing import Protocol

from benchmarks.real_work.logs import Attempt, Task

BUDGET = 600


@dataclass(frozen=True, kw_only=True)
class Served:
    text: str = ""
    tokens: int = 0
    steps: tuple[str, ...] = ()
    """What it offers to be run."""


class Contestant(Protocol):
    def recall(self, task: Task, error: str | None = None) -> Served: ...

    def record(self, task: Task, attempt: Attempt) -> None: ...
