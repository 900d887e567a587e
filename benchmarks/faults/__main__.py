"""Run the fault suite on servers of its own. Exits with 1 if a check fails."""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.faults import disks
from forge_memory.core.settings import Settings, silence_telemetry


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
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
    from benchmarks.faults import suite
    from benchmarks.faults.faults import FAULTS
    from benchmarks.faults.rig import rig

    shares = {kind: share for kind, (_, share) in FAULTS.items() if options.only in kind}
    if not shares:
        parser.error(f"no kind of fault has {options.only!r} in its name. There are: {'; '.join(FAULTS)}")
    result = suite.Result(skipped={kind: no_disks for kind in shares if no_disks and "full disk" in kind})
    shares = {kind: share for kind, share in shares.items() if kind not in result.skipped}
    kinds = suite.plan(shares, options.faults, random.Random(options.seed))
    with (
        tempfile.TemporaryDirectory() as home,
        rig(Path(home), programs, small_disks=not no_disks) as servers,
    ):
        suite.run(servers, kinds, options.seed, result)
    print(json.dumps(vars(result), indent=2) if options.json else result)
    sys.exit(1 if result.problems else 0)


if __name__ == "__main__":
    main()
