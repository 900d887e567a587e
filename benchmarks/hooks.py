"""Time the installed Claude Code hooks, from the start of their shell to its exit.

Run `python -m benchmarks.hooks`. It uses a scratch repository and a scratch skill.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scratch import scratch_memory
from forge_memory import Memory
from forge_memory.hooks import installing
from forge_memory.hooks.agent_settings import SETTINGS_FILE

_PARTS = ("cart", "invoice", "login", "search", "export", "upload", "report", "refund", "profile", "webhook")
_FAULTS = ("KeyError", "TypeError", "TimeoutError", "AssertionError", "ValueError", "ImportError", "OSError")


def _task(number: int) -> tuple[str, str, str]:
    """A prompt, a failure and the file to mend."""
    part, fault = _PARTS[number % len(_PARTS)], _FAULTS[number % len(_FAULTS)]
    failure = f"FAILED tests/test_{part}.py::test_case_{number} - {fault}: in the {part} handler"
    return f"Fix the {fault} in the {part} handler", failure, f"shop/{part}.py"


def _prepare(root: Path, memory: Memory, attempts: int, files: int) -> None:
    for number in range(files):
        file = root / ("tests" if number % 4 == 0 else "shop") / f"module_{number}.py"
        file.parent.mkdir(exist_ok=True)
        file.touch()
    for command in (["init", "--quiet"], ["add", "."]):
        subprocess.run(["git", *command], cwd=root, check=True)
    with memory.run({"repository": root.name}) as run:
        for number in range(attempts):
            prompt, failure, path = _task(number)
            run.item(number, f"{prompt} | {failure}").record([f"sed -i 's/old/new_{number}/' {path}"], True)
    memory.dream(graph=False)


def _round(root: Path, number: int) -> list[tuple[str, str, dict[str, Any]]]:
    prompt, failure, path = _task(number)
    tests = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
    other = {"tool_name": "Bash", "tool_input": {"command": f"python {path}"}}
    edit = {"file_path": str(root / path), "old_string": "old", "new_string": f"newer_{number}"}
    return [
        ("first prompt", "UserPromptSubmit", {"prompt": prompt}),
        ("red tests", "PostToolUseFailure", {**tests, "error": f"Exit code 1\n{failure}"}),
        ("failed command", "PostToolUseFailure", {**other, "error": failure.partition(" - ")[2]}),
        ("edit", "PostToolUse", {"tool_name": "Edit", "tool_input": edit}),
        ("green tests", "PostToolUse", {**tests, "tool_response": {"stdout": "1 passed"}}),
        ("end of a turn", "Stop", {}),
        ("later prompt", "UserPromptSubmit", {"prompt": _task(number + 1)[0]}),
    ]


def _fire(root: Path, event: str, fields: dict[str, Any]) -> tuple[float, bool]:
    """The milliseconds, and whether a packet came."""
    command = json.loads((root / SETTINGS_FILE).read_bytes())["hooks"][event][0]["hooks"][0]
    payload = json.dumps({"session_id": "bench", "cwd": str(root), "hook_event_name": event, **fields})
    start = time.perf_counter()
    done = subprocess.run(["sh", "-c", command["command"]], input=payload.encode(), capture_output=True)
    return 1000 * (time.perf_counter() - start), bool(done.stdout)


def _measure(root: Path, rounds: int) -> None:
    start, prompt = time.perf_counter(), {"prompt": _task(0)[0]}
    first, served = _fire(root, "UserPromptSubmit", prompt)
    while not served:
        if time.perf_counter() - start > 120:
            raise SystemExit(f"No packet came: {installing.status(root)}")
        _, served = _fire(root, "UserPromptSubmit", prompt)
    print(
        f"Cold: the first hook took {first:.0f} ms; a packet came after {time.perf_counter() - start:.1f} s."
    )
    results = defaultdict(list)
    for number in range(rounds):
        for name, event, fields in _round(root, number):
            session = {"session_id": f"round-{number}", "transcript_path": str(root / f"{number}.jsonl")}
            results[name].append(_fire(root, event, fields | session))
    print("| Hook | Median ms | 95th percentile | Slowest | With a packet |\n|---|---|---|---|---|")
    for name, samples in results.items():
        median, high, most = np.percentile([time for time, _ in samples], [50, 95, 100])
        print(
            f"| {name} | {median:.0f} | {high:.0f} | {most:.0f} | {sum(s for _, s in samples)} of {rounds} |"
        )
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=500, help="Stored beforehand.")
    parser.add_argument("--files", type=int, default=2_000, help="In the repository; a quarter are tests.")
    parser.add_argument("--rounds", type=int, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, scratch_memory("hooks") as memory:
        root = Path(folder).resolve()
        _prepare(root, memory, options.attempts, options.files)
        try:
            installing.install(root, skill=memory.skill, test_command="pytest")
            _measure(root, options.rounds)
        finally:
            installing.uninstall(root)


if __name__ == "__main__":
    main()
