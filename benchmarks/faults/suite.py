"""Deal faults out over skills, and check each skill when its share is done."""

import random
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.faults import checks
from benchmarks.faults.faults import FAULTS, Round
from benchmarks.faults.ledger import Ledger
from benchmarks.faults.rig import Rig

_FAULTS_PER_SKILL = 100
_MOST_TRIES = 30


@dataclass
class Result:
    """Of the skills that have been checked."""

    faults: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, str] = field(default_factory=dict)
    calls: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    seconds: int = 0

    def __str__(self) -> str:
        lines = [f"{self.faults[kind]:>6}  {kind}" for kind in FAULTS if kind in self.faults]
        lines += (f"Skipped {kind}: {why}." for kind, why in self.skipped.items())
        lines.append("Calls: " + ", ".join(f"{count} {what}" for what, count in self.calls.items()) + ".")
        lines += self.problems
        total = f"{self.faults.total()} faults and {len(self.problems)} problems, in {self.seconds} s."
        return "\n".join([*lines, total])


def plan(shares: Mapping[str, int], total: int, dice: random.Random) -> list[str]:
    whole = sum(shares.values())
    kinds = [kind for kind, share in shares.items() for _ in range(max(1, round(share * total / whole)))]
    dice.shuffle(kinds)
    return kinds


def run(rig: Rig, kinds: Sequence[str], seed: int, result: Result) -> None:
    began, dice = time.monotonic(), random.Random(seed)
    for start in range(0, len(kinds), _FAULTS_PER_SKILL):
        this, struck = Round(rig, f"s{abs(seed)}r{start}", dice), []
        try:
            for kind in kinds[start : start + _FAULTS_PER_SKILL]:
                if any(_strike(this, kind) for _ in range(_MOST_TRIES)):
                    struck.append(kind)
                else:
                    result.problems.append(f"missed: {kind} never struck")
                print(f"{time.monotonic() - began:7.1f} s  {kind}", file=sys.stderr)
        finally:
            this.end()
        ledger = Ledger.read(this.ledger)
        result.problems += checks.problems(this.memory, ledger)
        result.faults.update(struck)
        result.calls.update(ledger.counts)
        result.seconds = round(time.monotonic() - began)
        print(result, file=sys.stderr)


def _strike(this: Round, kind: str) -> bool:
    has_struck = FAULTS[kind][0](this)
    this.settle()
    return has_struck
