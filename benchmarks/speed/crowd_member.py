"""One checkout's server and clients. Each client recalls for an item and records an attempt at it.

`crowd.py` runs this file with that checkout on the path, so it uses only what earlier releases have too.
Each line of input is a turn: how many clients, and the steps of each. Each line of output is JSON.
"""

import contextlib
import json
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil

import forge_memory
from benchmarks.speed import lessons, servers, stores
from benchmarks.speed.systems import PRODUCT
from benchmarks.speed.vectors import Embedder
from forge_memory.server.tokens import Tokens


def main(name: str, size: int) -> None:
    stores.PREFIX += f"lessons_{name}_"
    memory = stores.lesson_store(size, Embedder(stores.folder()))
    lessons.learn(memory, range(1))  # For its dream: what an earlier run left pending would slow each recall.
    servers.analyse(PRODUCT, memory.skill)
    tokens, families = Tokens(servers.postgres_url()), lessons.families_for(size)
    token, secret = tokens.create([memory.skill], role="agent", user=None, name="speed benchmark", days=1)
    clients: list[lessons.Harness] = []
    try:
        with _serving(name) as (url, server):
            print(json.dumps(forge_memory.__file__), flush=True)
            for line in sys.stdin:
                count, steps = map(int, line.split())
                while len(clients) < count:
                    remote = forge_memory.Memory(memory.skill, url=url, token=secret)
                    clients.append(lessons.Harness(remote, families, secrets.token_hex(4)))
                print(json.dumps(_turn(clients[:count], steps, server)), flush=True)
    finally:
        tokens.revoke(token.id)


def _turn(clients: list[lessons.Harness], steps: int, server: psutil.Process) -> dict[str, Any]:
    recalls: list[float] = []
    records: list[float] = []

    def work(tasks: list[tuple[forge_memory.Item, lessons.Task]]) -> None:
        for item, task in tasks:
            began = time.perf_counter()
            item.recall()
            recalled = time.perf_counter()
            item.record(task.fix, True, output="ok")
            records.append(time.perf_counter() - recalled)
            recalls.append(recalled - began)

    prepared = [[client.next() for _ in range(steps)] for client in clients]
    server_cpu, client_cpu, start = _cpu_of(server), time.process_time(), time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(work, prepared))
    return {
        "seconds": time.perf_counter() - start,
        "client_cpu": time.process_time() - client_cpu,
        "server_cpu": _cpu_of(server) - server_cpu,
        "recall": recalls,
        "record": records,
    }


def _cpu_of(server: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children(recursive=True)))


@contextlib.contextmanager
def _serving(name: str) -> Iterator[tuple[str, psutil.Process]]:
    log = stores.folder() / f"server-{name}.log"
    command = [sys.executable, "-m", "forge_memory", "serve", "--port=0", "--no-dream", "--rate-limit=999999"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while not (said := re.search(r"Serving (http://[\d.:]+\d),", log.read_text())):
                if server.poll() is not None:
                    raise SystemExit(f"The server did not start: {log.read_text()[-300:]}")
                time.sleep(0.1)
            yield said[1], psutil.Process(server.pid)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
