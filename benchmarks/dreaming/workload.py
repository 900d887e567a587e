"""A simulated history: the learning benchmark's world and agent, helped by a replay of the last pass."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from benchmarks.learning import interface
from benchmarks.learning.agent import Agent, AgentParameters
from benchmarks.learning.spelling import AS_WRITTEN
from benchmarks.learning.world import Run, Task, World, WorldParameters, dice
from dream.model import Action, Attempt, Item, Reflection, environment_of, item_key
from dream.text.reflections import advice_id

_OUTAGE_EVERY = 5
_REMARK_RATE = 0.1
"""The share of failures that end in advice which no other attempt gives."""
_AGENT = AgentParameters(routine_rate=0, habits=AS_WRITTEN)


class Workload:
    """Runs over the same items, in two environments by turns, with an outage in every fifth.

    Each `site` has items of its own. Those of an `alike` one are fixed by the same steps as the first
    site's, so they share its lessons; another has steps of its own.
    """

    def __init__(self, *, items: int, runs: int, seed: int = 0, site: int = 0, alike: bool = True) -> None:
        # A world that never changes, so that the timed run is the same work after any length of history.
        parameters = WorldParameters(
            runs=runs,
            tasks=items,
            new_task_share=0,
            late_family_share=0,
            routine_category_share=0,
            broken_family_share=0,
            outage_run_share=1,
        )
        self._world = World(parameters, seed)
        self._site, self._alike = site, alike
        self._passes: dict[tuple[object, str], interface.Advice] = {}

    def runs(self) -> Iterator[list[Attempt]]:
        for run in self._world.runs:
            here = replace(
                run,
                tasks=tuple(map(self._local, run.tasks)),
                target=f"{run.target}-{self._site}",
                started_at=run.started_at + timedelta(seconds=self._site),
                outage=run.outage if run.number % _OUTAGE_EVERY == 2 else range(0),
            )
            yield [each for position in range(len(run.tasks)) for each in self._work_on(here, position)]

    def _local(self, task: Task) -> Task:
        if not self._site:
            return task
        name = f"{task.name}x{self._site}"
        title = task.title.replace(task.name, name)
        return replace(task, id=f"{task.id}x{self._site}", name=name, title=title)

    def _work_on(self, run: Run, position: int) -> Iterator[Attempt]:
        task, environment = run.tasks[position], environment_of(run.environment)
        luck = f"{self._world.seed}/{self._site}/{run.number}/{task.id}"
        agent = Agent(_AGENT, task, luck, run.machine)
        item = Item(key=item_key(task.id, None), id=task.id, title=task.title, category=task.category)
        kinds = [(task.id, environment), (task.family, environment)]
        packet = interface.Packet(advice=tuple(self._passes[kind] for kind in kinds if kind in self._passes))
        said = ""
        for number in range(self._world.parameters.max_attempts):
            id = f"{self._site}-{run.number}-{position}-{number}"
            actions = agent.act(packet).scripts
            verdict = self._world.verify(run, position, number, actions)
            shown, said = (advice_id(said, None),) if said else (), agent.reflect(verdict)
            if not verdict.passed and dice(luck, number).random() < _REMARK_RATE:
                said += f" Next time, check /var/log/job-{id}.log first."
            yield Attempt(
                id=id,
                item=item,
                run=f"run-{self._site}-{run.number}",
                environment=environment,
                target=run.target,
                at=verdict.at,
                passed=verdict.passed,
                actions=tuple(Action(command=self._as_run(each)) for each in actions),
                output=verdict.output,
                reflections=(Reflection(id=f"r-{id}", text=self._as_said(said)),),
                shown=shown,
            )
            if verdict.passed:
                self._passes |= dict.fromkeys(kinds, interface.Advice(procedure=actions))
                return

    def _as_run(self, command: str) -> str:
        return command if self._alike else f"SITE={self._site} {command}"

    def _as_said(self, text: str) -> str:
        return text if self._alike else f"At site {self._site}: {text}"
