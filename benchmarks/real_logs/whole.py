"""Many attempts through import, dreams on two Prefect workers, the graph, recall and the playbook."""

import contextlib
import itertools
import json
import os
import random
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import psutil

from benchmarks.cluster import Cluster, new_database, until
from benchmarks.commands import COMMAND, Cost, cost_of
from benchmarks.real_logs import copies
from forge_memory.core.settings import Settings
from forge_memory.stack.local import neo4j_url, postgres_url

_WORKERS = ("first", "second")
_RECALLS = 200
_DJANGO = "repository=django__django"
_UNDER_WAY = ("SCHEDULED", "PENDING", "RUNNING")


def measure(data: Path, attempts: int, skills: int, *, graph: bool) -> Iterator[tuple[str, Cost]]:
    """Each phase as it ends. Its output says what it did."""
    settings, token = Settings.from_environment(), secrets.token_hex(4)
    names = [f"bench_{token}_{number}" for number in range(skills)]
    with contextlib.ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        url, prefects_url = (held.enter_context(new_database(postgres_url(settings))) for _ in range(2))
        # With no Neo4j named, the dreams leave the graph to a phase of its own.
        alone = {key: value for key, value in os.environ.items() if key != "FORGE_MEMORY_NEO4J_URL"}
        alone["FORGE_MEMORY_POSTGRES_URL"] = url
        both = alone | {"FORGE_MEMORY_NEO4J_URL": neo4j_url(settings)} if graph else alone
        for name in names:
            drop = [*COMMAND, "skill", "drop", name, "--yes"]
            held.callback(subprocess.run, drop, env=both, capture_output=True)
        # In a process of its own, or each command would start from this one's peak.
        cost_of([sys.executable, "-m", __name__, "write", str(data), str(folder), str(attempts), *names])

        imports = [[*COMMAND, "import", f"{folder / name}.jsonl", "--skill", name] for name in names]
        yield from (("import", cost) for cost in _side_by_side(imports, alone))
        yield "dreams", _on_workers(folder, names, prefects_url, alone)
        updates = [[sys.executable, "-m", __name__, "graph", name] for name in names if graph]
        yield from (("graph", cost) for cost in _side_by_side(updates, both))
        for name in names:
            yield "recall", cost_of([sys.executable, "-m", __name__, "recall", name, folder / "tasks"], alone)
        for name in names:
            cost = cost_of([*COMMAND, "playbook", "--skill", name, "--env", _DJANGO], alone)
            yield "playbook", cost._replace(output=f"{len(cost.output.splitlines())} lines")


def _side_by_side(commands: Sequence[Sequence[str]], variables: Mapping[str, str]) -> Iterator[Cost]:
    """As many at once as there are workers."""
    with ThreadPoolExecutor(len(_WORKERS)) as pool:
        yield from pool.map(lambda command: cost_of(command, variables), commands)


def _on_workers(folder: Path, skills: Sequence[str], prefects_url: str, variables: Mapping[str, str]) -> Cost:
    """From the requests until the last dream has ended. The peak is the largest process's, as sampled."""
    with contextlib.closing(Cluster(folder)) as cluster:
        cluster.environment.pop("FORGE_MEMORY_NEO4J_URL", None)
        cluster.environment["FORGE_MEMORY_POSTGRES_URL"] = variables["FORGE_MEMORY_POSTGRES_URL"]
        cluster.start_server(prefects_url)
        until(cluster.answers)
        cluster.command("deploy", "--cron", "0 0 29 2 *").check_returncode()
        for worker in _WORKERS:
            cluster.start_worker(worker, limit=1)
        until(lambda: all("started!" in cluster.log(worker) for worker in _WORKERS))
        workers = [psutil.Process(cluster.processes[worker].pid) for worker in _WORKERS]
        standing = {each.pid for worker in workers for each in worker.children(recursive=True)}
        started, peak, cpu = time.perf_counter(), 0, dict[int, float]()
        for skill in skills:
            cluster.request(skill)
        while any(run["state_type"] in _UNDER_WAY for run in cluster.dreams()):
            for _ in range(10):
                time.sleep(0.1)
                for each in (each for worker in workers for each in worker.children(recursive=True)):
                    with contextlib.suppress(psutil.Error):
                        peak, cpu[each.pid] = max(peak, each.memory_info().rss), sum(each.cpu_times()[:2])
        seconds, runs = time.perf_counter() - started, cluster.dreams()
        if any(run["state_type"] != "COMPLETED" for run in runs):
            raise click.ClickException("A dream failed.\n" + "\n".join(map(cluster.log, _WORKERS))[-5000:])
    used = len({run["labels"]["prefect.worker.name"] for run in runs})
    cpu_seconds = sum(spent for pid, spent in cpu.items() if pid not in standing)
    return Cost(seconds, cpu_seconds, peak // 10**6, f"{len(runs)} dreams on {used} workers")


@click.group()
def part() -> None:
    """The phases that have no command."""


@part.command()
@click.argument("data", type=Path)
@click.argument("folder", type=Path)
@click.argument("attempts", type=int)
@click.argument("skills", nargs=-1)
def write(data: Path, folder: Path, attempts: int, skills: Sequence[str]) -> None:
    """The attempts are dealt to the skills by turns. The tasks to recall for have names that none has."""
    templates = [each for name in copies.SETS for each in copies.templates(copies.attempts(data, name))]
    random.Random(0).shuffle(templates)
    with contextlib.ExitStack() as held:
        files = [held.enter_context((folder / f"{name}.jsonl").open("wb")) for name in skills]
        for file, text in zip(itertools.cycle(files), itertools.islice(copies.copies(templates), attempts)):
            file.write(text.encode())
    tasks = itertools.islice(copies.copies(templates, letters=4), min(_RECALLS, attempts // 10 + 3))
    (folder / "tasks").write_bytes("".join(tasks).encode())


@part.command()
@click.argument("skill")
def graph(skill: str) -> None:
    from forge_memory.cli.options import open_skill
    from forge_memory.graph.sync import sync

    opened = open_skill(skill)
    print(f"{sync(opened.database, opened.settings):,} lessons written")


@part.command()
@click.argument("skill")
@click.argument("tasks", type=Path)
def recall(skill: str, tasks: Path) -> None:
    from forge_memory import Memory

    milliseconds, served = [], 0
    with Memory(skill, create=False) as memory, memory.run() as run:
        for task in map(json.loads, tasks.read_bytes().splitlines()):
            about = {"description": task.get("description"), "environment": task["environment"]}
            item, started = run.item(task["item"], task["title"], **about), time.perf_counter()
            served += bool(item.recall().text)
            milliseconds.append((time.perf_counter() - started) * 1000)
    first, middle, high = milliseconds[0], *statistics.quantiles(milliseconds[1:], n=20)[9::9]
    print(f"first {first:.0f} ms, p50 {middle:.0f}, p95 {high:.0f}; {served} of {len(milliseconds)} served")


if __name__ == "__main__":
    part()
