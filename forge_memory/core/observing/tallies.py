"""What this process has counted. Plain numbers, so that a run never imports a metrics library."""

import os
import threading
from bisect import bisect_left
from collections import Counter

BOUNDS = (
    *(0.0005, 0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 0.5),
    *(1.0, 2.5, 5.0, 10.0, 30.0, 120.0, 600.0),
)
"""The upper bounds of the latency buckets, in seconds. One more bucket takes what is slower."""

Key = tuple[str, ...]

_lock = threading.Lock()
_counts: Counter[Key] = Counter()
_buckets: dict[str, list[int]] = {}
_seconds: dict[str, float] = {}


def add(key: Key, amount: int = 1) -> None:
    """`key` is a counter's name and then its labels' values, each from a fixed set."""
    with _lock:
        _counts[key] += amount


def add_duration(operation: str, seconds: float) -> None:
    with _lock:
        if operation not in _buckets:
            _buckets[operation], _seconds[operation] = [0] * (len(BOUNDS) + 1), 0.0
        _buckets[operation][bisect_left(BOUNDS, seconds)] += 1
        _seconds[operation] += seconds


def counts() -> dict[Key, int]:
    with _lock:
        return dict(_counts)


def durations() -> dict[str, tuple[list[int], float]]:
    """For each operation, the calls in each bucket and the seconds of them all."""
    with _lock:
        return {operation: (list(calls), _seconds[operation]) for operation, calls in _buckets.items()}


def _start_again() -> None:
    """A forked child would otherwise report its parent's calls a second time."""
    global _lock
    _lock = threading.Lock()
    for tally in (_counts, _buckets, _seconds):
        tally.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_again)
