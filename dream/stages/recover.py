"""Each lesson's steps and text, from its sources, with the looks that it turns out to need."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dream.batch import Batch, Counts
from dream.lessons.examples import best_text, example_of, merit
from dream.lessons.pooling import as_pitfall, as_requirement
from dream.lessons.rulings import wording_basis
from dream.model import Lesson, Source, Trial
from dream.text.words import term_set
from dream.traces.steps import steps_in

_SHARED_BY = 0.6
_SAMPLE = 30
_SILENT_FAILURES_TO_PART = 2


def recover(batch: Batch) -> Counts:
    for lesson in batch.opened():
        if lesson.kind == "pitfall" and lesson.sources:
            lesson = as_pitfall(lesson)
        elif lesson.kind == "requirement" and lesson.sources and lesson.scopes:
            lesson = as_requirement(lesson)
        elif lesson.kind in ("procedure", "shape", "advice") and lesson.sources:
            lesson = _as_run(lesson)
        batch.put(_reworded(lesson))
    lessons = batch.opened()
    return {
        "lessons": len(lessons),
        "pitfalls": sum(each.kind == "pitfall" for each in lessons),
        "steps recovered": sum(len(each.examples[0].recovered) for each in lessons if each.examples),
    }


def _as_run(lesson: Lesson) -> Lesson:
    trials = sorted(lesson.trials + lesson.uncounted, key=lambda each: (each.at, each.attempt))
    trials = [each for each in trials if each.match != "part"]
    needed = _needed_looks(lesson, trials)
    lesson = replace(
        lesson,
        needed=needed,
        suspected=tuple(key for key in _suspected_looks(lesson.sources, trials) if key not in needed),
        parted=_parted(trials),
        shared_terms=_shared_terms(lesson),
        shared_text="",
    )
    general = [each for each in lesson.sources[:_SAMPLE] if lesson.kind == "procedure" and _is_general(each)]
    lesson = replace(lesson, shared_text=best_text(lesson, general))
    return replace(lesson, examples=(example_of(lesson, min(lesson.sources, key=merit(lesson))),))


def _needed_looks(lesson: Lesson, trials: Sequence[Trial]) -> tuple[str, ...]:
    """A task failed without the look and then passed with it, and hardly any has passed without it.

    A failure that no later pass answers says nothing: the steps themselves may have stopped working.
    """
    looks = {step.key for each in lesson.sources for step in each.steps if step.look}
    if not looks:
        return ()
    contrasts: Counter[str] = Counter()
    passes, passes_with = 0, Counter[str]()
    failures: dict[tuple[str, str], list[Trial]] = {}
    for trial in trials:
        place = trial.item, lesson.place(trial.environment)
        if trial.passed:
            passes += 1
            passes_with.update(trial.looks)
            contrasts.update(trial.lacked)
            contrasts.update(
                k for each in failures.get(place, ()) for k in trial.looks if k not in each.looks
            )
            failures[place] = [e for e in failures.get(place, ()) if set(e.looks).issuperset(trial.looks)]
        elif not trial.broke:
            failures.setdefault(place, []).append(trial)
    # Verifiers err, so one pass against several failures proves little.
    return tuple(sorted(key for key in looks if 0 < contrasts[key] >= 4 * (passes - passes_with[key])))


def _suspected_looks(sources: Sequence[Source], trials: Sequence[Trial]) -> list[str]:
    """Most passes have it, and a failure lacked it. Or it is all that a reflection may have dropped.

    Serving a look costs a few tokens, so this takes less than excusing a failure does.
    """
    latest = sources[-_SAMPLE:]
    holders = Counter(key for each in latest for key in {s.key for s in each.steps if s.look == "check"})
    unexplained = [each for each in trials if not (each.passed or each.broke)]
    is_alone = any(each.texts and sum(bool(step.look) for step in each.steps) == 1 for each in latest)

    def is_suspect(key: str) -> bool:
        was_lacked = any(key in e.lacked for e in latest) or any(key not in e.looks for e in unexplained)
        if holders[key] == len(latest):
            return was_lacked or is_alone
        return was_lacked and 2 * holders[key] >= len(latest)

    return sorted(filter(is_suspect, holders))


def _parted(trials: Sequence[Trial]) -> tuple[str, ...]:
    """The spellings that keep failing while others pass. It takes less where a step gave an error."""
    failures: Counter[str] = Counter()
    others_lead: Counter[str] = Counter()
    broke: set[str] = set()
    for trial in trials:
        failures.update(trial.failed_spellings)
        broke.update(trial.failed_spellings)
        if trial.passed:
            del failures[trial.spelling], others_lead[trial.spelling]
            broke.discard(trial.spelling)
        else:
            failures[trial.spelling] += 1
            broke.update([trial.spelling] if trial.broke else [])
        for spelling in failures.keys() - {trial.spelling}:
            others_lead[spelling] += 1 if trial.passed else -1
    enough = {each: 1 if each in broke else _SILENT_FAILURES_TO_PART for each in failures}
    return tuple(sorted(each for each in failures if min(failures[each], others_lead[each]) >= enough[each]))


def _shared_terms(lesson: Lesson) -> tuple[str, ...]:
    counts = Counter(term for sources in lesson.sources_on.values() for term in sources[-1].shared_terms)
    return tuple(
        sorted(term for term, count in counts.items() if count >= _SHARED_BY * len(lesson.sources_on))
    )


def _is_general(source: Source) -> bool:
    """Whether its texts leave out the names that its steps took from the task."""
    if source.pattern == source.exact or not source.texts:
        return bool(source.texts)
    steps = steps_in(tuple(each.text for each in source.steps))
    names = term_set(source.summary) & term_set(
        " ".join(v[:2000] for s in steps for v in s.operation.arguments)
    )
    return all(term_set(text).isdisjoint(names.difference(source.shared_terms)) for text in source.texts)


def _reworded(lesson: Lesson) -> Lesson:
    if not (lesson.rewordings or lesson.wording) or not lesson.sources:
        return lesson
    basis = wording_basis(lesson)
    for id, about, text in reversed(lesson.rewordings):
        if about == basis:
            shared = text if lesson.shared_text == lesson.text else lesson.shared_text
            return replace(
                lesson, examples=(replace(lesson.examples[0], text=text),), wording=id, shared_text=shared
            )
    return replace(lesson, wording=None)
