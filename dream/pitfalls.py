"""The errors that an attempt met, each with its way out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dream.finding import LONGEST_TEXT, Finding, is_named, own_values_in, source_of
from dream.model import Kept, Source, digest
from dream.names import names_of
from dream.signatures import is_own_mistake, signature
from dream.steps import Trace, part_key
from dream.ways_out import way_out
from dream.words import shorten, words

_MOST_PITFALLS = 20


def pitfall_key(user: str | None, error_words: Sequence[str]) -> str:
    return digest("pitfall", user, list(error_words))


def pitfall_findings(trace: Trace) -> Iterator[Finding]:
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
        if step.missing == step.operation.program and not set(words(step.missing)) <= set(error_words):
            error_words = (*words(step.missing), *error_words)  # It was named by its path.
        key = pitfall_key(item.user, error_words)
        topic = step.missing or key
        if error_words and not (topic in found and found[topic].pattern):
            way = way_out(trace, at)
            steps = (step, *way.steps)
            named = (v for s in steps for v in s.operation.arguments if is_named(v, names_of(item)))
            # A shell, `sudo` and `env` each have their own words for a program that is not there.
            same_lack = [digest("missing", item.user, step.missing)] if step.missing else []
            found[topic] = replace(
                source_of(trace, f"L-{key}", [key, *same_lack]),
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
                own_values=tuple(dict.fromkeys([*own_values_in(trace, steps), *named])),
            )
    return (Finding("pitfall", item.user, source) for source in found.values())
