"""The spellings of a lesson's steps that keep failing while others pass."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from dream.model import Class, Lesson, Trial, digest

_SILENT_FAILURES_TO_PART = 2


@dataclass
class Streak:
    """Of one spelling, since it last passed."""

    failures: list[Trial] = field(default_factory=list)
    broke: bool = False
    others_lead: int = 0
    """The passes of other spellings since its first failure, less their failures."""

    def key(self, spelling: str) -> Class:
        return spelling, digest(self.failures[0].attempt)


def failed_in(trial: Trial) -> tuple[str, ...]:
    return trial.failed_spellings if trial.passed else (*trial.failed_spellings, trial.spelling)


def streaks(trials: Iterable[Trial]) -> dict[str, Streak]:
    found: dict[str, Streak] = {}
    for trial in trials:
        for spelling in failed_in(trial):
            streak = found.setdefault(spelling, Streak())
            streak.failures.append(trial)
            streak.broke |= trial.broke or spelling in trial.failed_spellings
        if trial.passed:
            found.pop(trial.spelling, None)
        for spelling in found.keys() - {trial.spelling}:
            found[spelling].others_lead += 1 if trial.passed else -1
    return found


def leads(found: Mapping[str, Streak]) -> Counter[Class]:
    return Counter({streak.key(spelling): streak.others_lead for spelling, streak in found.items()})


def parted(lesson: Lesson, trials: Iterable[Trial]) -> tuple[str, ...]:
    """It takes less where a step gave an error."""
    found = streaks(trials)
    lead = lesson.with_rest("leads", leads(found))
    return tuple(
        spelling
        for spelling, each in sorted(found.items())
        if min(len(each.failures), lead[each.key(spelling)])
        >= (1 if each.broke else _SILENT_FAILURES_TO_PART)
    )
