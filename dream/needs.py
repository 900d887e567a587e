"""The steps that a pass shows to be needed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dream.finding import Finding, is_named, source_of
from dream.model import Kept, digest
from dream.names import names_of
from dream.steps import Trace


def requirement_findings(trace: Trace, failures: Sequence[Trace]) -> Iterator[Finding]:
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
                source_of(trace, f"L-{key}", [key]),
                category=item.category,
                summary="before" if ran.index(step) < ran.index(fix) else "after",
                steps=(Kept(text=step.text, key=step.exact),),
                pattern=(step.template,),
                effects=(fix.effect,),
                own_values=tuple(v for v in step.operation.arguments if is_named(v, names_of(item))),
            ),
        )
