"""What one attempt teaches, as the sources of lessons."""

from dataclasses import replace

from dream.lessons.finding import Candidate, general_terms_in, source_of
from dream.lessons.pitfalls import pitfall_findings
from dream.lessons.procedures import procedure_findings
from dream.memos import memoized
from dream.model import Reflection
from dream.text.reflections import advice_id, advice_keys, is_advice, tidy
from dream.text.words import exact_tokens
from dream.traces.steps import Trace


@memoized(4096)
def findings(trace: Trace, failures: tuple[Trace, ...], previous: Trace | None) -> tuple[Candidate, ...]:
    """`failures` came before it on its item, and `previous` just before it."""
    found = list(pitfall_findings(trace))
    if trace.attempt.passed and trace.core:
        found += procedure_findings(trace, failures, trace.attempt.reflections or led_to(trace, previous))
    return tuple(found)


@memoized(4096)
def advice(trace: Trace, spent: tuple[Reflection, ...]) -> tuple[Candidate, ...]:
    """The reflections that explain no pass."""
    user, found = trace.attempt.item.user, []
    explains_a_pass = trace.attempt.passed is None or (trace.attempt.passed and trace.core)
    for each in () if explains_a_pass else trace.attempt.reflections:
        if each not in spent and is_advice(text := tidy(each.text)):
            source = replace(
                source_of(trace, advice_id(each.text, user), advice_keys(text, user)),
                reflection=each.id,
                texts=(text,),
                shared_terms=general_terms_in(trace),
            )
            found.append(Candidate("advice", user, source))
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
