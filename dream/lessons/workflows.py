"""Workflows: passes with one sequence of operations, and where each of its values comes from."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from dream.actions.operation import Value
from dream.actions.reader import read
from dream.fitting.adapt import spliced
from dream.fitting.blanks import DATE, blank, may_name_a_record, mentions, names_a_record, records_in
from dream.fitting.slots import values_in
from dream.lessons.finding import Candidate, source_of
from dream.memos import memoized
from dream.model import PLACEHOLDER, Example, KeptStep, Lesson, Source, digest, grouped
from dream.patterns import regex
from dream.traces.steps import Step, Trace

FROM_THE_TASK = "<from the task>"

_TASK = -1
_UNKNOWN = -2
_LATEST = 30
_LONGEST_STEP = 1000
_MOST_CHOICES = 3
_CHOICE = regex(r"[^\W\d][^\W\d]{0,29}")
_TIME = regex(r"\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d(:\d\d)?)?")
_URL_ARGUMENTS = ("url", "uri", "endpoint")
_ID_IN_A_URL = regex(r"(?<=\w/)(?=[\w-]*\d\d)[\w-]+(?=[/?]|$)")

Slot = tuple[str, int]
"""A value's argument, and its number among those of that name."""


def workflow_findings(trace: Trace) -> Iterator[Candidate]:
    """Only of a pass with values that no title explains. For any other, its procedure says it all."""
    acts = [step for step in trace.core if step.acts]
    if not (trace.attempt.passed and acts) or trace.explored or trace.attempt.item.user is not None:
        return
    if all(step.role == step.template for step in acts) or any(len(s.text) > _LONGEST_STEP for s in acts):
        return
    origins: dict[Step, list[Step | int]] = {}
    waiting = list(acts)
    while waiting:
        step = waiting.pop()
        origins[step] = [_origin(trace, step, value) for value in slots_in(step.text).values()]
        waiting += (each for each in origins[step] if isinstance(each, Step) and each not in origins)
    runs = [list(run) for _, run in groupby((step for step in trace.steps if step in origins), _operation)]
    number = {step: at for at, run in enumerate(runs) for step in run}
    steps = tuple(
        KeptStep(
            text=first.operation.inner or first.text,
            key=first.role,
            origins=tuple(number[each] if isinstance(each, Step) else each for each in origins[first]),
        )
        for first, *_ in runs
    )
    key = digest("workflow", [_operation(run[0]) for run in runs])
    source = replace(
        source_of(trace, f"L-{key}", [key]),
        steps=steps,
        pattern=tuple(dict.fromkeys(step.role for step in acts)),
        spelling=digest([step.template for step in trace.core]),
    )
    yield Candidate("workflow", None, source)


def is_general(workflow: Lesson) -> bool:
    """Whether it says more than one procedure could: a step supplies a value, or tasks' values differ."""
    passes_on = any(origin >= 0 for step in workflow.sources[-1].steps for origin in step.origins)
    return passes_on or (len(workflow.sources_on) > 1 and len({e.spelling for e in workflow.sources}) > 1)


def as_workflow(lesson: Lesson) -> Lesson:
    usual = [max(grouped(column, lambda e: e.key).values(), key=len)[0] for column in _columns(lesson)]
    verbs = [operation.verb for step in usual for operation in read(step.text)[:1]]
    first: Source = lesson.sources[0]
    text = f"Workflow: {', then '.join(verbs)}"
    example = Example(item=first.item, attempt=first.attempt, environment=first.environment, text=text)
    return replace(lesson, examples=(replace(example, procedure=with_slots(lesson, usual)),))


def with_slots(workflow: Lesson, steps: Sequence[KeptStep]) -> tuple[str, ...]:
    """One case of it, with a slot for each value that is a task's own."""
    pairs = enumerate(zip(steps, _columns(workflow), strict=True))
    return tuple(_with_slots(step, column, at) for at, (step, column) in pairs)


def _cases(workflow: Lesson) -> list[Source]:
    """Those that its slots are learned from: the last pass of each of its latest tasks."""
    return [sources[-1] for sources in list(workflow.sources_on.values())[-_LATEST:]]


