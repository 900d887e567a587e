"""The simulated world: which tasks come when, what fixes them, and what the verifier says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random

from benchmarks.learning.catalogue import FAMILIES, FAULTS, Family, Fault, fill

ENVIRONMENTS = ({"os": "rocky-9.4", "image": "base"}, {"os": "rocky-9.4", "image": "hardened"})
FIRST_RUN_AT = datetime(2026, 1, 5, 6, tzinfo=UTC)
ATTEMPT_TAKES = timedelta(seconds=50)


@dataclass(frozen=True, kw_only=True)
class WorldParameters:
    runs: int = 10
    tasks: int = 270
    max_attempts: int = 4
    tasks_per_family: int = 10
    new_task_share: float = 0.1
    contested_family_share: float = 1 / 3
    needed_step_family_share: float = 0.4
    hopeless_share: float = 0.1
    false_failure_rate: float = 0.05
    false_pass_rate: float = 0.01
    outage_run_share: float = 0.3
    # 40 tasks in a row at full size; a smaller world keeps the proportion.
    outage_task_share: float = 40 / 270


@dataclass(frozen=True, kw_only=True)
class Task:
    """A memory may use the id, title and category. The family and name are for the world and the agent."""

    id: str
    title: str
    category: str
    family: Family
    name: str


@dataclass(frozen=True, kw_only=True)
class Run:
    number: int
    environment: dict[str, str]
    target: str
    started_at: datetime
    tasks: tuple[Task, ...]
    outage: range
    fault: Fault


@dataclass(frozen=True, kw_only=True)
class Verdict:
    passed: bool
    output: str
    at: datetime
    fault: Fault | None = None


def dice(*key: object) -> Random:
    """Random numbers that depend on the key alone, so that every memory meets the same luck."""
    return Random("/".join(map(str, key)))


class World:
    def __init__(self, parameters: WorldParameters, seed: int) -> None:
        self.parameters = parameters
        self.seed = seed
        random = dice(seed, "world")
        size = min(len(FAMILIES), max(3, round(parameters.tasks / parameters.tasks_per_family)))
        self.families = random.sample(FAMILIES, size)
        self.contested = set(random.sample(self.families, round(size * parameters.contested_family_share)))
        self.needing_step = set(
            random.sample(self.families, round(size * parameters.needed_step_family_share))
        )
        self._fixes: dict[Family, tuple[str, str]] = {}
        for family in self.families:
            first, second = random.sample(list(family.approaches.values()), 2)
            self._fixes[family] = (first, second if family in self.contested else first)
        self.runs = tuple(self._schedule(random))

    def solution(self, run: Run, task: Task) -> list[str]:
        """The commands that a passing attempt must hold, unless the task is hopeless."""
        steps = [self._fixes[task.family][ENVIRONMENTS.index(run.environment)]]
        if task.family in self.needing_step:
            steps.insert(0 if task.family.extra_step_comes_first else 1, task.family.extra_step)
        return [fill(step, task.name) for step in steps]

    def is_hopeless(self, task: Task) -> bool:
        return dice(self.seed, task.id, "hopeless").random() < self.parameters.hopeless_share

    def verify(self, run: Run, position: int, attempt: int, actions: Sequence[str]) -> Verdict:
        task = run.tasks[position]
        random = dice(self.seed, run.number, task.id, attempt, "verifier")
        at = run.started_at + ATTEMPT_TAKES * (position * self.parameters.max_attempts + attempt)
        if position in run.outage:
            output = run.fault.message.format(pid=random.randrange(1000, 65000))
            return Verdict(passed=False, output=output, at=at, fault=run.fault)
        if self.is_hopeless(task):
            passed = False
        elif set(self.solution(run, task)) <= set(actions):
            passed = random.random() >= self.parameters.false_failure_rate
        else:
            passed = random.random() < self.parameters.false_pass_rate
        result = "pass" if passed else f"fail\nFinding: {fill(task.family.finding, task.name)}"
        return Verdict(passed=passed, output=f"Rule: {task.id}\nResult: {result}", at=at)

    def _schedule(self, random: Random) -> Iterator[Run]:
        parameters = self.parameters
        supply = {family: _tasks_of(family, dice(self.seed, family.id)) for family in self.families}
        tasks = [next(supply[self.families[slot % len(self.families)]]) for slot in range(parameters.tasks)]
        outage_runs = random.sample(
            range(parameters.runs), round(parameters.runs * parameters.outage_run_share)
        )
        outage_length = round(parameters.tasks * parameters.outage_task_share)
        days_apart = (ATTEMPT_TAKES * parameters.tasks * parameters.max_attempts).days + 1
        for number in range(parameters.runs):
            if number:
                for slot in random.sample(range(len(tasks)), round(len(tasks) * parameters.new_task_share)):
                    tasks[slot] = next(supply[tasks[slot].family])
            outage_start = random.randrange(len(tasks) - outage_length + 1)
            environment = ENVIRONMENTS[number % 2]
            yield Run(
                number=number,
                environment=environment,
                target=f"{environment['image']}-01",
                started_at=FIRST_RUN_AT + timedelta(days=number * days_apart),
                tasks=tuple(random.sample(tasks, len(tasks))),
                outage=range(outage_start, outage_start + outage_length)
                if number in outage_runs
                else range(0),
                fault=random.choice(FAULTS),
            )


def _tasks_of(family: Family, random: Random) -> Iterator[Task]:
    """A family's tasks, without end: once its names are used up, they come again with a number."""
    names = random.sample(family.names, len(family.names))
    for lap in count(1):
        for stem in names:
            name = stem if lap == 1 else f"{stem}{lap}"
            yield Task(
                id=fill(family.id, re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")),
                title=fill(family.title, name),
                category=family.category,
                family=family,
                name=name,
            )
