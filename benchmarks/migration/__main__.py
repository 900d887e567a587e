"""python -m benchmarks.migration migrate [SCALE...] | import [MEGABYTES...]"""

import json
from pathlib import Path
from typing import Any

import click

from benchmarks.commands import COMMAND, cost_of, scratch
from benchmarks.migration import generate
from forge_memory.cli.output import print_table

_COSTS = ("seconds", "client CPU seconds", "peak MB")


@click.group()
def main() -> None:
    """Time and peak memory of the real command, in a process of its own, on generated files."""


@main.command()
@click.argument("scales", nargs=-1, type=float)
def migrate(scales: tuple[float, ...]) -> None:
    """Migrate histories that are SCALE times the published one."""
    rows = []
    for scale in scales or (1, 3, 10):
        with scratch() as (folder, skill):
            generate.gemma_forge(folder, round(scale * generate.PUBLISHED_ATTEMPTS))
            report, costs = _measured(
                "migrate", folder / "memory.db", "--logs", folder / "runs", "--skill", skill
            )
            size = sum(path.stat().st_size for path in folder.rglob("*")) // 10**6
            rows.append(
                [scale, report["attempts"], report["logs"]["events"], size, report["verified"], *costs]
            )
    print_table(("scale", "attempts", "events", "MB", "verified", *_COSTS), rows)


@main.command("import")
@click.argument("sizes", nargs=-1, type=int)
def import_(sizes: tuple[int, ...]) -> None:
    """Import JSON lines, and one JSON array, of SIZE megabytes each."""
    rows = []
    for write in (generate.attempts_jsonl, generate.tau_bench_array):
        for size in sizes or (50, 1000):
            with scratch() as (folder, skill):
                write(folder / "input.json", size * 10**6)
                report, costs = _measured("import", folder / "input.json", "--skill", skill)
                rows.append([write.__name__, size, report["attempts"], *costs])
    print_table(("file", "MB", "attempts", *_COSTS), rows)


def _measured(*arguments: str | Path) -> tuple[Any, list[object]]:
    cost = cost_of([*COMMAND, *arguments, "--json"])
    return json.loads(cost.output), [round(cost.seconds), round(cost.cpu_seconds), cost.peak_mb]


if __name__ == "__main__":
    main()
