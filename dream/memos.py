"""Results kept in the process. They hold stored text, so each memo registers here, and erasure clears all."""

import functools
from collections.abc import Callable
from typing import TypeVar, cast

_F = TypeVar("_F", bound=Callable[..., object])

_clearers: list[Callable[[], None]] = []


def memoized(most: int) -> Callable[[_F], _F]:
    """For a pure function at the top of a module. It keeps the `most` results that were used last."""

    def decorate(function: _F) -> _F:
        memo = functools.lru_cache(maxsize=most)(function)  # noqa: TID251
        _clearers.append(memo.cache_clear)
        return cast(_F, memo)

    return decorate


def clear_memos() -> None:
    for clear in _clearers:
        clear()
