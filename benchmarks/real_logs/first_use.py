"""From a fresh install and an empty home to a playbook."""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from benchmarks.commands import Cost, cost_of

_ROOT = Path(__file__).parents[2]
_OF_THIS_MACHINE = ("FORGE_MEMORY_", "PYTHON", "XDG_", "RATTLER_")


def measure(data: Path) -> dict[str, Cost]:
    """The install is not timed. It compiles nothing ahead, so the first run pays for that too."""
    with tempfile.TemporaryDirectory() as name:
        folder, uv = Path(name), [sys.executable, "-m", "uv", "--quiet"]
        programs = folder / "venv" / "bin"
        subprocess.run([*uv, "venv", "--python", sys.executable, programs.parent], check=True)
        install = ["pip", "install", "--python", str(programs / "python"), "-c", "constraints.txt", "."]
        subprocess.run([*uv, *install, "--reinstall-package", "forge-memory"], cwd=_ROOT, check=True)
        with tarfile.open(data / "agent-logs" / "claude-code-streams.tar.xz") as archive:
            archive.extractall(folder / "logs", filter="data")
        (folder / "home").mkdir()
        environment = {key: os.environ[key] for key in os.environ if not key.startswith(_OF_THIS_MACHINE)}
        environment["HOME"] = str(folder / "home")
        learn: list[str | Path] = [programs / "forge-memory", "learn", folder / "logs", "--skill", "first"]
        try:
            return {"first run": cost_of(learn, environment), "second run": cost_of(learn, environment)}
        finally:
            subprocess.run([programs / "forge-memory", "down"], env=environment, capture_output=True)
