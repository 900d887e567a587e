"""What this process has counted. Plain numbers, so that a run never imports a metrics library."""

import os
import threading
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field

BOUNDS = (
    *(0.0005, 0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 0.5),
    *(1.0, 2.5, 5.0, 10.0, 30.0, 120.0, 600.0),
)
"""The upper bounds of the latency buckets, in seconds. One more bucket takes what is slower."""

Key = tuple[str, ...]


@dataclass(frozen=True)
class Totals:
    """Those of several processes add up."""

    counts: Counter[Key] = field(default_factory=Counter)
    calls: Counter[tuple[str, int]] = field(default_factory=Counter)
    """By operation and latency bucket."""
    nanoseconds: Counter[str] = field(default_factory=Counter)
    """By operation."""

    def __add__(self, other: "Totals") -> "Totals":
        added = Totals()
        for name, tally in vars(added).items():
            # Unlike `+`, this keeps a count of 0.
            tally.update(getattr(self, name))
            tally.update(getattr(other, name))
        return added


_lock = threading.Lock()
_own = Totals()


def add(key: Key, amount: int = 1) -> None:
    """`key` is a counter's name and then its labels' values, each from a fixed set."""
    with _lock:
        _own.counts[key] += amount


def add_duration(operation: str, seconds: float) -> None:
    with _lock:
        _own.calls[operation, bisect_left(BOUNDS, seconds)] += 1
        _own.nanoseconds[operation] += round(seconds * 1e9)


def totals() -> Totals:
    with _lock:
        return _own + Totals()


def _start_again() -> None:
    """A forked child would otherwise report its parent's calls a second time."""
    global _lock, _own
    _lock, _own = threading.Lock(), Totals()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_again)
