"""Time each dream in a process of its own, as a scheduled one runs, so that nothing is cached."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from benchmarks.dreaming.loading import load
from benchmarks.dreaming.workload import Workload
from benchmarks.scratch import scratch_memory
from forge_memory import Memory

Figures = dict[str, Any]

SHAPES = ("runs", "other items", "alike items")
"""How a history grows: by runs over the same items, or by items that share no steps with them, or all."""

_ATTEMPTS_AN_ITEM = 1.6


def growth(
    *, items: int = 270, runs: int = 5, times: int = 10, shapes: Sequence[str] = SHAPES, graph: bool = False
) -> dict[str, Figures]:
    """The dream after one more run: on `runs` runs ("base"), and on `times` that history in each shape."""
    figures = {"base": _after_one_run(items, runs, [], graph)}
    for shape in shapes:
        if shape == "runs":
            figures[shape] = _after_one_run(items, runs * times, [], graph)
        else:
            alike = shape == "alike items"
            others = [Workload(items=items, runs=runs, site=site, alike=alike) for site in range(1, times)]
            figures[shape] = _after_one_run(items, runs, others, graph)
    return figures


def first_dream(attempts: int, *, runs: int = 25) -> Figures:
    """Over about this many attempts. The runs stay as many, and the items grow."""
    with scratch_memory("dreaming") as memory:
        items = max(round(attempts / runs / _ATTEMPTS_AN_ITEM), 3)
        return {"history": load(memory, Workload(items=items, runs=runs).runs()), **_apart(memory, False)}


def _after_one_run(items: int, runs: int, others: Sequence[Workload], graph: bool) -> Figures:
    *before, last = Workload(items=items, runs=runs + 1).runs()
    with scratch_memory("dreaming") as memory:
        history = load(memory, before) + sum(load(memory, each.runs()) for each in others)
        first = _apart(memory, graph)
        load(memory, [last])
        figures = {"history": history, **_apart(memory, graph), "first": first}
        if graph:
            from forge_memory.graph.sync import drop_group

            drop_group(memory._skill.settings, memory.skill)
    return figures


def _apart(memory: Memory, graph: bool) -> Figures:
    command = [sys.executable, "-m", __name__, memory.skill, *(["graph"] if graph else [])]
    figures: Figures = json.loads(subprocess.check_output(command))
    return figures


def _timed(work: Callable[[], object]) -> Figures:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}


def _dream(skill: str, graph: bool) -> Figures:
    """CPU time is the client's. The embedding model is loaded beforehand."""
    with Memory(skill, create=False) as memory:
        embed, reports, embedding = memory._skill.embed, [], []
        embed(["warm"])

        def timed_embed(texts: Sequence[str]) -> Any:
            start, vectors = time.process_time(), embed(texts)
            embedding.append((len(texts), time.process_time() - start))
            return vectors

        memory._skill.embed = timed_embed  # type: ignore[method-assign]
        figures = _timed(lambda: reports.append(memory._consolidate()))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return figures | {
            "attempts": reports[0].attempts,
            "changes": len(reports[0].changes),
            "embedded": sum(count for count, _ in embedding),
            "embedding_cpu_seconds": sum(seconds for _, seconds in embedding),
            "peak_mb": peak // 10**6,
            "graph": _timed(memory._update_graph) if graph else None,
        }


if __name__ == "__main__":
    print(json.dumps(_dream(sys.argv[1], "graph" in sys.argv[2:])))
