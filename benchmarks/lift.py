"""A simulation: does the interval that `report` gives cover the true lift at its stated rate?"""

import statistics
from collections import defaultdict
from random import Random

from benchmarks.bars import plot_bars
from benchmarks.data import parser_with_data
from forge_memory import LiftReport
from forge_memory.core.records import Arm
from forge_memory.engine.lift import estimate

# The same items in each run. The one that withholds most is hardest, which fools a pooled comparison.
_RUNS = ((0.5, 0.6), (0.2, 1.0), (0.2, 1.0))
_ATTEMPTS = 3


def simulate(dice: Random, *, items: int, lift: float) -> LiftReport:
    """Memory raises each item's chance of passing by `lift`."""
    eases = [dice.betavariate(0.7, 1.5) for _ in range(items)]
    outcomes: dict[tuple[float, bool], list[bool]] = defaultdict(list)
    for holdout, run_ease in _RUNS:
        for ease in eases:
            withheld = dice.random() < holdout
            unaided = (1 - (1 - ease * run_ease) ** _ATTEMPTS) * (1 - lift)
            outcomes[holdout, withheld].append(dice.random() < unaided + (0 if withheld else lift))
    arms = {key: Arm(items=len(passed), passed=sum(passed)) for key, passed in outcomes.items()}
    return estimate({holdout: (arms[holdout, False], arms[holdout, True]) for holdout, _ in _RUNS})


def main() -> None:
    options = parser_with_data(__doc__).parse_args()
    dice, coverage = Random(0), {}
    print("| Items a run | True lift | Interval covers it | Says it helps |\n|---|---|---|---|")
    for items in (60, 270):
        for lift in (0.0, 0.1):
            reports = [simulate(dice, items=items, lift=lift) for _ in range(4000)]
            covered = statistics.mean(r.low <= lift <= r.high for r in reports if r.low and r.high)
            helps = statistics.mean(report.conclusion == "helps" for report in reports)
            print(f"| {items} | {lift:.0%} | {covered:.1%} | {helps:.1%} |")
            coverage[f"{items} items, lift {lift:.0%}"] = 100 * covered
    if options.plot:
        plot_bars(options.plot, {"How often the 95% interval covers the true lift": coverage}, "%.1f%%")


if __name__ == "__main__":
    main()
