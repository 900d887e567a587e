"""Stage 5: where each lesson holds, where it fails, and which facts separate the two."""

from dataclasses import replace

from dream.model import Lesson, Standing, facts_of

_UNKNOWN = 0.6
_ELSEWHERE = 0.1


def tag_environments(lesson: Lesson) -> Lesson:
    standings = tuple(map(_judged, lesson.standings))
    holds = [facts_of(each.environment) for each in standings if each.verdict == "holds"]
    fails = [facts_of(each.environment) for each in standings if each.verdict == "fails"]
    separating, travels = [], []
    for fact in sorted({fact for facts in holds for fact in facts}):
        good = {facts[fact] for facts in holds if fact in facts}
        bad = {facts[fact] for facts in fails if fact in facts}
        if bad and not good & bad:
            separating.append(fact)
        elif len(good) > 1:
            travels.append(fact)
    return replace(
        lesson, standings=standings, separating_facts=tuple(separating), travels_across=tuple(travels)
    )


def _judged(standing: Standing) -> Standing:
    if standing.passes > standing.failures:
        return replace(standing, verdict="holds")
    if standing.failures >= 2 and standing.mean < 0.35:
        return replace(standing, verdict="fails")
    return standing


def differences(there: str, here: str) -> list[str]:
    """The facts that both environments state, with different values."""
    facts = facts_of(there)
    return [fact for fact, value in facts_of(here).items() if facts.get(fact, value) != value]


def relevance(there: str, here: str, lesson: Lesson) -> float:
    """How much evidence about a lesson from one environment says about another, from 0 to 1."""
    wanted = facts_of(here)
    if there == here or not wanted:
        return 1.0
    shared = wanted.keys() & facts_of(there).keys()
    if not shared:
        return _UNKNOWN
    differing = set(differences(there, here))
    if not differing:
        return 1.0
    if differing.intersection(lesson.separating_facts):
        return 0.0
    unproven = differing.difference(lesson.travels_across)
    if not unproven:
        return 0.7
    return _ELSEWHERE + 0.2 * (1 - len(unproven) / len(shared)) ** 2
