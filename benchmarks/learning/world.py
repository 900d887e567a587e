"""The simulated world: which tasks come when, what fixes them, and what the verifier says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, cycle
from random import Random

from benchmarks.learning.catalogue import FAMILIES, FAULTS, Family, Fault, fill
from benchmarks.learning.machine import Machine
from benchmarks.learning.removals import Removal, draw_removals
from benchmarks.learning.requirements import Routine, draw_routines
from benchmarks.learning.shell import Command, command, commands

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
    # Families that first appear after the first run.
    late_family_share: float = 0.2
    # Categories in which every task needs the same steps around its fix.
    routine_category_share: float = 0.4
    # Families whose right fix relies on a tool that is removed after the first run.
    broken_family_share: float = 0.3
    # Families whose right fix still runs, but stops passing after the first run.
    changed_family_share: float = 0.2
    # The chance that a routine, a removal or a change holds in one environment only.
    one_environment_rate: float = 0.5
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
    # For the world and the agent, like a task's family.
    machine: Machine
    routines: dict[str, Routine]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    passed: bool
    output: str
    at: datetime
    fault: Fault | None = None


@dataclass(frozen=True)
class Reach:
    """Where, and from which run on, something holds."""

    environments: tuple[dict[str, str], ...]
    first_run: int = 0

    def covers(self, run: int) -> bool:
        return run >= self.first_run and ENVIRONMENTS[run % 2] in self.environments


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
        self.arrivals = self._draw_arrivals(dice(seed, "arrivals"))
        self.routines = self._draw_routines(dice(seed, "routines"))
        self.removals = self._draw_removals(dice(seed, "removals"))
        self.changes = self._draw_changes(dice(seed, "changes"))
        self.runs = tuple(self._schedule(random))

    def solution(self, run: Run, task: Task) -> list[str]:
        """The commands that a passing attempt must hold, unless the task is hopeless."""
        steps = [self._fix(run, task)]
        # An extra step whose tool is gone for good is no longer asked for.
        extra_step = run.machine.equivalent(command(fill(task.family.extra_step, task.name)))
        if extra_step and task.family in self.needing_step:
            steps.insert(0 if task.family.extra_step_comes_first else 1, extra_step)
        routine = run.routines.get(task.category, Routine())
        return [*routine.before, *(step.text for step in steps), *routine.after]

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
        elif self._is_solved(run, task, run.machine.effects(actions)):
            passed = random.random() >= self.parameters.false_failure_rate
        else:
            passed = random.random() < self.parameters.false_pass_rate
        result = "pass" if passed else f"fail\nFinding: {fill(task.family.finding, task.name)}"
        return Verdict(passed=passed, output=f"Rule: {task.id}\nResult: {result}", at=at)

    def _fix(self, run: Run, task: Task) -> Command:
        """The right approach, or once that has stopped working, the next in the family's order that runs."""
        family = task.family
        others = dice(self.seed, family.id, "fallbacks").sample(
            list(family.approaches.values()), len(family.approaches)
        )
        first = self._fixes[family][ENVIRONMENTS.index(run.environment)]
        has_changed = family in self.changes and self.changes[family].covers(run.number)
        ranked = sorted(others, key=lambda one: (one == first) == has_changed)
        return next(fix for one in ranked if (fix := run.machine.equivalent(command(fill(one, task.name)))))

    def _is_solved(self, run: Run, task: Task, done: list[Command]) -> bool:
        if not set(commands(*self.solution(run, task))) <= set(done):
            return False
        fix, routine = self._fix(run, task), run.routines.get(task.category, Routine())
        before, after = set(commands(*routine.before)), set(commands(*routine.after))
        return any(
            step == fix and before <= set(done[:at]) and after <= set(done[at:])
            for at, step in enumerate(done)
        )

    def _draw_arrivals(self, random: Random) -> dict[Family, int]:
        """The first run of each family."""
        late = random.sample(self.families, round(len(self.families) * self.parameters.late_family_share))
        return dict.fromkeys(self.families, 0) | {family: self._later_run(random) for family in late}

    def _draw_routines(self, random: Random) -> dict[str, tuple[Routine, Reach]]:
        drawn = draw_routines(self.families, self.parameters.routine_category_share, random)
        return {category: (routine, Reach(self._where(random))) for category, routine in drawn.items()}

    def _draw_removals(self, random: Random) -> dict[Removal, Reach]:
        fixes = {family: commands(*pair) for family, pair in self._fixes.items()}
        removals = {}
        for removal in draw_removals(fixes, self.parameters.broken_family_share, random):
            # Only where a right fix relies on it would a removal in one environment be noticed.
            relying = [
                environment
                for at, environment in enumerate(ENVIRONMENTS)
                if any(pair[at].uses(removal.tool) for pair in fixes.values())
            ]
            removals[removal] = Reach(self._where(random, relying), self._later_run(random))
        return removals

    def _draw_changes(self, random: Random) -> dict[Family, Reach]:
        early = [family for family in self.families if not self.arrivals[family]]
        changed = random.sample(early, round(len(self.families) * self.parameters.changed_family_share))
        return {family: Reach(self._where(random), self._later_run(random)) for family in changed}

    def _where(
        self, random: Random, among: Sequence[dict[str, str]] = ENVIRONMENTS
    ) -> tuple[dict[str, str], ...]:
        is_local = random.random() < self.parameters.one_environment_rate
        return (random.choice(among),) if is_local else ENVIRONMENTS

    def _later_run(self, random: Random) -> int:
        """Where the runs allow, both environments come at least once before it and once from it on."""
        runs = self.parameters.runs
        return random.randint(2, runs - 2) if runs >= 4 else 1

    def _schedule(self, random: Random) -> Iterator[Run]:
        parameters = self.parameters
        supply = {family: _tasks_of(family, dice(self.seed, family.id)) for family in self.families}
        owners = [self.families[slot % len(self.families)] for slot in range(parameters.tasks)]
        # Until a family arrives the others fill its slots, so that every run is as long.
        stand_ins = cycle(family for family in self.families if not self.arrivals[family])
        tasks = [next(supply[next(stand_ins) if self.arrivals[owner] else owner]) for owner in owners]
        outage_runs = random.sample(
            range(parameters.runs), round(parameters.runs * parameters.outage_run_share)
        )
        outage_length = round(parameters.tasks * parameters.outage_task_share)
        days_apart = (ATTEMPT_TAKES * parameters.tasks * parameters.max_attempts).days + 1
        for number in range(parameters.runs):
            if number:
                for slot in random.sample(range(len(tasks)), round(len(tasks) * parameters.new_task_share)):
                    tasks[slot] = next(supply[tasks[slot].family])
                for slot, owner in enumerate(owners):
                    if self.arrivals[owner] == number:
                        tasks[slot] = next(supply[owner])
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
                machine=Machine(tuple(one for one, reach in self.removals.items() if reach.covers(number))),
                routines={
                    category: routine
                    for category, (routine, reach) in self.routines.items()
                    if reach.covers(number)
                },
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
