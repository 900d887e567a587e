"""The errors that an attempt met, each with its way out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dream.actions.reader import read
from dream.fitting.adapt import spliced
from dream.fitting.blanks import blank
from dream.lessons.finding import LONGEST_TEXT, Candidate, is_named, own_values_in, source_of
from dream.model import KeptStep, Source, digest
from dream.text.names import names_of
from dream.text.words import shorten, words
from dream.traces.script_fixes import new_lines
from dream.traces.signatures import is_own_mistake, signature
from dream.traces.steps import Step, Trace, part_key
from dream.traces.ways_out import way_out

_MOST_PITFALLS = 20


def pitfall_key(user: str | None, error_words: Sequence[str]) -> str:
    return digest("pitfall", user, list(error_words))


def pitfall_findings(trace: Trace) -> Iterator[Candidate]:
    """One for each error: from where the attempt first got past it, or else where it last met it."""
    found: dict[object, Source] = {}
    for at, step in enumerate(trace.steps):
        if len(found) >= _MOST_PITFALLS:
            break
        if not step.error or (is_own_mistake(step.error) and not step.missing):
            continue
        error_words = _error_words(trace, step)
        topic = step.missing or error_words
        if error_words and not (topic in found and found[topic].pattern):
            found[topic] = _source(trace, at, error_words)
    return (Candidate("pitfall", trace.attempt.item.user, source) for source in found.values())


def _error_words(trace: Trace, step: Step) -> tuple[str, ...]:
    operation = step.operation
    if not step.missing:
        own = names_of(trace.attempt.item).intersection(words(" ".join(operation.arguments)))
        return signature(step.error, own)
    found, name = signature(step.error), words(operation.program)
    # A signature leaves out a program that was named by its path.
    is_left_out = step.missing in (operation.program, operation.path) and not set(name) <= set(found)
    return (*name, *found) if is_left_out else found


def _source(trace: Trace, at: int, error_words: tuple[str, ...]) -> Source:
    """Its summary is the step that failed, and its steps are the way out."""
    item, step, way = trace.attempt.item, trace.steps[at], way_out(trace, at)
    key, steps = pitfall_key(item.user, error_words), (step, *way.steps)
    # A shell, `sudo` and `env` each have their own words for a program that is not there.
    same_lack = [digest("missing", item.user, step.missing)] if step.missing else []
    named = (value for s in steps for value in s.operation.arguments if is_named(value, names_of(item)))
    return replace(
        source_of(trace, f"L-{key}", [key, *same_lack]),
        category=item.category,
        texts=(step.error,),
        shared_terms=error_words,
        summary=_in_one_line(step.text),
        steps=tuple(
            KeptStep(text=_kept(s, step), key=s.operation.program, action=s.action, joint=s.operation.joint)
            for s in way.steps
        ),
        script_lines=new_lines(trace, at),
        exact=tuple(each.exact for each in way.steps),
        pattern=(way.key,) if way.steps else (),
        lacked=(part_key(step.operation.program), part_key(step.missing)) if step.missing else (),
        own_values=tuple(dict.fromkeys([*own_values_in(trace, steps), *named])),
    )


def _kept(step: Step, failed: Step) -> str:
    """A script that stood in for a look also did the task's own work, so only its shared lines are served."""
    return _in_one_line(step.text) if failed.operation.browses and "\n" in step.text else step.text


def _in_one_line(step: str) -> str:
    """With a placeholder for a script that it was given, and without its here-document."""
    values = (value for operation in read(step) for value in operation.values)
    scripts = [blank(value) for value in values if "\n" in step[value.start : value.end]]
    return shorten(spliced(step, scripts).replace("\\\n", " ").partition("\n")[0], LONGEST_TEXT)
