"""Forge Memory, driven as a harness would drive it."""

from contextlib import ExitStack
from dataclasses import asdict

from benchmarks.learning.interface import Advice, Attempt, Learner, Packet, Pitfall, Recalled, Requirement
from benchmarks.learning.world import Run, Task
from forge_memory import Memory


class ForgeMemory(Learner):
    def __init__(self, memory: Memory, *, dreams: bool = True) -> None:
        self._memory = memory
        self._dreams = dreams
        self._open_run = ExitStack()

    def begin_run(self, run: Run) -> None:
        super().begin_run(run)
        self._run = self._open_run.enter_context(
            self._memory.run(id=f"run-{run.number}", environment=run.environment, target=run.target)
        )

    def recall(self, task: Task, error: str | None) -> Recalled:
        # Only a retry comes with an error.
        if error is None:
            self._item = self._run.item(task.id, title=task.title, category=task.category)
        packet = self._item.recall(error=error)
        return Recalled(
            packet=Packet(
                advice=tuple(
                    Advice(text=one.text, procedure=tuple(one.procedure), repair=one.kind == "repair")
                    for one in packet.lessons
                ),
                dead_ends=tuple(dead_end.action for dead_end in packet.dead_ends),
                requirements=tuple(
                    # As in the packet's text, a learned requirement is its steps alone.
                    Requirement(text=one.text if one.taught else "", steps=tuple(one.steps), when=one.when)
                    for one in packet.requirements
                ),
                pitfalls=tuple(
                    Pitfall(error=one.error, action=one.action, way_out=tuple(one.way_out))
                    for one in packet.pitfalls
                ),
            ),
            confidences=tuple(lesson.confidence for lesson in packet.lessons),
            framed_tokens=packet.tokens,
        )

    def record(self, task: Task, attempt: Attempt) -> None:
        recorded = self._item.record(
            [asdict(action) for action in attempt.actions],
            passed=attempt.passed,
            output=attempt.output,
            at=attempt.at,
            # Fixed ids, so that ties broken by id fall the same way every time.
            id=f"run-{self.run.number}-{task.id}-{attempt.number}",
        )
        recorded.reflect(attempt.reflection)

    def end_run(self) -> None:
        self._open_run.close()
        if self._dreams:
            # The dream without its graph step: recall never reads the graph.
            self._memory.dream(graph=False)
