"""What a skill, an attempt and a process cost Postgres: python -m benchmarks.growth

It needs a superuser's credential, as the local stack's is.
"""

import argparse
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random
from typing import Any, LiteralString

from benchmarks.scratch import scratch_memory
from benchmarks.speed import lessons, prose
from forge_memory import Memory
from forge_memory.core.settings import Settings
from forge_memory.postgres import dreams
from forge_memory.postgres.connections import pooled
from forge_memory.stack.local import postgres_url

_NAME = f"growth-{os.getpid()}"
_SIZES: LiteralString = """SELECT relname, pg_total_relation_size(oid) FROM pg_class
                           WHERE relnamespace = %s::regnamespace AND relkind IN ('r', 'S')"""
_RELATIONS: LiteralString = """SELECT count(*), count(*) FILTER (WHERE relkind = 'r') AS tables FROM pg_class
                               WHERE relnamespace = %s::regnamespace"""
_BACKEND: LiteralString = "SELECT sum(total_bytes)::bigint FROM pg_backend_memory_contexts"


def rows(query: LiteralString, *values: object) -> list[Any]:
    with pooled(postgres_url(Settings.from_environment())) as connection:
        return connection.execute(query, values).fetchall()


def work(memory: Memory, items: int, seed: int = 0, output_words: int = 0) -> None:
    """One run, which recalls and records once for each item. Seven attempts in ten pass."""
    random = Random(seed)
    with memory.run(lessons.ENVIRONMENTS[0]) as run:
        for number in range(items):
            task, passed = lessons.task(number, 0), random.random() < 0.7
            item = task.item(run)
            item.recall()
            said = " ".join(prose.content_words().one(random) for _ in range(output_words))
            output = f"{said}\n{'ok' if passed else task.error}"
            item.record(task.fix if passed else task.wrong, passed, output=output)


def of_skills(count: int) -> dict[str, object]:
    with ExitStack() as stack:
        first, *others = (stack.enter_context(scratch_memory("growth")) for _ in range(count + 1))
        relations, tables = rows(_RELATIONS, first.skill)[0]
        empty = sum(size for _, size in rows(_SIZES, first.skill))
        work(first, 3)
        before = rows(_BACKEND)[0][0]
        for memory in others:
            work(memory, 3)
        cached = (rows(_BACKEND)[0][0] - before) // count
        looks = []
        for _ in range(20):
            started = time.perf_counter()
            for memory in others:
                dreams.evidence_of_ended_runs(memory._skill.database)
            looks.append((time.perf_counter() - started) / count)
        with ThreadPoolExecutor(32) as threads:
            list(threads.map(lambda memory: work(memory, 3), (others * 32)[:32]))
        connections = rows("SELECT count(*) FROM pg_stat_activity WHERE application_name = %s", _NAME)[0][0]
    return {
        "relations a skill": relations,
        "tables a skill": tables,
        "bytes of an empty skill": empty,
        "bytes of a connection's memory for each skill that it has served": cached,
        "watcher's milliseconds a skill, in the quickest of 20 looks": round(min(looks) * 1000, 2),
        "connections of a process with 32 threads": connections,
    }


def of_attempts(items: int, runs: int) -> dict[str, object]:
    """The first run pays for the items, and the later ones only for their attempts."""
    sizes = []
    with scratch_memory("growth") as memory:
        sizes.append(dict(rows(_SIZES, memory.skill)))
        for number in range(runs):
            work(memory, items, number, output_words=125)
            memory.dream(graph=False)
            if number in (0, runs - 1):
                sizes.append(dict(rows(_SIZES, memory.skill)))
    empty, first, last = sizes
    later = {table: (last[table] - first[table]) // (items * (runs - 1)) for table in last}
    return {
        "bytes of an item's first attempt": (sum(first.values()) - sum(empty.values())) // items,
        "bytes of a later attempt": sum(later.values()),
        "by table": {table: size for table, size in sorted(later.items(), key=lambda each: -each[1]) if size},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, default=5)
    parser.add_argument("--items", type=int, default=100)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    os.environ["PGAPPNAME"] = _NAME
    print(json.dumps(of_skills(arguments.skills) | of_attempts(arguments.items, arguments.runs), indent=2))


if __name__ == "__main__":
    main()
