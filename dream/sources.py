"""What one attempt teaches, as the sources of lessons."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from dream.actions.effects import code_acts
from dream.actions.reader import action_text
from dream.model import PLACEHOLDER, UNVERIFIED_WEIGHT, Kept, Kind, Reflection, Source, digest, is_incomplete
from dream.names import frame_of, names_of
from dream.reflections import advice_id, advice_keys, is_advice, tidy
from dream.signatures import is_own_mistake, signature
from dream.steps import Step, Trace, part_key, spelling_of
from dream.ways_out import way_out
from dream.words import exact_tokens, shorten, words

LONGEST_TEXT = 500

_MOST_PITFALLS = 20
_FILE = re.compile(r"(?<![\w/.\\-])[\w./-]{1,120}\.[a-z]{1,4}(?=[\s'\"]|$)")
_ID_LIKE = re.compile(r"(?=.*\d\d|.*@|.*\d.*\d)[\w@.:+#-]{3,80}")


class Finding(NamedTuple):
    kind: Kind
    user: str | None
    source: Source


@functools.lru_cache(maxsize=4096)
def findings(trace: Trace, failures: tuple[Trace, ...], previous: Trace | None) -> tuple[Finding, ...]:
    """`failures` came before it on its item, and `previous` just before it."""
    found = list(_pitfalls(trace))
    if trace.attempt.passed and trace.core:
        found += _procedures(trace, failures, trace.attempt.reflections or led_to(trace, previous))
        found += _requirements(trace, failures)
    return tuple(found)


@functools.lru_cache(maxsize=4096)
def advice(trace: Trace, spent: tuple[Reflection, ...]) -> tuple[Finding, ...]:
    """The reflections that explain no pass."""
    user, found = trace.attempt.item.user, []
    explains_a_pass = trace.attempt.passed is None or (trace.attempt.passed and trace.core)
    for each in () if explains_a_pass else trace.attempt.reflections:
        if each not in spent and is_advice(text := tidy(each.text)):
            source = replace(
                _source(trace, advice_id(each.text, user), advice_keys(text, user)),
                reflection=each.id,
                texts=(text,),
                frame=_frame(trace),
            )
            found.append(Finding("advice", user, source))
    return tuple(found)


def led_to(passed: Trace, before: Trace | None) -> tuple[Reflection, ...]:
    """The advice from the failure just before a pass, unless it names something that the pass left out."""
    if before is None or before.attempt.passed is not False or not (passed.attempt.passed and passed.core):
        return ()
    if passed.attempt.reflections or before.attempt.environment != passed.attempt.environment:
        return ()
    ran = " ".join(step.text for step in passed.steps)
    return tuple(
        reflection
        for reflection in before.attempt.reflections
        if is_advice(tidy(reflection.text))
        and all(token in ran for token in (*exact_tokens(reflection.text), *reflection.text.split("`")[1::2]))
    )


def procedure_key(user: str | None, keys: Sequence[str]) -> str:
    return digest("procedure", user, list(keys))


def pitfall_key(user: str | None, error_words: Sequence[str]) -> str:
    return digest("pitfall", user, list(error_words))


def _source(trace: Trace, name: str, keys: Sequence[str]) -> Source:
    attempt = trace.attempt
    return Source(
        attempt=attempt.id,
        item=attempt.item.key,
        at=attempt.at,
        run=attempt.run,
        environment=attempt.environment,
        name=name,
        keys=tuple(dict.fromkeys(keys)),
    )


def _frame(trace: Trace) -> tuple[str, ...]:
    return tuple(sorted(frame_of(trace.attempt.item, " ".join(step.text for step in trace.core))))


def _procedures(trace: Trace, failures: Sequence[Trace], said: Sequence[Reflection]) -> Iterator[Finding]:
    attempt, core, user = trace.attempt, trace.core, trace.attempt.item.user
    pattern, exact, effects, shapes = (
        tuple(dict.fromkeys(keys))
        for keys in zip(*((s.template, s.exact, s.effect, s.shape) for s in core), strict=True)
    )
    own_values = _own_values(trace, core)
    steps = _kept(trace, own_values)
    gaps = ([each.key for each in steps if each.key not in one.keys] for one in failures if one.steps)
    keys = [procedure_key(user, pattern), procedure_key(user, exact)]
    merit = (1.0 if attempt.verified else UNVERIFIED_WEIGHT) * (attempt.score or 1.0)
    yield Finding(
        "procedure",
        user,
        replace(
            _source(trace, f"L-{keys[0]}", keys),
            texts=tuple(shorten(text, LONGEST_TEXT) for each in said if (text := tidy(each.text))),
            first_hand=bool(attempt.reflections),
            summary=_summary(trace),
            steps=tuple(steps),
            scripts=_scripts(trace, steps),
            pattern=pattern,
            exact=exact,
            effects=effects,
            spelling=spelling_of(core),
            lacked=min((tuple(gap) for gap in gaps if gap), key=len, default=()),
            own_values=own_values,
            frame=_frame(trace),
            shown=attempt.shown,
            merit=merit * (0.1 if any(is_incomplete(step.text) for step in core) else 1.0),
            abridged=len(steps) < len(trace.steps),
            explored=trace.explored,
        ),
    )
    if user is not None and any(not step.operation.outline.startswith(PLACEHOLDER) for step in core):
        key = digest("shape", shapes)
        outlines = tuple(Kept(text=s.operation.outline, key=s.shape, action=at) for at, s in enumerate(core))
        yield Finding(
            "shape", None, replace(_source(trace, f"L-{key}", [key]), steps=outlines, pattern=shapes)
        )


def _kept(trace: Trace, own_values: Sequence[str]) -> list[Kept]:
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
        Kept(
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
    return [last] * any(step.failed and step.exact == last.exact for step in trace.steps)


def _scripts(trace: Trace, steps: Sequence[Kept]) -> tuple[tuple[int, str], ...]:
    scripts = []
    for index, group in groupby(steps, lambda each: each.action):
        kept, text = list(group), action_text(trace.attempt.actions[index])
        if len(kept) == sum(step.action == index for step in trace.steps) and joined(kept) != text:
            scripts.append((index, text))
    return tuple(scripts)


def joined(steps: Sequence[Kept]) -> str:
    """The steps of one action. Those inside one `bash -c` all have its text."""
    apart = [each for at, each in enumerate(steps) if at == 0 or each.text != steps[at - 1].text]
    return apart[0].text + "".join(each.joint + each.text for each in apart[1:])


def _own_values(trace: Trace, steps: Sequence[Step]) -> tuple[str, ...]:
    """Ids and addresses that the task gave, or that an earlier step printed."""
    item = trace.attempt.item
    found: dict[str, None] = {}
    for step in steps:
        for value in filter(_ID_LIKE.fullmatch, step.operation.arguments):
            outputs = (each.output for each in trace.attempt.actions[: step.action])
            whole = re.compile(rf"(?<![\w.]){re.escape(value)}(?!\w)")
            if any(whole.search(text) for text in (item.title, item.description, *outputs) if value in text):
                found[value] = None
    return tuple(found)


def _summary(trace: Trace) -> str:
    item = trace.attempt.item
    text = f"Worked for: {shorten(item.title or item.id, 120)}"
    if not trace.explored:
        return text
    # Where the steps are not served, the text still says where the changes went.
    edits = [step.text for step in trace.core if step.operation.writes or code_acts(step.text)]
    files = [file for text in edits for file in dict.fromkeys(_FILE.findall(text)) if "/" in file]
    named = [file for file in sorted(set(files), key=lambda f: (-files.count(f), f)) if file[:5] != "/tmp/"]
    return f"{text} (files: {', '.join(named[:3])})" if named else text


def _pitfalls(trace: Trace) -> Iterator[Finding]:
    """One for each error. Its summary is the step that failed, and its steps are the way out."""
    item = trace.attempt.item
    found: dict[str, Source] = {}
    for at, step in enumerate(trace.steps):
        if (
            not step.error
            or len(found) >= _MOST_PITFALLS
            or (is_own_mistake(step.error) and not step.missing)
        ):
            continue
        values = names_of(item).intersection(words(" ".join(step.operation.arguments)))
        error_words = signature(step.error, frozenset() if step.missing else values)
        key = pitfall_key(item.user, error_words)
        if error_words and not (key in found and found[key].pattern):
            way = way_out(trace, at)
            steps = (step, *way.steps)
            named = (v for s in steps for v in s.operation.arguments if _is_named(v, names_of(item)))
            found[key] = replace(
                _source(trace, f"L-{key}", [key]),
                category=item.category,
                texts=(step.error,),
                frame=error_words,
                summary=shorten(step.text.partition("\n")[0], LONGEST_TEXT),
                steps=tuple(
                    Kept(text=s.text, key=s.operation.program, action=s.action, joint=s.operation.joint)
                    for s in way.steps
                ),
                exact=tuple(each.exact for each in way.steps),
                pattern=(way.key,) if way.steps else (),
                lacked=(part_key(step.operation.program), part_key(step.missing)) if step.missing else (),
                own_values=tuple(dict.fromkeys([*_own_values(trace, steps), *named])),
            )
    return (Finding("pitfall", item.user, source) for source in found.values())


def _is_named(value: str, names: frozenset[str]) -> bool:
    """Whether it is mostly made of the task's own names."""
    parts = words(value[:200])
    return 2 * sum(part in names for part in parts) >= len(parts) > 0


