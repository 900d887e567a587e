"""Recall on a short history, and on one ten times as long."""

import itertools
import secrets
from collections.abc import Iterator
from typing import Any

from benchmarks.dreaming.loading import load
from benchmarks.dreaming.workload import Workload
from benchmarks.speed import lessons, servers, stores
from benchmarks.speed.contest import CALLS_A_ROUND
from benchmarks.speed.figures import Sample, Step, interleaved
from benchmarks.speed.systems import PRODUCT
from benchmarks.speed.vectors import Embedder
from dream.model import Attempt, facts_of
from forge_memory import Memory

TIMES = 10
_FEWEST_RUNS = 4


def measure(size: int, rounds: int) -> dict[str, Any]:
    """A history grows by more tasks, or by more runs over the same ones."""
    embedder, items = Embedder(stores.folder()), max(size // 37, 3)
    by_tasks = [stores.lesson_store(each, embedder) for each in (size // TIMES, size)]
    by_runs = [_run_store(items, runs, embedder) for runs in (_FEWEST_RUNS, _FEWEST_RUNS * TIMES)]
    if not rounds:
        return {}
    seed = secrets.token_hex(4)

    def on_tasks(memory: Memory, size: int) -> Step:
        harness = lessons.Harness(memory, lessons.families_for(size), seed)
        return lambda _: {"recall": [embedder.timed(harness.recall()) for _ in range(CALLS_A_ROUND)]}

    def on_runs(memory: Memory, *, records: bool) -> Step:
        samples = _one_more_run(memory, items, embedder, records=records)
        return lambda _: {"recall": list(itertools.islice(samples, CALLS_A_ROUND))}

    def by_turns(memories: list[Memory], steps: list[Step]) -> dict[str, Any]:
        for memory in memories:
            stores.drop_undreamt(memory)
            memory._skill.clear_caches()
        held = [stores.value(memory, "SELECT count(*) FROM attempts") for memory in memories]
        times, _ = interleaved(dict(zip(("small", "large"), steps, strict=True)), rounds)
        return {name: {"held": count, **times[name]} for name, count in zip(times, held, strict=True)}

    return {
        "tasks": by_turns(by_tasks, list(map(on_tasks, by_tasks, (size // TIMES, size)))),
        "runs": by_turns(by_runs, [on_runs(each, records=False) for each in by_runs]),
        "runs, recording": by_turns(by_runs, [on_runs(each, records=True) for each in by_runs]),
    }


def _run_store(items: int, runs: int, embedder: Embedder) -> Memory:
    memory = stores.opened(f"lessons_{items}_items_{runs}_runs", embedder)
    if not stores.live_lessons(memory):
        with embedder.loading(stores.first_line):
            loaded = stores.value(memory, "SELECT count(*) FROM runs")
            load(memory, itertools.islice(Workload(items=items, runs=runs).runs(), loaded, None))
            memory.dream(graph=False)
        servers.analyse(PRODUCT, memory.skill)
        stores.tell(f"{memory.skill}: {stores.live_lessons(memory):,} lessons")
    return memory


def _one_more_run(memory: Memory, items: int, embedder: Embedder, *, records: bool) -> Iterator[Sample]:
    """Each task is recalled for once, and then, with `records`, attempted as it was in the second run."""
    _, attempts = Workload(items=items, runs=2).runs()
    while True:
        run = memory.run(facts_of(attempts[0].environment))
        for task, tries in itertools.groupby(attempts, lambda each: each.item):
            item = run.item(task.id, task.title, category=task.category)
            yield embedder.timed(item.recall)
            for each in tries if records else ():
                item.record(_commands(each), each.passed, output=each.output)


def _commands(attempt: Attempt) -> list[str]:
    return [action.command or "" for action in attempt.actions]
