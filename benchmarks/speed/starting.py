"""What a new process pays: the modules that it loads, and the time to its first recall."""

import itertools
import json
import os
import secrets
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.speed import lessons, servers, stores
from benchmarks.speed.processes import ROOT, NotRunError

HEAVY = ("prefect", "graphiti_core", "neo4j", "openai", "onnxruntime")
LIGHT = {"import forge_memory": ("-c", "import forge_memory"), "--help": ("-m", "forge_memory", "--help")}
_TASKS = ("a known task", "a new task")
_PARTS = ("whole", "import", "open", "recall", "cpu")
_FAMILIES = 100
# Each checkout has a skill of its own, since their formats may differ.
_LOAD = """
import sys
from benchmarks.speed import lessons
from forge_memory import Memory
lessons.learn(Memory(sys.argv[1]), range(int(sys.argv[2])))
"""
_FIRST_RECALL = """
import json, sys, time
skill, environment, id, title = json.loads(sys.argv[1])
from forge_memory import Memory
imported = time.time()
item = Memory(skill).run(environment).item(id, title)
opened = time.time()
item.recall()
print(json.dumps([imported, opened, time.time(), time.process_time()]))
"""


def heavy_modules(*arguments: str) -> list[str]:
    """Those that Python loads when it is given these arguments."""
    command = [sys.executable, "-X", "importtime", *arguments]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    return [name for name in HEAVY if name in loaded]


def imports() -> dict[str, Any]:
    return {name: heavy_modules(*arguments) for name, arguments in LIGHT.items()}


def cold(rounds: int, against: Path | None = None) -> dict[str, Any]:
    """Medians, in milliseconds, with the servers running. Only a new task needs the embedding model."""
    checkouts = {"ours": ROOT} | ({"against": against.resolve()} if against else {})
    starts: dict[str, dict[str, list[list[float]]]] = {kind: defaultdict(list) for kind in _TASKS}
    skills = {name: f"{stores.PREFIX}lessons_cold_{secrets.token_hex(4)}" for name in checkouts}
    try:
        for name, checkout in checkouts.items():
            _python("-c", _LOAD, skills[name], str(_FAMILIES), checkout=checkout)
        # The first round writes the bytecode, and is not counted.
        for number, kind in itertools.product(range(1 + rounds), _TASKS):
            task = lessons.task(number % _FAMILIES, 0 if kind == _TASKS[0] else f"new {number}")
            for name in list(checkouts)[:: -1 if number % 2 else 1]:
                starts[kind][name].append(_start(checkouts[name], skills[name], task))
    finally:
        for skill in skills.values():
            servers.drop_skills(skill)
    return {
        kind: {
            name: dict(zip(_PARTS, map(median, zip(*times[1:], strict=True)), strict=True))
            for name, times in by_checkout.items()
        }
        for kind, by_checkout in starts.items()
    }


def _start(checkout: Path, skill: str, task: lessons.Task) -> list[float]:
    given, began = json.dumps([skill, lessons.ENVIRONMENTS[0], task.id, task.title]), time.time()
    printed = _python("-c", _FIRST_RECALL, given, checkout=checkout).stdout
    imported, opened, recalled, cpu = json.loads(printed)
    parts = recalled - began, imported - began, opened - imported, recalled - opened, cpu
    return [each * 1000 for each in parts]


def _python(*arguments: str, checkout: Path) -> subprocess.CompletedProcess[str]:
    """With bytecode, as an installed package has, though none is written into the checkout."""
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(stores.folder() / "bytecode")}
    settings = {"PYTHONPATH": str(checkout), **bytecode}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=checkout, env=os.environ | settings, capture_output=True, text=True
    )
    if done.returncode:
        raise NotRunError(f"Python failed in {checkout}: {done.stderr.strip()[-300:]}")
    return done
