"""Bring trajectories in as a user would."""

import subprocess
import sys
from pathlib import Path

from forge_memory import AttemptRecord, Memory


def imported(memory: Memory, path: Path) -> list[AttemptRecord]:
    command = [sys.executable, "-m", "forge_memory", "import", str(path), "--skill", memory.skill]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return list(memory.attempts())
