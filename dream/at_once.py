"""Let attempts count before a dream has read them: the dream's own stages, over the lessons at hand."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from dream.archive import Archive, StepRun
from dream.at_hand import LessonAtHand
from dream.batch import Batch, DreamScope, Stage
from dream.decide import run_stages
from dream.filing import HOLDER
from dream.model import KEYS_VERSION, Lesson
from dream.traces.steps import Trace


def with_pending(
    filed: Mapping[str, LessonAtHand],
    pending: Sequence[Trace],
    stages: Sequence[Stage],
    void: Collection[str] = (),
) -> list[Lesson]:
    """`void` are pending attempts that no longer count."""
    # What an earlier release derived stays as it is until the next dream.
    current = {id: each for id, each in filed.items() if each.lesson.reasoning == KEYS_VERSION}
    batch = Batch(_AtHand(current), DreamScope(), is_whole=False)
    batch.traces = {each.attempt.id: each for each in pending}
    batch.replaced = {*batch.traces, *void}
    judged = (each for each in pending if each.attempt.passed is not None)
    in_line = sorted(judged, key=lambda each: (each.attempt.item.key, each.attempt.order))
    batch.previous = {
        b.attempt.id: a for a, b in pairwise(in_line) if a.attempt.item.key == b.attempt.item.key
    }
    run_stages(batch, [stage for stage in stages if stage.at_once])
    return list(({id: each.lesson for id, each in filed.items()} | batch.lessons).values())


class _AtHand(Archive):
    def __init__(self, filed: Mapping[str, LessonAtHand]) -> None:
        self._filed = filed

    def lessons(self, ids: Collection[str]) -> Iterable[Lesson]:
        return [self._filed[id].lesson for id in ids if id in self._filed]

    def filed(self, keys: Collection[str], most: int | None = None) -> Mapping[str, Collection[str]]:
        found: dict[str, list[str]] = {}
        wanted = set(keys)
        by_steps = any(key.startswith(HOLDER) for key in wanted)
        for id, each in self._filed.items():
            for key in wanted & (each.evidence_keys | each.holder_keys if by_steps else each.evidence_keys):
                found.setdefault(key, []).append(id)
        return found

    def resting_on(self, attempts: Collection[str]) -> Iterable[str]:
        return [id for id, each in self._filed.items() if not each.lesson.attempts.isdisjoint(attempts)]

    def runs(self, programs: Collection[str], but: Collection[str]) -> Iterable[StepRun]:
        """As much of the failures as the lessons tell."""
        told = {(each, at.lesson.user) for at in self._filed.values() for each in at.lesson.breakages}
        return {
            StepRun(
                attempt=str(number),
                position=0,
                item=str(number),
                user=user,
                environment=each.environment,
                at=each.at,
                program=each.program,
                keys=(each.key,),
                ok=False,
                missing=each.key if each.missing else None,
            )
            for each, user in told
            if each.program in programs
            for number in range(each.failures)
        }
