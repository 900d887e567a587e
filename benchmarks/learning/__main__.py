"""Run a scripted agent through a simulated world with each memory, and compare how they learn."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.learning.agent import AgentParameters
from benchmarks.learning.memories import ABLATIONS, BASELINES, NAMES, PRODUCT
from benchmarks.learning.report import markdown
from benchmarks.learning.results import load, save
from benchmarks.learning.trials import run_trials
from benchmarks.learning.world import WorldParameters


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=positive, default=5, help="how many worlds, from seed 0 (default: %(default)s)")
    add("--runs", type=positive, default=WorldParameters.runs, help="runs in each (default: %(default)s)")
    add("--tasks", type=positive, default=WorldParameters.tasks, help="tasks a run (default: %(default)s)")
    add(
        "--only",
        nargs="*",
        choices=NAMES,
        metavar="NAME",
        help=f"run just these, or with no name just report on --json: {', '.join(NAMES)}",
    )
    add(
        "--ablations",
        action="store_true",
        help="also run the product with each stage off, and never dreaming",
    )
    add("--jobs", type=positive, default=1, help="processes (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="keep results here; memories not run now are read from it")
    add("--plot", type=Path, metavar="FILE", help="draw the curves as a PNG")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = build_parser()
    options = parser.parse_args(argv)
    world, agent = WorldParameters(runs=options.runs, tasks=options.tasks), AgentParameters()
    for path in (options.json, options.plot):
        if path and not path.parent.is_dir():
            parser.error(f"{path.parent} is not a folder")
    try:
        results = load(options.json, world, agent) if options.json else {}
    except ValueError as error:
        parser.error(str(error))

    chosen = [*BASELINES, PRODUCT] if options.only is None else options.only
    names = dict.fromkeys([*chosen, *(ABLATIONS if options.ablations else ())])
    seeds = range(options.seeds)
    trials = [(name, seed) for name in names for seed in seeds]
    for (name, seed), tally in zip(trials, run_trials(world, agent, trials, options.jobs), strict=True):
        if seed == 0:
            # Seeds left from before may come from other code, and must not mix with the new ones.
            results[name] = {}
        results[name][seed] = tally
        print(f"{name}, seed {seed}: done", file=sys.stderr)
        if options.json:
            save(options.json, world, agent, results)

    shown = {
        name: {seed: results[name][seed] for seed in seeds if seed in results[name]}
        for name in NAMES
        if name in results
    }
    if not shown:
        parser.error("nothing to report: name a memory after --only, or a results file with --json")
    print(markdown(shown))
    if options.plot:
        # Imported here because matplotlib is an extra.
        from benchmarks.learning.plot import draw

        draw(shown, options.plot)


if __name__ == "__main__":
    main()
