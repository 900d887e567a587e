"""Steps that failed on this item, here, and have not worked here since."""

from collections.abc import Sequence, Set
from itertools import groupby

from dream.actions.reader import action_text
from dream.confidence import Situation
from dream.model import CUT
from dream.patterns import regex
from dream.stages.environments import differences, incidental_facts
from dream.traces.signatures import is_own_mistake
from dream.traces.steps import Step, Trace, part_key, steps_in
from forge_memory.core.records import DeadEnd
from forge_memory.recall.gather import Gathered

_MOST = 5
_LONGEST = 200
_SAMPLE = 8
_PREPARES = regex(r"(?:mkdir|source|git (?:add|commit|checkout -b|switch -c)) ")


def dead_ends(
    gathered: Gathered, situation: Situation, advised: Sequence[str], customary: Set[str], told: Set[str]
) -> list[tuple[DeadEnd, list[str]]]:
    """The likeliest to be repeated first, each with the attempts that it failed in.

    The `advised` steps are spared: they failed for want of another step, or by bad luck. So are those that
    lacked a program of which the packet has already `told`.
    """
    if not (gathered.own or gathered.bans):
        return []
    incidental = _incidental(gathered)

    def is_here(there: str) -> bool:
        return incidental.issuperset(differences(there, situation.environment))

    here = [each for each in gathered.own if is_here(each.attempt.environment)]
    needed = {step.effect for step in steps_in(tuple(advised))}
    passed = {
        s.effect for each in here if each.attempt.passed for s in each.steps if not (s.failed or s.skipped)
    }
    found: dict[tuple[object, ...], tuple[str, list[str]]] = {}
    for action, there in gathered.bans:
        if is_here(there) and (needed | passed).isdisjoint(step.effect for step in steps_in((action,))):
            found.setdefault(tuple(step.exact for step in steps_in((action,))), (action, []))
    for at, each in enumerate(here):
        blamed = _failed(each, here[at + 1 :], passed)
        if not blamed and situation.required <= each.keys:
            blamed = _staked(each, passed, customary)
        blamed = [step for step in blamed if not (step.missing and part_key(step.missing) in told)]
        for steps in _by_action([step for step in blamed if step.failed or step.effect not in needed]):
            if not needed.issuperset(step.effect for step in steps) or _is_misspelled(steps, advised):
                key = tuple(step.exact for step in steps)
                attempts = found.pop(key, ("", []))[1]
                found[key] = _text(each, steps), list(dict.fromkeys([*attempts, each.attempt.id]))
    ranked = sorted(found.values(), key=lambda entry: len(entry[1]))[::-1]
    return [(DeadEnd(action=_short(action), failures=len(ids) or 1), ids) for action, ids in ranked[:_MOST]]


def _incidental(gathered: Gathered) -> set[str]:
    """A task's first few attempts cannot show that a fact differs in every run, but its neighbours' can."""
    own = {(each.attempt.run, each.attempt.environment) for each in gathered.own}
    others = {(each.attempt.run, each.attempt.environment) for each in gathered.fresh}
    for at_hand in gathered.lessons.values():
        others.update((each.run, each.environment) for each in at_hand.lesson.sources[-_SAMPLE:])
    return incidental_facts(own) | incidental_facts(own | others)


def _failed(trace: Trace, later: Sequence[Trace], passed: Set[str]) -> list[Step]:
    """By their own account. A step that has passed here and fails after another has is not to blame."""
    found: list[Step] = []
    for at, step in enumerate(trace.steps):
        says_little = step.operation.read_only and (not step.error or is_own_mistake(step.error))
        if not step.failed or says_little or (trace.explored and not step.missing):
            continue
        after = [*(s for s in trace.steps[at + 1 :] if not s.skipped)]
        after += (s for each in later for s in each.steps if s.ok or each.attempt.passed)
        recovered = any(not s.failed and _is_same(s, step) for s in after)
        if not recovered and not (found and step.effect in passed):
            found.append(step)
    return found


def _staked(trace: Trace, passed: Set[str], customary: Set[str]) -> list[Step]:
    """What a failed attempt rested on, if no step of it owns up."""
    if trace.attempt.passed is not False or any(
        s.failed and not s.operation.read_only for s in trace.steps[-1:]
    ):
        return []
    core = trace.core[-2:] if trace.explored else trace.core
    staked = [step for step in core if step.template not in customary] or [*core]
    staked = [step for step in staked if not _PREPARES.match(step.text)] or staked
    return [step for step in staked if step.effect not in passed and step.operation.program != "cd"]


def _is_same(one: Step, other: Step) -> bool:
    return one.exact == other.exact and one.operation.modifiers == other.operation.modifiers


def _is_misspelled(steps: Sequence[Step], advised: Sequence[str]) -> bool:
    """It failed by its own account, and what is served is another spelling."""
    return all(step.failed and not any(_is_same(step, s) for s in steps_in(tuple(advised))) for step in steps)


def _by_action(steps: Sequence[Step]) -> list[list[Step]]:
    return [list(group) for _, group in groupby(steps, lambda step: step.action)]


def _text(trace: Trace, steps: Sequence[Step]) -> str:
    if len(steps) == sum(step.action == steps[0].action for step in trace.steps):
        return action_text(trace.attempt.actions[steps[0].action])
    return "\n".join(dict.fromkeys(step.operation.inner or step.text for step in steps))


def _short(action: str) -> str:
    return action if len(action) <= _LONGEST else f"{action[: _LONGEST - len(CUT) - 1]} {CUT}"
