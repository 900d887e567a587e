"""Take the scripted agent through several runs, with memory and without, and tell what happened."""

import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from forge_memory import Explanation, Memory, Run
from forge_memory.demo.agent import ScriptedAgent
from forge_memory.demo.target import TASKS, Task, attempt

RUNS = 6
UPGRADE_BEFORE_RUN = 4
ATTEMPTS = 3


@dataclass(frozen=True)
class Score:
    run: int
    without_memory: float
    with_memory: float


def unused_memory(name: str) -> Memory:
    """The first of name, name_2, … that holds no attempts, so that the demo never touches anyone's data."""
    memories = (Memory(name if number == 1 else f"{name}_{number}") for number in itertools.count(1))
    return next(memory for memory in memories if next(memory.attempts(), None) is None)


def play(memory: Memory, lessons: set[str]) -> Iterator[Score]:
    """Yields each run's pass rates, and collects the ids of the lessons that the dreams change."""
    for number in range(1, RUNS + 1):
        alone = sum(_work_on(task, number, None) for task in TASKS)
        with memory.run(environment={"server": "toy"}, id=f"run-{number}") as run:
            helped = sum(_work_on(task, number, run) for task in TASKS)
        lessons.update(change.lesson for change in memory.dream().changes)
        yield Score(number, alone / len(TASKS), helped / len(TASKS))


def highlights(memory: Memory, lessons: set[str]) -> tuple[Explanation | None, Explanation | None]:
    """A live lesson with a recovered step, and a lesson that was superseded."""
    explained = sorted(map(memory.why, sorted(lessons)), key=lambda each: -len(each.attempts))
    recovered = (each for each in explained if each.state == "live" and dropped_steps(each))
    return next(recovered, None), next((each for each in explained if each.replaced_by), None)


def dropped_steps(lesson: Explanation) -> list[str]:
    """The steps that its text left out, and that failures lacked."""
    return [step for step in lesson.recovered if step in lesson.matters and len(lesson.procedure) > 1]


def _work_on(task: Task, number: int, run: Run | None) -> bool:
    agent = ScriptedAgent(task, number)
    item = run.item(task.id, title=task.title, category=task.family.name) if run else None
    complaint = None
    for _ in range(ATTEMPTS):
        commands = agent.act(item.recall(error=complaint) if item else None)
        with tempfile.TemporaryDirectory(prefix="forge-memory-demo-") as folder:
            complaint = attempt(Path(folder), task, commands, upgraded=number >= UPGRADE_BEFORE_RUN)
        recorded = item.record(commands, passed=complaint is None, output=complaint) if item else None
        if complaint is None:
            if recorded:
                recorded.reflect(agent.reflect(commands))
            return True
    return False
