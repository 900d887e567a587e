"""The counts that stand for the rows that are not loaded, and the conclusions that they rest on.

Each measure is a sum over items, so an item's share can be taken out of the totals and put back.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from dream.lessons.needs import contrasts_of, lacks
from dream.lessons.operations import failed_operation
from dream.lessons.pooling import ways_out
from dream.lessons.spellings import failed_in, leads, streaks
from dream.model import Class, Kind, Lesson, Synopsis, Trial
from dream.stages.count import outcomes, outcomes_alone, works_alone_in
from dream.stages.recover import followed, look_counts, term_counts
from dream.stages.requirements import task_scopes
from dream.stages.supersede import is_informative

Measures = dict[str, Counter[Class]]
_Measure = Callable[[Lesson], Counter[Class]]


def _failed(lesson: Lesson) -> Counter[Class]:
    failed = ((each, failed_operation(each)) for each in lesson.sources)
    return _tasks((e.item, (lesson.place(e.environment), *how)) for e, how in failed if how)


_OF_EVERY_KIND: Mapping[str, _Measure] = {
    "items": lambda lesson: Counter({("all",): len(lesson.items), ("taught",): len(lesson.sources_on)}),
    "outcomes": lambda lesson: outcomes(lesson, lesson.trials),
    "outcomes alone": lambda lesson: outcomes_alone(lesson, lesson.trials + lesson.uncounted),
}
_BY_KIND: Mapping[Kind, Mapping[str, _Measure]] = {
    "procedure": {
        "looks": lambda lesson: look_counts(lesson, followed(lesson)),
        "terms": term_counts,
        "lacks": lambda lesson: lacks(contrasts_of(lesson)),
        "leads": lambda lesson: leads(streaks(followed(lesson))),
        "failed spellings": lambda lesson: Counter((s,) for e in followed(lesson) for s in failed_in(e)),
        "failures": lambda lesson: Counter(() for e in lesson.trials if is_informative(e) and not e.passed),
    },
    "pitfall": {
        "met": lambda lesson: _places(lesson, lesson.trials),
        "got past": lambda lesson: _places(lesson, (each for each in lesson.trials if each.passed)),
        "failed": _failed,
    },
    "requirement": {"scopes": task_scopes},
}


def measures_of(lesson: Lesson) -> Measures:
    """Of its loaded rows."""
    return {name: measure(lesson) for name, measure in _measures_for(lesson).items()}


def pitfall_measures(lesson: Lesson) -> Measures:
    """How many tasks met it in each place, with each operation, and how many got past."""
    return {name: measure(lesson) for name, measure in _BY_KIND["pitfall"].items()}


class Rest(Mapping[str, Mapping[Class, int]]):
    """Each measure's counts over the rows that are not loaded. One is worked out when it is asked for."""

    def __init__(self, loaded: Lesson, synopsis: Synopsis) -> None:
        self._loaded, self._totals = loaded, synopsis.totals
        self._found: dict[str, Mapping[Class, int]] = {}

    def __getitem__(self, name: str) -> Mapping[Class, int]:
        if name not in self._found:
            loaded = _measures_for(self._loaded)[name](self._loaded)
            counts = Counter({each: times for measure, each, times in self._totals if measure == name})
            counts.subtract(loaded)
            self._found[name] = {each: times for each, times in counts.items() if times}
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_measures_for(self._loaded))

    def __len__(self) -> int:
        return len(_measures_for(self._loaded))


def _measures_for(lesson: Lesson) -> Mapping[str, _Measure]:
    return {**_OF_EVERY_KIND, **_BY_KIND.get(lesson.kind, {})}


def _places(lesson: Lesson, trials: Iterable[Trial]) -> Counter[Class]:
    return _tasks((each.item, (lesson.place(each.environment),)) for each in trials)


def _tasks(classes: Iterable[tuple[str, Class]]) -> Counter[Class]:
    return Counter(each for _, each in set(classes))


def unpacked(totals: Iterable[tuple[str, Class, int]]) -> Measures:
    found: Measures = {}
    for measure, each, count in totals:
        found.setdefault(measure, Counter())[each] = count
    return found


def packed(measures: Mapping[str, Counter[Class]]) -> tuple[tuple[str, Class, int], ...]:
    rows = ((name, each, n) for name, counts in measures.items() for each, n in counts.items() if n)
    return tuple(sorted(rows, key=repr))


def basis_of(lesson: Lesson) -> tuple[object, ...]:
    """What says how a row counts. If it changes, so may the rows that are not loaded, and their totals."""
    basis: tuple[object, ...] = (
        (lesson.kind, lesson.state, lesson.aliases, lesson.superseded, lesson.facts),
        (lesson.patterns, lesson.effects, lesson.parts),
        works_alone_in(lesson, lesson.trials + lesson.uncounted) if lesson.patterns else None,
    )
    if lesson.kind == "procedure":
        lacked = set(lesson.with_rest("lacks", lacks(contrasts_of(lesson))))
        return *basis, lesson.needed, lesson.parted, lesson.shared_terms, lacked
    if lesson.kind == "pitfall" and lesson.sources:
        return *basis, ways_out(lesson)
    if lesson.kind == "note":
        return *basis, {each.keys for each in lesson.sources}, [e for e in lesson.trials if not e.passed]
    return basis
