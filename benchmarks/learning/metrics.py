"""From outcomes to counts, from counts to figures, and from figures to intervals over seeds."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

BINS = 10
WELL_FILLED = 100
# Student's t at 97.5%, for 1 to 10 degrees of freedom.
T_QUANTILES = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How one task went in one run."""

    run: int
    task_id: str
    passed: bool
    attempts: int
    tokens: int = 0
    framed_tokens: int = 0
    in_outage: bool = False
    # For each attempt that followed advice: the confidence stated for that advice, and the verdict.
    forecasts: tuple[tuple[float, bool], ...] = ()


@dataclass(kw_only=True)
class RunCounts:
    tasks: int = 0
    passes: int = 0
    first_tries: int = 0
    attempts: int = 0
    tokens: int = 0
    framed_tokens: int = 0
    regressions: int = 0
    outage_tasks: int = 0
    outage_regressions: int = 0


@dataclass(kw_only=True)
class Bin:
    attempts: int = 0
    stated: float = 0.0
    passes: int = 0


@dataclass(kw_only=True)
class Tally:
    """All that is kept of one memory on one seed."""

    runs: list[RunCounts] = field(default_factory=list)
    bins: list[Bin] = field(default_factory=lambda: [Bin() for _ in range(BINS)])

    def total(self, count: str) -> int:
        return sum(getattr(run, count) for run in self.runs)


Metric = Callable[[Tally], float | None]
BySeed = Mapping[int, Tally]


def tally(outcomes: Iterable[Outcome]) -> Tally:
    result = Tally()
    passed_last_time: dict[str, bool] = {}
    for outcome in outcomes:
        while len(result.runs) <= outcome.run:
            result.runs.append(RunCounts())
        regressed = passed_last_time.get(outcome.task_id, False) and not outcome.passed
        passed_last_time[outcome.task_id] = outcome.passed
        counts = result.runs[outcome.run]
        counts.tasks += 1
        counts.passes += outcome.passed
        counts.first_tries += outcome.passed and outcome.attempts == 1
        counts.attempts += outcome.attempts
        counts.tokens += outcome.tokens
        counts.framed_tokens += outcome.framed_tokens
        counts.regressions += regressed
        counts.outage_tasks += outcome.in_outage
        counts.outage_regressions += regressed and outcome.in_outage
        # A confidence is about the advice; it is no forecast of an outage.
        for confidence, passed in () if outcome.in_outage else outcome.forecasts:
            bin_ = result.bins[min(int(confidence * BINS), BINS - 1)]
            bin_.attempts += 1
            bin_.stated += confidence
            bin_.passes += passed
    return result


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def pass_rate(tally: Tally) -> float | None:
    return _ratio(tally.total("passes"), tally.total("tasks"))


def first_try_rate(tally: Tally) -> float | None:
    return _ratio(tally.total("first_tries"), tally.total("tasks"))


def attempts_per_pass(tally: Tally) -> float | None:
    """All attempts, those on tasks that never passed included."""
    return _ratio(tally.total("attempts"), tally.total("passes"))


def tokens_per_pass(tally: Tally) -> float | None:
    return _ratio(tally.total("tokens"), tally.total("passes"))


def framed_tokens_per_pass(tally: Tally) -> float | None:
    return _ratio(tally.total("framed_tokens"), tally.total("passes")) or None


def prompt_tokens_per_pass(tally: Tally) -> float | None:
    """With the memory's own framing, if it has one."""
    return framed_tokens_per_pass(tally) or tokens_per_pass(tally)


def regressions_per_run(tally: Tally) -> float | None:
    """The first run can have none, and is not counted."""
    return _ratio(tally.total("regressions"), len(tally.runs) - 1)


def regressions_outside_outages(tally: Tally) -> float | None:
    return _ratio(tally.total("regressions") - tally.total("outage_regressions"), len(tally.runs) - 1)


def calibration_error(tally: Tally) -> float | None:
    """ECE: the gap between stated and observed in each bin, weighted by the bin's attempts."""
    return _ratio(
        sum(abs(one.stated - one.passes) for one in tally.bins), sum(b.attempts for b in tally.bins)
    )


def worst_bin(tallies: Iterable[Tally]) -> tuple[float, float] | None:
    """Stated and observed in the well-filled bin where they differ most.

    Seeds are pooled first: the worst of ten small bins would measure chance.
    """
    pairs = []
    for bins in zip(*(tally.bins for tally in tallies), strict=True):
        attempts = sum(one.attempts for one in bins)
        if attempts >= WELL_FILLED:
            pairs.append((sum(b.stated for b in bins) / attempts, sum(b.passes for b in bins) / attempts))
    return max(pairs, key=lambda pair: abs(pair[0] - pair[1]), default=None)


def in_runs(runs: slice, count: str = "passes") -> Metric:
    """A rate over some runs, outside outages, which move from seed to seed and would hide the curve."""

    def rate(tally: Tally) -> float | None:
        part = Tally(runs=tally.runs[runs])
        return _ratio(part.total(count), part.total("tasks") - part.total("outage_tasks"))

    return rate


def late_change(tally: Tally) -> float | None:
    """The pass rate of the last two runs, less that of runs 3 and 4. A pair spans both environments."""
    early, late = in_runs(slice(2, 4))(tally), in_runs(slice(-2, None))(tally)
    return None if len(tally.runs) < 6 or early is None or late is None else late - early


@dataclass(frozen=True)
class Estimate:
    mean: float
    # Half the width of the 95% interval; one seed gives none.
    margin: float | None


def estimate(values: Sequence[float]) -> Estimate | None:
    if len(values) < 2:
        return Estimate(values[0], None) if values else None
    freedom = len(values) - 1
    # Past the table, this expansion is within 0.002 of the quantile.
    t = T_QUANTILES[freedom - 1] if freedom <= len(T_QUANTILES) else 1.96 + 2.373 / freedom + 3.0 / freedom**2
    return Estimate(statistics.fmean(values), t * statistics.stdev(values) / math.sqrt(len(values)))


def over_seeds(metric: Metric, tallies: BySeed) -> Estimate | None:
    return estimate([value for tally in tallies.values() if (value := metric(tally)) is not None])


def _pairs(metric: Metric, ours: BySeed, theirs: BySeed) -> list[tuple[float, float]]:
    pairs = [(metric(ours[seed]), metric(theirs[seed])) for seed in ours if seed in theirs]
    return [(first, second) for first, second in pairs if first is not None and second is not None]


def paired_difference(metric: Metric, ours: BySeed, theirs: BySeed) -> Estimate | None:
    return estimate([first - second for first, second in _pairs(metric, ours, theirs)])


def paired_ratio(metric: Metric, ours: BySeed, theirs: BySeed) -> Estimate | None:
    return estimate([first / second for first, second in _pairs(metric, ours, theirs) if second])
