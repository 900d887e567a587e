"""Time each dream in a process of its own, as a scheduled one runs, so that nothing is cached."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from benchmarks.dreaming.loading import load
from benchmarks.dreaming.workload import Workload
from benchmarks.scratch import scratch_memory
from forge_memory import DreamReport, Memory
from forge_memory.engine.dreaming import consolidate, update_graph
from forge_memory.engine.transaction import dream_transaction
from forge_memory.postgres.dreams import claim_pending

Figures = dict[str, Any]

SHAPES = ("runs", "other items", "alike items")
"""How a history grows: by runs over the same items, or by items that share no steps with them, or all."""

_ATTEMPTS_AN_ITEM = 1.6


def growth(
    *,
    items: int = 270,
    runs: int = 5,
    times: int = 10,
    shapes: Sequence[str] = SHAPES,
    graph: bool = False,
    rounds: int = 5,
) -> dict[str, Figures]:
    """The dream after one more run: on `runs` runs ("base"), and on `times` that history in each shape.

    The histories take turns, and each gives its median round. All rounds but the last are rolled back.
    """
    with ExitStack() as held:
        memories = {shape: held.enter_context(scratch_memory("dreaming")) for shape in ("base", *shapes)}
        before = {}
        for shape, memory in memories.items():
            sites = range(1, times) if shape.endswith("items") else ()
            others = [Workload(items=items, runs=runs, site=n, alike=shape == "alike items") for n in sites]
            own = Workload(items=items, runs=(runs * times if shape == "runs" else runs) + 1)
            before[shape] = _up_to_the_last_dream(memory, own, others, graph)
            if graph:
                held.callback(_drop_graph, memory)
        taken = [
            {shape: _apart(memory, graph=graph and keep, keep=keep) for shape, memory in memories.items()}
            for keep in [*[False] * (rounds - 1), True]
        ]
    return {
        shape: before[shape]
        | sorted((each[shape] for each in taken), key=lambda figures: figures["seconds"])[rounds // 2]
        | {"graph": taken[-1][shape]["graph"]}
        for shape in memories
    }


def first_dream(attempts: int, *, runs: int = 25) -> Figures:
    """Over about this many attempts. The runs stay as many, and the items grow."""
    with scratch_memory("dreaming") as memory:
        items = max(round(attempts / runs / _ATTEMPTS_AN_ITEM), 3)
        return {"history": load(memory, Workload(items=items, runs=runs).runs()), **_apart(memory)}


def _up_to_the_last_dream(memory: Memory, own: Workload, others: Sequence[Workload], graph: bool) -> Figures:
    *before, last = own.runs()
    history = load(memory, before) + sum(load(memory, each.runs()) for each in others)
    first = _apart(memory, graph=graph)
    load(memory, [last])
    return {"history": history, "first": first}


def _drop_graph(memory: Memory) -> None:
    from forge_memory.graph.sync import drop_group

    drop_group(memory._skill.settings, memory.skill)


def _apart(memory: Memory, *, graph: bool = False, keep: bool = True) -> Figures:
    command = [sys.executable, "-m", __name__, json.dumps([memory.skill, graph, keep])]
    figures: Figures = json.loads(subprocess.check_output(command))
    return figures


def _rolled_back(memory: Memory) -> DreamReport:
    with dream_transaction(memory._skill) as this:
        report = this.run("dream", claim_pending(this.connection, this.id))
        this.connection.rollback()
    return report


def _timed(work: Callable[[], object]) -> Figures:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}


def _dream(skill: str, graph: bool, keep: bool) -> Figures:
    """CPU time is the client's. The embedding model is loaded beforehand."""
    with Memory(skill, create=False) as memory:
        embed, reports, embedding = memory._skill.embed, [], []
        embed(["warm"])

        def timed_embed(texts: Sequence[str]) -> Any:
            start, vectors = time.process_time(), embed(texts)
            embedding.append((len(texts), time.process_time() - start))
            return vectors

        memory._skill.embed = timed_embed  # type: ignore[method-assign]
        figures = _timed(lambda: reports.append(consolidate(memory._skill) if keep else _rolled_back(memory)))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return figures | {
            "attempts": reports[0].attempts,
            "changes": len(reports[0].changes),
            "embedded": sum(count for count, _ in embedding),
            "embedding_cpu_seconds": sum(seconds for _, seconds in embedding),
            "peak_mb": peak // 10**6,
            "graph": _timed(lambda: update_graph(memory._skill)) if graph else None,
        }


if __name__ == "__main__":
    print(json.dumps(_dream(*json.loads(sys.argv[1]))))
