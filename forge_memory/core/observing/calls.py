"""Mark the client's operations for metrics, spans and logs."""

import functools
import logging
from collections.abc import Callable
from time import perf_counter
from typing import Literal, ParamSpec, TypeVar

from forge_memory.core import errors
from forge_memory.core.observing import spans, tallies
from forge_memory.core.observing.events import cause, event, log

_P = ParamSpec("_P")
_R = TypeVar("_R")

WRITES = frozenset(
    {"record", "verdict", "reflect", "teach", "forget"}
    | {"facts.remember", "facts.remember_many", "facts.correct"}
)
ERRORS: dict[str, type[Exception]] = {
    "invalid_input": errors.InvalidInputError,
    "not_found": errors.NotFoundError,
    "conflict": errors.ConflictError,
    "access": errors.AccessError,
    "unavailable": errors.UnavailableError,
    "version": errors.VersionError,
    "internal": Exception,
}
OutageEvent = Literal["spooled", "replayed", "refused", "empty_recall"]


def observed(operation: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """For a method of an object that has a skill. Its arguments and its result are never looked at."""

    def decorate(method: Callable[_P, _R]) -> Callable[_P, _R]:
        @functools.wraps(method)
        def call(*arguments: _P.args, **options: _P.kwargs) -> _R:
            tracer, start = spans.tracer(), perf_counter()
            try:
                if tracer is None:
                    result = method(*arguments, **options)
                else:
                    with spans.span(tracer, operation, _skill_of(arguments)):
                        result = method(*arguments, **options)
            except Exception as error:
                _failed(operation, _skill_of(arguments), perf_counter() - start, error)
                raise
            seconds = perf_counter() - start
            tallies.add_duration(operation, seconds)
            if log.isEnabledFor(logging.DEBUG):
                skill, ms = _skill_of(arguments), round(seconds * 1000, 2)
                event("call.finished", logging.DEBUG, operation=operation, skill=skill, ms=ms)
            return result

        return call

    return decorate


def count_cache(cache: str, *, hits: int = 0, misses: int = 0) -> None:
    """Note how many entries one look into a cache found, and how many it did not."""
    tallies.add(("cache_hits", cache), hits)
    tallies.add(("cache_misses", cache), misses)


def count_outage(what: OutageEvent, amount: int = 1) -> None:
    """Note what became of calls that an outage did not stop."""
    tallies.add(("outage_events", what), amount)


def _failed(operation: str, skill: str, seconds: float, error: Exception) -> None:
    kind = next(name for name, each in ERRORS.items() if isinstance(error, each))
    tallies.add_duration(operation, seconds)
    tallies.add(("errors", operation, kind))
    if operation in WRITES:
        tallies.add(("failed_writes", kind))
    ms = round(seconds * 1000, 2)
    event("call.failed", operation=operation, skill=skill, ms=ms, error=kind, cause=cause(error))


def _skill_of(arguments: tuple[object, ...]) -> str:
    held = vars(arguments[0]) if arguments and hasattr(arguments[0], "__dict__") else {}
    return str(held.get("skill") or getattr(held.get("_skill"), "name", ""))