def _columns(workflow: Lesson) -> list[tuple[KeptStep, ...]]:
    return list(zip(*(each.steps for each in _cases(workflow)), strict=True))


def is_from_a_step(slot: str) -> bool:
    return slot.startswith("<from step ")


def is_open_choice(slot: str) -> bool:
    return slot.startswith("<such as ")


def slots_in(step: str) -> dict[Slot, Value]:
    by_name = grouped(values_in(step), lambda each: each.name)
    return {(name, at): value for name, named in by_name.items() for at, value in enumerate(named)}


def _operation(step: Step) -> str:
    """A search is the same step whichever filters it has."""
    return step.operation.verb if step.operation.is_call and not step.acts else step.role


def _origin(trace: Trace, step: Step, value: Value) -> Step | int:
    value = _id_in(step.text, value) or value
    said, item = step.text[value.start : value.end], trace.attempt.item
    if said and mentions(f"{item.title}\n{item.description}".lower(), said.lower()):
        return _TASK
    # A short number or a plain word is in many an output by chance.
    is_telling = len(said) > 2 and bool(re.search(r"[\d@]", said)) and not DATE.search(said)
    if is_telling or names_a_record(said, value):
        for earlier in reversed(trace.steps[: trace.steps.index(step)]):
            output = trace.attempt.actions[earlier.action].output
            has_run = earlier.action < step.action and not (earlier.failed or earlier.skipped)
            if has_run and mentions(output, said) and not mentions(earlier.text, said):
                return earlier
    return _UNKNOWN


def _id_in(step: str, value: Value) -> Value | None:
    """The one id in a call's URL, as in `/tickets/T-100/close`."""
    found = list(_ID_IN_A_URL.finditer(step, value.start, value.end)) if value.name in _URL_ARGUMENTS else []
    return replace(value, start=found[0].start(), end=found[0].end()) if len(found) == 1 else None


@memoized(4096)
def _with_slots(step: KeptStep, column: tuple[KeptStep, ...], number: int) -> str:
    seen = [_values_of(each) for each in (column if step in column else (step, *column))]
    changes = []
    for slot, value in slots_in(step.text).items():
        uses = [each[slot] for each in seen if slot in each]
        if label := _label(value, uses, number):
            id = _id_in(step.text, value)
            only_id_varies = id and len({_ID_IN_A_URL.sub("", text) for text, _ in uses}) == 1
            start, end, placeholder = blank(id if id and only_id_varies else value)
            changes.append((start, end, placeholder.replace(PLACEHOLDER, label)))
    return spliced(step.text, changes)


def _values_of(step: KeptStep) -> Mapping[Slot, tuple[str, int]]:
    slots = slots_in(step.text).items()
    return {
        slot: (step.text[v.start : v.end], origin)
        for (slot, v), origin in zip(slots, step.origins, strict=False)
    }


def _label(value: Value, uses: Sequence[tuple[str, int]], number: int) -> str | None:
    """None for a value that belongs to the place, and so stays."""
    texts, origins = Counter(text for text, _ in uses), Counter(origin for _, origin in uses)
    said = next(iter(texts), "")
    is_own = (
        names_a_record(said, value) or may_name_a_record(said, value) or records_in(said) or DATE.search(said)
    )
    is_given = value.kind in ("field", "number") and origins.keys() == {_TASK}
    if len(texts) == 1 and len(uses) > 1 and not (is_own or is_given):
        return None
    origin = next((each for each, _ in origins.most_common() if each != _UNKNOWN and each < number), _UNKNOWN)
    if origin != _UNKNOWN and 2 * origins[origin] >= len(uses):
        return FROM_THE_TASK if origin == _TASK else f"<from step {origin + 1}>"
    if time := _TIME.fullmatch(said):
        return f"<as YYYY-MM-DD{f'{time[1]}hh:mm' if time[1] else ''}{':ss' if time[2] else ''}>"
    if texts and not is_own and all(map(_CHOICE.fullmatch, texts)):
        return f"<such as {' or '.join(sorted(text for text, _ in texts.most_common(_MOST_CHOICES)))}>"
    return PLACEHOLDER
