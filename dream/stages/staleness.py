"""Which steps have begun to fail, on whatever task, and so lower every lesson that holds them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from dream.archive import StepRun
from dream.batch import Batch, Counts
from dream.filing import AILING, held_steps, holder_key
from dream.model import GONE, KEYS_VERSION, Breakage, Lesson
from dream.rows import runs_of, step_keys
from dream.text.words import shorten
from dream.traces.steps import part_key, steps_in

MENDED_AFTER = 5
"""A pitfall about something that was not there ends once that has worked in this many attempts in a row."""

_MOST_BREAKAGES = 8
_LATEST = 30

Lines = Mapping[str, Mapping[str, list[StepRun]]]
"""By key and environment, in order."""


def staleness(batch: Batch) -> Counts:
    batch.runs = [run for each in batch.evidence() for run in runs_of(each)]
    lessons = [*batch.opened(), *batch.filed_under([AILING])]
    health = _Health(batch)
    health.load({run.program for run in batch.runs if not run.ok}.union(*map(_programs, lessons)))
    lessons += batch.filed_under({holder_key(key) for key in health.failing_keys()})
    by_id = {each.id: each for each in lessons if each.state not in GONE and each.reasoning == KEYS_VERSION}
    health.load(set[str]().union(*map(_programs, by_id.values())))
    for lesson in by_id.values():
        lines = health.lines(lesson.user)
        breakages, mended = _breakages(lesson, lines), _mended_in(lesson, lines)
        if (breakages, mended) != (lesson.breakages, lesson.mended_in):
            batch.put(replace(lesson, breakages=breakages, mended_in=mended))
    lowered = sum(bool(batch.lessons[id].breakages) for id in by_id)
    return {
        "steps": len(batch.runs),
        "failed": sum(not run.ok for run in batch.runs),
        "lessons lowered": lowered,
    }


class _Health:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._programs: set[str] = set()
        failures = [run for run in batch.runs if not run.ok]
        self._runs = [*batch.runs, *batch.archive.successes_after(failures, batch.replaced)]
        self._lines: dict[str | None, Lines] = {}

    def load(self, programs: Collection[str]) -> None:
        if missing := set(programs) - self._programs:
            self._programs |= missing
            self._runs += self._batch.archive.runs(missing, self._batch.replaced)
            self._lines = {}

    def lines(self, user: str | None) -> Lines:
        """Of the keys that have failed. A private step says nothing to other users."""
        if user not in self._lines:
            runs = [run for run in self._runs if run.user in (None, user)]
            failed = {key for run in runs if not run.ok for key in run.keys}
            lines: dict[str, dict[str, list[StepRun]]] = defaultdict(lambda: defaultdict(list))
            for run in sorted(runs, key=lambda run: (run.at, run.attempt, run.position)) if failed else ():
                for key in failed.intersection(run.keys):
                    lines[key][run.environment].append(run)
            self._lines[user] = lines
        return self._lines[user]

    def failing_keys(self) -> set[str]:
        return {
            key
            for user in {run.user for run in self._runs if not run.ok}
            for key, by_environment in self.lines(user).items()
            if any(_streak(key, line) for line in by_environment.values())
        }


def _programs(lesson: Lesson) -> set[str]:
    missing = lesson.needed[:1] if lesson.kind == "pitfall" else ()
    return {*(part_key(step.operation.program) for step in held_steps(lesson)), *missing}


def _streak(key: str, line: Sequence[StepRun]) -> list[StepRun]:
    """The failures since it last worked, if they are more than one attempt's bad luck."""
    worked = next((at for at in reversed(range(len(line))) if line[at].ok), -1)
    since = line[worked + 1 :]
    if missing := [run for run in since if run.missing == key]:
        return missing
    alike = [run for run in since if run.error == since[-1].error and run.missing is None]
    # The wider the key, the likelier that its failures are each task's own.
    is_exact = bool(alike) and alike[-1].keys[-1] == key
    enough = len({run.attempt for run in alike}) >= 2 if is_exact else len({run.item for run in alike}) >= 3
    return alike if enough else []


def _breakages(lesson: Lesson, lines: Lines) -> tuple[Breakage, ...]:
    found: dict[str, Breakage] = {}
    slotted = {key for pattern in lesson.patterns for key in pattern}
    foreseen = _failing_keys(lesson) if lines else set()
    for step in held_steps(lesson) if lines else ():
        program = part_key(step.operation.program)
        for key in sorted(lines.keys() & slotted.union(step_keys(step))):
            for environment, line in lines[key].items():
                streak = _streak(key, line)
                if not streak or streak[0].program != program or _passed_since(lesson, streak[-1]):
                    continue
                if key in foreseen and streak[-1].missing != key:
                    continue
                breakage = Breakage(
                    environment=environment,
                    step=shorten(step.text, 80),
                    program=program,
                    key=key,
                    failures=len({run.attempt for run in streak}),
                    missing=streak[-1].missing == key,
                    at=streak[-1].at,
                )
                found[environment] = max(found.get(environment, breakage), breakage, key=_severity)
    return tuple(sorted(found.values(), key=lambda each: (each.at, each.environment))[-_MOST_BREAKAGES:])


def _failing_keys(lesson: Lesson) -> set[str]:
    """Those of the step that a pitfall warns of. That it keeps failing says nothing against the way out."""
    failing = {each.summary for each in lesson.sources[-_LATEST:]} if lesson.kind == "pitfall" else ()
    return {key for text in failing for step in steps_in((text,)) for key in step_keys(step)}


def _severity(breakage: Breakage) -> tuple[bool, int]:
    return breakage.missing, breakage.failures


def _passed_since(lesson: Lesson, failure: StepRun) -> bool:
    """In another environment, which for this lesson is the same."""
    place = lesson.place(failure.environment)
    later = (trial for trial in lesson.trials[-20:] if trial.passed and trial.at > failure.at)
    return lesson.kind != "pitfall" and any(lesson.place(trial.environment) == place for trial in later)


def _mended_in(lesson: Lesson, lines: Lines) -> tuple[str, ...]:
    if lesson.kind != "pitfall":
        return lesson.mended_in
    if not lesson.needed:
        return ()
    key = lesson.needed[1]
    # Where the way out is to install it, it works only for those who were told.
    if any(key in step_keys(step) for step in held_steps(lesson)):
        return ()
    seen = lines.get(key, {})
    unseen = (each for each in lesson.mended_in if each not in seen)
    return tuple(sorted({*unseen, *(there for there, line in seen.items() if _works(key, line))}))


def _works(key: str, line: Iterable[StepRun]) -> bool:
    worked: set[str] = set()
    for run in line:
        worked = set() if run.missing == key else worked | {run.attempt} if run.ok else worked
    return len(worked) >= MENDED_AFTER
