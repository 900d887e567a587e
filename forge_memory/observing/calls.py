"""Mark the client's operations for metrics, spans and logs."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")


def observed(operation: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    return lambda method: method


def count_cache(cache: str, *, hits: int = 0, misses: int = 0) -> None:
    """Note how many entries one look into a cache found, and how many it did not."""
