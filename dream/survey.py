"""What the recover stage counts over a lesson's attempts, in a form that later attempts can be added to."""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from dream.distil import Candidate
from dream.model import Kind, Lesson
from dream.steps import Step, Trace
from dream.words import overlap, term_set, words

_SAMPLE = 30
"""A text is judged by how far it agrees with this many of its lesson's first."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcomes:
    """Of following a lesson on one item in one environment: in all, and with each step."""

    tries: int
    passes: int
    tries_with: dict[str, int]
    passes_with: dict[str, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Gap:
    """The steps of a passing `core` that the nearest failure, on the same item and environment, lacked."""

    core: tuple[str, ...]
    missing: tuple[str, ...] = ()

    def narrowed(self, failures: Iterable[Trace]) -> "Gap":
        gaps = (tuple(key for key in self.core if key not in each.keys) for each in failures if each.steps)
        return Gap(core=self.core, missing=min(filter(None, (self.missing, *gaps)), key=len, default=()))


@dataclass(frozen=True, slots=True, kw_only=True)
class Written:
    """A reflection that explains a pass."""

    text: str
    attempt: str
    item: str
    names_a_step: bool
    first_hand: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Survey:
    everywhere: tuple[str, ...] | None = None
    """The steps that every pass kept."""
    looks: tuple[str, ...] = ()
    """The steps that some pass kept outside its core."""
    outcomes: dict[str, dict[str, Outcomes]] = field(default_factory=dict)
    """By item and environment, as are the gaps."""
    gaps: dict[str, dict[str, tuple[Gap, ...]]] = field(default_factory=dict)
    written: tuple[Written, ...] = ()
    """The texts that can still be chosen, in order."""

    def plus(
        self, lesson: Lesson, members: Sequence[Candidate], nearby: Iterable[Trace], failures: Iterable[Trace]
    ) -> "Survey":
        """With later members and attempts. `failures` are in order, and complete where no `gap` is."""
        kept = [{key_of(member.kind, step) for step in member.trace.kept} for member in members]
        if self.everywhere is not None:
            kept.append(set(self.everywhere))
        looks = {key_of(m.kind, step) for m in members for step in set(m.trace.kept).difference(m.trace.core)}
        followed = [each for each in nearby if any(map(each.holds, lesson.patterns))]
        return Survey(
            everywhere=tuple(sorted(set.intersection(*kept))),
            looks=tuple(sorted(looks.union(self.looks))),
            outcomes=self._outcomes_with(lesson.kind, followed),
            gaps=self._gaps_with(members, failures),
            written=_contenders([*self.written, *(each for m in members for each in _written(m))]),
        )

    def gap(self, member: Candidate) -> Gap | None:
        attempt, core = member.trace.attempt, _core(member)
        known = self.gaps.get(attempt.item.key, {}).get(attempt.environment, ())
        return next((each for each in known if each.core == core), None)

    def is_narrowed_by(self, failure: Trace) -> bool:
        known = self.gaps.get(failure.attempt.item.key, {}).get(failure.attempt.environment, ())
        return any(each.narrowed([failure]) != each for each in known)

    def needed_looks(self, kin: Collection[str]) -> set[str]:
        """The steps that change nothing, and yet the same approach mostly fails without them."""
        by_environment: dict[str, list[Outcomes]] = defaultdict(list)
        for item in self.outcomes.keys() & kin:
            for environment, outcomes in self.outcomes[item].items():
                by_environment[environment].append(outcomes)
        needed, looks = set(), set(self.looks)
        for total in map(_total, by_environment.values()):
            for look in looks.intersection(total.passes_with):
                tried_with, passed_with = total.tries_with[look], total.passes_with[look]
                without, passed_without = total.tries - tried_with, total.passes - passed_with
                # Verifiers err, so one pass against several failures proves little.
                fails_without = without > 0 and passed_without <= without / 4
                if fails_without and passed_with >= max(tried_with / 2, 3 * passed_without):
                    needed.add(look)
        return needed

    def _outcomes_with(self, kind: Kind, followed: Iterable[Trace]) -> dict[str, dict[str, Outcomes]]:
        outcomes = dict(self.outcomes)
        for (item, environment), traces in _by_place(followed).items():
            tries = [{key_of(kind, step) for step in each.steps} for each in traces]
            passes = [keys for keys, each in zip(tries, traces, strict=True) if each.attempt.passed]
            added = Outcomes(
                tries=len(tries), passes=len(passes), tries_with=_count(tries), passes_with=_count(passes)
            )
            here = outcomes.get(item, {})
            total = _total([here[environment], added]) if environment in here else added
            outcomes[item] = here | {environment: total}
        return outcomes

    def _gaps_with(
        self, members: Iterable[Candidate], failures: Iterable[Trace]
    ) -> dict[str, dict[str, tuple[Gap, ...]]]:
        gaps = {item: dict(here) for item, here in self.gaps.items()}
        for member in members:
            attempt, core = member.trace.attempt, _core(member)
            known = gaps.setdefault(attempt.item.key, {}).get(attempt.environment, ())
            if all(each.core != core for each in known):
                gaps[attempt.item.key][attempt.environment] = (*known, Gap(core=core))
        for (item, environment), here in _by_place(failures).items():
            if environment in gaps.get(item, ()):
                gaps[item][environment] = tuple(each.narrowed(here) for each in gaps[item][environment])
        return gaps


def key_of(kind: Kind, step: Step) -> str:
    return step.shape if kind == "shape" else step.template


def ranked(written: Sequence[Written]) -> list[Written]:
    """The best first: texts that agree with the others, name a step, and are the pass's own."""
    sample = [term_set(each.text) for each in written[:_SAMPLE]]

    @functools.cache
    def agreed(text: str) -> float:
        said = term_set(text)
        return sum(overlap(said, other) for other in sample) / len(sample)

    return sorted(written, key=lambda each: -(agreed(each.text) + 0.5 * each.names_a_step + each.first_hand))


def _contenders(written: Sequence[Written]) -> tuple[Written, ...]:
    """Once the sample is full no text's merit changes, so only each item's best can win."""
    if len(written) <= _SAMPLE:
        return tuple(written)
    best = {each.item: each for each in reversed(ranked(written))}
    return (*written[:_SAMPLE], *(each for each in written[_SAMPLE:] if best[each.item] is each))


def _written(member: Candidate) -> Iterable[Written]:
    attempt = member.trace.attempt
    for text in member.texts:
        yield Written(
            text=text,
            attempt=attempt.id,
            item=attempt.item.key,
            names_a_step=not set(words(text)).isdisjoint(step.program.lower() for step in member.trace.core),
            first_hand=bool(attempt.reflections),
        )


def _core(member: Candidate) -> tuple[str, ...]:
    return tuple(sorted({key_of(member.kind, step) for step in member.trace.core}))


def _by_place(traces: Iterable[Trace]) -> Mapping[tuple[str, str], list[Trace]]:
    found = defaultdict(list)
    for each in traces:
        found[each.attempt.item.key, each.attempt.environment].append(each)
    return found


def _count(key_sets: Iterable[set[str]]) -> dict[str, int]:
    return dict(Counter(sorted(key for keys in key_sets for key in keys)))


def _total(parts: Sequence[Outcomes]) -> Outcomes:
    tries_with: Counter[str] = Counter()
    passes_with: Counter[str] = Counter()
    for each in parts:
        tries_with.update(each.tries_with)
        passes_with.update(each.passes_with)
    return Outcomes(
        tries=sum(each.tries for each in parts),
        passes=sum(each.passes for each in parts),
        tries_with=dict(tries_with),
        passes_with=dict(passes_with),
    )
