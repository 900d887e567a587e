"""Time and peak memory of a command, in a process of its own."""

import contextlib
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click

COMMAND = (sys.executable, "-m", "forge_memory")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: int
    output: str = ""


@contextlib.contextmanager
def scratch() -> Iterator[tuple[Path, str]]:
    """Through the command, as a child inherits the peak memory of a parent that has loaded the model."""
    skill = f"bench_{secrets.token_hex(6)}"
    subprocess.run([*COMMAND, "skill", "create", skill], check=True, capture_output=True)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder), skill
    finally:
        subprocess.run([*COMMAND, "skill", "drop", skill, "--yes"], check=True, capture_output=True)


def cost_of(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Cost:
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        process = subprocess.Popen(command, stdout=output, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise click.ClickException(f"{' '.join(map(str, command))} exited with {process.returncode}.")
        output.seek(0)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak // 10**6, output.read())
