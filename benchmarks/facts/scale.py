"""Time facts as they grow: python -m benchmarks.facts.scale

One user with `--base` facts, one with `--large`, and `--users` users with `--per-user` each. The calls to the
three take turns in one fresh process, so the ratios hold on a busy machine. No query is asked twice.
"""

import argparse
import json
import multiprocessing
import random
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.facts import bulk
from benchmarks.facts.synthetic import Corpus
from benchmarks.scratch import scratch_memory
from forge_memory import Memory
from forge_memory.core.vectors import Vectors
from forge_memory.facts.reading import on_view
from forge_memory.facts.search.cache import indexes_of
from forge_memory.facts.search.searching import Query, View
from forge_memory.postgres.facts import projection

BASE, LARGE = "base-user", "large-user"
_READ_AT_ONCE = 10_000


@dataclass(frozen=True)
class Sizes:
    base: int = 10_000
    large: int = 100_000
    users: int = 1_000
    per_user: int = 1_000
    words: int = 3_000
    queries: int = 600
    writes: int = 150

    @property
    def crowd(self) -> list[str]:
        return [f"user-{number}" for number in range(self.users)]


class Stopwatch:
    """Times calls whole, and without the time that they spent embedding."""

    def __init__(self, *memories: Memory) -> None:
        self._times: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._embedding = 0.0
        for memory in memories:
            memory._skill.embed = partial(self._embed, memory._skill.embed)  # type: ignore[method-assign]

    def time(self, name: str, call: Callable[[], object]) -> None:
        self._embedding, start = 0.0, time.perf_counter()
        call()
        whole = time.perf_counter() - start
        self._times[name].append((whole * 1e3, (whole - self._embedding) * 1e3))

    def figures(self) -> dict[str, dict[str, float]]:
        names = ("p50", "p50 without embedding", "p95", "p95 without embedding")
        return {
            name: dict(
                zip(names, np.percentile(times, (50, 95), axis=0).round(2).ravel().tolist(), strict=True)
            )
            for name, times in self._times.items()
        }

    def _embed(self, embed: Callable[[Sequence[str]], Vectors], texts: Sequence[str]) -> Vectors:
        start = time.perf_counter()
        vectors = embed(texts)
        self._embedding += time.perf_counter() - start
        return vectors


def measure(sizes: Sizes) -> dict[str, Any]:
    corpus, start = Corpus(sizes.words), time.perf_counter()
    with scratch_memory("scale") as small, scratch_memory("scale") as big:
        embed = corpus.embedder(small._skill.embed)
        first = min(10 * sizes.per_user, sizes.large)
        bulk.fill(big, LARGE, range(first), corpus, embed)
        with ThreadPoolExecutor(1) as beside:  # Copying is work for Postgres, and filling for this process.
            copying = beside.submit(bulk.copy, big, LARGE, sizes.crowd, sizes.per_user)
            bulk.fill(small, BASE, range(sizes.base), corpus, embed)
            bulk.fill(big, LARGE, range(first, sizes.large), corpus, embed)
            copying.result()
        loading = time.perf_counter() - start
        questions = [corpus.question() for _ in range(min(sizes.queries, 200))]
        found = {"base": share_found(small, BASE, questions), "large": share_found(big, LARGE, questions)}
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            timed = fresh.submit(time_calls, sizes, small.skill, big.skill).result()
    return {
        "sizes": vars(sizes),
        "loading, s": round(loading),
        "share of an exact search found": found,
        **timed,
    }


def time_calls(sizes: Sizes, small_skill: str, big_skill: str) -> dict[str, Any]:
    corpus, chooser = Corpus(sizes.words, seed=1), random.Random(1)
    small, big = Memory(small_skill), Memory(big_skill)
    watch, alone = Stopwatch(small, big), {"base": small.facts(BASE), "large": big.facts(LARGE)}
    watch.time("loading the model", partial(small._skill.embed, ["a"]))
    for name, facts in alone.items():
        watch.time(f"first search, {name}", partial(facts.search, corpus.question()))
    outcomes = indexes_of(big._skill).outcomes
    for _ in range(sizes.queries):
        for name, facts in (*alone.items(), ("many users", big.facts(chooser.choice(sizes.crowd)))):
            watch.time(f"search, {name}", partial(facts.search, corpus.question()))
    uncached = (outcomes["load"] - 1) / sizes.queries
    for number in range(sizes.writes):
        for name, facts in alone.items():
            remember = partial(facts.remember, session="latest")
            watch.time(f"remember, {name}", partial(remember, corpus.sentence()))
            watch.time(f"remember with a key, {name}", partial(remember, corpus.sentence(), key=f"k{number}"))
            watch.time(f"search after a write, {name}", partial(facts.search, corpus.question()))
    for user in sizes.crowd:  # So that the peak is that of a process which has served everyone.
        big.facts(user).search(limit=1)
    return {
        "ms": watch.figures(),
        "share of searches over many users that found theirs uncached": round(uncached, 3),
        "client peak RAM, MB": round(_peak_bytes() / 1e6),
    }


def share_found(memory: Memory, user: str, questions: Sequence[str]) -> float:
    """Of the first ten by every fact's own stored vector, how many the search returns."""
    ids = on_view(memory._skill, user, lambda view: [*view.index.ids])
    stored: dict[str, Vectors | None] = {}
    with memory._skill.database.transaction(user=user) as connection:
        for start in range(0, len(ids), _READ_AT_ONCE):
            rows = projection.by_id(connection, user, ids[start : start + _READ_AT_ONCE])
            stored |= {row.fact.id: row.vector for row in rows}
    vectors = np.array([stored[id] for id in ids])

    def share(question: str, view: View) -> float:
        query = Query(text=question, vector=memory._skill.embed([question])[0], limit=10)
        exact = {fact.id for fact in view.search(replace(query, cosines=vectors @ query.vector))}
        return len(exact & {fact.id for fact in view.search(query)}) / len(exact)

    return round(fmean(on_view(memory._skill, user, partial(share, question)) for question in questions), 4)


def _peak_bytes() -> int:
    # On Linux, getrusage would count the peak of the process that started this one.
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    status = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in vars(Sizes()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default)
    parser.add_argument("--json", action="store_true")
    options = vars(parser.parse_args(arguments))
    as_json, sizes = options.pop("json"), Sizes(**options)
    if min(options.values()) < 1 or sizes.per_user > sizes.large:
        parser.error("every size must be 1 or more, and --per-user at most --large")
    figures = measure(sizes)
    if as_json:
        print(json.dumps(figures))
        return
    print("| ms | p50 | without embedding | p95 | without embedding |\n|---|---|---|---|---|")
    for name, times in figures.pop("ms").items():
        print(f"| {name} | {' | '.join(f'{each:,.2f}' for each in times.values())} |")
    print("", *(f"{name}: {value}" for name, value in figures.items()), sep="\n")


if __name__ == "__main__":
    main()
