"""Clients at once, through `forge-memory serve`. Each recalls for an item and records an attempt at it."""

import contextlib
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil

from benchmarks.speed import lessons, servers, stores
from benchmarks.speed.figures import Sample, summary
from benchmarks.speed.processes import ROOT, NotRunError
from benchmarks.speed.vectors import Embedder
from forge_memory import Memory
from forge_memory.server.tokens import Tokens

CLIENTS = (1, 16)
_STEPS_A_ROUND = 32


def measure(size: int, rounds: int) -> dict[str, Any]:
    skill = stores.lesson_store(size, Embedder(stores.folder())).skill
    tokens, families = Tokens(servers.postgres_url()), lessons.families_for(size)
    token, secret = tokens.create([skill], role="agent", user=None, name="speed benchmark", days=1)
    try:
        with _serving() as (url, server):
            clients = [
                lessons.Harness(Memory(skill, url=url, token=secret), families, secrets.token_hex(4))
                for _ in range(max(CLIENTS))
            ]
            _load(clients, _STEPS_A_ROUND, server)
            return {str(count): _load(clients[:count], _STEPS_A_ROUND * rounds, server) for count in CLIENTS}
    finally:
        tokens.revoke(token.id)


def _load(clients: list[lessons.Harness], steps: int, server: psutil.Process) -> dict[str, Any]:
    recalls: list[Sample] = []
    records: list[Sample] = []

    def work(client: lessons.Harness) -> None:
        for _ in range(steps // len(clients)):
            item, task = client.next()
            began = time.perf_counter()
            item.recall()
            recalled = time.perf_counter()
            item.record(task.fix, True, output="ok")
            records.append((time.perf_counter() - recalled, 0))
            recalls.append((recalled - began, 0))

    start, used = time.perf_counter(), sum(server.cpu_times()[:2])
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(work, clients))
    calls = len(recalls) + len(records)
    return {
        "calls_a_second": calls / (time.perf_counter() - start),
        "server_cpu_ms_a_call": (sum(server.cpu_times()[:2]) - used) * 1000 / calls,
        "recall": summary(recalls),
        "record": summary(records),
    }


@contextlib.contextmanager
def _serving() -> Iterator[tuple[str, psutil.Process]]:
    log = stores.folder() / "server.log"
    command = [sys.executable, "-m", "forge_memory", "serve", "--port=0", "--no-dream", "--rate-limit=999999"]
    with log.open("w") as output, subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output) as server:
        try:
            while not (said := re.search(r"Serving (http://[\d.:]+\d),", log.read_text())):
                if server.poll() is not None:
                    raise NotRunError(f"the server did not start: {log.read_text()[-300:]}")
                time.sleep(0.1)
            yield said[1], psutil.Process(server.pid)
        finally:
            server.terminate()
