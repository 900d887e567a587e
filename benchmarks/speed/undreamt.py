"""What attempts that wait for a dream cost a recall, in time and in memory. The work is a simulation."""

import gc
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

import psutil

from benchmarks.dreaming.loading import load
from benchmarks.scratch import scratch_memory
from benchmarks.speed import stores
from benchmarks.speed.figures import Step, interleaved
from benchmarks.speed.vectors import Embedder
from dream.model import Action, Attempt, Item, item_key
from forge_memory import Memory

_LIKE_TASKS, _FEW_TRIES, _MANY_TRIES = 20, 10, 100
_LONG_TASKS = 130
_START = datetime(2025, 1, 1, tzinfo=UTC)


def backlog(rounds: int) -> dict[str, Any]:
    """Warm recalls of one task, after few and after many tries at each of twenty like it."""
    embedder = Embedder(stores.folder())

    def step(memory: Memory) -> Step:
        item = memory.run().item("ticket-0")
        return lambda _: {"recall": [embedder.timed(item.recall) for _ in range(2)]}

    with scratch_memory("backlog") as small, scratch_memory("backlog") as large:
        held = {
            name: load(memory, (list(_tries(_LIKE_TASKS, run, steps=30)) for run in range(tries)))
            for name, memory, tries in (("small", small, _FEW_TRIES), ("large", large, _MANY_TRIES))
        }
        times, _ = interleaved({"small": step(small), "large": step(large)}, rounds)
    return {"like tasks": {name: {"held": held[name], **times[name]} for name in held}}


def footprint() -> dict[str, Any]:
    """How much a new process grows as it recalls for tasks whose attempts have 500 steps and 2 MB."""
    with scratch_memory("footprint") as memory:
        load(memory, ([each] for each in _tries(_LONG_TASKS, 0, steps=500, printed=4000)))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return {"tasks": _LONG_TASKS, "grown_mb": process.submit(_growth, memory.skill).result()}


def _growth(skill: str) -> float:
    """At its peak, counted from a first recall that has loaded the model."""
    memory, process = Memory(skill), psutil.Process()
    memory.recall("Load the model.")
    gc.collect()
    run, sizes = memory.run(), [process.memory_info().rss]
    for number in range(_LONG_TASKS):
        run.item(f"ticket-{number}").recall()
        sizes.append(process.memory_info().rss)
    return float(max(sizes) - sizes[0]) / 1e6


def _tries(tasks: int, run: int, *, steps: int, printed: int = 0) -> Iterator[Attempt]:
    """One at each task. No two run the same steps."""
    for number in range(tasks):
        dice, id = Random(f"{run} {number}"), f"ticket-{number}"
        passed = dice.random() < 0.4
        yield Attempt(
            id=f"{id}-{run}",
            item=Item(key=item_key(id, None), id=id, title=f"Mend the totals of report {number}"),
            run=f"run-{run}",
            environment="{}",
            at=_START + timedelta(hours=run, seconds=number),
            passed=passed,
            actions=tuple(
                Action(
                    command=_command(dice),
                    ok=True if printed else None,
                    output=dice.randbytes(printed // 2).hex(),
                )
                for _ in range(steps)
            ),
            output="" if passed else "1 failed",
        )


def _command(dice: Random) -> str:
    file = f"reports/part{dice.randrange(10**5)}.py"
    lines = "".join(f"total_{dice.randrange(999)} = add({dice.randrange(999)})\n" for _ in range(20))
    edits = f"tee {file} <<'END'\n{lines}END", f"sed -i s/row{dice.randrange(10**4)}/cell/ {file}"
    return dice.choice((f"head -40 {file}", f"rg total {file}", "make test", *edits))
