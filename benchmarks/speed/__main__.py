"""Run Forge Memory beside its peers, and print each target with its ratio: python -m benchmarks.speed"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.locomo.loading import load
from benchmarks.speed import (
    contest,
    crowd,
    histories,
    report,
    results,
    servers,
    starting,
    stores,
    tenfold,
    undreamt,
)
from benchmarks.speed.processes import ROOT, NotRunError
from benchmarks.speed.systems import PRODUCT, TITLES

SECTIONS = (
    "imports",
    "locomo",
    "timing",
    "recall-scale",
    "recall-history",
    "recall-backlog",
    "recall-memory",
    "cold",
    "server",
    "fact-scale",
    "next-dream",
    "first-dream",
)


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--locomo", type=Path, metavar="PATH", help="locomo10.json, gzipped or not")
    parser.add_argument(
        "--only", nargs="+", default=[], choices=[*SECTIONS, *TITLES], metavar="NAME",
        help=f"sections ({', '.join(SECTIONS)}), systems ({', '.join(TITLES)}), or both",
    )  # fmt: skip
    parser.add_argument("--size", type=int, default=10_000, help="memories and lessons (default: 10,000)")
    parser.add_argument("--rounds", type=int, default=10, help="of 20 calls each (default: 10)")
    parser.add_argument(
        "--results", type=Path, metavar="PATH", help="default: speed/results.json in the home"
    )
    parser.add_argument(
        "--against",
        type=Path,
        metavar="FOLDER",
        help="another checkout, which `server` and `cold` run by turns",
    )
    parser.add_argument("--json", action="store_true", help="print the results file")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--load", action="store_true", help="only load the stores that timing needs")
    instead.add_argument("--report", action="store_true", help="only print what was measured before")
    instead.add_argument("--drop", action="store_true", help="only drop the systems' stores")
    options = parser.parse_args(arguments)
    if options.size < 100 or options.rounds < 1:
        parser.error("--size must be 100 or more, and --rounds 1 or more")
    if "locomo" in options.only and not options.locomo:
        parser.error("the section locomo needs --locomo PATH")
    if options.against and not (options.against / "benchmarks" / "speed").is_dir():
        parser.error(f"{options.against} is no checkout of Forge Memory that has this benchmark")
    if options.results and not options.results.parent.is_dir():
        parser.error(f"there is no folder {options.results.parent} for the results")
    options.systems = [name for name in TITLES if name in options.only] or [*TITLES]
    options.sections = [name for name in SECTIONS if name in options.only] or [
        name for name in SECTIONS if name in ("locomo", "timing") or PRODUCT in options.systems
    ]
    return options


def measures(options: argparse.Namespace) -> dict[str, Callable[[], dict[str, Any]]]:
    size, rounds, systems = options.size, 0 if options.load else options.rounds, options.systems
    sections: dict[str, Callable[[], dict[str, Any]]] = {
        "timing": lambda: contest.timing(systems, size, rounds),
        "recall-scale": lambda: tenfold.measure(size, rounds),
        "recall-history": lambda: histories.measure(size, rounds),
    }
    if options.load:
        return sections
    if options.locomo:
        conversations = load(options.locomo)
        sections["locomo"] = lambda: {system: contest.locomo(system, conversations) for system in systems}
    return sections | {
        "imports": starting.imports,
        "recall-backlog": lambda: undreamt.backlog(rounds),
        "recall-memory": undreamt.footprint,
        "cold": lambda: starting.cold(rounds, options.against),
        "server": lambda: crowd.measure(size, rounds, options.against),
        "fact-scale": lambda: _output_of(
            "benchmarks.facts.scale", f"--base={size}", f"--large={size * 10}", f"--users={size // 10}"
        ),
        "next-dream": lambda: _output_of("benchmarks.dreaming", "growth"),
        "first-dream": lambda: dict(
            zip(
                ("small", "large"),
                _output_of("benchmarks.dreaming", "first", f"{size}", f"{size * 10}"),
                strict=True,
            )
        ),
    }


def _output_of(module: str, *arguments: str) -> Any:
    """In a process of its own, since it measures its memory."""
    done = subprocess.run(
        [sys.executable, "-m", module, *arguments, "--json"], cwd=ROOT, stdout=subprocess.PIPE
    )
    if done.returncode:
        raise NotRunError(f"{module} ended with the status {done.returncode}")
    return json.loads(done.stdout)


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse(arguments)
    if options.drop:
        for system in options.systems:
            servers.drop(system)
        return
    path = options.results or stores.folder() / "results.json"
    results.read(path)  # A wrong file is refused before the work.
    measure = measures(options)
    for section in (name for name in options.sections if name in measure and not options.report):
        stores.tell(f"== {section}")
        if options.load:
            stores.tell(json.dumps(measure[section]()))
        else:
            results.take(path, section, measure[section])
    if not options.load:
        found = results.read(path)
        print(json.dumps(found, indent=1) if options.json else report.markdown(found))


if __name__ == "__main__":
    main()
