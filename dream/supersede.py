"""Stage 6: which lesson replaces which, where, and why. Evidence decides, not age."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import replace

from dream.model import Lesson, Supersession, Trial

_LONG_RECORD = 10


class Record:
    """A lesson's trials on its own kind of item, arranged for comparison with its rivals'."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self.items = lesson.items
        self.learned_on = {source.item for source in lesson.sources}
        self.trials: dict[str, list[Trial]] = defaultdict(list)
        for trial in lesson.trials:
            if trial.kin and not (trial.padded and trial.passed):
                self.trials[trial.environment].append(trial)
        self.slumps = {where: slump for where, trials in self.trials.items() if (slump := _slump(trials))}
        self._passed = {where: {t.item for t in trials if t.passed} for where, trials in self.trials.items()}
        self.only_failed = {
            where: {trial.item for trial in trials} - self._passed[where]
            for where, trials in self.trials.items()
        }

    def passed_on(self, environment: str) -> Set[str]:
        return self._passed.get(environment, frozenset())


def _slump(trials: list[Trial]) -> list[Trial]:
    """The failures of the latest stretch, if one flaky verdict cannot explain them."""
    score, worst, start = 0.0, 0.0, len(trials)
    for index in reversed(range(len(trials))):
        score += trials[index].weight * (-2 if trials[index].passed else 1)
        if score > worst:
            worst, start = score, index
    return [trial for trial in trials[start:] if not trial.passed] if worst >= 2 else []


def supersessions(old: Record, new: Record) -> list[Supersession]:
    """Where `new` replaces `old`. It depends on the two alone, and never holds both ways."""
    rival = new.lesson
    if rival.kind not in ("procedure", "taught") or rival.state in ("retired", "held") or not rival.patterns:
        return []
    if old.lesson.kind in ("incident", "repair", "shape") or rival.user != old.lesson.user:
        return []
    found = []
    for environment in old.trials.keys() & new.trials.keys() - new.slumps.keys():
        if reason := _outdone(old, new, environment) or _longer(old, new, environment):
            found.append(Supersession(environment=environment, by=rival.id, reason=reason))
    return found


def _outdone(old: Record, new: Record, environment: str) -> str | None:
    if not (failures := old.slumps.get(environment)):
        return None
    rescued = new.passed_on(environment) & {trial.item for trial in failures}
    # One rescue does not end a long good record: the other failures may be on items that nothing passes.
    well_tried = len(old.trials[environment]) - len(failures) >= _LONG_RECORD and len(failures) < 4
    if len(rescued) < 1 + well_tried or not _same_job(old, new):
        return None
    return (
        f"it failed {len(failures)} times of late, and its successor passed on {len(rescued)} of those items"
    )


def _same_job(old: Record, new: Record) -> bool:
    """Failing on another kind of task, where it was served by mistake, is no reason to replace a lesson."""
    one, other = set(old.lesson.frame), set(new.lesson.frame)
    return bool(old.learned_on & new.learned_on) or len(one & other) >= 0.9 * min(len(one), len(other))


def _longer(old: Record, new: Record, environment: str) -> str | None:
    if old.lesson.kind != "procedure" or not any(
        len(short) < len(long) and set(short) < set(long)
        for short in new.lesson.patterns
        for long in old.lesson.patterns
    ):
        return None
    solved, alone = old.passed_on(environment), new.trials[environment]
    # Items that the longer one solved can be solved, so failing there is the shorter one's own fault.
    failures = sum(trial.item in solved and not trial.passed for trial in alone)
    passes = sum(trial.weight for trial in alone if trial.passed)
    enough = 1 if len(solved) < _LONG_RECORD / 2 else 2
    if not solved or passes < enough + 3 * failures or not _same_job(old, new):
        return None
    return "its successor passes with only some of its steps"


def with_supersessions(lesson: Lesson, found: Iterable[Supersession]) -> Lesson:
    """A lesson stays live while there is an environment where it has passed and is not replaced."""
    superseded = tuple(sorted(found))
    if lesson.state not in ("live", "superseded"):
        return replace(lesson, superseded=superseded)
    replaced_in = {each.environment for each in superseded}
    standing = any(each.passes and each.environment not in replaced_in for each in lesson.standings)
    return replace(
        lesson, superseded=superseded, state="superseded" if superseded and not standing else "live"
    )
