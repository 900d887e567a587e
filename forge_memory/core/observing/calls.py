"""Mark the client's operations for metrics, spans and logs."""

import contextlib
import logging
from collections.abc import Iterator
from time import perf_counter
from typing import Literal

from forge_memory.core.errors import kind_of
from forge_memory.core.observing import spans, tallies
from forge_memory.core.observing.events import cause, event, log

WRITES = frozenset(
    {"record", "verdict", "reflect", "teach", "forget"}
    | {"facts.remember", "facts.remember_many", "facts.correct"}
)
OutageEvent = Literal["spooled", "replayed", "refused", "empty_recall"]


@contextlib.contextmanager
def observing(operation: str | None, skill: str) -> Iterator[None]:
    """Its arguments and its result are never looked at. With no operation, nothing is noted."""
    if operation is None:
        yield
        return
    tracer, start = spans.tracer(), perf_counter()
    try:
        with spans.span(tracer, operation, skill) if tracer else contextlib.nullcontext():
            yield
    except Exception as error:
        _failed(operation, skill, perf_counter() - start, error)
        raise
    seconds = perf_counter() - start
    tallies.add_duration(operation, seconds)
    if log.isEnabledFor(logging.DEBUG):
        event("call.finished", logging.DEBUG, operation=operation, skill=skill, ms=round(seconds * 1000, 2))


def count_cache(cache: str, *, hits: int = 0, misses: int = 0) -> None:
    """Note how many entries one look into a cache found, and how many it did not."""
    tallies.add(("cache_hits", cache), hits)
    tallies.add(("cache_misses", cache), misses)


def count_outage(what: OutageEvent, amount: int = 1) -> None:
    """Note what became of calls that an outage did not stop."""
    tallies.add(("outage_events", what), amount)


def _failed(operation: str, skill: str, seconds: float, error: Exception) -> None:
    kind = kind_of(error)
    tallies.add_duration(operation, seconds)
    tallies.add(("errors", operation, kind))
    if operation in WRITES:
        tallies.add(("failed_writes", kind))
    ms = round(seconds * 1000, 2)
    event("call.failed", operation=operation, skill=skill, ms=ms, error=kind, cause=cause(error))