def _requirements(trace: Trace, failures: Sequence[Trace]) -> Iterator[Finding]:
    """The steps that were all that a failure lacked."""
    item = trace.attempt.item
    same_fix = [
        each
        for each in failures
        if any(step.acts for step in each.core) and all(step.effect in trace.keys for step in each.core)
    ]
    if item.user is not None or trace.explored or not same_fix:
        return
    nearest = max(same_fix, key=lambda each: len(each.core))
    ran = [step for step in trace.steps if not (step.failed or step.skipped or step.operation.browses)]
    worked = {step.effect for step in nearest.steps if not (step.failed or step.skipped)}
    fix = max(
        (step for step in ran if step.effect in worked), key=lambda s: len(s.operation.tokens), default=None
    )
    for step in {step.template: step for step in ran if fix and step.effect not in worked}.values():
        assert fix is not None
        key = digest("requirement", step.template)
        yield Finding(
            "requirement",
            None,
            replace(
                _source(trace, f"L-{key}", [key]),
                category=item.category,
                summary="before" if ran.index(step) < ran.index(fix) else "after",
                steps=(Kept(text=step.text, key=step.exact),),
                pattern=(step.template,),
                effects=(fix.effect,),
                own_values=tuple(v for v in step.operation.arguments if _is_named(v, names_of(item))),
            ),
        )
