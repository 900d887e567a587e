"""The results file, which each section updates as it ends."""

import json
import os
import platform
import re
import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from benchmarks.speed import servers
from benchmarks.speed.processes import ROOT, NotRunError


def read(path: Path) -> dict[str, Any]:
    try:
        results = json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError):
        results = None
    if not isinstance(results, dict):
        raise SystemExit(f"{path} does not hold this command's results. Give another --results.")
    return results


def take(path: Path, section: str, measure: Callable[[], dict[str, Any]]) -> None:
    """Times are compared only within a run, so a section is replaced whole. LoCoMo's scores add up."""
    run = {"at": datetime.now(UTC).isoformat(), "commit": _commit(), "load": round(os.getloadavg()[0], 1)}
    start = time.monotonic()
    try:
        figures = measure()
    except NotRunError as error:
        figures, run["not_run"] = {}, str(error)
    run["seconds"] = round(time.monotonic() - start)
    with FileLock(f"{path}.lock"):
        results = read(path)
        results[section] = (results.get(section, {}) if section == "locomo" else {}) | figures
        results.setdefault("runs", {})[section] = run
        results["machine"] = _machine()
        draft = path.with_name(f"{path.name}.part")
        draft.write_text(json.dumps(results, indent=1))
        draft.replace(path)


def _commit() -> str:
    try:
        return subprocess.check_output(
            ["git", "describe", "--always", "--dirty"], cwd=ROOT, text=True
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def _machine() -> list[str]:
    described = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", described.read_text()) if described.exists() else None
    memory = psutil.virtual_memory().total / 2**30
    processor = model[1] if model else platform.machine()
    return [
        f"{os.cpu_count()} CPUs ({processor}), {memory:.0f} GiB, {platform.system()}",
        f"Python {platform.python_version()}, onnxruntime {version('onnxruntime')}",
        servers.describe(),
    ]
