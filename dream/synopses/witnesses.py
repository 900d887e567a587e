"""Which of a lesson's items the stages, and recall, look at one by one.

A stage that takes the first, the latest or the best rows needs a ranking here. One that asks whether
rows differ needs a variety. One that counts rows needs a measure, in `measures.py`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from dream.confidence import LATEST_TRIALS
from dream.lessons.examples import merit
from dream.lessons.needs import MOST_SOURCES, contrasts_of, exact_of, first_with, lacks
from dream.lessons.operations import failed_operation
from dream.lessons.spellings import failed_in, streaks
from dream.model import Lesson, Source, Trial, digest, grouped
from dream.stages.environments import FEWEST_RUNS
from dream.stages.recover import followed

WINDOW = 30
"""No stage looks at more of a lesson's first or latest rows than this."""
FOLLOWED = digest("followed")

_Row = TypeVar("_Row", bound=Source | Trial)


class Ranking(NamedTuple):
    """The stages need the top few of these items."""

    name: str
    needed: int
    descending: bool
    ranks: list[tuple[Any, str]]
    """Each item after its best row's rank, from the top down."""

    def down_to(self, last: tuple[Any, str] | None) -> list[tuple[Any, str]]:
        if last is None:
            return self.ranks
        return [each for each in self.ranks if (each >= last if self.descending else each <= last)]


class Variety(NamedTuple):
    """The stages need each of these values, or else this many of them."""

    name: str
    needed: int
    holders: dict[object, list[str]]


def order_of(row: Source | Trial) -> tuple[Any, ...]:
    return row.at, row.attempt


def _ranking(
    name: object, needed: int, rows: Iterable[_Row], descending: bool, rank: Callable[[_Row], Any] = order_of
) -> Ranking:
    best: dict[str, tuple[Any, str]] = {}
    for each in sorted(((rank(row), row.item) for row in rows), reverse=descending):
        best.setdefault(each[1], each)
    return Ranking(digest(name), needed, descending, list(best.values()))


def _first(name: object, needed: int, rows: Iterable[_Row]) -> Ranking:
    return _ranking(name, needed, rows, descending=False)


def _latest(name: object, needed: int, rows: Iterable[_Row]) -> Ranking:
    return _ranking(name, needed, rows, descending=True)


def _first_of_each(name: str, rows: Iterable[_Row], sort: Callable[[_Row], object]) -> Iterator[Ranking]:
    return (_first((name, key), 1, alike) for key, alike in grouped(rows, sort).items())


def _variety(name: object, needed: int, pairs: Iterable[tuple[object, str]]) -> Variety:
    holders: dict[object, list[str]] = defaultdict(list)
    for value, item in dict.fromkeys(pairs):
        holders[value].append(item)
    return Variety(digest(name), needed, holders)


def rankings_of(lesson: Lesson) -> Iterator[Ranking]:
    yield _first("first", WINDOW if lesson.kind == "procedure" else 1, lesson.sources)
    yield _latest("latest", WINDOW, lesson.sources)
    yield _latest("trials", WINDOW if lesson.kind == "note" else LATEST_TRIALS, lesson.trials)
    if lesson.kind == "procedure":
        yield from _of_a_procedure(lesson)
    elif lesson.kind == "workflow":
        yield from _first_of_each("steps", lesson.sources, lambda each: (each.keys, each.pattern))
        yield _latest("cases", WINDOW, (sources[0] for sources in lesson.sources_on.values()))
    elif lesson.kind == "pitfall":
        yield from _of_a_pitfall(lesson)
    elif lesson.kind == "requirement":
        for key, alike in grouped(lesson.sources, lambda e: (e.environment, e.category, e.name)).items():
            yield from (_first(("first", key), 1, alike), _latest(("latest", key), 1, alike))
    elif lesson.kind == "note":
        for there, reads in grouped(lesson.sources, lambda each: each.environment).items():
            yield from (_first(("first", there), 1, reads), _latest(("latest", there), WINDOW, reads))


