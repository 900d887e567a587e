"""What a new process pays: the modules that it loads, and the time to its first recall."""

import json
import secrets
import subprocess
import sys
import time
from statistics import median
from typing import Any

from benchmarks.speed import lessons, stores
from benchmarks.speed.processes import ROOT
from benchmarks.speed.vectors import Embedder

HEAVY = ("prefect", "graphiti_core", "neo4j", "openai", "onnxruntime")
LIGHT = {"import forge_memory": ("-c", "import forge_memory"), "--help": ("-m", "forge_memory", "--help")}
_COLD_STARTS = 5
_FIRST_RECALL = """
import json, sys, time
skill, environment, id, title = json.loads(sys.argv[1])
from forge_memory import Memory
imported = time.time()
item = Memory(skill).run(environment).item(id, title)
opened = time.time()
item.recall()
print(json.dumps([imported, opened, time.time()]))
"""


def heavy_modules(*arguments: str) -> list[str]:
    """Those that Python loads when it is given these arguments."""
    report = _python("-X", "importtime", *arguments).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    return [name for name in HEAVY if name in loaded]


def imports() -> dict[str, Any]:
    return {name: heavy_modules(*arguments) for name, arguments in LIGHT.items()}


def cold(size: int) -> dict[str, Any]:
    """Medians, in milliseconds. The servers are running, and the files are in the system's cache."""
    skill = stores.lesson_store(size, Embedder(stores.folder())).skill
    tasks, starts = lessons.tasks(lessons.families_for(size), secrets.token_hex(4)), []
    for _ in range(_COLD_STARTS):
        task, began = next(tasks), time.time()
        given = json.dumps([skill, lessons.ENVIRONMENTS[0], task.id, task.title])
        imported, opened, recalled = json.loads(_python("-c", _FIRST_RECALL, given).stdout)
        starts.append((recalled - began, imported - began, opened - imported, recalled - opened))
    names = ("whole", "import", "open", "recall")
    return {name: median(each[part] for each in starts) * 1000 for part, name in enumerate(names)}


def _python(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, check=True)
