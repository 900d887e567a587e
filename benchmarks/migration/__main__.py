"""python -m benchmarks.migration migrate [SCALE...] | import [MEGABYTES...]"""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from benchmarks.migration import generate
from forge_memory.cli.output import print_table

_COMMAND = (sys.executable, "-m", "forge_memory")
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
        with _scratch() as (folder, skill):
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
            with _scratch() as (folder, skill):
                write(folder / "input.json", size * 10**6)
                report, costs = _measured("import", folder / "input.json", "--skill", skill)
                rows.append([write.__name__, size, report["attempts"], *costs])
    print_table(("file", "MB", "attempts", *_COSTS), rows)


@contextlib.contextmanager
def _scratch() -> Iterator[tuple[Path, str]]:
    """Through the command, as a child inherits the peak memory of a parent that has loaded the model."""
    skill = f"bench_{secrets.token_hex(6)}"
    subprocess.run([*_COMMAND, "skill", "create", skill], check=True, capture_output=True)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder), skill
    finally:
        subprocess.run([*_COMMAND, "skill", "drop", skill, "--yes"], check=True, capture_output=True)


def _measured(*arguments: str | Path) -> tuple[Any, list[object]]:
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([*_COMMAND, *arguments, "--json"], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise click.ClickException(f"forge-memory {arguments[0]} exited with {process.returncode}.")
        output.seek(0)
        report = json.load(output)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return report, [
        round(time.perf_counter() - started),
        round(usage.ru_utime + usage.ru_stime),
        peak // 10**6,
    ]


if __name__ == "__main__":
    main()
