"""python -m benchmarks.faults [--faults 1000] [--seed 1] [--json]. Exits with 1 if a check fails."""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.faults import disks
from forge_memory._settings import Settings, silence_telemetry

if TYPE_CHECKING:
    from benchmarks.faults.rig import Rig

_FAULTS_PER_SKILL = 100
_MOST_TRIES = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000, help="each kind comes at least once")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="only the kinds whose names hold this text")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    no_disks = disks.enter_own_namespace()
    silence_telemetry()
    programs = Settings.from_environment()
    for name in [name for name in os.environ if name.startswith("FORGE_MEMORY_")]:
        del os.environ[name]

    # These may start threads, after which a process cannot change its namespace.
    from benchmarks.faults.faults import FAULTS
    from benchmarks.faults.rig import rig

    dice, began = random.Random(options.seed), time.monotonic()
    shares = {kind: share for kind, (_, share) in FAULTS.items() if options.only in kind}
    skipped = {kind: no_disks for kind in shares if no_disks and "full disk" in kind}
    plan = _plan({kind: shares[kind] for kind in shares if kind not in skipped}, options.faults, dice)
    struck: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    found: list[str] = []
    with (
        tempfile.TemporaryDirectory() as home,
        rig(Path(home), programs, small_disks=not no_disks) as servers,
    ):
        os.environ.update(servers.settings())
        for start in range(0, len(plan), _FAULTS_PER_SKILL):
            kinds = plan[start : start + _FAULTS_PER_SKILL]
            problems = _run_round(
                servers, f"s{options.seed}r{start}".replace("-", "_"), kinds, dice, struck, counts
            )
            found += problems
            so_far = f"{struck.total()} faults, {counts['acknowledged']} writes, {len(found)} problems"
            print(f"{time.monotonic() - began:.0f} s: {so_far}", *problems, sep="\n", file=sys.stderr)
    result = {
        "faults": {kind: struck[kind] for kind in shares if kind not in skipped},
        "skipped": skipped,
        "calls": dict(counts),
        "problems": found,
        "seconds": round(time.monotonic() - began),
    }
    print(json.dumps(result, indent=2) if options.json else _told(result))
    sys.exit(1 if found else 0)


def _plan(shares: dict[str, int], total: int, dice: random.Random) -> list[str]:
    whole = sum(shares.values())
    plan = [kind for kind, share in shares.items() for _ in range(max(1, round(share * total / whole)))]
    dice.shuffle(plan)
    return plan


def _run_round(
    servers: "Rig",
    skill: str,
    kinds: Sequence[str],
    dice: random.Random,
    struck: Counter[str],
    counts: Counter[str],
) -> list[str]:
    from benchmarks.faults import checks
    from benchmarks.faults.faults import FAULTS, Round
    from benchmarks.faults.ledger import Ledger

    this, missed = Round(servers, skill, dice), []
    try:
        for kind in kinds:
            for _ in range(_MOST_TRIES):
                has_struck = FAULTS[kind][0](this)
                this.settle()
                if has_struck:
                    struck[kind] += 1
                    break
            else:
                missed.append(f"missed: {kind} never struck")
    finally:
        this.end()
    ledger = Ledger.read(this.ledger)
    counts.update(ledger.counts)
    return missed + checks.problems(this.memory, ledger)


def _told(result: dict[str, Any]) -> str:
    lines = [f"{count:>6}  {kind}" for kind, count in result["faults"].items()]
    lines += (f"Skipped {kind}: {why}." for kind, why in result["skipped"].items())
    lines.append("Calls: " + ", ".join(f"{count} {what}" for what, count in result["calls"].items()) + ".")
    return "\n".join([*lines, f"{len(result['problems'])} problems, in {result['seconds']} s."])


if __name__ == "__main__":
    main()
