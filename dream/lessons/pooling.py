"""One pitfall or requirement from what several tasks met: only what they agree on is kept."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import replace

from dream.actions.reader import read
from dream.fitting.adapt import spliced
from dream.fitting.blanks import DATE, blank, may_name_a_record, names_a_record, records_in, without_records
from dream.lessons.changes import unproven
from dream.lessons.examples import entries
from dream.model import PLACEHOLDER, Example, Lesson, Source, Trial, grouped
from dream.patterns import regex
from dream.text.words import shorten
from dream.traces.steps import steps_in

LONGEST_ERROR = 160

_LATEST = 30
"""The way out is chosen among this many, so that a new one can take over."""
_MOST_PLACES = 12
_TRAVELS_FROM = 3
"""A way out that this many environments agree on has nothing to do with any of them."""
_LONGEST_ACTION = 80
_MOST_LINES = 3
_NUMBERED = regex(r"(?=.*\d\d)[\w#-]{4,}")


def as_pitfall(lesson: Lesson) -> Lesson:
    """It takes two tasks that met the error, or one that got past it."""
    if len(lesson.sources_on) < 2 and not any(each.pattern for each in lesson.sources):
        return unproven(lesson)
    by_place = grouped(lesson.sources, lambda source: lesson.place(source.environment))
    best, example = _pooled(lesson.sources)
    local = [_pooled(sources) for sources in _latest_places(by_place)]
    ways = ways_out(lesson)
    agreeing = sum(each.procedure == example.procedure for _, each in local if each.procedure)

    def got_past(source: Source) -> bool:
        return bool(source.pattern) and source.pattern == ways[lesson.place(source.environment)]

    return replace(
        lesson,
        examples=(example, *(each for _, each in local)),
        errors=best.texts,
        shared_terms=tuple(sorted(set(best.shared_terms))),
        needed=best.lacked,
        travels=agreeing >= _TRAVELS_FROM or (bool(best.lacked) and len(by_place) >= _TRAVELS_FROM),
        trials=_trials(lesson.sources, got_past),
        uncounted=(),
    )


def pitfall_in(lesson: Lesson, environment_fits: Callable[[str], bool]) -> Example | None:
    """The error and its way out, as they were met in an environment that fits."""
    local = lesson.examples[1:] or lesson.examples
    found = [each for each in local if environment_fits(lesson.place(each.environment))]
    return found[0] if len(found) == 1 else lesson.examples[0] if found else None


def _latest_places(by_place: Mapping[str, list[Source]]) -> list[list[Source]]:
    latest = sorted(by_place.values(), key=lambda sources: sources[-1].order)[-_MOST_PLACES:]
    return latest if len(by_place) > 1 else []


def ways_out(lesson: Lesson) -> dict[str, tuple[str, ...]]:
    """For each place, the pattern that counts as getting past the error."""
    by_place = grouped(lesson.sources, lambda source: lesson.place(source.environment))
    local = (_best(sources)[0] for sources in _latest_places(by_place))
    ways = dict.fromkeys(by_place, _best(lesson.sources)[0].pattern)
    return ways | {lesson.place(each.environment): each.pattern for each in local}


def _best(sources: Sequence[Source]) -> tuple[Source, list[Source]]:
    """With the sources that took the same way out."""
    agreeing = _most_tasks([each for each in sources if each.pattern][-_LATEST:], lambda each: each.pattern)
    # The step that worked decides first, since the looks before it differ from task to task.
    ending_alike = _most_tasks(agreeing, lambda each: each.exact[-1:])
    best = _plainest(_most_tasks(ending_alike or sources[-_LATEST:], lambda each: each.exact or each.texts))
    return best, agreeing


def _pooled(sources: Sequence[Source]) -> tuple[Source, Example]:
    best, agreeing = _best(sources)
    holders = Counter(key for _, key in {(each.item, step.key) for each in agreeing for step in each.steps})
    steps = [step for step in best.steps if 2 * holders[step.key] >= len({each.item for each in agreeing})]
    action = _general(best.summary, best, sources[-_LATEST:])
    # More tasks met the error than took this way, so they show better what is each task's own.
    varying = _values(best.summary) - _values(action)
    way_out = tuple(_general(entry, best, agreeing, varying) for entry in entries(steps, best))
    if _keys(way_out) == _keys((_general(best.summary, best, agreeing, varying),)):
        way_out = ()  # Each task changed its own values, so all that is left is the step that failed.
    ids = sorted(each for each in varying if _NUMBERED.fullmatch(each))
    error = shorten(without_records(best.texts[0], ids), LONGEST_ERROR)
    lines = _agreed_lines(sources[-_LATEST:])
    text = f"`{_brief(action)}` failed with “{error}”."
    text += f" Scripts that got past it had `{'`, `'.join(lines)}`." if lines else ""
    text += " This got past it." if way_out else ""
    return best, replace(_example(best, text, way_out, _brief(action)), error=error, script_lines=lines)


def _agreed_lines(sources: Sequence[Source]) -> tuple[str, ...]:
    """Those that at least half of the tasks wrote, of those that wrote any. They stay in a script's order."""
    by_task = {each.item: each.script_lines for each in sources if each.script_lines}
    holders = Counter(line for lines in by_task.values() for line in lines)
    agreed = [line for line, tasks in holders.most_common(_MOST_LINES) if tasks >= max(2, len(by_task) / 2)]
    only_open_blocks = all(line.endswith((":", "{")) for line in agreed)
    return () if only_open_blocks else tuple(line for line in holders if line in agreed)


