"""The counts that stand for the rows that are not loaded, and the conclusions that they rest on.

Each measure is a sum over items, so an item's share can be taken out of the totals and put back.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from dream.lessons.needs import contrasts_of, lacks
from dream.lessons.operations import failed_operation
from dream.lessons.pooling import ways_out
from dream.lessons.spellings import failed_in, leads, streaks
from dream.model import Class, Lesson
from dream.stages.count import outcomes, outcomes_alone, works_alone_in
from dream.stages.recover import followed, look_counts, term_counts
from dream.stages.requirements import task_scopes
from dream.stages.supersede import is_informative

Measures = dict[str, Counter[Class]]


def measures_of(lesson: Lesson) -> Measures:
    """Of its loaded rows."""
    found: Measures = {
        "items": Counter({("all",): len(lesson.items), ("taught",): len(lesson.sources_on)}),
        "outcomes": outcomes(lesson, lesson.trials),
        "outcomes alone": outcomes_alone(lesson, lesson.trials + lesson.uncounted),
    }
    if lesson.kind == "procedure":
        trials = followed(lesson)
        found |= {
            "looks": look_counts(lesson, trials),
            "terms": term_counts(lesson),
            "lacks": lacks(contrasts_of(lesson)),
            "leads": leads(streaks(trials)),
            "failed spellings": Counter((each,) for trial in trials for each in failed_in(trial)),
            "failures": Counter(() for each in lesson.trials if is_informative(each) and not each.passed),
        }
    elif lesson.kind == "pitfall":
        found |= pitfall_measures(lesson)
    elif lesson.kind == "requirement":
        found["scopes"] = task_scopes(lesson)
    return found


def pitfall_measures(lesson: Lesson) -> Measures:
    """For the graph: how many tasks met it in each place with each operation, and how many got past."""
    failed = ((each, failed_operation(each)) for each in lesson.sources)
    return {
        "failed": _tasks((e.item, (lesson.place(e.environment), *how)) for e, how in failed if how),
        "got past": _tasks((e.item, (lesson.place(e.environment),)) for e in lesson.trials if e.passed),
    }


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
