"""Each lesson's steps and text, from its sources, with the looks that it turns out to need."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dream.batch import Batch, Counts
from dream.lessons.examples import best_text, example_of, merit
from dream.lessons.pooling import as_pitfall, as_requirement
from dream.lessons.rulings import wording_basis
from dream.lessons.spellings import parted
from dream.model import Class, Lesson, Source, Trial
from dream.text.words import term_set
from dream.traces.steps import steps_in

_SHARED_BY = 0.6
_SAMPLE = 30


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
    trials = followed(lesson)
    has_looks = lesson.rest or any(step.look for each in lesson.sources for step in each.steps)
    looks = lesson.with_rest("looks", look_counts(lesson, trials)) if has_looks else Counter()
    needed = _needed_looks(looks)
    lesson = replace(
        lesson,
        needed=needed,
        suspected=tuple(key for key in _suspected_looks(lesson.sources, looks) if key not in needed),
        parted=parted(lesson, trials),
        shared_terms=_shared_terms(lesson),
        shared_text="",
    )
    general = [each for each in lesson.sources[:_SAMPLE] if lesson.kind == "procedure" and _is_general(each)]
    lesson = replace(lesson, shared_text=best_text(lesson, general))
    return replace(lesson, examples=(example_of(lesson, min(lesson.sources, key=merit(lesson))),))


def followed(lesson: Lesson) -> list[Trial]:
    """The trials that ran all of its steps, in order."""
    trials = sorted(lesson.trials + lesson.uncounted, key=lambda each: (each.at, each.attempt))
    return [each for each in trials if each.match != "part"]


def look_counts(lesson: Lesson, trials: Sequence[Trial]) -> Counter[Class]:
    """How often each look was in a source, in a pass, in a silent failure, and in a pass after a failure."""
    counts = Counter[Class](("source", s.key) for each in lesson.sources for s in each.steps if s.look)
    failures: dict[tuple[str, str], list[Trial]] = {}
    for trial in trials:
        place = trial.item, lesson.place(trial.environment)
        if trial.passed:
            counts.update([("pass",), *(("pass", key) for key in trial.looks)])
            earlier = failures.get(place, ())
            added = [key for each in earlier for key in trial.looks if key not in each.looks]
            counts.update(("contrast", key) for key in (*trial.lacked, *added))
            failures[place] = [each for each in earlier if set(each.looks).issuperset(trial.looks)]
        elif not trial.broke:
            counts.update([("failure",), *(("failure", key) for key in trial.looks)])
            failures.setdefault(place, []).append(trial)
    return counts


def _needed_looks(counts: Counter[Class]) -> tuple[str, ...]:
    """A task failed without the look and then passed with it, and hardly any has passed without it.

    A failure that no later pass answers says nothing: the steps themselves may have stopped working.
    """
    looks = [str(each[1]) for each in counts if each[0] == "source"]
    passes = counts["pass",]
    # Verifiers err, so one pass against several failures proves little.
    return tuple(sorted(k for k in looks if 0 < counts["contrast", k] >= 4 * (passes - counts["pass", k])))


def _suspected_looks(sources: Sequence[Source], counts: Counter[Class]) -> list[str]:
    """Most passes have it, and a failure lacked it. Or it is all that a reflection may have dropped.

    Serving a look costs a few tokens, so this takes less than excusing a failure does.
    """
    latest = sources[-_SAMPLE:]
    holders = Counter(key for each in latest for key in {s.key for s in each.steps if s.look == "check"})
    is_alone = any(each.texts and sum(bool(step.look) for step in each.steps) == 1 for each in latest)

    def is_suspect(key: str) -> bool:
        was_lacked = any(key in e.lacked for e in latest) or counts["failure", key] < counts["failure",]
        if holders[key] == len(latest):
            return was_lacked or is_alone
        return was_lacked and 2 * holders[key] >= len(latest)

    return sorted(filter(is_suspect, holders))


def term_counts(lesson: Lesson) -> Counter[Class]:
    return Counter((term,) for sources in lesson.sources_on.values() for term in sources[-1].shared_terms)


def _shared_terms(lesson: Lesson) -> tuple[str, ...]:
    counts, enough = lesson.with_rest("terms", term_counts(lesson)), _SHARED_BY * lesson.task_count
    return tuple(sorted(str(term) for (term,), count in counts.items() if count >= enough))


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
