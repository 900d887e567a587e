"""Replay real agents' logs in order, and score Forge Memory's packets beside those of simple rivals."""

import argparse
import json
import sys
import time
from contextlib import nullcontext
from pathlib import Path

from benchmarks.data import DATA
from benchmarks.real_work import report, rivals
from benchmarks.real_work.logs import SETS, load
from benchmarks.real_work.product import on_scratch_skill
from benchmarks.real_work.replay import NewContestant, Result, replay

CONTESTANTS: dict[str, tuple[NewContestant, list[str]]] = {
    "forge-memory": (on_scratch_skill, list(SETS)),
    "replay": (lambda: nullcontext(rivals.Replay()), list(SETS)),
    "error-table": (lambda: nullcontext(rivals.ErrorTable()), ["coding"]),
    "files": (lambda: nullcontext(rivals.Files()), ["coding"]),
    "output-words": (lambda: nullcontext(rivals.OutputWords()), ["sql"]),
    "tool-names": (lambda: nullcontext(rivals.ToolNames()), ["office"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_work", description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--only", choices=CONTESTANTS, help="run one memory")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of data sets")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures here too")
    parser.add_argument("--show", type=int, metavar="N", help="print N packets a set, and the invented steps")
    options = parser.parse_args()

    results: dict[str, dict[str, Result]] = {}
    for work in options.sets:
        cases = load(options.data, work)
        for name, (new_contestant, sets) in CONTESTANTS.items():
            if work in sets and options.only in (None, name):
                started = time.monotonic()
                results.setdefault(work, {})[name] = replay(SETS[work], cases, new_contestant)
                print(f"{work}, {name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
    if not results:
        parser.error(f"{options.only} runs only on: {', '.join(CONTESTANTS[options.only][1])}")

    if options.show is not None:
        shown = options.only or "forge-memory"
        for work, entrants in results.items():
            print(f"## {work}, {shown}\n\n{report.samples(entrants[shown], options.show)}\n")
    print(report.table(results))
    if options.json:
        options.json.write_text(json.dumps(report.as_data(results), indent=2) + "\n")


if __name__ == "__main__":
    main()
