"""Times, summed up."""

from collections.abc import Callable, Mapping, Sequence
from random import Random

import numpy as np

from benchmarks.speed.processes import NotRunError

Sample = tuple[float, float]
"""The seconds of one call, and those of them that went to embedding."""
Step = Callable[[int], Mapping[str, Sequence[Sample]]]
"""One contestant's share of a numbered round: its samples, by operation."""
Summary = dict[str, float]


def summary(samples: Sequence[Sample]) -> Summary:
    """In milliseconds. `own` leaves the embedder out of each call."""
    whole, embedding = np.array(samples).T * 1000
    figures: Summary = {"calls": len(samples)}
    for prefix, times in (("", whole), ("own_", whole - embedding)):
        figures |= {f"{prefix}p{rank}": round(float(np.percentile(times, rank)), 3) for rank in (50, 95)}
    return figures


def interleaved(
    steps: Mapping[str, Step], rounds: int, warm_up: int = 2
) -> tuple[dict[str, dict[str, Summary]], dict[str, str]]:
    """Each round, all take their turn in a new order. Returns the figures, and why any has none."""
    samples: dict[str, dict[str, list[Sample]]] = {name: {} for name in steps}
    failures = {}
    for number in range(warm_up + rounds):
        for name in Random(number).sample(sorted(samples), len(samples)):
            try:
                taken = steps[name](number)
            except NotRunError as error:
                failures[name] = str(error)
                del samples[name]
                continue
            for operation, each in taken.items() if number >= warm_up else ():
                samples[name].setdefault(operation, []).extend(each)
    return {name: {op: summary(s) for op, s in by_op.items()} for name, by_op in samples.items()}, failures
