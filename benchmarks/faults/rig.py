"""The suite's own Postgres, Neo4j and stand-in LLM, and its hold on the processes that use them."""

import json
import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import psutil

from benchmarks.faults import disks
from benchmarks.faults.proxy import Proxy
from forge_memory.core.settings import Settings
from forge_memory.stack import processes
from forge_memory.stack.java import SHORT_RUN_OPTION
from forge_memory.stack.models.downloads import model_folder
from forge_memory.stack.neo4j_server import Neo4jServer
from forge_memory.stack.postgres_server import PostgresServer
from forge_memory.stack.server import LocalServer

PATIENCE = 300
"""Seconds. A process that takes longer is stuck, which fails the suite."""

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["benchmarks.faults.warm", "benchmarks.faults.workers"])


class Worker:
    def __init__(self, work: Callable[..., None], *arguments: object) -> None:
        self._orders, theirs = _context.Pipe()
        self._process = _context.Process(target=work, args=[theirs, *arguments], daemon=True)
        self._process.start()
        theirs.close()
        self._is_busy = True

    def order(self, what: object = True) -> None:
        self.finish()
        self._orders.send(what)
        self._is_busy = True

    def is_done(self, within: float = 0) -> bool:
        return not self._is_busy or self._orders.poll(within)

    def finish(self) -> None:
        if self._is_busy:
            if not self.is_done(PATIENCE):
                raise RuntimeError(f"The process {self._process.pid} is stuck.")
            self._is_busy = False
            if failure := self._orders.recv():
                raise RuntimeError(f"A dream failed:\n{failure}")

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._is_busy = False


@dataclass(frozen=True, kw_only=True)
class Rig:
    home: Path
    postgres: PostgresServer
    neo4j: Neo4jServer
    llm_url: str
    for_writers: Proxy
    for_dreams: Proxy
    for_graph: Proxy

    def settings(self, through: Proxy | None = None) -> dict[str, str]:
        return {
            "FORGE_MEMORY_HOME": str(self.home),
            "FORGE_MEMORY_POSTGRES_URL": through.url if through else self.postgres.url(),
            "FORGE_MEMORY_NEO4J_URL": self.for_graph.url,
            "FORGE_MEMORY_LLM_URL": self.llm_url,
            "no_proxy": "127.0.0.1",
        }


@contextmanager
def rig(home: Path, programs: Settings, *, small_disks: bool) -> Iterator[Rig]:
    """The servers keep their data under `home`. Programs and the model are those of the usual home folder."""
    (home / "models").symlink_to(model_folder(programs).parent)
    postgres, neo4j = PostgresServer(home), _ShortLivedNeo4j(home)
    with ExitStack() as stack:
        for folder in (postgres.folder, home / "spool") if small_disks else ():
            stack.enter_context(disks.small_disk(folder))
        for server in (postgres, neo4j):
            server.home = programs.home.resolve()
            stack.callback(kill, server)
        llm = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Rewording))
        threading.Thread(target=llm.serve_forever, daemon=True).start()
        stack.callback(llm.shutdown)
        servers = Rig(
            home=home,
            postgres=postgres,
            neo4j=neo4j,
            llm_url=f"http://127.0.0.1:{llm.server_port}/v1",
            for_writers=stack.enter_context(Proxy(postgres.url())),
            for_dreams=stack.enter_context(Proxy(postgres.url())),
            for_graph=stack.enter_context(Proxy(neo4j.url())),
        )
        os.environ.update(servers.settings())
        clients = [servers.settings(proxy) for proxy in (servers.for_writers, servers.for_dreams)]
        os.environ["FAULT_SUITE_SETTINGS"] = json.dumps(clients)
        yield servers


def kill(server: LocalServer) -> None:
    """kill -9, of the server and all its children."""
    if (main := server.process()) is None:
        return
    family = [main]
    with suppress(psutil.NoSuchProcess):
        main.suspend()
        family += main.children()
    for each in family:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    wait_until(lambda: not any(map(processes.is_alive, family)), f"{server.title} to end")


def wait_until(condition: Callable[[], object], what: str) -> None:
    give_up = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > give_up:
            raise RuntimeError(f"Waited {PATIENCE} seconds for {what}.")
        time.sleep(0.01)


class _ShortLivedNeo4j(Neo4jServer):
    def _prepare(self) -> list[str | Path]:
        java, *arguments = super()._prepare()
        return [java, SHORT_RUN_OPTION, *arguments]


class _Rewording(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "These steps mend it."}}]}).encode())

    def log_message(self, *_: Any) -> None:
        pass
