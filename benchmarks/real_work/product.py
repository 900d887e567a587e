"""Forge Memory, driven as a harness would drive it."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.real_work.interface import BUDGET, Served
from benchmarks.real_work.logs import Attempt, Task
from benchmarks.scratch import scratch_memory
from dream.model import PLACEHOLDER, SLOT
from forge_memory import Item, Memory, Packet

DREAM_EVERY = 10


class ForgeMemory:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._run = memory.run(id="replay")
        self._opening_packets: dict[str, str] = {}
        self._recorded = 0

    def recall(self, task: Task, error: str | None = None) -> Served:
        packet = self._item(task).recall(error=error, max_tokens=BUDGET)
        self._opening_packets.setdefault(task.id, packet.id)
        return served_of(packet)

    def record(self, task: Task, attempt: Attempt) -> None:
        self._item(task).record(
            [dict(action) for action in attempt.actions],
            passed=attempt.passed,
            # Not the last packet: questions that are asked only to score must not change what is learned.
            packet=self._opening_packets.pop(task.id, None),
            # Fixed ids, so that ties broken by id fall the same way every time.
            id=f"attempt-{self._recorded:05}",
        )
        self._recorded += 1
        if self._recorded % DREAM_EVERY == 0:
            # The dream without its graph step: recall never reads the graph.
            self._memory.dream(graph=False)

    def _item(self, task: Task) -> Item:
        return self._run.item(task.id, task.title, description=task.description, environment=task.environment)


def served_of(packet: Packet) -> Served:
    steps = (
        *(step for lesson in packet.lessons for step in lesson.procedure),
        *(step for pitfall in packet.pitfalls for step in pitfall.way_out),
        *(step for requirement in packet.requirements for step in requirement.steps),
        *(SLOT.sub(PLACEHOLDER, step) for workflow in packet.workflows for step in workflow.steps),
    )
    return Served(text=packet.text, tokens=packet.tokens, steps=steps)


@contextmanager
def on_scratch_skill() -> Iterator[ForgeMemory]:
    with scratch_memory("real_work") as memory:
        yield ForgeMemory(memory)
