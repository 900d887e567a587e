"""Is memory helping? Only random withholding can say."""

import math
from collections.abc import Mapping
from dataclasses import replace

from forge_memory.core.records import Arm, LiftReport
from forge_memory.engine.listings.reading import reading
from forge_memory.engine.listings.runs import no_such_run, score_of, summaries
from forge_memory.postgres import packets
from forge_memory.postgres.context import Skill
from forge_memory.postgres.listings import runs

FEWEST_PER_ARM = 20
_RUNS_IN_TREND = 10
_Z = 1.96


def report(skill: Skill, run: str | None, reader: str | None = None) -> LiftReport:
    with reading(skill, None) as connection:
        if run is not None and not runs.exists(connection, run):
            raise no_such_run(run)
        rows = packets.holdout_outcomes(connection, run)
        scored = runs.scores_by_arm(connection, run) if rows else []
    arms = {(row.holdout, row.withheld): Arm(items=row.items, passed=row.passed) for row in rows}
    nobody = Arm(items=0, passed=0)
    found = estimate({p: (arms.get((p, False), nobody), arms.get((p, True), nobody)) for p, _ in arms})
    found = replace(found, scores={"withheld" if e.withheld else "served": score_of(e) for e in scored})
    if found.lift is not None:
        return found
    with reading(skill, reader) as connection:
        latest, total = runs.page(connection, ids=None if run is None else [run], limit=_RUNS_IN_TREND)
        return replace(found, trend=summaries(connection, latest)[::-1], earlier_runs=total - len(latest))


def estimate(strata: Mapping[float, tuple[Arm, Arm]]) -> LiftReport:
    """From (served, withheld) at each holdout probability.

    Pooling the arms would credit memory with any difference between runs that withheld much and little, so
    each probability is compared on its own, and the differences are averaged.
    """
    served, withheld = (_total([arms[i] for arms in strata.values()]) for i in (0, 1))
    usable = [(a, b) for a, b in strata.values() if a.items and b.items]
    if min(sum(arms[i].items for arms in usable) for i in (0, 1)) < FEWEST_PER_ARM:
        return LiftReport(
            served=served, withheld=withheld, lift=None, low=None, high=None, conclusion="too few to tell"
        )
    sizes = [a.items * b.items / (a.items + b.items) for a, b in usable]
    lift = centre = variance = 0.0
    for size, arms in zip(sizes, usable, strict=True):
        weight = size / sum(sizes)
        for sign, arm in zip((1, -1), arms, strict=True):
            # Agresti and Caffo's added pass and failure, shared among the strata, keep small samples honest.
            rate = (arm.passed + weight) / (arm.items + 2 * weight)
            lift += sign * weight * arm.passed / arm.items
            centre += sign * weight * rate
            variance += weight**2 * rate * (1 - rate) / (arm.items + 2 * weight)
    low, high = max(centre - _Z * math.sqrt(variance), -1.0), min(centre + _Z * math.sqrt(variance), 1.0)
    conclusion = "helps" if low > 0 else "hurts" if high < 0 else "no clear difference"
    return LiftReport(served=served, withheld=withheld, lift=lift, low=low, high=high, conclusion=conclusion)


def _total(arms: list[Arm]) -> Arm:
    return Arm(items=sum(arm.items for arm in arms), passed=sum(arm.passed for arm in arms))
