"""The rows that a dream keeps of an attempt. They hold digests and no text."""

from dream.archive import AttemptSummary, StepRun
from dream.memos import memoized
from dream.model import Attempt, digest
from dream.text.error_lines import errors_of, gist, is_plain_no, sounds_outside
from dream.text.names import names_of
from dream.traces.signatures import is_own_mistake, signature
from dream.traces.steps import Step, Trace, part_key, stakes

OUTSIDE = "!"
"""Marks the digest of an error that names a fault of the machine or the network."""
EXPLAINED = "~"
"""Marks those of an attempt that found a command gone. That is news about the steps, and no outage."""

_key = memoized(8192)(digest)


def category_key(category: str | None) -> str:
    return _key(category)


def summary_of(trace: Trace) -> AttemptSummary:
    attempt = trace.attempt
    mark = EXPLAINED if any(step.missing for step in trace.steps) else ""
    return AttemptSummary(
        attempt=attempt.id,
        item=attempt.item.key,
        target=_key(attempt.target or attempt.environment),
        at=attempt.at,
        passed=bool(attempt.passed),
        category=category_key(attempt.item.category),
        approach=digest([step.template for step in trace.core]),
        errors=() if attempt.passed else tuple(sorted(mark + key for key in _error_keys(attempt))),
    )


def attempt_keys(trace: Trace) -> list[str]:
    """What an attempt is found by: its steps, and the lessons that it was shown."""
    keys = {key for step in trace.steps for key in (step.exact, step.template, step.effect, step.without_ids)}
    keys.update(step.role for step in trace.steps if step.acts)
    shapes = (step.shape for step in trace.steps if trace.attempt.item.user is not None)
    return sorted(keys.union(shapes, trace.attempt.shown, stakes(trace.attempt, trace.core)))


def step_keys(step: Step) -> tuple[str, ...]:
    """From the widest, its program, to the narrowest, its exact operation."""
    return tuple(dict.fromkeys([*map(part_key, step.parts), step.template, step.exact]))


@memoized(4096)
def runs_of(trace: Trace) -> tuple[StepRun, ...]:
    """The steps whose outcome is known and says something of the machine."""
    attempt = trace.attempt
    return tuple(
        StepRun(
            attempt=attempt.id,
            position=position,
            item=attempt.item.key,
            user=attempt.item.user,
            environment=attempt.environment,
            at=attempt.at,
            program=part_key(step.operation.program),
            keys=step_keys(step),
            ok=not step.failed,
            error=_key(signature(step.error, names_of(attempt.item))) if step.failed else "",
            missing=part_key(step.missing) if step.missing else None,
        )
        for position, step in enumerate(trace.steps)
        if _tells(step, attempt)
    )


def _tells(step: Step, attempt: Attempt) -> bool:
    if step.failed:
        return bool(step.missing) or not (
            step.operation.browses or (step.error and is_own_mistake(step.error))
        )
    return not step.skipped and bool(step.ok or attempt.passed)


def _error_keys(attempt: Attempt) -> set[str]:
    keys = set()
    for line in errors_of(attempt):
        # Both forms, as a word of the error can happen to be in one item's title.
        forms = {gist(line), gist(line, names_of(attempt.item))}
        if sounds_outside(line):
            keys |= {OUTSIDE + _key(form) for form in forms}
        elif not any(map(is_plain_no, forms)):
            keys |= {_key(form) for form in forms}
    return keys
