"""What passes between the agent and a memory."""

from dataclasses import dataclass
from datetime import datetime

from benchmarks.learning.machine import Action
from benchmarks.learning.world import Run, Task


@dataclass(frozen=True, kw_only=True)
class Advice:
    text: str = ""
    procedure: tuple[str, ...] = ()
    # The procedure is a way out for the step that has just failed, and not for the whole task.
    repair: bool = False


@dataclass(frozen=True, kw_only=True)
class Requirement:
    text: str = ""
    steps: tuple[str, ...]
    # "before" or "after" the task's own steps.
    when: str


@dataclass(frozen=True, kw_only=True)
class Pitfall:
    error: str
    action: str
    way_out: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Packet:
    """All that the agent is shown."""

    advice: tuple[Advice, ...] = ()
    dead_ends: tuple[str, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    pitfalls: tuple[Pitfall, ...] = ()

    def shown(self) -> str:
        lines = [line for advice in self.advice for line in (advice.text, *advice.procedure)]
        lines += [line for one in self.requirements for line in (one.text, *one.steps)]
        lines += [line for one in self.pitfalls for line in (one.error, one.action, *one.way_out)]
        return "\n".join(line for line in (*lines, *self.dead_ends) if line)


@dataclass(frozen=True, kw_only=True)
class Recalled:
    """A packet, and what its memory says about it that the agent does not see."""

    packet: Packet
    # One for each piece of advice, from a memory that states the chance of passing.
    confidences: tuple[float, ...] = ()
    # The memory's own count, where it frames the packet for a prompt.
    framed_tokens: int = 0


@dataclass(frozen=True, kw_only=True)
class Attempt:
    number: int
    actions: tuple[Action, ...]
    passed: bool
    output: str
    reflection: str
    at: datetime

    @property
    def error(self) -> str:
        """What a retry asks with: the output of each step that failed, then the verifier's."""
        return "\n".join([*(action.output for action in self.actions if not action.ok), self.output])


class Learner:
    """The calls that a memory gets, in this order. As it stands it remembers nothing."""

    def begin_run(self, run: Run) -> None:
        self.run = run

    def recall(self, task: Task, error: str | None) -> Recalled:
        return Recalled(packet=Packet())

    def record(self, task: Task, attempt: Attempt) -> None:
        """Follows each recall."""

    def end_task(self, task: Task, attempts: list[Attempt]) -> None:
        """The task has passed, or has used up its attempts."""

    def end_run(self) -> None:
        """The time for work between runs."""
