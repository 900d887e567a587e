"""Which facts tell a lesson's environments apart, and how far evidence from one says anything of another."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from dream.batch import Batch, Counts
from dream.model import Lesson, facts_of, place_of

FEWEST_RUNS = 4
_UNKNOWN = 0.6
_ELSEWHERE = 0.1


def environments(batch: Batch) -> Counts:
    lessons, with_incidental = batch.opened(), 0
    for lesson in lessons:
        informative, incidental = _facts(lesson)
        with_incidental += bool(incidental)
        batch.put(replace(lesson, facts=informative))
    return {"lessons": len(lessons), "with a fact that differs in every run": with_incidental}


def with_facts(lesson: Lesson) -> Lesson:
    return replace(lesson, facts=_facts(lesson)[0])


def _facts(lesson: Lesson) -> tuple[tuple[str, ...], set[str]]:
    """Those that tell its environments apart, and those that are incidental."""
    seen = {(each.run, each.environment) for each in lesson.trials + lesson.uncounted}
    seen |= {(each.run, each.environment) for each in lesson.sources}
    environments = [each for _, each in seen] + [e.environment for e in lesson.examples if not lesson.sources]
    facts, incidental = {name for each in environments for name in facts_of(each)}, incidental_facts(seen)
    return tuple(sorted(facts - incidental)), incidental


def incidental_facts(seen: Iterable[tuple[str, str]]) -> set[str]:
    """Of these runs and environments, the facts that differ in every run, such as a build's id."""
    runs: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for run, environment in seen:
        for name, value in facts_of(environment).items():
            runs[name][value].add(run)
    return {
        name
        for name, by_value in runs.items()
        if len(set().union(*by_value.values())) >= FEWEST_RUNS
        and sum(len(each) == 1 for each in by_value.values()) >= max(FEWEST_RUNS, 0.9 * len(by_value))
    }


def differences(there: str, here: str) -> list[str]:
    """The facts that both environments state, with different values."""
    facts = facts_of(there)
    return [fact for fact, value in facts_of(here).items() if facts.get(fact, value) != value]


def relevance(there: str, here: str, lesson: Lesson) -> float:
    """How much evidence about a lesson from one environment says about another, from 0 to 1."""
    wanted = facts_of(here)
    if there == here or not wanted or lesson.facts is None:
        return 1.0
    shared = wanted.keys() & facts_of(there).keys()
    differing = differences(place_of(there, lesson.facts), here)
    if not differing:
        return 1.0 if shared else _UNKNOWN
    if set(differing).intersection(lesson.separating_facts):
        return 0.0
    unproven = set(differing).difference(lesson.travels_across)
    if not unproven:
        return 0.7
    return _ELSEWHERE + 0.2 * (1 - len(unproven) / len(shared)) ** 2
