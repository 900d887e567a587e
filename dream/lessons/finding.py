"""A source before it has a lesson, and what every kind of source takes from its attempt."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dream.model import Kind, Source
from dream.text.names import ID_LIKE, general_terms
from dream.text.words import words
from dream.traces.steps import Step, Trace

LONGEST_TEXT = 500


class Candidate(NamedTuple):
    kind: Kind
    user: str | None
    source: Source


def source_of(trace: Trace, name: str, keys: Sequence[str]) -> Source:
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


def general_terms_in(trace: Trace) -> tuple[str, ...]:
    return tuple(sorted(general_terms(trace.attempt.item, " ".join(step.text for step in trace.core))))


def own_values_in(trace: Trace, steps: Sequence[Step]) -> tuple[str, ...]:
    """Ids and addresses that the task gave, or that an earlier step printed."""
    item = trace.attempt.item
    found: dict[str, None] = {}
    for step in steps:
        for value in filter(ID_LIKE.fullmatch, step.operation.arguments):
            outputs = (each.output for each in trace.attempt.actions[: step.action])
            whole = re.compile(rf"(?<![\w.]){re.escape(value)}(?!\w)")
            if any(whole.search(text) for text in (item.title, item.description, *outputs) if value in text):
                found[value] = None
    return tuple(found)


def is_named(value: str, names: frozenset[str]) -> bool:
    """Whether it is mostly made of the task's own names."""
    parts = words(value[:200])
    return 2 * sum(part in names for part in parts) >= len(parts) > 0
