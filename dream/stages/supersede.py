"""Which lesson replaces which, where, and why. Evidence on the same tasks decides, not age."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from dream.batch import Batch, Counts
from dream.model import Lesson, Supersession, Trial, grouped
from dream.stages.environments import differences

_LONG_RECORD = 10
_REPLACEABLE = ("procedure", "taught", "imported", "advice")


def supersede(batch: Batch) -> Counts:
    lessons = {id: each for id, each in batch.neighbours().items() if each.kind in _REPLACEABLE}
    # It depends on the pair alone, so only pairs with an open lesson can have changed.
    found = {
        id: [each for each in lesson.superseded if each.by not in batch.open and _stands(each, id, batch)]
        for id, lesson in lessons.items()
    }
    records = {id: TrackRecord(lesson) for id, lesson in lessons.items()}
    for one, other in batch.meetings(lessons):
        found[one] += supersessions(records[one], records[other])
        found[other] += supersessions(records[other], records[one])
    for id, lesson in lessons.items():
        batch.put(_with_supersessions(lesson, found[id]))
    return {"compared": len(lessons), "superseded somewhere": sum(map(bool, found.values()))}


def supersessions_in(lesson: Lesson, environment: str) -> list[Supersession]:
    """With no environment stated, a lesson that is still live somewhere is not replaced."""
    if environment == "{}" and lesson.state == "live":
        return []
    return [each for each in lesson.superseded if not differences(each.environment, environment)]


def _stands(supersession: Supersession, id: str, batch: Batch) -> bool:
    """A successor that is not at hand cannot be compared again."""
    return id not in batch.open or (supersession.by not in batch.lessons and not batch.is_whole)


class TrackRecord:
    """A lesson's trials on its own kind of item, by place, read when first wanted."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self._slumps: dict[str, list[Trial]] = {}

    def by_facts(self, facts: tuple[str, ...] | None) -> "TrackRecord":
        """With its places told apart as another lesson's are."""
        return self if facts == self.lesson.facts else TrackRecord(replace(self.lesson, facts=facts))

    @cached_property
    def trials(self) -> dict[str, list[Trial]]:
        informative = filter(is_informative, self.lesson.trials)
        return grouped(informative, lambda trial: self.lesson.place(trial.environment))

    def slump(self, place: str) -> list[Trial]:
        if place not in self._slumps:
            self._slumps[place] = slump_in(self.trials[place])
        return self._slumps[place]


def is_informative(trial: Trial) -> bool:
    return trial.similar_task and not (trial.had_extra_steps and trial.passed)


def slump_in(trials: list[Trial]) -> list[Trial]:
    """The failures of the latest stretch, if one flaky verdict cannot explain them."""
    score, worst, start = 0.0, 0.0, len(trials)
    for index in reversed(range(len(trials))):
        score += trials[index].weight * (-2 if trials[index].passed else 1)
        if score > worst:
            worst, start = score, index
    return [trial for trial in trials[start:] if not trial.passed] if worst >= 1.75 else []


def supersessions(old: TrackRecord, successor: TrackRecord) -> list[Supersession]:
    """Where one replaces the other. It depends on the two alone, and never holds both ways."""
    lesson, new = old.lesson, successor.lesson
    if new.kind not in ("procedure", "taught") or new.state in ("retired", "held") or not new.patterns:
        return []
    if new.user != lesson.user or lesson.stays or lesson.scopes:
        return []
    is_shorter = lesson.kind == "procedure" and any(
        set(short) < set(long) for short in new.patterns for long in lesson.patterns
    )
    found = []
    for place in (each for each in old.trials if is_shorter or old.slump(each)):
        seen_alike = successor.by_facts(lesson.facts)
        if (rival := seen_alike.trials.get(place)) and not seen_alike.slump(place):
            found.append(_outdone(old, new, place, rival) or _longer(old, new, place, rival * is_shorter))
    return list(filter(None, found))


def _outdone(old: TrackRecord, new: Lesson, place: str, rival: list[Trial]) -> Supersession | None:
    if not (failures := old.slump(place)):
        return None
    failed_on = {trial.item for trial in failures}
    rescued = failed_on.intersection(trial.item for trial in rival if trial.passed)
    # One rescue does not end a long good record: the other failures may be on items that nothing passes.
    well_tried = len(old.trials[place]) - len(failures) >= _LONG_RECORD and len(failures) < 4
    if len(rescued) < 1 + well_tried or not _same_job(old.lesson, new):
        return None
    once_passed = {trial.item for trial in old.trials[place] if trial.passed}
    return Supersession(
        environment=place,
        by=new.id,
        reason=f"it failed {len(failures)} times of late, "
        f"and its successor passed on {len(rescued)} of those items",
        regressed=sum(trial.item in once_passed or trial.broke for trial in failures) >= 2,
    )


def _same_job(old: Lesson, new: Lesson) -> bool:
    """Failing on another kind of task, where it was served by mistake, is no reason to replace a lesson."""
    one, other = set(old.shared_terms), set(new.shared_terms)
    same_words = len(one & other) >= 0.9 * min(len(one), len(other))
    return same_words or not old.sources_on.keys().isdisjoint(new.sources_on)


def _longer(old: TrackRecord, new: Lesson, place: str, rival: list[Trial]) -> Supersession | None:
    """One easy task that passed with fewer steps says nothing of its neighbours."""
    solved = {trial.item for trial in old.trials[place] if trial.passed}
    same_tasks = [trial for trial in rival if trial.item in solved]
    passed = {trial.item for trial in same_tasks if trial.passed and trial.verified}
    failures = sum(not trial.passed for trial in same_tasks)
    if not passed or len(passed) < len(solved) / 2 + 3 * failures:
        return None
    return Supersession(
        environment=place, by=new.id, reason="its successor passes with only some of its steps"
    )


def _with_supersessions(lesson: Lesson, found: Iterable[Supersession]) -> Lesson:
    """A lesson stays live while there is an environment where it has passed and is not replaced."""
    superseded, state = tuple(sorted(found)), lesson.state
    if state in ("live", "superseded"):
        replaced_in = {each.environment for each in superseded}
        standing = any(each.passes and each.environment not in replaced_in for each in lesson.stats)
        state = "superseded" if superseded and not standing else "live"
    same = (superseded, state) == (lesson.superseded, lesson.state)
    return lesson if same else replace(lesson, superseded=superseded, state=state)
