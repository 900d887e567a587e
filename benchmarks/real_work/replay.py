"""Replay a set in order: recall for each task, score what was served, then record its attempt."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache, partial

from benchmarks.real_work.interface import Contestant, Served
from benchmarks.real_work.invention import Ran
from benchmarks.real_work.logs import Case, Task, WorkSet
from benchmarks.real_work.measures import MEASURES, Past, Turn

INVENTED = "Served steps with an invented part"
NewContestant = Callable[[], AbstractContextManager[Contestant]]


@dataclass
class Tally:
    count: int = 0
    of: int = 0

    def add(self, counts: bool) -> None:
        self.count += counts
        self.of += 1


@dataclass(frozen=True, kw_only=True)
class Recalled:
    task: Task
    error: str | None
    served: Served
    invented: list[str]


@dataclass
class Result:
    tallies: dict[str, Tally]
    recalls: list[Recalled] = field(default_factory=list)
    """Those of the scored tasks."""


def replay(work: WorkSet, cases: Sequence[Case], new_contestant: NewContestant) -> Result:
    result = Result({name: Tally() for name in (*MEASURES[work.name], INVENTED)})
    skills: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        skills[case.task.place if work.skill_per_environment else ""].append(case)
    for own_cases in skills.values():
        with new_contestant() as contestant:
            _replay_skill(work, own_cases, contestant, result)
    return result


def _replay_skill(work: WorkSet, cases: Sequence[Case], contestant: Contestant, result: Result) -> None:
    pasts: dict[str, Past] = defaultdict(Past)
    ran = Ran()

    def scored_recall(task: Task, error: str | None) -> Served:
        served = contestant.recall(task, error)
        # The error is this task's own, so a value may come from it too.
        invented = [step for step in served.steps if ran.is_invented(step, f"{task.text}\n{error or ''}")]
        for step in served.steps:
            result.tallies[INVENTED].add(step in invented)
        result.recalls.append(Recalled(task=task, error=error, served=served, invented=invented))
        return served

    for case in cases:
        past = pasts[case.task.place]
        if past.tasks < work.warm_up:
            contestant.recall(case.task)
        else:
            ask = cache(partial(scored_recall, case.task))
            turn = Turn(case=case, past=past, opening=ask(None), ask=ask)
            for name, measure in MEASURES[work.name].items():
                for counts in measure(turn):
                    result.tallies[name].add(counts)
        contestant.record(case.task, case.attempt)
        past.add(case)
        for action in case.attempt.actions:
            ran.add(action)
