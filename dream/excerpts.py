"""Cut an attempt's outputs down to what a dream reads of them, so that it teaches the same without the rest.

Each excerpt is checked against the whole output, which stays if no excerpt reads the same. A stage that
begins to read more of an output must be followed here.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from dream.fitting.blanks import mentions, names_a_record
from dream.lessons.workflows import slots_in
from dream.model import CUT, NEVER, Action, Attempt, Item
from dream.notes.reads import reads_of
from dream.text.error_lines import error_lines
from dream.text.names import ID_LIKE
from dream.text.words import words
from dream.traces.retries import found_nothing
from dream.traces.steps import Trace, trace
from dream.traces.ways_out import WayOut, way_out

DROPPED = f"{CUT} (retention)"
"""Stands for the rest. A line with this mark is no answer for a note."""

_LAST_LINES = 5
_LONGEST_LINE = 600
_LONGEST_VALUE = 200


def with_excerpts(actions: Sequence[Action], output: str, *, is_private: bool) -> tuple[list[Action], str]:
    """An attempt's steps, and what its verifier printed. They hold whatever its verdict and title become."""
    whole = _trace(actions, is_private)
    values, clues = _values_used(whole), _clues(whole)
    last_failed = max((at for at, each in enumerate(actions) if each.ok is False), default=None)
    cut = [
        _with_excerpt(each, values, clues[at], is_private=is_private, is_last_failure=at == last_failed)
        for at, each in enumerate(actions)
    ]
    if _steps_past_errors(_trace(cut, is_private)) != _steps_past_errors(whole):
        cut = list(actions)
    shorter = (each for each in _layouts(_reporting(output), DROPPED) if len(each) < len(output))
    return cut, next((each for each in shorter if error_lines(each) == error_lines(output)), output)


def _with_excerpt(
    action: Action,
    values: Collection[str],
    clues: Collection[str],
    *,
    is_private: bool,
    is_last_failure: bool,
) -> Action:
    if len(output := action.output) <= len(DROPPED):
        return action

    def reading(text: str) -> tuple[object, ...]:
        alone = _trace([replace(action, output=text)], is_private)
        return (
            [step.error for step in alone.steps if step.error],
            [(step.ok, step.missing, step.skipped) for step in alone.steps],
            [read.answer for read in reads_of(alone)],
            found_nothing(text),
            error_lines(text) if is_last_failure else (),
            {value: _how_shown(text, value) for value in values if value in text},
        )

    wanted = reading(output)
    errors = [step.error for step in _trace([action], is_private).steps if step.error]
    mark = " … ".join([DROPPED, *_quotes(output, values), *sorted(clues)])
    reporting = _reporting(output) if is_last_failure else []
    end = [line[:_LONGEST_LINE] for line in output.splitlines()[-_LAST_LINES:]]
    for lines in (reporting, errors, [*reporting, *errors], [*errors, *end], [*reporting, *end]):
        for excerpt in _layouts(lines, mark):
            if len(excerpt) < len(output) and reading(excerpt) == wanted:
                return replace(action, output=excerpt)
    return action


def _trace(actions: Sequence[Action], is_private: bool) -> Trace:
    item = Item(key="", id="", user="someone" if is_private else None)
    return trace(
        Attempt(id="", item=item, run="", environment="", at=NEVER, passed=None, actions=(*actions,))
    )


def _layouts(lines: Sequence[str], mark: str) -> Iterator[str]:
    yield "\n".join([*lines, mark])
    yield "\n".join([mark, *lines])
    # Of a failure that printed only a line or two, the last is taken for its error.
    yield "\n".join([DROPPED, mark, DROPPED, *lines])


def _reporting(output: str) -> list[str]:
    """Its error lines, in the order in which it has them."""
    wanted = error_lines(output)
    lines = [line.strip() for line in output.splitlines()]
    last_place = {each: max(at for at, line in enumerate(lines) if line.startswith(each)) for each in wanted}
    return [lines[at][:_LONGEST_LINE] for at in sorted(last_place.values())]


def _values_used(whole: Trace) -> set[str]:
    """The ids and addresses in its steps. A dream asks which output showed them."""
    found = {value for step in whole.steps for value in step.operation.arguments if ID_LIKE.fullmatch(value)}
    for step in () if whole.explored else whole.steps:
        for value in slots_in(step.text).values():
            said = step.text[value.start : value.end]
            found.update(e for e in (said, *re.split("[/?]", said)) if len(e) > 2 and re.search(r"[\d@]", e))
            found.update([said] if said and names_a_record(said, value) else ())
    return {each for each in found if len(each) <= _LONGEST_VALUE}


def _how_shown(text: str, value: str) -> tuple[bool, bool]:
    """As a word of its own, in the two senses in which a dream asks."""
    return bool(re.search(rf"(?<![\w.]){re.escape(value)}(?!\w)", text)), mentions(text, value)


def _quotes(output: str, values: Collection[str]) -> list[str]:
    """Each value that it shows, with just enough around it to tell whether that is part of a longer word."""
    quotes: dict[tuple[object, ...], str] = {}
    for value in sorted(each for each in values if each in output):
        for quote in re.findall(rf"\S?{re.escape(value)}\S{{0,2}}", output):
            quotes.setdefault((value, _how_shown(quote, value)), quote)
    return list(dict.fromkeys(quotes.values()))


def _ways_out(whole: Trace) -> Iterator[WayOut]:
    return (way_out(whole, at) for at, step in enumerate(whole.steps) if step.failed)


def _steps_past_errors(whole: Trace) -> list[list[int]]:
    return [[whole.steps.index(step) for step in each.steps] for each in _ways_out(whole)]


def _clues(whole: Trace) -> dict[int, set[str]]:
    """By action: the words of its output that the step which then got past an error took up."""
    clues: dict[int, set[str]] = defaultdict(set)
    for *before, last in (each.steps for each in _ways_out(whole) if each.steps):
        for look in (step for step in before if step.operation.read_only):
            shown = words(whole.attempt.actions[look.action].output)
            clues[look.action] |= set(words(last.text)).intersection(shown)
    return clues