def _values(step: str) -> set[str]:
    return {step[value.start : value.end] for operation in read(step) for value in operation.values}


def _keys(procedure: tuple[str, ...]) -> list[tuple[str, tuple[str, ...]]]:
    return [(step.exact, step.operation.modifiers) for step in steps_in(procedure)]


def _brief(action: str) -> str:
    """A long tool call is known by its tool."""
    tool = re.match(r"[^\s()]+(?=\(\{)", action)
    return tool[0] if tool and len(action) > _LONGEST_ACTION else shorten(action, _LONGEST_ACTION)


def as_requirement(lesson: Lesson) -> Lesson:
    latest = lesson.sources[-_LATEST:]
    best = _plainest(_most_tasks(_most_tasks(latest, lambda each: each.summary), lambda e: e.steps[0].key))
    categories = {each.category for each in lesson.scopes}
    tasks = "task" if None in categories else f"{' or '.join(sorted(filter(None, categories)))} task"
    text = f"Every {shorten(tasks, 120)} needs this {best.summary} its own steps."
    example = _example(best, text, (_general(best.steps[0].text, best, latest),), best.summary)
    return replace(lesson, examples=(example,), trials=_trials(lesson.sources, lambda _: True), uncounted=())


def in_general(procedure: Lesson) -> tuple[str, ...]:
    """Its steps, with a placeholder wherever its tasks differ. Empty if they only answer a question."""
    example, latest = procedure.examples[0], procedure.sources[-_LATEST:]
    source = next((each for each in procedure.sources if each.attempt == example.attempt), None)
    if source is None or example.explored or not any(each.acts for each in steps_in(example.procedure)):
        return ()
    return tuple(_general(step, replace(source, texts=()), latest) for step in example.procedure)


def _general(step: str, source: Source, others: Sequence[Source], varying: Set[str] = frozenset()) -> str:
    """The step with a placeholder for each value that was seen to vary, or is known to be its task's own."""
    tasks, blanks = len({each.item for each in others}), []
    for value in {each for operation in read(step) for each in operation.values}:
        text = step[value.start : value.end]
        holders = {each.item for each in others if _holds(each, text)}
        is_shared = len(holders) >= max(2, tasks / 2) and not DATE.search(text)
        # What the error itself names is the advice, such as one of the values that it allows.
        is_named = len(text) > 2 and text in source.texts[0] if source.texts else False
        may_vary = tasks > 1 and value.kind != "first word" and not is_named
        is_own = text.removeprefix("./") in source.own_values or may_name_a_record(text, value)
        if text in varying or names_a_record(text, value) or ((is_own or may_vary) and not is_shared):
            blanks.append(blank(value))
        elif not is_shared:
            blanks += (
                (value.start + e.start(), value.start + e.end(), PLACEHOLDER) for e in records_in(text)
            )
    return spliced(step, blanks)


def _holds(source: Source, value: str) -> bool:
    """As a whole, and not as part of a longer word."""
    texts = [each for each in (source.summary, *(step.text for step in source.steps)) if value in each]
    return any(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", each) for each in texts)


def _most_tasks(sources: Sequence[Source], key: Callable[[Source], Hashable]) -> list[Source]:
    """The sources with the commonest key. Of two as common, the later."""
    groups = grouped(sources, key)
    return max(groups.values(), key=lambda group: (len({e.item for e in group}), group[-1].order), default=[])


def _plainest(sources: Sequence[Source]) -> Source:
    return min(sources, key=lambda each: sum(len(step.text) for step in each.steps) + len(each.summary))


def _example(source: Source, text: str, steps: tuple[str, ...], action: str) -> Example:
    return Example(
        item=source.item,
        attempt=source.attempt,
        environment=source.environment,
        text=text,
        procedure=steps,
        action=action,
    )


def _trials(sources: Sequence[Source], passed: Callable[[Source], bool]) -> tuple[Trial, ...]:
    chosen: dict[tuple[str, str, str], Source] = {}
    for each in sources:
        episode = each.item, each.run, each.environment
        if episode not in chosen or passed(each):
            chosen[episode] = each
    return tuple(
        Trial(attempt=e.attempt, item=e.item, run=e.run, environment=e.environment, at=e.at, passed=passed(e))
        for e in sorted(chosen.values(), key=lambda each: each.order)
    )