def _of_a_procedure(lesson: Lesson) -> Iterator[Ranking]:
    yield _ranking("best", 1, lesson.sources, False, merit(lesson))
    yield _latest("followed", 1, followed(lesson))
    yield from _first_of_each("steps", lesson.sources, lambda e: (e.pattern, e.effects, e.explored))
    contrasts = contrasts_of(lesson)
    for place, key in _lacked(lesson):
        lacking = (each for each in contrasts.get(place, ()) if key in each.lacked)
        yield _first(("lacked", place, key), MOST_SOURCES, lacking)
        yield _first(("had", place, key), MOST_SOURCES, first_with(lesson, place, key))


def _lacked(lesson: Lesson) -> list[tuple[str, str]]:
    return [(str(place), str(key)) for place, key in lesson.with_rest("lacks", lacks(contrasts_of(lesson)))]


def _of_a_pitfall(lesson: Lesson) -> Iterator[Ranking]:
    yield from _first_of_each("error", lesson.sources, lambda each: (each.keys, each.shared_terms))
    passes = (each for each in lesson.trials if each.passed)
    yield from _first_of_each("got past", passes, lambda each: lesson.place(each.environment))
    for place, here in grouped(lesson.sources, lambda each: lesson.place(each.environment)).items():
        yield _latest(("met", place), WINDOW, here)
        yield _latest(("ways", place), WINDOW, (each for each in here if each.pattern))
        yield from _first_of_each(f"failed {place}", here, failed_operation)


def varieties_of(lesson: Lesson) -> Iterator[Variety]:
    # A note's facts, and a requirement's, come from its sources alone.
    tried = () if lesson.kind == "note" else lesson.trials + lesson.uncounted
    rows: list[Source | Trial] = [*lesson.sources, *tried]
    for there, here in grouped(rows, lambda each: each.environment).items():
        yield _variety(("runs", there), FEWEST_RUNS, ((each.run, each.item) for each in here))
    if lesson.kind == "procedure":
        yield _variety("exact", 2, ((each.exact, each.item) for each in lesson.sources))
        for place, key in _lacked(lesson):
            as_run = ((exact_of(each, key), each.item) for each in first_with(lesson, place, key))
            yield _variety(("as run", place, key), 2, as_run)
    elif lesson.kind == "pitfall":
        yield _variety("categories", 2, ((each.category, each.item) for each in lesson.sources))
    elif lesson.kind == "workflow":
        yield _variety("spellings", 2, ((each.spelling, each.item) for each in lesson.sources))
    elif lesson.kind == "requirement":
        for scope, alike in grouped(lesson.sources, lambda each: (each.environment, each.category)).items():
            yield _variety(("fixes", scope), 2, ((each.effects, each.item) for each in alike))


def exceptions_of(lesson: Lesson) -> set[str]:
    """The items that no count can stand for."""
    if lesson.kind == "note":
        return {each.item for each in lesson.trials if not each.passed}
    if lesson.kind != "procedure":
        return set()
    trials = followed(lesson)
    failed = {each for trial in trials for each in failed_in(trial)}
    failed.update(str(each) for (each,) in lesson.rest.get("failed spellings", ()))
    ending = (trial for spelling, trial in last_passes(trials).items() if spelling in failed)
    failing = (trial for streak in streaks(trials).values() for trial in streak.failures)
    return {each.item for each in (*ending, *failing)} | _bridges(lesson.sources)


def last_passes(trials: Iterable[Trial]) -> dict[str, Trial]:
    return {each.spelling: each for each in trials if each.passed}


def _bridges(sources: Sequence[Source]) -> set[str]:
    """The items whose exact steps make one lesson of two patterns."""
    by_steps = grouped(sources, lambda each: each.keys[-1]).values()
    by_pattern = ({each.keys[0]: each.item for each in alike} for alike in by_steps if len(alike) > 1)
    return {item for each in by_pattern if len(each) > 1 for item in each.values()}
