"""The steps that a pass teaches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from dream import model
from dream.actions.known_names import known_only, says_nothing
from dream.actions.reader import action_text
from dream.lessons.finding import LONGEST_TEXT, Candidate, general_terms_in, own_values_in, source_of
from dream.text.reflections import tidy
from dream.text.words import shorten
from dream.traces.files import changed_files, is_source_code
from dream.traces.retries import did_nothing
from dream.traces.steps import Step, Trace, spelling_of


def procedure_key(user: str | None, keys: Sequence[str]) -> str:
    return model.digest("procedure", user, list(keys))


def procedure_findings(
    trace: Trace, failures: Sequence[Trace], said: Sequence[model.Reflection]
) -> Iterator[Candidate]:
    attempt, core, user = trace.attempt, trace.core, trace.attempt.item.user
    pattern = tuple(dict.fromkeys(step.template for step in core))
    exact = tuple(dict.fromkeys(step.exact for step in core))
    own_values = own_values_in(trace, core)
    steps = _kept(trace, own_values)
    gaps = ([each.key for each in steps if each.key not in one.keys] for one in failures if one.steps)
    keys = [procedure_key(user, pattern), procedure_key(user, exact)]
    files = changed_files([step.operation for step in core])
    merit = (1.0 if attempt.verified else model.UNVERIFIED_WEIGHT) * (attempt.score or 1.0)
    yield Candidate(
        "procedure",
        user,
        replace(
            source_of(trace, f"L-{keys[0]}", keys),
            texts=tuple(shorten(text, LONGEST_TEXT) for each in said if (text := tidy(each.text))),
            category=attempt.item.category if len(pattern) > 1 or len(steps) > 1 else None,
            first_hand=bool(attempt.reflections),
            summary=_summary(trace, files),
            steps=tuple(steps),
            scripts=_scripts(trace, steps),
            pattern=pattern,
            exact=exact,
            effects=tuple(dict.fromkeys(step.effect for step in core)),
            spelling=spelling_of(core),
            lacked=min((tuple(gap) for gap in gaps if gap), key=len, default=()),
            own_values=own_values,
            shared_terms=general_terms_in(trace),
            shown=attempt.shown,
            merit=merit * (0.1 if any(model.is_incomplete(step.text) for step in core) else 1.0),
            abridged=len(steps) < len(trace.steps),
            explored=trace.explored,
            idle=did_nothing(
                attempt.item, [s for s in core if s.acts], attempt.actions[core[-1].action].output
            ),
            files=files if trace.explored else tuple(filter(is_source_code, files)),
        ),
    )
    if user is not None:
        yield from _shape(trace)


def _shape(trace: Trace) -> Iterator[Candidate]:
    """What other users may learn from a private pass: the known names of its programs and flags."""
    tools = {each.tool for each in trace.attempt.actions if each.tool}
    outlines = [known_only(step.operation.outline, tools) for step in trace.core]
    if all(map(says_nothing, outlines)):
        return
    shapes = tuple(dict.fromkeys(step.shape for step in trace.core))
    key = model.digest("shape", shapes)
    steps = (model.KeptStep(text=outlines[at], key=s.shape, action=at) for at, s in enumerate(trace.core))
    source = replace(source_of(trace, f"L-{key}", [key]), steps=tuple(steps), pattern=shapes)
    yield Candidate("shape", None, source)


def _kept(trace: Trace, own_values: Sequence[str]) -> list[model.KeptStep]:
    """The core, what it cannot do without, and the looks that may turn out to be needed."""
    sure = {*trace.core, *_check(trace)}
    for value in () if trace.explored else own_values:
        gave = (s for s in trace.steps if not s.failed and value in trace.attempt.actions[s.action].output)
        sure.update([step for step in gave if value not in step.text][:1])
    actions = {step.action for step in sure}
    ran = [step for step in trace.steps if not (step.failed or step.skipped)]
    sure.update(step for step in ran if step.operation.bound and step.action in actions)
    looks = {step.exact: step for step in ran if step.operation.read_only and not trace.explored}
    return [
        model.KeptStep(
            text=step.text,
            key=step.template,
            action=step.action,
            joint=step.operation.joint,
            look="" if step in sure else "browse" if step.operation.browses else "check",
        )
        for step in ran
        if step in sure or looks.get(step.exact) is step
    ]


def _check(trace: Trace) -> list[Step]:
    """A test that failed before the changes and passed after them shows that they worked."""
    last = next((step for step in reversed(trace.steps) if not step.operation.browses), None)
    if last is None or trace.explored or not (last.ok and last.operation.read_only):
        return []
    return [last] if any(step.failed and step.exact == last.exact for step in trace.steps) else []


def _scripts(trace: Trace, steps: Sequence[model.KeptStep]) -> tuple[tuple[int, str], ...]:
    scripts = []
    for index, group in groupby(steps, lambda each: each.action):
        kept, text = list(group), action_text(trace.attempt.actions[index])
        if len(kept) == sum(step.action == index for step in trace.steps) and joined(kept) != text:
            scripts.append((index, text))
    return tuple(scripts)


def joined(steps: Sequence[model.KeptStep]) -> str:
    """The steps of one action. Those inside one `bash -c` all have its text."""
    text = steps[0].text
    for before, step in pairwise(steps):
        if step.text != before.text:
            # With a step between them left out, a chain may come to follow what has to end its line.
            ends_line = "<<" in before.text or before.text.endswith("&")
            text += ("\n" if ends_line else step.joint) + step.text
    return text


def is_summary(lesson: model.Lesson, example: model.Example, item: model.Item) -> bool:
    """Whether nobody wrote the example's text, which then only names its item."""
    # The sources that earlier releases stored have no summary.
    return example.text in (_worked_for(item), *(s.summary for s in lesson.sources_on.get(item.key, ())))


def _worked_for(item: model.Item) -> str:
    return f"Worked for: {shorten(item.title or item.id, 120)}"


def _summary(trace: Trace, files: Sequence[str]) -> str:
    text = _worked_for(trace.attempt.item)
    return f"{text} (files: {', '.join(files[:3])})" if files and trace.explored else text
