"""Results kept in the process. They hold stored text, so each memo registers here, and erasure clears all."""

import functools
import gc
import itertools
import sys
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

MOST_BYTES = 128 * 2**20
"""Once about this much has gone into the memos, all of them start afresh."""

_F = TypeVar("_F", bound=Callable[..., object])
_T = TypeVar("_T")

_WEIGHED_ONE_IN = 31
"""Weighing a result costs about as much as making it, so a sample stands for the rest."""
_CONTAINERS = (tuple, list, frozenset, set, dict)
_clearers: list[Callable[[], None]] = []
_held = 0


def memoized(most: int) -> Callable[[_F], _F]:
    """For a pure function at the top of a module. It keeps the `most` results that were used last."""

    def decorate(function: _F) -> _F:
        is_weighed = itertools.cycle([False] * (_WEIGHED_ONE_IN - 1) + [True]).__next__

        @functools.wraps(function)
        def on_a_miss(*arguments: object, **named: object) -> object:
            result = function(*arguments, **named)
            if is_weighed():
                note_held(_WEIGHED_ONE_IN * _size_of([arguments, named or None, result]))
            return result

        memo = functools.lru_cache(maxsize=most)(on_a_miss)  # noqa: TID251
        _clearers.append(memo.cache_clear)
        return cast(_F, memo)

    return decorate


class computed_once(Generic[_T]):
    """A property that is kept. That of Python 3.11 holds one lock for all instances, even across a fork."""

    def __init__(self, method: Callable[[Any], _T]) -> None:
        self._method = method

    def __get__(self, instance: object, _: type) -> _T:
        value = vars(instance)[self._method.__name__] = self._method(instance)
        return value


def note_held(size: int) -> None:
    """Count bytes that the memos may keep alive. Whoever reads an attempt counts it, once for all memos."""
    global _held
    _held += size
    if _held > MOST_BYTES:
        clear_memos()


def clear_memos() -> None:
    global _held
    _held = 0
    for clear in _clearers:
        clear()


def _size_of(values: list[object]) -> int:
    """With all that they contain, but for records that are known by their identity, as a trace is."""
    size, seen = 0, set[int]()
    while values:
        new = {id(each): each for each in values if id(each) not in seen and not isinstance(each, type)}
        seen.update(new)
        size += sum(map(sys.getsizeof, new.values()))
        values = gc.get_referents(*filter(_has_parts, new.values()))
        # The keys of a dictionary are no referents if all are strings.
        values += (key for each in new.values() if isinstance(each, dict) for key in each)
    return size


def _has_parts(value: object) -> bool:
    return isinstance(value, _CONTAINERS) or (
        hasattr(value, "__dataclass_fields__") and type(value).__eq__ is not object.__eq__
    )
