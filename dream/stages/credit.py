"""Which attempts followed each lesson, how closely, and what came of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace

from dream.batch import Batch, Counts
from dream.lessons.needs import parts_of
from dream.model import GONE, KEYS_VERSION, Lesson, Match, Trial
from dream.traces.steps import Step, Trace, core_of, spelling_of, steps_in

Patterns = tuple[tuple[str, ...], ...]

_FOLLOWED = ("procedure", "workflow", "shape", "taught", "imported", "advice")
_MOST_OTHERS = 12


def credit(batch: Batch) -> Counts:
    judged = [each for each in batch.evidence() if each.attempt.passed is not None]
    keys = {key for each in judged for key in (*each.keys, *each.attempt.shown)}
    reached = [*batch.filed_under(keys), *batch.load(batch.archive.resting_on(batch.replaced))]
    lessons = {
        each.id: each if each.id not in batch.open else _with_patterns(each)
        for each in (*reached, *batch.opened())
        if each.kind in _FOLLOWED and each.state not in GONE and each.reasoning == KEYS_VERSION
    }
    # A lesson that is new, or is known by other steps than before, has to meet the past too.
    renewed = {id for id, each in lessons.items() if _signs(each) != _signs(batch.stored.get(id))}
    earlier = set(batch.archive.holding({sign for id in renewed for sign in _signs(lessons[id])}))
    earlier |= {t.attempt for id in renewed for t in (*lessons[id].trials, *lessons[id].uncounted)}
    earlier |= {each.attempt for id in renewed for each in lessons[id].sources}
    past = batch.parse(sorted(earlier - batch.replaced - batch.excused))
    wanted = {key for each in lessons.values() for sign in _signs(each) for key in sign}
    new, old, seen = _Index(judged, wanted), _Index(past, wanted), {each.attempt.id for each in past}
    for id, lesson in lessons.items():
        void = batch.replaced | seen if id in renewed else batch.replaced
        before = [*lesson.trials, *lesson.uncounted]
        staying = [trial for trial in before if trial.attempt not in void]
        found = _trials(lesson, new.near(lesson) | (old.near(lesson) if id in renewed else set()))
        if found or len(staying) < len(before) or id in batch.open:
            batch.reopen(replace(lesson, trials=_once_each(lesson, [*staying, *found]), uncounted=()))
    return {"earlier attempts": len(past), "trials": sum(len(each.trials) for each in batch.opened())}


class _Index:
    def __init__(self, traces: Iterable[Trace], wanted: Set[str]) -> None:
        self._by_key: dict[str, set[Trace]] = defaultdict(set)
        for each in traces:
            for key in (*(each.keys & wanted), *each.attempt.shown, each.attempt.id):
                self._by_key[key].add(each)

    def near(self, lesson: Lesson) -> set[Trace]:
        """Those that may have followed it."""
        signs = [*_signs(lesson), *((each.attempt,) for each in lesson.sources if not lesson.patterns)]
        held = ([self._by_key.get(key, set()) for key in sign] for sign in signs)
        return set[Trace]().union(*(set.intersection(*sorted(each, key=len)) for each in held))


def _with_patterns(lesson: Lesson) -> Lesson:
    if lesson.kind == "advice":
        return lesson
    if not lesson.sources:
        core = core_of(steps_in(lesson.procedure)) if lesson.kind in ("taught", "imported") else ()
        patterns, effects = ({tuple(getattr(s, key) for s in core)} - {()} for key in ("exact", "effect"))
    else:
        patterns, effects = (
            {each.pattern for each in lesson.sources},
            {each.effects for each in lesson.sources},
        )
        # Once it has passed under several names, running it under another item's name is not following it.
        as_written = {each.exact for each in lesson.sources}
        patterns |= as_written - {()} if len(as_written) == 1 else set()
    return replace(
        lesson,
        patterns=tuple(sorted(patterns)),
        effects=tuple(sorted(effects - patterns - {()})),
        parts=tuple(sorted(parts_of(lesson))),
    )


def _signs(lesson: Lesson | None) -> Patterns:
    """An attempt that followed it has all the keys of one of these."""
    if lesson is None or lesson.reasoning != KEYS_VERSION or lesson.state in GONE:
        return ()
    by_name = not lesson.patterns or lesson.kind == "shape"
    alone = (*lesson.parts, *((lesson.id, *lesson.aliases) if by_name else ()))
    return (*lesson.patterns, *lesson.effects, *((key,) for key in alone))


def _trials(lesson: Lesson, traces: Collection[Trace]) -> list[Trial]:
    found: list[Trial] = []
    failures: dict[tuple[str, str, str], list[Trial]] = defaultdict(list)
    parts = parts_of(lesson) if any(not each.keys.isdisjoint(lesson.parts) for each in traces) else {}
    for trace in sorted(traces, key=lambda each: each.attempt.order):
        if (trial := _trial(lesson, trace, parts)) is None:
            continue
        tried = failures[trial.episode]
        if trial.passed and tried:
            unexplained = [each for each in tried if not each.broke and each.match != "part"]
            looks = (key for key in trial.looks if any(key not in each.looks for each in unexplained))
            trial = replace(
                trial,
                lacked=tuple(
                    sorted({*looks, *min((e.lacked for e in tried if e.lacked), key=len, default=())})
                ),
                failed_spellings=tuple(sorted({e.spelling for e in tried if e.broke} - {trial.spelling})),
            )
        elif not trial.passed:
            tried.append(trial)
        found.append(trial)
    return found


def _trial(lesson: Lesson, trace: Trace, parts: Mapping[str, frozenset[str]]) -> Trial | None:
    attempt = trace.attempt
    if lesson.user not in (None, attempt.item.user) or attempt.passed is None:
        return None
    shown = any(each == lesson.id or each in lesson.aliases for each in attempt.shown)
    is_source = any(each.attempt == attempt.id for each in lesson.sources_on.get(attempt.item.key, ()))
    trial = Trial(
        attempt=attempt.id,
        item=attempt.item.key,
        run=attempt.run,
        environment=attempt.environment,
        at=attempt.at,
        passed=attempt.passed,
        verified=attempt.verified,
    )
    if not lesson.patterns:
        return trial if shown or (attempt.passed and is_source) else None
    if lesson.kind == "shape" and attempt.item.user is None and not shown:
        return None
    steps = next(filter(None, map(trace.following, lesson.patterns)), None)
    match: Match = (
        "effect" if steps is None else "exact" if is_source or not spelling_of(steps) else "respelled"
    )
    if not (steps := steps or next(filter(None, map(trace.following, lesson.effects)), None)):
        left_out = set[str]().union(*(parts[key] for key in trace.keys.intersection(parts))) - trace.keys
        return replace(trial, match="part", lacked=tuple(sorted(left_out))) if left_out else None
    own = {step.exact for step in steps}
    others = {key for s in trace.core if s.acts and s.exact not in own for key in (s.template, s.exact)}
    return replace(
        trial,
        match=match,
        spelling=spelling_of(steps),
        had_extra_steps=bool(others) and not is_source,
        beside=() if attempt.passed else tuple(sorted(others)[:_MOST_OTHERS]),
        broke=any(step.failed or step.skipped for step in steps),
        looks=_looks(trace, steps),
    )


def _looks(trace: Trace, own: Sequence[Step]) -> tuple[str, ...]:
    looks = {s.template for s in trace.steps if s.operation.read_only and not s.failed and s not in own}
    return () if trace.explored else tuple(sorted(looks)[:_MOST_OTHERS])


def _once_each(lesson: Lesson, trials: list[Trial]) -> tuple[Trial, ...]:
    """Retries are not independent, so one trial stands for an item in a run and environment.

    For steps it is the last of those that did nothing else, which says whether they worked in the end. For
    bare advice it is the first, as a later pass may be due to anything that the agent learned in between.
    """
    in_order = sorted(trials, key=lambda each: (each.at, each.attempt))
    chosen: dict[tuple[str, str, str], Trial] = {}
    for trial in in_order if lesson.patterns else reversed(in_order):
        if trial.episode not in chosen or _looseness(trial) <= _looseness(chosen[trial.episode]):
            chosen[trial.episode] = trial
    return tuple(sorted(chosen.values(), key=lambda each: (each.at, each.attempt)))


def _looseness(trial: Trial) -> tuple[bool, bool, bool]:
    return trial.match == "part", trial.match == "effect", trial.had_extra_steps
