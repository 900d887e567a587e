"""People's word: what was taught, retired, reworded or reverted."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from dream.batch import Batch, Counts
from dream.lessons.changes import NO_EVIDENCE, tombstone_of
from dream.lessons.rulings import stated_lesson
from dream.model import KEYS_VERSION, Lesson, Ruling, grouped

_HELD = "the dream that made it was reverted"
_COPY = "it was learned from following a lesson that is retired"
"""It is stored, and tells a copy from what a person retired, so its wording must stay."""
_STATED = ("taught", "imported")
_REWORDINGS_KEPT = 4


def rulings(batch: Batch) -> Counts:
    named = [each.id for each in batch.filed_under(batch.scope.items) if each.kind in _STATED]
    stated = {*batch.scope.lessons, *named}
    rulings = grouped(batch.archive.rulings(stated), lambda ruling: ruling.lesson)
    batch.load(stated)
    for id in sorted(stated):
        _state(batch, id, stated_lesson(_in_order(rulings.get(id, []))))
    rule_on(batch, batch.open)
    states = [batch.lessons[id].state for id in batch.open]
    return {"retired": states.count("retired"), "held": states.count("held")}


def rule_on(batch: Batch, ids: Collection[str]) -> None:
    lessons = [batch.lessons[id] for id in ids if batch.lessons[id].state not in ("merged", "forgotten")]
    about = {name for each in lessons for name in (each.id, *each.aliases)}
    rulings = grouped(batch.archive.rulings(about), lambda ruling: ruling.lesson)
    holds = batch.archive.holds()
    for lesson in lessons:
        names = (lesson.id, *lesson.aliases)
        said = _in_order([ruling for name in names for ruling in rulings.get(name, [])])
        batch.put(_ruled(lesson, said, {what for name in names for what in holds.get(name, ())}))


def _in_order(rulings: Sequence[Ruling]) -> list[Ruling]:
    return sorted(rulings, key=lambda ruling: (ruling.at, ruling.id))


def _state(batch: Batch, id: str, stated: Lesson | None) -> None:
    stored = batch.lessons.get(id)
    if stated and stored and stored.reasoning == KEYS_VERSION:
        said = {name: getattr(stated, name) for name in ("kind", "since", "examples", "scopes", "state")}
        batch.reopen(replace(stored, **said))
    elif stated:
        batch.reopen(stated)
    elif stored and stored.kind in _STATED and stored.state != "forgotten":
        batch.reopen(tombstone_of(stored, None))


def _ruled(lesson: Lesson, rulings: Sequence[Ruling], held: Collection[str]) -> Lesson:
    rewordings = [(ruling.id, ruling.basis, ruling.text) for ruling in rulings if ruling.kind == "reworded"]
    lesson = replace(lesson, rewordings=tuple(rewordings[-_REWORDINGS_KEPT:]), stays="superseded" in held)
    last_word = next((ruling for ruling in reversed(rulings) if ruling.kind in ("taught", "retired")), None)
    # A reverted teaching is not among the rulings, so one that is there was given apart from it.
    if "created" in held and not any(ruling.kind == "taught" for ruling in rulings):
        return replace(lesson, state="held", reason=_HELD)
    if not (lesson.sources or any(ruling.kind in _STATED for ruling in rulings)):
        return replace(lesson, state="withdrawn", reason=NO_EVIDENCE)
    if last_word and last_word.kind == "retired":
        return replace(lesson, state="retired", reason=last_word.text)
    return replace(lesson, state="superseded" if lesson.state == "superseded" else "live", reason="")


def copies(batch: Batch) -> Counts:
    """An agent that followed a lesson teaches it again, with a step more or less. That must stop with it."""
    lessons = batch.neighbours()
    copied = {id: {one for one in each.copy_of if one not in batch.open} for id, each in lessons.items()}
    for id in batch.open & lessons.keys():
        copied[id].clear()
    retired = [each for each in lessons.values() if each.state == "retired" and each.reason != _COPY]
    for original in retired:
        for lesson in _copies_of(original, lessons.values()):
            if batch.open & {original.id, lesson.id}:
                copied[lesson.id].add(original.id)
    for id, originals in copied.items():
        lesson = lessons[id]
        if originals and lesson.state in ("live", "superseded"):
            lesson = replace(lesson, state="retired", reason=_COPY)
        elif not originals and lesson.reason == _COPY:
            lesson = replace(lesson, state="live", reason="")
        if lesson is not lessons[id] or originals != set(lesson.copy_of):
            batch.reopen(replace(lesson, copy_of=tuple(sorted(originals))))
    return {"copies retired": sum(map(bool, copied.values()))}


def _copies_of(original: Lesson, lessons: Collection[Lesson]) -> list[Lesson]:
    """Those whose first attempt held its steps, and did nothing else or was shown it or a copy of it."""
    followed = {
        trial.attempt: trial for trial in (*original.trials, *original.uncounted) if original.patterns
    }
    heirs = [
        (each, followed[each.sources[0].attempt])
        for each in lessons
        if each.kind == "procedure" and each.sources and each.sources[0].attempt in followed
    ]
    found, names = [], {original.id, *original.aliases}
    for lesson, trial in sorted(heirs, key=lambda pair: pair[1].at):
        if lesson.id != original.id and (
            not trial.had_extra_steps or names.intersection(lesson.sources[0].shown)
        ):
            found.append(lesson)
            names |= {lesson.id, *lesson.aliases}
    return found
