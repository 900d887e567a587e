"""Actions that failed on this item, here, and have not worked here."""

from collections.abc import Iterable, Set

from dream.environments import differences
from dream.model import CUT, Action
from dream.steps import LONG_EXPLORATION, Step, Trace, steps_of
from forge_memory._records import DeadEnd
from forge_memory.recall.gather import Gathered

_MOST = 5
_LONGEST = 200


def dead_ends(
    gathered: Gathered, environment: str, advised: Iterable[str], customary: Set[str]
) -> list[tuple[DeadEnd, list[str]]]:
    """The likeliest to be repeated first, each with the attempts that it failed in.

    The `advised` steps are spared: they failed for want of another step, or by bad luck.
    """
    here = [each for each in gathered.own if not differences(each.attempt.environment, environment)]
    worked = {step.literal for each in here if each.attempt.passed for step in each.steps if not step.failed}
    worked |= {step.literal for each in here for _, step in each.repairs}
    worked |= {step.literal for step in steps_of(Action(command=step) for step in advised)}
    failures: dict[str, list[str]] = {}
    for action, there in gathered.bans:
        spared = any(step.literal in worked for step in steps_of([Action(command=action)]))
        if not spared and not differences(there, environment):
            failures.setdefault(action, [])
    for each in here:
        blamed = _blamed(each)
        blamed = [step for step in blamed if step.failed or step.literal not in customary] or blamed
        for action in dict.fromkeys(each.procedure([step for step in blamed if step.literal not in worked])):
            failures[action] = [*failures.pop(action, ()), each.attempt.id]
    ranked = sorted(failures.items(), key=lambda entry: len(entry[1]))[::-1]
    return [(DeadEnd(action=_short(action), failures=len(ids) or 1), ids) for action, ids in ranked[:_MOST]]


def _blamed(trace: Trace) -> list[Step]:
    """Steps that failed by their own account, and what a failed attempt staked itself on."""
    exploring = len(trace.attempt.actions) > LONG_EXPLORATION
    failed = [] if exploring else [step for step in trace.steps if step.failed]
    staked = () if trace.attempt.passed else trace.core[-2:] if exploring else trace.core
    if failed and not any(step.acts for step in staked):
        return failed
    blamed = {*failed, *staked}
    return [step for step in trace.steps if step in blamed]


def _short(action: str) -> str:
    return action if len(action) <= _LONGEST else f"{action[: _LONGEST - len(CUT) - 1]} {CUT}"
